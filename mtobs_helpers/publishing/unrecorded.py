"""Make room in a folder that release 0.1.0 filled.

It kept no record of what it wrote, so its files cannot be told from a user's edits of them. They
are moved to a subfolder, and none is replaced.
"""

import re
import sys
from collections.abc import Iterable
from pathlib import Path

from ..files import RECORD, make_writable_folder

_SHELF = "from-0.1.0"


def shelve_book(out: Path, names: Iterable[str]) -> None:
    """Move the named parts of an unrecorded build of the book out of the way."""
    sphinx_mark = "html/.buildinfo"  # a recorded build has no hidden file
    if (out / sphinx_mark).is_file() and _holds(out / "html/headlines.json", b'"01-roc"'):
        _shelve(out, [*names, sphinx_mark])


def shelve_runs(out: Path, assets: Iterable[str]) -> None:
    """Move unrecorded runs of chapters, and the folders that their pages need, out of the way."""
    if (out / RECORD).exists():
        return
    names = []
    for notebook in out.glob("*.ipynb"):
        page = notebook.with_suffix(".html")
        if page.is_file() and _holds(notebook, b'\n  "mtobs_run": true'):
            chapter = re.sub(r"-\d+$", "", notebook.stem)
            names += [notebook.name, page.name, f"{chapter}.csv"]
    if names:
        _shelve(out, [*names, *assets])


def _holds(path: Path, mark: bytes) -> bool:
    return path.is_file() and mark in path.read_bytes()


def _shelve(out: Path, names: list[str]) -> None:
    shelf = out / _SHELF
    if shelf.exists():
        raise ValueError(f"{shelf} is in the way; move it, or choose another folder")
    make_writable_folder(shelf)
    for name in names:
        if (out / name).exists():
            (shelf / name).parent.mkdir(exist_ok=True)
            (out / name).rename(shelf / name)
    print(f"Moved what mtobs 0.1.0 wrote to {shelf}, which you may delete", file=sys.stderr)
