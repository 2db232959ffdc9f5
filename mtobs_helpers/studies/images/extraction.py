"""Stream the images that a table names through the channels, opening each file once."""

import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import isnan

import numpy as np
import pandas as pd
from tqdm import tqdm

from ...imaging.matched_filter import CentreCheck
from ...imaging.regions import Triple, span
from ...io import limits
from ...io.cells import Cells
from ...io.imagefile import ImageFile
from ...io.images import OpenImages, open_images
from ...validation import Floats
from ..options import ReadOptions
from .bands import choose_bands
from .centre_checks import check_centres
from .channel_choice import ChannelChoice, read_own_channels
from .headers import Axes, Orientations, Spacing, axes_of
from .measuring import Slab, StudyMeasurer, Use, blaming
from .places import GROUP, PLACE_COLUMNS, Places, read_places
from .previews import Preview
from .rois import Place
from .sources import FILE_COLUMNS, row_files

IMAGE_COLUMNS = ("image", *PLACE_COLUMNS, *FILE_COLUMNS)


@dataclass(frozen=True, eq=False)
class Imaging:
    """What was learnt from a study's images, besides their features.

    Attributes
    ----------
    previews : dict
        A `Preview` for each (condition, sub-ensemble), whose labels are text.
    places : pandas.DataFrame
        For each of those, the row, column, slice, size and contrast; NaN if varying or unknown.
    sites : pandas.DataFrame
        What the files of sites showed, if there were any.
    spacings : list of (float or None, float, float)
        The distances between slices, rows and columns that were met, in mm.
    units : dict
        The unit of the values, for each condition whose files name one.
    guessed_signs : dict
        "bright" or "dark", for each (condition, sub-ensemble) whose known signal is a disc of a
        sign that the user did not state.
    sham_centres : dict
        The row and column of the sham site, for each (condition, sub-ensemble) with a fixed one.
    """

    previews: dict[tuple[str, str], Preview]
    places: pd.DataFrame
    sites: pd.DataFrame
    spacings: list[Spacing]
    units: dict[str, str]
    guessed_signs: dict[tuple[str, str], str]
    sham_centres: dict[tuple[str, str], tuple[float, float]]

    @cached_property
    def centre_checks(self) -> dict[tuple[str, str], CentreCheck]:
        """Whether each (condition, sub-ensemble) shows its signal at the stated centre."""
        return check_centres(self.previews)


@dataclass(frozen=True, eq=False)
class Extraction:
    """The design with a row for each use of an image, and each one's features and sketch.

    `images` gains the columns image (its number within the row, from 0), source (equal for the
    same image of the same file) and match (what a pattern's wildcards stood for). For a search it
    also gains searched, which says how to scan the image.

    `features` are those of the images as they are, and `levelling` is what brings the absent ones
    level with the present ones. `at_shams` has the levelled features at the sham sites, or NaN.
    """

    images: pd.DataFrame
    features: Floats
    at_shams: Floats
    levelling: Floats
    sketches: Floats
    imaging: Imaging


