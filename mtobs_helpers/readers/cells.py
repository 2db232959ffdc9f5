"""A CSV, TSV or xlsx file as columns of text, each cell remembering its row."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..validation import Floats
from . import limits

#: The header must be within this many rows of the top.
_TITLE_ROWS = 50
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def column_key(name: str) -> str:
    """Return a column's name without regard to case, spaces, hyphens or underscores."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFC", name).casefold())


@dataclass(frozen=True, eq=False)
class Cells:
    """The rows below a table's header."""

    path: Path
    #: The header as written.
    header: list[str]
    #: Each row's number in the file, as a spreadsheet shows it.
    numbers: list[int]
    rows: list[list[str]]
    #: Rows with text above the header.
    titles: int
    #: Empty for a workbook.
    delimiter: str

    def error(self, row: int, column: str, problem: str) -> ValueError:
        """Return an error that says where a cell is."""
        return ValueError(f"{self.path}, row {self.numbers[row]}, column '{column}': {problem}")

    def has(self, name: str) -> bool:
        """Say whether there is such a column."""
        return column_key(name) in map(column_key, self.header)

    def text(self, name: str) -> list[str]:
        """Return a column's cells, all empty if there is no such column."""
        found = [i for i, each in enumerate(self.header) if column_key(each) == column_key(name)]
        if len(found) > 1:
            raise ValueError(f"{self.path} has {len(found)} columns '{name}'; keep one")
        return [row[found[0]] if found else "" for row in self.rows]

    def labels(self, name: str) -> NDArray[Any]:
        """Return a column of labels. Letter case is ignored, and 1, 01 and 1.0 are one label."""
        spellings: dict[str, str] = {}
        labels = []
        for row, cell in enumerate(self.text(name)):
            label = " ".join(unicodedata.normalize("NFC", cell).split())
            if not label.isprintable():
                raise self.error(row, name, f"{label!r} holds an invisible character; remove it")
            whole = re.fullmatch(r"0*([0-9]+)([.,]0+)?", label)
            labels.append(spellings.setdefault(whole[1] if whole else label.casefold(), label))
        return np.array(labels, dtype=object)

    def floats(self, names: Sequence[str], *, optional: bool = False) -> Floats:
        """Return columns of numbers with one decimal mark. Empty `optional` cells are NaN."""
        values = np.full((len(self.rows), len(names)), np.nan)
        first: dict[str, tuple[int, str, str]] = {}  # the first cell with each mark, or with none
        decimal = False
        for k, name in enumerate(names):
            for row, written in enumerate(self.text(name)):
                cell = written.replace("\N{MINUS SIGN}", "-")
                if optional and not cell:
                    continue
                if not _NUMBER.fullmatch(cell) or np.isinf(value := float(cell.replace(",", "."))):
                    problem = f"{written!r} is not a plain number" if cell else "the cell is empty"
                    raise self.error(
                        row, name, f"{problem}; type the number, or delete the whole case"
                    )
                values[row, k] = value
                mark = "," if "," in cell else "." if "." in cell else ""
                first.setdefault(mark, (row, name, written))
                decimal = decimal or bool(mark and not _THOUSANDS.fullmatch(cell))
        self._check_marks(first, decimal)
        return values

    def _check_marks(self, first: dict[str, tuple[int, str, str]], decimal: bool) -> None:
        remedy = "save the numbers with one decimal mark and no thousands separator"
        if "," in first and "." in first:
            row, name, cell = first[","]
            raise self.error(
                row, name, f"{cell!r} has a comma but {first['.'][2]!r} a point; {remedy}"
            )
        for mark in {";": ".", "\t": ".,"}.get(self.delimiter, ","):
            if mark in first and "" in first and not decimal:
                row, name, cell = first[mark]
                raise self.error(row, name, f"{cell!r} could be in thousands; {remedy}")


