"""The projector for one image at a time.

`kernels` computes 16 images with each instruction, and takes as long for one as for all. These
loops apply the same map to a single image, and let the compiler spread each instruction along z.
A user's own iterative method projects one image at a time, and would be several times as slow
without them.
"""

from collections.abc import Sequence

import numpy as np

from ..compiling import kernel
from ..validation import Ints
from .grid import Floats32
from .kernels import MIDDLE, SIDE
from .projector import Projector


@kernel()
def _blur(plane: Floats32, scratch: Floats32) -> None:
    """Blur along both axes in place. The edges reflect, so counts are kept."""
    bins, slices = plane.shape
    for b in range(bins):
        before, here, after = plane[max(b - 1, 0)], plane[b], plane[min(b + 1, bins - 1)]
        row = scratch[b, 1:]
        for z in range(slices):
            row[z] = MIDDLE * here[z] + SIDE * (before[z] + after[z])
        scratch[b, 0], scratch[b, slices + 1] = row[0], row[slices - 1]
    for b in range(bins):
        row, here = scratch[b], plane[b]
        for z in range(slices):
            here[z] = MIDDLE * row[z + 1] + SIDE * (row[z] + row[z + 2])


@kernel()
def _project(
    volume: Floats32,
    plane: Floats32,
    factors: Floats32,
    order: Ints,
    slabs: Ints,
    bins: Ints,
    fractions: Floats32,
) -> None:
    """Fill `plane`, which holds zeros, with one view of `volume`."""
    slices = volume.shape[1]
    scratch = np.empty((len(plane), slices + 2), np.float32)
    for slab in range(len(slabs) - 1):
        if slab > 0:
            _blur(plane, scratch)
        for k in range(slabs[slab], slabs[slab + 1]):
            column, left = order[k], bins[k]
            upper, lower = fractions[k], np.float32(1) - fractions[k]
            for z in range(slices):
                value = factors[k, z] * volume[column, z]
                plane[left, z] += lower * value
                plane[left + 1, z] += upper * value


@kernel()
def _backproject(
    volume: Floats32,
    plane: Floats32,
    factors: Floats32,
    order: Ints,
    slabs: Ints,
    bins: Ints,
    fractions: Floats32,
) -> None:
    """Add the adjoint of `_project` to `volume`. `plane` is used up."""
    slices = volume.shape[1]
    scratch = np.empty((len(plane), slices + 2), np.float32)
    for slab in range(len(slabs) - 2, -1, -1):
        for k in range(slabs[slab], slabs[slab + 1]):
            column, left = order[k], bins[k]
            upper, lower = fractions[k], np.float32(1) - fractions[k]
            for z in range(slices):
                value = lower * plane[left, z] + upper * plane[left + 1, z]
                volume[column, z] += factors[k, z] * value
        if slab > 0:
            _blur(plane, scratch)


def project(projector: Projector, volume: Floats32, views: Sequence[int]) -> Floats32:
    """Project one volume of shape (columns, slices), to the shape (views, bins, slices)."""
    volume = np.ascontiguousarray(volume, np.float32)
    planes = np.zeros((len(views), projector.bins, volume.shape[1]), np.float32)
    for index, plane in zip(views, planes):
        view = projector.views[index]
        _project(volume, plane, *view.arrays)
    return planes


def backproject(projector: Projector, planes: Floats32, views: Sequence[int]) -> Floats32:
    """Apply the adjoint of `project`."""
    volume = np.zeros(projector.views[0].factors.shape, np.float32)
    for index, plane in zip(views, np.array(planes, np.float32, order="C")):
        view = projector.views[index]
        _backproject(volume, plane, *view.arrays)
    return volume
