"""What the first reading of a study notes about each image, so that it can be scanned later."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...imaging.orientation import Turn
from ...imaging.scanning import ScanGeometry
from ...io.imagefile import ImageFile
from ...validation import Floats, Ints, Mask
from .channel_choice import ChannelChoice
from .headers import Axes, axes_of
from .rois import Roi
from .sources import read_whole


@dataclass(frozen=True, eq=False)
class SearchedImage:
    """One use of an image in a search.

    Attributes
    ----------
    file : ImageFile
    turn : Turn
        From the stored image to the one that the observer sees.
    counted_after_turn : bool
        Whether the table counts its pixels in the turned image.
    geometry : ScanGeometry
    mask : ndarray of bool, or None
        The candidate places in the turned image, if a file gives them.
    """

    file: ImageFile
    turn: Turn
    counted_after_turn: bool
    geometry: ScanGeometry
    mask: Mask | None
    index: int = 0
    flat_response: Any = None
    preview: Any = None

    def as_counted(self, point: Floats | Ints) -> tuple[float, ...]:
        """Return a point of the turned image as the table would state it."""
        if self.counted_after_turn:
            return tuple(point)
        return self.turn.order(
            Turn(reverse=self.turn.reverse).point(tuple(point), self.geometry.shape)
        )


class SearchedImages:
    """Collects a `SearchedImage` for each use of an image."""

    def __init__(self, choice: ChannelChoice) -> None:
        self.found: list[SearchedImage] = []
        self._choice, search = choice, choice.options.search
        self._mask = read_whole(Path(search), choice.options) if isinstance(search, str) else None
        if self._mask is not None:
            values = self._mask.values
            if not values.any() or (values < 0).any() or (values.all() and np.ptp(values) > 0):
                raise ValueError(
                    f"{search} is no mask of candidate places; it needs a positive value where the "
                    "observer may look, and 0 elsewhere"
                )
        self._turned: dict[Turn, Mask] = {}

    def add(self, file: ImageFile, axes: Axes, roi: Roi) -> None:
        """Note an image with these axes, whose lesion is measured in this roi."""
        orientations, target = self._choice.orientations, roi.target
        cropped, by_slice = roi.window is not None, self._choice.slice_by_slice
        geometry = ScanGeometry(
            roi.channels, roi.region, target.centre, target.shape, cropped, by_slice
        )
        mask = self._mask_for(axes)
        if mask is not None and mask.shape != geometry.shape:
            ours, theirs = (" x ".join(map(str, each)) for each in (geometry.shape, mask.shape))
            raise ValueError(
                f"its slices, rows and columns are {ours} but those of "
                f"{self._choice.options.search} are {theirs}; give a mask of the images' size"
            )
        turn = orientations.turn(axes)
        self.found.append(
            SearchedImage(file, turn, orientations.counted_after_turn, geometry, mask)
        )

    def _mask_for(self, axes: Axes) -> Mask | None:
        """A mask without an orientation of its own is counted as the table's centres are."""
        if self._mask is None:
            return None
        orientations = self._choice.orientations
        if axes and self._mask.orientation is not None:
            turn = orientations.turn(axes_of(self._mask))
        else:
            turn = Turn() if orientations.counted_after_turn else orientations.turn(axes)
        if turn not in self._turned:
            values = self._mask.values
            self._turned[turn] = turn.values(values.reshape(-1, *values.shape[-2:])) > 0
        return self._turned[turn]


def lend_centres(design: pd.DataFrame) -> pd.DataFrame:
    """Give the absent rows the present rows' centres in turn. With a mask they need none.

    The search ignores these centres, but the checks on the cases and the signals look at them.
    """
    design, centre = design.copy(), ["y", "x", "z"]
    for _, rows in design.groupby(["condition", "subensemble"]):
        absent, present = (rows[rows["truth"] == truth] for truth in (0, 1))
        design.loc[absent.index, centre] = np.resize(present[centre], (len(absent), 3))
        if present["size"].nunique() == 1:
            design.loc[absent.index, "size"] = absent["size"].fillna(present["size"].max())
    return design
