"""Bring images that are stored mirrored or transposed into one orientation."""

import re
from dataclasses import dataclass

import numpy as np

from ..validation import Floats

#: Left, right, posterior, anterior, superior and inferior, in DICOM's patient coordinates.
_DIRECTIONS = dict(zip("LRPASI", np.repeat(np.eye(3), 2, axis=0) * np.tile([[1], [-1]], (3, 1))))
#: Two axes count as parallel if the cosine between them is above this.
_PARALLEL = 0.9


def orientation_from_code(code: str) -> Floats:
    """Return the axes of `Image.orientation` for a code such as "LP" or "RAS".

    The letters say towards which side the column, the row and the slice number rise.
    """
    if re.fullmatch("[LRPASI]{2,3}", code.upper()):
        axes = np.array([_DIRECTIONS[letter] for letter in reversed(code.upper())])
        if np.linalg.matrix_rank(axes) == len(axes):
            return axes
    raise ValueError(
        f"the orientation {code!r} is neither 'stored' nor a code such as LPS or RAS, whose "
        "letters (L/R, P/A, S/I) say which way the column, row and slice numbers rise"
    )


def orientation_code(axes: Floats) -> str:
    """Return the nearest code of `orientation_from_code`."""
    return "".join(max(_DIRECTIONS, key=lambda k: _DIRECTIONS[k] @ axis) for axis in axes[::-1])


@dataclass(frozen=True)
class Turn:
    """An exchange of rows and columns, if any, and then a reversal of some axes."""

    transpose: bool = False
    #: For the slices, the rows and the columns.
    reverse: tuple[bool, bool, bool] = (False, False, False)

    def order(self, triple: tuple) -> tuple:
        """Put anything given for (slices, rows, columns) in the turned order."""
        return (triple[0], triple[2], triple[1]) if self.transpose else tuple(triple)

    def values(self, values: Floats) -> Floats:
        """Turn an image or a volume. The result has the shape (slices, rows, columns)."""
        volume = values.reshape(-1, *values.shape[-2:]).transpose(self.order((0, 1, 2)))
        deep, down, across = (-1 if reverse else 1 for reverse in self.reverse)
        return volume[::deep, ::down, ::across]

    def stored_slices(self, turned: range, depth: int) -> range:
        """Return the slices of a stored volume that become these when it is turned."""
        return range(depth - turned.stop, depth - turned.start) if self.reverse[0] else turned

    def point(self, point: tuple, shape: tuple[int, ...]) -> tuple:
        """Return where a point of an array of this shape is after the turn."""
        parts = zip(self.order(point), self.order(shape), self.reverse)
        return tuple(length - 1 - at if reverse else at for at, length, reverse in parts)


def turn_between(axes: Floats, wanted: Floats) -> Turn | None:
    """Return the turn from one `Image.orientation` to another, or None if their planes differ."""
    cosines = wanted[-2:] @ axes[-2:].T
    transpose = bool(abs(cosines[0, 1]) > abs(cosines[0, 0]))
    rows, columns = np.diag(np.fliplr(cosines) if transpose else cosines)
    if min(abs(rows), abs(columns)) < _PARALLEL:
        return None
    slices = wanted[0] @ axes[0] if len(wanted) == len(axes) == 3 else 1.0
    return Turn(transpose, (bool(slices < 0), bool(rows < 0), bool(columns < 0)))
