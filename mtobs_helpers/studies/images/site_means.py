"""The running means of a study's images, in bounded memory, and where each site lies in them."""

from dataclasses import dataclass, field
from functools import cached_property, reduce
from math import ceil, sqrt

import numpy as np
import pandas as pd

from ...imaging.means import ClassMeans, MeanImages
from ...imaging.offsets import Fits
from ...imaging.regions import Triple, cut_out, outer_radius, outside_discs
from ...validation import Floats, Mask
from .places import GROUP, Group
from .rois import Roi

#: The rows and columns of the surroundings that are kept for a signal's pictures.
PREVIEW_SHAPE = (65, 65)
#: Images are averaged in blocks, so that all of a study's means have about this many pixels.
_WHOLE_PIXELS = 3_000_000

Centre = tuple[float, float]


@dataclass(eq=False)
class Field:
    """Mean images, averaged over square blocks of `block` pixels."""

    means: ClassMeans
    block: int
    #: The number and the class of the image that was counted last.
    last: tuple[int, int] | None = None
    fits: Fits = field(default_factory=dict)

    @property
    def grid(self) -> tuple[int, ...]:
        """The numbers of blocks down and across, and their side."""
        return *self.means.shape, self.block

    def add(self, truth: int, image: Floats, corner: tuple[int, int]) -> None:
        """Count one more image, whose pixel `corner` goes on the field's first."""
        if self.block > 1:
            for start in corner:
                image = image[start % self.block :]
                whole_blocks = image[: len(image) // self.block * self.block]
                image = reduce(np.add, (whole_blocks[k :: self.block] for k in range(self.block))).T
            image /= self.block**2
        self.means.add(truth, image, (corner[0] // self.block, corner[1] // self.block))


class Fields:
    """Hands out the fields. Sub-ensembles with one place share one, if they share their images."""

    def __init__(self, design: pd.DataFrame) -> None:
        groups = design.groupby(GROUP)
        #: Whether each sub-ensemble has its signal at one place.
        self.fixed = (groups[["y", "x", "z"]].nunique(dropna=False).max(axis=1) == 1).to_dict()
        depths = groups["z"].first().fillna(0).round()
        self._keys = {
            group: hash((*rows["files"], *rows["truth"], depths[group]))
            if self.fixed[group]
            else group
            for group, rows in groups
        }
        self._shared: dict[object, Field] = {}
        self._side = min(512, max(32, sqrt(_WHOLE_PIXELS / len(set(self._keys.values())))))

    def of(self, group: Group, shape: tuple[int, ...], side: int) -> Field:
        """Return the field for images of this shape or, if centres vary, a new one of this side."""
        if self._keys[group] in self._shared:
            return self._shared[self._keys[group]]
        rows, columns = shape if self.fixed[group] else (side, side)
        block = min(ceil(max(rows, columns) / self._side), min(shape) // 2 or 1)
        new = Field(ClassMeans((rows // block, columns // block)), block)
        if self.fixed[group]:
            self._shared[self._keys[group]] = new
        return new


def corner_around(centre: tuple[float, ...], side: int = PREVIEW_SHAPE[0]) -> tuple[int, int]:
    """Return the first row and column of a square of this side around a centre."""
    return round(centre[0]) - side // 2, round(centre[1]) - side // 2


class SiteMeans:
    """The mean images at one sub-ensemble's lesion, or at its sham site.

    `roi` is that of the first image, and `size` the lesion's diameter in pixels if it is known.
    If the site is not `fixed`, each image's centre goes on the field's middle.
    """

    def __init__(
        self, fields: Fields, group: Group, roi: Roi, size: float | None, *, sees_all: bool
    ) -> None:
        self.roi, self.size, self.fixed = roi, size, fields.fixed[group]
        side = max(*PREVIEW_SHAPE, *roi.region.shape[1:], ceil(4 * (size or 0)))
        self.field = fields.of(group, roi.target.shape[1:], side)
        self._sees_all = sees_all or roi.window is None
        # A field of blocks is too coarse for the pictures, which then need means of their own.
        self._around = MeanImages(PREVIEW_SHAPE) if self.field.block > 1 else None
        self._centres: tuple[set[Centre], set[Centre]] = set(), set()

    def add(self, truth: int, plane: Floats, centre: Centre, number: int) -> None:
        """Count an image. Its `number` keeps one that serves several sites from counting twice."""
        self._centres[truth].add(centre)
        if self._around is not None:
            self._around.add(truth, plane, corner_around(centre))
        if not self.fixed or self.field.last != (number, truth):
            self.field.last = number, truth
            self.field.add(truth, plane, self.corner(centre))

    def corner(self, centre: Centre) -> tuple[int, int]:
        """Return the pixel that goes on the field's first, in an image with this centre."""
        side = self.field.means.shape[0] * self.field.block
        return (0, 0) if self.fixed else corner_around(centre, side)

    def surroundings(self) -> Floats:
        """Return the mean absent and present image around the site; NaN beyond the edges."""
        if self._around is not None:
            return self._around.means
        corner = np.subtract(corner_around(self.roi.centre), self.corner(self.roi.centre)).tolist()
        return np.array([cut_out(each, PREVIEW_SHAPE, corner) for each in self.field.means.means])

    @property
    def places_differ(self) -> bool:
        """Whether the classes are read at different fixed places, with other surroundings."""
        absent, present = self._centres
        repeated = 2 * len(absent | present) <= sum(self.field.means.images)
        return repeated and absent.isdisjoint(present)

    @cached_property
    def place(self) -> Centre:
        """The site's row and column in the field."""
        in_pixels = np.subtract(self.roi.centre, self.corner(self.roi.centre))
        y, x = (in_pixels + 0.5) / self.field.block - 0.5
        return y, x

    @property
    def masked(self) -> list[Triple]:
        """The row, column and radius in the field of each other lesion that is masked out."""
        (y, x), region = self.place, self.roi.region
        _, down, across = (self.field.block * length for length in region.step)
        return [(y + a / down, x + b / across, radius / down) for a, b, radius in region.hidden]

    @property
    def widest_lesion(self) -> float:
        """The most that the lesion's diameter is taken to be, in pixels."""
        return self.size or self.roi.region.widest_lesion / self.roi.region.step[1]

    def disc(self, diameter: float) -> Triple:
        """Return the row, column and outer radius in the field of a lesion so many pixels wide."""
        return *self.place, outer_radius(diameter) / self.field.block

    def background(self, diameter: float) -> Mask:
        """Return the pixels of the field away from such a lesion, and from the masked ones."""
        return outside_discs(self.field.means.shape, [self.disc(diameter), *self.masked])

    @property
    def noisy_background(self) -> Mask:
        """The pixels of the field that have noise, and are away from where lesions may be."""
        noisy = self.field.means.precision > 0
        away = noisy & self.background(self.widest_lesion)
        return away if away.any() else noisy

    @property
    def seen(self) -> Mask:
        """The pixels of the field that the observer sees."""
        seen, block = np.full(self.field.means.shape, self._sees_all), self.field.block
        if self.roi.window:
            down, across = (
                slice(max(part.start - first, 0) // block, (part.stop - first) // block)
                for part, first in zip(self.roi.window, self.corner(self.roi.centre))
            )
            seen[down, across] = True
        return seen
