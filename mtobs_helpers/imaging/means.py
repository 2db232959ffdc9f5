"""Mean images, kept as running sums, and where their difference shows a signal."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage, special

from ..validation import Floats
from .regions import clear_disc

#: A signal at the stated centre counts as seen from this many SDs.
SEEN_AT_CENTRE = 3.0
#: The chance that noise alone puts a peak somewhere in an image that counts as a signal.
_FALSE_PEAK = 1e-4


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

    def difference(self, smoothing: float) -> Floats:
        """Return the mean present image minus the mean absent one, smoothed by a Gaussian's SD."""
        absent, present = self.means
        known = ~np.isnan(present - absent)
        smooth = ndimage.gaussian_filter(np.where(known, present - absent, 0), smoothing)
        return np.where(known, smooth, np.nan)

    def significance(self, smoothing: float) -> Floats:
        """Return the smoothed difference in SDs of its noise; zero where there is no noise."""
        counts = np.maximum(self._counts, 1)
        variance = ((self._squares / counts - (self._sums / counts) ** 2) / counts).sum(axis=0)
        noisy = (self._counts.min(axis=0) > 1) & (variance > 1e-12 * variance.max())
        if not noisy.any():
            return np.zeros(noisy.shape)
        local_variance = ndimage.gaussian_filter(np.maximum(variance, 0), 2 * smoothing)
        absent, present = self.means
        scaled = np.zeros(noisy.shape)
        scaled[noisy] = (present - absent)[noisy] / np.sqrt(local_variance[noisy])
        scaled[noisy] -= np.median(scaled[noisy])
        smooth = ndimage.gaussian_filter(scaled, smoothing, mode="constant")
        # How much noise survives the smoothing depends on its correlations, so it is measured. In
        # a small image that can come out too low, and white noise is then the safer guess.
        measured = 1.4826 * np.median(np.abs(smooth[noisy]))
        white = 1.4826 * np.median(np.abs(scaled[noisy])) / (2 * np.sqrt(np.pi) * smoothing)
        return np.where(noisy, smooth / (max(measured, white) or 1), 0)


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


@dataclass(frozen=True)
class Sighting:
    """Whether a signal shows where it was said to be.

    Attributes
    ----------
    verdict : {"found", "elsewhere", "too faint"}
    strength : float
        The smoothed difference at the stated centre, in SDs. It is negative for a dark signal.
    shift : (float, float) or None
        For "elsewhere": how many rows and columns from the stated centre the signal is.
    """

    verdict: str
    strength: float
    shift: tuple[float, float] | None = None


def smoothing_for(size: float | None) -> float:
    """Return the SD, in pixels, of the Gaussian that brings out a signal of this diameter."""
    return 2.0 if size is None else max(size / 3.5, 1.0)


def sight(
    means: ClassMeans,
    centre: tuple[float, float],
    size: float | None,
    others: Sequence[tuple[float, float, float | None]] = (),
) -> Sighting:
    """Look for a signal in the difference of the class means.

    All positions and sizes are in the pixels of `means`. `others` gives the row, column and size
    of the other lesions that the same images are known to hold.
    """
    smoothing = smoothing_for(size)
    z = means.significance(smoothing)
    strength = float(
        ndimage.map_coordinates(z, np.reshape(centre, (2, 1)), order=1, mode="nearest")[0]
    )
    cells = z.size / smoothing**2
    # The SD is known from only so many independent patches, which widens the tails.
    threshold = -special.stdtrit(max(cells / 20, 10), _FALSE_PEAK / cells)

    seen = abs(strength) >= SEEN_AT_CENTRE
    if seen:
        peak = _climb(np.sign(strength) * z, centre)
    else:
        free = np.ones(z.shape, dtype=bool)
        rows, columns = np.arange(z.shape[0], dtype=float), np.arange(z.shape[1], dtype=float)
        for y, x, other_size in others:
            clear_disc(free, rows - y, columns - x, 4 * max(smoothing_for(other_size), smoothing))
        peak = _highest(np.abs(z) * free)
    height, shift = abs(z[peak]), np.subtract(peak, centre)
    tolerance = max(1.2, smoothing * 0.9, 8 * smoothing / max(height, 1))
    if height >= threshold and np.hypot(*shift) > tolerance:
        return Sighting("elsewhere", strength, tuple(shift.tolist()))
    return Sighting("found" if seen or height >= threshold else "too faint", strength)


def _highest(heights: Floats) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(np.argmax(heights), heights.shape)))


def _climb(heights: Floats, start: tuple[float, float]) -> tuple[int, ...]:
    """Walk uphill from a point, and return the top."""
    here = tuple(np.clip(np.round(start), 0, np.subtract(heights.shape, 1)).astype(int))
    while True:
        top, left = max(here[0] - 1, 0), max(here[1] - 1, 0)
        down, across = _highest(heights[top : here[0] + 2, left : here[1] + 2])
        if heights[top + down, left + across] <= heights[here]:
            return here
        here = top + down, left + across
