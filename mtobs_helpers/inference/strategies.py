"""The three strategies of Li et al. (2017), with intervals that include the training."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..ensemble import Ensemble
from ..observers.heldout import (
    choose_observer,
    has_fast_path,
    make_scorer,
    require_cases,
    usual_folds,
)
from ..observers.interface import HeldOut, Observer
from ..roc.empirical import weighted_auc
from ..roc.estimate import auc_estimate
from ..roc.noisy import noisy_auc
from ..scores import Scores
from ..validation import Floats, Ints, Seed
from .comparison import STRATEGIES, StrategyComparison
from .influence import influences
from .resampling import FEWEST_CASES, Replicates, Resamples, draw_resamples
from .spread import Spread

#: An observer that must be refitted is held out in this many folds within each resample.
_RESAMPLED_FOLDS = 5


@dataclass(frozen=True, repr=False)
class StrategyAucs:
    """The AUC of each strategy and of each sub-ensemble, without intervals."""

    single: float
    averaged: float
    pooled: float
    subensembles: dict[Any, float]

    def __repr__(self) -> str:
        return ", ".join(f"{name} {getattr(self, name):.3f}" for name in STRATEGIES)


class _Evaluator:
    """Retrains and scores an ensemble in which each case counts a given number of times."""

    def __init__(self, ensemble: Ensemble, observer: Observer, folds: int | None) -> None:
        self.ensemble = ensemble
        # The folds belong to the estimate, which no seed should move.
        self.multi = make_scorer(ensemble, observer, single=False, folds=folds, rng=0)
        self.single = self.multi
        if len(ensemble.shares) > 1:
            self.single = make_scorer(ensemble, observer, single=True, folds=folds, rng=0)

    def aucs(self, copies: Floats | None = None) -> list[float]:
        """Return the AUCs of the strategies, then those of the sub-ensembles."""
        if copies is None:
            copies = np.ones(len(self.ensemble.case_labels))
        truth, weights = self.ensemble.truth, self.ensemble.weights_for(copies)

        def area(scores: HeldOut, rows: Ints | slice = slice(None)) -> float:
            if scores.noise is None:
                return weighted_auc(scores.values[rows], truth[rows], weights[rows])
            return noisy_auc(scores.values[rows], scores.noise[rows], truth[rows], weights[rows])

        scores = self.multi.score(copies)
        parts = [area(scores, rows) for rows in self.ensemble.members]
        if len(parts) == 1:
            return parts * 4
        single = area(self.single.score(copies))
        averaged = float(np.average(parts, weights=self.ensemble.shares))
        return [single, averaged, area(scores), *parts]


def strategy_aucs(
    ensemble: Ensemble,
    *,
    observer: Observer | None = None,
    folds: int | None = None,
    prewhiten: bool = True,
) -> StrategyAucs:
    """Return the values of `compare_strategies` without the cost of its intervals."""
    chosen = choose_observer(ensemble, observer, prewhiten)
    single, averaged, pooled, *parts = _Evaluator(ensemble, chosen, folds).aucs()
    labels = ensemble.subensemble_labels.tolist()
    return StrategyAucs(single, averaged, pooled, dict(zip(labels, parts)))


def compare_strategies(
    ensemble: Ensemble,
    *,
    observer: Observer | None = None,
    folds: int | None = None,
    resamples: int = 200,
    prewhiten: bool = True,
    rng: Seed = 0,
) -> StrategyComparison:
    """Estimate the AUC of the single-template, averaged and pooled strategies.

    All scores are held out, and a sub-ensemble has the same weight in both classes. The
    intervals come from resampling cases and training again; they are for the mean AUC of
    observers trained on this many cases.
    """
    chosen = choose_observer(ensemble, observer, prewhiten)
    (drawn,) = draw_resamples([ensemble], resamples, rng)
    return compare_on_resamples(ensemble, chosen, folds, drawn)


def compare_on_resamples(
    ensemble: Ensemble, observer: Observer, folds: int | None, drawn: Resamples
) -> StrategyComparison:
    """Compare the strategies on resamples from `draw_resamples`."""
    evaluator = retrainer = _Evaluator(ensemble, observer, folds)
    require_cases(ensemble, FEWEST_CASES, "an interval")
    if folds is None and not has_fast_path(observer):
        retrainer = _Evaluator(ensemble, observer, min(usual_folds(ensemble), _RESAMPLED_FOLDS))
    resampled = drawn.of(retrainer.aucs)
    replicates = [Replicates(values) for values in np.moveaxis(resampled, -1, 0)]
    absent, present = ensemble.cases_per_class
    cases = [(absent, present)] * 3 + ensemble.cases_per_cell.tolist()
    held_out = evaluator.multi.score(np.ones(len(ensemble.case_labels)))
    averaged, pooled, *parts = influences(
        Scores.of(ensemble, held_out.values, noise=held_out.noise)
    )
    labels = pd.Index(ensemble.case_labels)
    spreads = [
        Spread(labels[each.cases], each.values, each.dof, {drawn.identity: values})
        for each, values in zip((pooled, averaged, pooled, *parts), replicates)
    ]
    estimates = [
        auc_estimate(value, spread.se, sizes, spread.dof)
        for value, spread, sizes in zip(evaluator.aucs(), spreads, cases)
    ]
    names = ensemble.subensemble_labels.tolist()
    return StrategyComparison.of(names, estimates, spreads, 2 * len(drawn.signs))
