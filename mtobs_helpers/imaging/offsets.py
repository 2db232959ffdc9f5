"""Measure how far two scans' grey levels are apart, away from every lesion.

Water, air and a scanner's padding need not share an offset, and the noise of one must not be taken
for an offset of another. So each material gets its own. Nor is it an offset if one class happens to
have the patients with more uptake: the ways in which images vary are covariates of the fit.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import scipy
from scipy import special

from ..validation import Floats, Ints, Mask
from .means import ClassMeans, median, robust_sd

#: Hampel's rule: a value does not belong with others if it is this many SDs from their median.
_OUTLIER = 3.5
#: A background that is this many times the lesion gives an offset whose noise does little harm.
_AMPLE_BACKGROUND = 4
#: A material has its own offset if it is this share of the background. Less may be a lesion.
_LEAST_SHARE = 0.1
#: The fit has at least this many pixels for each covariate.
_PIXELS_PER_COVARIATE = 10
#: The numbers of the lesion's own material, and of the pixels that never change.
_OWN, _CONSTANT = 0, 1

#: The parts' offsets and the first one's error, by a hash of the pixels that were fitted.
Fits: TypeAlias = dict[int, tuple[Floats, float]]


@dataclass(frozen=True, eq=False)
class Offsets:
    """What brings the absent images to the grey level of the present ones."""

    #: The offset of the material around the lesion.
    at_lesion: float
    #: The offset of each pixel's material.
    image: Floats


def measure_offsets(
    means: ClassMeans,
    centre: tuple[float, float],
    area: float,
    background: Mask,
    seen: Mask,
    fits: Fits,
) -> Offsets:
    """Return the offsets for a lesion of this area, from the pixels of its `background`.

    Those that the observer has `seen` are used if there are enough. With too few even beyond them,
    the offset is so noisy that it is taken out only if it is significant. Lesions in the same
    `means` often have the same background, so they share their `fits`.
    """
    gaps, background = means.difference, background & ~np.isnan(means.variance)
    if not background.any():
        return Offsets(0.0, np.zeros(means.shape))
    material, enough = _materials(means, centre, background, area), _AMPLE_BACKGROUND * area
    own = background & (material == _OWN)
    used = background & seen if (own & seen).sum() >= enough else background
    (parts, count), constant = _parts(material, used), material == _CONSTANT
    fitted = np.where(used & ~constant, parts, -1)
    if (key := hash((count, fitted.tobytes()))) not in fits:
        pixels = [np.flatnonzero(fitted == k) for k in range(count)]
        fits[key] = _fitted(gaps, means.fluctuations, pixels)
    offsets, se = fits[key]
    if own.sum() < enough and abs(offsets[0]) <= special.ndtri(0.975) * se:
        offsets = np.append(0.0, offsets[1:])
    image = offsets[parts]
    if (used & constant).any():
        image[constant] = np.median(gaps[used & constant])
    return Offsets(float(offsets[0]), image)


def _parts(material: Ints, used: Mask) -> tuple[Ints, int]:
    """Divide the image among the lesion's material, part 0, and other large ones. Count them."""
    lowest = material.min()
    sizes = np.bincount(material[used] - lowest)
    large = (lowest + np.flatnonzero(sizes >= _LEAST_SHARE * sizes.sum())).tolist()
    others = [number for number in large if number not in (_OWN, _CONSTANT)]
    parts: np.ndarray = np.zeros(material.shape, np.int8)
    if not others:
        return parts, 1
    for k, number in enumerate(others, 1):
        parts[material == number] = k
    nearest = scipy.ndimage.distance_transform_edt(
        (material != _OWN) & (parts == 0), return_distances=False, return_indices=True
    )
    return parts.take(nearest[0] * parts.shape[1] + nearest[1]), 1 + len(others)


