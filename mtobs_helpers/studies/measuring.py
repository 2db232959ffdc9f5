"""Turn the images of a study into features, one use of an image at a time."""

from collections import defaultdict
from dataclasses import dataclass, replace
from math import sqrt

import numpy as np
import pandas as pd

from ..imaging.channel_sets import ChannelSet
from ..imaging.features import Measurer
from ..imaging.image import Image
from ..imaging.regions import Region, Triple, cut, span
from ..readers import limits
from ..validation import Floats, Ints
from .cases import sketch
from .channel_choice import ChannelChoice, Target
from .headers import Orientations, PixelSizes, ValueUnits
from .places import Places
from .previews import Previews

#: Patches are measured together until the images that they keep alive have this many pixels.
_BATCH_PIXELS = 6_000_000
#: Another lesion is hidden out to this many of its diameters, and a pixel, from its centre.
_HIDDEN_RADIUS = 0.75


@dataclass(frozen=True)
class Use:
    """One row of `Places.design`: a row of the table, for one sub-ensemble.

    `others` has the row, column and size of the other lesions in the same present images.
    """

    index: int
    row: int
    truth: int
    group: tuple[str, str]
    y: float
    x: float
    z: float | None
    size: float | None
    pixel_size: float
    sites: str
    signal: str
    others: tuple[Triple, ...]


@dataclass(frozen=True, eq=False)
class Slab:
    """The slices of one image that an observer sees, as they are stored.

    `shape` is that of the whole image, as (slices, rows, columns). `default_spacing` is as in
    `OpenImages`, and `identity` tells the slab from others.
    """

    image: Image
    shape: tuple[int, ...]
    default_spacing: bool
    identity: object


