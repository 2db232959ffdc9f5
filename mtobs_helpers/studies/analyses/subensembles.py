"""The results of each sub-ensemble, and the other ways to combine them."""

from functools import partial

import pandas as pd

from ...report.section import Drawing
from .. import tables
from ..results import Measure
from .analysis import Analysis


class EachSubensemble(Analysis):
    """The main results within each sub-ensemble."""

    file = "results.csv"
    page_rows = 80
    drawing_names = ("lesions", "lesions-d-prime", "lesions-auc")

    def applies(self) -> bool:
        return bool(self.results.subensembles)

    def title(self) -> str:
        return "Each sub-ensemble"

    def drawings(self) -> dict[str, Drawing]:
        from .. import figures

        results, most = self.results, figures.MOST_PANELS
        first_few = f" These are the first {most}." if len(results.subensembles) > most else ""
        if not self.study.conditions.dose:
            drawing = Drawing(
                partial(figures.by_subensemble, results),
                f"For each sub-ensemble, the {results.quoted.noun} of each condition.",
                f"The {results.quoted.name} in each sub-ensemble.{first_few}",
            )
            return {"lesions": drawing}
        return {
            "lesions-d-prime": Drawing(
                partial(figures.dose_by_subensemble, results, "d_prime"),
                "For each sub-ensemble, d' against dose.",
                f"d' against dose in each sub-ensemble.{first_few}",
            ),
            "lesions-auc": Drawing(
                partial(figures.dose_by_subensemble, results, "auc"),
                "For each sub-ensemble, the AUC against dose.",
                "The same as AUCs.",
            ),
        }

    def table(self) -> pd.DataFrame:
        return tables.subensembles(self.results)


class OtherStrategies(Analysis):
    """The measures that do not pool the sub-ensembles' own scores."""

    file = "results.csv"

    def applies(self) -> bool:
        return bool(self.results.subensembles and self._measures)

    @property
    def _measures(self) -> list[Measure]:
        """The measures that belong in its table."""
        return [each for each in self.results.measures if each.shown and not each.main]

    def title(self) -> str:
        return "Other ways to combine the sub-ensembles"

    def explanation(self) -> list[str]:
        opening = (
            "The results above pool the scores of all sub-ensembles into one ROC curve. “Averaged” "
            "is the mean of their AUCs."
        )
        return [" ".join([opening, *(each.meaning for each in self._measures if each.meaning)])]

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"Condition": name or "all"} | tables.estimates(self.results, self._measures, name)
            for name in self.results.in_order()
        )
