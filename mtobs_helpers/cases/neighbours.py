"""Find images that resemble one another far more than they resemble the rest.

Let d(k) be the distance from a point to its k-th nearest neighbour. Among independent points from
a smooth distribution, the spacings k log(d(k + 1) / d(k)) are roughly exponential, with one mean
for all k: one over the dimension (Levina and Bickel 2004). After k relatives comes a wide spacing.
Points are whitened residuals, of shape (images, dimensions).
"""

import numpy as np
import scipy
from scipy import special

from ..validation import FEWEST_CASES, Floats, Ints
from .coordinates import SAME_POINT, comparable, squared_distances
from .groups import linked, numbered, ranks_within
from .levels import LEVEL

#: With fewer cases there are too few neighbours to compare.
FEWEST_TO_SEARCH = 8
#: So many points are compared with all others, which keeps the tests linear in time.
PROBES = 256
#: Fewer groups than this are taken for kinds of background, and not for patients.
_FEWEST_GROUPS = 10
_MOST_NEIGHBOURS = 64
_DISTANCES_AT_ONCE = 1_000_000
#: Hampel's rule: a value this many robust SDs from the median is an outlier.
_OUTLIER = 3.5


def probes(count: int) -> Ints:
    """Return up to `PROBES` evenly spaced rows."""
    return np.unique(np.linspace(0, count - 1, PROBES).astype(int))


def _nearest_cases(points: Floats, cases: Ints, rows: Ints) -> tuple[Ints, Floats]:
    """Return the other cases that are nearest to some rows, in order, and their distances."""
    count = min(_MOST_NEIGHBOURS, (cases.max() + 1) // 2 + 1)
    # With the largest cases first, the k-th images of all that have one fill the first columns.
    by_size = np.argsort(-np.bincount(cases), kind="stable")
    column, rank = np.argsort(by_size)[cases], ranks_within(cases, np.arange(len(cases)))
    ordered, ends = points[np.lexsort((column, rank))], np.cumsum(np.bincount(rank))
    nearest, squares = [], []
    for some in np.array_split(rows, 1 + len(rows) * len(points) // _DISTANCES_AT_ONCE):
        to_case, *others = np.split(squared_distances(points[some], ordered), ends[:-1], axis=1)
        for to_next in others:
            own = to_case[:, : to_next.shape[1]]
            np.minimum(own, to_next, out=own)
        to_case[np.arange(len(some)), column[some]] = np.inf
        near = np.argpartition(to_case, count - 1, axis=1)[:, :count]
        near_squares = np.take_along_axis(to_case, near, axis=1)
        nearest.append(np.take_along_axis(near, near_squares.argsort(axis=1), axis=1))
        squares.append(np.sort(near_squares, axis=1))
    return by_size[np.vstack(nearest)], np.sqrt(np.vstack(squares))


def relatives_p_value(points: Floats, cases: Ints) -> float:
    """Test whether images have close relatives in other cases than their own.

    For each k, an F test compares the mean of the first k spacings with the median of those that
    lie beyond any group. Bonferroni's rule allows for the choice of k.
    """
    cases = numbered(cases)
    count = cases.max() + 1
    if count < FEWEST_TO_SEARCH:
        return 1.0
    _, distances = _nearest_cases(comparable(points), cases, probes(len(points)))
    distances = distances[distances[:, 0] > SAME_POINT]  # Rounded features tie now and then.
    if len(distances) < FEWEST_TO_SEARCH:
        return 1.0
    steps = np.diff(np.log(distances), axis=1).mean(axis=0)
    spacings = steps * np.arange(1, len(steps) + 1)
    first, later = np.split(spacings, [np.clip(count // _FEWEST_GROUPS, 1, len(steps) // 2)])
    k = np.arange(1, len(first) + 1)
    ratios = np.cumsum(first) / k / max(np.median(later), SAME_POINT)
    # An exponential value has two degrees of freedom. The k + 1 members of a group share k
    # spacings, any other spacing is seen from both its ends, and a case counts as two images.
    images = min(len(distances), 2 * count)
    p_values = special.fdtrc(2 * images * k / (k + 1), images * len(later), ratios)
    return float(min(1.0, len(k) * p_values.min()))


def related_groups(points: Floats, truth: Ints) -> Ints | None:
    """Group the related images, once the test has shown that there are some.

    The groups are twins if that leaves no relatives apart, and otherwise those of single linkage:
    the minimum spanning tree without its long edges (Zahn 1971). None if they are too large.
    """
    units, rows = comparable(points), np.arange(len(points))
    nearest, distances = _nearest_cases(units, rows, rows)
    edges = rows.repeat(nearest.shape[1]), nearest.ravel()
    graph = scipy.sparse.csr_matrix((distances.ravel(), edges), shape=(len(rows), len(rows)))
    tree = scipy.sparse.csgraph.minimum_spanning_tree(graph).tocoo()
    limit = _otsu_threshold(np.log(tree.data))
    twins, usual = _matched_twins(units, truth)
    if usual < limit and relatives_p_value(points, twins) > LEVEL:
        return twins
    short = np.log(tree.data) < limit
    groups = linked(len(rows), tree.row[short], tree.col[short])
    return groups if np.bincount(groups).max() <= len(rows) / FEWEST_CASES else None


def _otsu_threshold(values: Floats) -> float:
    """Return the cut that leaves the most variance between low and high values (Otsu 1979)."""
    ordered, low = np.sort(values), np.arange(1, len(values))
    between = np.cumsum(ordered - ordered.mean())[:-1] ** 2 / (low * (len(values) - low))
    return float(ordered[between.argmax() :][:2].mean())


def _matched_twins(points: Floats, truth: Ints) -> tuple[Ints, float]:
    """Pair absent with present images by least log distance, and return the median of that too.

    A pair whose distance is an outlier is left apart.
    """
    absent, present = np.flatnonzero(truth == 0), np.flatnonzero(truth == 1)
    costs = np.log(squared_distances(points[absent], points[present])) / 2
    these, those = scipy.optimize.linear_sum_assignment(costs)
    paid = costs[these, those]
    usual = float(np.median(paid))
    close = paid <= usual + _OUTLIER * scipy.stats.median_abs_deviation(paid, scale="normal")
    return linked(len(points), absent[these[close]], present[those[close]]), usual
