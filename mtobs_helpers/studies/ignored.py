"""The parts of a table that were not used, and what a user should know about them."""

import pandas as pd

from ..readers.cells import Cells, column_key
from ..readers.design import LABEL_COLUMNS
from .conditions import Conditions
from .contents import Contents
from .extraction import IMAGE_COLUMNS
from .options import ReadOptions


def ignored_columns(
    cells: Cells,
    contents: Contents,
    conditions: Conditions,
    images: pd.DataFrame,
    options: ReadOptions,
) -> list[str]:
    """Return the columns that had no part in `images`, the design as it was read."""
    labels = [name for name in LABEL_COLUMNS if (images[name] != "").any()]
    used = ["truth", *labels, *conditions.levels, *(contents.columns or IMAGE_COLUMNS)]
    if "localized" in images:
        used.append("localized")
    keys = set(map(column_key, used))
    ignored = [
        name or f"unnamed column {k + 1}"
        for k, name in enumerate(cells.header)
        if column_key(name) not in keys and (name or (cells.frame.iloc[:, k] != "").any())
    ]
    signal_is_a_factor = "signal" in map(column_key, conditions.levels)
    if contents.kind == "images" and not options.known_signal and not signal_is_a_factor:
        ignored += [name for name in cells.header if column_key(name) == "signal"]
    return ignored


def notes_on_ignored(cells: Cells, design: pd.DataFrame, ignored: list[str]) -> tuple[str, ...]:
    """Point out rows above the header, and ignored columns that look like factors."""
    notes = [f"Passed over {cells.titles} row(s) above the header."] if cells.titles else []
    for name in ignored:
        if cells.header.count(name) == 1 and _could_be_a_factor(cells, design, name):
            notes.append(
                f"Rows with different {name!r} were analysed together; if that column tells "
                "conditions apart, name it with --factors."
            )
    return tuple(notes)


def _could_be_a_factor(cells: Cells, design: pd.DataFrame, name: str) -> bool:
    """Say whether a column splits a condition into a few groups that each have both classes."""
    column = cells.frame.iloc[design["row"], cells.header.index(name)].astype(str).to_numpy()
    classes = design["truth"].groupby([design["condition"], column]).nunique()
    conditions = design["condition"].nunique()
    return conditions < len(classes) <= 12 * conditions and bool((classes == 2).all())
