"""Pass a stream of patches through channels, in bounded memory."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..validation import Floats
from .channel_sets import ChannelSet
from .regions import Region

#: Channels are computed in strips of at most this many values, and the last few are kept.
_STRIP_VALUES = 2_000_000
_STRIPS_KEPT = 16


@dataclass(frozen=True, eq=False)
class Responses:
    """What the channels gave for some patches."""

    #: The dot products, shape (patches, channels).
    raw: Floats
    #: What the same channels give for an image of ones.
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
        self._waiting: dict[tuple[ChannelSet, Region], list[tuple[int, Floats]]] = defaultdict(list)
        self._done: list[tuple[list[int], Responses]] = []
        self._count = 0
        self._weights = lru_cache(_STRIPS_KEPT)(_visible_weights)

    def add(self, channels: ChannelSet, region: Region, patch: Floats) -> None:
        """Queue a patch of the region's shape."""
        self._waiting[channels, region].append((self._count, patch))
        self._count += 1

    def flush(self) -> None:
        """Measure the queued patches, and let go of them."""
        for (channels, region), queue in self._waiting.items():
            numbers = [number for number, _ in queue]
            patches = [patch for _, patch in queue]
            self._done.append((numbers, self._measure(channels, region, patches)))
        self._waiting.clear()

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
        sums = [self._weights(channels, region, rows).sum(1) for rows in _strips(channels, region)]
        return np.sum(sums, axis=0)[:-1]

    def _measure(self, channels: ChannelSet, region: Region, patches: list[Floats]) -> Responses:
        """Return the responses to patches that share their channels and region."""
        products = np.zeros((len(patches), len(channels) + 1))
        totals = np.zeros(len(channels) + 1)
        for rows in _strips(channels, region):
            weights = self._weights(channels, region, rows)
            pixels = np.array([patch[:, rows.start : rows.stop].ravel() for patch in patches])
            products += pixels @ weights.T
            totals += weights.sum(axis=1)
        return Responses(
            raw=products[:, :-1],
            flat=np.tile(totals[:-1], (len(patches), 1)),
            level=products[:, -1] / totals[-1],
        )


def with_level_channel(weights: Floats) -> Floats:
    """Append a channel of ones, which measures the grey level."""
    return np.concatenate([weights, np.ones_like(weights[:1])])


def _strips(channels: ChannelSet, region: Region) -> list[range]:
    """Cut a region's rows into strips whose channels fit in memory."""
    slices, rows, columns = region.shape
    height = max(1, _STRIP_VALUES // ((len(channels) + 1) * slices * columns))
    return [range(top, min(top + height, rows)) for top in range(0, rows, height)]


def _visible_weights(channels: ChannelSet, region: Region, rows: range) -> Floats:
    """Return the channels as rows of a matrix, with zeros on the hidden pixels."""
    weights = with_level_channel(channels.over(region, rows))
    weights *= region.visible(rows)
    return weights.reshape(len(weights), -1)
