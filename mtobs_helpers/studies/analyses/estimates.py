"""Each condition's estimates, and which condition is the best."""

from typing import Any

import numpy as np
import pandas as pd

from ...report.phrases import number
from ...report.section import Drawing
from ...stats.diagnostics import IMPORTANT_AUC
from ...stats.trained.result import FullyTrained, TrainedEstimates
from .. import tables
from ..results import Measure
from .analysis import LEVEL, Analysis
from .differences import difference_in_words


class Estimates(Analysis):
    """The main table, its figure, and the opening of the answer."""

    title = "Conditions, with 95% intervals"
    file = "results.csv"
    drawing_names = ("dose", "map", "ranking")

    def findings(self) -> list[str]:
        if len(self.results.names) == 1:
            return [self._one_condition()]
        return [] if self.study.conditions.several_doses else self._best_condition()

    def _one_condition(self) -> str:
        """Give the estimate of a study's only condition."""
        results, (condition,) = self.results, self.results.names
        whose = "The readers'" if results.several_readers else "The"
        found = f"{whose} {results.quoted_name} is {results.estimate(condition)}"
        if not results.quoted.has_d_prime:
            return f"{found}."
        return f"{found}, which is a d' of {tables.d_prime(results, condition)}."

    def _best_condition(self) -> list[str]:
        """Name the best condition, and compare it with the next."""
        results, best = self.results, self.results.ranking()[0]
        subject = f"Condition {best}" if best.isdigit() else best
        highest = f"{subject} has the highest {results.quoted_name}, {results.estimate(best)}."
        own = results.differences[results.differences["condition"] == best]
        if own.empty:
            untested = (
                "No other condition differs from it in only one factor, so it was not tested."
            )
            return [highest, untested]
        rival = own.iloc[0]
        outcome = "is better than" if rival["p_adjusted"] < LEVEL else "cannot be told apart from"
        which = " that differs in one factor" if self.study.conditions.crossed else ""
        which = f"the next best{which}, " if len(own) > 1 else ""
        compared = (
            f"It {outcome} {which}{rival['against']}: the difference is "
            f"{difference_in_words(rival, len(results.pairs))}."
            f"{self._at_the_ceiling(best, rival['against'])}"
        )
        return [highest, compared, *([self._among_many(own)] if len(results.names) > 2 else [])]

    def _at_the_ceiling(self, *names: str) -> str:
        """Give d' where the AUCs are too near 1 to show a difference."""
        first, second = (self.results.d_prime(name)[0] for name in names)
        if self.results.estimate(names[1]).value < 0.999 or not np.isfinite(first + second):
            return ""
        return f" Their d' are {number(first, 2)} and {number(second, 2)}."

    def _among_many(self, differences: pd.DataFrame) -> str:
        """Say how far the best condition stands out, and what being picked adds to it."""
        results, others = self.results, len(self.results.near_optimal()) - 1
        near = f"{others} others are" if others > 1 else f"{others or 'no'} other is"
        beaten = (differences["p_adjusted"] < LEVEL).sum() or "none"
        return (
            f"It is significantly better than {beaten} of the {len(differences)} that it was "
            f"compared with, and {near} within {IMPORTANT_AUC} of it. Being the best of "
            f"{len(results.names)} flatters its {results.quoted.noun} by about "
            f"{number(results.optimism())}."
        )

    def explanation(self) -> list[str]:
        meanings = dict.fromkeys(each.meaning for each in self.results.measures if each.main)
        return [" ".join([*filter(None, meanings), "Small figures are 95% intervals."])]

    def drawings(self) -> dict[str, Drawing]:
        from .. import figures

        conditions, found = self.study.conditions, {}
        if conditions.dose:
            found["dose"] = figures.dose(self.results)
        if len(conditions.numeric) == len(conditions.levels.columns) == 2:
            found["map"] = figures.setting_map(self.results)
        if not conditions.dose:
            found["ranking"] = figures.ranking(self.results)
        return found

    def table(self) -> pd.DataFrame:
        return tables.conditions(self.results)

    def methods(self) -> list[str]:
        return self.results.methods

    def record(self, condition: str) -> dict[str, Any]:
        results = self.results
        keys = [each.key for each in results.measures if not each.extrapolated]
        with_d_prime = [key for key in keys if results.measure(key).has_d_prime] or keys
        record = {
            "condition": condition or None,
            "factors": self.study.conditions.by_name[condition],
            **{key: results.estimate(condition, key) for key in keys},
            "d_prime": {key: results.d_prime(condition, key)[0] for key in with_d_prime},
            "subensembles": _by_subensemble(results.empirical, condition),
        }
        if not results.quoted.extrapolated and results.quoted is not results.empirical:
            key = f"{results.quoted.key}_subensembles"
            record[key] = _by_subensemble(results.quoted, condition)
        return record | {"fully_trained": _trained_record(results.fully_trained.get(condition))}

    def numbers(self) -> pd.DataFrame:
        return self.results.table()


def _by_subensemble(measure: Measure, condition: str) -> dict[Any, Any]:
    """Return one condition's estimate in each sub-ensemble."""
    whole = measure.conditions[condition]
    return {label: whole.within(label).estimate() for label in whole.source.subensembles}


def _trained_record(trained: FullyTrained | None) -> dict[str, Any] | None:
    """Return a condition's fully trained AUCs and d' for the JSON, if it has any."""
    return _strategies(trained) | {"d_prime": _strategies(trained.d_prime)} if trained else None


def _strategies(estimates: TrainedEstimates) -> dict[str, Any]:
    """Return the averaged, the pooled and the sub-ensembles' estimates."""
    return {name: getattr(estimates, name) for name in ("averaged", "pooled", "subensembles")}
