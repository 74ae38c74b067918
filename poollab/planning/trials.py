"""Simulate whole runs with the decoder and the retest rule that the bench uses.

Batches are laid end to end and played as one large run in which each batch is a group of its own,
so that a small batch costs no more per sample than a large one.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from poollab.model.arrays import Floats, Ints
from poollab.model.assay import Assay
from poollab.model.design import Design, Rows
from poollab.model.evidence import Prior
from poollab.model.response import detection_chance, draw_loads, read_pools
from poollab.planning.retest import next_round
from poollab.planning.rule import DOUBT, Rule, assess

SAMPLES_AT_ONCE = 6_000  # beliefs and messages stay in the processor's cache
ONE_BATCH_DECODERS = ("spiv", "mn")


class Tally(NamedTuple):
    """An entry per batch. An inconclusive sample is charged one more test, which may find it."""

    tests: Floats
    transfers: Floats
    positives: Floats
    missed: Floats
    false_positives: Floats
    inconclusive: Floats
    # `missed` as the decoder's own probabilities foretell it: the same mean, far less scatter.
    missed_in_expectation: Floats
    diluted: Floats  # of `missed`: too weak for their pools, though a test alone would find them
    rounds: Floats
    # The probabilities of samples that were called negative in spite of a reactive well, so that a
    # lower `conflict_from` can be judged without playing again. Not per batch.
    doubts: Floats

    @classmethod
    def joined(cls, parts: "list[Tally]") -> "Tally":
        return cls(*(np.concatenate(columns) for columns in zip(*parts, strict=True)))


def draw_batches(assay: Assay, risk: Floats, batches: int, rng: Generator) -> Floats:
    """batches × samples loads. The numbers of positives are stratified, which steadies the means."""
    spread = max(1, min(16, 4_000_000 // (batches * len(risk))))
    drawn = rng.random((batches * spread, len(risk)), np.float32) < risk
    kept = np.argsort(drawn.sum(axis=1), kind="stable")[rng.integers(spread) :: spread]
    return draw_loads(assay, drawn[rng.permutation(kept)], rng)


def play(
    design: Design,
    rule: Rule,
    prior: Prior,
    loads: Floats,
    rng: Generator,
    splits: Ints | None = None,
    groups: Ints | None = None,
) -> Tally:
    """Run `design` to the end on each row of `loads` (batches × samples; see `draw_loads`).

    `prior` is that of one batch. `splits` lowers the rule's Δ per sample.
    """
    samples = design.samples
    splits = np.full(samples, rule.max_splits) if splits is None else splits
    groups = np.zeros(samples, np.int64) if groups is None else groups
    step = 1 if rule.decoder in ONE_BATCH_DECODERS else max(1, SAMPLES_AT_ONCE // samples)
    return Tally.joined(
        [
            _play_together(design, rule, prior, loads[start : start + step], rng, splits, groups)
            for start in range(0, len(loads), step)
        ]
    )


def _play_together(
    first: Design,
    rule: Rule,
    prior: Prior,
    loads: Floats,
    rng: Generator,
    splits: Ints,
    groups: Ints,
) -> Tally:
    batches, samples = loads.shape
    assay, load = prior.assay, loads.ravel()
    prior = Prior(assay, np.tile(prior.risk, batches), batches)
    splits = np.tile(splits, batches)
    groups = (groups + (groups.max() + 1) * np.arange(batches)[:, None]).ravel()
    evidence = read_pools(assay, _repeated(first, batches), load, rng)
    rounds = np.ones(batches)
    for rounds_left in range(rule.rounds - 1, -1, -1):
        tested = evidence.design
        splits_left = splits - tested.splits
        found = assess(evidence, prior, rule, splits_left.clip(0, rounds_left), exact_steps=0)
        pools = next_round(
            tested, evidence.reactive, [found], rule, groups, splits_left, rounds_left
        )
        if not pools.pools:
            break
        rounds += pools.splits.reshape(batches, samples).any(axis=1)
        evidence = evidence.extended(read_pools(assay, pools, load, rng))

    def total(per_sample: np.ndarray) -> Floats:
        return np.asarray(per_sample.reshape(batches, samples).sum(axis=1), np.float64)

    truth, repeat = load > 0, found.open
    ct, alone, weak = -np.log2(load[truth]), np.zeros(len(load)), np.zeros(len(load))
    alone[truth] = detection_chance(assay, ct)
    pool_size = np.tile(first.sample_sums(first.sizes) / np.maximum(first.splits, 1), batches)
    pooled = detection_chance(assay, ct + np.log2(np.maximum(pool_size[truth], 1)))
    weak[truth] = alone[truth] * (pooled < 0.9 * alone[truth])
    repeat_fails = repeat * truth * (1 - alone)
    doubted = found.negative & (found.probability >= DOUBT)
    return Tally(
        tests=total(tested.sample_sums(1 / np.maximum(tested.sizes, 1)) + repeat).round()
        + np.count_nonzero(first.sizes == 0),
        transfers=total(tested.splits + repeat),
        positives=total(truth),
        missed=total(truth * found.negative + repeat_fails),
        false_positives=total(~truth * (found.positive + repeat * (1 - assay.specificity))),
        inconclusive=total(repeat),
        missed_in_expectation=total(found.probability * found.negative + repeat_fails),
        diluted=total(weak * found.negative),
        rounds=rounds,
        doubts=found.probability[doubted & (tested.sample_sums(evidence.reactive) > 0)],
    )


def _repeated(design: Design, batches: int) -> Design:
    if batches == 1:
        return design
    members = design.by_pool.items + design.samples * np.arange(batches)[:, None]
    rows = Rows.from_lengths(np.tile(design.sizes, batches), members.ravel())
    return Design(design.samples * batches, design.pools * batches, by_pool=rows)