def _materials(
    means: ClassMeans, centre: tuple[float, float], background: Mask, area: float
) -> Ints:
    """Number the pixels by their grey level and their noise, relative to those by the lesion."""
    level, sd = means.means[0], means.sd
    near = _nearest(background, centre, _AMPLE_BACKGROUND * area)
    usual_level, usual_sd = median(level[near]), median(sd[near])
    if usual_sd == 0:
        return np.where(sd == 0, _OWN, _CONSTANT + 1)
    step, far = level - usual_level, _OUTLIER * np.maximum(sd, usual_sd)
    darker_or_brighter = (step > far).astype(np.int16) - (step < -far)
    # The exponent of this is the nearest whole number of octaves.
    octaves = np.frexp(sd * (np.sqrt(0.5) / usual_sd))[1]
    # Any numbering will do in which the two special materials keep their numbers.
    return np.where(sd > 0, 2 * (3 * octaves + darker_or_brighter), _CONSTANT)


def _nearest(pixels: Mask, centre: tuple[float, float], count: float) -> Mask:
    """Return about so many of some pixels, the nearest to a centre."""
    down, across = ((np.arange(length) - at) ** 2 for length, at in zip(pixels.shape, centre))
    squares = down[:, None] + across
    own = squares[pixels]
    last = int(min(count / len(own), 1) * (len(own) - 1))
    return pixels & (squares <= np.partition(own, last)[last])


def _fitted(gaps: Floats, fluctuations: Floats, parts: list[Ints]) -> tuple[Floats, float]:
    """Return each part's offset by least squares, and the first one's error in white noise.

    A part is given by the flat indices of its pixels. The fit is repeated with each part weighted
    by its noise, and without outliers such as an unlisted lesion.
    """
    count = sum(map(len, parts))
    if not count:
        return np.zeros(len(parts)), np.inf
    images = [*fluctuations[1 : 1 + count // _PIXELS_PER_COVARIATE], gaps]
    blocks = [_regression_rows(images, parts, k) for k in range(len(parts))]
    products = [block @ block.T for block in blocks]
    # Rows of one length keep the fit accurate in any units of grey.
    lengths = np.maximum(np.sqrt(np.sum(products, axis=0).diagonal()[:-1]), 1e-150)
    coefficients, se = _solved(np.sum(products, axis=0), lengths)
    for _ in range(2):
        residuals = [np.append(-coefficients, 1) @ block for block in blocks]
        least = 1e-6 * max(np.abs(each).max(initial=0) for each in residuals) + 1e-30
        weighted = [
            _without_outliers(*part, least)
            for part in zip(blocks, products, residuals)
            if len(part[2])
        ]
        coefficients, se = _solved(np.sum(weighted, axis=0), lengths)
    return coefficients[: len(parts)], se


def _regression_rows(images: list[Floats], parts: list[Ints], k: int) -> Floats:
    """Return a row for each part and then for each image, over the pixels of part k."""
    rows = np.empty((len(parts) + len(images), len(parts[k])))
    rows[: len(parts)] = np.eye(len(parts))[:, [k]]
    for row, image in zip(rows[len(parts) :], images):
        row[:] = image.take(parts[k])
    return rows


def _solved(products: Floats, lengths: Floats) -> tuple[Floats, float]:
    """Solve the normal equations, given the rows' products. Return the first error too."""
    covariance = np.linalg.pinv(products[:-1, :-1] / lengths / lengths[:, None], hermitian=True)
    coefficients = covariance @ (products[:-1, -1] / lengths) / lengths
    return coefficients, np.sqrt(covariance[0, 0]) / lengths[0]


def _without_outliers(rows: Floats, products: Floats, residuals: Floats, least: float) -> Floats:
    """Take the outliers out of a part's products, and divide those by the part's variance."""
    deviations = np.abs(residuals - median(residuals))
    sd = max(robust_sd(deviations), least)
    outliers = rows[:, np.flatnonzero(deviations > _OUTLIER * sd)]
    return (products - outliers @ outliers.T) / sd**2
