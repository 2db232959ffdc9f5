"""The compiled loops of the projector and of OS-EM, on batches of `LANES` images.

Volumes have shape (columns, slices, LANES) and detector planes (bins, slices, LANES). A view lists
its columns in slabs from far to near. Adding a slab and then blurring the whole plane a little
gives every column the blur of its distance; the same steps in reverse are the exact adjoint.

For speed, both loops walk along the detector once for each slab, so that a row is blurred and gets
its columns while it is in the processor's cache. They leave out the rows that no column reaches,
and take the columns of a bin two at a time. A call does the slabs from `start` to `stop`, so that
neighbouring views can take turns. `projector.View` describes the arrays from `factors` to `spans`.
"""

import numpy as np

from ..compiling import kernel
from ..validation import Ints
from .grid import Floats32
from .lanes import LANES, Vector, add, load, multiply, prefetch, scale, store

#: The variance, in squared bins, that one blur adds along each axis.
BLUR_STEP = 0.25
#: Its weights on each neighbour and on the bin itself.
SIDE, MIDDLE = np.float32(BLUR_STEP / 2), np.float32(1 - BLUR_STEP)
#: A batch outgrows the cache, so each column is requested this many columns early.
_AHEAD = 2
#: Keeps dying voxels out of the subnormal range, where arithmetic is slow.
_FLOOR = np.full(LANES, 1e-12, np.float32)
_ONE = np.float32(1)


@kernel(inline="always")
def _weighted_sum(a: np.float32, x: Vector, b: np.float32, y: Vector) -> Vector:
    """Return a x + b y."""
    return add(scale(a, x), scale(b, y))


@kernel(inline="always")
def _between(x: Vector, y: Vector, fraction: np.float32) -> Vector:
    """Interpolate linearly from x to y."""
    return _weighted_sum(_ONE - fraction, x, fraction, y)


@kernel(inline="always")
def _increase(array: Floats32, index: int, amount: Vector) -> None:
    """Add a vector to one place of an array."""
    store(array, index, add(load(array, index), amount))


@kernel(inline="always")
def _blur_row(plane: Floats32, previous: Floats32, row: int, low: int) -> None:
    """Blur one row along both axes, in place. The edges reflect, so counts are kept.

    The rows must be taken in order from `low`: `previous` keeps the last one from before its blur.
    Reflecting at `low` is exact, since that row is the detector's edge, or empty, or not needed.
    """
    rows, slices = plane.shape[:2]
    here, ahead = row * slices, min(row + 1, rows - 1) * slices
    if row == low:
        for z in range(slices):
            store(previous, z, load(plane, z))
    value = load(plane, here)
    sides = add(load(previous, 0), load(plane, ahead))
    lower = middle = _weighted_sum(MIDDLE, value, SIDE, sides)
    store(previous, 0, value)
    for z in range(1, slices):
        value = load(plane, here + z)
        sides = add(load(previous, z), load(plane, ahead + z))
        upper = _weighted_sum(MIDDLE, value, SIDE, sides)
        store(previous, z, value)
        store(plane, here + z - 1, _weighted_sum(MIDDLE, middle, SIDE, add(lower, upper)))
        lower, middle = middle, upper
    store(plane, here + slices - 1, _weighted_sum(MIDDLE, middle, SIDE, add(lower, middle)))


@kernel(inline="always")
def _start_ahead(order: Ints, k: int, slices: int) -> int:
    """Return where the column that is `_AHEAD` places after the k-th starts in a volume."""
    return order[min(k + _AHEAD, len(order) - 1)] * slices


