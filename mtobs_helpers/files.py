"""Find the book's own files, and write files so that nobody ever sees half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import pandas as pd

_PACKAGE = Path(__file__).parent
#: Holds _config.yml, book/, data/ and notebooks/: inside an installed package, or a checkout.
SOURCES = _PACKAGE / "_sources" if (_PACKAGE / "_sources").is_dir() else _PACKAGE.parent


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` if the block succeeds, and vanishes if not."""
    scratch = path.with_name(f".{path.name}.{uuid4().hex}.partial")
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table atomically. Text that a spreadsheet would run gets a leading apostrophe."""

    def as_text(value: object) -> object:
        risky = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
        return f"'{value}" if risky else value

    with atomic_path(path) as scratch:
        table.map(as_text).to_csv(scratch, index=False)
