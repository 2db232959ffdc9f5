"""Pass a stream of patches through channels, in bounded memory."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from math import hypot, prod
from typing import TypeAlias

import numpy as np

from ..validation import Floats, Ints, Mask
from .channel_sets import ChannelSet, Family
from .regions import Region
from .rings import Rings

#: Channels are computed in strips of at most this many values, and the last few are kept.
_STRIP_VALUES = 2_000_000
_STRIPS_KEPT = 16
#: From this many pixels, square channels are looked up in `Rings`.
_FEWEST_FOR_RINGS = 256 * 256
#: Up to this many patches are then summed over the rings.
_FEW_PATCHES = 3
#: A matrix product gains little from more patches than this, or from more regions on the same ones.
_ENOUGH_PATCHES, _ENOUGH_REGIONS = 32, 8

#: Some channels, and the region that they are laid over.
Laid: TypeAlias = tuple[ChannelSet, Region]


@dataclass(frozen=True, eq=False)
class Responses:
    """What the channels gave for some patches."""

    #: The dot products, shape (patches, channels).
    raw: Floats
    #: What the same channels give for an image of ones; 0 if `raw` is of the patch less its level.
    flat: Floats
    #: Each patch's mean value.
    level: Floats

    def with_flat_response(self, target: Floats) -> Floats:
        """Return the features of channels that answer an image of ones with `target`.

        A region cuts its channels off at a place that depends on the centre, so they answer a flat
        image differently at each. Multiplied by a grey level of -800, that can tell the classes
        apart with no signal at all. Adding a constant to each channel is the smallest change that
        makes the answers equal, and it adds a multiple of the patch's own mean to the feature.
        """
        return self.raw + self.level[:, None] * (target - self.flat)


class Measurer:
    """Collects patches, and measures together those that have the same channels and region."""

    def __init__(self) -> None:
        self._waiting: dict[Laid, list[tuple[int, Floats]]] = defaultdict(list)
        self._done: list[tuple[list[int], Responses]] = []
        self._count = self._flushed = 0
        self._strip = lru_cache(_STRIPS_KEPT)(_strip_of_channels)

    def add(self, channels: ChannelSet, region: Region, patch: Floats) -> None:
        """Queue a patch of the region's shape."""
        self._waiting[channels, region].append((self._count, patch))
        self._count += 1

    @property
    def has_enough(self) -> bool:
        """Whether waiting gains nothing, since the channels are kept from one flush to the next."""
        kinds, patches = len(self._waiting), self._count - self._flushed
        return 0 < kinds <= _STRIPS_KEPT and patches >= _ENOUGH_PATCHES * kinds

    def flush(self) -> None:
        """Measure the queued patches, and let go of them."""
        sharing = defaultdict(list)  # Sites without a crop have the same patches.
        for laid, queue in self._waiting.items():
            sharing[tuple(id(patch) for _, patch in queue)].append(laid)
        for sites in sharing.values():
            patches = [patch for _, patch in self._waiting[sites[0]]]
            numbers = ([number for number, _ in self._waiting[laid]] for laid in sites)
            self._done += zip(numbers, self.measure(sites, patches))
        self._waiting.clear()
        self._flushed = self._count

    def measure(self, sites: list[Laid], patches: list[Floats]) -> list[Responses]:
        """Return what the same patches give at each of some sites, with one kind of channels."""
        if len(patches) <= _FEW_PATCHES and _rings(*sites[0]):
            return [_one_by_one(*laid, patches) for laid in sites]
        pixels, starts = np.array(patches), range(0, len(sites), _ENOUGH_REGIONS)
        batches = (self._multiplied(sites[k : k + _ENOUGH_REGIONS], pixels) for k in starts)
        return [responses for batch in batches for responses in batch]

    def responses(self) -> Responses:
        """Return the responses to all patches, in the order in which they were added."""
        self.flush()
        order = np.argsort(np.concatenate([numbers for numbers, _ in self._done]))
        return Responses(
            raw=np.concatenate([each.raw for _, each in self._done])[order],
            flat=np.concatenate([each.flat for _, each in self._done])[order],
            level=np.concatenate([each.level for _, each in self._done])[order],
        )

    def flat_response(self, channels: ChannelSet, region: Region) -> Floats:
        """Return what the channels give for an image of ones, shape (channels,)."""
        if rings := _rings(channels, region):
            ones = np.broadcast_to(1.0, region.shape)
            return rings.responses(region, ones, region.visible(_every(region)))
        strips = (self._weights([(channels, region)], rows) for rows in _strips(channels, region))
        return np.sum([weights[:-1].sum(axis=1) for weights in strips], axis=0)

    def _multiplied(self, sites: list[Laid], pixels: Floats) -> list[Responses]:
        """Return the responses at a few sites, from one matrix product for each strip."""
        products = np.zeros((len(sites), len(sites[0][0]) + 1, len(pixels)))
        totals = np.zeros(products.shape[:2])
        for rows in _strips(*sites[0]):
            weights = self._weights(sites, rows)
            strip = pixels[:, :, rows.start : rows.stop].reshape(len(pixels), -1)
            products += (weights @ strip.T).reshape(products.shape)
            totals += weights.sum(axis=1).reshape(totals.shape)
        return [
            Responses(own[:-1].T, np.tile(flat[:-1], (len(pixels), 1)), level=own[-1] / flat[-1])
            for own, flat in zip(products, totals)
        ]

    def _weights(self, sites: list[Laid], rows: range) -> Floats:
        """Return a row for each site's channels and then for its level, zero on hidden pixels."""
        channels, (slices, _, columns) = len(sites[0][0]), sites[0][1].shape
        weights = np.empty((len(sites), channels + 1, slices, len(rows), columns))
        for own, laid in zip(weights, sites):
            values, (down, across) = self._strip(*laid, rows)
            own[:-1], own[-1] = values, 1
            own[..., down, across] = 0
        return weights.reshape(len(sites) * (channels + 1), -1)


