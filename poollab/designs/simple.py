"""The designs that labs know by heart: one by one, Dorfman's disjoint pools, and square arrays."""

import math

import numpy as np

from poollab.model.design import Design, Rows


def individual(samples: int) -> Design:
    return dorfman(samples, samples)


def dorfman(samples: int, pools: int) -> Design:
    """Runs of neighbouring samples, with sizes within one of each other."""
    sizes = samples // pools + (np.arange(pools) < samples % pools)
    return Design(samples, pools, by_pool=Rows.from_lengths(sizes, np.arange(samples)))


def array(samples: int, side: int) -> Design:
    """A pool per row and column of side × side squares. The rest forms a smaller rectangle."""
    whole = samples - samples % side**2
    square, cell = np.divmod(np.arange(whole), side**2)
    lines = [2 * side * square + cell // side, 2 * side * square + side + cell % side]
    pools = 2 * whole // side
    members = [np.arange(whole)] * 2
    if rest := samples - whole:
        width = math.isqrt(rest - 1) + 1
        row, column = np.divmod(np.arange(rest), width)
        for line in (row, column) if rest > 1 else (row,):
            lines.append(pools + line)
            members.append(whole + np.arange(rest))
            pools += int(line.max()) + 1
    return Design.from_pairs(samples, pools, np.concatenate(members), np.concatenate(lines))