def extract_features(
    cells: Cells, design: pd.DataFrame, options: ReadOptions, progress: bool
) -> Extraction:
    """Read and measure every image of a study."""
    places, files = read_places(cells, design, options), row_files(cells, options)
    # Rows that name the same files are given the same object, which so identifies them.
    places.design["files"] = [id(files[row]) for row in places.design["row"]]
    by_file: dict[ImageFile, list[Use]] = defaultdict(list)
    for use in _uses(places.design, files, options.slices):
        for file in files[use.row]:
            by_file[file].append(use)
    top, count = choose_bands(cells, by_file, options)
    choice = ChannelChoice(options, top, count, Orientations(options), read_own_channels(options))
    measurer = StudyMeasurer(places, choice)

    distinct = {id(each): each for each in files}
    positions = {key: {file: k for k, file in enumerate(each)} for key, each in distinct.items()}
    sources: dict[object, int] = {}
    records = []
    for file in tqdm(by_file, "Reading", unit="file", leave=False, disable=not progress):
        identity = os.path.normpath(file.path), file.array_name
        for use, index in _measure_file(cells, file, by_file[file], measurer):
            source = sources.setdefault((identity, index), len(sources))
            named = files[use.row]
            records.append((use.index, positions[id(named)][file], index, source, named[file]))
            if len(records) > limits.ROWS:
                problem = f"the study has more than {limits.ROWS:,} images, the limit"
                raise cells.error(use.row, "image", problem)

    choice.refuse_other_pixels(
        list(measurer.pixel_sizes.seen) if measurer.pixel_sizes.any_real else []
    )
    if options.units == "mm" and not measurer.pixel_sizes.any_real:
        raise ValueError(
            f"{cells.name}: the headers give only the pixel size 1, which programs write when they "
            "know none; give --pixel-size, even if it is 1"
        )
    found = pd.DataFrame(records, columns=["use", "file", "index", "source", "match"])
    found = found.sort_values(["use", "file", "index"])
    found["image"] = found.groupby("use").cumcount()
    images = found.join(places.design, on="use").reset_index(drop=True)
    features, at_shams = (each[found.index] for each in measurer.features())
    groups = list(zip(*(images[name] for name in GROUP)))
    previews, absent = measurer.previews, 1 - images[["truth"]].to_numpy()
    lifts, sham_lifts = measurer.levelling(previews.of), measurer.levelling(previews.controls)
    levelling = absent * [lifts[key] for key in groups]
    at_shams += absent * [sham_lifts.get(key, np.nan * lifts[key]) for key in groups]
    if measurer.looks:
        images["searched"] = [
            replace(
                measurer.looks.found[k],
                index=index,
                flat_response=measurer.flat_responses[key],
                preview=previews.of[key],
            )
            for k, index, key in zip(found.index, found["index"], groups)
        ]
    sketches = np.array(measurer.sketches)[found.index]
    return Extraction(images, features, at_shams, levelling, sketches, _imaging(places, measurer))


def _uses(design: pd.DataFrame, files: list[dict[ImageFile, str]], slices: int) -> list[Use]:
    others = _other_lesions(
        design, slices, lambda rows: frozenset(file for row in rows["row"] for file in files[row])
    )
    named = design[~design["signal"].isin(["", "bright", "dark"])]
    same_signal = _other_lesions(named, slices, lambda rows: rows["signal"].iloc[0])
    dark = design["contrast"] < 0
    signals = design["signal"].mask(dark & (design["signal"] == ""), "dark")
    return [
        Use(
            index=row.Index,
            row=row.row,
            truth=row.truth,
            pixel_size=row.pixel_size,
            place=Place(
                group=(row.condition, row.subensemble),
                y=row.y,
                x=row.x,
                z=None if isnan(row.z) else row.z,
                size=None if isnan(row.size) else row.size,
                sites=row.sites,
                signal=signal,
                others=others.get((row.condition, row.subensemble), ()),
                same_signal=same_signal.get((row.condition, row.subensemble), ()),
                slice_from_sites=row.slice_from_sites,
            ),
        )
        for row, signal in zip(design.itertuples(), signals)
    ]


def _other_lesions(
    design: pd.DataFrame, slices: int, shared: Callable[[pd.DataFrame], Hashable]
) -> dict[tuple[str, str], tuple[Triple, ...]]:
    """Find the sub-ensembles at fixed places whose present rows have the same `shared`.

    In a volume, a lesion counts if the slices that the observer sees come within its size of it.
    """
    together: dict[object, list[tuple[tuple[str, str], Triple, float, float]]] = defaultdict(list)
    for group, rows in design.groupby(GROUP):
        if rows[["y", "x", "size"]].nunique(dropna=False).max() == 1:
            present = rows[rows["truth"] == 1]
            y, x, size = rows[["y", "x", "size"]].iloc[0].fillna(0).tolist()
            depths = present["z"].fillna(0)
            lesion = group, (y, x, size), float(depths.min()), float(depths.max())
            together[group[0], shared(present)].append(lesion)
    found = {}
    for lesions in together.values():
        for group, place, first, last in lesions:
            near = {
                other
                for _, other, low, high in lesions
                if other[:2] != place[:2] and max(low - last, first - high) <= other[2] + slices / 2
            }
            found[group] = tuple(sorted(near))
    return found


