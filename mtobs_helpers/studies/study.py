"""A user's table as an ensemble, or as fixed scores, for each condition."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ..cases import Cases, settle_cases
from ..design import Design
from ..ensemble import Ensemble
from ..io.cells import Cells, read_cells
from ..io.design import describe_group, read_design, typed_labels
from ..observers.interface import Observer
from ..observers.known_signal import KnownSignalObserver
from ..observers.linear import LinearDiscriminant
from ..observers.slices import SliceScoresObserver
from ..observers.whitening import whiten
from ..scores import Scores
from ..validation import FEWEST_CASES, Floats, require_type
from .conditions import Conditions, find_label, read_conditions
from .images.extraction import Imaging, extract_features
from .images.previews import Preview
from .images.sources import filled_in_cases
from .options import ReadOptions, with_keywords
from .table.column_names import notes_on_header, with_usual_names
from .table.contents import find_contents
from .table.ignored import doubts_on_ignored, ignored_columns
from .table.lookalikes import readers_as_subensembles
from .table.marks import read_localized

Table: TypeAlias = str | Path | pd.DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Reading:
    """Everything that was read from a table. Printing it says what that was.

    Attributes
    ----------
    name : str
        The table's file, or "the table" for a DataFrame.
    options : ReadOptions
        How it was read.
    kind : {"features", "scores", "images"}
        What its rows hold.
    ensembles : dict of Ensemble
        By condition; the one condition of a table that names none is "". Empty for scores.
    scores : dict of Scores
        The same for a table of scores, and otherwise empty.
    shams : dict of Ensemble
        The same images at a place with no lesion, for the conditions that have room for one.
    conditions : Conditions
        Their factors.
    origins : dict of pandas.DataFrame
        For each image of each condition, its `row` in the table and its number there, from 1.
    supplied : pandas.DataFrame
        The numbers of distinct absent and present images that each condition was given.
    imaging : Imaging or None
        For a table of images: the signals' places, the pixel sizes and the mean images.
    features : list of str
        The names of the features, or of the score.
    ignored : list of str
        The columns that were not used.
    rows : int
        The table's rows of data.
    case_notes, notes : tuple of str
        How the cases were formed, and whatever else a user should know about the reading.
    doubts : tuple of str
        Those of the notes that cast doubt on the results.
    objection : str
        Why `evaluate` would refuse these cases, or nothing.
    looks : dict of pandas.DataFrame
        For a search, how to scan each image of each condition. The ensembles hold the features at
        the stated centres alone.
    """

    name: str
    options: ReadOptions
    kind: str
    ensembles: dict[str, Ensemble]
    scores: dict[str, Scores]
    shams: dict[str, Ensemble]
    conditions: Conditions
    origins: dict[str, pd.DataFrame]
    supplied: pd.DataFrame
    imaging: Imaging | None
    features: list[str]
    ignored: list[str]
    rows: int
    case_notes: tuple[str, ...]
    notes: tuple[str, ...]
    doubts: tuple[str, ...]
    objection: str
    looks: dict[str, pd.DataFrame]

    def __repr__(self) -> str:
        if self.kind == "scores":
            holds = f"Scores: the column {self.features[0]!r}, as it is."
        elif self.kind == "features":
            holds = f"Features: {', '.join(self.features)}."
        elif self.options.known_signal:
            holds = "Features: the product of each image with the known signal."
        else:
            holds = f"Features: {len(self.features)} channels."
        ignored = f"Ignored columns: {', '.join(map(repr, self.ignored)) or 'none'}."
        read = f"Read {self.rows} rows of {self.path.name}."
        return "\n".join([read, holds, *self.case_notes, ignored, *self.notes])

    @property
    def path(self) -> Path:
        """The table's file."""
        return Path(self.name)

    @property
    def designs(self) -> dict[str, Design]:
        """The ensembles or the scores, whichever there are."""
        return {**self.ensembles, **self.scores}

    @property
    def previews(self) -> dict[tuple[str, str], Preview]:
        """The mean images of each (condition, sub-ensemble). Empty without images."""
        return self.imaging.previews if self.imaging else {}

    @property
    def sites(self) -> pd.DataFrame:
        """The lesions in the files of sites: centre and size in pixels, and contrast."""
        return self.imaging.sites if self.imaging else pd.DataFrame()

    def counts(self) -> pd.DataFrame:
        """Count what each condition was given.

        Returns
        -------
        pandas.DataFrame
            A row for each condition: absent, present, sub-ensembles and cases. An image that
            serves several sub-ensembles counts once.
        """
        designs = self.designs
        counts = self.supplied.loc[list(designs)].copy()
        counts["sub-ensembles"] = [len(design.shares) for design in designs.values()]
        counts["cases"] = [len(design.case_labels) for design in designs.values()]
        return counts.rename(index={"": "all"}).rename_axis("condition")


