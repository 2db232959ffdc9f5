"""The rows of a text table, as spreadsheets, NumPy, R and MATLAB write it."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from ...files import decode_text
from .. import limits
from .header import TITLE_ROWS, column_key, header_rank

#: The garbage collector soon passes over rows that are tuples, which halves the time to read them.
Rows = Sequence[Sequence[str]]

_DELIMITERS = ",;\t|"
#: NumPy writes "# " before a header or a footer, and MATLAB's users "% ".
_COMMENT_MARKS = ("# ", "% ")
_COMMENT = re.compile(r"^[#%]+ *(?=[^#%,;\t|])")


def _split(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    """Split lines into cells. A space as the delimiter stands for any run of spaces and tabs."""
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _fields(line: str, delimiter: str) -> list[str]:
    """Return the cells of one line, without a comment mark at its start."""
    return next(_split([_COMMENT.sub("", line)], delimiter), [])


def _could_be_data(line: str, delimiter: str, width: int) -> bool:
    """Say whether a line has the header's width, or one cell more, and is no header or remark."""
    keys = [column_key(cell) for cell in _fields(line, delimiter)]
    return len(keys) - width in (0, 1) and "truth" not in keys and line[:2] not in _COMMENT_MARKS


def _find_header(top: list[str]) -> tuple[int, str] | None:
    """Return the header's line and what separates its names.

    A title may mention the truth too, so the line is preferred that the next one fits, and spaces
    are the last choice.
    """
    candidates: dict[tuple[str, ...], tuple[bool, int, bool, int, str]] = {}
    for position, line in enumerate(top):
        following = next(filter(str.strip, top[position + 1 :]), "")
        for delimiter in _DELIMITERS + " ":
            names = _fields(line, delimiter)
            if (sureness := header_rank(names)) is not None:
                misfit = not _could_be_data(following, delimiter, len(names))
                rank = (delimiter == " ", sureness, misfit, position, delimiter)
                candidates.setdefault(tuple(names), rank)
    return min(candidates.values())[-2:] if candidates else None


def _data_delimiter(line: str, width: int, usual: str) -> str:
    """Return the delimiter below a comment: savetxt does not apply its own to the header."""
    fitting = (each for each in usual + " \t;," if len(_fields(line, each)) == width)
    return next(fitting, usual)


def _has_row_names(header: list[str], data: Rows) -> bool:
    """Say whether rows start with a name that has no heading, as R's write.table makes them."""
    if not data or any(len(row) != len(header) + 1 or not row[-1] for row in data):
        return False
    names = {row[0] for row in data}
    return len(names) == len(data) and not any(re.match(r"-?\d*[.,]\d", name) for name in names)


def _check_quotes(path: Path, rows: Rows, position: int, delimiter: str) -> None:
    """Refuse a quoted cell that has swallowed whole rows."""
    width = len(rows[position])
    for number, row in enumerate(rows[position:], position + 1):
        if any("\n" in cell and cell.count(delimiter) >= width - 1 for cell in row):
            raise ValueError(
                f"{path}, row {number}: a quote is never closed, and hides the rows after it; "
                "close or remove it"
            )


def _rows(path: Path, text: str) -> tuple[Rows, int | None, str]:
    """Split a text into rows, and return them with the header's position and the delimiter."""
    lines = io.StringIO(text, newline=None).readlines()
    if len(lines) > limits.ROWS + TITLE_ROWS:
        raise ValueError(f"{path} has more than {limits.ROWS:,} rows, the limit; split it")
    found = _find_header(lines[: TITLE_ROWS + 1])
    if found is None:
        return [], None, ""
    position, delimiter = found
    heading, below = lines[position], lines[position + 1 :]
    header = _fields(heading, delimiter)
    if heading.startswith(_COMMENT_MARKS):
        below = ["" if line.startswith(heading[:2]) else line for line in below]
        first = next(filter(str.strip, below), "")
        delimiter = _data_delimiter(first, len(header), delimiter)
    elif heading.count('"') % 2:  # a name with a line break in it
        header, *_ = islice(_split(lines[position:], delimiter), 1)
        below = lines[position + 1 + "".join(header).count("\n") :]
    data = [tuple(row) for row in _split(below, delimiter)]
    # Between commas, one cell too many is more often a decimal comma, unless R's quotes are there.
    if (delimiter != "," or heading[0] == '"') and _has_row_names(header, [*filter(any, data)]):
        header = ["", *header]
    titles = [[line.strip(_DELIMITERS + " \n")] for line in lines[:position]]
    rows: Rows = [*titles, header, *data]
    if '"' in text:
        _check_quotes(path, rows, position, delimiter)
    return rows, position, delimiter


def read_text(path: Path, encoding: str) -> str:
    """Return the text of a table."""
    try:
        text = decode_text(path.read_bytes(), encoding)
    except ValueError as error:
        raise ValueError(f"{path} {error}") from None
    if "\0" in text:
        raise ValueError(f"{path} is not a text table; save it as CSV or .xlsx, or give --encoding")
    return text


def text_rows(path: Path, text: str) -> tuple[Rows, int | None, str]:
    """Return a text table's rows, the position of its header if it has one, and its delimiter."""
    try:
        return _rows(path, re.sub(r'\A"?sep=."?\r?\n', "", text))  # Excel shows no row for this
    except csv.Error as error:
        raise ValueError(f"{path} is not a readable table ({error}); check its quotes") from None
