"""The three strategies of Li et al. (2017), with intervals that include the training."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..cases.default_cases import require_independent_cases
from ..ensemble import Ensemble
from ..metrics.estimate import Estimate, allow_for_pessimism, auc_estimate
from ..observers.heldout import choose_observer, has_fast_path, require_cases, usual_folds
from ..observers.interface import Observer
from ..observers.whitening import whiten
from ..scores import Scores
from ..validation import FEWEST_CASES, Floats, Seed
from .comparison import STRATEGIES, StrategyComparison
from .fixed import score_aucs
from .placements import Influence, influences, pooled_influence
from .resampling import STEP, Resamples, draw_resamples
from .retraining import Retrainer
from .sampling_error import Errors, Spread
from .training_noise import TrainingNoise

#: An observer that must be refitted is held out in this many folds within each resample.
_RESAMPLED_FOLDS = 5


@dataclass(frozen=True, repr=False)
class StrategyAucs:
    """The AUC of each strategy and of each sub-ensemble, without intervals.

    Attributes
    ----------
    single, averaged, pooled : float
        As in `StrategyComparison`.
    subensembles : dict of float
        Each sub-ensemble's AUC with its own template.
    """

    single: float
    averaged: float
    pooled: float
    subensembles: dict[Any, float]

    def __repr__(self) -> str:
        return ", ".join(f"{name} {getattr(self, name):.3f}" for name in STRATEGIES)


def strategy_aucs(
    ensemble: Ensemble,
    *,
    observer: Observer | None = None,
    folds: int | None = None,
    prewhiten: bool = True,
    sharing: float = 0.0,
) -> StrategyAucs:
    """Return the values of `compare_strategies` without the cost of its intervals.

    Parameters
    ----------
    ensemble : Ensemble
        The images.
    observer : classifier, optional
        As in `compare_strategies`. By default the ensemble's own, or the linear discriminant.
    folds : int, optional
        Hold the cases out in this many groups.
    prewhiten : bool, default True
        As in `LinearDiscriminant`.
    sharing : float, default 0
        As in `LinearDiscriminant`.

    Returns
    -------
    StrategyAucs
        The held-out AUCs.

    Examples
    --------
    >>> import mtobs_helpers as mt
    >>> round(mt.strategy_aucs(mt.ring_mixture().sample(200)).pooled, 3)
    0.855
    """
    chosen = choose_observer(ensemble, observer, prewhiten, sharing)
    scores = Retrainer(ensemble, chosen, single=False, folds=folds).scores()
    averaged, pooled, *parts = score_aucs(scores)
    single = pooled
    if len(parts) > 1:
        single = score_aucs(Retrainer(ensemble, chosen, single=True, folds=folds).scores())[1]
    labels = ensemble.subensemble_labels.tolist()
    return StrategyAucs(single, averaged, pooled, dict(zip(labels, parts)))


def compare_strategies(
    ensemble: Ensemble,
    *,
    observer: Observer | None = None,
    folds: int | None = None,
    resamples: int = 200,
    prewhiten: bool = True,
    sharing: float = 0.0,
    rng: Seed = 0,
) -> StrategyComparison:
    """Estimate the AUC of the single-template, averaged and pooled strategies.

    All scores are held out, and a sub-ensemble has the same weight in both classes. The
    intervals come from resampling cases and training again. They are for the mean AUC of
    observers trained on this many cases, which is below that of `fully_trained`.

    Parameters
    ----------
    ensemble : Ensemble
        The images. Each class of each sub-ensemble needs four cases.
    observer : classifier, optional
        Anything with scikit-learn's `fit` and `decision_function` or `predict_proba`. By default
        the ensemble's own, or the linear discriminant.
    folds : int, optional
        Hold the cases out in this many groups, as in `score_ensemble`.
    resamples : int, default 200
        How many times to train again, at least 20. If there are no more ways than that to give
        each case one of two weights, each way is taken once.
    prewhiten : bool, default True
        False is short for ``observer=LinearDiscriminant(prewhiten=False)``.
    sharing : float, default 0
        Short for ``observer=LinearDiscriminant(sharing=sharing)``.
    rng : int or numpy.random.Generator, default 0
        Draws the resamples. It moves the intervals a little, and never the AUCs.

    Returns
    -------
    StrategyComparison
        The AUCs with their 95% intervals.

    References
    ----------
    Li et al. (2017), section II.

    Examples
    --------
    >>> import mtobs_helpers as mt
    >>> result = mt.compare_strategies(mt.ring_mixture().sample(200))
    >>> print(f"from {result.pooled.low:.2f} to {result.pooled.high:.2f}")
    from 0.83 to 0.88
    >>> result.difference("pooled", "single").p_value < 0.001
    True
    """
    chosen = choose_observer(ensemble, observer, prewhiten, sharing)
    (draws,) = draw_resamples([ensemble.case_labels], resamples, rng)
    return compare_on_resamples(ensemble, chosen, folds, draws)


def compare_on_resamples(
    ensemble: Ensemble, observer: Observer, folds: int | None, draws: Sequence[Resamples]
) -> StrategyComparison:
    """Compare the strategies on resamples that have been drawn.

    Parameters
    ----------
    ensemble, observer, folds
        As in `compare_strategies`.
    draws : sequence of Resamples
        This ensemble's part of the result of `draw_resamples`.

    Returns
    -------
    StrategyComparison
        The AUCs with their 95% intervals.
    """
    require_independent_cases(ensemble)
    separate = _resample_separate(ensemble, observer, folds, draws)
    channels = whiten(ensemble.features, ensemble.truth).rank

    def training(images: int, influence: Influence) -> TrainingNoise:
        worth = sum(influence.sizes), sum(separate[1].influence.sizes)
        return TrainingNoise.of(observer, channels, (images, len(ensemble)), worth)

    images = ensemble.counts.sum(axis=1).tolist()
    own = [training(n, each.influence) for n, each in zip(images, separate[2:])]
    mixed = TrainingNoise.mixed(own, ensemble.shares)
    labels = pd.Index(ensemble.case_labels)
    if len(own) == 1:
        measures = [separate[1].measure(mixed, labels)] * 4
    else:
        single = _resample_single(ensemble, observer, folds, draws)
        noises = [training(len(ensemble), single.influence), mixed, mixed, *own]
        measures = [each.measure(noise, labels) for each, noise in zip([single, *separate], noises)]
    names = ensemble.subensemble_labels.tolist()
    return StrategyComparison.of(names, measures, resamples=2 * len(draws[0].signs))


@dataclass(frozen=True, eq=False)
class _Resampled:
    """One held-out AUC, with its values in each draw of resamples."""

    value: float
    influence: Influence
    draws: list[tuple[Resamples, Floats]]

    def measure(self, noise: TrainingNoise, labels: pd.Index) -> tuple[Estimate, Spread]:
        """Weigh the training part of the errors, and form the interval."""
        influence = self.influence
        parts = {drawn.identity: self._errors(drawn, aucs) for drawn, aucs in self.draws}
        own = next(iter(parts.values()))
        weight = noise.weight(
            self.value,
            testing_se=float(np.linalg.norm(influence.values)),
            training_variance=float(np.mean(own.training**2)),
            # What moves both members of a pair alike grows with the square of the step.
            mirrored_variance=float(own.mirrored.var()) / STEP**2,
        )
        draws = {identity: errors.with_training(weight) for identity, errors in parts.items()}
        spread = Spread(labels[influence.cases], influence.values, influence.dof, draws)
        estimate = auc_estimate(self.value, spread.se, influence.sizes, spread.dof)
        return allow_for_pessimism(estimate, noise.pessimism), spread

    def _errors(self, drawn: Resamples, aucs: Floats) -> Errors:
        scaled = self.influence.inflation * aucs / STEP
        testing = drawn.signs[:, self.influence.cases] @ self.influence.values
        total = (scaled[:, 0] - scaled[:, 1]) / 2
        return Errors(testing, training=total - testing, mirrored=scaled.mean(axis=1))


def _retrain(
    ensemble: Ensemble,
    observer: Observer,
    folds: int | None,
    draws: Sequence[Resamples],
    *,
    single: bool,
) -> tuple[Scores, list[Floats]]:
    """Return the held-out scores, and the result of `Retrainer.resampled` for each draw."""
    trainer = Retrainer(ensemble, observer, single=single, folds=folds)
    require_cases(ensemble, FEWEST_CASES, "an interval")
    scores = trainer.scores()
    if folds is None and not has_fast_path(observer):
        fewer = min(usual_folds(ensemble), _RESAMPLED_FOLDS)
        trainer = Retrainer(ensemble, observer, single=single, folds=fewer)
    return scores, [trainer.resampled(drawn) for drawn in draws]


def _resample_separate(
    ensemble: Ensemble, observer: Observer, folds: int | None, draws: Sequence[Resamples]
) -> list[_Resampled]:
    """Resample the averaged AUC, the pooled AUC, and each sub-ensemble's."""
    scores, aucs = _retrain(ensemble, observer, folds, draws, single=False)
    return [
        _Resampled(value, influence, list(zip(draws, each)))
        for value, influence, each in zip(score_aucs(scores), influences(scores), zip(*aucs))
    ]


def _resample_single(
    ensemble: Ensemble, observer: Observer, folds: int | None, draws: Sequence[Resamples]
) -> _Resampled:
    """Resample the single template's AUC, which pools all its scores."""
    scores, aucs = _retrain(ensemble, observer, folds, draws, single=True)
    pooled = [(drawn, each[1]) for drawn, each in zip(draws, aucs)]
    return _Resampled(score_aucs(scores)[1], pooled_influence(scores), pooled)
