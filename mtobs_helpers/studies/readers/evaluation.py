"""The result of a reader study, and everything that can be asked of it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ...io.cells import Cells
from ...stats.readers.model import ModelAgreement
from ...stats.readers.panel import Panel, ReaderDifference
from .. import console
from ..options import ReadOptions
from ..table.answers import ReaderTable, read_reader_table
from ..tasks.panels import measure_readers
from . import answer, methods, tables
from .records import reader_records
from .results import ReaderResults


@dataclass(frozen=True, eq=False, repr=False)
class ReaderEvaluation:
    """What `evaluate` found in several readers' ratings, forced choices or three-class scores.

    It answers the same questions as an `Evaluation`. Printing it gives the command's text.

    Attributes
    ----------
    reading : ReaderTable
        What was read.
    estimates : ReaderResults
        All estimates; `results`, `readers` and `differences` list them.
    """

    reading: ReaderTable
    estimates: ReaderResults

    def __repr__(self) -> str:
        found = self.estimates
        opening = [*self.answer(), *(f"Caution: {each}" for each in self.cautions())]
        parts = {
            "Conditions, with 95% intervals": tables.conditions(found),
            f"Differences in {found.name(found.quoted)}": tables.differences(found),
            "How often each class was the most probable": tables.decisions(found),
            f"{self.reading.model} against the readers": tables.model(found),
            "Efficiency and internal noise": tables.internal_noise(found),
            "Each reader": tables.readers(found),
            "Each sub-ensemble": tables.subensembles(found),
            "Supplied": tables.counts(found),
        }
        design = f"\nDesign: {found.design}." if found.several_readers else ""
        return console.laid_out(opening, parts, repr(self.reading) + design)

    @property
    def measure(self) -> str:
        """The measure to quote: "auc", "lroc", "proportion_correct", "vus" or "pairwise_auc"."""
        return self.estimates.quoted

    @property
    def panels(self) -> dict[str, Panel]:
        """Each condition's readers in that measure, without the model."""
        return self.estimates.conditions

    @property
    def model(self) -> dict[str, ModelAgreement]:
        """The model against the readers, by measure. It is empty without the option `model`."""
        return self.estimates.agreements

    def answer(self) -> list[str]:
        """Say which condition is better, by how much, how surely and for whom.

        Returns
        -------
        list of str
            A few sentences.
        """
        return answer.sentences(self.estimates)

    def cautions(self) -> list[str]:
        """List what casts doubt on the answer, such as missing readings.

        Returns
        -------
        list of str
            A sentence for each; usually none.
        """
        return answer.cautions(self.estimates)

    def ranking(self, strategy: str | None = None) -> list[str]:
        """Put the conditions in order.

        Parameters
        ----------
        strategy : str, optional
            The measure. By default the one to quote.

        Returns
        -------
        list of str
            The conditions, from the highest mean to the lowest.
        """
        return self.estimates.ranking(strategy or self.measure)

    def results(self) -> pd.DataFrame:
        """List every mean over the readers, as results.csv does.

        Returns
        -------
        pandas.DataFrame
            With the columns of `Evaluation.results`.
        """
        return self.estimates.table()

    def readers(self) -> pd.DataFrame:
        """List each reader's own figures and the model's, as readers.csv does.

        Returns
        -------
        pandas.DataFrame
            condition, reader, measure, value, se, low and high.
        """
        return self.estimates.reader_table()

    def differences(self) -> pd.DataFrame:
        """List every difference between conditions, as differences.csv does.

        Returns
        -------
        pandas.DataFrame
            With the columns of `Evaluation.differences`, and dof.
        """
        return self.estimates.all_differences.copy()

    def comparisons(self, strategy: str | None = None) -> pd.DataFrame:
        """List the differences in one measure, each from the higher condition to the lower.

        Parameters
        ----------
        strategy : str, optional
            The measure. By default the one to quote.

        Returns
        -------
        pandas.DataFrame
            With the columns of `Evaluation.comparisons`.
        """
        order, measure = self.ranking(strategy), strategy or self.measure
        panels, rows = self.estimates.panels[measure], []
        for row in self.estimates.differences(measure).itertuples():
            higher, lower = sorted([row.condition, row.against], key=order.index)
            gap: ReaderDifference = panels[higher].minus(panels[lower])
            numbers = gap.value, gap.se, gap.low, gap.high, gap.p_value
            rows.append((higher, lower, gap, row.design, *numbers, row.p_adjusted))
        texts = ["higher", "lower", "difference", "design"]
        return pd.DataFrame(
            rows, columns=[*texts, "value", "se", "low", "high", "p_value", "p_adjusted"]
        )

    def scores(self) -> pd.DataFrame:
        """List every answer as it was understood, as scores.csv does.

        Returns
        -------
        pandas.DataFrame
            condition, the table's row, reader, subensemble, case, and the truth and the answer.
        """
        return self.reading.answers.copy()

    def records(self) -> list[dict[str, Any]]:
        """Return what ``mtobs evaluate --json`` prints.

        Returns
        -------
        list of dict
            One for each condition. The manual lists the keys.
        """
        return reader_records(self.estimates, answer.which_to_quote(self.estimates))

    def methods(self) -> str:
        """Describe the analysis in enough detail to repeat it.

        Returns
        -------
        str
            A paragraph that can go into a paper.
        """
        return methods.paragraph(self.estimates)

    def write_report(self, folder: str | Path) -> Path:
        """Write report.html, its figures as SVG files, and its numbers as CSV files.

        Parameters
        ----------
        folder : str or Path
            Where to write. No file is replaced unless mtobs wrote it.

        Returns
        -------
        Path
            The page.
        """
        from .report import write_report  # it loads matplotlib

        numbers = {
            "results.csv": self.results(),
            "differences.csv": self.differences(),
            "readers.csv": self.readers() if self.estimates.several_readers else pd.DataFrame(),
            "model.csv": self.estimates.model_table(),
            "scores.csv": self.scores(),
        }
        return write_report(self.estimates, numbers, folder)


def evaluate_readers(cells: Cells, options: ReadOptions, kind: str) -> ReaderEvaluation:
    """Read and analyse a table of this kind."""
    table = read_reader_table(cells, options, kind)
    try:
        return ReaderEvaluation(table, measure_readers(table))
    except ValueError as error:
        raise ValueError(f"{cells.name}: {error}") from None
