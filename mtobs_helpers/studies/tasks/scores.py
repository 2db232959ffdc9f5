"""The scores of one reader or program, which are used as they are."""

from collections.abc import Iterable, Mapping

import pandas as pd

from ... import metrics
from ...io.cells import Cells
from ...metrics.empirical import AUC
from ...metrics.metric import Metric
from ...scores import Scores
from ...stats.comparison import StrategyComparison
from ...stats.fixed import compare_metric
from ..conditions import in_condition
from ..measurements import Empirical
from ..options import Group, ReadOptions, options_in
from ..results import Measure, Results
from ..study import Study
from ..table.contents import find_contents
from ..table.labelled_rows import LabelledRows, TableDesign
from ..table.lookalikes import readers_as_subensembles
from ..table.marks import read_localized
from . import methods
from .task import Task


def _recognises(cells: Cells, options: ReadOptions) -> bool:
    """Say whether the rows hold scores."""
    return find_contents(cells, options).kind == "scores"


def _read(cells: Cells, options: ReadOptions, progress: bool) -> Study:
    """Read each condition's scores, and any marks."""
    table = TableDesign.of(cells, options)
    images, values = table.rows_as_images()
    doubts = readers_as_subensembles(cells, table.design, values[:, 0])
    if (localized := read_localized(cells, options.present)) is not None:
        images["localized"] = localized[images["row"]]
    rows = LabelledRows.settle(table, images, values)
    scores = {
        name: Scores(values[own.index, 0], localized=own.get("localized"), **labels)
        for name, own, labels in rows.by_condition()
    }
    return rows.study(table.contents.columns, values, doubts, scores=scores)


def metrics_for(scores: Iterable[Scores]) -> list[Metric]:
    """Return the figures of merit that all of these scores have, the one to quote first."""
    return [metric for metric in metrics.METRICS if all(map(metric.applies, scores))]


def measures_of(
    found: Mapping[Metric, Mapping[str, StrategyComparison]], averaged_name: str = "averaged AUC"
) -> list[Measure]:
    """Return each figure of merit's pooled value, and then the averaged AUC."""
    pooled = [
        Measure.of(metric, {name: Empirical(each, metric=metric) for name, each in own.items()})
        for metric, own in found.items()
    ]
    averaged = {name: Empirical(each, "averaged") for name, each in found[AUC].items()}
    return [*pooled, Measure("averaged", averaged_name, averaged, main=False)]


def _measure(study: Study, progress: bool) -> Results:
    """Estimate each figure of merit that the scores have."""
    chosen = metrics_for(study.scores.values())
    found: dict[Metric, dict[str, StrategyComparison]] = {metric: {} for metric in chosen}
    for name, scores in study.scores.items():
        with in_condition(name):
            for metric in chosen:
                found[metric][name] = compare_metric(scores, metric)
    advice = "The scores were used as they are, so there is one AUC, and it is the one to quote."
    if chosen[0] is not AUC:
        advice = f"Quote the {chosen[0].name}; the scores were used as they are."
    return Results(
        study=study,
        measures=measures_of(found),
        advice=advice,
        methods=[
            *methods.data(study),
            f"The scores (column {study.features[0]}) were neither trained on nor reversed.",
            *methods.pooling(study, own_templates=False),
            *(metric.definition for metric in chosen),
            methods.FIXED_SCORES,
        ],
        score_table=_score_table,
    )


def _score_table(results: Results) -> pd.DataFrame:
    """List the scores as they were given."""
    return results.study.with_origins({k: each.table() for k, each in results.held_out.items()})


SCORES = Task(
    holds="scores and no images",
    options=options_in(Group.TABLE, Group.DOSE),
    recognises=_recognises,
    read=_read,
    measure=_measure,
)
