"""A table of ratings, forced choices or three-class scores, as one checked frame."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ...io.cells import Cells, column_key, label_key
from ...io.design import read_design, typed_labels
from ..conditions import Conditions, find_label, read_conditions
from ..options import ReadOptions
from ..readers.kinds import PROBABILITY_COLUMNS
from .column_names import notes_on_header
from .ignored import doubts_on_ignored
from .lookalikes import cases_from_order
from .marks import read_localized

_LABELS = ("reader", "subensemble", "case")
_ANSWERS = ("score", "correct", *PROBABILITY_COLUMNS)
#: Probabilities that were rounded for the table still add up to 1 within this.
_ROUNDING = 0.021


@dataclass(frozen=True, eq=False, repr=False)
class ReaderTable:
    """What was read from the table of a reader study. Printing it says what that was.

    Attributes
    ----------
    name : str
        The table's file, or "the table" for a DataFrame.
    options : ReadOptions
    kind : {"ratings", "choices", "classes"}
    answers : pandas.DataFrame
        condition, row (in the file), reader, subensemble and case; then truth, score and perhaps
        localized; or correct; or truth (1, 2 or 3) with score or p1, p2 and p3.
    conditions : Conditions
    columns : list of str
        The table's columns that hold the answers.
    classes : list of str
        The three truths in order, or none.
    model : str
        The reader who is a model, or "".
    ignored : list of str
        The columns that were not used.
    rows : int
        The table's rows of data.
    case_note : str
        How the cases were formed.
    notes : tuple of str
        What was passed over or renamed in the header.
    doubts : tuple of str
        What the table may have left unsaid.
    """

    name: str
    options: ReadOptions
    kind: str
    answers: pd.DataFrame
    conditions: Conditions
    columns: list[str]
    classes: list[str]
    model: str
    ignored: list[str]
    rows: int
    case_note: str
    notes: tuple[str, ...]
    doubts: tuple[str, ...]

    def __repr__(self) -> str:
        lines = [
            f"Read {self.rows} rows of {self.path.name}.",
            f"Answers: {', '.join(map(repr, self.columns))}, as they are.",
            self.case_note,
            f"Ignored columns: {', '.join(map(repr, self.ignored)) or 'none'}.",
            *self.notes,
        ]
        return "\n".join(lines)

    @property
    def path(self) -> Path:
        """The table's file."""
        return Path(self.name)

    def counts(self) -> pd.DataFrame:
        """Count each condition's readers, cases and rows, apart from the model's."""
        people = self.answers[self.answers["reader"] != self.model] if self.model else self.answers
        counts = people.groupby("condition", sort=False)[["reader", "case", "row"]].nunique()
        return counts.set_axis(["readers", "cases", "rows"], axis=1).rename(index={"": "all"})


def read_reader_table(cells: Cells, options: ReadOptions, kind: str) -> ReaderTable:
    """Read the table of a study of this kind."""
    condition_of_row, conditions = read_conditions(cells, options)
    classes: list[str] = []
    if kind == "ratings":
        answers, columns = _ratings(cells, options, condition_of_row)
    elif kind == "choices":
        answers, columns = _labels(cells, condition_of_row), ["correct"]
        answers["correct"] = cells.truths(column="correct")
    else:
        answers, columns, classes = _three_classes(cells, options, condition_of_row)
    case_note, doubts = _settle_cases(cells, answers, kind)
    if kind != "choices":
        _refuse_changing_truths(cells, answers)
    used = columns if kind == "choices" else ["truth", *columns]
    ignored = _ignored_columns(cells, [*used, *conditions.levels])
    values = answers[[name for name in _ANSWERS if name in answers]].to_numpy(float)
    doubts += doubts_on_ignored(cells, ignored, answers, values)
    answers["row"] = np.array(cells.numbers)[answers["row"]]
    answers["subensemble"] = typed_labels(answers["subensemble"].replace("", "all"))
    readers = answers["reader"].unique().tolist()
    first = ["condition", "row", *_LABELS]
    return ReaderTable(
        name=cells.name,
        options=options,
        kind=kind,
        answers=answers[[*first, *answers.columns.drop(first)]],
        conditions=conditions,
        columns=columns,
        classes=classes,
        model=find_label(options.model, readers, "reader") if options.model else "",
        ignored=ignored,
        rows=len(cells),
        case_note=case_note,
        notes=tuple(notes_on_header(cells)),
        doubts=tuple(doubts),
    )


def _filled(cells: Cells, name: str, labels: np.ndarray) -> pd.Series:
    """Return a column of labels, which must be full or else wholly empty."""
    empty = labels == ""
    if empty.any() and not empty.all():
        problem = "the cell is empty; fill it in or remove the column"
        raise cells.error(int(empty.argmax()), name, problem)
    return pd.Series(labels, dtype=object)


