"""Informative Dorfman: disjoint pools of like risks, smaller where the risk is high."""

import numpy as np

from poollab.model.arrays import Floats
from poollab.model.assay import Assay
from poollab.model.design import Design, Rows


def informative_dorfman(risk: Floats, largest: int, assay: Assay) -> Design:
    """The cheapest cut of the samples, sorted by risk, into runs; by dynamic programming."""
    order = np.argsort(risk, kind="stable")
    log_clean = np.concatenate([[0], np.log1p(-risk[order]).cumsum()])
    cost, last = np.zeros(len(risk) + 1), np.zeros(len(risk) + 1, np.int64)
    all_sizes = np.arange(1, largest + 1)
    for end in range(1, len(risk) + 1):
        size = all_sizes[:end]
        clean = np.exp(log_clean[end] - log_clean[end - size])
        reacts = (1 - clean) * assay.sensitivity + clean * (1 - assay.specificity)
        total = cost[end - size] + (size > 1) * size * reacts
        last[end], cost[end] = total.argmin() + 1, total.min() + 1
    sizes, end = [], len(risk)
    while end:
        sizes.append(last[end])
        end -= int(last[end])
    return Design(len(risk), len(sizes), by_pool=Rows.from_lengths(sizes[::-1], order))
