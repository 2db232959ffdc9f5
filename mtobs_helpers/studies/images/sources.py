"""The image files that a table's rows name, one by one or by a pattern."""

from pathlib import Path

import pandas as pd

from ...imaging.image import Image
from ...io.cells import Cells, column_key
from ...io.imagefile import ImageFile
from ...io.images import open_images
from ...io.memory import NamedArray
from ...io.patterns import matching_files
from ...io.slice_ranges import meant_as_range, slice_range
from ..options import ReadOptions

#: The columns that say how a file is arranged. Each has an option that fills its empty cells.
FILE_COLUMNS = ("layout", "axes", "array_name", "raw_shape", "raw_type")


def slices_cells(cells: Cells, options: ReadOptions) -> set[str]:
    """Return what the column `slices` holds, unless it is a factor."""
    is_factor = "slices" in map(column_key, (*options.factors, options.dose))
    return set() if is_factor or not cells.has("slices") else set(cells.text("slices")) - {""}


def chooses_slices(cells: Cells, options: ReadOptions) -> bool:
    """Say whether the column `slices` has a range. Without any, it only describes the scans."""
    return any(map(meant_as_range, slices_cells(cells, options)))


def row_files(cells: Cells, options: ReadOptions) -> list[dict[ImageFile, str]]:
    """Return each row's files in order, with the text that the wildcards of a pattern stand for."""
    texts = {name: cells.text(name) for name in ("image", "slice", "slices", *FILE_COLUMNS)}
    known: dict[tuple[str, ...], dict[ImageFile, str]] = {}
    rows = []
    for row, name in enumerate(texts["image"]):
        if not name:
            raise cells.error(row, "image", "the cell is empty; name a file")
        settings = {key: texts[key][row] or getattr(options, key) for key in FILE_COLUMNS}
        if slices := texts["slices"][row]:
            settings["layout"] = settings["layout"] or "stack"
        if texts["slice"][row] and settings["layout"].lower() == "stack":
            problem = "a stack has no slice; say 'volume', or choose images in a column 'slices'"
            raise cells.error(row, "slice", problem)
        key = (name, slices, *settings.values())
        if key not in known:
            known[key] = _files(cells, row, name, slices, settings)
        rows.append(known[key])
    return rows


def _files(
    cells: Cells, row: int, name: str, slices: str, settings: dict[str, str]
) -> dict[ImageFile, str]:
    """Return the files that a row names, or an error that points to the faulty cell."""
    array = cells.arrays.get(name)
    paths = {Path(name): ""} if array else matching_files(cells.folder, name.replace("\\", "/"))
    if not paths:
        problem = f"no file matches {name!r}; patterns start from the table's folder"
        raise cells.error(row, "image", problem)
    try:
        chosen = slice_range(slices) if slices else None
        return {
            ImageFile(path, **settings, slices=chosen, array=array): text
            for path, text in paths.items()
        }
    except ValueError as error:
        faulty = (each for each in ("slices", *FILE_COLUMNS) if f"the {each} " in str(error))
        raise cells.error(row, next(faulty, "image"), str(error)) from None


def filled_in_cases(cells: Cells, images: pd.DataFrame) -> pd.Series:
    """Put each image's number for {n}, and what a pattern's wildcards stood for for {*}."""
    if not any("{" in case for case in images["case"].unique()):
        return images["case"]
    parts = zip(images["case"], images["image"], images["match"])
    cases = pd.Series(
        [case.replace("{n}", str(k + 1)).replace("{*}", match) for case, k, match in parts],
        dtype=object,
    )
    unmatched = images["case"].str.contains("{*}", regex=False) & (images["match"] == "")
    if unmatched.any():
        problem = "{*} needs a pattern such as scan_*.png in the column 'image'; write the label"
        raise cells.error(images["row"][unmatched.idxmax()], "case", problem)
    counted = images[images["case"].str.contains("{n}", regex=False) & (images["match"] != "")]
    starts = counted.groupby(["case", "match", "row"])["image"].min()
    shifted = starts.groupby(["case", "match"]).transform("min") != starts
    if shifted.any():
        _, match, row = shifted.idxmax()
        problem = (
            f"the file with {match!r} in its name has another number here than in another row, so "
            "{n} would pair the wrong images; write {*} for it, or supply the missing files"
        )
        raise cells.error(row, "case", problem)
    return cases


def read_whole(name: str, options: ReadOptions) -> Image:
    """Read a file or an array that is one image or one volume, such as a mask or a signal."""
    array = name if isinstance(name, NamedArray) else None
    if array is None and not Path(name).exists():
        raise ValueError(f"{name} does not exist; check the path")
    file = ImageFile(Path(name), "volume", options.axes.lower().replace("n", ""), array=array)
    with open_images(file) as images:
        return images.read(0)