def _measure_file(
    cells: Cells, file: ImageFile, uses: list[Use], measurer: StudyMeasurer
) -> Iterator[tuple[Use, int]]:
    """Measure each image of a file for each of its uses, and yield the use and the image."""
    with blaming(cells, uses[0]), open_images(file) as images:
        by_slices: dict[range | None, list[Use]] = defaultdict(list)
        axes = axes_of(images.read(0, range(1))) if len(images.shape) == 3 else ()
        for use in uses:
            with blaming(cells, use):
                slices = _slices(images, axes, use.place, measurer)
            by_slices[slices].append(use if slices else _without_slice(use))
        lesions = {
            slices: frozenset(use.place for use in own if use.truth)
            for slices, own in by_slices.items()
        }
        for index in range(images.count):
            for slices in sorted(by_slices, key=lambda slices: slices.start if slices else 0):
                slab = Slab(images.read(index, slices), images, lesions[slices])
                for use in by_slices[slices]:
                    with blaming(cells, use):
                        measurer.add(use, slab)
                    yield use, index


def _without_slice(use: Use) -> Use:
    return use if use.place.z is None else replace(use, place=replace(use.place, z=None))


def _slices(images: OpenImages, axes: Axes, place: Place, measurer: StudyMeasurer) -> range | None:
    """Return the stored slices of a volume that the observer sees, or None for a 2-D image."""
    count = measurer.choice.options.slices
    if len(images.shape) == 2:
        if count > 1:
            raise ValueError("--slices needs volumes; give the layout 'volume' or 'volumes'")
        if place.slice_from_sites:
            raise ValueError(f"it is 2-D but {place.sites} is a volume; give a 2-D file of sites")
        return None
    depth = images.shape[0]
    if place.z is None and depth == 1 == count:
        return range(1)
    backwards = measurer.orientations.turn(axes).reverse[0]
    z = None if place.z is None else measurer.roi_finder.depth(place, images.shape, axes)
    if z is None or not 0 <= z <= depth - 1:
        raise ValueError(
            f"{images.file.path}: a volume needs the signal's slice, 0 to {depth - 1}, in a "
            "column 'slice'"
        )
    slices = span(z, count)
    if slices.start < 0 or slices.stop > depth:
        raise ValueError(
            f"{count} slices around slice {place.z:g} go past the end of its {depth}; use fewer"
        )
    return range(depth - slices.stop, depth - slices.start) if backwards else slices


def _imaging(places: Places, measurer: StudyMeasurer) -> Imaging:
    design, options = places.design, measurer.choice.options
    groups = design.groupby(GROUP, sort=False)[["y", "x", "z", "size", "contrast"]]
    fixed = groups.first().where(groups.nunique(dropna=False) == 1)
    fixed = fixed.set_axis(["row", "column", "slice", "size", "contrast"], axis=1)
    if places.site_images:
        fixed["size"] = [measurer.previews.of[group].region.size for group in fixed.index]
    fixed.loc[fixed[["row", "column"]].isna().any(axis=1), ["row", "column"]] = np.nan
    discs = options.known_signal and measurer.choice.own is None
    unsaid = design[(design["signal"] == "") & discs].drop_duplicates(GROUP)
    return Imaging(
        previews=measurer.previews.of,
        places=fixed,
        sites=places.sites,
        spacings=list(measurer.pixel_sizes.seen) if measurer.pixel_sizes.any_real else [],
        units=measurer.grey_scales.units,
        guessed_signs={
            (row.condition, row.subensemble): "dark" if row.contrast < 0 else "bright"
            for row in unsaid.itertuples()
        },
        sham_centres={
            key: each.centre for key, each in measurer.previews.controls.items() if each.fixed
        },
    )
