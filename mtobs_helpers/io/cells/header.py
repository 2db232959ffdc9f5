"""Columns' names, and the row that holds them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import islice

#: The header must be within this many rows of the top.
TITLE_ROWS = 50


def column_key(name: str) -> str:
    """Return a column's name without regard to case, spaces, hyphens or underscores."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFC", name).casefold())


def header_position(rows: Iterable[Sequence[str]]) -> int | None:
    """Return the position of the first row with a cell "truth" and others beside it.

    A table of forced choices has no such row. Its header is the first with a cell "correct".
    """
    top = [[column_key(cell) for cell in row if cell.strip()] for row in islice(rows, TITLE_ROWS)]
    truths = [position for position, keys in enumerate(top) if "truth" in keys and len(keys) > 1]
    choices = [position for position, keys in enumerate(top) if "correct" in keys]
    return min(truths or choices, default=None)
