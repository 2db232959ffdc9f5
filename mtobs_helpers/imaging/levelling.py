"""Measure how far two scans' grey levels are apart, away from every lesion.

Water, air and a scanner's padding need not share an offset, and the noise of one must not be taken
for an offset of another. So each material gets its own.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ..validation import Floats, Ints, Mask
from .means import ClassMeans, robust_sd

#: Hampel's rule: a value does not belong with others if it is this many SDs from their median.
_OUTLIER = 3.5
#: A background that is this many times the lesion gives an offset whose noise does little harm.
AMPLE_BACKGROUND = 4
#: A material has its own offset if it is this share of the background. Less may be a lesion.
_LEAST_SHARE = 0.1
#: The numbers of the lesion's own material, and of the pixels that never change.
_OWN, _CONSTANT = 0, 1


@dataclass(frozen=True, eq=False)
class Lift:
    """What brings the absent images to the grey level of the present ones."""

    #: The offset of the material around the lesion.
    offset: float
    #: The offset of each pixel's material.
    image: Floats


def measure_lift(
    means: ClassMeans, centre: tuple[float, float], area: float, background: Mask, seen: Mask
) -> Lift:
    """Return the offsets for a lesion of this area, from the pixels of its `background`.

    Those that the observer has `seen` are used if there are enough. With too few even beyond them,
    the offset is so noisy that it is taken out only if it is significant.
    """
    gaps, background = means.means[1] - means.means[0], background & ~np.isnan(means.variance)
    if not background.any():
        return Lift(0.0, np.zeros(means.shape))
    material, enough = _materials(means, centre, background, area), AMPLE_BACKGROUND * area
    own = background & (material == _OWN)
    used = background & seen if (own & seen).sum() >= enough else background
    offset, se = _skipped_mean(gaps[own & used])
    if own.sum() < enough and abs(offset) <= special.ndtri(0.975) * se:
        offset = 0.0
    image = np.full(means.shape, offset)
    for number, count in zip(*np.unique(material[used], return_counts=True)):
        if number == _CONSTANT or (number != _OWN and count >= _LEAST_SHARE * used.sum()):
            image[material == number], _ = _skipped_mean(gaps[used & (material == number)])
    return Lift(offset, image)


def _materials(
    means: ClassMeans, centre: tuple[float, float], background: Mask, area: float
) -> Ints:
    """Number the pixels by their grey level and their noise, relative to those by the lesion."""
    level, sd = means.means[0], np.sqrt(np.nan_to_num(means.variance))
    rows, columns = np.nonzero(background)
    squares = (rows - centre[0]) ** 2 + (columns - centre[1]) ** 2
    near = squares <= np.quantile(squares, min(AMPLE_BACKGROUND * area / len(squares), 1))
    usual_level, usual_sd = (np.median(each[rows[near], columns[near]]) for each in (level, sd))
    if usual_sd == 0:
        return np.where(sd == 0, _OWN, _CONSTANT + 1)
    step = np.nan_to_num(level - usual_level)
    darker_or_brighter = np.sign(step) * (np.abs(step) > _OUTLIER * np.maximum(sd, usual_sd))
    octaves = np.round(np.log2(np.where(sd > 0, sd / usual_sd, 1)))
    # Any numbering will do in which the two special materials keep their numbers.
    return np.where(sd > 0, 2 * (3 * octaves + darker_or_brighter), _CONSTANT).astype(np.int64)


def _skipped_mean(values: Floats) -> tuple[float, float]:
    """Return the mean without outliers such as an unlisted lesion, and its error if white."""
    if len(values) == 0:
        return 0.0, np.inf
    deviations = values - np.quantile(values, 0.5, method="lower")
    sd = robust_sd(deviations)
    kept = values[np.abs(deviations) <= _OUTLIER * sd]
    return float(kept.mean()), sd / np.sqrt(len(kept))
