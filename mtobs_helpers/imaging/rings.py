"""Apply square channels to large regions without a Bessel function for every pixel and centre.

A round channel depends only on the distance from the centre. Across a thin ring it is a cubic in
that distance, to seven digits. So one table of the rings' cubics serves every centre.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import product
from operator import iadd
from typing import Self

import numpy as np

from ..validation import Floats, Ints, Mask
from .regions import Region

#: This many rings make up a period of the highest frequency.
_RINGS_PER_PERIOD = 64
_TERMS = 4
#: The side of the tiles in which an image is summed. One fits the processor's cache.
_TILE = 160


@dataclass(frozen=True, eq=False)
class Rings:
    """Round channels, as a cubic in the way across each ring, which runs from 0 to 1."""

    width: float
    #: Shape (channels, terms, rings), from the constant term up.
    cubics: Floats

    @classmethod
    def fit(cls, profile: Callable[[Floats], Floats], frequency: float, radius: float) -> Self:
        """Tabulate channels with no frequency above this one, out to this radius."""
        width = 1 / (_RINGS_PER_PERIOD * frequency)
        across = (1 + np.polynomial.chebyshev.chebpts1(_TERMS)) / 2  # these make the error least
        values = profile(width * np.add.outer(across, np.arange(int(radius / width) + 1)))
        to_terms = np.linalg.inv(np.vander(across, increasing=True))
        return cls(width, to_terms @ values)

    def _locate(self, radius: Floats) -> tuple[Ints, Floats]:
        """Return each radius's ring, and its way across that ring."""
        position = radius.ravel() / self.width
        ring = position.astype(np.int64)
        position -= ring
        return ring, position

    def values(self, radius: Floats) -> Floats:
        """Return the channels at some distances, with the channels along a new first axis."""
        ring, across = self._locate(radius)
        values = np.zeros((len(self.cubics), len(ring)))
        for channel, cubic in zip(values, self.cubics):
            for coefficients in cubic[::-1]:  # Horner's rule
                channel *= across
                channel += coefficients.take(ring)
        return values.reshape(-1, *radius.shape)

    def responses(self, region: Region, patch: Floats, visible: Mask, zero: float = 0) -> Floats:
        """Return the sum of `values` times one patch's visible pixels, measured from `zero`.

        Adding up each ring first spares computing the values.
        """
        sums, visible = np.zeros(self.cubics.shape[1:]), np.broadcast_to(visible, region.shape)
        squares = region.squared_offsets(range(region.shape[1]))
        for runs in product(*map(_runs, region.shape, region.centre)):
            tiles = list(product(*runs))
            term = reduce(iadd, (_seen(patch[k] - zero, visible[k]) for k in tiles)).ravel()
            deep, down, across = (each.ravel()[run] for each, run in zip(squares, tiles[0]))
            ring, way = self._locate(np.sqrt(np.add.outer(np.add.outer(deep, down), across)))
            for own in sums:
                np.add.at(own, ring, term)
                term *= way
        return np.tensordot(self.cubics, sums)


def _seen(pixels: Floats, visible: Mask) -> Floats:
    """Set the hidden ones among some pixels to zero."""
    pixels[~visible] = 0
    return pixels


def _runs(length: int, centre: float) -> list[list[slice]]:
    """Cut an axis into runs of pixels. Two that mirror each other about the centre go together.

    They lie in the same rings, which halves the work if the centre is a whole or a half number.
    """
    mirror = int(2 * centre)
    first = max(mirror - length + 1, 0)
    mirrored = range(first, (mirror + 1) // 2 if mirror == 2 * centre else first)
    if not mirrored:
        return [[run] for run in _cut(range(length))]
    middle, last = range(mirrored.stop, mirror - mirrored[-1]), range(mirror - first + 1, length)
    alone = [[run] for part in (range(first), middle, last) for run in _cut(part)]
    return alone + [[k, slice(mirror - k.start, mirror - k.stop, -1)] for k in _cut(mirrored)]


def _cut(pixels: range) -> list[slice]:
    """Cut some pixels into runs as long as a tile's side."""
    return [slice(start, min(start + _TILE, pixels.stop)) for start in pixels[::_TILE]]
