"""Decide whether a table is a reader study, and of which kind."""

from dataclasses import fields

import pandas as pd

from ...io.cells import Cells, column_key
from ...io.cells.spellings import truth_of
from ..conditions import read_conditions
from ..options import ReadOptions
from ..table.contents import FEATURE, find_contents

PROBABILITY_COLUMNS = ("p1", "p2", "p3")
_FOR_ALL = ("factors", "encoding", "model", "fixed_readers")
#: The options that each kind of study has a use for, and what a message calls its rows.
_USES = {
    "ratings": ((*_FOR_ALL, "score", "present", "alternatives"), "several readers' ratings"),
    "choices": ((*_FOR_ALL, "alternatives"), "forced choices"),
    "classes": ((*_FOR_ALL, "score", "classes", "probabilities"), "scores of three classes"),
}


def kind_of_study(cells: Cells, options: ReadOptions) -> str:
    """Return "ratings", "choices" or "classes", or "" for any other table."""
    if _has_choices(cells, options):
        kind = "choices"
    elif options.classes or options.probabilities or _has_three_classes(cells, options):
        kind = "classes"
    elif _has_several_readers(cells, options):
        kind = "ratings"
    elif options.model or options.fixed_readers:
        raise ValueError(
            f"--model and --fixed-readers need the scores of several readers in a condition, and "
            f"{cells.name} has none; add the columns 'reader' and 'score', or leave the option out"
        )
    else:
        return ""
    _refuse_idle_options(cells, options, kind)
    return kind


def _has_choices(cells: Cells, options: ReadOptions) -> bool:
    """Beside "correct", a column "truth" may say no more than where the signal was."""
    if not cells.has("correct") or not cells.has("truth"):
        return cells.has("correct")
    named = options.score or options.features or options.probabilities
    usual = ("score", "image", *PROBABILITY_COLUMNS)
    has_features = any(FEATURE.fullmatch(column_key(name)) for name in cells.header)
    return not (named or has_features or any(map(cells.has, usual)))


def _has_several_readers(cells: Cells, options: ReadOptions) -> bool:
    if not cells.has("reader") or find_contents(cells, options).kind != "scores":
        return False
    conditions, _ = read_conditions(cells, options)
    return bool(pd.Series(cells.labels("reader")).groupby(conditions).nunique().max() > 1)


def _has_three_classes(cells: Cells, options: ReadOptions) -> bool:
    """Only 1, 2 and 3 speak for themselves: a 2 among 0s and 1s may be a slip, or "unsure"."""
    scored = options.score or cells.has("score") or all(map(cells.has, PROBABILITY_COLUMNS))
    if not scored or options.present or options.features:
        return False
    counts = pd.Series(cells.labels("truth")).value_counts()
    if len(counts) != 3 or counts.min() < max(2, len(cells) / 50) or "" in counts:
        return False
    if all(truth_of(label, "truth") is not None for label in counts.index):
        return False  # two classes, one of them spelt in two ways
    if set(counts.index) != {"1", "2", "3"}:
        raise ValueError(
            f"{cells.name}, column 'truth': there are three values, {sorted(counts.index)}. For "
            "three classes, list them from the lowest to the highest with --classes; for two, "
            "correct or delete the other rows"
        )
    return True


def _refuse_idle_options(cells: Cells, options: ReadOptions, kind: str) -> None:
    used, rows = _USES[kind]
    if options.dose:
        raise ValueError(
            f"{cells.name} holds {rows}, for which no dose reduction is computed; name "
            f"{options.dose!r} among the --factors instead"
        )
    usual = ReadOptions()
    for field in fields(options):
        if field.name not in used and getattr(options, field.name) != getattr(usual, field.name):
            flag = "--" + field.name.replace("_", "-")
            raise ValueError(
                f"{cells.name} holds {rows}, so it has no use for {flag}; leave that out"
            )
