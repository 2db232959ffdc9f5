"""The post-filter of a reconstructed volume, at each cutoff.

The volume is expanded in cosines, which mirror at its faces where a Fourier series would wrap the
liver over the top. The filter multiplies the coefficients.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from ..validation import Floats
from .grid import Floats32, Grid
from .phantom import Torso
from .sections import Processing

#: Frequencies that the filter passes by less than this are left out of the sum.
_STOP_BAND = 1e-4


def butterworth(frequency: ArrayLike, cutoff: float, order: int) -> Floats:
    """Return the filter's gain at each frequency. It is 1 / sqrt(2) at the cutoff."""
    return 1 / np.sqrt(1 + (np.asarray(frequency) / cutoff) ** (2 * order))


def _frequencies(shape: tuple[int, ...]) -> Floats:
    """The frequency of each cosine of a box, in cycles per voxel."""
    x, y, z = np.ix_(*(np.arange(n) / (2 * n) for n in shape))
    return np.sqrt(x**2 + y**2 + z**2)


def _trimmed(gain: Floats) -> Floats32:
    """Keep a gain as far along each axis as it matters."""
    ends = [indices.max(initial=0) + 1 for indices in np.nonzero(np.abs(gain) > _STOP_BAND)]
    return gain[tuple(map(slice, ends))].astype(np.float32)


def _weighted(coefficients: Floats32, gain: Floats32) -> Floats32:
    """Multiply the coefficients that a filter keeps by its gain."""
    return coefficients[tuple(map(slice, gain.shape))] * gain


@lru_cache(maxsize=64)
def _gain(shape: tuple[int, ...], cutoff: float, order: int) -> Floats32:
    """Return a Butterworth filter's gain, without the frequencies that it stops."""
    return _trimmed(butterworth(_frequencies(shape), cutoff, order))


def _filter_steps(
    shape: tuple[int, ...], cutoffs: Sequence[float], order: int
) -> list[tuple[float, Floats32]]:
    """Write each filter, from the highest cutoff down, as a share of the one before plus a rest.

    Well above its cutoff c, a filter's gain is (c / f)**order. So two filters differ there only by
    a factor, and the rest has far fewer cosines than the filter has.
    """
    frequencies = _frequencies(shape)
    steps, higher, reached = [], np.inf, np.zeros(shape)
    for cutoff in sorted(cutoffs, reverse=True):
        share = (cutoff / higher) ** order
        reached *= share
        rest = _trimmed(butterworth(frequencies, cutoff, order) - reached)
        reached[tuple(map(slice, rest.shape))] += rest
        steps.append((share, rest))
        higher = cutoff
    return steps


def cosine_basis(positions: Floats, size: int) -> Floats32:
    """Return the orthonormal cosines along one axis of a box, of shape (*positions.shape, size).

    Positions are in voxels from the box's face.
    """
    basis = np.cos(np.pi * positions[..., None] * np.arange(size) / size) * np.sqrt(2 / size)
    basis[..., 0] /= np.sqrt(2)
    return basis.astype(np.float32)


def _along_axes(matrices: Sequence[Floats32], box: Floats32) -> Floats32:
    """Apply one matrix along each axis of a box, using as many columns as the box is long."""
    x, y, z = (matrix[:, :n] for matrix, n in zip(matrices, box.shape))
    partial = (x @ box.reshape(len(box), -1)).reshape(len(x), *box.shape[1:])
    partial = y @ partial
    return (partial.reshape(-1, box.shape[2]) @ z.T).reshape(len(x), len(y), len(z))


@dataclass(frozen=True, eq=False)
class Filtered:
    """One volume at every cutoff.

    `steps` run from the highest cutoff down. Each holds the share of the volume before it, and the
    cosine coefficients of the rest.
    """

    steps: list[tuple[float, Floats32]]

    def evaluate(self, series: Callable[[Floats32], Floats32]) -> Floats32:
        """Return the volumes' values at some points, from the lowest cutoff up.

        `series` sums a cosine series at those points, as `ShortAxisSlice.sample` does.
        """
        values = [np.zeros((), np.float32)]
        for share, rest in self.steps:
            values.append(share * values[-1] + series(rest))
        return np.array(values[:0:-1])


class FilterBank:
    """Filters the volumes of one anatomy at each cutoff."""

    def __init__(self, torso: Torso, grid: Grid, processing: Processing) -> None:
        self.grid = grid
        self._bases = [cosine_basis(np.linspace(0.5, n - 0.5, n), n) for n in grid.shape]
        heart = grid.box(torso.left_ventricle(*grid.points()))
        self._around = ndimage.find_objects(heart.astype(int))[0]
        self._heart = heart[self._around]
        self._heart_bases = [basis[span] for basis, span in zip(self._bases, self._around)]
        self._steps = _filter_steps(grid.shape, processing.cutoffs, processing.butterworth_order)

    def dct(self, box: Floats32) -> Floats32:
        """Return the cosine coefficients of a volume of shape (x, y, z)."""
        return _along_axes([basis.T for basis in self._bases], box)

    def low_pass(self, coefficients: Floats32, cutoff: float, order: int) -> Floats32:
        """Filter cosine coefficients at one cutoff, in cycles per voxel."""
        return _weighted(coefficients, _gain(self.grid.shape, cutoff, order))

    def inverse_dct(self, coefficients: Floats32) -> Floats32:
        """Return the volume, of shape (x, y, z), that has these cosine coefficients."""
        return _along_axes(self._bases, coefficients)

    def filtered(self, volume: Floats32) -> Filtered:
        """Filter a volume of shape (columns, slices) at each cutoff."""
        coefficients = self.dct(self.grid.box(volume))
        return Filtered([(share, _weighted(coefficients, rest)) for share, rest in self._steps])

    def heart_peak(self, box: Floats) -> float:
        """Return the highest voxel in the left ventricle of a volume of shape (x, y, z)."""
        return float(box[self._around][self._heart].max())

    def heart_maxima(self, filtered: Filtered) -> Floats32:
        """Return the highest voxel in the left ventricle at each cutoff."""
        return filtered.evaluate(self._in_heart).max(axis=1)

    def _in_heart(self, coefficients: Floats32) -> Floats32:
        """Return the heart's voxels of the image that has these coefficients."""
        return _along_axes(self._heart_bases, coefficients)[self._heart]