@kernel()
def project(
    volume: Floats32,
    plane: Floats32,
    factors: Floats32,
    order: Ints,
    slabs: Ints,
    bins: Ints,
    fractions: Floats32,
    spans: Ints,
    start: int,
    stop: int,
) -> None:
    """Carry `plane` through some slabs of `volume`, each voxel weighted by its factor."""
    rows, slices = plane.shape[:2]
    previous = np.empty_like(plane[0])
    for slab in range(start, stop):
        k, end = slabs[slab], slabs[slab + 1]
        low, high = max(spans[slab, 0], 0), min(spans[slab, 1], rows)
        for row in range(low, high):
            if slab > 0:
                _blur_row(plane, previous, row, low)
            left, right = (row - 1) * slices, row * slices
            while k < end and bins[k] == row - 1:
                first, u = order[k] * slices, fractions[k]
                soon, later = _start_ahead(order, k, slices), _start_ahead(order, k + 1, slices)
                if k + 1 < end and bins[k + 1] == row - 1:
                    second, v = order[k + 1] * slices, fractions[k + 1]
                    for z in range(slices):
                        prefetch(volume, soon + z)
                        prefetch(volume, later + z)
                        a = scale(factors[k, z], load(volume, first + z))
                        b = scale(factors[k + 1, z], load(volume, second + z))
                        _increase(plane, left + z, _weighted_sum(_ONE - u, a, _ONE - v, b))
                        _increase(plane, right + z, _weighted_sum(u, a, v, b))
                    k += 2
                else:
                    for z in range(slices):
                        prefetch(volume, soon + z)
                        a = scale(factors[k, z], load(volume, first + z))
                        _increase(plane, left + z, scale(_ONE - u, a))
                        _increase(plane, right + z, scale(u, a))
                    k += 1


@kernel()
def backproject(
    volume: Floats32,
    plane: Floats32,
    factors: Floats32,
    order: Ints,
    slabs: Ints,
    bins: Ints,
    fractions: Floats32,
    spans: Ints,
    start: int,
    stop: int,
) -> None:
    """Add the adjoint of `project` to `volume`. `plane` is used up."""
    rows, slices = plane.shape[:2]
    previous = np.empty_like(plane[0])
    for slab in range(stop - 1, start - 1, -1):
        k, end = slabs[slab], slabs[slab + 1]
        low, high = max(spans[slab, 0], 0), min(spans[slab, 1], rows)
        for row in range(low, high):
            left, right = row * slices, (row + 1) * slices
            while k < end and bins[k] == row:
                first, u = order[k] * slices, fractions[k]
                soon, later = _start_ahead(order, k, slices), _start_ahead(order, k + 1, slices)
                if k + 1 < end and bins[k + 1] == row:
                    second, v = order[k + 1] * slices, fractions[k + 1]
                    for z in range(slices):
                        prefetch(volume, soon + z)
                        prefetch(volume, later + z)
                        a, b = load(plane, left + z), load(plane, right + z)
                        _increase(volume, first + z, scale(factors[k, z], _between(a, b, u)))
                        _increase(volume, second + z, scale(factors[k + 1, z], _between(a, b, v)))
                    k += 2
                else:
                    for z in range(slices):
                        prefetch(volume, soon + z)
                        a, b = load(plane, left + z), load(plane, right + z)
                        _increase(volume, first + z, scale(factors[k, z], _between(a, b, u)))
                    k += 1
            if slab > 0:
                _blur_row(plane, previous, row, low)


@kernel(error_model="numpy")
def count_ratio(plane: Floats32, counts: Floats32, additive: Floats32) -> None:
    """Replace the projected `plane` by measured over expected counts."""
    values, measured, extra = plane.ravel(), counts.ravel(), additive.ravel()
    for i in range(len(values)):
        values[i] = measured[i] / max(values[i] + extra[i], np.float32(1e-12))


@kernel(error_model="numpy")
def update(volume: Floats32, correction: Floats32, inverse_sensitivity: Floats32) -> None:
    """Multiply `volume` by the normalised `correction`, and clear that for the next subset."""
    weights = inverse_sensitivity.ravel()
    floor = load(_FLOOR, 0)
    for i in range(len(weights)):
        updated = multiply(load(volume, i), scale(weights[i], load(correction, i)))
        store(volume, i, add(updated, floor))
        store(correction, i, scale(np.float32(0), floor))
