"""The rows of the one sheet of an xlsx workbook that holds a table."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from .. import limits
from .header import TITLE_ROWS, header_position

if TYPE_CHECKING:
    from openpyxl.cell import ReadOnlyCell
    from openpyxl.worksheet._read_only import ReadOnlyWorksheet


class Formula(str):
    """A cell whose value was never calculated."""


def _cells(sheet: "ReadOnlyWorksheet") -> Iterator[tuple["ReadOnlyCell", ...]]:
    """Return a sheet's rows of cells, up to just past the limit."""
    sheet.reset_dimensions()  # some programs store a wrong size, which would cut rows off
    return islice(sheet.iter_rows(), limits.ROWS + TITLE_ROWS + 1)


def _text(cell: "ReadOnlyCell") -> str:
    """Return a cell's value as text, or a `Formula` if it holds one."""
    if cell.data_type == "f":
        return Formula("=")
    return "" if cell.value is None else str(cell.value)


def _texts(sheet: "ReadOnlyWorksheet") -> Iterator[list[str]]:
    """Return a sheet's rows as text."""
    return ([_text(cell) for cell in row] for row in _cells(sheet))


def _fill_in(rows: list[list[str]], stored: "ReadOnlyWorksheet", calculated: bool) -> None:
    """Replace formulas by their stored values. Programs that cannot calculate store none, or 0."""
    for row, cells in zip(rows, _cells(stored)):
        for k, cell in enumerate(cells):
            blank = cell.value is None and cell.data_type != "str"
            if isinstance(row[k], Formula) and not blank and (calculated or cell.value != 0):
                row[k] = _text(cell)


def _tables(file: BinaryIO) -> dict[str, list[list[str]]]:
    """Return the sheets that have a header, by name, with their rows if there is only one."""
    import openpyxl  # slow to import

    with zipfile.ZipFile(file) as archive:
        if sum(part.file_size for part in archive.infolist()) > limits.TABLE_BYTES:
            raise ValueError(f"it unpacks to more than {limits.TABLE_BYTES:,} bytes, the limit")
        calculated = not re.search(rb'fullCalcOnLoad="(1|true)"', archive.read("xl/workbook.xml"))
    stored = openpyxl.load_workbook(file, read_only=True, data_only=True)
    names = [s.title for s in stored.worksheets if header_position(_texts(s)) is not None]
    if len(names) != 1:
        return {name: [] for name in names}
    rows = list(_texts(openpyxl.load_workbook(file, read_only=True)[names[0]]))
    if any(isinstance(cell, Formula) for row in rows for cell in row):
        _fill_in(rows, stored[names[0]], calculated)
    return {names[0]: rows}


def sheet_rows(path: Path) -> list[list[str]]:
    """Return the rows of the sheet that has a header, or none."""
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and other ornaments
        try:
            tables = _tables(file)
        except Exception as error:  # a damaged workbook fails in many ways
            problem = f"{path} is not a readable workbook ({error}); save it again"
            raise ValueError(problem) from None
    if len(tables) > 1:
        names = " and ".join(map(repr, tables))
        raise ValueError(f"{path} has tables in the sheets {names}; keep one, or save it as CSV")
    return next(iter(tables.values()), [])
