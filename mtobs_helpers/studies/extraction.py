"""Stream the images that a table names through the channels."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import ndimage
from tqdm import tqdm

from ..readers import limits
from ..readers.cells import Cells
from ..readers.images import ImageFile, open_images
from ..validation import Floats
from .options import ReadOptions

IMAGE_COLUMNS = ("image", "row", "column", "slice", "size", "layout", "axes")
_PLACE = ["y", "x", "z", "size"]
#: The side of the pictures that show what lies around the signal.
_PREVIEW = 65


@dataclass(eq=False)
class Preview:
    """The surroundings of one sub-ensemble's signal, with its centre in the middle pixel."""

    #: The channels of its first image, shape (channels, side, side).
    channels: Floats
    #: The SD, in pixels, of the smoothing that brings a faint signal out of the difference.
    smoothing: float
    _sums: Floats = field(default_factory=lambda: np.zeros((2, _PREVIEW, _PREVIEW)))
    _counts: Floats = field(default_factory=lambda: np.zeros((2, _PREVIEW, _PREVIEW)))

    def add(self, truth: int, image: Floats, centre: tuple[float, float]) -> None:
        """Count one more image."""
        inside, source = _overlap(image.shape, centre)
        self._sums[truth][inside] += image[source]
        self._counts[truth][inside] += 1

    @property
    def means(self) -> Floats:
        """The mean absent and present image; NaN beyond the images' edges."""
        return self._sums / np.where(self._counts > 0, self._counts, np.nan)

    @property
    def difference(self) -> Floats:
        """The mean present image minus the mean absent one, smoothed."""
        absent, present = self.means
        smooth = ndimage.gaussian_filter(np.nan_to_num(present - absent), self.smoothing)
        return np.where(np.isnan(present - absent), np.nan, smooth)


def _overlap(shape: tuple[int, ...], centre: tuple[float, float]) -> tuple[Any, Any]:
    """Return the part of a preview that an image covers, and that part of the image."""
    inside, source = [], []
    for size, middle in zip(shape, centre):
        start = round(middle) - _PREVIEW // 2
        low, high = max(start, 0), min(start + _PREVIEW, size)
        inside.append(slice(low - start, high - start))
        source.append(slice(low, high))
    return tuple(inside), tuple(source)


def _places(cells: Cells, design: pd.DataFrame) -> pd.DataFrame:
    """Add the signal's centre and size. A shared row takes what it lacks from each sub-ensemble."""
    values = cells.floats(["row", "column", "slice", "size"], optional=True)[design["row"]]
    design = design.assign(**dict(zip(_PLACE, values.T)))
    own = (
        design[_PLACE].mask(design["shared"]).groupby([design["condition"], design["subensemble"]])
    )
    common = own.transform("min").where(own.transform("min") == own.transform("max"))
    design[_PLACE] = design[_PLACE].fillna(common.where(design["shared"]))
    centre = "give the signal's centre in the columns 'row' and 'column', in pixels from 0"
    for name, bad, problem in (
        ("row", design["y"].isna(), centre),
        ("column", design["x"].isna(), centre),
        ("slice", design["z"] % 1 > 0, "give a whole number, counted from 0"),
        ("size", design["size"] <= 0, "give a positive diameter in pixels"),
    ):
        if bad.any():
            raise cells.error(design["row"][bad.idxmax()], name, problem)
    return design


def _refuse_telling_places(cells: Cells, design: pd.DataFrame, options: ReadOptions) -> None:
    """Channels that differ between the classes would give the truth away."""
    checks = [(["size"], "size", "give both the same")]
    if options.window is None:
        remedy = "give both the same, or a crop if the absent regions lie elsewhere on purpose"
        checks.append((["y", "x"], "row", remedy))
    for _, rows in design.groupby(["condition", "subensemble"]):
        for columns, name, remedy in checks:
            absent, present = (
                set(rows.loc[rows["truth"] == t, columns].dropna().itertuples(index=False))
                for t in (0, 1)
            )
            if absent.isdisjoint(present) and min(len(absent), len(present)) == 1:
                what = "size" if name == "size" else "centre"
                problem = f"absent and present rows have a different {what}; {remedy}"
                raise cells.error(rows["row"].iloc[-1], name, problem)


def _files(cells: Cells, options: ReadOptions) -> list[ImageFile]:
    files, slices = [], cells.text("slice")
    for row, (name, layout, axes) in enumerate(zip(*map(cells.text, ("image", "layout", "axes")))):
        layout, axes = (layout or options.layout).lower(), (axes or options.axes).lower()
        if not name:
            raise cells.error(row, "image", "the cell is empty; name a file")
        if layout not in ("", "stack", "volume"):
            raise cells.error(row, "layout", f"{layout!r} is neither 'stack' nor 'volume'")
        if "".join(sorted(axes)) not in ("", "xy", "xyz"):
            raise cells.error(row, "axes", f"{axes!r} is not an order of the letters z, y and x")
        if slices[row] and layout == "stack":
            raise cells.error(row, "slice", "a stack has no slice; clear it, or say 'volume'")
        files.append(ImageFile(cells.path.parent / name.replace("\\", "/"), layout, axes))
    return files


