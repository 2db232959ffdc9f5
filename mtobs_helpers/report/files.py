"""The files of a report, and the folder that they go into."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from ..files import OutputFolder
from ..progress import showing
from .section import Section

PAGE = "report.html"
LATEX, WORD = "results.tex", "results.docx"


def figure_file(name: str) -> str:
    """Return the file of a drawing."""
    return f"figures/{name}.svg"


def possible_files(kinds: Iterable[type[Section]]) -> list[str]:
    """List every file that a report can have. The page is first, so it is the first to go."""
    names = [PAGE, LATEX, WORD]
    for kind in kinds:
        names += [kind.file, *map(figure_file, kind.drawing_names)]
    return [name for name in dict.fromkeys(names) if name]


@showing(None)
def numbers(sections: Sequence[Section], file: str) -> pd.DataFrame:
    """Return the rows that the sections have for one CSV file."""
    tables = [section.numbers() for section in sections if section.file == file]
    tables = [table for table in tables if len(table.columns)]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def claim_report_folder(folder: str | Path, files: Sequence[str], table: object) -> OutputFolder:
    """Make sure that a report can be written, and that it harms neither the table nor any file."""
    if isinstance(table, str | Path) and Path(table).exists():
        for path in (Path(folder) / name for name in files):
            if path.exists() and path.samefile(table):
                raise ValueError(f"the report would overwrite {table}; choose another folder")
    return OutputFolder.claim(folder, files)
