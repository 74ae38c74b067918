"""Noisy COMP and noisy DD, which ask for several wells to agree.

A sample is cleared by α negative wells, and noisy DD declares it if it is the last one left in β
positive wells. The two integers minimise the expected number of wrong samples, given the assay, the
pool size and the sample's own number of valid wells. A test of a sample alone overrides both.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import bdtrc

from poollab.decoders.classic import own_tests
from poollab.jit import kernel
from poollab.model.arrays import Bools, Floats, Indices, Ints
from poollab.model.design import Rows
from poollab.model.evidence import NEGATIVE, POSITIVE, Estimate, Evidence, Prior


def noisy_comp(evidence: Evidence, prior: Prior) -> Estimate:
    to_clear, _ = sample_thresholds(evidence, prior, definite=False)
    cleared, _ = _clear(evidence, to_clear)
    return Estimate(~cleared, cleared)


def noisy_dd(evidence: Evidence, prior: Prior) -> Estimate:
    design = evidence.design
    to_clear, to_declare = sample_thresholds(evidence, prior, definite=True)
    cleared, positive_alone = _clear(evidence, to_clear)
    one_left = (evidence.outcomes == POSITIVE) & (_marked(design.by_pool, ~cleared) == 1)
    declared = (_marked(design.by_sample, one_left) >= to_declare) | positive_alone
    return Estimate(declared & ~cleared, cleared)


def _clear(evidence: Evidence, to_clear: Ints) -> tuple[Bools, Bools]:
    """Who is cleared, and who tested positive alone."""
    positive_alone, negative_alone = own_tests(evidence)
    negatives = _marked(evidence.design.by_sample, evidence.negative)
    return (negatives >= to_clear) | negative_alone, positive_alone


def sample_thresholds(evidence: Evidence, prior: Prior, definite: bool) -> tuple[Ints, Ints]:
    """α and β for each sample; `definite` chooses them for DD, else for COMP."""
    valid = (evidence.outcomes == NEGATIVE) | (evidence.outcomes == POSITIVE)
    wells = _marked(evidence.design.by_sample, valid)
    sizes = evidence.design.sizes[valid].astype(np.float64)
    mates = round(sizes @ (sizes - 1) / max(sizes.sum(), 1))  # as a sample meets them
    risk, assay = float(prior.risk.mean()), prior.assay
    table = np.ones((wells.max() + 1, 2), np.int64)
    for count in np.flatnonzero(np.bincount(wells)).tolist():
        table[count] = thresholds(
            count, mates, risk, assay.sensitivity, assay.specificity, definite
        )
    return table[wells, 0], table[wells, 1]


@lru_cache(4096)
def thresholds(
    wells: int, mates: int, risk: float, sensitivity: float, specificity: float, definite: bool
) -> tuple[int, int]:
    """α and β for a sample in `wells` pools, each shared with `mates` others."""
    if wells < 2 or sensitivity == specificity == 1:
        return 1, 1
    alpha, beta = np.ogrid[1 : wells + 1, 1 : wells + 1]
    no_positive_mate = (1 - risk) ** mates
    reads_negative = no_positive_mate * specificity + (1 - no_positive_mate) * (1 - sensitivity)
    true_left = 1 - _at_least(alpha, wells, 1 - sensitivity)
    false_left = 1 - _at_least(alpha, wells, reads_negative)
    if definite:
        # In a positive well, a mate has one well fewer in which to be cleared.
        healthy_gone = (1 - risk) * _at_least(alpha, wells - 1, reads_negative)
        true_gone = risk * _at_least(alpha, wells - 1, 1 - sensitivity)
        all_gone, all_healthy_and_gone = (healthy_gone + true_gone) ** mates, healthy_gone**mates
        framed = (1 - specificity) * all_healthy_and_gone
        framed += sensitivity * (all_gone - all_healthy_and_gone)
        true_left = true_left * _at_least(beta, wells, sensitivity * all_gone)
        framed_if_positive = np.minimum(framed / max(1 - reads_negative, 1e-300), 1)
        false_left = false_left * _at_least(beta, wells - alpha + 1, framed_if_positive)
    errors = risk * (1 - true_left) + (1 - risk) * false_left
    best = np.unravel_index(errors.argmin(), errors.shape)
    return int(best[0]) + 1, int(best[1]) + 1


def _at_least(successes: Any, tries: Any, chance: Any) -> Floats:
    """The upper tail of the binomial distribution."""
    return np.asarray(bdtrc(np.minimum(successes - 1, tries), tries, chance))


def _marked(rows: Rows, marked: Bools) -> Ints:
    """For each row, how many of its items are marked."""
    counts = np.empty(len(rows.starts) - 1, np.int64)
    _count_marked(*rows, marked, counts)
    return counts


@kernel
def _count_marked(starts: Ints, items: Indices, marked: Bools, counts: Ints) -> None:
    for row in range(len(counts)):
        count = 0
        for entry in range(starts[row], starts[row + 1]):
            count += marked[items[entry]]
        counts[row] = count
