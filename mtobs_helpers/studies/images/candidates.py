"""The places that an observer tries in the images of one sub-ensemble."""

from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np
from scipy import spatial

from ...imaging.regions import Triple
from ...imaging.scanning import Shifts
from ...validation import Floats, Ints
from .searched_images import SearchedImage

#: The most features of one image, over all its places.
MOST_VALUES = 20_000_000


@dataclass(frozen=True, eq=False)
class Candidates:
    """Places that all images of a sub-ensemble have.

    Attributes
    ----------
    positions : ndarray of shape (places, 3)
        In the study's unit, from each image's `anchor`.
    masked : bool
        Whether a mask gave them. Otherwise they surround each image's stated centre.
    clipped : bool
        Whether some were left out, because the observer would look beyond an image's edge.
    shifts : dict of Shifts
        The same places in pixels, for each pixel size.
    """

    positions: Floats
    masked: bool
    clipped: bool
    shifts: dict[Triple, Shifts]

    def anchor(self, look: SearchedImage) -> Triple:
        """Return the point of an image from which the places are counted, in pixels."""
        return (0, 0, 0) if self.masked else look.geometry.centre

    def position(self, look: SearchedImage, point: Triple) -> Floats:
        """Return where a point of an image lies among the `positions`."""
        return np.subtract(point, self.anchor(look)) * look.geometry.region.step

    def point(self, look: SearchedImage, place: int) -> Floats:
        """Return where a place lies in an image, in pixels."""
        return self.shifts[look.geometry.region.step].pixels[place] + self.anchor(look)

    @cached_property
    def tree(self) -> spatial.KDTree:
        """Finds the places near a position."""
        return spatial.KDTree(self.positions)


def find_candidates(looks: list[SearchedImage], search: float | str, features: int) -> Candidates:
    """Return the places within a radius of the centres, or those of the looks' mask."""
    steps = {look.geometry.region.step for look in looks}
    coarsest = np.max(list(steps), axis=0)
    if isinstance(search, str):
        pixels, clipped = _in_mask(looks, search)
        shifts = dict.fromkeys(steps, Shifts(pixels))
    else:
        pixels, clipped = _in_ball(looks, search, coarsest)
        shifts = {step: Shifts(np.round(pixels * coarsest / step).astype(int)) for step in steps}
    _refuse_too_many(len(pixels) * features)
    return Candidates(pixels * coarsest, isinstance(search, str), clipped, shifts)


def _in_mask(looks: list[SearchedImage], name: str) -> tuple[Ints, bool]:
    first = looks[0]
    masks = {id(look.mask): look.mask for look in looks if look.mask is not None}.values()
    mask, *others = masks
    steps = [look.geometry.region.step[1:] for look in looks]
    if not np.allclose(steps, steps[0], rtol=0.01) or any((m != mask).any() for m in others):
        raise ValueError(
            f"the images differ in pixel size or orientation, so {name} does not mark the same "
            "places in all; give a radius to search in"
        )
    pixels = np.argwhere(mask)
    low, high = first.geometry.shift_limits((0, 0, 0))
    fitting = ((low <= pixels) & (pixels <= high)).all(axis=1)
    if not fitting.any():
        raise ValueError(f"all places of {name} are too near the edge for the crop; crop less")
    return pixels[fitting], not fitting.all()


def _in_ball(looks: list[SearchedImage], radius: float, coarsest: Floats) -> tuple[Ints, bool]:
    """Return the pixels of the coarsest grid that lie in the ball, and in reach in every image."""
    reaches = np.array(
        [
            np.multiply(look.geometry.shift_limits(look.geometry.centre), look.geometry.region.step)
            for look in looks
        ]
    )
    slack = 1e-9
    wanted = np.floor(radius / coarsest + slack)
    if max(look.geometry.shape[0] for look in looks) == 1:
        wanted[0] = 0
    low = np.clip(np.ceil(reaches[:, 0].max(axis=0) / coarsest - slack), -wanted, 0).astype(int)
    high = np.clip(np.floor(reaches[:, 1].min(axis=0) / coarsest + slack), 0, wanted).astype(int)
    _refuse_too_many(prod((high - low + 1).tolist()))
    pixels = np.indices(high - low + 1).reshape(3, -1).T + low
    inside = np.linalg.norm(pixels * coarsest, axis=1) <= radius * (1 + slack)
    return pixels[inside], bool((high - low < 2 * wanted).any())


def _refuse_too_many(values: int) -> None:
    if values > MOST_VALUES:
        raise ValueError(
            f"this search has more than {MOST_VALUES:,} features in an image (places times "
            "channels), the limit; search a smaller region, or use fewer channels"
        )
