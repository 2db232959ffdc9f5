"""Measure a study's images, one file at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from math import sqrt

import numpy as np
from numpy.typing import NDArray

from ...cases import sketch
from ...imaging.signals import equivalent_diameter
from ...io.cells import Cells
from ...io.imagefile import ImageFile
from ...io.images import OpenImages, open_images
from ...progress import tracked
from ...validation import Floats
from .channel_choice import ChannelChoice
from .headers import Axes, GreyScales, PixelSizes, axes_of
from .levelling import Levelling
from .places import Group, Places
from .recording import Recorder
from .rois import Grid, Roi, RoiFinder
from .sham_sites import ShamControl
from .site_means import Fields
from .uses import Place, Slab, Use, blaming

#: Patches are measured together until those that wait have this many pixels.
_BATCH_PIXELS = 8_000_000
#: Is shown each patch as it is measured, with its region and the number of images in its file.
Watcher = Callable[[Floats, Roi, int], None]


@dataclass(frozen=True, eq=False)
class Measurement:
    """One use of image number `index` of a file."""

    use: Use
    file: ImageFile
    index: int
    axes: Axes
    roi: Roi
    sketch: NDArray[np.float32]


class StudyMeasurer:
    """Checks each image's header, and hands its pixels to the lesions' recorder and the control."""

    def __init__(
        self, places: Places, choice: ChannelChoice, *, sees_all: bool, watch: Watcher | None
    ) -> None:
        self._watch = watch
        self._options, self.orientations = choice.options, choice.orientations
        self._finder, fields = RoiFinder(choice, places.site_images), Fields(places.design)
        self.pixel_sizes, self.grey_scales = PixelSizes(choice.options), GreyScales()
        self.lesions = Recorder(fields, sees_all=sees_all)
        self.control = ShamControl(places.design, self._finder, Recorder(fields, sees_all=sees_all))
        self._numbers, self._waiting_pixels = count(), 0
        self._last = -1, np.zeros(0, np.float32)

    def measure(self, cells: Cells, file: ImageFile, uses: list[Use]) -> Iterator[Measurement]:
        """Measure each image of a file for each of its uses."""
        with blaming(cells, uses[0]), open_images(file) as images:
            by_slices = self._by_slices(cells, images, uses)
            several = len(images.chosen) > 1
            for index in tracked(images.chosen, "Reading", "image") if several else images.chosen:
                for slices, own, lesions in by_slices:
                    image = images.read(index, slices)
                    values = self.orientations.turn(axes_of(image)).values(image.values)
                    slab = Slab(next(self._numbers), image, values, lesions)
                    self._flush_if_full()
                    for use in own:
                        with blaming(cells, use):
                            roi, sketched = self._add(use, slab, images)
                        yield Measurement(use, file, index, slab.axes, roi, sketched)

    @cached_property
    def flat_responses(self) -> dict[Group, Floats]:
        """What each sub-ensemble's channels give for an image of ones, once all are measured."""
        return self.lesions.features.flat_responses()

    @cached_property
    def levellings(self) -> dict[Group, Levelling]:
        """The offset between the classes at each lesion, once all images are measured."""
        return {group: Levelling(site) for group, site in self.lesions.sites.items()}

    def _by_slices(
        self, cells: Cells, images: OpenImages, uses: list[Use]
    ) -> list[tuple[range | None, list[Use], frozenset[Place]]]:
        """Return each set of slices that is read, in order, with its uses and its lesions."""
        found: dict[range | None, list[Use]] = defaultdict(list)
        axes = axes_of(images.read(0, range(1))) if len(images.shape) == 3 else ()
        for use in uses:
            with blaming(cells, use):
                slices = self._finder.slices(use.place, images, axes)
            flat = slices is None and use.place.z is not None
            found[slices].append(replace(use, place=replace(use.place, z=None)) if flat else use)
        return [
            (slices, found[slices], frozenset(use.place for use in found[slices] if use.truth))
            for slices in sorted(found, key=lambda slices: slices.start if slices else 0)
        ]

    def _flush_if_full(self) -> None:
        """Apply the channels to the waiting images, once they fill a batch."""
        if self._waiting_pixels > _BATCH_PIXELS or self.lesions.features.measurer.has_enough:
            for recorder in (self.lesions, self.control.recorder):
                recorder.features.measurer.flush()
            self._waiting_pixels = 0

    def _add(self, use: Use, slab: Slab, file: OpenImages) -> tuple[Roi, NDArray[np.float32]]:
        """Record one use of an image, and return its region of interest and its sketch."""
        group, turn = use.place.group, self.orientations.turn(slab.axes)
        step = self.pixel_sizes.step(slab.image, use.pixel_size, file.default_spacing, turn)
        self.grey_scales.admit(slab.image, group[0], file.turned_over)
        grid = Grid((1, *file.shape)[-3:], step, slab.axes)
        roi = self._finder.roi(use.place, grid)
        if group not in self.lesions.sites:
            self.lesions.open_site(group, roi, self._size_in_pixels(roi))
        patch = self.lesions.add(use, slab, roi)
        if self._watch:
            self._watch(patch, roi, len(file.chosen))
        self.control.add(use, slab, roi, grid)
        # All uses without a crop share the slab's own pixels.
        if roi.window or self._last[0] != slab.number:
            self._waiting_pixels += patch.size
            self._last = slab.number, sketch(patch).astype(np.float32)
        return roi, self._last[1]

    def _size_in_pixels(self, roi: Roi) -> float | None:
        """Return the stated size or, for a known signal that has none, that of its image."""
        region = roi.region
        if region.size is None and self._options.observer == "npw":
            return equivalent_diameter(roi.channels, region)
        return region.size and region.size / sqrt(region.step[1] * region.step[2])
