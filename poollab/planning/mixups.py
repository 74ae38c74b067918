"""Does the readout fit the plan, or does a slip at the bench explain it far better?

Each slip is a rival account of what was in the wells that were read. An alarm needs a likelihood
ratio of STRONG for one of them. If the plan is right, the ratio for a rival has a mean of at most
1, so by Markov's inequality it reaches STRONG in less than one round in STRONG.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from poollab.decoders.bayes import log_evidence, posterior
from poollab.decoders.likelihood import state_priors, well_likelihoods
from poollab.model.arrays import Floats, Ints
from poollab.model.design import Design, Rows
from poollab.model.evidence import INVALID, Evidence, Prior
from poollab.model.plates import PlateFormat

STRONG = 100.0
SUSPECT_PLATES = 3  # of a large round, only the plates that fit worst are tried one by one
EMPTY, POSITIVE_CONTROL, NEGATIVE_CONTROL = -1, -2, -3
NOISE = "the results do not fit the plan at all, as if they came from another plate"


class Slip(NamedTuple):
    cause: str
    plates: tuple[int, ...]  # counted from 0
    contents: Ints  # what each position would hold


@dataclass(frozen=True)
class Bench:
    """One round. A position is plate × wells per plate + its place down the columns."""

    plate: PlateFormat
    contents: Ints  # plates × positions: a row of `pools`, EMPTY, or a control
    pools: Design
    readings: Sequence[tuple[Ints, Floats]]  # per pathogen: outcome and value at each position
    earlier: Sequence[Evidence]  # per pathogen; empty in round 1


def slips(bench: Bench, suspects: Sequence[int]) -> Iterator[Slip]:
    """The mix-ups of one of these plates, of every plate alike, and of two plates with each other."""
    count = len(bench.contents)
    for plates in [(plate,) for plate in suspects] + [tuple(range(count))] * (count > 1):
        subject = f"plate {plates[0] + 1}" if len(plates) == 1 else "every plate"
        moved = [_rearrangements(bench.contents[plate], bench.plate) for plate in plates]
        for cause, rows in ((cause, [each[cause] for each in moved]) for cause in moved[0]):
            contents = bench.contents.copy()
            contents[list(plates)] = rows
            yield Slip(f"{subject} {cause}", plates, contents)
    for a, b in combinations(sorted(suspects), 2):
        contents = bench.contents.copy()
        contents[[a, b]] = contents[[b, a]]
        yield Slip(f"plates {a + 1} and {b + 1} were swapped", (a, b), contents)


def _rearrangements(contents: Ints, plate: PlateFormat) -> dict[str, Ints]:
    along_rows = np.arange(plate.size).reshape(plate.columns, plate.rows).T.ravel()
    by_rows = np.empty_like(contents)
    by_rows[along_rows] = contents
    moved = {
        "was turned by 180°": contents[::-1],
        "was filled along the rows, not down the columns": by_rows,
        "was read along the rows, not down the columns": contents[along_rows],
    }
    pooled = np.flatnonzero(contents >= 0)
    for step, way, side in (1, "down", "right"), (-1, "up", "left"):
        moved[f"is shifted {way} by one well"] = np.roll(contents, step)
        moved[f"is shifted {side} by one column"] = np.roll(contents, step * plate.rows)
        shifted = moved[f"has its pools one well further {way} the list"] = contents.copy()
        shifted[pooled] = np.roll(contents[pooled], step)
    reverse = moved["has its pools in reverse order"] = contents.copy()
    reverse[pooled] = contents[pooled[::-1]]
    return moved


def cause_of_failed_controls(bench: Bench, plates: Sequence[int], prior: Prior) -> str | None:
    """The likeliest slip under which the controls of these plates would have passed."""
    outcomes = bench.readings[0][0].reshape(bench.contents.shape)
    fitting = [
        slip
        for slip in slips(bench, plates[: SUSPECT_PLATES + 1])
        if set(slip.plates) <= set(plates)
        and (outcomes[slip.contents == POSITIVE_CONTROL] == 1).sum() == len(outcomes)
        and not (outcomes[np.isin(slip.contents, (EMPTY, NEGATIVE_CONTROL))] == 1).any()
    ]
    priors = [prior] * len(bench.readings)
    best = max(fitting, key=lambda slip: _fit(bench, slip.contents, priors), default=None)
    return best.cause if best else None


def suspected_mixup(bench: Bench, prior: Prior) -> tuple[str, float] | None:
    """The likely cause and its likelihood ratio, if the evidence is strong."""
    if prior.assay.readout == "count":
        return _count_misfit(bench)
    planned = [_evidence(bench, bench.contents, index) for index in range(len(bench.readings))]
    if not any(each.reactive.any() for each in planned):
        return None
    misfit, priors = np.zeros(bench.contents.size), []
    for evidence in planned:
        found = posterior(evidence, _with_control(prior), exact_steps=0)
        # A surge must not look like a slip, so all accounts get the re-estimated prevalence.
        priors.append(replace(prior, risk=found.risk[:-1]))
        misfit[_read(bench)] += _misfit(evidence)[-len(_read(bench)) :]
    by_plate = misfit.reshape(bench.contents.shape).sum(axis=1)
    suspects = np.argsort(-by_plate, kind="stable")[:SUSPECT_PLATES].tolist()
    if len(by_plate) > SUSPECT_PLATES and by_plate.max() < 2:
        return None
    rivals = {slip.cause: _fit(bench, slip.contents, priors) for slip in slips(bench, suspects)}
    cause, as_planned = max(rivals, key=rivals.__getitem__), _fit(bench, bench.contents, priors)
    if rivals[cause] - as_planned < math.log(STRONG) and not bench.earlier and misfit.sum() >= 2:
        cause = NOISE
        rivals[NOISE] = sum(map(_noise, planned, priors))
    log_ratio = rivals[cause] - as_planned
    return (cause, math.exp(min(log_ratio, 30))) if log_ratio >= math.log(STRONG) else None


def _misfit(evidence: Evidence) -> Floats:
    """Reactive wells that COMP leaves empty: the low end of the pool sizes that tell noise apart."""
    design = evidence.design
    left = design.pool_sums(design.sample_sums(evidence.negative) == 0)
    return np.asarray(evidence.reactive & (left == 0), np.float64)


def _count_misfit(bench: Bench) -> tuple[str, float] | None:
    """Counts have no likelihood here, so only a gross misfit is caught."""
    evidence = _evidence(bench, bench.contents, 0)
    misfits = int(_misfit(evidence).sum())
    return (NOISE, STRONG) if misfits >= max(4, evidence.reactive.sum() / 2) else None


def _read(bench: Bench) -> Ints:
    """The positions with a result. Controls are judged on their own, and may be added by hand."""
    known = np.any([outcomes != INVALID for outcomes, _ in bench.readings], axis=0)
    return np.flatnonzero(known & (bench.contents.ravel() >= EMPTY))


def _with_control(prior: Prior) -> Prior:
    return replace(prior, risk=np.append(prior.risk, 0.5))


def _evidence(bench: Bench, contents: Ints, pathogen: int) -> Evidence:
    """One more sample, the last, stands for positive control material."""
    read, pools = _read(bench), bench.pools
    held = contents.ravel()[read]
    starts = np.append(pools.by_pool.starts[:-1], [0, len(pools.by_pool.items), 0])[held]
    sizes = np.append(pools.sizes, [0, 1, 0])[held]  # the negative codes index from the end
    entries = np.repeat(starts - sizes.cumsum() + sizes, sizes) + np.arange(sizes.sum())
    members = np.append(pools.by_pool.items, pools.samples)[entries]
    design = Design(pools.samples + 1, len(read), by_pool=Rows.from_lengths(sizes, members))
    outcomes, values = bench.readings[pathogen]
    now = Evidence(design, outcomes[read].astype(np.int8), values[read])
    if not bench.earlier:
        return now
    before = bench.earlier[pathogen]
    widened = Design(design.samples, before.design.pools, by_pool=before.design.by_pool)
    return replace(before, design=widened).extended(now)


def _fit(bench: Bench, contents: Ints, priors: Sequence[Prior]) -> float:
    return sum(
        log_evidence(_evidence(bench, contents, index), _with_control(prior))
        for index, prior in enumerate(priors)
    )


def _noise(evidence: Evidence, prior: Prior) -> float:
    """The log chance of the readout if each well had had samples of its own."""
    below = state_priors(prior.assay, prior.risk.mean(keepdims=True)).cumsum()
    strongest = np.diff(below ** evidence.design.sizes[:, None], axis=1, prepend=0)
    return float(np.log((strongest * well_likelihoods(prior.assay, evidence)).sum(axis=1)).sum())
