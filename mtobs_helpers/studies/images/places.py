"""Where each row's signal is: as the table says, or as a file of sites shows."""

from collections.abc import Callable
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from ...imaging.image import Image
from ...imaging.sites import Site, find_sites
from ...io.cells import Cells
from ..options import ReadOptions
from .sources import read_whole

PLACE_COLUMNS = ("row", "column", "slice", "size", "sites", "signal", "pixel_size")
GROUP = ["condition", "subensemble"]
#: The labels of a condition and of one of its sub-ensembles.
Group = tuple[str, str]
_PLACE = ["y", "x", "z", "size"]
#: A spot that is wider than this many pixels, and than half the image, is a phantom's body.
_WIDEST_LESION = 40
#: A faint spot of the opposite sign, centred within this many pixels of a lesion, is its ringing.
_RINGING_REACH = 4


@dataclass(frozen=True, eq=False)
class Places:
    """The signals of a study."""

    #: That of `read_design`, with a row for each site, and with the columns y, x, z, size, contrast
    #: and pixel_size (NaN where unknown), sites and signal (a file, or ""), and slice_from_sites.
    design: pd.DataFrame
    #: Each file of sites, by its name in the column "sites".
    site_images: dict[str, Image]
    #: What was found in them: file, site, row, column, slice, size (in pixels) and contrast.
    sites: pd.DataFrame


def read_places(
    cells: Cells,
    design: pd.DataFrame,
    options: ReadOptions,
    fill_in: Callable[[pd.DataFrame], pd.DataFrame],
) -> Places:
    """Give every use of a row its signal's centre and size. `fill_in` may add missing ones."""
    values = cells.floats(["row", "column", "slice", "size", "pixel_size"], optional=True)
    design = design.assign(**dict(zip([*_PLACE, "pixel_size"], values[design["row"]].T)))
    design["sites"] = _file_column(cells, design, "sites", options.sites)
    design["signal"], design["slice_from_sites"] = "", False
    if options.known_signal:
        design["signal"] = _file_column(cells, design, "signal", options.signal)
    if (design["sites"] != "").any():
        places = _at_sites(cells, design, options)
    else:
        places = Places(fill_in(_inherit(design).assign(contrast=np.nan)), {}, pd.DataFrame())
    _check(cells, places.design, options)
    return places


def _file_column(cells: Cells, design: pd.DataFrame, name: str, option: str) -> pd.Series:
    """Return each row's file. An empty cell takes its sub-ensemble's, or else the option's."""
    texts = pd.Series(cells.text(name), dtype=object)[design["row"]].set_axis(design.index)
    paths = {
        text: text.lower() if text.lower() in ("bright", "dark") else _path(cells, text)
        for text in texts.unique()
        if text
    }
    if not paths:
        return pd.Series(option, design.index, dtype=object)
    files = pd.Series([paths.get(text) for text in texts], texts.index, dtype=object)
    groups = files.groupby([design[column] for column in GROUP])
    several = groups.transform("nunique") > 1
    if name == "signal" and several.any():
        problem = "a sub-ensemble has one signal; put this one in a sub-ensemble of its own"
        raise cells.error(design["row"][several].iloc[-1], name, problem)
    return files.fillna(groups.transform("first").mask(several)).fillna(option)


def _path(cells: Cells, text: str) -> str:
    """Return a file's path, counted from the table's folder, or the array of this name."""
    return cells.arrays.get(text) or str(cells.folder / text.replace("\\", "/"))


def _inherit(design: pd.DataFrame) -> pd.DataFrame:
    """Fill a shared row's empty cells from each sub-ensemble that has one value for them.

    Every absent row takes its size so, which gives both classes the same masks.
    """
    own = design[_PLACE].mask(design["shared"]).groupby([design[column] for column in GROUP])
    lowest = own.transform("min")
    common = lowest.where(lowest == own.transform("max"))
    taken = common.where(design["shared"]).assign(size=common["size"].where(design["truth"] == 0))
    return design.assign(**design[_PLACE].fillna(taken))