class StudyMeasurer:
    """Cuts out each use's region, and keeps its features, its sketch and the previews."""

    def __init__(self, places: Places, choice: ChannelChoice) -> None:
        self.options, self.choice, self.site_images = choice.options, choice, places.site_images
        self.orientations: Orientations = choice.orientations
        self.pixel_sizes, self.units = PixelSizes(self.options), ValueUnits()
        self.previews = Previews(places.design)
        self.sketches: list[Floats] = []
        self._measurer = Measurer()
        self._held: dict[object, int] = {}
        self._held_pixels = 0
        self._extent: Floats | None = None
        self._groups: list[tuple[str, str]] = []
        self._kinds: dict[tuple[str, str], dict[Region, ChannelSet]] = defaultdict(dict)

    def add(self, use: Use, slab: Slab) -> None:
        """Measure one image for one use."""
        turn = self.orientations.turn(slab.image)
        values = turn.values(slab.image.values.reshape(-1, *slab.shape[1:]))
        shape = turn.order(slab.shape)
        step = self.pixel_sizes.step(slab.image, use.pixel_size, slab.default_spacing, turn)
        self.units.admit(slab.image, use.group[0])
        z, y, x = centre = self._centre(use, slab, (use.z or 0, use.y, use.x))
        if not (-0.5 <= y <= shape[1] - 0.5 and -0.5 <= x <= shape[2] - 0.5):
            raise ValueError(f"centre ({y:g}, {x:g}) is outside the {shape[1]} x {shape[2]} image")

        patch, down, across = self._cut(values, y, x, step)
        deep = z - span(z, len(patch)).start
        others = [(*self._centre(use, slab, (0, a, b))[1:], s) for a, b, s in use.others]
        # Sizes that come from a file of sites are in pixels.
        scale = sqrt(step[1] * step[2]) if use.sites else 1.0
        size = use.size and use.size * scale
        hidden = _hidden([(a - y, b - x, s * scale) for a, b, s in others], step, size)
        region = Region(patch.shape, (deep, down, across), step, size, hidden)
        places = tuple((a, b) for a, b, _ in others)
        channels = self.choice.channels(Target(use.signal, size is not None, centre, shape, places))

        region = self._queue(use.group, channels, region, patch)
        plane = values[len(values) // 2]
        if use.group not in self.previews.of:
            self.previews.start(use.group, plane, (y, x), channels, region)
        self.previews.add(use.group, use.truth, plane, (y, x), (slab.identity, use.row))
        self.sketches.append(sketch(patch if len(patch) > 1 else patch[0]).astype(np.float32))
        self._hold(slab.identity if patch is values else len(self._groups), patch.size)

    def _centre(self, use: Use, slab: Slab, stated: Triple) -> Triple:
        if not use.sites:
            return self.orientations.centre(slab.image, slab.shape, stated, use.group[1])
        sites = self.site_images[use.sites]
        turn = self.orientations.turn(sites)
        shape = (slab.shape[0], *sites.values.shape[-2:])
        if turn.order(shape) != self.orientations.turn(slab.image).order(slab.shape):
            raise ValueError(
                f"it has {slab.shape[1]} x {slab.shape[2]} pixels but {use.sites} has {shape[1]} x "
                f"{shape[2]}; name a file of sites for each grid in a column 'sites'"
            )
        if sites.orientation is not None and slab.image.orientation is not None:
            z, y, x = turn.point(stated, shape)
            return z, y, x
        return self.orientations.centre(slab.image, slab.shape, stated, use.group[1])

    def _cut(self, values: Floats, y: float, x: float, step: Triple) -> tuple[Floats, float, float]:
        crop, own = self.options.crop, self.choice.own
        if own is not None:
            self._require_one_extent(np.array(step[1:]), 0.01 * step[1], "pixels")
            return cut(values, y, x, own.values.shape[2:])
        if crop:
            return cut(values, y, x, (max(round(crop / step[1]), 1), max(round(crop / step[2]), 1)))
        slack = max(step[1:]) if self.options.units == "mm" else 0
        self._require_one_extent(np.multiply(values.shape[1:], step[1:]), slack, "size")
        return values, y, x

    def _require_one_extent(self, extent: Floats, slack: float, what: str) -> None:
        if self._extent is None:
            self._extent = extent
        if np.abs(extent - self._extent).max() <= slack:
            return
        ours, theirs = (f"({a:g}, {b:g})" for a, b in (extent, self._extent))
        if what == "pixels":
            raise ValueError(
                f"its pixels are {ours} mm but an earlier image's are {theirs} mm, and your own "
                "channels fit only one size; choose a family of channels"
            )
        raise ValueError(
            f"its size is {ours} but earlier images are {theirs}, in {self.options.units}; make "
            "them equal, or give a crop that fits them all"
        )

    def _queue(
        self, group: tuple[str, str], channels: ChannelSet, region: Region, patch: Floats
    ) -> Region:
        """Hand a patch to the measurer, and return the region that the channels cover."""
        parts = [patch]
        if self.choice.slice_by_slice:
            parts = np.split(patch, len(patch))
            region = replace(region, shape=parts[0].shape, centre=(0, *region.centre[1:]))
        if len(parts) * len(channels) > limits.CHANNELS:
            raise ValueError(
                f"{len(parts)} slices of {len(channels)} channels are more than the limit of "
                f"{limits.CHANNELS} features; use fewer, or --slice-model volumetric"
            )
        for part in parts:
            self._measurer.add(channels, region, part)
        self._groups.append(group)
        self._kinds[group].setdefault(region.centred(), channels)
        return region

    def _hold(self, owner: object, pixels: int) -> None:
        if owner in self._held:
            return
        self._held[owner] = pixels
        self._held_pixels += pixels
        if self._held_pixels > _BATCH_PIXELS and len(self._held) > 1:
            self._measurer.flush()
            self._held, self._held_pixels = {owner: pixels}, pixels

    def features(self) -> Floats:
        """Return the features of all uses, in the order in which they were added."""
        responses = self._measurer.responses()
        number, groups = pd.factorize(pd.Series(self._groups))
        targets = np.array([self._usual_flat_response(group) for group in groups])
        number = number.repeat(len(responses.raw) // len(number))
        features = responses.with_flat_response(targets[number])
        features -= _offsets(groups, targets, number, responses.level)
        return features.reshape(len(self._groups), -1)

    def _usual_flat_response(self, group: tuple[str, str]) -> Floats:
        """Return the response to a flat image that all of a sub-ensemble's channels are given."""
        kinds = self._kinds[group]
        regions = sorted(kinds, key=lambda region: (region.size or 0, region.step, region.shape))
        usual = regions[len(regions) // 2]
        return self._measurer.flat_response(kinds[usual], usual)


def _hidden(others: list[Triple], step: Triple, size: float | None) -> tuple[Triple, ...]:
    """Cover the other lesions, whose signal would otherwise add to this one's."""
    discs = [
        (down * step[1], across * step[2], _HIDDEN_RADIUS * diameter + step[1])
        for down, across, diameter in others
    ]
    clear = _HIDDEN_RADIUS * (size or 0)
    return tuple(disc for disc in discs if np.hypot(disc[0], disc[1]) > disc[2] + clear)


def _offsets(groups: pd.Index, targets: Floats, number: Ints, level: Floats) -> Floats:
    """Return the constants that take the grey scale's zero out of the gaps between sub-ensembles.

    Channels of different widths answer that zero differently. Only the single template notices.
    """
    condition, _ = pd.factorize(pd.Series([name for name, _ in groups]))
    usual = pd.DataFrame(targets).groupby(condition).transform("median").to_numpy()
    mean_level = pd.Series(level).groupby(condition[number]).transform("mean").to_numpy()
    return mean_level[:, None] * (targets - usual)[number]
