"""Turn the images of a study into features, one use of an image at a time."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from math import sqrt

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...cases import sketch
from ...imaging.channel_sets import ChannelSet
from ...imaging.features import Measurer
from ...imaging.image import Image
from ...imaging.regions import Region
from ...imaging.signals import equivalent_diameter
from ...io import limits
from ...io.cells import Cells
from ...io.images import OpenImages
from ...validation import Floats, Ints
from .channel_choice import ChannelChoice
from .fields import Fields
from .headers import GreyScales, PixelSizes, axes_of
from .places import GROUP, Group, Places
from .previews import Preview, Previews
from .rois import Grid, Place, Roi, RoiFinder
from .searched_images import SearchedImages
from .sham_sites import room_for, sees_a_lesion, sham_roi

#: Patches are measured together until those that wait have this many pixels.
_BATCH_PIXELS = 6_000_000


@dataclass(frozen=True)
class Use:
    """One row of `Places.design`, which is a `row` of the table for one sub-ensemble."""

    index: int
    row: int
    truth: int
    pixel_size: float
    place: Place


@contextmanager
def blaming(cells: Cells, use: Use) -> Iterator[None]:
    """Put a row's number before whatever goes wrong with its image."""
    try:
        yield
    except ValueError as error:
        if str(error).startswith(f"{cells.name}, row "):
            raise
        raise cells.error(use.row, "image", str(error)) from None


@dataclass(frozen=True, eq=False)
class Slab:
    """The slices of one image that an observer sees, as they are stored, and their open file."""

    image: Image
    file: OpenImages
    #: The lesions that the table puts in these slices.
    lesions: frozenset[Place]


