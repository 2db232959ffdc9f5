"""Test whether two series show the same objects in the same order."""

import numpy as np
from scipy import special

from ..validation import Floats
from .coordinates import directions

#: A weaker likeness does no harm, however significant it is.
_NEGLIGIBLE = 0.12


def chance_of_alignment(pairs: list[tuple[Floats, Floats]]) -> float:
    """Test whether the i-th image of one series resembles the i-th image of another.

    Changes from each image to the next are compared, so a common trend does not count.

    Parameters
    ----------
    pairs : list of (ndarray, ndarray)
        Series of equal shape, whose evidence is pooled.

    Returns
    -------
    float
        The one-sided p-value, or 1 if the likeness is too weak to matter.
    """
    shifts = (0, -5, -4, -3, -2, 2, 3, 4, 5)
    usable = [(a, b) for a, b in pairs if len(a) >= 8]
    if not usable:
        return 1.0
    cosines = np.zeros((len(shifts), max(len(a) for a, _ in usable) - 1))
    for pair in usable:
        a, b = (directions(np.diff(points, axis=0)) for points in pair)
        for k, shift in enumerate(shifts):
            cosines[k, : len(a)] += (a * np.roll(b, shift, axis=0)).sum(axis=1)
    usual = np.sqrt((cosines[1:] ** 2).mean())
    if usual == 0 or cosines[0].sum() < _NEGLIGIBLE * sum(len(a) for a, _ in usable):
        return 1.0
    # Consecutive changes share an image, which adds a half to the variance of the sum.
    z = np.clip(cosines[0] / usual, -2.5, 2.5).sum() / np.sqrt(1.5 * cosines.shape[1])
    return float(special.ndtr(-z))
