"""The result of a user's study, and everything that can be asked of it."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from ..ensemble import Ensemble
from ..progress import showing
from ..report import records, text
from ..report.files import PAGE, claim_report_folder, numbers, possible_files
from ..report.phrases import listing
from ..scores import Scores
from ..stats.dose import DoseCurve, DoseReduction
from ..stats.readers.model import ModelAgreement
from ..stats.readers.panel import Panel
from ..stats.sweep import Sweep
from ..stats.trained.result import FullyTrained
from ..validation import Floats
from .analyses import ANALYSES, EachReader, ShamSite, Signals
from .analyses.analysis import Analysis
from .analyses.assumptions import assumption_checks
from .conditions import find_label
from .doses import Doses
from .results import Results
from .study import Study

Kind = TypeVar("Kind", bound=Analysis)

REPORT_FILES = possible_files(ANALYSES)


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """What `evaluate` found in a study of any kind. Printing it gives the command's text.

    A *measure* is "fully_trained" (the pooled AUC of the observer with unlimited training), or one
    of the held-out "pooled", "averaged" and "single". Scores and ratings have "auc", and marks add
    "lroc". Forced choices have "proportion_correct", and three classes "vus" or "pairwise_auc".
    Free response has "wafroc" and "afroc", and a threshold adds "sensitivity" and "specificity".

    Attributes
    ----------
    estimates : Results
        All estimates; `results` and `differences` list them.
    sections : list of Section
        The parts of the text, the JSON and the report.
    command : str
        The command, or the call in Python, that repeats the study.
    """

    estimates: Results
    sections: list[Analysis]
    command: str = ""

    def __repr__(self) -> str:
        return self.text()

    @showing(None)
    def text(self, *, full: bool = False) -> str:
        """Return what ``mtobs evaluate`` prints.

        Parameters
        ----------
        full : bool, default False
            Give every table and the advice, as ``--full`` does.

        Returns
        -------
        str
            The answer, any cautions, the main table, and how the study was read.
        """
        return text.console(self.sections, full=full)

    def _section(self, kind: type[Kind]) -> Kind:
        """Return one analysis, which has nothing to show if it does not apply."""
        found = (each for each in self.sections if isinstance(each, kind))
        return next(found, None) or kind(self.estimates)

    @property
    def aucs(self) -> Results:
        """The same as `estimates`."""
        return self.estimates

    @property
    def reading(self) -> Study:
        """What was read."""
        return self.estimates.study

    @property
    def ensembles(self) -> dict[str, Ensemble]:
        """Each condition's features, with the observer that was used. Empty without features."""
        return self.reading.ensembles

    @property
    def internal_noise(self) -> float:
        """The option of that name."""
        return self.reading.options.internal_noise

    @property
    def sharing(self) -> float:
        """The option of that name."""
        return self.reading.options.sharing

    @property
    def seed(self) -> int:
        """The option of that name."""
        return self.reading.options.seed

    @property
    def prewhiten(self) -> bool:
        """Whether the observer uses the covariance."""
        return not self.reading.options.known_signal

    @property
    def measure(self) -> str:
        """The measure to quote. It is "fully_trained" if every condition has that."""
        return self.estimates.quoted.key

    @cached_property
    def sweep(self) -> Sweep:
        """The held-out AUCs, or those of fixed scores, by condition. Readers have `panels`."""
        if self.panels:
            raise ValueError("a study of people's answers has no sweep; use panels, or results()")
        if self.reading.scans:
            raise ValueError("a phantom study has no held-out AUCs; use results()")
        factors = self.reading.conditions.by_name
        return Sweep(self.estimates.empirical.sources(), ("condition",), factors)

    @property
    def fully_trained(self) -> dict[str, FullyTrained]:
        """The fully trained AUCs of the conditions that have them."""
        return self.estimates.fully_trained

    @property
    def panels(self) -> dict[str, Panel]:
        """Each condition's readers in the measure to quote, without the model. Empty otherwise."""
        return self.estimates.panels

    @property
    def model(self) -> dict[str, ModelAgreement]:
        """The model against the readers, by measure. It is empty without the option `model`."""
        measures = self.estimates.measures if self.reading.options.model else []
        return {each.key: each.agreement for each in measures if each.shown}

    @property
    def doses(self) -> Doses:
        """The systems along the dose factor."""
        return self.estimates.doses

    @property
    def held_out(self) -> dict[str, Scores]:
        """Each condition's scores behind the pooled AUC, before any internal noise."""
        return self.estimates.held_out

    @showing(None)
    def answer(self) -> list[str]:
        """Say which condition is better, by how much and how surely.

        Returns
        -------
        list of str
            A few sentences: the finding, whose it is, and its main limit. The last says which
            figure to quote.
        """
        return [*text.answer(self.sections), self.estimates.advice]

    def cautions(self) -> list[str]:
        """List what casts doubt on the answer, such as a signal that is not where stated.

        Returns
        -------
        list of str
            A sentence for each; usually none.
        """
        return text.cautions(self.sections)

    def ranking(self, strategy: str | None = None) -> list[str]:
        """Put the conditions in order.

        Parameters
        ----------
        strategy : str, optional
            The measure. By default the one to quote.

        Returns
        -------
        list of str
            The conditions, from the highest to the lowest.
        """
        return self.estimates.ranking(strategy or "")

    def results(self) -> pd.DataFrame:
        """List every estimate, as results.csv does.

        Returns
        -------
        pandas.DataFrame
            The condition and its factors, measure, subensemble (None for all together), value, se,
            low, high, and the same as d': d_prime, d_prime_low and d_prime_high.
        """
        return numbers(self.sections, "results.csv")

    def differences(self) -> pd.DataFrame:
        """List every difference between conditions, as differences.csv does.

        Returns
        -------
        pandas.DataFrame
            condition minus against, the factor in which they differ, design (whether they are
            paired), measure, subensemble, value, se, low, high, p_value and p_adjusted, and for
            readers dof. Holm's adjustment is made within each measure, and apart from that for the
            sub-ensembles.
        """
        return numbers(self.sections, "differences.csv")

    def readers(self) -> pd.DataFrame:
        """List each reader's own figures and the model's, as readers.csv does.

        Returns
        -------
        pandas.DataFrame
            condition, reader, measure, value, se, low and high. It is empty without readers.
        """
        return self._section(EachReader).listed()

    def summary(self) -> pd.DataFrame:
        """List the three held-out strategies.

        Returns
        -------
        pandas.DataFrame
            A row for each condition and strategy, the best condition first.
        """
        tables = {name or "all": self.sweep.results[name].table() for name in self.ranking()}
        return pd.concat(tables, names=["condition"]).reset_index()

    @showing(None)
    def comparisons(self, strategy: str | None = None) -> pd.DataFrame:
        """List the differences in one measure, each from the higher condition to the lower.

        Parameters
        ----------
        strategy : str, optional
            The measure. By default the one to quote.

        Returns
        -------
        pandas.DataFrame
            higher, lower, difference (a `Difference`), design, and the numbers value, se, low,
            high, p_value and p_adjusted.
        """
        key, rows = strategy or self.measure, []
        rank = {name: k for k, name in enumerate(self.ranking(key))}
        for row in self.estimates.differences_in(key).itertuples():
            higher, lower = sorted([row.condition, row.against], key=rank.__getitem__)
            gap = self.estimates.difference(higher, lower, key)
            values = gap.value, gap.se, gap.low, gap.high, gap.p_value, row.p_adjusted
            rows.append((higher, lower, gap, row.design, *values))
        rows.sort(key=lambda row: (rank[row[0]], rank[row[1]]))
        columns = ["higher", "lower", "difference", "design", "value", "se", "low", "high"]
        return pd.DataFrame(rows, columns=[*columns, "p_value", "p_adjusted"])

    def dose_curves(self, subensemble: Hashable = None) -> dict[str, DoseCurve]:
        """Fit d' against dose.

        Parameters
        ----------
        subensemble : label, optional
            One lesion. By default all are pooled.

        Returns
        -------
        dict of DoseCurve
            For each system, which is a combination of the factors other than the dose.
        """
        return self.doses.curves(subensemble)

    def dose_reduction(
        self, new: str, reference: str, *, subensemble: Hashable = None
    ) -> DoseReduction:
        """Estimate the fraction of the reference's highest dose that another system saves.

        Parameters
        ----------
        new, reference : str
            Two systems: their levels of the factors other than the dose, separated by commas.
        subensemble : label, optional
            One lesion. By default all are pooled.

        Returns
        -------
        DoseReduction
            An `Estimate`, at equal detectability. Beyond the measured doses it is a bound.
        """
        return self.doses.reduction(new, reference, subensemble)

    def dose_reductions(self) -> pd.DataFrame:
        """List what each system saves against the reference, as dose_reductions.csv does.

        Returns
        -------
        pandas.DataFrame
            system, against, subensemble, and the fields of `DoseReduction.record`. It is empty
            without a dose or without a second system.
        """
        return numbers(self.sections, "dose_reductions.csv")

    def non_inferiority(self) -> pd.DataFrame:
        """List the tests at the option `margin`, as non_inferiority.csv does.

        Returns
        -------
        pandas.DataFrame
            A row for each comparison and measure: condition minus against (or its model minus the
            readers), the difference with its interval, one-sided p-values, and the outcome. It is
            empty without a margin.
        """
        return numbers(self.sections, "non_inferiority.csv")

    def mark_radii(self) -> pd.DataFrame:
        """List a search's LROC area for several radii within which a mark might count.

        Returns
        -------
        pandas.DataFrame
            As mark_radii.csv: condition, mark_radius, value, se, low, high, and localized, the
            share of the lesions that were found. It is empty without a search.
        """
        return numbers(self.sections, "mark_radii.csv")

    @showing(None)
    def records(self) -> list[dict[str, Any]]:
        """Return what ``mtobs evaluate --json`` prints.

        Returns
        -------
        list of dict
            One for each condition. The manual lists the keys.
        """
        return records.records(self.sections, self.estimates.names)

    def scores(self) -> pd.DataFrame:
        """List every image's scores, as scores.csv does.

        Returns
        -------
        pandas.DataFrame
            condition, the row of the table and the image's number in it, subensemble, case, truth
            and weight. Then the held-out single_score and multi_score, with single_noise and
            multi_noise (SDs) if there is internal noise; or, for a table of scores, score. A
            search has score, localized, the mark's place and its distance from the lesion.
            People's answers are listed as they were understood, with their reader.
        """
        return numbers(self.sections, "scores.csv")

    def signal_checks(self) -> pd.DataFrame:
        """Look for each signal in the difference of the mean images, over all conditions.

        Returns
        -------
        pandas.DataFrame
            A row for each condition and sub-ensemble of a table of images: the stated row, column,
            slice and size, and the contrast in a file of sites; the verdict "found", "elsewhere"
            or "too faint"; the strength at the stated centre, in SDs; and for "elsewhere" how far
            down and across the signal is.
        """
        return self._section(Signals).checks.copy()

    def sham_checks(self) -> pd.DataFrame:
        """Run the observer where neither class has a lesion, so that it has to score 0.5.

        Returns
        -------
        pandas.DataFrame
            A row for each condition of a table of images that has room for a sham site: its row and
            column if they are fixed; the AUC there as value, se, low and high; the p_value for 0.5;
            and whether it passed.
        """
        return self._section(ShamSite).checks.copy()

    @showing(None)
    def assumption_checks(self) -> pd.DataFrame:
        """Run `diagnose` on each sub-ensemble of each condition.

        Returns
        -------
        pandas.DataFrame
            condition, subensemble, cmd, determinant_ratio, its reference, and the verdict.
        """
        return assumption_checks(self.ensembles, self.seed)

    def pictures(self, condition: str, subensemble: Hashable) -> tuple[Floats, Floats, Floats]:
        """Show what lies around one signal in a table of images.

        Parameters
        ----------
        condition : str
            One of the keys of `ensembles`.
        subensemble : label
            The sub-ensemble whose signal to show.

        Returns
        -------
        present, difference, template : ndarray of shape (65, 65)
            The mean present image, the smoothed mean difference, and the linear template, with the
            stated centre in the middle. Of several slices they show the middle one.
        """
        previews = self.reading.previews
        if not previews:
            raise ValueError("only a table of images with and without a lesion has such pictures")
        ensemble = self.ensembles[condition]
        subensemble = find_label(subensemble, ensemble.subensemble_labels.tolist(), "sub-ensemble")
        preview = previews.get((condition, str(subensemble))) or previews[condition, ""]
        part = ensemble.select(ensemble.subensemble == subensemble)
        return preview.means[1], preview.difference, preview.template(part, self.prewhiten)

    def methods(self) -> str:
        """Describe the analysis in enough detail to repeat it.

        Returns
        -------
        str
            A paragraph that can go into a paper.
        """
        return text.methods(self.sections)

    def references(self) -> list[str]:
        """List the works that `methods` cites.

        Returns
        -------
        list of str
            Each in full, in the order of their authors.
        """
        from ..report.bibliography import cited_in

        return cited_in(self.methods())

    @showing(None)
    def write_report(self, folder: str | Path) -> Path:
        """Write report.html, with its figures, numbers and main table as files of their own.

        Parameters
        ----------
        folder : str or Path
            Where to write. No file is replaced unless mtobs wrote it.

        Returns
        -------
        Path
            The page.
        """
        from ..report.page import report_files  # it loads matplotlib

        output = claim_report_folder(folder, REPORT_FILES, self.reading.path)
        files = report_files(self.sections, _title(self.estimates), self.command)
        output.replace_all(files, REPORT_FILES)
        return output.path / PAGE


def _title(results: Results) -> str:
    """Return the user's title, or else the kind of study and what it compares."""
    study, topic = results.study, results.scope.topic
    names = list(map(study.called.condition, results.names))
    if study.conditions.several_doses:
        topic += " against dose"
        names = list(map(study.called.system, study.conditions.systems()))
    subject = listing(names) if len(names) <= 3 else f"{len(names)} conditions"
    return study.options.title or f"{topic}: {study.path.name if names == ['all'] else subject}"
