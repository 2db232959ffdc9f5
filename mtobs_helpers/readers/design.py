"""What a table's rows mean: truth, condition, sub-ensemble and case."""

import numpy as np
import pandas as pd

from ..design import CLASS_NAMES
from .cells import Cells

LABEL_COLUMNS = ("condition", "subensemble", "case")
_TRUTH = {
    word: truth
    for truth, words in enumerate((("0", "false", "absent", "no"), ("1", "true", "present", "yes")))
    for word in words
}


def _truth(cells: Cells) -> list[int]:
    truths = []
    for row, cell in enumerate(cells.text("truth")):
        whole, _, decimals = cell.casefold().replace(",", ".").partition(".")
        if whole not in _TRUTH or decimals.strip("0"):
            raise cells.error(
                row, "truth", f"{cell!r} is not a truth; use 0/1, false/true or absent/present"
            )
        truths.append(_TRUTH[whole])
    return truths


def read_design(cells: Cells) -> pd.DataFrame:
    """Return row, truth, condition, subensemble, case and shared, for each use of a row.

    An absent row with no sub-ensemble is `shared`: it is used once in each sub-ensemble of its
    condition. Labels that the table does not give are empty.
    """
    labels = {name: pd.Series(cells.labels(name), dtype=object) for name in LABEL_COLUMNS}
    design = pd.DataFrame({"row": range(len(cells.rows)), "truth": _truth(cells), **labels})
    for name in LABEL_COLUMNS:
        empty = design[name] == ""
        required = empty & (design["truth"] == 1) if name == "subensemble" else empty
        if required.any() and not empty.all():
            raise cells.error(
                int(required.idxmax()), name, "the cell is empty; fill it in or remove the column"
            )
    named = design.loc[design["subensemble"] != "", ["condition", "subensemble"]].drop_duplicates()
    design["shared"] = (design["subensemble"] == "") & design["condition"].isin(named["condition"])
    copies = design[design["shared"]].drop(columns="subensemble").merge(named, on="condition")
    design = pd.concat([design[~design["shared"]], copies]).sort_values("row", kind="stable")
    for (condition, label), rows in design.groupby(["condition", "subensemble"], sort=False):
        if rows["truth"].nunique() == 1:
            where = f"sub-ensemble {label!r}" if label else "the table"
            where += f" in condition {condition!r}" * bool(condition)
            missing = CLASS_NAMES[1 - rows["truth"].iloc[0]]
            raise cells.error(
                rows["row"].iloc[0], "truth", f"{where} has no signal-{missing} row; add some"
            )
        absent = rows[rows["truth"] == 0]
        if absent["shared"].nunique() > 1 and (rows["case"] == "").all():
            problem = f"{label!r} has absent rows of its own too; add a column 'case' to pair them"
            raise cells.error(absent["row"][absent["shared"]].iloc[0], "subensemble", problem)
    return design.reset_index(drop=True)


def typed_labels(labels: pd.Series) -> np.ndarray:
    """Return whole numbers as numbers, so that they sort as such, and anything else as text."""
    whole = labels.astype(str).str.fullmatch(r"0|-?[1-9][0-9]{0,14}").all()
    return labels.to_numpy(dtype=np.int64 if whole else object)


def case_labels(images: pd.DataFrame) -> np.ndarray:
    """Return a case for each image of a design, which also has the column `image` in its row.

    Without a case column, the i-th images of the cells of one condition form a case, which
    keeps the copies of a shared row together. Conditions then share no case.
    """
    if (images["case"] != "").all():
        numbered = [c.replace("{n}", str(i + 1)) for c, i in zip(images["case"], images["image"])]
        return typed_labels(pd.Series(numbered, dtype=object))
    position = images.groupby(["condition", "subensemble", "truth"]).cumcount()
    return position.to_numpy() + pd.factorize(images["condition"])[0] * (position.max() + 1)
