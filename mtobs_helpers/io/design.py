"""What a table's rows mean: truth, condition, sub-ensemble and case."""

import numpy as np
import pandas as pd

from ..design import CLASS_NAMES
from .cells import Cells

LABEL_COLUMNS = ("condition", "subensemble", "case")


def read_design(cells: Cells, conditions: np.ndarray, present: str = "") -> pd.DataFrame:
    """Return row, truth, condition, subensemble, case and shared, for each use of a row.

    An absent row with no sub-ensemble is `shared`: it is used once in each sub-ensemble of its
    condition. Labels that the table does not give are empty. `conditions` holds each row's, and
    `present` is as in `Cells.truths`.
    """
    design = pd.DataFrame(
        {
            "row": range(len(cells)),
            "truth": cells.truths(present),
            "condition": pd.Series(conditions, dtype=object),
            "subensemble": pd.Series(cells.labels("subensemble"), dtype=object),
            "case": pd.Series(cells.labels("case"), dtype=object),
        }
    )
    _refuse_gaps(cells, design)
    named = design.loc[design["subensemble"] != "", ["condition", "subensemble"]].drop_duplicates()
    design["shared"] = (design["subensemble"] == "") & design["condition"].isin(named["condition"])
    copies = design[design["shared"]].drop(columns="subensemble").merge(named, on="condition")
    design = pd.concat([design[~design["shared"]], copies]).sort_values("row", kind="stable")
    _check_classes(cells, design)
    return design.reset_index(drop=True)


def _refuse_gaps(cells: Cells, design: pd.DataFrame) -> None:
    """Refuse an empty label where other rows have one. An absent row needs no sub-ensemble."""
    for name in LABEL_COLUMNS:
        empty = design[name] == ""
        required = empty & (design["truth"] == 1) if name == "subensemble" else empty
        if required.any() and not empty.all():
            problem = "the cell is empty; fill it in or remove the column"
            raise cells.error(int(required.idxmax()), name, problem)


def _check_classes(cells: Cells, design: pd.DataFrame) -> None:
    """Check that each sub-ensemble has both classes, and that its absent rows can be paired."""
    row, truth, shared, case = (design[k].to_numpy() for k in ("row", "truth", "shared", "case"))
    groups = design.groupby(["condition", "subensemble"]).indices
    for (condition, label), own in sorted(groups.items(), key=lambda group: group[1][0]):
        absent = own[truth[own] == 0]
        if len(absent) in (0, len(own)):
            missing = CLASS_NAMES[1 - truth[own[0]]]
            problem = f"{describe_group(condition, label)} has no signal-{missing} row; add some"
            raise cells.error(row[own[0]], "truth", problem)
        if 0 < shared[absent].sum() < len(absent) and (case[own] == "").all():
            problem = f"{label!r} has absent rows of its own too; add a column 'case' to pair them"
            raise cells.error(row[absent[shared[absent]][0]], "subensemble", problem)


def describe_group(condition: str, subensemble: object) -> str:
    """Name a sub-ensemble of a condition in a message. Either label may be empty."""
    where = "the table" if subensemble in ("", "all") else f"sub-ensemble {subensemble!r}"
    return f"{where} in condition {condition!r}" if condition else where


def typed_labels(labels: pd.Series) -> np.ndarray:
    """Return whole numbers as numbers, so that they sort as such, and anything else as text."""
    whole = labels.drop_duplicates().astype(str).str.fullmatch(r"0|-?[1-9][0-9]{0,14}").all()
    return labels.to_numpy(dtype=np.int64 if whole else object)
