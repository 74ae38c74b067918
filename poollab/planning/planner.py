"""Choose the first round and the thresholds: the fewest tests that keep the sensitivity floor.

Rough formulas order the families of designs. Within each promising family a small simulation walks
to the best number of pools, and a larger one decides among the leaders.
"""

import math
from collections.abc import Callable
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
from poollab.planning.scoring import Score, Trial, rank

SCREENING, FINAL, OUTLOOK = 400, 2000, 400  # simulated positives
FINALISTS = 3
CONTENDER = 1.05  # of the leader's cost, after screening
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
    final = Trial(brief, floor, FINAL)
    screened = sorted(_screen(brief, Trial(brief, floor, SCREENING), progress), key=rank)
    scores: list[Score] = []
    for place, rough in enumerate(screened):
        leader = min(scores, key=rank) if scores else None
        if leader and (leader.meets_floor or place >= 2 * FINALISTS):
            if place >= FINALISTS or rough.cost > CONTENDER * screened[0].cost:
                break
        give_up = leader.cost * NEAR_TIE if leader and leader.meets_floor else math.inf
        scores.append(final.tune(rough.candidate, rough.rule.clear_below, give_up))
        progress(0.6 + 0.1 * min(place + 1, FINALISTS))
    if brief.design is None and brief.pools is None:
        best = min(scores, key=rank)
        if not best.meets_floor or best.cost > 0.9 * brief.samples:
            scores.append(final.tune(candidates.one_by_one(brief), DOUBT))
    winner = _winner(scores)
    if not winner.meets_floor:
        if brief.min_sensitivity is not None:
            raise _unreachable(brief, winner)
        # The lab has fixed the design, and retesting nearly everyone would not make up for it.
        winner = final.score(winner.candidate, DOUBT)
    trials = final, Trial(brief, floor, OUTLOOK, 0.5), Trial(brief, floor, 2 * OUTLOOK, 3)
    outlook, *what_if = (_outlook(trial, winner) for trial in trials)
    return Plan(
        winner.candidate.design, winner.rule, floor, winner.meets_floor, outlook, tuple(what_if)
    )


def _screen(brief: Brief, trial: Trial, progress: Progress) -> list[Score]:
    if fixed := _fixed_candidates(brief):
        return [trial.tune(each, DOUBT) for each in fixed]
    scores: list[Score] = []
    found = candidates.families(brief, trial.floor)
    if not found:
        if brief.pools in (None, brief.samples) and brief.design is None:
            return [trial.tune(candidates.one_by_one(brief), DOUBT)]
        raise _no_room(brief)
    for place, family in enumerate(found):
        if family.rough_tests_at(0) < _cost_to_beat(scores):
            _walk(family, trial, scores)
        progress(0.6 * (place + 1) / len(found))
    if brief.design is None:
        leader = min(scores, key=rank)
        for rival in candidates.structured_rivals(brief, leader.candidate.design):
            scores.append(trial.tune(_fitted(brief, rival), leader.rule.clear_below))
    return scores


def _cost_to_beat(scores: list[Score]) -> float:
    return CONTENDER * min((each.cost for each in scores if each.meets_floor), default=math.inf)


def _walk(family: Family, trial: Trial, scores: list[Score]) -> None:
    """Add the family's scores, going on to smaller or larger pools while that helps."""

    def visit(step: int, start: float) -> Score:
        candidate = _fitted(trial.brief, family.at(step))
        scores.append(trial.tune(candidate, start, _cost_to_beat(scores)))
        return scores[-1]

    best = first = visit(0, DOUBT)
    for direction in 1, -1:
        step, last = direction, first
        while family.has(step) and family.rough_tests_at(step) < _cost_to_beat(scores):
            score = visit(step, last.rule.clear_below)
            # Smaller pools are the way to a floor that is not yet met.
            if rank(score) >= rank(last) and (last.meets_floor or direction < 0):
                break
            best, last, step = min(best, score, key=rank), score, step + direction
        if best is not first:
            break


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


def _winner(scores: list[Score]) -> Score:
    best = min(scores, key=rank)
    tied = [each for each in scores if each.meets_floor and each.cost <= NEAR_TIE * best.cost]
    return min(
        tied,
        key=lambda each: (int(each.candidate.design.sizes.sum()), each.cost),
        default=best,
    )


def _outlook(trial: Trial, score: Score) -> Outlook:
    tally = trial.play(score.candidate, score.rule)
    tests = tally.tests
    if len(tests) >= 40:
        tests_95 = float(np.quantile(tests, 0.95))
    else:
        # Too few batches to rank: most of the scatter comes with the number of positives.
        first_round = np.count_nonzero(score.candidate.design.sizes)
        scatter = 2 * (tests.mean() - first_round) / math.sqrt(max(trial.risk.sum(), 1))
        tests_95 = float(tests.mean() + 1.645 * scatter)
    return Outlook(
        prevalence=float(trial.risk.mean()),
        tests=float(tests.mean()),
        tests_95=tests_95,
        transfers=float(tally.transfers.mean()),
        sensitivity=trial.sensitivity(tally),
        lost_to_dilution=float(tally.diluted.sum() / max(tally.positives.sum(), 1)),
        inconclusive=float(tally.inconclusive.mean()),
        false_positives=float(tally.false_positives.mean()),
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
