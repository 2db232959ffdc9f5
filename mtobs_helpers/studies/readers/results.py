"""Every estimate of a reader study and every difference, for the console, the JSON and the page."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from ...metrics.estimate import Estimate
from ...stats.readers.designs import design_name
from ...stats.readers.model import ModelAgreement, compare_model
from ...stats.readers.panel import Panel
from ..results import holm, with_levels
from ..table.answers import ReaderTable
from ..tasks.three_classes import PAIRS

_NAMES = {
    "auc": "AUC",
    "averaged": "averaged AUC",
    "lroc": "LROC area",
    "proportion_correct": "proportion correct",
    "vus": "VUS",
    "pairwise_auc": "mean pairwise AUC",
}
_DIFFERENCE = [
    *("condition", "against", "factor", "design", "measure", "subensemble"),
    *("value", "se", "low", "high", "p_value", "dof"),
]


@dataclass(frozen=True, eq=False)
class ReaderResults:
    """The figures of merit of a reader study's conditions.

    Attributes
    ----------
    read : ReaderTable
    panels : dict of dict of Panel
        The readers' results, by measure and then by condition. The first measure is quoted.
    model_panels : dict of dict of Panel
        The same for the model. Empty without one.
    shares : dict of float
        Each sub-ensemble's weight.
    operating_points : dict
        For three probabilities: each condition's shares of decisions, indexed [decided][true].
    """

    read: ReaderTable
    panels: dict[str, dict[str, Panel]]
    model_panels: dict[str, dict[str, Panel]]
    shares: dict[Any, float]
    operating_points: dict[str, list[list[Estimate]]]

    @property
    def quoted(self) -> str:
        """The measure to quote, and to rank the conditions by."""
        return next(iter(self.panels))

    @property
    def conditions(self) -> dict[str, Panel]:
        """Each condition's results in the quoted measure."""
        return self.panels[self.quoted]

    @property
    def subensembles(self) -> list[Any]:
        """The labels of the sub-ensembles, if there are several."""
        return list(self.shares) if len(self.shares) > 1 else []

    @property
    def shown_measures(self) -> list[str]:
        """The measures that say something of their own."""
        return [name for name in self.panels if name != "averaged" or self.subensembles]

    @property
    def several_readers(self) -> bool:
        """Whether any condition has more than one reader."""
        return any(len(panel.merits) > 1 for panel in self.conditions.values())

    @property
    def random_readers(self) -> bool:
        """Whether the conclusions are about a population of readers."""
        return not all(panel.fixed_readers for panel in self.conditions.values())

    @cached_property
    def design(self) -> str:
        """The name of the design."""
        return design_name(list(self.conditions.values()))

    @cached_property
    def agreements(self) -> dict[str, ModelAgreement]:
        """The model against the readers, by measure. Empty without a model."""
        return {
            measure: compare_model(self.model_panels[measure], self.panels[measure])
            for measure in self.shown_measures
            if self.model_panels
        }

    @property
    def d_prime_measure(self) -> str:
        """The measure behind the efficiency and the internal noise. An LROC area has no d'."""
        return "auc" if self.quoted == "lroc" else self.quoted

    def name(self, measure: str) -> str:
        """Return what a measure is called in a sentence."""
        if measure in PAIRS:
            lower, higher = (self.read.classes[k - 1] for k in PAIRS[measure])
            return f"AUC of {higher} against {lower}"
        if measure == "proportion_correct" and self.read.kind == "ratings":
            return f"predicted {_NAMES[measure]}"
        if measure == "vus" and self.quoted != "vus":
            return "VUS of the expected class"
        return _NAMES[measure]

    def ranking(self, measure: str) -> list[str]:
        """Return the conditions from the highest mean to the lowest."""
        if measure not in self.panels:
            raise ValueError(f"the measure must be one of {list(self.panels)}, not {measure!r}")
        panels = self.panels[measure]
        return sorted(panels, key=lambda name: -panels[name].mean.value)

    def table(self) -> pd.DataFrame:
        """Return a row for each condition, measure and sub-ensemble."""
        rows = []
        for condition in self.conditions:
            levels = self.read.conditions.levels.loc[condition].to_dict()
            for measure, panels in self.panels.items():
                parts = panels[condition].subensembles if self.subensembles else {}
                for label, panel in {None: panels[condition], **parts}.items():
                    row: dict[str, Any] = {"condition": condition or "all", "measure": measure}
                    row |= {"subensemble": None if label is None else str(label)}
                    d_prime = panel.d_prime if panel.alternatives else [None] * 3
                    numbers = asdict(panel.mean)
                    numbers |= dict(zip(("d_prime", "d_prime_low", "d_prime_high"), d_prime))
                    rows.append(with_levels(row | numbers, levels))
        return pd.DataFrame(rows)

    def reader_table(self) -> pd.DataFrame:
        """Return a row for each condition, measure and reader, the model included."""
        return pd.DataFrame(
            {"condition": condition or "all", "reader": reader, "measure": measure}
            | asdict(estimate)
            for condition in self.conditions
            for source in (self.panels, self.model_panels)
            for measure, panels in source.items()
            for reader, estimate in panels[condition].readers.items()
        )

    def model_table(self) -> pd.DataFrame:
        """Return the model against the readers, with a row for each measure and condition."""
        if not self.agreements:
            return pd.DataFrame()
        tables = {measure: each.table() for measure, each in self.agreements.items()}
        table = pd.concat(tables, names=["measure", None]).reset_index(0).reset_index(drop=True)
        return table.assign(condition=table["condition"].replace("", "all"))

    @cached_property
    def _pairs(self) -> list[tuple[str, str, str, str]]:
        """The conditions to compare, the better one first, with their factor and their pairing."""
        rank = {name: k for k, name in enumerate(self.ranking(self.quoted))}
        cases = self.read.answers.groupby("condition")["case"].agg(set)
        pairs = []
        for *names, factor in self.read.conditions.pairs():
            a, b = sorted(names, key=rank.__getitem__)
            pairing = "unpaired" if cases[a].isdisjoint(cases[b]) else "partly paired"
            pairs.append((a, b, factor, "paired" if cases[a] == cases[b] else pairing))
        return sorted(pairs, key=lambda pair: (rank[pair[0]], rank[pair[1]]))

    def _family(self, measure: str, labels: list[Any]) -> pd.DataFrame:
        """Return some differences, with p-values that are adjusted among them."""
        rows = []
        for a, b, factor, pairing in self._pairs:
            for label in labels:
                first, second = self.panels[measure][a], self.panels[measure][b]
                if label is not None:
                    first, second = first.subensembles[label], second.subensembles[label]
                numbers = list(asdict(first.minus(second)).values())[:-1]
                text = None if label is None else str(label)
                rows.append((a, b, factor, pairing, measure, text, *numbers))
        table = pd.DataFrame(rows, columns=_DIFFERENCE).astype({"subensemble": object})
        return table.assign(p_adjusted=holm(table["p_value"].to_numpy(dtype=float)))

    @cached_property
    def all_differences(self) -> pd.DataFrame:
        """Those of every measure, and of the quoted one in every sub-ensemble."""
        tables = [self._family(measure, [None]) for measure in self.panels]
        tables.append(self._family(self.quoted, self.subensembles))
        filled = [table for table in tables if len(table)]
        return pd.concat(filled, ignore_index=True) if filled else tables[0]

    def differences(self, measure: str) -> pd.DataFrame:
        """Return those of one measure, for all sub-ensembles together."""
        table = self.all_differences
        return table[(table["measure"] == measure) & table["subensemble"].isna()]
