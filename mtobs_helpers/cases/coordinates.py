"""Coordinates in which the likeness of two images does not depend on units or origins."""

import numpy as np

from ..validation import Floats, Ints
from .groups import group_means

#: Variation below this share of the largest is taken for rounding error.
ROUNDING = 1e-10
#: The distance that is given to two equal points, so that it has a logarithm.
SAME_POINT = 1e-6
#: From this many dimensions on, a short vector is near to everything.
_MANY_DIMENSIONS = 8


def standardised(values: Floats, groups: Ints) -> tuple[Floats, Floats]:
    """Scale each column to unit variance within groups, and drop those that do not vary.

    Returns the rows less their group's mean, and the rows less the overall mean.
    """
    scaled = values / np.maximum(np.abs(values).max(axis=0), np.finfo(float).tiny)
    centred = scaled - scaled.mean(axis=0)
    residuals = centred - group_means(centred, groups)[groups]
    spread = residuals.std(axis=0)
    varies = spread > ROUNDING
    residuals, centred = (each.compress(varies, axis=1) for each in (residuals, centred))
    return residuals / spread[varies], centred / spread[varies]


def whitened(values: Floats, groups: Ints) -> tuple[Floats, Floats]:
    """Do as `standardised`, and remove the correlations between the columns as well."""
    residuals, centred = standardised(values, groups)
    variances, axes = np.linalg.eigh(residuals.T @ residuals / len(residuals))
    kept = variances > ROUNDING * variances.max(initial=0)
    matrix = axes[:, kept] / np.sqrt(variances[kept])
    return residuals @ matrix, centred @ matrix


def directions(points: Floats) -> Floats:
    """Scale each point to unit length, so that no outlier counts for more than another point."""
    lengths = np.sqrt(np.vecdot(points, points))[..., None]
    return points / np.where(lengths > ROUNDING, lengths, np.inf)


def comparable(points: Floats) -> Floats:
    """Return points whose distances measure likeness: in many dimensions, their directions."""
    return directions(points) if points.shape[1] >= _MANY_DIMENSIONS else points


def squared_distances(these: Floats, those: Floats) -> Floats:
    """Return the squared distance from each of `these` to each of `those`, never quite zero."""
    # The product of [-2a, |a|², 1] and [b, 1, |b|²] is |a - b|².
    left = np.column_stack([-2 * these, np.vecdot(these, these), np.ones(len(these))])
    squares = left @ np.column_stack([those, np.ones(len(those)), np.vecdot(those, those)]).T
    return np.maximum(squares, SAME_POINT**2, out=squares)
