"""Lay the same channels on many places of an image at once, by the fast Fourier transform."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from math import prod

import numpy as np
import scipy
from numpy.typing import ArrayLike

from ..progress import tracked
from ..validation import Floats, Ints, finite_array
from .channel_sets import ChannelSet
from .regions import Region, Triple, span

#: The most values in the spectra of one set of channels.
MOST_VALUES = 100_000_000
#: A transform of fewer values than this is over before other threads can help.
_WORTH_THREADS = 200_000


def scan(images: ArrayLike, channels: ArrayLike) -> Floats:
    """Return the channels' responses at every place where they fit wholly inside the images.

    Parameters
    ----------
    images : array_like of shape (images, rows, columns) or (images, slices, rows, columns)
        The images or volumes.
    channels : array_like of shape (channels, height, width) or (channels, depth, height, width)
        The channels, which are no larger than an image.

    Returns
    -------
    ndarray of shape (images, rows - height + 1, columns - width + 1, channels)
        With an axis of slices as well for volumes. Entry [i, r, c, k] is the dot product of channel
        k with the part of image i that starts at row r and column c.

    Examples
    --------
    >>> import mtobs_helpers as mt
    >>> mt.scan([[[1, 2, 4, 8]]], channels=[[[-1, 1]]]).round(9).ravel()
    array([1., 2., 4.])
    """
    images, channels = finite_array(images, "images"), finite_array(channels, "channels")
    shape, sides = images.shape[1:], channels.shape[1:]
    if len(shape) not in (2, 3) or len(sides) != len(shape) or np.greater(sides, shape).any():
        raise ValueError(
            f"channels of shape {channels.shape} do not fit images of shape {images.shape}; both "
            "need a first axis that counts them, and then the same two or three axes"
        )
    fitting = [length - side + 1 for length, side in zip(shape, sides)]
    starts = np.indices(fitting).reshape(len(shape), -1).T
    correlator = Correlator(channels, shape, starts)
    responses = np.empty((len(images), *fitting, len(channels)))
    for image, result in zip(tracked(images, "Scanning", "image"), responses):
        result[...] = correlator.products(image).T.reshape(result.shape)
    return responses


class Correlator:
    """Some channels that start at given pixels, in patches of one shape.

    On each axis, either the channels must lie inside the patch or the patch inside them.
    """

    def __init__(self, channels: Floats, patch: tuple[int, ...], starts: Ints) -> None:
        sides, shape = channels.shape[1:], list(patch)
        # Along an axis on which the channels are one pixel thick there is nothing to add up.
        self._axes = [axis for axis, side in enumerate(sides) if side > 1] or [len(sides) - 1]
        for axis in self._axes:
            shape[axis] = scipy.fft.next_fast_len(max(patch[axis], sides[axis]), real=True)
        self._lengths = [shape[axis] for axis in self._axes]
        self._workers = -1 if prod(shape) > _WORTH_THREADS else 1
        self._spectra = [self._transform(channel).conj() for channel in channels]

        starts, self._lines = starts % shape, {}
        for axis in self._axes[:-1]:
            self._lines[axis], starts[:, axis] = np.unique(starts[:, axis], return_inverse=True)
            shape[axis] = len(self._lines[axis])
        self._index = np.ravel_multi_index(tuple(starts.T), shape)

    def _transform(self, values: Floats) -> np.ndarray:
        """Return the Fourier transform, padded to the lengths of the correlation."""
        return scipy.fft.rfftn(values, self._lengths, self._axes, workers=self._workers)

    def _at_starts(self, spectrum: np.ndarray) -> Floats:
        """Transform back an axis at a time, and go on with only the lines that hold a start."""
        with scipy.fft.set_workers(self._workers):
            for axis, lines in self._lines.items():
                spectrum = scipy.fft.ifft(spectrum, axis=axis, overwrite_x=True).take(lines, axis)
            return scipy.fft.irfft(spectrum, self._lengths[-1], self._axes[-1]).take(self._index)

    def products(self, patch: Floats) -> Floats:
        """Return the channels' dot products with a patch, shape (channels, starts)."""
        spectrum = self._transform(patch)
        return np.array([self._at_starts(spectrum * each) for each in self._spectra])


@dataclass(frozen=True, eq=False)
class Shifts:
    """The places at which to measure, in whole pixels from an anchor: shape (places, 3)."""

    pixels: Ints