def _at_sites(cells: Cells, design: pd.DataFrame, options: ReadOptions) -> Places:
    """Use each row once for every site in its file of sites."""
    given = "the file of sites gives this; clear the column"
    _refuse(cells, design, design["sites"] == "", "sites", "the cell is empty; name a file")
    _refuse(cells, design, design["y"].notna(), "row", given)
    _refuse(cells, design, design["x"].notna(), "column", given)
    _refuse(cells, design, design["size"].notna(), "size", given)
    images = {name: read_whole(name, options) for name in design["sites"].unique()}
    sites = pd.concat([_site_table(name, image) for name, image in images.items()])
    renamed = sites.rename(columns={"file": "sites", "row": "y", "column": "x"})
    design = design.drop(columns=["y", "x", "size"]).merge(renamed, on="sites")
    middle = design["slice"] if options.slices > 1 else design["slice"].round()
    design["slice_from_sites"] = design["z"].isna() & middle.notna()
    design["z"] = design["z"].fillna(middle)
    labels = design["subensemble"].astype(str) + " " + design["site"].astype(str)
    design["subensemble"] = labels.str.strip().astype(object)
    return Places(design.drop(columns=["site", "slice"]), images, sites.reset_index(drop=True))


def _site_table(name: str, image: Image) -> pd.DataFrame:
    """Find the lesions in a mask or a noise-free image."""
    try:
        sites = find_sites(image.values)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    if not sites:
        raise ValueError(
            f"{name} shows no lesion on a uniform background; give a mask or an image without "
            "noise, in which the lesions do not touch the edge"
        )
    _refuse_false_lesions(name, sites, min(image.values.shape[-2:]))
    table = pd.DataFrame([asdict(site) for site in sites], dtype=float)
    # A centre of 14.9999999 would get other pixels and slices than one of 15.0000001.
    table = table.round(dict.fromkeys(("row", "column", "slice"), 6))
    return table.assign(file=name, site=range(1, len(sites) + 1))[["file", "site", *table]]


def _refuse_false_lesions(name: str, sites: list[Site], side: int) -> None:
    """Refuse sites that look like a phantom's body, or like the ringing of a reconstruction."""
    centres = np.array([(site.slice or 0, site.row, site.column) for site in sites])
    contrasts = np.array([site.contrast for site in sites])
    for site, centre in zip(sites, centres):
        if site.size > max(_WIDEST_LESION, side / 2):
            raise ValueError(
                f"{name} shows a spot {site.size:.0f} pixels wide, which looks like a whole object "
                "with no lesion on a uniform background; give a mask, or the noise-free present "
                "image minus the absent one"
            )
        near = np.linalg.norm(centres - centre, axis=1) < site.size / 2 + _RINGING_REACH
        ratios = contrasts[near] / site.contrast
        if ((ratios > -0.5) & (ratios < 0)).any():
            raise ValueError(
                f"in {name}, the spot at ({site.row:.0f}, {site.column:.0f}) has a halo of the "
                "opposite sign, as from a sharp reconstruction, which would count as a lesion too; "
                "give a mask, or the phantom before it was imaged"
            )


def _refuse(cells: Cells, design: pd.DataFrame, bad: pd.Series, column: str, problem: str) -> None:
    """Raise an error that names the first bad row, if there is one."""
    if bad.any():
        raise cells.error(design["row"][bad.idxmax()], column, problem)


def _check(cells: Cells, design: pd.DataFrame, options: ReadOptions) -> None:
    """Refuse centres, slices and sizes that are missing or impossible."""
    centre = (
        "give the signal's centre in the columns 'row' and 'column', in pixels from 0, or find it "
        "with --sites"
    )
    _refuse(cells, design, design["y"].isna(), "row", centre)
    _refuse(cells, design, design["x"].isna(), "column", centre)
    if options.slices == 1:
        _refuse(cells, design, design["z"] % 1 > 0, "slice", "give a whole number, counted from 0")
    _refuse(cells, design, design["size"] <= 0, "size", "give a positive diameter")
    _refuse(cells, design, design["pixel_size"] <= 0, "pixel_size", "give a positive length in mm")
    _refuse_class_difference(cells, design, ["size"], "size", "size; give both the same")
    if not options.crop and not options.own_channels:
        remedy = "give both the same, or a crop if the absent regions lie elsewhere on purpose"
        _refuse_class_difference(cells, design, ["y", "x"], "row", f"centre; {remedy}")


def _refuse_class_difference(
    cells: Cells, design: pd.DataFrame, columns: list[str], name: str, problem: str
) -> None:
    """Refuse a size or centre that differs between the classes, and so gives the truth away."""
    values, truth = design[columns].to_numpy(), design["truth"].to_numpy()
    for rows in design.groupby(GROUP).indices.values():
        known = rows[~np.isnan(values[rows]).any(axis=1)]
        absent, present = ({*map(tuple, values[known[truth[known] == t]].tolist())} for t in (0, 1))
        if absent.isdisjoint(present) and min(len(absent), len(present)) == 1:
            problem = f"absent and present rows have a different {problem}"
            raise cells.error(design["row"].iloc[rows[-1]], name, problem)
