"""Mean images, kept as running sums, with the noise of each pixel."""

from collections import Counter
from functools import cached_property

import numpy as np
import scipy
from scipy import special

from ..validation import Floats
from .regions import overlap

#: A pixel's variance is averaged with its neighbours', by a Gaussian of this SD in pixels.
_VARIANCE_SMOOTHING = 3.0
#: The differences of this many pairs of images are kept, to show how whole images vary.
_PAIRS_KEPT = 16


class MeanImages:
    """The mean absent and the mean present image. All images are added before any is asked for."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self.shape = shape
        self._sums = np.zeros((2, *shape))
        #: How many images of a class covered each box of pixels.
        self._boxes: Counter[tuple[int, int, int, int, int]] = Counter()
        # Sums are taken from a typical value, so that a level of 30,000 costs no precision.
        self._zero: float | None = None

    def add(self, truth: int, image: Floats, corner: tuple[int, int] = (0, 0)) -> None:
        """Count an image whose pixel `corner` lies on the first pixel here. It may be outside."""
        source, inside = overlap(image.shape, self.shape, corner)
        if self._zero is None:
            self._zero = float(image[source].mean())
        self._count(truth, image[source] - self._zero, inside)

    def _count(self, truth: int, values: Floats, inside: tuple[slice, ...]) -> None:
        """Add an image's values to the running sums of its class."""
        down, across = inside
        self._boxes[truth, down.start, down.stop, across.start, across.stop] += 1
        self._sums[truth, down, across] += values

    @cached_property
    def _counts(self) -> Floats:
        """How many absent and how many present images reach each pixel."""
        counts = np.zeros(self._sums.shape)
        for (truth, top, bottom, left, right), images in self._boxes.items():
            counts[truth, top:bottom, left:right] += images
        return counts

    @cached_property
    def images(self) -> tuple[int, int]:
        """The numbers of absent and present images."""
        absent, present = self._counts.max(axis=(1, 2)).astype(int).tolist()
        return absent, present

    @cached_property
    def means(self) -> Floats:
        """The mean absent and present image; NaN where no image reaches."""
        return self._sums / np.where(self._counts > 0, self._counts, np.nan) + (self._zero or 0)


class ClassMeans(MeanImages):
    """The mean images, with the noise of each pixel and some samples of how whole images vary."""

    def __init__(self, shape: tuple[int, int]) -> None:
        super().__init__(shape)
        self._squares = np.zeros((2, *shape))
        self._pairs: np.ndarray = np.zeros((_PAIRS_KEPT, *shape), dtype=np.float32)
        self._added = [0, 0]

    def _count(self, truth: int, values: Floats, inside: tuple[slice, ...]) -> None:
        """Add an image's values to the running sums of its class."""
        super()._count(truth, values, inside)
        self._squares[truth][inside] += values**2
        if self._added[truth] < _PAIRS_KEPT:
            signed = np.full(self.shape, np.nan, dtype=np.float32)
            signed[inside] = values if truth else -values
            self._pairs[self._added[truth]] += signed
        self._added[truth] += 1

    @cached_property
    def variance(self) -> Floats:
        """Each pixel's variance within the classes; zero if it is constant, and NaN if unknown."""
        counts = np.maximum(self._counts, 1)
        squares = (self._squares - self._sums**2 / counts).sum(axis=0)
        squares[squares <= 1e-12 * self._squares.sum(axis=0)] = 0
        return squares / np.where(counts.min(axis=0) > 1, counts.sum(axis=0) - 2, np.nan)

    @cached_property
    def sd(self) -> Floats:
        """The root of the `variance`, or zero where that is unknown."""
        return np.sqrt(np.nan_to_num(self.variance))

    @cached_property
    def difference(self) -> Floats:
        """The mean present image less the mean absent one."""
        return self.means[1] - self.means[0]

    @cached_property
    def precision(self) -> Floats:
        """One over the SD of each pixel's difference of means; zero where there is no noise."""
        noisy = self.variance > 0
        total, weight = (
            scipy.ndimage.gaussian_filter(each, _VARIANCE_SMOOTHING, mode="constant")
            for each in (np.where(noisy, self.variance, 0), noisy.astype(float))
        )
        total *= (1 / np.maximum(self._counts, 1)).sum(axis=0)
        return np.sqrt(np.divide(weight, total, out=np.zeros(self.shape), where=noisy))

    @cached_property
    def fluctuations(self) -> Floats:
        """Some images of how the difference of the means varies by chance; zero where unknown.

        For any weights over the pixels, the squares of their weighted sums add up to an estimate of
        the variance of the difference's weighted sum. One of them is redundant.
        """
        pairs = self._pairs[: min(self._added)]
        if len(pairs) < 2:
            return np.zeros((0, *self.shape))
        share = sum(1 / count for count in self._added) / 2 / (len(pairs) - 1)
        mean = pairs.mean(axis=0)
        patchy = np.isnan(mean)  # Some images do not reach these pixels.
        some, known = pairs[:, patchy], ~np.isnan(pairs[:, patchy])
        own_mean = some.sum(axis=0, where=known) / np.maximum(known.sum(0, dtype=np.float32), 1)
        # The pairs are needed no longer, so they are overwritten.
        pairs -= mean
        pairs[:, patchy] = np.where(known, some - own_mean, 0)
        pairs *= np.float32(np.sqrt(share))
        return pairs

    @property
    def standard_fluctuations(self) -> Floats:
        """The `fluctuations`, in SDs of each pixel's noise."""
        return self.fluctuations * self.precision.astype(np.float32)

    def standardised(self, offsets: Floats) -> Floats:
        """Return each pixel's difference of means, less its offset, in SDs of its noise."""
        return np.where(self.precision > 0, (self.difference - offsets) * self.precision, 0)


def robust_sd(deviations: Floats) -> float:
    """Return the SD of normal values that would have the same median size."""
    return median(np.abs(deviations)) / float(special.ndtri(0.75))


def median(values: Floats) -> float:
    """Return the median of finite values. `numpy.median` takes several times as long."""
    middle = values.size // 2
    split = np.partition(values, middle, axis=None)
    return float(split[middle] if values.size % 2 else (split[:middle].max() + split[middle]) / 2)
