"""Every estimate of a study and every difference, behind one way of asking for them."""

from collections.abc import Hashable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..design import Design
from ..metrics.estimate import Difference, Estimate, detectability
from ..stats.comparison import STRATEGIES
from ..stats.diagnostics import IMPORTANT_AUC
from ..stats.localization import LrocComparison
from ..stats.multiplicity import holm
from ..stats.sweep import Sweep
from ..stats.trained.result import FullyTrained
from ..validation import Floats
from .conditions import Conditions
from .searches import Searches

#: What each measure is called in a sentence.
MEASURE_NAMES = {
    "fully_trained": "fully trained AUC",
    "fully_trained_averaged": "fully trained averaged AUC",
    "pooled": "held-out AUC",
    "averaged": "held-out averaged AUC",
    "single": "held-out single-template AUC",
    "auc": "AUC",
    "lroc": "LROC area",
}
_ESTIMATE = ["value", "se", "low", "high"]
_DRAWS = 4000


@dataclass(frozen=True, eq=False)
class Results:
    """The figures of merit of a study's conditions.

    A measure is "single", "averaged" or "pooled" (held out), "fully_trained" (pooled) or
    "fully_trained_averaged", or "auc" (pooled) or "averaged" for fixed scores and searches. Scores
    with marks have "lroc" (pooled) too.

    Attributes
    ----------
    designs : dict of Design
    conditions : Conditions
    sweep : Sweep
        The held-out AUCs, or those of fixed scores.
    trained : dict of FullyTrained
        For the conditions that have one.
    why_not_trained : dict of str
        The reason, for those that have none although their observer was trained.
    scored : bool
        Whether the table gave scores, or a search did.
    untrained : bool
        Whether the observer learnt nothing, so that no AUC is held out.
    lroc : dict of LrocComparison
        The LROC areas, if there are marks.
    searches : Searches or None
        What else a search found.
    """

    designs: dict[str, Design]
    conditions: Conditions
    sweep: Sweep
    trained: dict[str, FullyTrained]
    why_not_trained: dict[str, str]
    scored: bool
    untrained: bool
    lroc: dict[str, LrocComparison] = field(default_factory=dict)
    searches: Searches | None = None
    _differences: dict[tuple[str, Hashable], pd.DataFrame] = field(default_factory=dict)

    @property
    def quoted(self) -> str:
        """The measure to quote, and to rank the conditions by."""
        return "lroc" if self.lroc else self.quoted_auc

    @property
    def quoted_auc(self) -> str:
        """The same among the ROC areas, which alone have a d'."""
        if self.scored:
            return "auc"
        return "fully_trained" if len(self.trained) == len(self.designs) else "pooled"

    @cached_property
    def subensembles(self) -> list[Any]:
        """The labels of the sub-ensembles, if there are several."""
        labels = next(iter(self.designs.values())).subensemble_labels.tolist()
        return labels if len(labels) > 1 else []

    @property
    def measures(self) -> list[str]:
        """All measures that some condition has, with the pooled ones first."""
        if self.scored:
            return ["lroc", "auc", "averaged"] if self.lroc else ["auc", "averaged"]
        if not self.trained:
            return ["pooled", "averaged", "single"]
        return ["fully_trained", "pooled", "fully_trained_averaged", "averaged", "single"]

    @property
    def pooled_measures(self) -> list[str]:
        """The measures that each sub-ensemble has too."""
        pooled = "lroc", "auc", "fully_trained", "pooled"
        return [name for name in self.measures if name in pooled]

    def name(self, measure: str) -> str:
        """Return what a measure is called in a sentence."""
        name = MEASURE_NAMES[measure]
        return name.removeprefix("held-out ") if self.untrained else name

    def has(self, condition: str, measure: str) -> bool:
        """Say whether a condition has a measure."""
        return condition in self.trained or not measure.startswith("fully_trained")

    def _source(self, condition: str, measure: str) -> tuple[Any, str]:
        """Return the result that holds a measure, and the strategy that it is there."""
        if measure not in (*self.measures, *STRATEGIES) or not self.has(condition, measure):
            known = [name for name in self.measures if self.has(condition, name)]
            raise ValueError(f"the measure must be one of {known}, not {measure!r}")
        if measure == "lroc":
            return self.lroc[condition], "pooled"
        if measure.startswith("fully_trained"):
            return self.trained[condition], "pooled" if measure == "fully_trained" else "averaged"
        return self.sweep.results[condition], "pooled" if measure == "auc" else measure

    def estimate(self, condition: str, measure: str, subensemble: Hashable = None) -> Estimate:
        """Return one AUC."""
        result, strategy = self._source(condition, measure)
        return result[strategy] if subensemble is None else result.subensembles[subensemble]

    def d_prime(self, condition: str, measure: str, subensemble: Hashable = None) -> Floats:
        """Return the same as d': the value, and the ends of its interval."""
        if measure == "lroc":
            return np.full(3, np.nan)
        if measure.startswith("fully_trained"):
            result, strategy = self._source(condition, measure)
            d = result.d_prime
            d = d[strategy] if subensemble is None else d.subensembles[subensemble]
            return np.array([d.value, d.low, d.high])
        auc = self.estimate(condition, measure, subensemble)
        return detectability([auc.value, auc.low, auc.high])

    def difference(self, a: str, b: str, measure: str, subensemble: Hashable = None) -> Difference:
        """Return the AUC of condition `a` minus that of `b`."""
        (first, strategy), (second, _) = self._source(a, measure), self._source(b, measure)
        return first.minus(second, strategy, subensemble=subensemble)

    def ranking(self, measure: str) -> list[str]:
        """Return the conditions from the highest AUC to the lowest."""

        def height(name: str) -> tuple[float, float, float]:
            # Fully trained AUCs can tie at 1, where d' still differs, and at 0.5, where the one
            # that reaches higher goes first.
            estimate = self.estimate(name, measure)
            return estimate.value, self.d_prime(name, measure)[0], estimate.high

        return sorted(self.designs, key=height, reverse=True)

    def table(self) -> pd.DataFrame:
        """Return a row for each condition, measure and sub-ensemble."""
        rows = []
        for condition in self.designs:
            levels = self.conditions.levels.loc[condition].to_dict()
            wanted = [(measure, None) for measure in self.measures]
            wanted += [(m, label) for m in self.pooled_measures for label in self.subensembles]
            for measure, label in wanted:
                if self.has(condition, measure):
                    d_prime = self.d_prime(condition, measure, label).tolist()
                    row = {
                        "condition": condition or "all",
                        "measure": measure,
                        "subensemble": label,
                    }
                    row |= asdict(self.estimate(condition, measure, label))
                    row |= dict(zip(("d_prime", "d_prime_low", "d_prime_high"), d_prime))
                    rows.append(with_levels(row, levels))
        return _with_text_labels(pd.DataFrame(rows), [row["subensemble"] for row in rows])

    @cached_property
    def pairs(self) -> list[tuple[str, str, str, str]]:
        """The conditions to compare, the better one first, with their factor and their pairing."""
        rank = {name: k for k, name in enumerate(self.ranking(self.quoted))}
        cases = {name: set(design.case_labels.tolist()) for name, design in self.designs.items()}
        pairs = []
        for *names, factor in self.conditions.pairs():
            a, b = sorted(names, key=rank.__getitem__)
            if cases[a] == cases[b]:
                pairing = "paired"
            else:
                pairing = "unpaired" if cases[a].isdisjoint(cases[b]) else "partly paired"
            pairs.append((a, b, factor, pairing))
        return sorted(pairs, key=lambda pair: (rank[pair[0]], rank[pair[1]]))

    def differences(self, measure: str, *, by_subensemble: bool = False) -> pd.DataFrame:
        """Return one family of differences, with p-values that are adjusted within it."""
        if (measure, by_subensemble) not in self._differences:
            rows, labels = [], []
            for a, b, factor, pairing in self.pairs:
                if self.has(a, measure) and self.has(b, measure):
                    for label in self.subensembles if by_subensemble else [None]:
                        difference = vars(self.difference(a, b, measure, label))
                        numbers = [difference[key] for key in (*_ESTIMATE, "p_value")]
                        rows.append((a, b, factor, pairing, measure, label, *numbers))
                        labels.append(label)
            texts = ["condition", "against", "factor", "design", "measure", "subensemble"]
            table = pd.DataFrame(rows, columns=[*texts, *_ESTIMATE, "p_value"])
            table["p_adjusted"] = holm(table["p_value"].to_numpy(dtype=float))
            self._differences[measure, by_subensemble] = _with_text_labels(table, labels)
        return self._differences[measure, by_subensemble].copy()

    def all_differences(self) -> pd.DataFrame:
        """Return those of every measure, and of the quoted one in every sub-ensemble."""
        tables = [self.differences(measure) for measure in self.measures]
        tables.append(self.differences(self.quoted, by_subensemble=True))
        filled = [table for table in tables if len(table)]
        return pd.concat(filled, ignore_index=True) if filled else tables[0]

    def near_optimal(self) -> list[str]:
        """Return the conditions whose quoted AUC is too near the highest for the gap to matter."""
        values = {name: self.estimate(name, self.quoted).value for name in self.designs}
        lowest = max(values.values()) - IMPORTANT_AUC
        return [name for name, value in values.items() if value >= lowest]

    def optimism(self) -> float:
        """Estimate by how much the best AUC is too high for having been picked as the best."""
        if self.lroc:
            return Sweep(dict(self.lroc), self.sweep.names).optimism("pooled")
        if self.quoted != "fully_trained":
            return self.sweep.optimism("pooled")
        influences = pd.DataFrame({name: each.influence() for name, each in self.trained.items()})
        _, sizes, axes = np.linalg.svd(influences.fillna(0), full_matrices=False)
        deviates = np.random.default_rng(0).standard_normal((_DRAWS // 2, len(sizes)))
        errors = np.vstack([deviates, -deviates]) * sizes @ axes
        values = [each.pooled.value for each in self.trained.values()]
        return float(errors[np.arange(_DRAWS), (values + errors).argmax(axis=1)].mean())


def with_levels(row: dict[str, Any], levels: dict[str, Any]) -> dict[str, Any]:
    """Put the factors after the condition. One that has a result's name is told from it."""
    named = {
        f"factor {name}" if name in row else name: level
        for name, level in levels.items()
        if name != "condition"
    }
    return {"condition": row["condition"], **named, **row}


def _with_text_labels(table: pd.DataFrame, labels: list[Any]) -> pd.DataFrame:
    """Keep the label 1 from turning into 1.0 beside the rows that have none."""
    return table.assign(subensemble=pd.Series(labels, dtype=object))
