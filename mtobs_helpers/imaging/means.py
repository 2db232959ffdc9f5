"""Mean images, kept as running sums, and the offset between the two classes' grey levels."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import ndimage, special

from ..validation import Floats, Mask

#: A pixel's variance is averaged with its neighbours', by a Gaussian of this SD in pixels.
_VARIANCE_SMOOTHING = 3.0
#: Hampel's rule: a value is an outlier beyond this many robust SDs from the median.
_OUTLIER = 3.5


class ClassMeans:
    """The mean and the variance of each pixel, in the absent and in the present images."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self.shape = shape
        self._counts, self._sums, self._squares = np.zeros((3, 2, *shape))
        # Sums are taken from a typical value, so that a level of 30,000 costs no precision.
        self._zero: float | None = None

    def add(self, truth: int, image: Floats, corner: tuple[int, int] = (0, 0)) -> None:
        """Count an image whose pixel `corner` lies on the first pixel here. It may be outside."""
        source, inside = overlap(image.shape, self.shape, corner)
        if self._zero is None:
            self._zero = float(image[source].mean())
        values = image[source] - self._zero
        self._counts[truth][inside] += 1
        self._sums[truth][inside] += values
        self._squares[truth][inside] += values**2

    def window(self, shape: tuple[int, int], corner: tuple[int, int]) -> "ClassMeans":
        """Return a part of these means, which may reach beyond them."""
        part = ClassMeans(shape)
        source, inside = overlap(self.shape, shape, corner)
        part._zero = self._zero
        part._counts[:, *inside] = self._counts[:, *source]
        part._sums[:, *inside] = self._sums[:, *source]
        part._squares[:, *inside] = self._squares[:, *source]
        return part

    @property
    def images(self) -> tuple[int, int]:
        """The numbers of absent and present images."""
        absent, present = self._counts.max(axis=(1, 2)).astype(int).tolist()
        return absent, present

    @property
    def means(self) -> Floats:
        """The mean absent and present image; NaN where no image reaches."""
        return self._sums / np.where(self._counts > 0, self._counts, np.nan) + (self._zero or 0)

    def difference(self, smoothing: float, offset: float) -> Floats:
        """Return the difference of the mean images less an offset, smoothed by a Gaussian's SD."""
        absent, present = self.means
        known = ~np.isnan(present - absent)
        smooth = ndimage.gaussian_filter(np.where(known, present - absent - offset, 0), smoothing)
        return np.where(known, smooth, np.nan)

    @cached_property
    def precision(self) -> Floats:
        """One over the SD of each pixel's difference of means; zero where there is no noise."""
        counts = np.maximum(self._counts, 1)
        squares = (self._squares - self._sums**2 / counts).sum(axis=0)
        noisy = (self._counts.min(axis=0) > 1) & (squares > 1e-12 * self._squares.max())
        squares, dofs = (
            ndimage.gaussian_filter(each * noisy, _VARIANCE_SMOOTHING, mode="constant")[noisy]
            for each in (squares, counts.sum(axis=0) - 2)
        )
        precision = np.zeros(self.shape)
        precision[noisy] = np.sqrt(dofs / squares / (1 / counts).sum(axis=0)[noisy])
        return precision

    def offset(self, background: Mask) -> tuple[float, float]:
        """Return how much brighter the present images' background is, with a rough error.

        It is the mean difference, weighted by the pixels' precisions. Outliers are skipped, so a
        lesion that nobody mentioned does not count. The error takes the pixels as independent.
        """
        used = background & (self.precision > 0)
        if not used.any():
            return 0.0, np.inf
        (absent, present), precision = self.means[:, used], self.precision[used]
        gaps, weights = present - absent, precision**2
        median = np.quantile(gaps, 0.5, weights=weights, method="inverted_cdf")
        deviations = (gaps - median) * precision
        sd = robust_sd(deviations)
        weights *= np.abs(deviations) <= _OUTLIER * sd
        return float(np.average(gaps, weights=weights)), float(sd / np.sqrt(weights.sum()))

    def standardised(self, offset: float) -> Floats:
        """Return each pixel's difference of means, less an offset, in SDs of its noise."""
        absent, present = self.means
        return np.nan_to_num(present - absent - offset) * self.precision


def robust_sd(deviations: Floats) -> float:
    """Return the SD of normal values that would have the same median size."""
    return float(np.median(np.abs(deviations)) / special.ndtri(0.75))


def overlap(
    shape: Sequence[int], window: Sequence[int], corner: Sequence[int]
) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """Return the part of an image that a window at `corner` covers, and that part of the window."""
    source, inside = [], []
    for length, width, start in zip(shape, window, corner):
        low = max(start, 0)
        high = max(min(start + width, length), low)
        source.append(slice(low, high))
        inside.append(slice(low - start, high - start))
    return tuple(source), tuple(inside)
