"""From a file or a DataFrame to its cells."""

import os
from pathlib import Path

import pandas as pd

from .. import limits
from .columns import Cells
from .delimited import Rows, read_text, text_rows
from .header import column_key, header_position
from .workbook import SUFFIXES, Formula, sheet_rows

_UNREAD = (".xls", ".xlsb", ".ods", ".numbers", ".parquet", ".rds", ".rdata", ".mat", ".npy")
_NOT_A_TABLE = """{path} is a folder, and a table is needed that says what its images are.
Save one like this as study.csv, with a row for each file or DICOM folder, and give that:

    condition,truth,image,layout,row,column,size
    FBP,absent,fbp/absent,stack,256,300,8
    FBP,present,fbp/present,stack,256,300,8
    DL,absent,dl/absent,stack,256,300,8
    DL,present,dl/present,stack,256,300,8

The last three columns are the lesion's centre and diameter, in pixels."""


def _check_length(name: str, count: int) -> None:
    """Refuse a table with no rows of data, or with more than the limit."""
    if not 0 < count <= limits.ROWS:
        raise ValueError(f"{name} has {count:,} rows of data; it needs 1 to {limits.ROWS:,}")


def check_size(path: Path) -> None:
    """Refuse a file that is too large for a table."""
    if path.stat().st_size > limits.TABLE_BYTES:
        raise ValueError(f"{path} is larger than {limits.TABLE_BYTES:,} bytes, the limit")


def _frame_cells(frame: pd.DataFrame) -> Cells:
    """Return a DataFrame's cells, with its named index as columns."""
    _check_length("the table", len(frame))
    if frame.columns.nlevels > 1:
        raise ValueError("the table has several levels of column names; give each column one name")
    keys = {column_key(str(name)) for name in frame.columns}
    named = [n for n in frame.index.names if n is not None and column_key(str(n)) not in keys]
    rows = frame.reset_index(named) if named else frame
    header = [str(name).strip() for name in rows.columns]
    return Cells("the table", Path.cwd(), header, list(range(len(rows))), rows)


def file_cells(path: Path, raw: Rows, position: int, delimiter: str = "", sheet: str = "") -> Cells:
    """Return the rows of data below the header at `position`, and check their lengths."""
    name = f"{path}, sheet {sheet!r}" if sheet else str(path)
    header = tuple(map(str.strip, raw[position]))
    numbers: list[int] = []
    rows: list[tuple[str, ...]] = []
    formulas: dict[int, int] = {}
    for number, written in enumerate(raw[position + 1 :], position + 2):
        row = tuple(map(str.strip, written))
        repeated = row == header and len(header) > 1  # as in tables joined end to end
        if repeated or not any(row):
            continue
        if len(row) != len(header):
            if any(row[len(header) :]) or (delimiter and any(header[len(row) :])):
                raise ValueError(
                    f"{name}, row {number} has {len(row)} cells but the header has {len(header)}; "
                    "give it one for each column, with quotes around any that holds the separator"
                )
            row = row[: len(header)] + ("",) * (len(header) - len(row))
        if not delimiter:
            for column, cell in enumerate(written):
                if isinstance(cell, Formula):
                    formulas.setdefault(column, len(rows))
        numbers.append(number)
        rows.append(row)
    _check_length(name, len(rows))
    titles = sum(any(map(str.strip, row)) for row in raw[:position])
    frame = pd.DataFrame(rows, dtype=object)
    return Cells(name, path.parent, [*header], numbers, frame, titles, delimiter, formulas)


def read_cells(table: str | Path | pd.DataFrame, *, encoding: str = "") -> Cells:
    """Read a text table, workbook or DataFrame, passing over titles and empty rows.

    A DataFrame's named index counts as a column. `encoding` is for a text table that is neither
    Unicode nor Windows-1252.
    """
    if isinstance(table, pd.DataFrame):
        return _frame_cells(table)
    if not isinstance(table, str | os.PathLike):
        raise TypeError(f"the table must be a path or a DataFrame, not {type(table).__name__}")
    path = Path(table)
    if path.is_dir():
        raise ValueError(_NOT_A_TABLE.format(path=path))
    if not path.is_file():
        raise ValueError(f"{path} is not a file; check the path")
    check_size(path)
    if path.suffix.lower() in _UNREAD:
        raise ValueError(f"{path} is in a format that is not read; save it as .xlsx or CSV")
    raw: Rows
    if path.suffix.lower() in SUFFIXES:
        raw = sheet_rows(path)
        position, delimiter = header_position(raw), ""
    else:
        raw, position, delimiter = text_rows(path, read_text(path, encoding))
    if position is None:
        raise ValueError(
            f"{path} has no header with a column 'truth' and others beside it; add one, "
            "separated by commas, semicolons, tabs or spaces"
        )
    return file_cells(path, raw, position, delimiter)