def read_table(
    path: Table, options: ReadOptions | None = None, *, progress: bool = False, **keywords: Any
) -> Reading:
    """Read a table of features, scores or image files, without analysing it.

    Parameters
    ----------
    path : str, Path or pandas.DataFrame
        A CSV, TSV or xlsx file, or the table itself. The manual describes its columns.
    options : ReadOptions, optional
        How to read it.
    progress : bool, default False
        Show a progress bar while images are read.
    **keywords
        Any of the `ReadOptions`.

    Returns
    -------
    Reading
        An `Ensemble` or `Scores` for each condition, and where they came from.

    Raises
    ------
    ValueError
        If the table or an image is faulty or ambiguous. The message says where, and what to do.
    """
    options = with_keywords(options, keywords)
    return interpret(table_cells(path, options), options, progress)


def table_cells(table: Table, options: ReadOptions) -> Cells:
    """Return the cells of a user's table."""
    require_type(table, (str, PathLike, pd.DataFrame), "the table")
    return with_usual_names(read_cells(table, encoding=options.encoding), options)


def interpret(cells: Cells, options: ReadOptions, progress: bool) -> Reading:
    """Do the work of `read_table`."""
    contents = find_contents(cells, options)
    condition_of_row, conditions = read_conditions(cells, options)
    design = read_design(cells, condition_of_row, options.present)
    if contents.kind == "images":
        found = extract_features(cells, design, options, progress)
        images, values, sketches = found.images, found.features, found.sketches
        imaging, names = found.imaging, [f"channel {k + 1}" for k in range(values.shape[1])]
    else:
        images = design.assign(
            image=0, source=design["row"], match="", y=np.nan, x=np.nan, z=np.nan
        )
        values, sketches = cells.floats(contents.columns)[design["row"]], None
        imaging, names = None, contents.columns
    doubts = []
    if contents.kind == "scores":
        _refuse_several_readers(cells, design)
        doubts = readers_as_subensembles(cells, design, values[:, 0])
        if (localized := read_localized(cells, options.present)) is not None:
            images["localized"] = localized[design["row"]]

    images["case"] = filled_in_cases(cells, images)
    positions = images["row"].copy()
    images["row"] = np.array(cells.numbers)[images["row"]]
    cases = _settled(cells, images, values, sketches, trained=contents.kind != "scores")
    if contents.kind == "images":  # Only now, so that an image in both classes is still a copy.
        values, at_shams = values + found.levelling, found.at_shams
    kept = images.assign(case=cases.labels, subensemble=_typed_subensembles(images))[cases.keep]
    groups = dict(list(kept.groupby("condition", sort=False)))
    ensembles, scores, shams = {}, {}, {}
    for condition, shares in _common_shares(groups).items():
        rows = groups[condition]
        labels = rows["truth"], rows["subensemble"].to_numpy(), rows["case"].to_numpy()
        if contents.kind == "scores":
            scores[condition] = Scores(
                values[rows.index, 0], *labels, shares=shares, localized=rows.get("localized")
            )
        else:
            observer = _observer(options, contents.kind)
            ensemble = Ensemble(values[rows.index], *labels, shares=shares, observer=observer)
            _refuse_noiseless(cells.name, ensemble, names, condition)
            ensembles[condition] = ensemble
            if imaging and (sham := _at_sham_sites(ensemble, at_shams[rows.index])):
                shams[condition] = sham

    ignored = ignored_columns(cells, contents, conditions, images, options)
    doubts += cases.doubts
    doubts += doubts_on_ignored(cells, ignored, kept.assign(row=positions), values[cases.keep])
    scanning = ["row", "source", "searched"]
    return Reading(
        name=cells.name,
        options=options,
        kind=contents.kind,
        ensembles=ensembles,
        scores=scores,
        shams=shams,
        conditions=conditions,
        origins={name: _origins(rows) for name, rows in groups.items()},
        supplied=_supplied(images),
        imaging=imaging,
        features=names,
        ignored=ignored,
        rows=len(cells),
        case_notes=cases.notes,
        objection=cases.objection,
        looks={name: rows[scanning] for name, rows in groups.items() if "searched" in rows},
        notes=(*notes_on_header(cells), *doubts),
        doubts=tuple(doubts),
    )


