"""Pixel sizes and directions, in millimetres and in DICOM's patient coordinates (LPS)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...validation import Floats

#: Millimetres in each unit of length, as headers spell them.
MILLIMETRES = {
    "m": 1000.0,
    "meter": 1000.0,
    "inch": 25.4,
    "cm": 10.0,
    "mm": 1.0,
    "um": 1e-3,
    "µm": 1e-3,
    "micron": 1e-3,
    "microns": 1e-3,
    "nm": 1e-6,
}

#: Slices rise towards the right, the back or the head. These are the normals of sagittal, coronal
#: and axial images in the orientations in which scanners store them.
_RISING = np.array([-1, 1, 1])


@dataclass(frozen=True, eq=False)
class Geometry:
    """The steps between slices, rows and columns, as far as a header gives them."""

    #: In mm, between (slices, rows, columns).
    spacing: tuple[float | None, ...] = (None, None, None)
    #: Unit vectors along which the slice, row and column numbers rise, shape (3, 3).
    directions: Floats | None = None
    #: Whether the header holds only the step of 1 that programs write when they are given none.
    default_spacing: bool = False


def rising_normal(first: Floats, second: Floats) -> Floats:
    """Return the unit normal of the plane of two vectors, on the side of the higher slices."""
    normal = np.cross(first, second)
    normal /= np.linalg.norm(normal)
    nearest = np.abs(normal).argmax()
    return normal * np.sign(normal[nearest]) * _RISING[nearest]


def from_header(
    steps: Sequence[float | None],
    vectors: ArrayLike | None = None,
    origin: ArrayLike | None = None,
) -> Geometry:
    """Return the geometry of two or three axes, given in the order columns, rows, slices.

    `steps` are in mm, and zero or NaN if unknown. `vectors` has one of any length along each axis,
    in LPS. `origin`, the first pixel's position, is for formats whose writers put in a step of 1
    unasked: steps of exactly 1 from an origin of zero then say nothing about the pixel size.
    """
    sizes = [abs(float(step)) if step and np.isfinite(step) else None for step in steps]
    default = origin is not None and not np.any(origin) and set(sizes) - {None} == {1.0}
    spacing = (None, None, None) if default else (*sizes, None, None, None)[2::-1]
    return Geometry(spacing, None if vectors is None else _directions(vectors), default)


def _directions(vectors: ArrayLike) -> Floats | None:
    """Return unit vectors for slices, rows and columns, or None if they span no plane."""
    given = np.nan_to_num(np.array(vectors, float))[:3, :3]
    axes = np.zeros((3, 3))
    axes[: len(given), : given.shape[1]] = given
    if not np.cross(axes[0], axes[1]).any():
        return None
    if not axes[2].any():
        axes[2] = rising_normal(axes[0], axes[1])
    return (axes / np.linalg.norm(axes, axis=1, keepdims=True))[::-1] + 0.0  # no negative zeros