def _labels(cells: Cells, conditions: np.ndarray) -> pd.DataFrame:
    labels = {name: _filled(cells, name, cells.labels(name)) for name in _LABELS}
    condition = _filled(cells, "condition", conditions)
    return pd.DataFrame({"condition": condition, "row": range(len(cells)), **labels})


def _ratings(
    cells: Cells, options: ReadOptions, conditions: np.ndarray
) -> tuple[pd.DataFrame, list[str]]:
    answers = read_design(cells, conditions, options.present).drop(columns="shared")
    rows, columns = answers["row"].to_numpy(), [options.score or "score"]
    answers["reader"] = _filled(cells, "reader", cells.labels("reader"))[rows].to_numpy()
    answers["score"] = cells.floats(columns)[rows, 0]
    if (localized := read_localized(cells, options.present)) is not None:
        answers["localized"] = localized[rows]
        columns.append("localized")
    return answers, columns


def _three_classes(
    cells: Cells, options: ReadOptions, conditions: np.ndarray
) -> tuple[pd.DataFrame, list[str], list[str]]:
    answers = _labels(cells, conditions)
    if answers["subensemble"].nunique() > 1:
        raise ValueError(
            f"{cells.name}: sub-ensembles are not supported with three classes; rename that "
            "column, and name it among the --factors"
        )
    classes = list(options.classes or ("1", "2", "3"))
    number = {label_key(name): k + 1 for k, name in enumerate(classes)}
    truths = pd.Series(cells.labels("truth"), dtype=object)
    truth = truths.map({label: number.get(label_key(label), 0) for label in truths.unique()})
    if (truth == 0).any():
        row = int((truth == 0).idxmax())
        problem = f"{truths[row]!r} is none of the classes {classes}; correct it, or --classes"
        raise cells.error(row, "truth", problem)
    answers["truth"] = truth

    columns = list(options.probabilities) or [options.score or "score"]
    if not options.probabilities and not options.score and all(map(cells.has, PROBABILITY_COLUMNS)):
        if cells.has("score"):
            raise ValueError(
                f"{cells.name} has both 'score' and p1, p2, p3; choose with --score or "
                "--probabilities"
            )
        columns = list(PROBABILITY_COLUMNS)
    for name in columns:
        if not cells.has(name) or column_key(name) in ("truth", *_LABELS):
            raise ValueError(
                f"{cells.name} has no score column {name!r}; name one with --score, or three "
                f"with --probabilities, from {cells.header}"
            )
    values = cells.floats(columns)
    if len(columns) == 1:
        return answers.assign(score=values[:, 0]), columns, classes
    wrong = (values < 0).any(axis=1) | (np.abs(values.sum(axis=1) - 1) > _ROUNDING)
    if wrong.any():
        row = int(wrong.argmax())
        problem = f"{values[row].tolist()} are not probabilities; give three that add up to 1"
        raise cells.error(row, columns[0], problem)
    return answers.assign(**dict(zip(PROBABILITY_COLUMNS, values.T))), columns, classes


def _settle_cases(cells: Cells, answers: pd.DataFrame, kind: str) -> tuple[str, list[str]]:
    """Fill in the cases that the table does not state. Return how, and any doubt about it."""
    if (answers["case"] != "").all():
        return "The cases are those of the case column.", []
    several = answers.groupby("condition")["reader"].nunique().max() > 1
    if several and kind != "choices":
        raise ValueError(
            f"{cells.name} has several readers but no column 'case', so it does not say who saw "
            "the same images; add one, with the same label wherever the same case was read"
        )
    answers["case"] = np.array(cells.numbers)[answers["row"]]
    if several and (ordered := cases_from_order(answers)) is not None:
        answers["case"] = ordered
        return (
            "The readers' answers agree in the order of the rows, so the i-th trial of each reader "
            "in a condition was taken to be the same case."
        ), []
    doubt = (
        "There is no column 'case', so no two rows were taken to show the same images. If readers "
        "shared trials, the intervals are too narrow: add that column."
    )
    return "Each row is a case of its own.", [doubt] if several else []


def _refuse_changing_truths(cells: Cells, answers: pd.DataFrame) -> None:
    """A case may have images of several classes, but then some reader must have seen them."""
    in_all = answers.groupby(["condition", "case"])["truth"].transform("nunique")
    own = answers.groupby(["condition", "case", "reader"])["truth"].transform("nunique")
    changing = (in_all > 1) & (
        own.groupby([answers["condition"], answers["case"]]).transform("max") == 1
    )
    if changing.any():
        rows = answers[changing]
        alike = rows.groupby(["condition", "case", "truth"])["row"].transform("size")
        odd = rows.loc[alike.idxmin()]
        problem = (
            f"case {odd['case']!r} has another truth for reader {odd['reader']!r} than for other "
            "readers; correct it, or give different cases different labels"
        )
        raise cells.error(odd["row"], "truth", problem)


def _ignored_columns(cells: Cells, used: list[str]) -> list[str]:
    keys = set(map(column_key, ["condition", *_LABELS, *used]))
    return [name for name in cells.header if name and column_key(name) not in keys]
