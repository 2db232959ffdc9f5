"""Keep each chapter's results from one build of the book to the next.

Results are reused only if all that they came from is the same: the chapter's code, with its
parameters; every file of the package and of its data; and the version of Python and of every
installed package. A change to a chapter's prose runs nothing.
"""

import hashlib
import json
import math
import os
import platform
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from ..files import SOURCES, OutputFolder, files_in
from .chapters import Chapter, Value
from .execution import PACKAGE, execute, run_in_parallel

FOLDER = "chapter-results"


def file_of(chapter: Chapter) -> str:
    """Return the name of a chapter's results within the book's output folder."""
    return f"{FOLDER}/{chapter.name}.json"


def executed(chapters: Sequence[Chapter], folder: OutputFolder) -> dict[Chapter, NotebookNode]:
    """Return each chapter with its outputs, and run those that are out of date, slowest first.

    Each chapter's `file_of` must have been claimed in `folder`.
    """
    cache = _Cache(folder, _package_hash(), _installed_versions())
    notebooks = {chapter: found for chapter in chapters if (found := cache.find(chapter))}
    # Where no times are known the order is from the back, since the first chapters are quick.
    outdated = [chapter for chapter in reversed(chapters) if chapter not in notebooks]
    outdated.sort(key=cache.seconds, reverse=True)
    print(f"Chapters: {len(notebooks)} up to date, {len(outdated)} to run", file=sys.stderr)
    notebooks |= zip(outdated, run_in_parallel(cache.run, [(chapter, {}) for chapter in outdated]))
    stored = {f"{FOLDER}/{name}" for name in files_in(folder.path / FOLDER)}
    for name in stored - set(map(file_of, chapters)):
        folder.discard(name)
    return {chapter: notebooks[chapter] for chapter in chapters}


@dataclass(frozen=True)
class _Cache:
    """The stored results in a folder, and the package and versions that they have to match."""

    folder: OutputFolder
    library: str
    versions: list[str]

    def find(self, chapter: Chapter) -> NotebookNode | None:
        """Return the chapter as it now reads with its stored outputs, if those are up to date."""
        notebook, stored = chapter.read(), self._stored(chapter)
        if stored.get("key") != self._key(notebook) or _names_a_file(chapter):
            return None
        for cell, results in zip(_code_cells(notebook), stored["cells"], strict=True):
            cell.update(results)
        return notebook

    def seconds(self, chapter: Chapter) -> float:
        """Return how long the chapter took when it last ran."""
        return self._stored(chapter).get("seconds", math.inf)

    def run(self, chapter: Chapter, values: dict[str, Value], *, progress: bool) -> NotebookNode:
        """Run a chapter and store its results at once, so that a failed build loses none."""
        start, read_files = time.monotonic(), _names_a_file(chapter)
        notebook = execute(chapter, values, progress=progress)
        reusable = not read_files and _package_hash() == self.library  # not edited meanwhile
        stored = {
            "key": self._key(notebook) if reusable else None,
            "seconds": round(time.monotonic() - start, 1),
            "cells": [
                {"execution_count": cell.execution_count, "outputs": cell.outputs}
                for cell in _code_cells(notebook)
            ],
        }
        with self.folder.writing(file_of(chapter)) as scratch:
            scratch.write_text(json.dumps(stored), encoding="utf-8")
        return notebook

    def _stored(self, chapter: Chapter) -> NotebookNode:
        """Return what is stored for a chapter, which is empty if it has not run."""
        path = self.folder.path / file_of(chapter)
        return nbformat.from_dict(json.loads(path.read_bytes()) if path.is_file() else {})

    def _key(self, notebook: NotebookNode) -> str:
        """Return a hash of all that a notebook's results depend on."""
        code = [(cell.source, cell.metadata.get("tags", [])) for cell in _code_cells(notebook)]
        return _hash([code, self.library, self.versions])


def _code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    """List a notebook's code cells."""
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def _names_a_file(chapter: Chapter) -> bool:
    """Say whether a parameter points to a file or folder, which may change at any time."""
    defaults = [parameter.default for parameter in chapter.parameters.values()]
    values = [
        each for value in defaults for each in (value if isinstance(value, list) else [value])
    ]
    texts = [value for value in values if isinstance(value, str) and value]
    return any(os.path.lexists(Path(text).expanduser()) for text in texts)


def _package_hash() -> str:
    """Return a hash of the package's files and of the book's data."""
    # An installed package carries the book in _sources, of which only the data matter here.
    names = [name for name in files_in(PACKAGE) if not name.startswith("_sources/")]
    files = {name: PACKAGE / name for name in names if "__pycache__/" not in name}
    files |= {f"../data/{name}": SOURCES / "data" / name for name in files_in(SOURCES / "data")}
    return _hash({name: hashlib.sha256(files[name].read_bytes()).hexdigest() for name in files})


def _installed_versions() -> list[str]:
    """List Python's version, the kind of processor, and every installed package's version."""
    packages = {f"{package.name} {package.version}" for package in distributions()}
    return [sys.version, platform.machine(), *sorted(packages)]


def _hash(description: object) -> str:
    """Return the SHA-256 hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(description).encode()).hexdigest()
