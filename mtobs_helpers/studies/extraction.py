"""Stream the images that a table names through the channels, opening each file once."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from math import isnan

import numpy as np
import pandas as pd
from tqdm import tqdm

from ..imaging.regions import Triple, span
from ..readers import limits
from ..readers.cells import Cells
from ..readers.imagefile import ImageFile
from ..readers.images import OpenImages, open_images
from ..validation import Floats
from .channel_choice import ChannelChoice, read_own_channels
from .framing import Place
from .headers import Orientations, PixelSizes, Spacing, axes_of
from .measuring import Slab, StudyMeasurer, Use
from .options import ReadOptions
from .places import GROUP, PLACE_COLUMNS, Places, read_places
from .previews import Preview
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
    guessed_bright : bool
        Whether a known signal was taken to be bright because nothing said.
    """

    previews: dict[tuple[str, str], Preview]
    places: pd.DataFrame
    sites: pd.DataFrame
    spacings: list[Spacing]
    units: dict[str, str]
    guessed_bright: bool


@dataclass(frozen=True, eq=False)
class Extraction:
    """The design with a row for each use of an image, and each one's features and sketch.

    `images` gains the columns image (its number within the row, from 0), source (equal for the
    same image of the same file) and match (what a pattern's wildcards stood for).
    """

    images: pd.DataFrame
    features: Floats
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
    for use in _uses(places.design, files):
        for file in files[use.row]:
            by_file[file].append(use)
    top = _top_frequency(cells, by_file, options)
    choice = ChannelChoice(options, top, Orientations(options), read_own_channels(options))
    measurer = StudyMeasurer(places, choice)

    positions = {id(each): {file: k for k, file in enumerate(each)} for each in files}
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

    if options.units == "mm" and not measurer.pixel_sizes.any_real:
        raise ValueError(
            f"{cells.name}: the headers give only the pixel size 1, which programs write when they "
            "know none; give --pixel-size, even if it is 1"
        )
    found = pd.DataFrame(records, columns=["use", "file", "index", "source", "match"])
    found = found.sort_values(["use", "file", "index"])
    found["image"] = found.groupby("use").cumcount()
    images = found.join(places.design, on="use").reset_index(drop=True)
    features, sketches = measurer.features(), np.array(measurer.sketches)
    return Extraction(
        images, features[found.index], sketches[found.index], _imaging(places, measurer)
    )


@contextmanager
def _blaming(cells: Cells, use: Use) -> Iterator[None]:
    """Put a row's number before whatever goes wrong with its image."""
    try:
        yield
    except ValueError as error:
        if str(error).startswith(f"{cells.name}, row "):
            raise
        raise cells.error(use.row, "image", str(error)) from None


def _uses(design: pd.DataFrame, files: list[dict[ImageFile, str]]) -> list[Use]:
    others = _other_lesions(design, files)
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
            ),
        )
        for row, signal in zip(design.itertuples(), signals)
    ]


def _other_lesions(
    design: pd.DataFrame, files: list[dict[ImageFile, str]]
) -> dict[tuple[str, str], tuple[Triple, ...]]:
    """Find the sub-ensembles at fixed places whose present images are the same images."""
    together: dict[object, dict[tuple[str, str], Triple]] = defaultdict(dict)
    for group, rows in design.groupby(GROUP):
        place = rows[["y", "x", "size"]].fillna(0).drop_duplicates()
        if len(place) == 1:
            present = rows[rows["truth"] == 1]
            images = frozenset(file for row in present["row"] for file in files[row])
            y, x, size = place.iloc[0].tolist()
            together[group[0], images, frozenset(present["z"].dropna().round())][group] = y, x, size
    return {
        group: tuple(sorted({other for other in lesions.values() if other[:2] != place[:2]}))
        for lesions in together.values()
        for group, place in lesions.items()
    }


def _top_frequency(
    cells: Cells, by_file: dict[ImageFile, list[Use]], options: ReadOptions
) -> float:
    """Return the highest band edge: by default, the most that the coarsest pixels can hold."""
    if options.known_signal:
        needed = options.observer == "npwe" and not options.eye_peak
    else:
        needed = options.channels in ("square", "dog", "gabor")
    coarsest, sizes = 0.0, PixelSizes(options)
    if options.units == "mm" and needed:
        for file, uses in by_file.items():
            with _blaming(cells, uses[0]), open_images(file) as images:
                first = images.read(0, range(1) if len(images.shape) == 3 else None)
                for use in uses:
                    if spacing := sizes.spacing(first, use.pixel_size, images.default_spacing):
                        coarsest = max(coarsest, *spacing[1:])
    most = 0.5 / (coarsest or 1)
    if needed and options.top_frequency and options.top_frequency > 1.001 * most:
        raise ValueError(
            f"top_frequency is {options.top_frequency:g}, but the pixels hold only {most:.4g} "
            f"cycles per {options.unit}"
        )
    return options.top_frequency or most


def _measure_file(
    cells: Cells, file: ImageFile, uses: list[Use], measurer: StudyMeasurer
) -> Iterator[tuple[Use, int]]:
    """Measure each image of a file for each of its uses, and yield the use and the image."""
    with _blaming(cells, uses[0]), open_images(file) as images:
        by_slices: dict[range | None, list[Use]] = defaultdict(list)
        backwards = _counted_backwards(images, measurer.orientations)
        for use in uses:
            with _blaming(cells, use):
                slices = _slices(images, use.place, measurer.choice.options.slices, backwards)
            by_slices[slices].append(use if slices else _without_slice(use))
        for index in range(images.count):
            for slices in sorted(by_slices, key=lambda slices: slices.start if slices else 0):
                slab = Slab(images.read(index, slices), images)
                for use in by_slices[slices]:
                    with _blaming(cells, use):
                        measurer.add(use, slab)
                    yield use, index


def _without_slice(use: Use) -> Use:
    return use if use.place.z is None else replace(use, place=replace(use.place, z=None))


def _counted_backwards(images: OpenImages, orientations: Orientations) -> bool:
    """Say whether the table numbers a volume's slices from the other end."""
    if len(images.shape) == 2 or not orientations.counted_after_turn:
        return False
    return orientations.turn(axes_of(images.read(0, range(1)))).reverse[0]


def _slices(images: OpenImages, place: Place, count: int, backwards: bool) -> range | None:
    """Return the stored slices of a volume that the observer sees, or None for a 2-D image."""
    if len(images.shape) == 2:
        if count > 1:
            raise ValueError("--slices needs volumes; give the layout 'volume' or 'volumes'")
        if place.sites and place.z is not None:
            raise ValueError(f"it is 2-D but {place.sites} is a volume; give a 2-D file of sites")
        return None
    depth = images.shape[0]
    if place.z is None and depth == 1 == count:
        return range(1)
    if place.z is None or not 0 <= place.z <= depth - 1:
        raise ValueError(
            f"{images.file.path}: a volume needs the signal's slice, 0 to {depth - 1}, in a "
            "column 'slice'"
        )
    slices = span(place.z, count)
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
    unsaid = (design["signal"] == "") & ~(design["contrast"] < 0)
    return Imaging(
        previews=measurer.previews.of,
        places=fixed,
        sites=places.sites,
        spacings=list(measurer.pixel_sizes.seen) if measurer.pixel_sizes.any_real else [],
        units=measurer.grey_scales.units,
        guessed_bright=options.known_signal and not measurer.choice.own and bool(unsaid.any()),
    )
