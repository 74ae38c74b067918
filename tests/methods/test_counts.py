from itertools import product

import numpy as np
import pytest
from scipy.stats import binom

from poollab.decoders import decode
from poollab.decoders.counts import count_probabilities
from poollab.designs import Request, build
from poollab.model.assay import Assay
from poollab.model.design import Design
from poollab.model.evidence import INVALID, NEGATIVE, POSITIVE, Evidence, Prior
from tests.methods.cases import COUNT, experiment

LOSSY = Assay(readout="count", sensitivity=0.9, specificity=0.95)
TREE = Design.from_pools(9, [[0, 1, 2, 3], [3, 4, 5], [5, 6, 7], [7], [2, 8]])


def enumerated(evidence, prior):
    states = np.array(list(product([0, 1], repeat=evidence.design.samples)))
    weights = np.where(states, prior.risk, 1 - prior.risk).prod(axis=1)
    totals = states @ evidence.design.to_matrix().T
    for total, count, outcome in zip(totals.T, evidence.values, evidence.outcomes, strict=True):
        seen = 0 if np.isnan(count) else count
        stray = binom.pmf(seen, 1, 1 - prior.assay.specificity)
        chance = np.where(total == 0, stray, binom.pmf(seen, total, prior.assay.sensitivity))
        if outcome != INVALID:
            weights = weights * (1 - chance if np.isnan(count) else chance)
    return weights @ states / weights.sum()


@pytest.mark.parametrize("assay", [COUNT, LOSSY])
@pytest.mark.parametrize("seed", range(8))
def test_probabilities_on_a_tree_are_exact(assay, seed, monkeypatch):
    monkeypatch.setattr("poollab.decoders.counts.PRIOR_WEIGHT", 1e9)  # keep the stated prevalence
    _, evidence, prior = experiment(TREE, 1 + seed % 4, assay, np.random.default_rng(seed))
    if seed == 6:
        evidence.outcomes[1] = INVALID
    if seed == 7:
        evidence.values[evidence.outcomes == POSITIVE] = np.nan  # typed as a word
    found = count_probabilities(evidence, prior)
    assert found == pytest.approx(enumerated(evidence, prior), abs=2e-3)


def test_half_the_pools_recover_more_than_mn():
    rng = np.random.default_rng(0)

    def recovered(pools, decoder):
        cases = (build("quantitative", Request(1000, 8, pools), rng) for _ in range(20))
        cases = (experiment(design, 8, COUNT, rng) for design in cases)
        return sum((decoder(evidence, prior) == truth).all() for truth, evidence, prior in cases)

    by_mn = recovered(160, lambda *known: decode("mn", *known).positive)
    assert recovered(80, lambda *known: count_probabilities(*known) > 0.5) >= max(by_mn, 18)


def test_batches_are_decoded_apart():
    counts = [np.array([0.0, 1, 1, 0, 0]), np.array([3.0, 2, 2, 1, 1])]
    outcomes = [np.where(count > 0, POSITIVE, NEGATIVE).astype(np.int8) for count in counts]
    apart = [
        count_probabilities(Evidence(TREE, *read), Prior(LOSSY, np.full(9, 0.1)))
        for read in zip(outcomes, counts, strict=True)
    ]
    both = Design.stacked(18, [TREE, TREE.relabelled(np.arange(9, 18), 18)])
    evidence = Evidence(both, np.concatenate(outcomes), np.concatenate(counts))
    together = count_probabilities(evidence, Prior(LOSSY, np.full(18, 0.1), batches=2))
    assert together == pytest.approx(np.concatenate(apart), abs=1e-3)