def _rings(channels: ChannelSet, region: Region) -> Rings | None:
    """Return the table of some square channels, if the region is large enough to repay it."""
    if not isinstance(channels, Family) or channels.name != "square":
        return None
    if prod(region.shape) < _FEWEST_FOR_RINGS:
        return None
    return _tabulate(channels, Region(region.shape, (0, 0, 0), region.step))


def _strip_of_channels(
    channels: ChannelSet, region: Region, rows: range
) -> tuple[Floats, tuple[Ints, Ints]]:
    """Return the channels over some rows, and which of those pixels are hidden."""
    rings = _rings(channels, region)
    values = rings.values(region.radii(rows)) if rings else channels.over(region, rows)
    return values, _hidden(region.visible(rows))


@lru_cache(maxsize=2)
def _tabulate(channels: Family, region: Region) -> Rings:
    """Tabulate each pixel's weight, as far out as a pixel can be from a centre in the region."""
    axes = slice(0 if region.shape[0] > 1 else 1, None)
    pixel = np.prod(region.step[axes])
    diagonal = hypot(*np.multiply(region.shape, region.step)[axes])
    return Rings.fit(lambda radius: pixel * channels.round(radius, region), channels.top, diagonal)


def _one_by_one(channels: ChannelSet, region: Region, patches: list[Floats]) -> Responses:
    """Return the responses to a few patches, from which their levels are taken beforehand."""
    rings, visible = _rings(channels, region), region.visible(_every(region))
    assert rings is not None
    down, across = _hidden(visible)
    count = region.shape[0] * (visible.size - len(down))
    levels = np.array([patch.sum() - patch[:, down, across].sum() for patch in patches]) / count
    raw = np.array([rings.responses(region, p, visible, k) for p, k in zip(patches, levels)])
    return Responses(raw, np.zeros(raw.shape), levels)


def _hidden(visible: Mask) -> tuple[Ints, Ints]:
    """Return the rows and columns of the hidden pixels."""
    return np.divmod(np.flatnonzero(~visible), visible.shape[1])


def _strips(channels: ChannelSet, region: Region) -> list[range]:
    """Cut a region's rows into strips whose channels fit in memory."""
    slices, _, columns = region.shape
    height = max(1, _STRIP_VALUES // ((len(channels) + 1) * slices * columns))
    return [_every(region)[top : top + height] for top in range(0, region.shape[1], height)]


def _every(region: Region) -> range:
    """Return all of a region's rows."""
    return range(region.shape[1])
