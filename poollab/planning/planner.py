"""Choose the first round and the thresholds: the fewest tests that keep the sensitivity floor.

Rough formulas order the families of designs. Within each promising family a small simulation walks
to the best number of pools, and a larger one decides among the leaders.
"""

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from poollab.designs import check_design
from poollab.errors import InputError
from poollab.model.design import Design
from poollab.planning import candidates, classic
from poollab.planning.brief import Brief
from poollab.planning.candidates import Candidate, Family
from poollab.planning.rule import DOUBT, Rule
from poollab.planning.scoring import CLEAR_BELOW, Score, Trial, rank

SCREENING, FINAL = 400, 2000  # simulated positives
WHAT_IF = ((0.5, 200), (3, 600))  # factors on the prevalence, and their simulated positives
FINALISTS, MOST_FINALISTS = 3, 6
MOST_STEPS, MOST_THREADS = 8, 3
CONTENDER = 1.03  # of the leader's cost, after screening
PATIENCE = 1.07  # the rise in cost after which smaller pools are tried, not a lower threshold
NEAR_TIE = 1.012
INDIVIDUAL_SHARE = 0.9  # the default floor is at least this share of testing one by one
Progress = Callable[[float], None]


class Outlook(NamedTuple):
    """Per batch, over all rounds, with one more test for each inconclusive sample."""

    prevalence: float
    tests: float
    tests_95: float
    transfers: float
    sensitivity: float
    lost_to_dilution: float  # share of positives
    inconclusive: float
    false_positives: float


@dataclass(frozen=True)
class Plan:
    design: Design
    rule: Rule
    floor: float
    meets_floor: bool
    outlook: Outlook
    what_if: tuple[Outlook, ...]  # at half and at three times the prevalence


def default_floor(brief: Brief) -> float:
    people = classic.Population(brief.prior.assay, float(brief.prior.risk.mean()))
    schemes = classic.dorfman_schemes(min(brief.max_pool_size, brief.samples))
    dorfman = classic.cheapest(schemes, people)(people)
    return max(dorfman.sensitivity, INDIVIDUAL_SHARE * classic.individual(people).sensitivity)


def choose_plan(brief: Brief, progress: Progress = lambda done: None) -> Plan:
    floor = default_floor(brief) if brief.min_sensitivity is None else brief.min_sensitivity
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as threads:
        screened = _screen(Trial(brief, floor, SCREENING, threads), progress)
        final = Trial(brief, floor, FINAL, threads)
        winner = _winner(_decide(final, sorted(screened, key=rank), progress), brief)
        if not winner.meets_floor:
            if brief.min_sensitivity is not None:
                raise _unreachable(brief, winner)
            # The lab has fixed the design, and retesting nearly everyone would not make up for it.
            winner = final.score(winner.candidate, DOUBT)
        others = [Trial(brief, floor, count, threads, factor) for factor, count in WHAT_IF]
        what_if = tuple(_outlook(trial, trial.replay(winner)) for trial in others)
    design, outlook = winner.candidate.design, _outlook(final, winner)
    return Plan(design, winner.rule, floor, winner.meets_floor, outlook, what_if)


def _decide(final: Trial, screened: list[Score], progress: Progress) -> list[Score]:
    """The larger simulation, for as long as a screened design can still beat the leader."""
    brief, scores = final.brief, list[Score]()
    for place, rough in enumerate(screened[:MOST_FINALISTS]):
        leader = _cheapest(scores)
        if rough.cost < leader * (CONTENDER if place < FINALISTS and rough.meets_floor else 0.98):
            last_resort = place + 1 == min(len(screened), MOST_FINALISTS) or not rough.meets_floor
            patience = math.inf if last_resort else PATIENCE
            scores.append(final.tune(rough.candidate, rough.rule.clear_below, leader, patience))
        progress(0.6 + 0.1 * min(place + 1, 3))
    if brief.design is None and brief.pools is None and _cheapest(scores) > 0.9 * brief.samples:
        scores.append(final.score(candidates.one_by_one(brief), DOUBT))
    return scores


def _screen(trial: Trial, progress: Progress) -> list[Score]:
    brief = trial.brief
    if fixed := _fixed_candidates(brief):
        return [trial.tune(each, DOUBT, math.inf, PATIENCE) for each in fixed]
    scores: list[Score] = []
    found = candidates.families(brief, trial.floor)
    if not found:
        if brief.pools in (None, brief.samples) and brief.design is None:
            return [trial.score(candidates.one_by_one(brief), DOUBT)]
        raise _no_room(brief)
    for place, family in enumerate(found):
        _walk(family, trial, scores)
        progress(0.6 * (place + 1) / len(found))
    if brief.design is None:
        leader = min(scores, key=rank)
        for rival in candidates.structured_rivals(brief, leader.candidate.design):
            start = leader.rule.clear_below
            scores.append(trial.tune(_fitted(brief, rival), start, leader.cost, PATIENCE))
    return scores


def _cheapest(scores: list[Score]) -> float:
    return min((each.cost for each in scores if each.meets_floor), default=math.inf)


