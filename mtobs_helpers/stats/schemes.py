"""Other ways to train and test the three strategies, to compare with the default."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from ..ensemble import Ensemble
from ..metrics.binormal import fit_binormal
from ..metrics.estimate import Estimate
from ..metrics.wilcoxon import weighted_auc
from ..observers.folds import case_folds
from ..observers.heldout import held_out_scores
from ..observers.templates import fit_template, fit_templates
from ..scores import Scores
from ..validation import Floats, Ints, Seed, require_type, scores_and_truth
from .fixed import compare_scores
from .strategies import StrategyAucs, strategy_aucs

Scheme = Literal["resubstitution", "half and half", "one image out", "one case out"]
SCHEMES: tuple[Scheme, ...] = ("resubstitution", "half and half", "one image out", "one case out")


def _summarise(
    ensemble: Ensemble,
    single: Floats,
    separate: Floats,
    pooled: Floats,
    area: Callable[[Floats, Ints, Floats], float] = weighted_auc,
) -> StrategyAucs:
    """Return the three strategies' AUCs, from the scores that each one uses."""
    truth, weights, parts = ensemble.truth, ensemble.weights, {}
    for j, label in enumerate(ensemble.subensemble_labels.tolist()):
        rows = ensemble.subensemble_index == j
        parts[label] = area(separate[rows], truth[rows], weights[rows])
    averaged = float(ensemble.shares @ list(parts.values()))
    return StrategyAucs(area(single, truth, weights), averaged, area(pooled, truth, weights), parts)


def split_aucs(training: Ensemble, test: Ensemble, *, sharing: float = 0.0) -> StrategyAucs:
    """Train the linear discriminant on one ensemble and test it on another.

    Parameters
    ----------
    training, test : Ensemble
        They need the same sub-ensembles.
    sharing : float, default 0
        As in `fit_templates`.

    Returns
    -------
    StrategyAucs
        The AUCs on the test images.
    """
    require_type(training, Ensemble, "training")
    require_type(test, Ensemble, "test")
    if training.subensemble_labels.tolist() != test.subensemble_labels.tolist():
        raise ValueError("the training and the test images must have the same sub-ensembles")
    every = np.array([t.discriminant(test.features) for t in fit_templates(training, sharing)])
    own = every[test.subensemble_index, np.arange(len(test))]
    return _summarise(test, fit_template(training).discriminant(test.features), own, own)


def scheme_aucs(ensemble: Ensemble, scheme: Scheme, *, rng: Seed = 0) -> StrategyAucs:
    """Return the strategies' AUCs under one way of training and testing.

    Parameters
    ----------
    ensemble : Ensemble
        The images.
    scheme : {"resubstitution", "half and half", "one image out", "one case out"}
        One of `SCHEMES`. The default elsewhere is the last.
    rng : int or numpy.random.Generator, default 0
        Deals the cases into halves.

    Returns
    -------
    StrategyAucs
        The AUCs.
    """
    require_type(ensemble, Ensemble, "ensemble")
    if scheme == "resubstitution":
        return split_aucs(ensemble, ensemble)
    if scheme == "half and half":
        half = case_folds(ensemble, 2, rng) == 0
        return split_aucs(ensemble.select(half), ensemble.select(~half))
    if scheme == "one image out":
        return strategy_aucs(ensemble.with_cases(np.arange(len(ensemble))))
    if scheme == "one case out":
        return strategy_aucs(ensemble)
    raise ValueError(f"scheme must be one of {SCHEMES}, not {scheme!r}")


def paper_recipe_aucs(ensemble: Ensemble) -> StrategyAucs:
    """Follow Li et al. (2017): one image out, Hotelling scores unless pooled, binormal fits.

    Parameters
    ----------
    ensemble : Ensemble
        The images, with the same prevalence in every sub-ensemble.

    Returns
    -------
    StrategyAucs
        The areas under the fitted curves.
    """
    require_type(ensemble, Ensemble, "ensemble")
    if np.ptp(ensemble.counts[:, 0] / ensemble.counts[:, 1]) > 1e-12:
        raise ValueError("the paper's recipe needs the same prevalence in every sub-ensemble")
    images = ensemble.with_cases(np.arange(len(ensemble)))
    return _summarise(
        images,
        held_out_scores(images, single=True, statistic="hotelling"),
        held_out_scores(images, statistic="hotelling"),
        held_out_scores(images),
        lambda scores, truth, _: fit_binormal(scores, truth).auc.value,
    )


def auc_by_case(
    scores: Floats, ensemble: Ensemble, *, resamples: int = 200, rng: Seed = 0
) -> Estimate:
    """Return the pooled AUC of given scores, with an interval that keeps cases together.

    This is short for ``compare_scores(Scores.of(ensemble, scores)).pooled``. The interval takes
    the scores as fixed, so it leaves out the noise of any training.

    Parameters
    ----------
    scores : array_like of shape (images,)
        A score for each row of `ensemble`.
    ensemble : Ensemble
        Gives their truth, sub-ensemble and case.
    resamples, rng : int, optional
        They have no effect, since the interval is computed and not drawn.

    Returns
    -------
    Estimate
        The AUC with its 95% interval.
    """
    require_type(ensemble, Ensemble, "ensemble")
    scores, _ = scores_and_truth(scores, ensemble.truth)
    return compare_scores(Scores.of(ensemble, scores)).pooled
