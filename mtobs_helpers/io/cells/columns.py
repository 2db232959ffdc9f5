"""A table's columns as text, labels, truths or numbers."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ...validation import Floats
from .header import column_key
from .spellings import (
    MISSING,
    NO_CASE,
    NUMBER,
    THOUSANDS,
    SpellingError,
    canonical_labels,
    label_key,
    truth_of,
)

_IN_NUMBERS = b"0123456789eE.+-"


@dataclass(frozen=True, eq=False)
class Cells:
    """The rows below a table's header."""

    #: What messages call the table.
    name: str
    #: Where the files that the table names are looked for.
    folder: Path
    #: The header as written.
    header: list[str]
    #: Each row's number in the file, as a spreadsheet shows it, or its position in a DataFrame.
    numbers: list[int]
    #: A file's cells as text, or a DataFrame's as they came.
    frame: pd.DataFrame
    #: Rows with text above the header.
    titles: int = 0
    #: Empty for a workbook or a DataFrame.
    delimiter: str = ""
    #: For each column that has one, the first row with a formula that was never calculated.
    formulas: dict[int, int] = field(default_factory=dict)
    #: For each column that `header` calls by another name than the table does, the table's.
    renamed: dict[str, str] = field(default_factory=dict)
    #: How a table in another layout was understood, in whole sentences.
    notes: tuple[str, ...] = ()
    #: The `NamedArray` that each of some cells names, if a DataFrame held arrays.
    arrays: dict[str, str] = field(default_factory=dict)
    #: Whether the rows were made from the answers to our own pages, and so hold no typing slips.
    from_pages: bool = False
    #: What the key of those pages says of the study's methods.
    methods: tuple[str, ...] = ()
    #: What casts doubt on a table of answers in another layout.
    doubts: tuple[str, ...] = ()

    @classmethod
    def made_from(cls, path: Path, frame: pd.DataFrame, *notes: str) -> "Cells":
        """Return a table that was made from a file. Its index has the rows' numbers there."""
        header, numbers = frame.columns.tolist(), frame.index.tolist()
        rows = frame.reset_index(drop=True)
        return cls(str(path), path.parent, header, numbers, rows, notes=notes)

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: ArrayLike) -> "Cells":
        """Return the rows at some positions, or where a mask is true. They keep their numbers."""
        positions = np.arange(len(self))[np.asarray(rows)]
        numbers = np.array(self.numbers)[positions].tolist()
        formulas = {
            column: int(np.argmax(positions == row)) for column, row in self.formulas.items()
        }
        frame = self.frame.iloc[positions].reset_index(drop=True)
        return replace(self, numbers=numbers, frame=frame, formulas=formulas)

    def with_column(self, name: str, values: ArrayLike) -> "Cells":
        """Return the table with new values in a column, which is added if it is not there."""
        header = self.header if self.has(name) else [*self.header, name]
        frame = self.frame.set_axis(range(len(self.header)), axis=1)
        frame[[*map(column_key, header)].index(column_key(name))] = np.asarray(values)
        return replace(self, header=header, frame=frame)

    def without(self, names: Sequence[str]) -> "Cells":
        """Return the table without some columns."""
        kept = [k for k, key in enumerate(self._keys) if key not in map(column_key, names)]
        header, frame = [self.header[k] for k in kept], self.frame.iloc[:, kept]
        formulas = {kept.index(k): row for k, row in self.formulas.items() if k in kept}
        return replace(self, header=header, frame=frame, formulas=formulas)

    def noting(self, note: str) -> "Cells":
        """Return the table with one more note on how it was understood."""
        return replace(self, notes=(*self.notes, note))

    def error(self, row: int, column: str, problem: str) -> ValueError:
        """Return an error that says where a cell is."""
        column = self.renamed.get(column, column)
        return ValueError(f"{self.name}, row {self.numbers[row]}, column '{column}': {problem}")

    def has(self, name: str) -> bool:
        """Say whether there is such a column."""
        return column_key(name) in self._keys

    def text(self, name: str) -> list[str]:
        """Return a column's cells, empty where a value is missing or there is no such column."""
        cells = _as_text(self._column(name)) if self.has(name) else [""] * len(self)
        return ["" if cell in MISSING else cell for cell in cells]

    def labels(self, name: str) -> NDArray[Any]:
        """Return a column of labels as text, empty where one is missing.

        Letter case is ignored, and a number is written in one way: 1, 01, 1.0 and 1e0 are "1".
        """
        codes, values = pd.factorize(self._column(name), use_na_sentinel=False)
        cells = ["" if cell in MISSING else cell for cell in _as_text(pd.Series(values))]
        if column_key(name) == "case":
            cells = ["" if cell.casefold() in NO_CASE else cell for cell in cells]
        counts: Counter[str] = Counter()
        for cell, count in zip(cells, np.bincount(codes).tolist()):
            counts[cell] += count
        try:
            label_of = canonical_labels(counts, "." if self.delimiter == ";" else ",")
        except SpellingError as error:
            code = cells.index(error.written) if error.written in cells else 0
            raise self.error(int(np.argmax(codes == code)), name, str(error)) from None
        return np.array([label_of[cell] for cell in cells], dtype=object)[codes]

    def truths(self, present: str = "", *, column: str = "truth") -> NDArray[np.int64]:
        """Return a column of yes or no as 1 or 0.

        `present` is the label that means 1, for a coding that does not speak for itself.
        """
        if not self.has(column):
            raise ValueError(f"{self.name} has no column '{column}'; add one")
        codes, found = pd.factorize(self.labels(column))
        labels = list(found)

        def error(label: str, problem: str) -> ValueError:
            return self.error(int(np.argmax(codes == labels.index(label))), column, problem)

        if "" in labels:
            raise error("", "the value is missing; fill it in, or delete the whole case")
        if present != "":
            chosen = [label_key(k) == label_key(present) for k in labels]
            if not any(chosen):
                raise error(labels[0], f"no row is {present!r}; give --present one of its values")
            if len(labels) > 2:
                rarest = labels[np.bincount(codes).argmin()]
                raise error(rarest, f"{rarest!r} is one of {len(labels)} values; use only two")
            return np.array(chosen, dtype=np.int64)[codes]
        if set(labels) == {"-1", "1"} and column == "truth":
            return self.truths("1", column=column)
        truths = [truth_of(label, column) for label in labels]
        if None in truths:
            unknown = labels[truths.index(None)]
            if len(labels) == 2 and column == "truth":
                first, second = sorted(labels)
                problem = f"either {first!r} or {second!r} could mean that the signal is present"
                raise error(unknown, f"{problem}; say which with --present")
            raise error(unknown, f"{unknown!r} is not a truth; use 0/1, no/yes or absent/present")
        return np.array(truths, dtype=np.int64)[codes]

    def floats(self, names: Sequence[str], *, optional: bool = False) -> Floats:
        """Return columns of numbers with one decimal mark. Missing `optional` cells are NaN."""
        values = np.empty((len(self), len(names)))
        typed = {}
        for k, name in enumerate(names):
            column = self._column(name)
            if column.dtype.kind in "biuf":
                values[:, k] = column.to_numpy(dtype=float, na_value=np.nan)
                bad = np.isinf(values[:, k]) if optional else ~np.isfinite(values[:, k])
            else:
                cells = typed[name] = _as_text(column)
                values[:, k] = _parse(cells)
                bad = ~np.isfinite(values[:, k])
                for row in np.flatnonzero(bad).tolist() if optional else ():
                    if cells[row] in MISSING:
                        cells[row], bad[row] = "", False
            if bad.any():
                row = int(bad.argmax())
                cell = _as_text(column)[row]
                problem = f"{cell!r} is not a plain number" if cell else "the cell is empty"
                raise self.error(row, name, f"{problem}; type the number, or delete the whole case")
        self._check_marks(typed)
        return values

    def with_calls_as_numbers(self, names: Sequence[str]) -> "Cells":
        """Write no and yes as 0 and 1 in some columns, unless they hold other numbers too."""
        calls = {}
        for word in (str(cell).strip() for name in names for cell in self._column(name).unique()):
            if NUMBER.fullmatch(word):
                if _parse([word])[0] not in (0, 1):
                    return self
            elif (call := truth_of(word, "truth")) is not None:
                calls[word] = str(call)
        if not calls:
            return self
        said = ", ".join(f"{word!r} as {call}" for word, call in sorted(calls.items()))
        cells = self.noting(f"Read the ratings {said}.")
        for name in names:
            cells = cells.with_column(name, [calls.get(cell, cell) for cell in self.text(name)])
        return cells

    @cached_property
    def _keys(self) -> list[str]:
        """The `column_key` of each name in the header."""
        return [column_key(name) for name in self.header]

    def _column(self, name: str) -> pd.Series:
        """Return the one column of this name, or missing values if there is none."""
        key = column_key(name)
        if key not in self._keys:
            return pd.Series(np.full(len(self), np.nan))
        if (count := self._keys.count(key)) > 1:
            raise ValueError(f"{self.name} has {count} columns '{name}'; keep one")
        position = self._keys.index(key)
        if position in self.formulas:
            problem = (
                "the formula has no stored value; open the workbook in a spreadsheet program, "
                "recalculate and save it, or write values instead"
            )
            raise self.error(self.formulas[position], name, problem)
        return self.frame.iloc[:, position]

    def _check_marks(self, typed: dict[str, list[str]]) -> None:
        """Refuse numbers in which a point or a comma might stand between thousands."""

        def first(pattern: str) -> tuple[int, str, str] | None:
            for name, cells in typed.items():
                text = "\n".join(cells)
                if match := re.search(pattern, text, re.MULTILINE):
                    row = text.count("\n", 0, match.start())
                    return row, name, cells[row]
            return None

        remedy = "save the numbers with one decimal mark and no thousands separator"
        marked = {",": first(","), ".": first(r"\.")}
        if marked[","] and marked["."]:
            row, name, cell = marked[","]
            problem = f"{cell!r} has a comma but {marked['.'][2]!r} a point"
            raise self.error(row, name, f"{problem}; {remedy}")
        for mark in {";": ".", "\t": ".,"}.get(self.delimiter, ","):
            if place := marked[mark]:
                decimal = first(rf"^(?!\N{{MINUS SIGN}}?{THOUSANDS.pattern}$).*[.,]")
                if not decimal and first(r"^[^.,\n]+$"):
                    row, name, cell = place
                    raise self.error(row, name, f"{cell!r} could be in thousands; {remedy}")


def _as_text(column: pd.Series) -> list[str]:
    """Return cells as text. A float32 prints as 0.1 only while it is one."""
    values = column.to_numpy() if column.dtype == np.float32 else column.tolist()
    cells = list(map(str.strip, map(str, values)))
    for row in np.flatnonzero(column.isna()).tolist():
        cells[row] = ""
    return cells


def _parse(cells: list[str]) -> Floats:
    """Return the number in each cell, or NaN."""
    plain = [cell.replace(",", ".").replace("\N{MINUS SIGN}", "-") for cell in cells]
    if not "".join(plain).encode(errors="replace").translate(None, _IN_NUMBERS):
        try:
            return np.array(plain, dtype=float)
        except ValueError:
            pass  # the slower way finds the cell
    return np.array([float(cell) if NUMBER.fullmatch(cell) else np.nan for cell in plain])
