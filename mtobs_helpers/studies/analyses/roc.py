"""The scores behind the estimates: their ROC and LROC curves, and scores.csv."""

import pandas as pd

from ...metrics.lroc import LROC
from ...report.section import Drawing
from .analysis import Analysis


class RocCurves(Analysis):
    """The ROC curves of a study with two classes."""

    title = "ROC curves"
    file = "scores.csv"
    drawing_names = ("roc",)

    def drawings(self) -> dict[str, Drawing]:
        from .. import curves

        return {"roc": curves.roc(self.results)} if self.study.designs else {}

    def numbers(self) -> pd.DataFrame:
        return self.results.score_table(self.results)


class LrocCurves(Analysis):
    """What marks add: the LROC curves, and the AUC that ignores the marks."""

    title = "LROC curves"
    drawing_names = ("lroc",)

    def applies(self) -> bool:
        return any(each.key == LROC.key for each in self.results.measures)

    def findings(self) -> list[str]:
        if len(self.results.names) > 1:
            return []
        auc = self.results.estimate(self.results.names[0], "auc")
        return [f"The AUC, for which it does not matter where the mark is, is {auc}."]

    def drawings(self) -> dict[str, Drawing]:
        from .. import curves

        return {"lroc": curves.lroc(self.results)}