class _Features:
    """Measures the patch that each roi cuts out, and keeps the features in that order."""

    def __init__(self, choice: ChannelChoice) -> None:
        self._choice, self.measurer = choice, Measurer()
        self.groups: list[Group] = []
        self._kinds: dict[Group, dict[Region, ChannelSet]] = defaultdict(dict)

    def add(self, group: Group, roi: Roi, patch: Floats) -> Region:
        """Hand a patch to the measurer, and return the region that the channels cover."""
        parts, region = [patch], roi.region
        if self._choice.slice_by_slice and len(patch) > 1:
            parts = np.split(patch, len(patch))
            region = replace(region, shape=parts[0].shape, centre=(0, *region.centre[1:]))
        if len(parts) * len(roi.channels) > limits.CHANNELS:
            raise ValueError(
                f"{len(parts)} slices of {len(roi.channels)} channels are more than the limit of "
                f"{limits.CHANNELS} features; use fewer, or --slice-model volumetric"
            )
        for part in parts:
            self.measurer.add(roi.channels, region, part)
        self.groups.append(group)
        self._kinds[group].setdefault(region.centred(), roi.channels)
        return region

    def values(self, flat_responses: dict[Group, Floats], *, common_zero: bool = True) -> Floats:
        """Return the features, from channels with these responses to a flat image."""
        responses = self.measurer.responses()
        number, groups = pd.factorize(pd.Series(self.groups))
        targets = np.array([flat_responses[group] for group in groups])
        number = number.repeat(len(responses.raw) // len(number))
        features = responses.with_flat_response(targets[number])
        if common_zero:
            features -= _offsets(groups, targets, number, responses.level)
        return features.reshape(len(self.groups), -1)

    def usual_flat_response(self, group: Group) -> Floats:
        """Return the response to a flat image that all of a sub-ensemble's channels are given."""
        kinds = self._kinds[group]
        regions = sorted(kinds, key=lambda region: (region.size or 0, region.step, region.shape))
        usual = regions[len(regions) // 2]
        return self.measurer.flat_response(kinds[usual], usual)


class StudyMeasurer:
    """Cuts out each use's region and its sham, and keeps their features, sketches and previews."""

    def __init__(self, places: Places, choice: ChannelChoice) -> None:
        self.choice, self.orientations = choice, choice.orientations
        self.pixel_sizes, self.grey_scales = PixelSizes(choice.options), GreyScales()
        self.previews = Previews(Fields(places.design), searched=bool(choice.options.search))
        self.sketches: list[NDArray[np.float32]] = []
        self.looks = None if choice.options.search is None else SearchedImages(choice)
        self.roi_finder = RoiFinder(choice, places.site_images)
        self._features, self._shams = _Features(choice), _Features(choice)
        self._controlled, self._with_sham = _first_on_their_files(places.design), list[int]()
        self._waiting_pixels = 0
        self._last_slab: Slab | None = None

    def add(self, use: Use, slab: Slab) -> None:
        """Measure one image for one use. The uses of a slab must follow each other."""
        is_new, self._last_slab = slab is not self._last_slab, slab
        if is_new and self._waiting_pixels > _BATCH_PIXELS:
            self._features.measurer.flush()
            self._shams.measurer.flush()
            self._waiting_pixels = 0
        image, group = slab.image, use.place.group
        turn, shape = self.orientations.turn(axes_of(image)), (1, *slab.file.shape)[-3:]
        step = self.pixel_sizes.step(image, use.pixel_size, slab.file.default_spacing, turn)
        self.grey_scales.admit(image, group[0], slab.file.turned_over)
        grid = Grid(shape, step, axes_of(image))
        roi = self.roi_finder.roi(use.place, grid)
        if self.looks:
            self.looks.add(slab.file.file, axes_of(image), roi)

        values = turn.values(image.values.reshape(-1, *shape[1:]))
        patch = _cut(values, roi)
        region = self._features.add(group, roi, patch)
        if roi.window or is_new:
            self._waiting_pixels += patch.size
            self.sketches.append(sketch(patch).astype(np.float32))
        else:
            self.sketches.append(self.sketches[-1])
        plane, previews = values[len(values) // 2], self.previews
        if group not in previews.of:
            previews.of[group] = previews.new(group, roi, region, self._size_in_pixels(roi))
        previews.add(previews.of[group], use.truth, plane, roi.centre, (slab, use.truth))

        if group in self._controlled and (sham := self._sham(roi, slab, grid)):
            region = self._shams.add(group, sham, _cut(values, sham))
            self._with_sham.append(len(self.sketches) - 1)
            if group not in previews.at_shams:
                size = room_for(roi.region) / step[1]
                previews.at_shams[group] = previews.new(group, sham, region, size)
            previews.add(previews.at_shams[group], use.truth, plane, sham.centre, (slab, use.truth))

    def _sham(self, roi: Roi, slab: Slab, grid: Grid) -> Roi | None:
        """Return the roi of a sham site, if there is one that is clear of the slab's lesions."""
        try:
            lesions = [self.roi_finder.roi(place, grid) for place in slab.lesions]
        except ValueError:
            return None  # The faulty row is named when its own turn comes.
        sham = sham_roi(roi)
        return None if sham is None or sees_a_lesion(sham, lesions) else sham

    def _size_in_pixels(self, roi: Roi) -> float | None:
        """Return the stated size or, for a known signal that has none, that of its image."""
        region = roi.region
        if region.size is None and self.choice.options.observer == "npw":
            return equivalent_diameter(roi.channels, region)
        return region.size and region.size / sqrt(region.step[1] * region.step[2])

    @cached_property
    def flat_responses(self) -> dict[Group, Floats]:
        """What each sub-ensemble's channels give for an image of ones, once all are measured."""
        return {group: self._features.usual_flat_response(group) for group in self.previews.of}

    def features(self) -> tuple[Floats, Floats]:
        """Return the features of all uses in the order of `add`, and the same at the sham sites.

        The second are NaN for a use that has no sham site.
        """
        features = self._features.values(self.flat_responses)
        at_shams = np.full(features.shape, np.nan)
        if self._with_sham:
            at_shams[self._with_sham] = self._shams.values(self.flat_responses)
        return features, at_shams

    def levelling(self, previews: dict[Group, Preview]) -> dict[Group, Floats]:
        """Return what each preview's lift adds to the features of an absent image."""
        if not previews:
            return {}
        lifts = _Features(self.choice)
        for group, each in previews.items():
            plane = each.lift_over(each.roi.target.shape[1:], each.centre)
            slab = np.broadcast_to(plane, (each.roi.region.shape[0], *plane.shape))
            lifts.add(group, each.roi, _cut(slab, each.roi))
            lifts.measurer.flush()
        return dict(zip(previews, lifts.values(self.flat_responses, common_zero=False)))


def _cut(values: Floats, roi: Roi) -> Floats:
    return values[:, *roi.window].copy() if roi.window else values


def _first_on_their_files(design: pd.DataFrame) -> set[Group]:
    """Return one sub-ensemble for each set of images in a condition, which needs one sham site."""
    first: dict[object, Group] = {}
    for group, rows in design.groupby(GROUP, sort=False):
        first.setdefault((group[0], *rows["files"], *rows["truth"]), group)
    return set(first.values())


def _offsets(groups: pd.Index, targets: Floats, number: Ints, level: Floats) -> Floats:
    """Return the constants that take the grey scale's zero out of the gaps between sub-ensembles.

    Channels of different widths answer that zero differently. Only the single template notices.
    """
    condition, _ = pd.factorize(pd.Series([name for name, _ in groups]))
    usual = pd.DataFrame(targets).groupby(condition).transform("median").to_numpy()
    mean_level = pd.Series(level).groupby(condition[number]).transform("mean").to_numpy()
    return mean_level[:, None] * (targets - usual)[number]
