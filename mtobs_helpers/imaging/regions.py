"""The part of an image that an observer looks at."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import ceil, hypot
from typing import Self, TypeAlias

import numpy as np

from ..validation import Floats, Mask

Triple: TypeAlias = tuple[float, float, float]

#: A lesion whose size is not stated may be up to this share of the width that the observer sees.
WIDEST_SHARE = 1 / 3


@dataclass(frozen=True)
class Region:
    """Where the pixels of a patch lie, seen from the signal's centre. It holds no pixel values.

    Every triple is ordered (slices, rows, columns). A 2-D patch has one slice. Lengths are in the
    study's unit, which is the pixel or the millimetre.

    Attributes
    ----------
    shape : (int, int, int)
        The numbers of pixels.
    centre : (float, float, float)
        The signal's centre, in pixels from the patch's first.
    step : (float, float, float)
        The length of a pixel.
    size : float or None
        The signal's diameter, if it is known.
    hidden : tuple of (float, float, float)
        Discs that the observer may not see, because other lesions lie there: each one's distance
        down and across from the centre, and its radius.
    """

    shape: tuple[int, int, int]
    centre: Triple
    step: Triple = (1.0, 1.0, 1.0)
    size: float | None = None
    hidden: tuple[Triple, ...] = ()

    def offsets(self, rows: range) -> tuple[Floats, Floats, Floats]:
        """Return the offsets in depth, down and across for some rows, shaped to broadcast."""
        indices = np.ix_(range(self.shape[0]), rows, range(self.shape[2]))
        deep, down, across = (
            (index - centre) * step for index, centre, step in zip(indices, self.centre, self.step)
        )
        return deep, down, across

    def visible(self, rows: range) -> Mask:
        """Return which pixels of some rows are outside the hidden discs, shape (rows, columns)."""
        _, down, across = (offsets.ravel() for offsets in self.offsets(rows))
        visible = np.ones((len(rows), self.shape[2]), dtype=bool)
        for y, x, radius in self.hidden:
            clear_disc(visible, down - y, across - x, radius)
        return visible

    @property
    def widest_lesion(self) -> float:
        """The signal's diameter or, if that is unknown, the most that it is taken to be."""
        width = min(self.shape[1] * self.step[1], self.shape[2] * self.step[2])
        neighbours = [hypot(down, across) / 2 for down, across, _ in self.hidden]
        return self.size or min([WIDEST_SHARE * width, *neighbours])

    def centred(self) -> Self:
        """Return the same region with the signal on its middle pixel, and nothing hidden."""
        slices, rows, columns = self.shape
        return replace(self, centre=(slices // 2, rows // 2, columns // 2), hidden=())


def outer_radius(size: float, pixel: float = 1.0) -> float:
    """Return the distance from a lesion's centre beyond which its blurred edge has faded."""
    return 0.75 * size + pixel


def span(centre: float, length: int) -> range:
    """Return the `length` indices nearest to `centre`. A whole centre is number length // 2."""
    first = ceil(centre - length / 2)
    return range(first, first + length)


def clear_disc(mask: Mask, down: Floats, across: Floats, radius: float) -> None:
    """Set a disc to False, given how far each row and each column is from its centre."""
    rows, columns = np.abs(down) <= radius, np.abs(across) <= radius
    if rows.any() and columns.any():
        mask[np.ix_(rows, columns)] &= np.hypot.outer(down[rows], across[columns]) > radius


def outside_discs(shape: tuple[int, ...], discs: Iterable[Triple]) -> Mask:
    """Return the pixels that lie in none of some discs, each a row, a column and a radius."""
    mask = np.ones(shape, dtype=bool)
    rows, columns = (np.arange(length, dtype=float) for length in shape)
    for y, x, radius in discs:
        clear_disc(mask, rows - y, columns - x, radius)
    return mask


def window_at(
    y: float, x: float, sides: tuple[int, int], shape: tuple[int, ...]
) -> tuple[slice, slice]:
    """Return the rows and columns of a crop around (y, x), in an image of the given shape."""
    rows, columns = span(y, sides[0]), span(x, sides[1])
    if rows.start < 0 or columns.start < 0 or rows.stop > shape[0] or columns.stop > shape[1]:
        raise ValueError(
            f"a crop of {sides[0]} x {sides[1]} pixels at ({y:g}, {x:g}) goes past the edge of "
            f"its {shape[0]} x {shape[1]} image; check the centre or crop less"
        )
    return slice(rows.start, rows.stop), slice(columns.start, columns.stop)
