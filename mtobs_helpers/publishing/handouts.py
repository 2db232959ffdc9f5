"""Notebooks for a class: no solutions, and a seed for each student."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

import nbformat
import pandas as pd

from ..files import OutputFolder
from ..progress import showing, tracked
from .chapters import Chapter, tagged
from .standalone import for_jupyter
from .suggestions import without_commands

#: Stands in a handout where each student's seed goes.
_SEED = "<the student's seed>"


def student_seed(student: str, course: str) -> int:
    """Return a seed below 2**31 that depends only on the student and the course."""
    return int.from_bytes(hashlib.sha256(f"{course}\n{student}".encode()).digest()[:4]) // 2


def _handout(chapter: Chapter) -> str:
    """Return a chapter's file without its solutions, its `mtobs run` commands and its seed."""
    notebook = chapter.read()
    for cell in notebook.cells:
        if tagged(cell, "solution"):
            cell.source, cell.metadata = "# Your answer", {}
        elif cell.cell_type == "markdown":  # `mtobs run` would run the book's copy, with solutions
            cell.source = without_commands(cell.source, chapter)
        elif tagged(cell, "parameters"):
            cell.source = re.sub(r"(?m)^seed: int = \d+", f"seed: int = {_SEED}", cell.source)
    return nbformat.writes(for_jupyter(notebook)) + "\n"


@showing(None)
def write_handouts(
    students: Sequence[str], chapters: Sequence[Chapter], out: Path, course: str = ""
) -> None:
    """Write a folder of notebooks for each student in an empty folder, and their seeds.csv.

    A handout holds no solution and does not say where to find one. That is all it can do: the
    package that runs it also carries the book, whose solutions can be run with any seed.
    """
    if out.is_dir() and any(out.iterdir()):
        raise ValueError(f"{out} is not empty, and may hold students' work; choose another --out")
    folders: dict[str, str] = {}
    for student in students:
        folder = re.sub(r"\W+", "-", student).strip("-").casefold()
        if not folder or folder in folders:
            raise ValueError(f"the name {student!r} is empty or too like another; make it distinct")
        folders[folder] = student
    rows = [(student, folder, student_seed(student, course)) for folder, student in folders.items()]
    output = OutputFolder.claim(out, ["seeds.csv"])
    for chapter in tracked(chapters, "Writing", "chapter"):
        text = _handout(chapter)
        for _, folder, seed in rows:
            with output.writing(f"{folder}/{chapter.path.name}") as scratch:
                scratch.write_text(text.replace(_SEED, str(seed)), encoding="utf-8")
    output.write_csv("seeds.csv", pd.DataFrame(rows, columns=["student", "folder", "seed"]))
