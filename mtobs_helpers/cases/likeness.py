"""Test whether two classes are more alike than independent samples can be.

That reveals twins which are too noisy to be told from their other neighbours. These are
two-sample tests read in the unusual direction: a signal makes the classes differ more, and only
twins make them differ less. Each case enters as a whole, so twins within a case do not count.
"""

from itertools import combinations_with_replacement
from math import comb

import numpy as np
from scipy import special, stats

from ..validation import Floats, Ints
from .coordinates import comparable, squared_distances
from .groups import group_sums, numbered
from .neighbours import FEWEST_CASES

#: The images whose ranks are compared: those nearest to the first, so that twins stay together.
_MOST_IMAGES = 256
#: A few moments can agree by design, as when both classes hold the same kinds of background.
_FEWEST_MOMENTS = 5
_MOST_MOMENTS = 100
_HIGHEST_DEGREE = 6


def chance_of_likeness(points: Floats, truth: Ints, cases: Ints) -> float:
    """Return the p-value for twins that lie in different cases.

    Parameters
    ----------
    points : ndarray of shape (images, dimensions)
        Whitened features that keep the difference between the classes.
    truth, cases : ndarray of int, shape (images,)
        Each image's class and case.

    Returns
    -------
    float
        Twice the smaller p-value of two tests, one for few dimensions and one for many.
    """
    return min(1.0, 2 * _by_moments(points, truth, cases), 2 * _by_ranks(points, truth, cases))


def _by_moments(points: Floats, truth: Ints, cases: Ints) -> float:
    """Hotelling's test on the products of features, of as high a degree as the cases allow."""
    cases, dimensions = numbered(cases), points.shape[1]
    fewer, more = sorted(len(np.unique(cases[truth == t])) for t in (0, 1))
    # The smaller class sets the variance of a difference, so it must outnumber the moments.
    room = min(_MOST_MOMENTS, (cases.max() + 1) / 2, fewer * max(0.4, fewer / more))
    degrees = [k for k in range(1, _HIGHEST_DEGREE + 1) if comb(dimensions + k, k) - 1 <= room]
    if not degrees:
        return 1.0
    bounded = points / np.sqrt(1 + (points**2).mean(axis=1, keepdims=True) / 2)
    products = np.column_stack(
        [
            bounded[:, list(factors)].prod(axis=1)
            for degree in degrees
            for factors in combinations_with_replacement(range(dimensions), degree)
        ]
    )
    contrasts = (products - products.mean(axis=0)) * (truth - truth.mean())[:, None]
    by_case = group_sums(contrasts, cases)
    weights, _, rank, _ = np.linalg.lstsq(by_case, np.ones(len(by_case)), rcond=1e-7)
    if rank < _FEWEST_MOMENTS or np.abs(by_case).max() < 1e-7:
        return 1.0
    explained = np.mean((by_case @ weights) ** 2)
    return float(special.betainc(rank / 2, (len(by_case) - rank) / 2, explained))


def _by_ranks(points: Floats, truth: Ints, cases: Ints) -> float:
    """Add the nearness of images of one class, less that of images of opposite classes."""
    points = comparable(points)
    nearby = np.argsort(squared_distances(points[:1], points)[0], kind="stable")[:_MOST_IMAGES]
    points, truth, cases = points[nearby], truth[nearby], numbered(cases[nearby])
    if min(len(np.unique(cases[truth == t])) for t in (0, 1)) < FEWEST_CASES:
        return 1.0
    squares = squared_distances(points, points)
    np.fill_diagonal(squares, np.inf)
    ranks = np.empty(squares.shape)
    np.put_along_axis(ranks, squares.argsort(axis=1), np.arange(len(points)), axis=1)
    nearness = 1 / (2.0 + ranks + ranks.T)
    np.fill_diagonal(nearness, 0)
    means = nearness.sum(axis=1) / (len(points) - 1)
    nearness += means.mean() - means - means[:, None]
    signs = truth - truth.mean()
    terms = group_sums(group_sums(nearness * np.outer(signs, signs), cases).T, cases)
    np.fill_diagonal(terms, 0)
    spread = np.sqrt(2 * (terms**2).sum())
    if spread == 0:
        return 1.0
    skewness = 8 * (terms @ terms * terms).sum() / spread**3
    # Only half of the skewness is trusted, since it makes the lower tail thinner.
    return float(stats.pearson3.cdf(terms.sum() / spread, max(skewness, 0) / 2))
