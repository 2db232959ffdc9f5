"""Running means of a study's images, to show and to check that the signals are where stated."""

from dataclasses import dataclass, field
from math import ceil, sqrt

import numpy as np
import pandas as pd

from ..imaging.channel_sets import ChannelSet
from ..imaging.means import ClassMeans, Sighting, overlap, sight, smoothing_for
from ..imaging.regions import Region
from ..validation import Floats
from .places import GROUP

#: The side of the pictures that show what lies around a signal.
PREVIEW_SIDE = 65
_WINDOW = (PREVIEW_SIDE, PREVIEW_SIDE)
#: Whole images are averaged in blocks, so that all of a study's means have about this many pixels.
_WHOLE_PIXELS = 3_000_000
#: Backgrounds differ clearly from this many standard errors.
_CLEAR_GAP = 7


@dataclass(frozen=True, eq=False)
class WholeMeans:
    """The means of whole images, averaged over square blocks of `block` pixels."""

    means: ClassMeans
    block: int

    @property
    def grid(self) -> tuple[int, ...]:
        """The numbers of blocks down and across, and their side."""
        return *self.means.shape, self.block

    def add(self, truth: int, image: Floats) -> None:
        """Count one more image."""
        if self.block > 1:
            for _ in range(2):
                whole_blocks = image[: len(image) // self.block * self.block]
                image = whole_blocks.reshape(-1, self.block, image.shape[1]).mean(axis=1).T
        self.means.add(truth, image)

    def position(self, pixel: float) -> float:
        """Return where a row or column of the images is among the blocks."""
        return (pixel + 0.5) / self.block - 0.5


@dataclass(frozen=True, eq=False)
class Preview:
    """One sub-ensemble's signal.

    Attributes
    ----------
    around : ClassMeans or None
        Of the surroundings, with each image's centre on the middle pixel. It is None if they can
        be cut out of `whole`.
    whole : WholeMeans or None
        Of the whole images, if the signal is at the same place in all.
    centre : (float, float)
        Its row and column in the first image.
    size : float or None
        Its diameter there, in pixels.
    channel_set, region
        The channels of that image, and where they were laid.
    borders : (list of float, list of float)
        The mean value along the border of each absent and each present image's surroundings.
    """

    around: ClassMeans | None
    whole: WholeMeans | None
    centre: tuple[float, float]
    size: float | None
    channel_set: ChannelSet
    region: Region
    borders: tuple[list[float], list[float]] = field(default_factory=lambda: ([], []))

    @property
    def surroundings(self) -> ClassMeans:
        """The means around the signal."""
        if self.around is not None:
            return self.around
        assert self.whole is not None
        return self.whole.means.window(_WINDOW, _corner(self.centre))

    @property
    def means(self) -> Floats:
        """The mean absent and present surroundings; NaN beyond the images' edges."""
        return self.surroundings.means

    @property
    def difference(self) -> Floats:
        """The mean present surroundings minus the mean absent ones, smoothed."""
        return self.surroundings.difference(smoothing_for(self.size))

    @property
    def channels(self) -> Floats:
        """The channels in the middle slice, on the pixels of the surroundings."""
        source, inside = overlap(self.region.shape[1:], _WINDOW, _corner(self.region.centre[1:]))
        rows = range(source[0].start, source[0].stop)
        values = self.channel_set.over(self.region, rows) * self.region.visible(rows)
        channels = np.zeros((len(values), *_WINDOW))
        channels[:, *inside] = values[:, self.region.shape[0] // 2, :, source[1]]
        return channels

    @property
    def background_gap(self) -> float:
        """How much brighter the present images are far from the signal; 0 unless that is clear."""
        absent, present = map(np.array, self.borders)
        if min(len(absent), len(present)) < 4:
            return 0.0
        gap = present.mean() - absent.mean()
        se = np.sqrt(absent.var(ddof=1) / len(absent) + present.var(ddof=1) / len(present))
        # A gap of less than the spread between images moves no AUC by much.
        spread = np.sqrt((absent.var() + present.var()) / 2)
        return float(gap) if abs(gap) > max(_CLEAR_GAP * se, spread / 2) else 0.0

    def sighting(self, neighbours: list["Preview"]) -> Sighting:
        """Look for the signal. `neighbours` are the other lesions of the condition."""
        if self.whole is None:
            middle = np.subtract(self.centre, _corner(self.centre)).tolist()
            return sight(self.surroundings, (middle[0], middle[1]), self.size)
        whole = self.whole

        def among_blocks(lesion: Preview) -> tuple[float, float, float | None]:
            y, x = map(whole.position, lesion.centre)
            return y, x, lesion.size and lesion.size / whole.block

        y, x, size = among_blocks(self)
        others = [among_blocks(each) for each in neighbours if each.whole is whole]
        found = sight(whole.means, (y, x), size, others)
        if found.shift is None:
            return found
        down, across = found.shift
        return Sighting(found.verdict, found.strength, (down * whole.block, across * whole.block))


def _corner(centre: tuple[float, ...]) -> tuple[int, int]:
    return round(centre[0]) - PREVIEW_SIDE // 2, round(centre[1]) - PREVIEW_SIDE // 2


class Previews:
    """Collects a `Preview` for each sub-ensemble of each condition."""

    def __init__(self, design: pd.DataFrame) -> None:
        self.of: dict[tuple[str, str], Preview] = {}
        #: For each sub-ensemble with one place, its files. Those with the same share means.
        self._rows = {
            group: hash((*rows["files"], *rows["truth"]))
            for group, rows in design.groupby(GROUP)
            if len(rows[["y", "x", "z"]].drop_duplicates()) == 1
        }
        self._depths = design.groupby(GROUP)["z"].first().fillna(0).round().to_dict()
        self._wholes: dict[tuple[int, float], WholeMeans] = {}
        self._last: object = None
        self._last_added: set[WholeMeans] = set()
        groups = len({(rows, self._depths[group]) for group, rows in self._rows.items()})
        self._side = min(512, max(32, sqrt(_WHOLE_PIXELS / max(groups, 1))))

    def start(
        self,
        group: tuple[str, str],
        plane: Floats,
        centre: tuple[float, float],
        channels: ChannelSet,
        region: Region,
    ) -> None:
        """Begin a sub-ensemble's preview at its first image."""
        whole = None
        if group in self._rows:
            key = self._rows[group], self._depths[group]
            if key not in self._wholes:
                block = min(ceil(max(plane.shape) / self._side), min(plane.shape))
                shape = plane.shape[0] // block, plane.shape[1] // block
                self._wholes[key] = WholeMeans(ClassMeans(shape), block)
            whole = self._wholes[key]
        size = region.size and region.size / sqrt(region.step[1] * region.step[2])
        around = None if whole and whole.block == 1 else ClassMeans(_WINDOW)
        self.of[group] = Preview(around, whole, centre, size, channels, region)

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
        near = plane[overlap(plane.shape, _WINDOW, _corner(centre))[0]]
        border = np.concatenate([near[0], near[-1], near[:, 0], near[:, -1]])
        preview.borders[truth].append(border.sum() / len(border))
        if identity != self._last:
            self._last, self._last_added = identity, set()
        if preview.whole is not None and preview.whole not in self._last_added:
            self._last_added.add(preview.whole)
            preview.whole.add(truth, plane)
