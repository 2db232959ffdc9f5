"""The figures of merit of three-class scores, for one reader or several."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...metrics.estimate import Estimate
from ...scores import Scores
from ...stats.readers.choices import forced_choice
from ...stats.readers.panel import Panel, placed_panel, weighted_panel
from ...stats.readers.ratings import group_rows, reader_aucs, require_two_cases
from ...threeclass.criteria import Criteria
from ...threeclass.volume import volume_placements
from ...validation import Floats
from ..readers.kinds import PROBABILITY_COLUMNS

#: The measure of each pair of classes, the lower class first.
PAIRS = {"auc_12": (1, 2), "auc_13": (1, 3), "auc_23": (2, 3)}


def class_panels(rows: pd.DataFrame, classes: list[str], fixed_readers: bool) -> dict[str, Panel]:
    """Return one condition's results in each measure, the one to quote first."""
    volume = _volume(rows, classes, fixed_readers)
    pairs = {name: _pair(rows, *pair, fixed_readers) for name, pair in PAIRS.items()}
    if "score" in rows:
        return {"vus": volume, **pairs}
    mean = weighted_panel(list(pairs.values()), [1 / 3] * 3)
    return {"pairwise_auc": mean, **pairs, "vus": volume}


def _volume(rows: pd.DataFrame, classes: list[str], fixed_readers: bool) -> Panel:
    """The volume under the ROC surface of the score, or of the probabilities' expected class."""
    if "score" in rows:
        scores = rows["score"].to_numpy()
    else:
        scores = (_probabilities(rows) @ [1, 2, 3]).round(12)
    truth, case, placed = rows["truth"].to_numpy(), rows["case"].to_numpy(), {}
    for reader, own in group_rows(rows["reader"].to_numpy()).items():
        for k, name in enumerate(classes):
            count = len(set(case[own][truth[own] == k + 1]))
            require_two_cases(count, f"case of class {name!r}", reader, None)
        placed[reader] = volume_placements(scores[own], truth[own]), truth[own] - 1, case[own]
    return placed_panel("vus", placed, fixed_readers)


def _pair(rows: pd.DataFrame, lower: int, higher: int, fixed_readers: bool) -> Panel:
    """The AUC between two classes. Of probabilities, only the ratio of their own two matters."""
    rows = rows[rows["truth"].isin([lower, higher])]
    if "score" in rows:
        values = rows["score"].to_numpy()
    else:
        logs = _logs(rows)
        values = (logs[:, higher - 1] - logs[:, lower - 1]).round(12)
    scores = Scores(values, rows["truth"] == higher, case=rows["case"], reader=rows["reader"])
    return replace(reader_aucs(scores, fixed_readers=fixed_readers), alternatives=0)


def operating_point(rows: pd.DataFrame, fixed_readers: bool) -> list[list[Estimate]]:
    """Return how often each class is the most probable, indexed [decided, true] from 0."""
    logs = _logs(rows)
    decided = Criteria(1, 1, 1, 1, 1, 1).decide(logs[:, :2] - logs[:, 2:])

    def share(decision: int, true: int) -> Estimate:
        own = (rows["truth"] == true).to_numpy()
        case, reader = rows["case"][own], rows["reader"][own]
        chosen = decided[own] == decision
        return forced_choice(chosen, case, reader=reader, fixed_readers=fixed_readers).mean

    return [[share(decision, true) for true in (1, 2, 3)] for decision in (1, 2, 3)]


def _probabilities(rows: pd.DataFrame) -> Floats:
    values = rows[list(PROBABILITY_COLUMNS)].to_numpy()
    return values / values.sum(axis=1, keepdims=True)


def _logs(rows: pd.DataFrame) -> Floats:
    return np.log(np.maximum(_probabilities(rows), np.finfo(float).tiny))
