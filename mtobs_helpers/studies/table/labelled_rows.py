"""The rows of a table of features, scores or images, with their cases settled."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...cases import Cases, settle_cases
from ...io.cells import Cells
from ...io.design import read_design, typed_labels
from ...validation import Floats
from ..conditions import Conditions, read_conditions
from ..images.sources import filled_in_cases
from ..options import ReadOptions
from ..study import Study, common_shares, mixes_of
from .column_names import notes_on_header
from .contents import Contents, find_contents
from .ignored import doubts_on_ignored, ignored_columns


@dataclass(frozen=True, eq=False)
class TableDesign:
    """What a table's header and labels say. `design` has a row for each use of a row."""

    cells: Cells
    options: ReadOptions
    contents: Contents
    conditions: Conditions
    design: pd.DataFrame

    @classmethod
    def of(cls, cells: Cells, options: ReadOptions) -> "TableDesign":
        """Read the labels of a table with two classes."""
        contents = find_contents(cells, options)
        condition_of_row, conditions = read_conditions(cells, options)
        design = read_design(cells, condition_of_row, options.present)
        return cls(cells, options, contents, conditions, design)

    def rows_as_images(self) -> tuple[pd.DataFrame, Floats]:
        """Take each row for one image, and return them with the numbers that they hold."""
        rows = self.design["row"]
        images = self.design.assign(image=0, source=rows, match="", y=np.nan, x=np.nan, z=np.nan)
        return images, self.cells.floats(self.contents.columns)[rows]


@dataclass(frozen=True, eq=False)
class LabelledRows:
    """A row for each use of an image. `kept` has those that are not mere copies."""

    table: TableDesign
    images: pd.DataFrame
    kept: pd.DataFrame
    cases: Cases

    @classmethod
    def settle(
        cls,
        table: TableDesign,
        images: pd.DataFrame,
        values: Floats,
        sketches: Floats | None = None,
    ) -> "LabelledRows":
        """Find the images that belong together, whether or not the table says so."""
        cells = table.cells
        images = images.assign(case=filled_in_cases(cells, images), position=images["row"])
        images["row"] = np.array(cells.numbers)[images["row"]]
        columns = ["row", "image", "condition", "subensemble", "truth", "case", "source", "y", "x"]
        labels, trained = (
            images[columns].assign(slice=images["z"]),
            table.contents.kind != "scores",
        )
        try:
            cases = settle_cases(labels, values, sketches, trained=trained)
        except ValueError as error:
            raise ValueError(f"{cells.name}: {error}") from None
        subensembles = typed_labels(images["subensemble"].replace("", "all"))
        kept = images.assign(case=cases.labels, subensemble=subensembles)[cases.keep]
        return cls(table, images, kept, cases)

    def by_condition(self) -> Iterator[tuple[str, pd.DataFrame, dict[str, Any]]]:
        """Yield each condition, its rows, and their labels as `Ensemble` and `Scores` take them."""
        shares = common_shares(mixes_of(self.kept))
        for name, rows in self.kept.groupby("condition", sort=False):
            labels = {key: rows[key].to_numpy() for key in ("truth", "subensemble", "case")}
            yield name, rows, labels | {"shares": shares}

    def study(
        self, names: list[str], values: Floats, doubts: Sequence[str] = (), **data: Any
    ) -> Study:
        """Return the study that has these rows, the features' `names`, and the `data`."""
        cells, contents, options = self.table.cells, self.table.contents, self.table.options
        ignored = ignored_columns(cells, contents, self.table.conditions, self.images, options)
        positions = self.kept.assign(row=self.kept["position"])
        doubts = [*doubts, *self.cases.doubts]
        doubts += doubts_on_ignored(cells, ignored, positions, values[self.cases.keep])
        numbered = self.kept.assign(image=self.kept["image"] + 1).groupby("condition", sort=False)
        return Study(
            name=cells.name,
            options=options,
            kind=contents.kind,
            conditions=self.table.conditions,
            features=names,
            rows=len(cells),
            supplied=self._supplied(),
            origins={k: rows[["row", "image"]].reset_index(drop=True) for k, rows in numbered},
            ignored=ignored,
            case_notes=self.cases.notes,
            notes=(*notes_on_header(cells), *doubts),
            doubts=tuple(doubts),
            objection=self.cases.objection,
            **data,
        )

    def _supplied(self) -> pd.DataFrame:
        """Count each image once, and a volume once for each slice at which it is read."""
        uses = self.images.groupby(["condition", "truth", "source", "subensemble"])["z"]
        slices = uses.nunique(dropna=False).groupby(["condition", "truth", "source"]).max()
        images = slices.groupby(["condition", "truth"]).sum().unstack()
        labels = self.kept.groupby("condition", sort=False)[["subensemble", "case"]].nunique()
        counts = pd.concat([images.loc[labels.index], labels], axis=1)
        return counts.set_axis(["absent", "present", "sub-ensembles", "cases"], axis=1)
