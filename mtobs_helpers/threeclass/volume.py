"""The volume under the ROC surface of one ordered score."""

import numpy as np
from numpy.typing import ArrayLike

from ..roc.estimate import Estimate
from ..validation import Floats, class_labels, finite_array
from .montecarlo import binomial_interval


def _below(values: Floats) -> Floats:
    return np.cumsum(values) - values


def _above(values: Floats) -> Floats:
    return values.sum() - np.cumsum(values)


def vus(scores: ArrayLike, classes: ArrayLike) -> Estimate:
    """Return the chance that one score from each class falls in the order 1 < 2 < 3.

    Guessing gives 1/6. Ties are broken at random: a triple with one tie counts 1/2, and one with
    three equal scores 1/6. The standard error is the jackknife's, within each class.
    """
    scores = finite_array(scores, "scores", 1)
    classes = class_labels(classes, "classes", len(scores), (1, 2, 3))
    sizes = np.bincount(classes)[1:]
    if sizes.min() < 2:
        raise ValueError(f"each class needs two scores, but they have {sizes.tolist()}")
    levels, level = np.unique(scores, return_inverse=True)
    p1, p2, p3 = shares = [
        np.bincount(level[classes == c], minlength=len(levels)) / sizes[c - 1] for c in (1, 2, 3)
    ]
    # The share of right triples for a score of each class at each level.
    under, over = _below(p1), _above(p3)
    placements = (
        _above(p2 * (over + p3 / 2)) + p2 * (over / 2 + p3 / 6),
        under * over + (under * p3 + p1 * over) / 2 + p1 * p3 / 6,
        _below(p2 * (under + p1 / 2)) + p2 * (under / 2 + p1 / 6),
    )
    value = float(np.clip((p2 * placements[1]).sum(), 0, 1))
    variance = sum(
        (p * (v - value) ** 2).sum() / (n - 1) for p, v, n in zip(shares, placements, sizes)
    )
    # Wilson's interval for the sample size that has this variance; it keeps a width at 0 and 1.
    n = max(value * (1 - value) / variance, 1) if variance > 1e-20 else sizes.min()
    low, high = binomial_interval(value * n, n, "wilson")
    return Estimate(value, float(np.sqrt(variance)), float(low), float(high))
