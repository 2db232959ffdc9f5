"""Running means of a study's images, to show its signals, to check them, and to level the scans."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil, sqrt

import numpy as np
import pandas as pd

from ..imaging.channel_sets import ChannelSet
from ..imaging.means import ClassMeans, overlap
from ..imaging.regions import Region, Triple, lesion_reach, outside_discs
from ..imaging.sighting import smoothing_for
from ..roc.estimate import Z_95
from ..validation import Floats, Mask
from .places import GROUP

#: The side of the pictures that show what lies around a signal.
PREVIEW_SIDE = 65
_WINDOW = (PREVIEW_SIDE, PREVIEW_SIDE)
#: Images are averaged in blocks, so that all of a study's means have about this many pixels.
_WHOLE_PIXELS = 3_000_000
#: An offset is taken out however small it is, if the background is this many times the lesion.
_AMPLE_BACKGROUND = 4


@dataclass(frozen=True, eq=False)
class Field:
    """Mean images, averaged over square blocks of `block` pixels."""

    means: ClassMeans
    block: int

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
                image = whole_blocks.reshape(-1, self.block, image.shape[1]).mean(axis=1).T
        self.means.add(truth, image, (corner[0] // self.block, corner[1] // self.block))


@dataclass(frozen=True, eq=False)
class Preview:
    """One sub-ensemble's signal.

    Attributes
    ----------
    field : Field
        The means of the whole images. Sub-ensembles on the same images share it.
    fixed : bool
        Whether the signal is at one place. If not, each image's centre goes on the field's middle.
    around : ClassMeans or None
        Of the surroundings, with each image's centre on the middle pixel. It is None if they can
        be cut out of the field.
    centre : (float, float)
        The signal's row and column in the first image.
    size : float or None
        Its diameter there, in pixels, if it is known.
    channel_set, region
        The channels of that image, and where they were laid.
    """

    field: Field
    fixed: bool
    around: ClassMeans | None
    centre: tuple[float, float]
    size: float | None
    channel_set: ChannelSet
    region: Region

    def corner(self, centre: tuple[float, float]) -> tuple[int, int]:
        """Return the pixel that goes on the field's first, in an image with this centre."""
        side = self.field.means.shape[0] * self.field.block
        return (0, 0) if self.fixed else _corner(centre, side)

    @property
    def surroundings(self) -> ClassMeans:
        """The means around the signal."""
        if self.around is not None:
            return self.around
        top, left = np.subtract(_corner(self.centre), self.corner(self.centre)).tolist()
        return self.field.means.window(_WINDOW, (top, left))

    @property
    def means(self) -> Floats:
        """The mean absent and present surroundings; NaN beyond the images' edges."""
        return self.surroundings.means

    @property
    def difference(self) -> Floats:
        """The mean present surroundings minus the mean absent ones, levelled and smoothed."""
        return self.surroundings.difference(smoothing_for(self.size), self.offset)

    @property
    def channels(self) -> Floats:
        """The channels in the middle slice, on the pixels of the surroundings."""
        source, inside = overlap(self.region.shape[1:], _WINDOW, _corner(self.region.centre[1:]))
        rows = range(source[0].start, source[0].stop)
        values = self.channel_set.over(self.region, rows) * self.region.visible(rows)
        channels = np.zeros((len(values), *_WINDOW))
        channels[:, *inside] = values[:, self.region.shape[0] // 2, :, source[1]]
        return channels

    @cached_property
    def discs(self) -> list[Triple]:
        """The row, column and reach of the signal and of each masked lesion, in the field."""
        (_, down, across), block = self.region.step, self.field.block
        y, x = (np.subtract(self.centre, self.corner(self.centre)) + 0.5) / block - 0.5
        own = lesion_reach(self.size or self.region.widest_lesion / down) / block
        return [(y, x, own)] + [
            (y + a / down / block, x + b / across / block, radius / down / block)
            for a, b, radius in self.region.hidden
        ]

    @property
    def background(self) -> Mask:
        """The pixels of the field that are away from every lesion."""
        return outside_discs(self.field.means.shape, self.discs)

    @cached_property
    def offset(self) -> float:
        """How much brighter the present images are than the absent ones, away from every lesion.

        Little background gives so noisy an offset that taking it out would do harm. There it has to
        be significant.
        """
        background = self.background
        offset, se = self.field.means.offset(background)
        lesion = np.pi / 4 * ((self.size or 0) / self.field.block) ** 2
        ample = background.sum() >= _AMPLE_BACKGROUND * lesion
        return offset if ample or abs(offset) > Z_95 * se else 0.0


def _corner(centre: tuple[float, ...], side: int = PREVIEW_SIDE) -> tuple[int, int]:
    return round(centre[0]) - side // 2, round(centre[1]) - side // 2


class Previews:
    """Collects a `Preview` for each sub-ensemble of each condition."""

    def __init__(self, design: pd.DataFrame) -> None:
        self.of: dict[tuple[str, str], Preview] = {}
        groups = design.groupby(GROUP)
        self._fixed = (groups[["y", "x", "z"]].nunique(dropna=False).max(axis=1) == 1).to_dict()
        depths = groups["z"].first().fillna(0).round()
        #: Sub-ensembles with one place share their field, if they have the same files and slice.
        self._keys = {
            group: hash((*rows["files"], *rows["truth"], depths[group]))
            if self._fixed[group]
            else group
            for group, rows in groups
        }
        self._fields: dict[object, Field] = {}
        self._last: object = None
        self._last_added: set[Field] = set()
        self._side = min(512, max(32, sqrt(_WHOLE_PIXELS / len(set(self._keys.values())))))

    def start(
        self,
        group: tuple[str, str],
        plane: Floats,
        centre: tuple[float, float],
        size: float | None,
        channels: ChannelSet,
        region: Region,
    ) -> None:
        """Begin a sub-ensemble's preview at its first image. The `size` is in pixels."""
        key, fixed = self._keys[group], self._fixed[group]
        if key not in self._fields:
            side = max(PREVIEW_SIDE, *region.shape[1:], ceil(4 * (size or 0)))
            rows, columns = plane.shape if fixed else (side, side)
            block = min(ceil(max(rows, columns) / self._side), min(plane.shape) // 2 or 1)
            self._fields[key] = Field(ClassMeans((rows // block, columns // block)), block)
        field = self._fields[key]
        around = None if field.block == 1 else ClassMeans(_WINDOW)
        self.of[group] = Preview(field, fixed, around, centre, size, channels, region)

    def add(
        self,
        group: tuple[str, str],
        truth: int,
        plane: Floats,
        centre: tuple[float, float],
        identity: object,
    ) -> None:
        """Count an image. `identity` keeps one that serves several sites from counting twice."""
        preview = self.of[group]
        if preview.around is not None:
            preview.around.add(truth, plane, _corner(centre))
        if identity != self._last:
            self._last, self._last_added = identity, set()
        if not preview.fixed or preview.field not in self._last_added:
            self._last_added.add(preview.field)
            preview.field.add(truth, plane, preview.corner(centre))
