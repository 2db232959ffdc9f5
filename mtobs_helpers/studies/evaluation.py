"""The result of a user's study, and everything that can be asked of it."""

from collections.abc import Hashable
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..ensemble import Ensemble
from ..metrics.estimate import Difference
from ..observers.heldout import score_ensemble
from ..scores import Scores
from ..stats.dose import DoseCurve, DoseReduction
from ..stats.sweep import Sweep
from ..stats.trained.result import FullyTrained
from ..validation import Floats
from . import answer, checks, console, methods
from .analyses import sham as shams
from .analyses.forced_choice import PredictedChoices
from .conditions import find_label
from .doses import Doses
from .records import condition_records
from .results import Results
from .study import Reading


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """What `evaluate` found. Printing it gives the text of ``mtobs evaluate``.

    A *measure* is "fully_trained" (the pooled AUC of the observer with unlimited training), or one
    of the held-out "pooled", "averaged" and "single", or "auc" for a table of scores. A search,
    or a table with marks, has "auc" and "lroc".

    Attributes
    ----------
    reading : Reading
        What was read.
    ensembles : dict of Ensemble
        The reading's, with the observer that was used. Empty for scores.
    aucs : Results
        All estimates; `results` and `differences` list them.
    internal_noise, sharing : float
        As given to `evaluate`.
    seed : int
        As given to `evaluate`.
    """

    reading: Reading
    ensembles: dict[str, Ensemble]
    aucs: Results
    internal_noise: float
    sharing: float
    seed: int

    def __repr__(self) -> str:
        opening = [*self.answer(), *(f"Caution: {each}" for each in self.cautions())]
        return console.text(
            self.reading, self.aucs, opening, self.signal_checks(), self.sham_checks(), self.doses
        )

    @property
    def sweep(self) -> Sweep:
        """The held-out AUCs, or those of fixed scores, by condition."""
        return self.aucs.sweep

    @property
    def fully_trained(self) -> dict[str, FullyTrained]:
        """The fully trained AUCs of the conditions that have them."""
        return self.aucs.trained

    @property
    def measure(self) -> str:
        """The measure to quote: "fully_trained" if every condition has it."""
        return self.aucs.quoted

    @property
    def prewhiten(self) -> bool:
        """Whether the observer uses the covariance."""
        return not self.reading.options.known_signal

    @cached_property
    def doses(self) -> Doses:
        """The systems along the dose factor."""
        return Doses(self.aucs)

    @cached_property
    def _choices(self) -> PredictedChoices:
        return PredictedChoices(self.reading, self.aucs)

    def answer(self) -> list[str]:
        """Say which condition is better, by how much and how surely.

        Returns
        -------
        list of str
            A few sentences. The last says which AUC to quote.
        """
        *found, quote = answer.sentences(self.aucs, self.doses)
        return [*found, *self._choices.sentences(), quote]

    def cautions(self) -> list[str]:
        """List what casts doubt on the answer, such as a signal that is not where stated.

        Returns
        -------
        list of str
            A sentence for each; usually none.
        """
        return answer.cautions(self.reading, self.aucs, self.signal_checks(), self.sham_checks())

    def ranking(self, strategy: str | None = None) -> list[str]:
        """Put the conditions in order.

        Parameters
        ----------
        strategy : str, optional
            The measure. By default the one to quote.

        Returns
        -------
        list of str
            The conditions, from the highest AUC to the lowest.
        """
        return self.aucs.ranking(strategy or self.measure)

    def results(self) -> pd.DataFrame:
        """List every AUC, as results.csv does.

        Returns
        -------
        pandas.DataFrame
            The condition and its factors, measure, subensemble (None for all together), value, se,
            low, high, and the same as d': d_prime, d_prime_low and d_prime_high.
        """
        return self._choices.added_to(self.aucs.table())

    def differences(self) -> pd.DataFrame:
        """List every difference between conditions, as differences.csv does.

        Returns
        -------
        pandas.DataFrame
            condition minus against, the factor in which they differ, design (whether they are
            paired), measure, subensemble, value, se, low, high, p_value and p_adjusted. Holm's
            adjustment is made within each measure, and apart from that for the sub-ensembles.
        """
        return self.aucs.all_differences()

    def summary(self) -> pd.DataFrame:
        """List the three held-out strategies.

        Returns
        -------
        pandas.DataFrame
            A row for each condition and strategy, the best condition first.
        """
        tables = {name or "all": self.sweep.results[name].table() for name in self.ranking()}
        return pd.concat(tables, names=["condition"]).reset_index()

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
        table = self.aucs.differences(strategy or self.measure)
        turned = table["value"] < 0
        table.loc[turned, ["condition", "against"]] = table[turned][["against", "condition"]].values
        table.loc[turned, ["value", "low", "high"]] = -table[turned][
            ["value", "high", "low"]
        ].values
        numbers = ["value", "se", "low", "high", "p_value"]
        table["difference"] = [Difference(*row) for row in table[numbers].to_numpy().tolist()]
        table = table.rename(columns={"condition": "higher", "against": "lower"})
        rank = {name: k for k, name in enumerate(self.ranking(strategy))}
        table = table.sort_values(["higher", "lower"], key=lambda names: names.map(rank))
        columns = ["higher", "lower", "difference", "design", *numbers, "p_adjusted"]
        return table[columns].reset_index(drop=True)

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
        return self.doses.table()

    def mark_radii(self) -> pd.DataFrame:
        """List a search's LROC area for several radii within which a mark might count.

        Returns
        -------
        pandas.DataFrame
            As mark_radii.csv: condition, mark_radius, value, se, low, high, and localized, the
            share of the lesions that were found. It is empty without a search.
        """
        return self.aucs.searches.by_radius.copy() if self.aucs.searches else pd.DataFrame()

    def records(self) -> list[dict[str, Any]]:
        """Return what ``mtobs evaluate --json`` prints.

        Returns
        -------
        list of dict
            One for each condition. The manual lists the keys.
        """
        records = condition_records(self.aucs)
        signals = self.signal_checks().astype(object)
        signals = signals.where(signals.notna(), None)
        controls = self.sham_checks().set_index("condition").astype(object)
        controls = controls.where(controls.notna(), None).to_dict("index")
        quote = answer.which_to_quote(self.aucs)
        for name, record in records.items():
            record["quote"] = {"measure": self.measure, "why": quote}
            if name in self._choices.estimates:
                record["proportion_correct"] = asdict(self._choices.estimates[name])
                record["alternatives"] = self._choices.alternatives
            if self.reading.conditions.dose:
                record["dose_reductions"] = self.doses.records_of(name)
            if len(signals):
                own = signals[signals["condition"] == name].drop(columns="condition")
                record["signals"] = own.set_index("subensemble").to_dict("index")
                record["sham"] = controls.get(name)
        return list(records.values())

    @cached_property
    def held_out(self) -> dict[str, Scores]:
        """Each condition's scores behind the pooled AUC, before any internal noise."""
        if searches := self.aucs.searches:
            return {name: each.result.scores for name, each in searches.conditions.items()}
        trained = {name: score_ensemble(each) for name, each in self.ensembles.items()}
        return trained or self.reading.scores

    def scores(self) -> pd.DataFrame:
        """List every image's scores, as scores.csv does.

        Returns
        -------
        pandas.DataFrame
            condition, the row of the table and the image's number in it, subensemble, case, truth
            and weight. Then the held-out single_score and multi_score, with single_noise and
            multi_noise (SDs) if there is internal noise; or, for a table of scores, score. A
            search has score, localized, the mark's place and its distance from the lesion.
        """
        tables = {}
        for name, scores in self.held_out.items():
            table = scores.table()
            if scores.localized is not None:
                table["localized"] = scores.localized.astype(int)
            if self.aucs.searches:
                table = table.join(self.aucs.searches.conditions[name].marks)
            elif name in self.ensembles:
                several = len(scores.shares) > 1
                single = score_ensemble(self.ensembles[name], single=True) if several else scores
                table.insert(table.columns.get_loc("score"), "single_score", single.values)
                if single.noise is not None:
                    table.insert(table.columns.get_loc("noise"), "single_noise", single.noise)
                table = table.rename(columns={"score": "multi_score", "noise": "multi_noise"})
            tables[name] = self.reading.origins[name].join(table)
        return pd.concat(tables, names=["condition", None]).reset_index(0).reset_index(drop=True)

    @cached_property
    def _signal_checks(self) -> pd.DataFrame:
        return checks.signal_checks(self.reading)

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
        return self._signal_checks.copy()

    @cached_property
    def _sham_checks(self) -> pd.DataFrame:
        return shams.sham_checks(self.reading, self.ensembles, self.seed)

    def sham_checks(self) -> pd.DataFrame:
        """Run the observer where neither class has a lesion, so that it has to score 0.5.

        Returns
        -------
        pandas.DataFrame
            A row for each condition of a table of images that has room for a sham site: its row and
            column if they are fixed; the AUC there as value, se, low and high; the p_value for 0.5;
            and whether it passed.
        """
        return self._sham_checks.copy()

    def assumption_checks(self) -> pd.DataFrame:
        """Run `diagnose` on each sub-ensemble of each condition.

        Returns
        -------
        pandas.DataFrame
            condition, subensemble, cmd, determinant_ratio, its reference, and the verdict.
        """
        return checks.assumption_checks(self.ensembles, self.seed)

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
        ensemble, previews = self.ensembles[condition], self.reading.previews
        subensemble = find_label(subensemble, ensemble.subensemble_labels.tolist(), "sub-ensemble")
        preview = previews.get((condition, str(subensemble))) or previews[condition, ""]
        part = ensemble.select(ensemble.subensemble == subensemble)
        channels = preview.channels
        weights = np.ones(1) if not self.prewhiten else checks.linear_template(part)
        by_slice = weights.reshape(-1, len(channels))
        template = np.tensordot(by_slice[len(by_slice) // 2], channels, 1)
        return preview.means[1], preview.difference, template

    def methods(self) -> str:
        """Describe the analysis in enough detail to repeat it.

        Returns
        -------
        str
            A paragraph that can go into a paper.
        """
        observer = methods.observer(self.reading, self.internal_noise, self.sharing)
        observer = " ".join([observer, *self._choices.methods()])
        return methods.paragraph(self.reading, self.aucs, observer, self.seed)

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

        return write_report(self, folder)