def _header_position(rows: Iterable[Sequence[str]]) -> int | None:
    for position, row in enumerate(islice(rows, _TITLE_ROWS)):
        if "truth" in map(column_key, row) and sum(bool(cell.strip()) for cell in row) > 1:
            return position
    return None


def _text_rows(path: Path) -> tuple[list[list[str]], str]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8' or as .xlsx") from None
    if text.count("\n") > limits.ROWS + _TITLE_ROWS:
        raise ValueError(f"{path} has more than {limits.ROWS:,} rows, the limit; split it")

    def reader(delimiter: str) -> Any:
        return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)

    try:
        found = {d: p for d in ",;\t" if (p := _header_position(reader(d))) is not None}
        delimiter = min(found, key=found.__getitem__, default=",")
        rows = list(reader(delimiter))
    except csv.Error as error:
        raise ValueError(f"{path} is not a readable table ({error}); check its quotes") from None
    width = len(rows[found[delimiter]]) if found else 0
    for number, row in enumerate(rows, 1):
        if width and any("\n" in cell and cell.count(delimiter) >= width - 1 for cell in row):
            raise ValueError(
                f"{path}, row {number}: a quote is never closed, and hides the rows after it; "
                "close or remove it"
            )
    return rows, delimiter


def _sheet_rows(path: Path) -> list[list[str]]:
    import openpyxl  # slow to import

    def rows(sheet: Any, most: int) -> list[list[str]]:
        sheet.reset_dimensions()  # some programs store a wrong size, which would cut rows off
        values = islice(sheet.iter_rows(values_only=True), most)
        return [["" if value is None else str(value) for value in row] for row in values]

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > limits.TABLE_BYTES:
                raise ValueError(f"it unpacks to more than {limits.TABLE_BYTES:,} bytes, the limit")
        with path.open("rb") as file:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            tables = [s for s in book if _header_position(rows(s, _TITLE_ROWS)) is not None]
            found = rows(tables[0], limits.ROWS + _TITLE_ROWS) if len(tables) == 1 else []
    except Exception as error:  # a damaged workbook fails in many ways
        raise ValueError(f"{path} is not a readable workbook ({error}); save it again") from None
    if len(tables) > 1:
        names = " and ".join(repr(sheet.title) for sheet in tables)
        raise ValueError(f"{path} has tables in the sheets {names}; keep one, or save it as CSV")
    return found


def read_cells(path: Path) -> Cells:
    """Read a table. Its header is the first row with a cell "truth"; empty rows are passed over."""
    if not path.is_file():
        raise ValueError(f"{path} is not a file; check the path")
    if path.stat().st_size > limits.TABLE_BYTES:
        raise ValueError(f"{path} is larger than {limits.TABLE_BYTES:,} bytes, the limit")
    if path.suffix.lower() in (".xls", ".ods"):
        raise ValueError(f"{path} is in a format that is not read; save it as .xlsx or CSV")
    raw, delimiter = (_sheet_rows(path), "") if path.suffix.lower() == ".xlsx" else _text_rows(path)
    position = _header_position(raw)
    if position is None:
        raise ValueError(
            f"{path} has no header with a column 'truth' and others beside it; add one, "
            "separated by commas, semicolons or tabs"
        )
    stripped = [[cell.strip() for cell in row] for row in raw]
    header, numbers, rows = stripped[position], [], []
    for number, row in enumerate(stripped[position + 1 :], position + 2):
        if any(row[len(header) :]) or (delimiter and any(row) and any(header[len(row) :])):
            raise ValueError(
                f"{path}, row {number} has {len(row)} cells but the header has {len(header)}; "
                "give it one for each column, with quotes around any that holds the separator"
            )
        if any(row):
            numbers.append(number)
            rows.append(row + [""] * (len(header) - len(row)))
    if not 0 < len(rows) <= limits.ROWS:
        raise ValueError(f"{path} has {len(rows):,} rows of data; it needs 1 to {limits.ROWS:,}")
    return Cells(path, header, numbers, rows, sum(map(any, stripped[:position])), delimiter)
