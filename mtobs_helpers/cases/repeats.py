"""Tell rows that are listed twice from the natural ties of coarse values."""

import numpy as np
from scipy import linalg, special

from ..validation import Floats, Ints
from .groups import first_rows, numbered

#: Ties that are less likely than this are repeats.
_LEVEL = 1e-5
#: Fewer distinct rows than this may be the levels of one rating, however they are written.
_FEWEST_DISTINCT = 16


def equal_rows(values: Floats) -> Ints:
    """Number the rows of a 2-D array so that equal rows have equal numbers."""
    rows = np.ascontiguousarray(values + 0.0)  # Adding zero turns -0.0 into 0.0.
    as_bytes = rows.view(np.dtype((np.void, rows[0].nbytes))).ravel()
    return numbered(np.unique(as_bytes, return_inverse=True)[1])


def chance_of_a_tie(distinct: Floats) -> float:
    """Estimate the chance that two independent images agree in every feature.

    Coarse features betray themselves: rows that differ still agree in single columns. The chances
    of that are multiplied, each raised by as much as the other columns predict its column.
    """
    varying = distinct[:, np.ptp(distinct, axis=0) > 0]
    if varying.shape[1] < 2:
        return 1.0
    scaled = (varying - varying.mean(axis=0)) / varying.std(axis=0) / np.sqrt(len(varying))
    triangle, order = linalg.qr(scaled, mode="r", pivoting=True)
    unpredicted = np.abs(np.diag(triangle))
    rank = np.count_nonzero(unpredicted > 1e-8)
    if rank < 2:
        return 1.0
    chance, pairs = 1.0, special.comb(len(varying), 2)
    for column, share in zip(order[:rank], unpredicted):
        counts = np.unique(varying[:, column], return_counts=True)[1]
        chance *= min(1.0, (special.comb(counts, 2).sum() + 1) / pairs / share)
    return chance


def repeated_rows(values: Floats) -> tuple[Ints, bool]:
    """Find the rows that are copies of one another.

    Parameters
    ----------
    values : ndarray of shape (images, features)
        Features or scores.

    Returns
    -------
    groups : ndarray of int, shape (images,)
        Equal for copies. Ties that chance explains are left apart.
    certain : bool
        Whether chance explains not even one tie, so that each is a copy.
    """
    apart = np.arange(len(values))
    groups = equal_rows(values)
    if groups.max() + 1 == len(values):
        return apart, True
    # Features that are clipped, or empty, pile up at the ends of their range.
    at_ends = ((values == values.min(axis=0)) | (values == values.max(axis=0))).all(axis=1)
    copies = numbered(np.where(at_ends, -1 - apart, groups))
    counts = np.bincount(groups)
    distinct = values[np.unique(first_rows(groups))]
    if len(counts) < min(_FEWEST_DISTINCT, len(values) / 2):
        return apart, False
    expected = special.comb(len(values), 2) * chance_of_a_tie(distinct)
    repeated = np.count_nonzero(np.bincount(copies) > 1)
    # The Poisson chance of so many ties, with room for error in the expected number.
    if repeated and special.gammainc(repeated, 3 * expected) < _LEVEL:
        return copies, bool(expected < 1e-3)
    if len(counts) >= _FEWEST_DISTINCT and np.gcd.reduce(counts) > 1:
        return groups, False
    return apart, False


def is_coarse(values: Floats) -> bool:
    """Say whether values lie on a grid so coarse that their distances have wide spacings."""
    tied = 1 - (equal_rows(values).max() + 1) / len(values)
    levels = 1 + np.count_nonzero(np.diff(np.sort(values, axis=0), axis=0), axis=0)
    return bool(tied > 0.02 or np.median(levels) < min(12, len(values) / 2))