def _planes(file: ImageFile, slice_index: int | None) -> Iterator[Floats]:
    """Yield every image of a stack, or the slice of a volume that holds the signal."""
    with open_images(file) as images:
        if len(images.shape) == 2:
            for index in range(images.count):
                yield images.read(index).values
        elif slice_index is not None and 0 <= slice_index < images.shape[0]:
            yield images.read(0, range(slice_index, slice_index + 1)).values[0]
        else:
            raise ValueError(
                f"{file.path}: a volume needs the signal's slice, 0 to {images.shape[0] - 1}, "
                "in a column 'slice'"
            )


class _Extractor:
    """Turns images into features, and keeps running sums for the previews."""

    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self.shape: tuple[int, ...] | None = None
        self.previews: dict[tuple[str, str], Preview] = {}
        self.channels = lru_cache(maxsize=16)(self._channels)

    def _channels(
        self, shape: tuple[int, int], centre: tuple[float, float], size: float
    ) -> tuple[Floats, Floats]:
        channels = self.options.channels_for(shape, centre, size or np.nan)
        return channels, channels.sum(axis=(1, 2))

    def _cut(self, image: Floats, y: float, x: float) -> tuple[Floats, tuple[float, float]]:
        window = self.options.window
        if window is None:
            self.shape = self.shape or image.shape
            if image.shape != self.shape:
                raise ValueError(
                    f"its size is {image.shape} but earlier images are {self.shape}; "
                    "make them equal, or give a crop that fits them all"
                )
            return image, (y, x)
        top, left = (int(np.ceil(c - n / 2)) for c, n in zip((y, x), window))
        if (
            min(top, left) < 0
            or top + window[0] > image.shape[0]
            or left + window[1] > image.shape[1]
        ):
            raise ValueError(
                f"a crop of {window[0]} x {window[1]} around ({y:g}, {x:g}) goes past the edge of "
                f"the {image.shape[0]} x {image.shape[1]} image; check the centre or crop less"
            )
        return image[top : top + window[0], left : left + window[1]], (y - top, x - left)

    def measure(self, image: Floats, use: Any) -> tuple[Floats, Floats, float]:
        """Return the features, the channels' response to a flat image, and the mean level."""
        patch, centre = self._cut(image, use.y, use.x)
        channels, flat = self.channels(patch.shape, centre, float(np.nan_to_num(use.size)))
        key = use.condition, use.subensemble
        if key not in self.previews:
            blank = np.zeros((len(channels), _PREVIEW, _PREVIEW))
            self.previews[key] = Preview(blank, np.fmax(1.5, use.size / 4))
            inside, source = _overlap(patch.shape, centre)
            self.previews[key].channels[:, *inside] = channels[:, *source]
        self.previews[key].add(use.truth, patch, centre)
        return channels.reshape(len(channels), -1) @ patch.ravel(), flat, patch.mean()


def extract_features(
    cells: Cells, design: pd.DataFrame, options: ReadOptions, progress: bool
) -> tuple[pd.DataFrame, Floats, dict[tuple[str, str], Preview]]:
    """Return the design with a row for each image, their features, and the previews."""
    design, files, extractor = _places(cells, design), _files(cells, options), _Extractor(options)
    _refuse_telling_places(cells, design, options)
    uses = defaultdict(list)
    for use in design.itertuples():
        known = files[use.row].layout == "volume" and not np.isnan(use.z)
        uses[files[use.row], int(use.z) if known else None].append(use)
    measured = {}
    for source, group in tqdm(
        uses.items(), "Reading", unit="file", leave=False, disable=not progress
    ):
        use = group[0]
        try:
            for number, image in enumerate(_planes(*source)):
                for use in group:
                    measured[use.Index, number] = extractor.measure(image, use)
                use = group[0]  # a fault in the file itself belongs to the first row that names it
                if len(measured) > limits.ROWS:
                    raise ValueError(f"the study has more than {limits.ROWS:,} images, the limit")
        except ValueError as error:
            raise cells.error(use.row, "image", str(error)) from None
    order = sorted(measured)
    rows, numbers = np.transpose(order)
    images = design.iloc[rows].assign(image=numbers).reset_index(drop=True)
    features, flat, level = (np.array(values) for values in zip(*map(measured.__getitem__, order)))
    # Channels at different centres answer a flat image differently. Without this correction the
    # arbitrary zero of the grey scale would turn those differences into noise.
    for members in images.groupby("condition").indices.values():
        features[members] -= level[members].mean() * (flat[members] - flat[members[0]])
    return images, features, extractor.previews
