"""Test whether two classes are more alike than independent samples can be.

That reveals twins which are too noisy to be told from their other neighbours. These are
two-sample tests read in the unusual direction: a signal makes the classes differ more, and only
twins make them differ less. Each case enters as a whole, so twins within a case do not count.
Points are whitened features that keep the difference between the classes.
"""

import numpy as np
from scipy import special

from ..validation import Floats, Ints
from .coordinates import ROUNDING, comparable, squared_distances
from .groups import group_sums, numbered
from .neighbours import FEWEST_TO_SEARCH, PROBES, probes

#: The neighbours of an image that Schilling's test counts.
_NEIGHBOURS = 3


def twins_p_value(points: Floats, truth: Ints, cases: Ints) -> float:
    """Test for twins in different cases, by two tests and Bonferroni's rule."""
    points, cases = comparable(points), numbered(cases)
    tests = _schilling_test, _kernel_hotelling_test
    return min(1.0, len(tests) * min(test(points, truth, cases) for test in tests))


def _smaller_class(truth: Ints, cases: Ints) -> int:
    """Count the cases of the class that has fewer."""
    return int(min(np.count_nonzero(np.bincount(cases[truth == t])) for t in (0, 1)))


def _schilling_test(points: Floats, truth: Ints, cases: Ints) -> float:
    """Test whether too few nearest neighbours are of an image's own class (Schilling 1986).

    The k-th neighbour has the weight 1 / k. This is the better test where images are sparse.
    """
    # A large study is cut down to the images nearest to its first, so that twins stay together.
    nearby = np.argsort(squared_distances(points[:1], points)[0], kind="stable")[:PROBES]
    points, truth, cases = points[nearby], truth[nearby], numbered(cases[nearby])
    if _smaller_class(truth, cases) < FEWEST_TO_SEARCH:
        return 1.0
    squares = squared_distances(points, points)
    np.fill_diagonal(squares, np.inf)
    weights, nearest = np.zeros(squares.shape), squares.argsort(axis=1)[:, :_NEIGHBOURS]
    np.put_along_axis(weights, nearest, 1 / np.arange(1, _NEIGHBOURS + 1), axis=1)
    weights = weights + weights.T
    means = weights.sum(axis=1) / (len(points) - 1)
    weights += means.mean() - means - means[:, None]
    weights[cases == cases[:, None]] = 0
    signs = truth - truth.mean()
    terms = group_sums(group_sums(weights * np.outer(signs, signs), cases).T, cases)
    # The terms of different pairs of cases are uncorrelated, and each is in the matrix twice. A
    # rare class gives few large terms, so the variance over shuffled labels is the least allowed.
    sd = np.sqrt(2 * max((terms**2).sum(), signs.var() ** 2 * (weights**2).sum()))
    return float(special.ndtr(terms.sum() / sd)) if sd else 1.0


def _kernel_hotelling_test(points: Floats, truth: Ints, cases: Ints) -> float:
    """Apply Hotelling's test to the leading principal components of a Gaussian kernel.

    This is the truncated kernel Fisher discriminant (Harchaoui et al. 2009), with the median
    distance as the kernel's width. It is the better test for many images of a few features.
    """
    landmarks = points[probes(len(points))]
    count = min(_smaller_class(truth, cases), len(landmarks)) // 2
    between = squared_distances(landmarks, landmarks)
    rate = -1 / np.median(between)
    axes = np.linalg.eigh(np.cov(np.exp(rate * between), rowvar=False))[1][:, ::-1][:, :count]
    axes = np.ascontiguousarray(axes)
    batches = np.array_split(points, 1 + len(points) // PROBES)  # which bounds the memory
    components = np.vstack(
        [np.exp(rate * squared_distances(batch, landmarks)) @ axes for batch in batches]
    )
    components -= components.mean(axis=0)
    by_case = group_sums(components * (truth - truth.mean())[:, None], cases)
    squares, directions = np.linalg.eigh(by_case.T @ by_case)
    kept = squares > ROUNDING * squares.max(initial=0)
    rank = np.count_nonzero(kept)
    # A few components can agree by design, as when both classes hold the same kinds of background.
    if rank < FEWEST_TO_SEARCH or np.abs(by_case).max() < np.sqrt(ROUNDING):
        return 1.0
    explained = np.sum((by_case.sum(axis=0) @ directions[:, kept]) ** 2 / squares[kept])
    share = min(explained / len(by_case), 1)
    return float(special.betainc(rank / 2, (len(by_case) - rank) / 2, share))
