"""Score a first round by simulation, at the thresholds that just meet the sensitivity floor.

All candidates meet the same simulated batches, so their differences are far more exact than their
levels.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from poollab.model.arrays import Floats, Ints
from poollab.planning import classic
from poollab.planning.brief import Brief
from poollab.planning.candidates import INCONCLUSIVE_PRICE, Candidate
from poollab.planning.rule import CONFLICT, Rule
from poollab.planning.trials import Tally, draw_batches, play

CLEAR_BELOW = (0.05, 0.03, 0.02, 0.012, 0.007, 0.004, 0.002, 0.001, 0.0003)
CONFLICT_FROM = (0.5, 0.4, 0.3, CONFLICT, 0.1, 0.05)
USUAL = CLEAR_BELOW.index(0.02)
MARGIN = 0.08  # of the allowed misses, kept in hand against the error of the simulation
# Per sample. A plan beyond either share must save UNTIDY_SURCHARGE more tests to be chosen.
FEW_INCONCLUSIVE, FEW_FALSE_POSITIVES = 0.003, 0.00036
UNTIDY_SURCHARGE = 0.15
SAMPLES_PER_POSITIVE = 150  # at most, so that a rare disease does not make the search slow


@dataclass(frozen=True)
class Score:
    """Means per batch."""

    candidate: Candidate
    rule: Rule
    tests: float
    transfers: float
    sensitivity: float
    meets_floor: bool
    cost: float  # tests, with the surcharges


class Trial:
    """A set of simulated batches with about so many positives."""

    def __init__(self, brief: Brief, floor: float, positives: int, factor: float = 1) -> None:
        self.brief, self.floor, self.positives = brief, floor, positives
        self.risk = np.minimum(brief.prior.risk * factor, 0.99)
        assay = brief.prior.assay
        self.faultless = assay.readout != "ct" and assay.sensitivity == assay.specificity == 1

    @cached_property
    def loads(self) -> Floats:
        samples = self.positives * min(1 / self.risk.mean(), SAMPLES_PER_POSITIVE)
        rng = np.random.default_rng([self.brief.seed, self.positives])
        return draw_batches(
            self.brief.prior.assay, self.risk, math.ceil(samples / len(self.risk)), rng
        )

    def play(self, candidate: Candidate, rule: Rule) -> Tally:
        brief, design = self.brief, candidate.design
        splits: Ints | None = None
        if brief.ledger:
            left = brief.ledger.tests_left(brief.ledger.drawn(design))
            splits = np.minimum(design.splits + left, brief.max_splits)
        rng = np.random.default_rng([brief.seed, self.positives, 1])
        return play(design, rule, brief.prior, self.loads, rng, splits, brief.groups)

    def sensitivity(self, tally: Tally, regained: float = 0) -> float:
        missed = tally.missed_in_expectation.sum() - regained
        return float(np.clip(1 - missed / (self.risk.sum() * len(tally.tests)), 0, 1))

    def tune(self, candidate: Candidate, start: float, give_up: float = math.inf) -> Score:
        """Walk the thresholds from `start`, until the floor is just met or the cost is `give_up`."""
        rung = min(range(len(CLEAR_BELOW)), key=lambda i: abs(math.log(CLEAR_BELOW[i] / start)))
        if self.faultless or self.brief.rounds == 1 or candidate.name == "individual":
            return self.score(candidate, CLEAR_BELOW[USUAL])
        score = self.score(candidate, CLEAR_BELOW[rung])
        step = -1 if score.meets_floor else 1
        while 0 <= rung + step < len(CLEAR_BELOW) and (step < 0 or score.cost < give_up):
            rung += step
            other = self.score(candidate, CLEAR_BELOW[rung])
            if other.meets_floor != score.meets_floor:
                return self._between(*((score, other) if score.meets_floor else (other, score)))
            if step < 0 and other.cost > 0.99 * score.cost:
                break  # no saving that is worth a miss
            score = other
        return score

    def _between(self, safe: Score, cheap: Score) -> Score:
        """Where two rungs differ much in cost, try the threshold halfway as well."""
        if safe.cost < 1.03 * cheap.cost:
            return safe
        halfway = math.sqrt(safe.rule.clear_below * cheap.rule.clear_below)
        middle = self.score(safe.candidate, float(f"{halfway:.2g}"))
        return middle if middle.meets_floor and middle.cost < safe.cost else safe

    def score(self, candidate: Candidate, clear_below: float) -> Score:
        brief = self.brief
        rule = Rule(
            brief.rounds,
            brief.max_pool_size,
            brief.max_splits,
            candidate.name,
            clear_below=clear_below,
            conflict_from=CONFLICT_FROM[0],
            confirm=brief.confirm,
        )
        tally = self.play(candidate, rule)
        scores = []
        for conflict_from in CONFLICT_FROM:
            score, tidy = self._with_conflict(
                candidate, replace(rule, conflict_from=conflict_from), tally
            )
            # Above the usual threshold only to keep the inconclusive samples few.
            if conflict_from >= CONFLICT and (tidy or not scores or not scores[-1][1]):
                scores.clear()
            scores.append((score, tidy))
        return min((score for score, _ in scores), key=rank)

    def _with_conflict(self, candidate: Candidate, rule: Rule, tally: Tally) -> tuple[Score, bool]:
        brief, batches, assay = self.brief, len(tally.tests), self.brief.prior.assay
        doubts = tally.doubts[tally.doubts >= rule.conflict_from]
        sensitivity = self.sensitivity(tally, float(doubts.sum()) * assay.sensitivity)
        inconclusive = (tally.inconclusive.sum() + len(doubts)) / batches
        tests = float(tally.tests.sum() + len(doubts)) / batches
        tidy = bool(inconclusive <= FEW_INCONCLUSIVE * brief.samples)
        clean = tally.false_positives.mean() <= FEW_FALSE_POSITIVES * brief.samples
        cost = tests * (1 + UNTIDY_SURCHARGE * (not (tidy and clean)))
        if brief.rounds == 1:
            cost = tests + INCONCLUSIVE_PRICE * (inconclusive + tally.false_positives.mean())
        meets = sensitivity >= self.floor + MARGIN * (1 - self.floor) - 1e-6
        if (known := self._known_sensitivity(candidate)) is not None:
            sensitivity = max(sensitivity, known) if candidate.name == "dorfman" else known
            meets |= known >= self.floor - 1e-9
        transfers = float(tally.transfers.mean())
        return Score(candidate, rule, tests, transfers, sensitivity, meets, float(cost)), tidy

    def _known_sensitivity(self, candidate: Candidate) -> float | None:
        """A closed form needs no margin. Our calls find at least what the classic rule finds."""
        if candidate.name == "individual" or (
            candidate.name == "dorfman" and self.brief.rounds > 1
        ):
            people = classic.Population(self.brief.prior.assay, float(self.risk.mean()))
            return classic.dorfman(people, int(candidate.design.sizes.max())).sensitivity
        return None


def rank(score: Score) -> tuple[bool, float]:
    """Those that meet the floor by cost, then the others by sensitivity."""
    return not score.meets_floor, score.cost if score.meets_floor else -score.sensitivity
