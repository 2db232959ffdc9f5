"""What the mean images show around each signal: its pictures, and the offset between the scans."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np
from scipy import ndimage

from ...imaging.channel_sets import ChannelSet
from ...imaging.levelling import Lift, measure_lift
from ...imaging.matched_filter import MatchedFilter, smoothing_for
from ...imaging.means import ClassMeans, overlap
from ...imaging.regions import Region, Triple, outer_radius, outside_discs
from ...validation import Floats, Mask
from .fields import Field, Fields
from .places import Group
from .rois import Roi

#: The side of the pictures that show what lies around a signal.
PREVIEW_SIDE = 65
_WINDOW = (PREVIEW_SIDE, PREVIEW_SIDE)
#: The diameter in pixels that is kept out of the offset, for a lesion too faint to be measured.
_SMALL = 6.0

Centre = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Preview:
    """One sub-ensemble's signal, or its sham site.

    Attributes
    ----------
    field : Field
        The means of the whole images. Sub-ensembles on the same images share them.
    fixed : bool
        Whether the signal is at one place. If not, each image's centre goes on the field's middle.
    around : ClassMeans or None
        Of the surroundings, with each image's centre on the middle pixel. It is None if they can
        be cut out of the field.
    roi : Roi
        What was measured in the first image.
    region : Region
        Where the channels were laid there, which is one slice if they go on each in turn.
    size : float or None
        The signal's diameter there, in pixels, if it is known.
    searched : bool
        Whether the observer looks beyond the crop.
    centres : (set, set)
        The distinct centres of the absent and of the present images.
    """

    field: Field
    fixed: bool
    around: ClassMeans | None
    roi: Roi
    region: Region
    size: float | None
    searched: bool
    centres: tuple[set[Centre], set[Centre]] = dataclasses.field(
        default_factory=lambda: (set(), set())
    )

    @property
    def centre(self) -> Centre:
        """The signal's row and column in the first image."""
        return self.roi.centre

    @property
    def channel_set(self) -> ChannelSet:
        """The channels of that image."""
        return self.roi.channels

    @property
    def places_differ(self) -> bool:
        """Whether the classes are read at different fixed places, with other surroundings."""
        absent, present = self.centres
        repeated = 2 * len(absent | present) <= sum(self.field.means.images)
        return repeated and absent.isdisjoint(present)

    def corner(self, centre: Centre) -> tuple[int, int]:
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
        gaps = self.means[1] - self.means[0] - self.lift.offset
        smooth = ndimage.gaussian_filter(np.nan_to_num(gaps), smoothing_for(self.size))
        return np.where(np.isnan(gaps), np.nan, smooth)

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
    def place(self) -> Centre:
        """The signal's row and column in the field."""
        y, x = (np.subtract(self.centre, self.corner(self.centre)) + 0.5) / self.field.block - 0.5
        return y, x

    @property
    def has_noise(self) -> bool:
        """Whether the images vary at the signal's place, as they do not in a scanner's padding."""
        return bool(
            ndimage.map_coordinates(
                self.field.means.precision, np.c_[list(self.place)], order=0, mode="nearest"
            )[0]
            > 0
        )

    @property
    def masked(self) -> list[Triple]:
        """The row, column and radius in the field of each other lesion that is masked out."""
        (y, x), block = self.place, self.field.block
        _, down, across = (block * length for length in self.region.step)
        return [
            (y + a / down, x + b / across, radius / down) for a, b, radius in self.region.hidden
        ]

    @cached_property
    def shown_size(self) -> float:
        """The signal's diameter in pixels: as stated, or else as it shows."""
        if self.size:
            return self.size
        difference = self.field.means.standardised(self._lift(_SMALL, self._all).image)
        evidence = MatchedFilter(difference, self.noisy_background, None, self.fluctuations)
        measured = evidence.size_at(self.place)
        return self.field.block * measured if measured else _SMALL

    @property
    def extent(self) -> float:
        """The diameter that is kept out of the offset. Neighbours bound one that is not stated."""
        if self.masked and not self.size:
            return self.region.widest_lesion / self.region.step[1]
        return self.shown_size

    def disc(self, extent: float) -> Triple:
        """Return the row, column and reach in the field of a signal this many pixels wide."""
        return *self.place, outer_radius(extent) / self.field.block

    @property
    def noisy_background(self) -> Mask:
        """The pixels of the field that have noise, and are away from where lesions may be."""
        noisy, widest = (
            self.field.means.precision > 0,
            self.region.widest_lesion / self.region.step[1],
        )
        away = noisy & self._background(self.size or widest)
        return away if away.any() else noisy

    def _background(self, extent: float) -> Mask:
        return outside_discs(self.field.means.shape, [self.disc(extent), *self.masked])

    @property
    def _all(self) -> Mask:
        return np.ones(self.field.means.shape, dtype=bool)

    @property
    def seen(self) -> Mask:
        """The pixels of the field that the observer sees."""
        if self.roi.window is None or self.searched:
            return self._all
        seen, block = ~self._all, self.field.block
        down, across = (
            slice(max(part.start - first, 0) // block, (part.stop - first) // block)
            for part, first in zip(self.roi.window, self.corner(self.centre))
        )
        seen[down, across] = True
        return seen

    def _lift(self, extent: float, seen: Mask) -> Lift:
        area = np.pi / 4 * (extent / self.field.block) ** 2
        return measure_lift(self.field.means, self.place, area, self._background(extent), seen)

    @cached_property
    def lift(self) -> Lift:
        """What levels the two classes, measured as far as possible where the observer looks."""
        return self._lift(self.extent, self.seen)

    @property
    def offset(self) -> float:
        """The present images' grey level less the absent ones', around the lesion."""
        return self.lift.offset

    def lift_over(self, shape: tuple[int, ...], centre: Centre) -> Floats:
        """Return what to add to an absent image of this shape, whose signal has this centre."""
        return self.field.in_pixels(self.lift.image, shape, self.corner(centre), self.lift.offset)

    @property
    def standardised(self) -> Floats:
        """The levelled difference of the means, in SDs of each pixel's noise."""
        means, seen = self.field.means, self.seen
        if self.places_differ or seen.all():
            return means.standardised(self.lift.image) * seen
        return means.standardised(self._lift(self.extent, self._all).image)

    @property
    def fluctuations(self) -> Floats:
        """How that difference varies by chance, in the same units."""
        return self.field.means.fluctuations * self.field.means.precision.astype(np.float32)


def _corner(centre: tuple[float, ...], side: int = PREVIEW_SIDE) -> tuple[int, int]:
    return round(centre[0]) - side // 2, round(centre[1]) - side // 2


class Previews:
    """Collects a `Preview` for each sub-ensemble of each condition, and one for its sham site."""

    def __init__(self, fields: Fields, searched: bool) -> None:
        self.of: dict[Group, Preview] = {}
        self.at_shams: dict[Group, Preview] = {}
        self._fields, self._searched = fields, searched
        self._last: object = None
        self._last_added: set[Field] = set()

    def new(self, group: Group, roi: Roi, region: Region, size: float | None) -> Preview:
        """Return an empty preview for the first image of a group. The `size` is in pixels."""
        side = max(PREVIEW_SIDE, *region.shape[1:], ceil(4 * (size or 0)))
        field = self._fields.of(group, roi.target.shape[1:], side)
        around = None if field.block == 1 else ClassMeans(_WINDOW)
        return Preview(field, self._fields.fixed[group], around, roi, region, size, self._searched)

    def add(
        self, preview: Preview, truth: int, plane: Floats, centre: Centre, identity: object
    ) -> None:
        """Count an image. `identity` keeps one that serves several sites from counting twice."""
        preview.centres[truth].add(centre)
        if preview.around is not None:
            preview.around.add(truth, plane, _corner(centre))
        if identity != self._last:
            self._last, self._last_added = identity, set()
        if not preview.fixed or preview.field not in self._last_added:
            self._last_added.add(preview.field)
            preview.field.add(truth, plane, preview.corner(centre))

    @property
    def controls(self) -> dict[Group, Preview]:
        """The sham sites that can serve: they have noise, and their masks cover the lesion.

        Where the classes are read at different places, their sham sites would differ too.
        """
        return {
            group: sham
            for group, sham in self.at_shams.items()
            if sham.has_noise
            and not self.of[group].places_differ
            and outer_radius(self.of[group].shown_size)
            <= sham.region.hidden[-1][2] / sham.region.step[1] + 1
        }
