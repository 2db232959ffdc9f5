"""Several readers' ratings, with or without marks."""

from dataclasses import replace

import pandas as pd

from ...io.cells import Cells
from ...io.design import read_design
from ...scores import Scores
from ...stats.readers.choices import predict_forced_choice
from ...stats.readers.panel import Panel, weighted_panel
from ...stats.readers.ratings import rated_panel
from ..conditions import read_conditions
from ..options import Group, ReadOptions, options_in
from ..results import Measure, Results
from ..study import Study, common_shares
from ..table.answers import filled_labels, study_of_answers
from ..table.marks import read_localized
from .choices import PROPORTION_CORRECT
from .panels import measure_panels
from .scores import SCORES, metrics_for
from .task import Task


def _recognises(cells: Cells, options: ReadOptions) -> bool:
    """Say whether some condition has the scores of several readers."""
    if not cells.has("reader") or not SCORES.recognises(cells, options):
        return False
    conditions, _ = read_conditions(cells, options)
    return bool(pd.Series(cells.labels("reader")).groupby(conditions).nunique().max() > 1)


def _read(cells: Cells, options: ReadOptions, progress: bool) -> Study:
    """Read each condition's ratings, with their readers."""
    condition_of_row, conditions = read_conditions(cells, options)
    answers = read_design(cells, condition_of_row, options.present).drop(columns="shared")
    rows, columns = answers["row"].to_numpy(), [options.score or "score"]
    answers["reader"] = filled_labels(cells, "reader", cells.labels("reader"))[rows].to_numpy()
    answers["score"] = cells.floats(columns)[rows, 0]
    if (localized := read_localized(cells, options.present)) is not None:
        answers["localized"] = localized[rows]
        columns.append("localized")
    study = study_of_answers(cells, options, "ratings", conditions, answers, columns)
    shares = common_shares(study.mixes)
    scores = {
        name: Scores(
            *(own[column] for column in ("score", "truth", "subensemble", "case")),
            shares=shares,
            reader=own["reader"],
            localized=own.get("localized"),
        )
        for name, own in study.answers.groupby("condition", sort=False)
    }
    return replace(study, scores=scores)


def _measure(study: Study, progress: bool) -> Results:
    """Estimate each figure of merit for each reader, and their means."""
    fixed, alternatives = study.options.fixed_readers, study.options.alternatives
    chosen = metrics_for(study.scores.values())

    def panels_of(condition: str, rows: pd.DataFrame) -> dict[str, Panel]:
        scores = study.scores[condition]
        panels = {metric.key: rated_panel(scores, metric, fixed) for metric in chosen}
        parts = list(panels["auc"].subensembles.values())
        panels["averaged"] = weighted_panel(parts, scores.shares)
        if alternatives:
            predicted = predict_forced_choice(scores, alternatives, fixed_readers=fixed)
            panels[PROPORTION_CORRECT.key] = predicted
        return panels

    measures = [Measure.of(metric, {}) for metric in chosen]
    shown = len(study.mixes) > 1
    measures.append(Measure("averaged", "averaged AUC", {}, main=False, shown=shown))
    if alternatives:
        measures.append(replace(PROPORTION_CORRECT, name="predicted proportion correct"))
    return measure_panels(study, measures, panels_of, [metric.definition for metric in chosen])


RATINGS = Task(
    holds="several readers' ratings",
    options=(*options_in(Group.READERS), "score", "present", "alternatives"),
    recognises=_recognises,
    read=_read,
    measure=_measure,
)
