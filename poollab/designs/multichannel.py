"""Designs that an 8-channel pipette can make, a column at a time.

A lane is the eight wells that the pipette reaches at once. Whole lanes of samples are pooled as a
regular design pools single samples. If every sample stayed in its row, two lanes that share two
pool lanes would give eight pairs of samples that no result tells apart. So such a transfer is
turned by a few rows, which takes two motions with part of the tips instead of one.
"""

from collections import Counter
from itertools import combinations

import numpy as np
from numpy.random import Generator

from poollab.designs.regular import regular
from poollab.model.arrays import Ints
from poollab.model.design import Design

CHANNELS = 8
TURNED_SHARE = 1 / 3  # of the transfers, at most: still six times fewer motions


def columnwise(seats: Ints, pool_lanes: int, splits: int, rng: Generator) -> Design:
    """`seats` is each sample's lane × 8 + its row, and pools are numbered the same way."""
    _, lane = np.unique(seats // CHANNELS, return_inverse=True)
    lanes, splits = int(lane.max()) + 1, min(splits, pool_lanes)
    targets = np.sort(regular(lanes, pool_lanes, splits, rng).by_sample.items.reshape(lanes, -1))
    turns = _turns(targets.tolist(), int(lanes * splits * TURNED_SHARE))
    pools = targets[lane] * CHANNELS + (seats[:, None] + turns[lane]) % CHANNELS
    samples = np.repeat(np.arange(len(seats)), splits)
    return Design.from_pairs(len(seats), pool_lanes * CHANNELS, samples, pools.ravel())


def _turns(targets: list[list[int]], budget: int) -> Ints:
    """Turn the transfers that gain most from it, and leave the rest straight."""
    turns = [[0] * len(row) for row in targets]
    slots = range(len(targets[0]))

    def meetings(lane: int, slot: int, turn: int) -> list[tuple[int, int, int]]:
        row, trial = targets[lane], [*turns[lane][:slot], turn, *turns[lane][slot + 1 :]]
        return [
            (row[a], row[b], (trial[b] - trial[a]) % CHANNELS)
            for a, b in combinations(slots, 2)
            if slot in (a, b)
        ]

    met = Counter((a, b, 0) for row in targets for a, b in combinations(row, 2))
    least_gain = max(met.values(), default=0) * len(slots)
    while least_gain > 0:
        for lane, slot in ((lane, slot) for slot in slots for lane in range(len(targets))):
            now = meetings(lane, slot, turns[lane][slot])
            crowding = sum(met[pair] - 1 for pair in now)
            if crowding < least_gain or not (budget or turns[lane][slot]):
                continue
            costs = [sum(met[pair] for pair in meetings(lane, slot, t)) for t in range(1, CHANNELS)]
            if crowding - min(costs) >= least_gain:
                budget -= not turns[lane][slot]
                turns[lane][slot] = 1 + costs.index(min(costs))
                met.subtract(now)
                met.update(meetings(lane, slot, turns[lane][slot]))
        least_gain = least_gain * 2 // 3
    return np.array(turns)
