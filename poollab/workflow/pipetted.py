"""The record's results as evidence: what was really in each well, with replicates merged."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from poollab.model.assay import Assay
from poollab.model.design import Coupling, Design
from poollab.model.evidence import DOUBTFUL, INVALID, NEGATIVE, POSITIVE, Evidence
from poollab.model.run import Outcome, Run
from poollab.workflow.deviations import actual_members

CODES = {"negative": NEGATIVE, "positive": POSITIVE, "invalid": INVALID, "doubtful": DOUBTFUL}


class Test(NamedTuple):
    round: int
    wells: list[int]  # indices into the round's wells: the replicates, or none for an empty pool


class Pipetted(NamedTuple):
    tests: list[Test]  # one per pool of the evidence
    evidence: list[Evidence]  # one per pathogen


def pipetted(run: Run, rounds: int) -> Pipetted:
    """The first so many rounds, all of which have results."""
    tests: list[Test] = []
    pools: list[Sequence[int]] = []
    read: list[list[tuple[Outcome, float | None]]] = [[] for _ in run.settings.assay.pathogens]
    for number, current in enumerate(run.rounds[:rounds], 1):
        results = current.results
        assert results is not None
        # Replicates are one test only while they hold the same samples.
        alike: list[dict[tuple[int, ...], list[int]]] = [{} for _ in current.pools]
        for index, members in enumerate(actual_members(run, current, results.deviations)):
            if (pool := current.wells[index].pool) is not None:
                alike[pool].setdefault(tuple(members), []).append(index)
        for samples, wells in (pair for each in alike for pair in (each or {(): []}).items()):
            tests.append(Test(number, wells))
            pools.append(samples)
            for merged, outcomes, values in zip(
                read, results.outcomes, results.values, strict=True
            ):
                merged.append(_merge([(outcomes[i], values[i]) for i in wells if samples]))
    design = Design.from_pools(len(run.samples), pools)
    design.coupling = Coupling(*run.rounds[0].coupling) if run.rounds[0].coupling else None
    return Pipetted(
        tests, [Evidence(design, *as_arrays(each, run.settings.assay)) for each in read]
    )


def as_arrays(
    results: Sequence[tuple[Outcome, float | None]], assay: Assay
) -> tuple[np.ndarray, np.ndarray]:
    """Outcome codes, and the values that a decoder may use."""
    codes = np.array([CODES[outcome] for outcome, _ in results], np.int8)
    values = np.array([value for _, value in results], np.float64)
    if assay.readout == "count":
        values[codes == NEGATIVE] = 0
    else:
        values[(codes != POSITIVE) | (assay.readout != "ct")] = np.nan
    return codes, values


def _merge(replicates: list[tuple[Outcome, float | None]]) -> tuple[Outcome, float | None]:
    """A detected replicate is never averaged with one that was not: together they are doubtful."""
    if len(replicates) == 1:
        return replicates[0]
    outcomes = {outcome for outcome, _ in replicates} - {"invalid"}
    if len(outcomes) != 1:
        return ("doubtful" if outcomes else "invalid"), None
    values = [value for outcome, value in replicates if outcome != "invalid" and value is not None]
    return outcomes.pop(), fmean(values) if values else None
