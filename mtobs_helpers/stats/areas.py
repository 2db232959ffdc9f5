"""The AUCs of all sub-ensembles and of their pool, from one pass over the sorted scores."""

import numpy as np

from ..compiling import kernel
from ..design import Design
from ..validation import Floats, Ints
from .ranking import reverse_ties, rising_order


def grouped_aucs(scores: Floats, design: Design, copies: Floats) -> Floats:
    """Return the pooled AUC and then each sub-ensemble's, in each of several resamples.

    `scores` has the shape (resamples, images), and a tie counts one half. `copies` says how many
    times each case counts, shape (resamples, cases).
    """
    labels = design.cell, design.case_index
    order, tied = rising_order(scores)
    aucs = _areas(order, *labels, copies, design.shares)
    if tied.any():
        # Taking each tie in both orders gives the present image half of it.
        reverse = reverse_ties(scores[tied], order[tied])
        aucs[tied] = (aucs[tied] + _areas(reverse, *labels, copies[tied], design.shares)) / 2
    return aucs


@kernel(error_model="numpy")
def _areas(order: Ints, cell: Ints, case: Ints, copies: Floats, shares: Floats) -> Floats:
    """Go up the scores. A present image wins against the absent weight that has been passed."""
    cells, images = 2 * len(shares), len(cell)
    aucs = np.zeros((len(order), 1 + len(shares)))
    weights, totals, in_pool = np.zeros(images), np.zeros(cells), np.zeros(cells)
    passed, wins = np.zeros(cells), np.zeros(cells)
    for r in range(len(order)):
        totals[:], passed[:], wins[:] = 0.0, 0.0, 0.0
        for row in range(images):
            weights[row] = copies[r, case[row]]
            totals[cell[row]] += weights[row]
        for c in range(cells):
            in_pool[c] = shares[c // 2] / totals[c]

        # Multiplying by the truth is faster than an `if` whose answer cannot be foreseen.
        pool_passed, pool_wins = 0.0, 0.0
        for k in range(images):
            row = order[r, k]
            c, weight = cell[row], weights[row]
            truth, pool_weight = c & 1, weight * in_pool[c]
            wins[c] += weight * passed[c - truth]
            pool_wins += truth * pool_weight * pool_passed
            passed[c] += weight
            pool_passed += (1 - truth) * pool_weight

        aucs[r, 0] = pool_wins
        for j in range(len(shares)):
            aucs[r, 1 + j] = wins[2 * j + 1] / (totals[2 * j] * totals[2 * j + 1])
    return aucs
