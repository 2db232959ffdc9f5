"""The three strategies of Li et al. (2017), with intervals that include the training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..cases.default_cases import require_independent_cases
from ..design import require_cases_per_cell
from ..ensemble import Ensemble
from ..metrics.empirical import AUC
from ..metrics.estimate import Estimate, allow_for_pessimism
from ..metrics.noisy import noisy_auc
from ..metrics.wilcoxon import weighted_auc
from ..observers.heldout import choose_observer, has_fast_path, usual_folds
from ..observers.interface import Observer
from ..observers.whitening import whiten
from ..progress import showing
from ..scores import Scores
from ..validation import FEWEST_CASES, Floats, Ints, Seed
from .comparison import STRATEGIES, StrategyComparison
from .placements import EVERY_ROW, Sample, sampling_errors
from .resampling import STEP, Resamples, draw_resamples
from .retraining import Retrainer, expect_retraining
from .sampling_error import SamplingError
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


@showing(None)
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
    averaged, pooled, *parts = _score_aucs(scores)
    single = pooled
    if len(parts) > 1:
        scores = Retrainer(ensemble, chosen, single=True, folds=folds).scores()
        single = _area(scores, scores.weights)
    labels = ensemble.subensemble_labels.tolist()
    return StrategyAucs(single, averaged, pooled, dict(zip(labels, parts)))


def _score_aucs(scores: Scores) -> list[float]:
    """The averaged AUC, the pooled AUC, and then each sub-ensemble's."""
    weights = scores.weights
    parts = [_area(scores, weights, rows) for rows in scores.members]
    if len(parts) == 1:
        return parts * 3
    return [float(np.average(parts, weights=scores.shares)), _area(scores, weights), *parts]


def _area(scores: Scores, weights: Floats, rows: Ints | slice = EVERY_ROW) -> float:
    """The AUC of some rows, averaged over any internal noise."""
    if scores.noise is None:
        return weighted_auc(scores.values[rows], scores.truth[rows], weights[rows])
    return noisy_auc(scores.values[rows], scores.noise[rows], scores.truth[rows], weights[rows])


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
    expect_retraining(len(ensemble), draws)
    with showing(None):
        return compare_on_resamples(ensemble, chosen, folds, draws)


def compare_on_resamples(
    ensemble: Ensemble, observer: Observer, folds: int | None, draws: Sequence[Resamples]
) -> StrategyComparison:
    """Do `compare_strategies` on this ensemble's part of the result of `draw_resamples`."""
    require_independent_cases(ensemble)
    scores, aucs = _retrain(ensemble, observer, folds, draws, single=False)
    # The values are those of `strategy_aucs` to the last bit.
    fixed = zip(sampling_errors(scores, AUC, trained=True), _score_aucs(scores))
    errors = [replace(error, value=value) for error, value in fixed]
    channels = whiten(ensemble.features, ensemble.truth).rank

    def training_noise(images: int, error: SamplingError) -> TrainingNoise:
        effective = sum(error.sizes), sum(errors[1].sizes)
        return TrainingNoise.of(observer, channels, (images, len(ensemble)), effective)

    images = ensemble.counts.sum(axis=1).tolist()
    own = [training_noise(n, error) for n, error in zip(images, errors[2:])]
    mixed = TrainingNoise.mixed(own, ensemble.shares)
    if len(own) == 1:
        measures = [_with_training(errors[1], draws, aucs[1], mixed)] * 4
    else:
        scores, single_aucs = _retrain(ensemble, observer, folds, draws, single=True)
        single = Sample.of(scores, trained=True).error(AUC.placements(scores))
        single = replace(single, value=_area(scores, scores.weights))
        noise = training_noise(len(ensemble), single)
        measures = [_with_training(single, draws, single_aucs[0], noise)]
        for error, resampled, noise in zip(errors, aucs, [mixed, mixed, *own]):
            measures.append(_with_training(error, draws, resampled, noise))
    return StrategyComparison.of(ensemble.subensemble_labels.tolist(), measures, len(draws[0]))


def _retrain(
    ensemble: Ensemble,
    observer: Observer,
    folds: int | None,
    draws: Sequence[Resamples],
    *,
    single: bool,
) -> tuple[Scores, list[tuple[Floats, ...]]]:
    """Return the held-out scores, and `Retrainer.resampled`'s AUCs, indexed [AUC][draw]."""
    trainer = Retrainer(ensemble, observer, single=single, folds=folds)
    require_cases_per_cell(ensemble, FEWEST_CASES)
    scores = trainer.scores()
    if folds is None and not has_fast_path(observer):
        fewer = min(usual_folds(ensemble), _RESAMPLED_FOLDS)
        trainer = Retrainer(ensemble, observer, single=single, folds=fewer)
    return scores, list(zip(*(trainer.resampled(drawn) for drawn in draws)))


def _with_training(
    fixed: SamplingError, draws: Sequence[Resamples], aucs: Sequence[Floats], noise: TrainingNoise
) -> tuple[Estimate, SamplingError]:
    """Add the training to the error of one held-out AUC, given its values in each draw."""
    errors = {drawn.identity: drawn.errors(fixed, each) for drawn, each in zip(draws, aucs)}
    own = errors[draws[0].identity]
    weight = noise.weight(
        fixed.value,
        testing_se=fixed.se,
        training_variance=float(np.mean(own.training**2)),
        # What moves both members of a pair alike grows with the square of the step.
        mirrored_variance=float(own.mirrored.var()) / STEP**2,
    )
    error = replace(fixed, draws={key: each.with_training(weight) for key, each in errors.items()})
    return allow_for_pessimism(error.estimate(AUC), noise.pessimism), error
