"""Notebooks for a class: no solutions, and a seed for each student."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import nbformat
import pandas as pd

from ..files import write_csv
from .chapters import Chapter, tagged


def student_seed(student: str, course: str) -> int:
    """Return a seed that depends only on the student's name and the course."""
    return int.from_bytes(hashlib.sha256(f"{course}\n{student}".encode()).digest()[:4]) // 2


def _handout(chapter: Chapter, seed: int) -> Any:
    notebook = chapter.read()
    for cell in notebook.cells:
        if tagged(cell, "solution"):
            cell.source, cell.metadata = "# Your answer", {}
        elif tagged(cell, "parameters"):
            cell.source = re.sub(r"(?m)^seed: int = \d+", f"seed: int = {seed}", cell.source)
    return notebook


def write_handouts(
    students: Sequence[str], chapters: Sequence[Chapter], out: Path, course: str = ""
) -> None:
    """Write a folder of notebooks for each student, and seeds.csv, into the new folder `out`."""
    if out.exists() and any(out.iterdir()):
        raise ValueError(f"{out} is not empty, and may hold students' work; choose another --out")
    folders: dict[str, str] = {}
    for student in students:
        folder = re.sub(r"\W+", "-", student).strip("-").casefold()
        if not folder or folder in folders:
            raise ValueError(f"the name {student!r} is empty or too like another; make it distinct")
        folders[folder] = student
    rows = [(student, folder, student_seed(student, course)) for folder, student in folders.items()]
    out.mkdir(parents=True, exist_ok=True)
    for _, folder, seed in rows:
        (out / folder).mkdir()
        for chapter in chapters:
            nbformat.write(_handout(chapter, seed), out / folder / chapter.path.name)
    write_csv(pd.DataFrame(rows, columns=["student", "folder", "seed"]), out / "seeds.csv")
