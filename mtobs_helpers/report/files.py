"""The files of a report, and the folder that they go into."""

from pathlib import Path

from ..files import OutputFolder

PAGE = "report.html"
TABLES = ("results.csv", "differences.csv", "dose_reductions.csv", "scores.csv", "mark_radii.csv")
READER_TABLES = ("readers.csv", "model.csv")
FIGURES = (
    *("ranking", "model", "dose", "map", "lesions", "lesions-d-prime", "lesions-auc"),
    *("sites", "signals", "gaps", "roc", "lroc", "mark-radius"),
)


def figure_file(name: str) -> str:
    """Return the file of one of `FIGURES`."""
    return f"figures/{name}.svg"


#: Every file that a report can have. The page is first, so that it never outlasts its numbers.
FILES = (PAGE, *TABLES, *READER_TABLES, *map(figure_file, FIGURES))


def claim_report_folder(folder: str | Path, table: object) -> OutputFolder:
    """Make sure that a report can be written, and that it harms neither the table nor any file."""
    if isinstance(table, str | Path) and Path(table).exists():
        for path in (Path(folder) / name for name in FILES):
            if path.exists() and path.samefile(table):
                raise ValueError(f"the report would overwrite {table}; choose another folder")
    return OutputFolder.claim(folder, FILES)
