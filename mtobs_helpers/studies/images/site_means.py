"""The running means of a study's images, kept in bounded memory."""

from dataclasses import dataclass
from math import ceil, sqrt

import numpy as np
import pandas as pd

from ...imaging.means import ClassMeans, overlap
from ...validation import Floats
from .places import GROUP, Group

#: Images are averaged in blocks, so that all of a study's means have about this many pixels.
_WHOLE_PIXELS = 3_000_000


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

    def in_pixels(
        self, values: Floats, shape: tuple[int, ...], corner: tuple[int, int], beyond: float
    ) -> Floats:
        """Lay one value for each block over an image, the reverse of `add`."""
        pixels = values.repeat(self.block, axis=0).repeat(self.block, axis=1)
        image = np.full(shape, beyond)
        source, inside = overlap(shape, pixels.shape, corner)
        image[source] = pixels[inside]
        return image


class Fields:
    """Hands out the fields. Sub-ensembles with one place share one, if they share their images."""

    def __init__(self, design: pd.DataFrame) -> None:
        groups = design.groupby(GROUP)
        #: Whether each sub-ensemble has its signal at one place.
        self.fixed = (groups[["y", "x", "z"]].nunique(dropna=False).max(axis=1) == 1).to_dict()
        depths = groups["z"].first().fillna(0).round()
        self._keys = {
            group: hash((*rows["files"], *rows["truth"], depths[group]))
            if self.fixed[group]
            else group
            for group, rows in groups
        }
        self._shared: dict[object, Field] = {}
        self._side = min(512, max(32, sqrt(_WHOLE_PIXELS / len(set(self._keys.values())))))

    def of(self, group: Group, shape: tuple[int, ...], side: int) -> Field:
        """Return the field for images of this shape or, if centres vary, a new one of this side."""
        if self._keys[group] in self._shared:
            return self._shared[self._keys[group]]
        rows, columns = shape if self.fixed[group] else (side, side)
        block = min(ceil(max(rows, columns) / self._side), min(shape) // 2 or 1)
        field = Field(ClassMeans((rows // block, columns // block)), block)
        if self.fixed[group]:
            self._shared[self._keys[group]] = field
        return field
