"""The part of an image that an observer looks at."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from math import ceil, hypot
from typing import Self, TypeAlias

import numpy as np

from ..validation import Floats, Ints, Mask

Triple: TypeAlias = tuple[float, float, float]

#: A lesion whose size is not stated may be up to this share of the width that the observer sees.
WIDEST_SHARE = 1 / 3


@dataclass(frozen=True)
class Region:
    """Where the pixels of a patch lie, seen from the signal's centre. It holds no pixel values.

    Every triple is ordered (slices, rows, columns). A 2-D patch has one slice. Lengths are in the
    study's unit, which is the pixel or the millimetre.
    """

    shape: tuple[int, int, int]
    #: The signal's centre, in pixels from the patch's first.
    centre: Triple
    #: The length of a pixel.
    step: Triple = (1.0, 1.0, 1.0)
    #: The signal's diameter, if it is known.
    size: float | None = None
    #: The discs that cover other lesions: their distances down and across, and their radii.
    hidden: tuple[Triple, ...] = field(default=(), hash=False)

    def offsets(self, rows: range) -> tuple[Floats, Floats, Floats]:
        """Return the offsets in depth, down and across for some rows, shaped to broadcast."""
        indices = np.ix_(range(self.shape[0]), rows, range(self.shape[2]))
        deep, down, across = (
            (index - centre) * step for index, centre, step in zip(indices, self.centre, self.step)
        )
        return deep, down, across

    def squared_offsets(self, rows: range) -> tuple[Floats, Floats, Floats]:
        """Return the squares of the `offsets`. A single slice has no depth."""
        deep, down, across = self.offsets(rows)
        return deep**2 * (self.shape[0] > 1), down**2, across**2

    def radii(self, rows: range) -> Floats:
        """Return the distances from the centre, shape (slices, rows, columns)."""
        deep, down, across = self.squared_offsets(rows)
        return np.sqrt(deep + down + across)

    def visible(self, rows: range) -> Mask:
        """Return which pixels of some rows are outside the hidden discs, shape (rows, columns)."""
        _, down, across = (offsets.ravel() for offsets in self.offsets(rows))
        return _outside(down, across, self.hidden)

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


def outside_discs(shape: tuple[int, ...], discs: Iterable[Triple]) -> Mask:
    """Return the pixels that lie in none of some discs, each a row, a column and a radius."""
    return _outside(np.arange(float(shape[0])), np.arange(float(shape[1])), discs)


def _outside(down: Floats, across: Floats, discs: Iterable[Triple]) -> Mask:
    """Do the same for rows and columns at given rising coordinates."""
    mask = np.ones((len(down), len(across)), dtype=bool)
    y, x, radii = np.reshape(list(discs), (-1, 3)).T
    octaves = np.frexp(radii)[1]
    for octave in set(octaves.tolist()):  # Discs of about one size are tested in boxes of one size.
        a, b, radius = (each[octaves == octave, None, None] for each in (y, x, radii))
        rows, columns = _near(down, a, radius).swapaxes(1, 2), _near(across, b, radius)
        inside = np.hypot(down[rows] - a, across[columns] - b) <= radius
        mask.flat[(rows * len(across) + columns)[inside]] = False
    return mask


def _near(rising: Floats, centres: Floats, radii: Floats) -> Ints:
    """Return equally many indices for each centre, among which are all within its radius."""
    firsts, lasts = rising.searchsorted([centres - radii, centres + radii])
    spare = np.arange(-1, (lasts - firsts).max() + 1)  # one on each side, for rounding's sake
    return np.clip(firsts + spare, 0, len(rising) - 1)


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


def cut_out(
    image: Floats, shape: Sequence[int], corner: Sequence[int], beyond: float = np.nan
) -> Floats:
    """Return a window of this shape at `corner`, filled with `beyond` outside the image."""
    window = np.full(shape, beyond)
    source, inside = overlap(image.shape, shape, corner)
    window[inside] = image[source]
    return window