def read_ensemble(path: Table, *, condition: object = None, **options: Any) -> Ensemble:
    """Read one condition of a table of features or of image files.

    Parameters
    ----------
    path : str, Path or pandas.DataFrame
        As in `read_table`.
    condition : str or number, optional
        Which one, if the table has several.
    **options
        Any of the `ReadOptions`.

    Returns
    -------
    Ensemble
        It remembers its observer, so `compare_strategies` gives what `evaluate` does.

    Examples
    --------
    >>> import pandas as pd
    >>> import mtobs_helpers as mt
    >>> table = pd.DataFrame({"truth": [0, 0, 1, 1], "ch1": [0.2, -1.1, 1.3, 0.6]})
    >>> mt.read_ensemble(table)
    Ensemble(images=4, channels=1, subensembles=1, cases=2)
    """
    reading = read_table(path, **options)
    names = list(reading.ensembles)
    if reading.looks:
        raise ValueError("an ensemble holds the features of one place; for a search, use evaluate")
    if not names:
        raise ValueError(f"{reading.name} holds scores; use evaluate, or read_table(...).scores")
    if condition is None and len(names) > 1:
        raise ValueError(f"{reading.name} has the conditions {names}; choose one with condition=")
    name = names[0] if condition is None else find_label(condition, names, "condition")
    return reading.ensembles[name]


def _observer(options: ReadOptions, kind: str) -> Observer | None:
    """Return the observer that the options name, or None for the plain linear discriminant."""
    if not isinstance(options.observer, str):
        return options.observer
    if options.known_signal:
        return KnownSignalObserver() if kind == "images" else LinearDiscriminant(prewhiten=False)
    return SliceScoresObserver(options.slices) if options.slice_model == "scores" else None


def _at_sham_sites(ensemble: Ensemble, features: Floats) -> Ensemble | None:
    """Describe the images by other features, in the sub-ensembles where both classes have some."""
    measured = ~np.isnan(features[:, 0])
    counts = np.bincount(ensemble.cell, measured).reshape(-1, 2)
    measured &= (counts.min(axis=1) >= FEWEST_CASES)[ensemble.subensemble_index]
    return ensemble.select(measured).with_features(features[measured]) if measured.any() else None


def _refuse_several_readers(cells: Cells, design: pd.DataFrame) -> None:
    readers = pd.Series(cells.labels("reader"))[design["row"]].set_axis(design.index)
    other = readers != readers.groupby(design["condition"]).transform("first")
    if other.any():
        problem = (
            "the scores of several readers cannot be pooled as if one reader gave them; use "
            "evaluate, or name 'reader' among the factors to get each reader's own scores"
        )
        raise cells.error(design["row"][other.idxmax()], "reader", problem)


def _settled(
    cells: Cells, images: pd.DataFrame, values: Floats, sketches: Floats | None, *, trained: bool
) -> Cases:
    columns = ["row", "image", "condition", "subensemble", "truth", "case", "source", "y", "x"]
    try:
        return settle_cases(
            images[columns].assign(slice=images["z"]), values, sketches, trained=trained
        )
    except ValueError as error:
        raise ValueError(f"{cells.name}: {error}") from None


def _typed_subensembles(images: pd.DataFrame) -> np.ndarray:
    return typed_labels(images["subensemble"].replace("", "all"))


def _common_shares(groups: dict[str, pd.DataFrame]) -> dict[str, dict[Any, float] | None]:
    """Give all conditions one mix of sub-ensembles, so that an easy mix is no better system."""
    own = {name: rows["subensemble"].value_counts(normalize=True) for name, rows in groups.items()}
    mixes = pd.DataFrame(own)
    if mixes.isna().any(axis=None) or np.ptp(mixes.to_numpy(), axis=1).max() < 1e-12:
        return dict.fromkeys(groups)
    return dict.fromkeys(groups, mixes.mean(axis=1).to_dict())


def _refuse_noiseless(name: str, ensemble: Ensemble, features: list[str], condition: str) -> None:
    for label, rows in zip(ensemble.subensemble_labels.tolist(), ensemble.members):
        white = whiten(ensemble.features[rows], ensemble.truth[rows])
        if white.noiseless and white.rank < len(rows) - 2:
            columns = " with ".join(repr(features[k - 1]) for k in white.noiseless)
            raise ValueError(
                f"{name}: in {describe_group(condition, label)}, {columns} differs between the "
                "classes but has no noise, so it gives the truth away; remove it, or use images "
                "with noise"
            )


def _origins(rows: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({"row": rows["row"].to_numpy(), "image": rows["image"].to_numpy() + 1})


def _supplied(images: pd.DataFrame) -> pd.DataFrame:
    """Count each image once, and a volume once for each slice at which a sub-ensemble reads it."""
    uses = images.groupby(["condition", "truth", "source", "subensemble"])["z"]
    slices = uses.nunique(dropna=False).groupby(["condition", "truth", "source"]).max()
    counts = slices.groupby(["condition", "truth"]).sum().unstack()
    return counts.set_axis(["absent", "present"], axis=1)
