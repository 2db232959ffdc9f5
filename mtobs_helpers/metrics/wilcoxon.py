"""The Wilcoxon AUC and its placements, of plain arrays that are not checked.

Each array has an entry for each image. Truth is 0 or 1, a pair of an absent and a present image
weighs the product of their weights, and a tie counts one half.
"""

import numpy as np

from ..validation import Floats, Ints


def class_totals(scores: Floats, truth: Ints, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the distinct scores, rising, and the absent and the present weight at each."""
    order = np.argsort(scores)
    ranked, weights, truth = scores[order], weights[order], truth[order]
    starts = np.flatnonzero(np.append(True, ranked[1:] != ranked[:-1]))
    absent = weights * (1 - truth)
    present = weights * truth
    if len(starts) < len(ranked):  # some scores are tied
        absent = np.add.reduceat(absent, starts)
        present = np.add.reduceat(present, starts)
    return ranked[starts], absent, present


def weighted_auc(scores: Floats, truth: Ints, weights: Floats) -> float:
    """Return the weighted share of (absent, present) pairs that are in the right order."""
    _, absent, present = class_totals(scores, truth, weights)
    below = np.cumsum(absent)
    right = (present * (below - absent / 2)).sum()
    wrong = (present * (below[-1] - below + absent / 2)).sum()
    return float(right / (right + wrong))


def auc_placements(scores: Floats, truth: Ints, weights: Floats) -> Floats:
    """Return the weighted share of the other class that each image is ranked rightly against."""
    _, level = np.unique(scores, return_inverse=True)
    absent = np.bincount(level, weights * (1 - truth))
    present = np.bincount(level, weights * truth)
    absent_up_to, present_up_to = np.cumsum(absent), np.cumsum(present)
    absent_below = (absent_up_to - absent / 2) / absent_up_to[-1]
    present_above = 1 - (present_up_to - present / 2) / present_up_to[-1]
    return np.where(truth == 1, absent_below[level], present_above[level])
