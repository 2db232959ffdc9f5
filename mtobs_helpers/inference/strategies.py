"""The three strategies of Li et al. (2017), with intervals that include the training."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..ensemble import Ensemble
from ..observers.heldout import cases_per_cell, require_cases, score_sets, training_sets
from ..roc.empirical import weighted_auc
from ..roc.estimate import Difference, Estimate, auc_difference, auc_estimate, detectability
from ..validation import Floats, Ints, Seed
from .resampling import FEWEST_CASES, Replicates, draw_signs, resample

STRATEGIES = ("single", "averaged", "pooled")


@dataclass(frozen=True, repr=False)
class StrategyAucs:
    """The AUC of each strategy and of each sub-ensemble, without intervals."""

    single: float
    averaged: float
    pooled: float
    subensembles: dict[Any, float]

    def __repr__(self) -> str:
        return ", ".join(f"{name} {getattr(self, name):.3f}" for name in STRATEGIES)


@dataclass(frozen=True, repr=False)
class StrategyComparison:
    """The AUC of each strategy and of each sub-ensemble, with the resamples behind them."""

    #: One template for all images.
    single: Estimate
    #: A template for each sub-ensemble; their AUCs are averaged.
    averaged: Estimate
    #: A template for each sub-ensemble; their scores are pooled into one ROC curve.
    pooled: Estimate
    #: Each sub-ensemble's AUC with its own template.
    subensembles: dict[Any, Estimate]
    #: Each strategy's AUC in every resample.
    replicates: dict[str, Replicates] = field(compare=False)
    #: Degrees of freedom of the intervals: the cases in each class, summed, less two.
    dof: int

    def __getitem__(self, strategy: str) -> Estimate:
        if strategy not in STRATEGIES:
            raise ValueError(f"strategy must be one of {STRATEGIES}, not {strategy!r}")
        return getattr(self, strategy)

    def __repr__(self) -> str:
        return "\n".join(f"{name:<9} AUC {self[name]}" for name in STRATEGIES)

    def difference(self, a: str, b: str) -> Difference:
        """Return strategy `a` minus strategy `b`, paired by case."""
        return self.minus(self, a, b)

    def minus(
        self, other: "StrategyComparison", strategy: str, theirs: str | None = None
    ) -> Difference:
        """Return this AUC minus that of `other`, which was computed on the same resamples."""
        theirs = theirs or strategy
        estimates = self[strategy], other[theirs]
        se = (self.replicates[strategy] - other.replicates[theirs]).se
        return auc_difference(*estimates, se, min(self.dof, other.dof))

    def table(self) -> pd.DataFrame:
        """Return a row per strategy: auc, se, low, high and d_prime."""
        table = pd.DataFrame([vars(self[name]) for name in STRATEGIES])
        table = table.rename(columns={"value": "auc"}).set_axis(STRATEGIES).rename_axis("strategy")
        return table.assign(d_prime=detectability(table["auc"]))


class _Evaluator:
    """Retrains and scores an ensemble in which each case counts a given number of times."""

    def __init__(self, ensemble: Ensemble, prewhiten: bool) -> None:
        require_cases(ensemble, 2, "holding a case out")
        self.ensemble = ensemble
        self.multi = training_sets(ensemble, single=False, prewhiten=prewhiten)
        self.single = self.multi
        if len(self.multi) > 1:
            self.single = training_sets(ensemble, single=True, prewhiten=prewhiten)

    def aucs(self, copies: Floats | None = None) -> list[float]:
        """Return the AUCs of the strategies, then those of the sub-ensembles."""
        if copies is None:
            copies = np.ones(len(self.ensemble.case_labels))
        weights = self.ensemble.weights_for(copies)

        def area(scores: Floats, rows: Ints | slice = slice(None)) -> float:
            return weighted_auc(scores[rows], self.ensemble.truth[rows], weights[rows])

        scores = score_sets(self.multi, copies)
        parts = [area(scores, each.rows) for each in self.multi]
        if len(parts) == 1:
            return parts * 4
        single = area(score_sets(self.single, copies))
        return [
            single,
            float(np.average(parts, weights=self.ensemble.shares)),
            area(scores),
            *parts,
        ]


def strategy_aucs(ensemble: Ensemble, *, prewhiten: bool = True) -> StrategyAucs:
    """Return the values of `compare_strategies` without the cost of its intervals."""
    single, averaged, pooled, *parts = _Evaluator(ensemble, prewhiten).aucs()
    labels = ensemble.subensemble_labels.tolist()
    return StrategyAucs(single, averaged, pooled, dict(zip(labels, parts)))


def compare_strategies(
    ensemble: Ensemble, *, resamples: int = 200, prewhiten: bool = True, rng: Seed = 0
) -> StrategyComparison:
    """Estimate the AUC of the single-template, averaged and pooled strategies.

    All scores are held-out linear-discriminant scores, and a sub-ensemble has the same weight in
    both classes. The intervals come from resampling cases and training again; they are for the
    mean AUC of templates trained on this many cases. With `prewhiten=False` the observer is the
    non-prewhitening one.
    """
    return compare_with_signs(ensemble, draw_signs([ensemble], resamples, rng)[0], prewhiten)


def compare_with_signs(
    ensemble: Ensemble, signs: NDArray[np.int8], prewhiten: bool
) -> StrategyComparison:
    """Compare the strategies on resamples from `draw_signs`."""
    evaluator = _Evaluator(ensemble, prewhiten)
    require_cases(ensemble, FEWEST_CASES, "an interval")
    resampled = resample(evaluator.aucs, signs)
    replicates = [Replicates(values) for values in np.moveaxis(resampled, -1, 0)]
    absent, present = ensemble.cases_per_class
    cases = [(absent, present)] * 3 + cases_per_cell(ensemble).tolist()
    single, averaged, pooled, *parts = (
        auc_estimate(value, each.se, sizes, sum(sizes) - 2)
        for value, each, sizes in zip(evaluator.aucs(), replicates, cases)
    )
    return StrategyComparison(
        single,
        averaged,
        pooled,
        dict(zip(ensemble.subensemble_labels.tolist(), parts)),
        dict(zip(STRATEGIES, replicates)),
        absent + present - 2,
    )
