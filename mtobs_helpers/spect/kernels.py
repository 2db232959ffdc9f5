"""The compiled loops of the projector and of OS-EM, on batches of `LANES` images.

Volumes have shape (columns, slices, LANES) and detector planes (bins, slices, LANES). A view lists
its columns in slabs from far to near. Adding a slab and then blurring the whole plane a little
gives every column the blur of its distance; the same steps in reverse are the exact adjoint.
`projector.View` describes the arrays `factors`, `order`, `slabs`, `bins` and `fractions`.
"""

import numpy as np

from ..compiling import kernel
from ..validation import Ints
from .grid import Singles
from .lanes import LANES, add, load, multiply, prefetch, scale, store

#: The variance, in squared bins, that one blur adds along each axis.
BLUR_STEP = 0.25
#: A batch outgrows the cache, so each column is requested this many columns early.
_AHEAD = 3
#: Keeps dying voxels out of the subnormal range, where arithmetic is slow.
_FLOOR = np.full(LANES, 1e-12, np.float32)
_SIDE, _MIDDLE = np.float32(BLUR_STEP / 2), np.float32(1 - BLUR_STEP)


@kernel()
def _blur(plane: Singles, previous: Singles) -> None:
    """Blur along both axes in place. The edges reflect, so counts are kept."""
    bins, slices = plane.shape[:2]
    for z in range(slices):
        store(previous, z, load(plane, z))
    for b in range(bins):
        here, ahead = b * slices, min(b + 1, bins - 1) * slices
        lower = middle = load(plane, here)
        for z in range(slices):
            value = load(plane, here + z)
            sides = add(load(previous, z), load(plane, ahead + z))
            upper = add(scale(_MIDDLE, value), scale(_SIDE, sides))
            store(previous, z, value)
            if z == 0:
                middle = upper
            else:
                blurred = add(scale(_MIDDLE, middle), scale(_SIDE, add(lower, upper)))
                store(plane, here + z - 1, blurred)
            lower, middle = middle, upper
        blurred = add(scale(_MIDDLE, middle), scale(_SIDE, add(lower, middle)))
        store(plane, here + slices - 1, blurred)


@kernel()
def project(
    volume: Singles,
    plane: Singles,
    factors: Singles,
    order: Ints,
    slabs: Ints,
    bins: Ints,
    fractions: Singles,
) -> None:
    """Overwrite `plane` with one view of `volume`, each voxel weighted by its factor."""
    slices = volume.shape[1]
    previous = np.empty_like(plane[0])
    plane[:] = 0
    for slab in range(len(slabs) - 1):
        if slab > 0:
            _blur(plane, previous)
        for k in range(slabs[slab], slabs[slab + 1]):
            source, left = order[k] * slices, bins[k] * slices
            right = left + slices
            upper, lower = fractions[k], np.float32(1) - fractions[k]
            soon = order[min(k + _AHEAD, len(order) - 1)] * slices
            for z in range(slices):
                prefetch(volume, soon + z)
                value = scale(factors[k, z], load(volume, source + z))
                store(plane, left + z, add(load(plane, left + z), scale(lower, value)))
                store(plane, right + z, add(load(plane, right + z), scale(upper, value)))


@kernel()
def backproject(
    volume: Singles,
    plane: Singles,
    factors: Singles,
    order: Ints,
    slabs: Ints,
    bins: Ints,
    fractions: Singles,
) -> None:
    """Add the adjoint of `project` to `volume`. `plane` is used up."""
    slices = volume.shape[1]
    previous = np.empty_like(plane[0])
    for slab in range(len(slabs) - 2, -1, -1):
        for k in range(slabs[slab], slabs[slab + 1]):
            target, left = order[k] * slices, bins[k] * slices
            right = left + slices
            upper, lower = fractions[k], np.float32(1) - fractions[k]
            soon = order[min(k + _AHEAD, len(order) - 1)] * slices
            for z in range(slices):
                prefetch(volume, soon + z)
                from_left = scale(lower, load(plane, left + z))
                from_right = scale(upper, load(plane, right + z))
                value = scale(factors[k, z], add(from_left, from_right))
                store(volume, target + z, add(load(volume, target + z), value))
        if slab > 0:
            _blur(plane, previous)


@kernel(error_model="numpy")
def count_ratio(plane: Singles, counts: Singles, additive: Singles) -> None:
    """Replace the projected `plane` by measured over expected counts."""
    values, measured, extra = plane.ravel(), counts.ravel(), additive.ravel()
    for i in range(len(values)):
        values[i] = measured[i] / max(values[i] + extra[i], np.float32(1e-12))


@kernel(error_model="numpy")
def update(volume: Singles, correction: Singles, inverse_sensitivity: Singles) -> None:
    """Multiply `volume` by the normalised `correction`, and clear that for the next subset."""
    weights = inverse_sensitivity.ravel()
    floor = load(_FLOOR, 0)
    for i in range(len(weights)):
        updated = multiply(load(volume, i), scale(weights[i], load(correction, i)))
        store(volume, i, add(updated, floor))
        store(correction, i, scale(np.float32(0), floor))
