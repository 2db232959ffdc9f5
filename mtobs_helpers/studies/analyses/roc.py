"""The scores behind the estimates: their ROC and LROC curves, and scores.csv."""

from functools import partial

import pandas as pd

from ...metrics.lroc import LROC
from ...report.section import Drawing
from .analysis import Analysis


class RocCurves(Analysis):
    """The ROC curves of a study with two classes."""

    file = "scores.csv"
    drawing_names = ("roc",)

    def title(self) -> str:
        return "ROC curves"

    def drawings(self) -> dict[str, Drawing]:
        from .. import curves

        if not self.study.designs:
            return {}
        caption = f"The scores behind the {self.results.empirical.name}. {_which(self)}"
        draw = partial(curves.roc, self.results)
        return {"roc": Drawing(draw, "ROC curves above the diagonal of guessing.", caption)}

    def numbers(self) -> pd.DataFrame:
        return self.results.score_table(self.results)


class LrocCurves(Analysis):
    """What marks add: the LROC curves, and the AUC that ignores the marks."""

    drawing_names = ("lroc",)

    def applies(self) -> bool:
        return any(each.key == LROC.key for each in self.results.measures)

    def title(self) -> str:
        return "LROC curves"

    def findings(self) -> list[str]:
        if len(self.results.names) > 1:
            return []
        auc = self.results.estimate(self.results.names[0], "auc")
        return [f"The AUC, for which it does not matter where the mark is, is {auc}."]

    def drawings(self) -> dict[str, Drawing]:
        from .. import curves

        drawing = Drawing(
            partial(curves.lroc, self.results),
            "LROC curves, which end below the top of the graph.",
            "The lesions that are both called present and marked in the right place, against the "
            "false alarms. A curve ends at the share of the lesions that got the mark. "
            f"{_which(self)}",
        )
        return {"lroc": drawing}


def _which(analysis: Analysis) -> str:
    """Say whose the curves are."""
    from ..figures import MOST_CURVES

    text = f"Each curve is one {'reader' if analysis.results.panels else 'condition'}'s"
    if len(analysis.results.names) > MOST_CURVES:
        text += f", in the best {MOST_CURVES} conditions"
    return text + (", and the thick one is the model's." if analysis.study.options.model else ".")
