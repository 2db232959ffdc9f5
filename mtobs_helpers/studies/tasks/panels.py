"""From the table of a reader study to each condition's panels."""

from typing import Any

import pandas as pd

from ...scores import Scores
from ...stats.readers.choices import forced_choice, predict_forced_choice
from ...stats.readers.panel import FEWEST_RANDOM_READERS, Panel, weighted_panel
from ...stats.readers.ratings import reader_aucs
from ...stats.readers.variance import refuse_partly_crossed
from ..readers.results import ReaderResults
from ..table.answers import ReaderTable
from .three_classes import class_panels, operating_point


def measure_readers(table: ReaderTable) -> ReaderResults:
    """Estimate every measure in every condition, with the model apart from the readers."""
    groups = dict(list(table.answers.groupby("condition", sort=False)))
    teams = {name: _team(table, name, rows) for name, rows in groups.items()}
    _refuse_unsupported_teams(teams, table.options.fixed_readers)
    shares = _common_shares(groups)
    readers: dict[str, dict[str, Panel]] = {}
    model: dict[str, dict[str, Panel]] = {}
    points = {}
    for name, rows in groups.items():
        try:
            panels = _panels(table, rows, shares)
        except ValueError as error:
            raise ValueError(f"in condition {name!r}, {error}" if name else str(error)) from None
        for measure, panel in panels.items():
            readers.setdefault(measure, {})[name] = panel.only(teams[name])
            if table.model:
                model.setdefault(measure, {})[name] = panel.only([table.model])
        if "p1" in rows:
            people = rows[rows["reader"].isin(teams[name])]
            points[name] = operating_point(people, table.options.fixed_readers)
    return ReaderResults(table, readers, model, shares, points)


def _team(table: ReaderTable, condition: str, rows: pd.DataFrame) -> list[str]:
    """Return a condition's readers, without the model."""
    names = rows["reader"].unique().tolist()
    if not table.model:
        return names
    if table.model not in names or len(names) == 1:
        missing = "other readers" if table.model in names else f"rows of the model {table.model!r}"
        where = f"condition {condition!r} has" if condition else "there are"
        raise ValueError(f"{where} no {missing}; give every condition the model and the readers")
    return [name for name in names if name != table.model]


def _refuse_unsupported_teams(teams: dict[str, list[str]], fixed_readers: bool) -> None:
    refuse_partly_crossed([frozenset(team) for team in teams.values()])
    small = [name for name, team in teams.items() if len(team) < FEWEST_RANDOM_READERS]
    lone = {len(team) == 1 for team in teams.values()}
    if small and (len(small) < len(teams) or len(lone) > 1) and not fixed_readers:
        name = min(small, key=lambda name: len(teams[name]))
        who = "a lone reader" if len(teams[name]) == 1 else "only two readers"
        raise ValueError(
            f"the design has {who} in condition {name!r}, which is not supported with random "
            "readers, since so few cannot show how readers vary. Give --fixed-readers; or, for a "
            "model, put it in the readers' conditions and give --model"
        )


def _common_shares(groups: dict[str, pd.DataFrame]) -> dict[Any, float]:
    """Give all conditions and readers one mix of sub-ensembles."""
    mixes = pd.DataFrame(
        {name: rows["subensemble"].value_counts(normalize=True) for name, rows in groups.items()}
    )
    for name, mix in mixes.items():
        if mix.isna().any():
            raise ValueError(
                f"condition {name!r} has no sub-ensemble {mix.index[mix.isna()].tolist()[0]!r}, so "
                "its task is not that of the others; give all conditions the same sub-ensembles"
            )
    return mixes.mean(axis=1).sort_index().to_dict()


def _panels(table: ReaderTable, rows: pd.DataFrame, shares: dict[Any, float]) -> dict[str, Panel]:
    """Return one condition's results in each measure, the one to quote first."""
    fixed, alternatives = table.options.fixed_readers, table.options.alternatives
    if table.kind == "classes":
        return class_panels(rows, table.classes, fixed)
    if table.kind == "choices":
        chosen = forced_choice(
            rows["correct"],
            rows["case"],
            reader=rows["reader"],
            alternatives=alternatives,
            subensemble=rows["subensemble"],
            shares=shares,
            fixed_readers=fixed,
        )
        return {"proportion_correct": chosen}
    scores = scores_of(rows, shares)
    panels = {}
    if "localized" in rows:
        panels["lroc"] = reader_aucs(scores, lroc=True, fixed_readers=fixed)
    panels["auc"] = reader_aucs(scores, fixed_readers=fixed)
    panels["averaged"] = weighted_panel(list(panels["auc"].subensembles.values()), scores.shares)
    if alternatives:
        panels["proportion_correct"] = predict_forced_choice(
            scores, alternatives, fixed_readers=fixed
        )
    return panels


def scores_of(rows: pd.DataFrame, shares: dict[Any, float]) -> Scores:
    """Return some rows of a table of ratings as scores."""
    return Scores(
        rows["score"],
        rows["truth"],
        rows["subensemble"],
        rows["case"],
        shares=shares,
        reader=rows["reader"],
        localized=rows.get("localized"),
    )
