"""The uses of a study's images: each row of the table, for each of its sub-ensembles."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...imaging.image import Image
from ...imaging.regions import Triple
from ...io.cells import Cells
from ...io.imagefile import ImageFile
from ...validation import Floats
from .headers import Axes, axes_of
from .places import GROUP, Group


@dataclass(frozen=True)
class Place:
    """A signal as the table states it.

    `sites` is the file that it was found in, if any; its size is then in pixels. `others` has the
    row, column and size (0 if unknown) of the other lesions in the same present images, and
    `same_signal` those of the others that name the same signal. `slice_from_sites` says that `z`
    is counted in the file of sites, and not given by the table.
    """

    group: Group
    y: float
    x: float
    z: float | None
    size: float | None
    sites: str
    signal: str
    others: tuple[Triple, ...] = field(compare=False)
    same_signal: tuple[Triple, ...] = field(default=(), compare=False)
    slice_from_sites: bool = False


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
    """The slices of one image that an observer sees: as stored, and as turned `values`."""

    #: Counts the slabs of a study.
    number: int
    image: Image
    values: Floats
    #: The lesions that the table puts in these slices.
    lesions: frozenset[Place]

    @cached_property
    def axes(self) -> Axes:
        """The stored orientation."""
        return axes_of(self.image)


@contextmanager
def blaming(cells: Cells, use: Use) -> Iterator[None]:
    """Put a row's number before whatever goes wrong with its image."""
    try:
        yield
    except ValueError as error:
        if str(error).startswith(f"{cells.name}, row "):
            raise
        raise cells.error(use.row, "image", str(error)) from None


def list_uses(design: pd.DataFrame, files: list[dict[ImageFile, str]], slices: int) -> list[Use]:
    """Return a `Use` for each row of `Places.design`, given the files of each row of the table."""
    others = _other_lesions(design, slices, "row", lambda rows: _stored(rows, files))
    named = design[~design["signal"].isin(["", "bright", "dark"])]
    same_signal = _other_lesions(named, slices, "signal", lambda names: (names[0], set()))

    @cache
    def place(group: Group, y: float, x: float, z: float, size: float, *more: Any) -> Place:
        sites, signal, from_sites = more
        lesions = others.get(group, ()), same_signal.get(group, ())
        return Place(group, y, x, z, size, sites, signal, *lesions, from_sites)

    dark = (design["contrast"] < 0) & (design["signal"] == "")
    stated = design.assign(signal=design["signal"].mask(dark, "dark")).astype(object)
    columns = stated[["y", "x", "z", "size", "sites", "signal", "slice_from_sites"]]
    groups = zip(stated["condition"], stated["subensemble"])
    places = map(place, groups, *columns.where(columns.notna(), None).to_numpy().T)
    return list(
        map(Use, design.index, design["row"], design["truth"], design["pixel_size"], places)
    )


def _stored(rows: np.ndarray, files: list[dict[ImageFile, str]]) -> tuple[Hashable, set[int]]:
    """Return the files of some rows, and the slices that the rows choose from them, if any."""
    own = [file for row in rows for file in files[row]]
    whole = frozenset(replace(file, slices=None) if file.slices else file for file in own)
    return whole, {index for file in own for index in file.slices or ()}


def _other_lesions(
    design: pd.DataFrame,
    slices: int,
    column: str,
    shared: Callable[[np.ndarray], tuple[Hashable, set[int]]],
) -> dict[Group, tuple[Triple, ...]]:
    """Find the sub-ensembles at fixed places whose present rows have the same `shared` column.

    In a volume, a lesion counts if the slices that the observer sees come within its size of it.
    In a stack, it counts unless the two sub-ensembles choose slices that have none in common.
    """
    together: dict[object, list[tuple[Group, Triple, float, float, set[int]]]] = defaultdict(list)
    stated = design[["y", "x", "size"]].fillna(0).to_numpy()
    truth, z, labels = (each.to_numpy() for each in (design["truth"], design["z"], design[column]))
    for group, rows in design.groupby(GROUP).indices.items():
        if (stated[rows] == stated[rows[0]]).all():
            present = rows[truth[rows] == 1]
            depths, (y, x, size) = np.nan_to_num(z[present]), stated[rows[0]].tolist()
            key, chosen = shared(labels[present])
            lesion = group, (y, x, size), float(depths.min()), float(depths.max()), chosen
            together[group[0], key].append(lesion)
    found = {}
    for lesions in together.values():
        for group, place, first, last, ours in lesions:
            near = {
                other
                for _, other, low, high, theirs in lesions
                if other[:2] != place[:2] and max(low - last, first - high) <= other[2] + slices / 2
                if not ours or not theirs or ours & theirs
            }
            found[group] = tuple(sorted(near))
    return found