def _walk(family: Family, trial: Trial, scores: list[Score]) -> None:
    """Add the family's scores, going on to smaller or larger pools while that helps."""

    def visit(step: int, start: float) -> Score | None:
        to_beat = CONTENDER * _cheapest(scores)
        # The rough formula is trusted only as far as it has held for the designs simulated so far.
        held = min(
            (s.tests / s.candidate.rough_tests for s in scores if s.candidate.rough_tests),
            default=1,
        )
        if not family.has(step) or family.rough_tests_at(step) * min(held, 1) > to_beat:
            return None
        scores.append(trial.tune(_fitted(trial.brief, family.at(step)), start, to_beat, PATIENCE))
        return scores[-1]

    leader = min(scores, key=rank) if scores else None
    first = visit(0, leader.rule.clear_below if leader and leader.meets_floor else DOUBT)
    for direction in (1, -1) if first else ():
        step, last = direction, first
        while last and (
            score := visit(step, last.rule.clear_below if last.meets_floor else _eased(last))
        ):
            if last.meets_floor or direction < 0:
                if rank(score) >= rank(last):
                    break
            # Smaller pools are the way to a floor that is not yet met, unless they stop helping.
            elif not score.meets_floor and (
                score.tests > CONTENDER * _cheapest(scores) or step >= MOST_STEPS
            ):
                break
            last, step = score, step + direction
        if last is not first or not (first and first.meets_floor):
            break


def _eased(score: Score) -> float:
    """The threshold before the one at which a search gave up."""
    return min(CLEAR_BELOW[max(CLEAR_BELOW.index(score.rule.clear_below) - 1, 0)], DOUBT)


def _fixed_candidates(brief: Brief) -> list[Candidate]:
    """The designs that leave no number of pools to search for."""
    if isinstance(brief.design, Design):
        return [Candidate("custom", brief.design)]
    if brief.design is None:
        return []
    check_design(brief.design)
    if brief.design == "individual":
        if brief.pools not in (None, brief.samples):
            raise InputError(f"Testing one by one takes {brief.samples} wells. Leave out --pools.")
        return [candidates.one_by_one(brief)]
    if brief.first_splits < (2 if brief.design == "array" else 1) or brief.max_pool_size < 2:
        raise _no_room(brief)
    if brief.design in ("dorfman", "regular"):
        return []
    if brief.design == "array" and brief.pools is None:
        return [_fitted(brief, each) for each in candidates.square_arrays(brief)]
    return [candidates.named(brief, brief.design)]


def _fitted(brief: Brief, candidate: Candidate) -> Candidate:
    if brief.ledger is None:
        return candidate
    return candidate._replace(design=brief.ledger.thinned(candidate.design, brief.rounds > 1))


def _winner(scores: list[Score], brief: Brief) -> Score:
    """A near-tie goes to less work; after that, the formula is steadier than the simulation."""

    def work(score: Score) -> tuple[int, int, float]:
        sizes = score.candidate.design.sizes
        plates = math.ceil(np.count_nonzero(sizes) / brief.pools_per_plate)
        return int(sizes.sum()), plates, score.cost + 2 * score.candidate.rough_tests

    best = min(scores, key=rank)
    tied = [each for each in scores if each.meets_floor and each.cost <= NEAR_TIE * best.cost]
    return min(tied, key=work, default=best)


def _outlook(trial: Trial, score: Score) -> Outlook:
    tally = score.tally
    if len(tally.tests) >= 40:
        excess = float(np.quantile(tally.tests, 0.95) - tally.tests.mean())
    else:
        # Too few batches to rank: most of the scatter comes with the number of positives.
        retests = score.tests - np.count_nonzero(score.candidate.design.sizes)
        excess = 1.645 * 2 * retests / math.sqrt(max(trial.risk.sum(), 1))
    return Outlook(
        prevalence=float(trial.risk.mean()),
        tests=score.tests,
        tests_95=score.tests + excess,
        transfers=float(tally.transfers.mean()),
        sensitivity=score.sensitivity,
        lost_to_dilution=min(
            float(tally.diluted.sum() / max(tally.positives.sum(), 1)), 1 - score.sensitivity
        ),
        inconclusive=score.inconclusive,
        false_positives=float(tally.false_in_expectation.mean()),
    )


def _no_room(brief: Brief) -> InputError:
    if brief.max_pool_size < 2:
        return InputError("Pools of one sample are no pools. Raise --max-pool-size.")
    if brief.first_splits < (needed := 2 if brief.design == "array" else 1):
        retest = " and one is kept for a retest" if brief.rounds > 1 else ""
        return InputError(
            f"This design takes {needed} of a sample's tests in round 1{retest}, but the limit is "
            f"{brief.max_splits}. Raise --max-splits to {needed + (brief.rounds > 1)}."
        )
    if brief.pools and brief.pools > brief.samples:
        return InputError(
            f"{brief.pools} pools are too many for {brief.samples} samples. Lower --pools."
        )
    return InputError(
        f"{brief.samples} samples do not fit into {brief.pools} pools of at most "
        f"{brief.max_pool_size}. Raise --pools or --max-pool-size."
    )


def _unreachable(brief: Brief, best: Score) -> InputError:
    return InputError(
        f"No plan within these limits finds {brief.min_sensitivity:.1%} of the positives. The best "
        f"finds {math.floor(best.sensitivity * 1000) / 1000:.1%}. Lower --min-sensitivity, or "
        "raise --rounds or --max-splits."
    )
