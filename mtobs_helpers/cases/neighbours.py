"""Find images that resemble one another far more than they resemble the rest.

Among independent points from any smooth distribution, let d(k) be the distance from one point to
its k-th nearest neighbour. The spacings k log(d(k + 1) / d(k)) are then roughly exponential, with
one mean for all k. A point with k relatives has a wide spacing after the k-th instead.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from ..validation import Floats, Ints
from .coordinates import comparable, squared_distances
from .groups import joined, linked, numbered

#: With fewer cases there are too few neighbours to compare.
FEWEST_CASES = 8
#: The most relatives that an image is searched for.
_MOST_RELATIVES = 30
#: So many points are compared with all others, which keeps the tests linear in time.
_PROBES = 256
#: A spacing is wide at this many times the mean, which chance gives to one in twenty.
_WIDE = 3.0
#: The share of wide spacings that is put down to chance, since the law is only approximate.
_CHANCE_OF_WIDE = 0.08
_DISTANCES_AT_ONCE = 4_000_000


@dataclass(frozen=True, eq=False)
class _Neighbours:
    """The other cases that lie nearest to some points, nearest first."""

    cases: Ints
    log_distances: Floats

    @classmethod
    def of(cls, points: Floats, cases: Ints, probes: Ints) -> "_Neighbours":
        count = min(_MOST_RELATIVES + 2, max(6, (cases.max() + 1) // 2))
        order = np.argsort(cases, kind="stable")
        starts = np.flatnonzero(np.diff(cases[order], prepend=-1))
        ordered, nearest, squares = points[order], [], []
        for rows in np.array_split(probes, 1 + len(probes) * len(points) // _DISTANCES_AT_ONCE):
            to_case = np.minimum.reduceat(squared_distances(ordered, points[rows]), starts).T
            to_case[np.arange(len(rows)), cases[rows]] = np.inf
            near = np.argpartition(to_case, count - 1, axis=1)[:, :count]
            near_squares = np.take_along_axis(to_case, near, axis=1)
            nearest.append(np.take_along_axis(near, near_squares.argsort(axis=1), axis=1))
            squares.append(np.sort(near_squares, axis=1))
        return cls(np.vstack(nearest), np.log(np.vstack(squares)) / 2)

    def spacings(self, most: int) -> Floats:
        """Return the spacings after 1 to `most` relatives, over the mean spacing."""
        steps = np.diff(self.log_distances, axis=1)
        spacings = steps * np.arange(1, steps.shape[1] + 1)
        # The upper quartile of an exponential law is log(4) times its mean.
        mean = max(np.quantile(spacings, 0.75) / np.log(4), 1e-12)
        return spacings[:, : min(_MOST_RELATIVES, max(1, most))] / mean


def _chance_of_share(share: Floats, trials: Floats) -> Floats:
    """Return the binomial chance of so large a share of wide spacings."""
    hits = np.maximum(share * trials, 1e-9)
    return special.betainc(hits, trials - hits + 1, _CHANCE_OF_WIDE)


def chance_of_relatives(points: Floats, cases: Ints) -> float:
    """Test whether images have close relatives in other cases than their own.

    Parameters
    ----------
    points : ndarray of shape (images, dimensions)
        Whitened residuals, with no ties.
    cases : ndarray of int, shape (images,)
        Each image's case.

    Returns
    -------
    float
        A cautious p-value: the chance of so many wide spacings if the cases are independent.
    """
    cases = numbered(cases)
    count = cases.max() + 1
    if count < FEWEST_CASES:
        return 1.0
    probes = np.unique(np.linspace(0, len(points) - 1, _PROBES).astype(int))
    # A few large groups are kinds of background, not patients.
    most = max(count // 10, min(5, count // 5))
    spacings = _Neighbours.of(comparable(points), cases, probes).spacings(most)
    relatives = np.arange(1, spacings.shape[1] + 1)
    # The k + 1 members of a group share one spacing, so they count as one trial.
    trials = np.minimum(len(probes), min(len(points), 2 * count) / (relatives + 1))
    of_one_size = _chance_of_share((spacings > _WIDE).mean(axis=0), trials)
    # Groups of mixed sizes have their wide spacings at different k. The widest of k must be wider.
    widest = np.maximum.accumulate(spacings, axis=1)
    shares = (widest > _WIDE + 1.5 * np.log(relatives)).mean(axis=0)
    of_any_size = _chance_of_share(shares, trials[(relatives - 1) // 2])
    return float(min(1.0, (np.minimum(of_one_size, of_any_size) * 2 * relatives).min()))


def relatives(points: Floats, truth: Ints) -> Ints | None:
    """Group the images that are related, once `chance_of_relatives` has shown that some are.

    Parameters
    ----------
    points : ndarray of shape (images, dimensions)
        Whitened residuals, with no ties.
    truth : ndarray of int, shape (images,)
        Each image's class.

    Returns
    -------
    ndarray of int, shape (images,), or None
        Each image's group. None if likeness runs on from image to image and forms no groups.
    """
    points, rows = comparable(points), np.arange(len(points))
    near = _Neighbours.of(points, rows, rows)
    wide = near.spacings(len(points) // 5) > _WIDE
    steps = np.diff(near.log_distances, axis=1)[:, : wide.shape[1]]
    weighted = steps * wide * np.sqrt(np.arange(1, wide.shape[1] + 1))
    sizes = np.where(wide.any(axis=1), weighted.argmax(axis=1) + 1, 0)
    circles = [frozenset([row, *near.cases[row, : sizes[row]]]) for row in rows]
    closed = np.array([all(circles[other] == circle for other in circle) for circle in circles])
    closed &= sizes > 0
    if not closed.any() or closed.sum() < 0.3 * np.count_nonzero(sizes):
        return None
    groups = numbered([min(circles[row]) if closed[row] else row for row in rows])
    # Halfway, on a log scale, between a typical relative and the nearest stranger.
    inside = np.median(near.log_distances[closed, sizes[closed] - 1])
    reach = (inside + np.median(near.log_distances[closed, sizes[closed]])) / 2
    twins = closed & (sizes == 1) & (truth != truth[near.cases[:, 0]])
    if twins.sum() > 0.8 * closed.sum():
        return _matched(points, truth, reach)
    these, ranks = np.nonzero((near.log_distances < reach) & ~closed[:, None])
    return joined(groups, linked(len(points), these, near.cases[these, ranks]))


def _matched(points: Floats, truth: Ints, reach: float) -> Ints:
    """Pair absent with present images so that the distances are least."""
    absent, present = np.flatnonzero(truth == 0), np.flatnonzero(truth == 1)
    squares = squared_distances(points[absent], points[present])
    limit = np.exp(2 * reach)
    these, those = optimize.linear_sum_assignment(np.minimum(squares, 3 * limit))
    close = squares[these, those] < limit
    if close.mean() > 0.6:  # Nearly all are twins, so the rest are the noisier ones.
        close[:] = True
    return linked(len(points), absent[these[close]], present[those[close]])
