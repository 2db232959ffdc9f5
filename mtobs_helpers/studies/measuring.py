"""Turn the images of a study into features, one use of an image at a time."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..imaging.channel_sets import ChannelSet
from ..imaging.features import Measurer
from ..imaging.image import Image
from ..imaging.regions import Region
from ..readers import limits
from ..readers.images import OpenImages
from ..validation import Floats, Ints
from .cases import sketch
from .channel_choice import ChannelChoice
from .framing import Frame, Framer, Grid, Place
from .headers import GreyScales, PixelSizes, axes_of
from .places import Places
from .previews import Previews
from .search.looks import Looks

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


@dataclass(frozen=True, eq=False)
class Slab:
    """The slices of one image that an observer sees, as they are stored, and their open file."""

    image: Image
    file: OpenImages


class StudyMeasurer:
    """Cuts out each use's region, and keeps its features, its sketch and the previews."""

    def __init__(self, places: Places, choice: ChannelChoice) -> None:
        self.choice, self.orientations = choice, choice.orientations
        self.pixel_sizes, self.grey_scales = PixelSizes(choice.options), GreyScales()
        self.previews = Previews(places.design)
        self.sketches: list[NDArray[np.float32]] = []
        self.looks = None if choice.options.search is None else Looks(choice)
        self.framer, self._measurer = Framer(choice, places.site_images), Measurer()
        self._waiting_pixels = 0
        self._last_slab: Slab | None = None
        self._groups: list[tuple[str, str]] = []
        self._kinds: dict[tuple[str, str], dict[Region, ChannelSet]] = defaultdict(dict)

    def add(self, use: Use, slab: Slab) -> None:
        """Measure one image for one use. The uses of a slab must follow each other."""
        is_new, self._last_slab = slab is not self._last_slab, slab
        if is_new and self._waiting_pixels > _BATCH_PIXELS:
            self._measurer.flush()
            self._waiting_pixels = 0
        image, group = slab.image, use.place.group
        turn, shape = self.orientations.turn(axes_of(image)), (1, *slab.file.shape)[-3:]
        step = self.pixel_sizes.step(image, use.pixel_size, slab.file.default_spacing, turn)
        self.grey_scales.admit(image, group[0], slab.file.turned_over)
        frame = self.framer.frame(use.place, Grid(shape, step, axes_of(image)))
        if self.looks:
            self.looks.add(slab.file.file, axes_of(image), frame)

        values = turn.values(image.values.reshape(-1, *shape[1:]))
        patch = values[:, *frame.window].copy() if frame.window else values
        region = self._queue(group, frame, patch)
        if frame.window or is_new:
            self._waiting_pixels += patch.size
            self.sketches.append(sketch(patch).astype(np.float32))
        else:
            self.sketches.append(self.sketches[-1])
        plane = values[len(values) // 2]
        if group not in self.previews.of:
            self.previews.start(group, plane, frame.centre, frame.channels, region)
        self.previews.add(group, use.truth, plane, frame.centre, (slab, use.truth))

    def _queue(self, group: tuple[str, str], frame: Frame, patch: Floats) -> Region:
        """Hand a patch to the measurer, and return the region that the channels cover."""
        parts, region = [patch], frame.region
        if self.choice.slice_by_slice and len(patch) > 1:
            parts = np.split(patch, len(patch))
            region = replace(region, shape=parts[0].shape, centre=(0, *region.centre[1:]))
        if len(parts) * len(frame.channels) > limits.CHANNELS:
            raise ValueError(
                f"{len(parts)} slices of {len(frame.channels)} channels are more than the limit of "
                f"{limits.CHANNELS} features; use fewer, or --slice-model volumetric"
            )
        for part in parts:
            self._measurer.add(frame.channels, region, part)
        self._groups.append(group)
        self._kinds[group].setdefault(region.centred(), frame.channels)
        return region

    def features(self) -> Floats:
        """Return the features of all uses, in the order in which they were added."""
        responses = self._measurer.responses()
        number, groups = pd.factorize(pd.Series(self._groups))
        targets = np.array([self.usual_flat_response(group) for group in groups])
        number = number.repeat(len(responses.raw) // len(number))
        features = responses.with_flat_response(targets[number])
        features -= _offsets(groups, targets, number, responses.level)
        return features.reshape(len(self._groups), -1)

    def usual_flat_response(self, group: tuple[str, str]) -> Floats:
        """Return the response to a flat image that all of a sub-ensemble's channels are given."""
        kinds = self._kinds[group]
        regions = sorted(kinds, key=lambda region: (region.size or 0, region.step, region.shape))
        usual = regions[len(regions) // 2]
        return self._measurer.flat_response(kinds[usual], usual)


def _offsets(groups: pd.Index, targets: Floats, number: Ints, level: Floats) -> Floats:
    """Return the constants that take the grey scale's zero out of the gaps between sub-ensembles.

    Channels of different widths answer that zero differently. Only the single template notices.
    """
    condition, _ = pd.factorize(pd.Series([name for name, _ in groups]))
    usual = pd.DataFrame(targets).groupby(condition).transform("median").to_numpy()
    mean_level = pd.Series(level).groupby(condition[number]).transform("mean").to_numpy()
    return mean_level[:, None] * (targets - usual)[number]
