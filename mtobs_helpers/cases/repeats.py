"""Tell rows that are listed twice from the natural ties of coarse values."""

import numpy as np
import scipy
from scipy import special

from ..validation import Floats, Ints
from .coordinates import ROUNDING
from .groups import first_rows, numbered
from .levels import LEVEL

#: Correlated counts tie more often than `_tie_probability` says, so its estimate is raised.
_TIE_MARGIN = 3
#: Values are coarse if more than this share of the rows tie, or a usual column has so few levels.
_COARSE_TIES, _COARSE_LEVELS = 0.02, 12


def equal_rows(values: Floats) -> Ints:
    """Number the rows of a 2-D array so that equal rows have equal numbers."""
    rows = np.ascontiguousarray(values + 0.0)  # Adding zero turns -0.0 into 0.0.
    as_bytes = rows.view(np.dtype((np.void, rows[0].nbytes))).ravel()
    return numbered(as_bytes.astype(object))


def _tie_probability(distinct: Floats) -> float:
    """Estimate the probability that two independent images agree in every feature.

    Coarse features betray themselves: rows that differ still agree in single columns. The chances
    of that are multiplied, each raised by as much as the other columns predict its column.
    """
    varying = distinct[:, np.ptp(distinct, axis=0) > 0]
    if varying.shape[1] < 2:
        return 1.0
    scaled = (varying - varying.mean(axis=0)) / varying.std(axis=0) / np.sqrt(len(varying))
    triangle, order = scipy.linalg.qr(scaled, mode="r", pivoting=True)
    unpredicted = np.abs(np.diag(triangle))
    rank = np.count_nonzero(unpredicted > ROUNDING)
    if rank < 2:
        return 1.0
    probability, pairs = 1.0, special.comb(len(varying), 2)
    for column, share in zip(order[:rank], unpredicted):
        counts = np.unique(varying[:, column], return_counts=True)[1]
        probability *= min(1.0, (special.comb(counts, 2).sum() + 1) / pairs / share)
    return probability


def repeated_rows(values: Floats) -> tuple[Ints, bool]:
    """Group the rows that are copies, and say whether every tie is certain to be one.

    This is the birthday problem: the number of natural ties has a Poisson distribution.
    """
    apart = np.arange(len(values))
    groups = equal_rows(values)
    if groups.max() + 1 == len(values):
        return apart, True
    # Features that are clipped, or empty, pile up at the ends of their range.
    at_ends = ((values == values.min(axis=0)) | (values == values.max(axis=0))).all(axis=1)
    copies = numbered(np.where(at_ends, -1 - apart, groups))
    expected = special.comb(len(values), 2) * _tie_probability(
        values[np.unique(first_rows(groups))]
    )
    repeated = np.count_nonzero(np.bincount(copies) > 1)
    if repeated and special.gammainc(repeated, _TIE_MARGIN * expected) < LEVEL:
        return copies, bool(expected < LEVEL)
    # In a table that is listed k times, k divides every count. By chance it divides one in k.
    counts = np.bincount(groups)
    return (groups if (1 / np.gcd.reduce(counts)) ** len(counts) < LEVEL else apart), False


def is_coarse(values: Floats) -> bool:
    """Say whether values lie on a grid so coarse that their distances have wide spacings."""
    tied = 1 - (equal_rows(values).max() + 1) / len(values)
    levels = 1 + np.count_nonzero(np.diff(np.sort(values, axis=0), axis=0), axis=0)
    return bool(tied > _COARSE_TIES or np.median(levels) < min(_COARSE_LEVELS, len(values) / 2))