@dataclass(frozen=True)
class ScanGeometry:
    """How an observer sees one image, at whichever place it looks."""

    channels: ChannelSet
    #: What it sees when it looks at the lesion's own centre.
    region: Region
    #: That centre in the whole image, whose (slices, rows, columns) are `shape`.
    centre: Triple
    shape: tuple[int, ...]
    #: Whether the region moves with the place. Otherwise it is the whole of each slice.
    cropped: bool
    #: Whether the same 2-D channels are laid on each of the region's slices.
    slice_by_slice: bool

    def corner(self, anchor: Triple) -> list[int]:
        """Return the first slice, row and column of a cropped region around a point."""
        if anchor == self.centre:
            return [round(at - inside) for at, inside in zip(anchor, self.region.centre)]
        return [span(at, side).start for at, side in zip(anchor, self.region.shape)]

    def shift_limits(self, anchor: Triple) -> tuple[Ints, Ints]:
        """Return the lowest and the highest shifts at which the region stays inside the image."""
        sides, first = self.region.shape, np.array(self.corner(anchor))
        if not self.cropped:
            sides, first[1:] = (sides[0], 1, 1), [span(at, 1).start for at in anchor[1:]]
        return -first, np.subtract(self.shape, sides) - first


class ImageScanner:
    """Gives each place of an image the features that `Measurer` would give a lesion there."""

    def __init__(self) -> None:
        self._prepared = lru_cache(maxsize=4)(_prepare)

    def features(
        self,
        read: Callable[[range], Floats],
        geometry: ScanGeometry,
        anchor: Triple,
        shifts: Shifts,
        flat_target: Floats,
    ) -> Floats:
        """Return the features, shape (features, places).

        `read` returns some slices of the image. `flat_target` is the response that the channels
        are to give to an image of ones, as in `Responses.with_flat_response`.
        """
        window, kernel, first = _layout(geometry, anchor, shifts)
        patch = read(range(window[0].start, window[0].stop))[:, *window[1:]]
        seen = Region((1, patch.shape[1], patch.shape[2]), (0, 0, 0))
        if geometry.region.hidden:
            y, x = (geometry.centre[axis] - window[axis].start for axis in (1, 2))
            seen = replace(geometry.region, shape=seen.shape, centre=(0, y, x))
        layers = geometry.region.shape[0] // kernel.shape[0]
        correlator, visible, flat = self._prepared(
            geometry.channels, kernel, seen, len(patch), shifts, first, layers
        )
        products = correlator.products(patch * visible)
        level = products[-1] / flat[-1]
        features = products[:-1] + level * (flat_target[:, None] - flat[:-1])
        by_layer = features.reshape(len(features), layers, -1).swapaxes(0, 1)
        return by_layer.reshape(-1, len(shifts.pixels))


@lru_cache(maxsize=64)
def _extent(shifts: Shifts) -> tuple[list[int], list[int]]:
    """Return the smallest and the largest shift along each axis."""
    return shifts.pixels.min(axis=0).tolist(), shifts.pixels.max(axis=0).tolist()


def _layout(
    geometry: ScanGeometry, anchor: Triple, shifts: Shifts
) -> tuple[tuple[slice, ...], Region, tuple[int, ...]]:
    """Return the pixels that are needed, the channels' region, and where it starts among them."""
    window, sides, starts, corner = [], [], [], geometry.corner(anchor)
    for axis, (low, high) in enumerate(zip(*_extent(shifts))):
        if geometry.cropped or axis == 0:
            pixels = range(corner[axis], corner[axis] + geometry.region.shape[axis])
            window.append(slice(pixels.start + low, pixels.stop + high))
        else:  # The channels must cover the whole image from every place.
            pixels = range(-high, geometry.shape[axis] - low)
            window.append(slice(0, geometry.shape[axis]))
        sides.append(len(pixels))
        starts.append(pixels.start)
    z, y, x = (at - start for at, start in zip(anchor, starts))
    if geometry.slice_by_slice and sides[0] > 1:
        sides[0], z = 1, 0
    kernel = Region(
        (sides[0], sides[1], sides[2]), (z, y, x), geometry.region.step, geometry.region.size
    )
    return tuple(window), kernel, tuple(at - part.start for at, part in zip(starts, window))


def _prepare(
    channels: ChannelSet,
    kernel: Region,
    seen: Region,
    depth: int,
    shifts: Shifts,
    first: tuple[int, ...],
    layers: int,
) -> tuple[Correlator, Floats, Floats]:
    """Do the work that images with the same geometry share."""
    shape = depth, *seen.shape[1:]
    values = (len(channels) + 1) * prod(map(max, shape, kernel.shape))
    if values > MOST_VALUES:
        raise ValueError(
            f"this search needs {values:,} values for its channels, and the limit is "
            f"{MOST_VALUES:,}; give a crop, or search a smaller region"
        )
    weights = channels.over(kernel, range(kernel.shape[1]))
    starts = np.concatenate([shifts.pixels + first + (layer, 0, 0) for layer in range(layers)])
    level = np.ones_like(weights[:1])  # a last channel measures the grey level
    correlator = Correlator(np.concatenate([weights, level]), shape, starts)
    visible = np.broadcast_to(seen.visible(range(shape[1])), shape).astype(float)
    return correlator, visible, correlator.products(visible)
