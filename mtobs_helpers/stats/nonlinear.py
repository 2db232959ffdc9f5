"""Short forms for the held-out scores of the observers that fit densities.

Everything, clusters included, is fitted to the training folds alone.
"""

from dataclasses import dataclass

import numpy as np

from ..ensemble import Ensemble
from ..metrics.wilcoxon import weighted_auc
from ..observers.clusters import ClusteredDiscriminant
from ..observers.folds import FoldScorer, case_folds, make_splits
from ..observers.heldout import held_out_scores
from ..observers.likelihoods import SumOfLikelihoodsObserver
from ..observers.mixture import MixtureObserver
from ..observers.quadratic import QuadraticObserver
from ..progress import showing
from ..validation import Floats, Ints, Seed, require_type


@showing(None)
def mixture_scores(
    ensemble: Ensemble, *, folds: int = 5, max_components: int = 8, rng: Seed = 0
) -> Floats:
    """Score with one `MixtureObserver`, which makes no use of the sub-ensemble labels.

    Parameters
    ----------
    ensemble : Ensemble
        The images.
    folds : int, default 5
        The number of groups in which the cases are held out.
    max_components : int, default 8
        The most components to try; BIC chooses the number.
    rng : int or numpy.random.Generator, default 0
        Seeds the folds and the fits.

    Returns
    -------
    ndarray, shape (images,)
        Held-out log likelihood ratios.
    """
    require_type(ensemble, Ensemble, "ensemble")
    generator = np.random.default_rng(rng)
    observer = MixtureObserver(max_components, generator)
    unlabelled = ensemble.with_subensembles(None)
    return held_out_scores(unlabelled, observer=observer, folds=folds, rng=generator)


@showing(None)
def sum_of_likelihoods_scores(
    ensemble: Ensemble, *, common_background: bool = False, folds: int = 5, rng: Seed = 0
) -> Floats:
    """Score with one `SumOfLikelihoodsObserver`, which is not told a test image's sub-ensemble.

    Parameters
    ----------
    ensemble : Ensemble
        The images.
    common_background : bool, default False
        Sum the sub-ensembles' likelihood ratios, not each class's likelihoods.
    folds : int, default 5
        The number of groups in which the cases are held out.
    rng : int or numpy.random.Generator, default 0
        Seeds the folds and the fits.

    Returns
    -------
    ndarray, shape (images,)
        Held-out log likelihood ratios.
    """
    observer = SumOfLikelihoodsObserver(common_background)
    return held_out_scores(ensemble, observer=observer, single=True, folds=folds, rng=rng)


@showing(None)
def quadratic_scores(ensemble: Ensemble, *, folds: int = 10, rng: Seed = 0) -> Floats:
    """Score with a `QuadraticObserver` for each sub-ensemble.

    Parameters
    ----------
    ensemble : Ensemble
        The images.
    folds : int, default 10
        The number of groups in which the cases are held out.
    rng : int or numpy.random.Generator, default 0
        Seeds the folds and the fits.

    Returns
    -------
    ndarray, shape (images,)
        Held-out log likelihood ratios.

    Examples
    --------
    These classes have one mean, and differ only in their spread. No linear observer sees that.

    >>> import numpy as np
    >>> import mtobs_helpers as mt
    >>> truth = np.repeat([0, 1], 200)
    >>> features = np.random.default_rng(0).normal(size=(400, 2)) * (1 + 2 * truth[:, None])
    >>> scores = mt.quadratic_scores(mt.Ensemble(features, truth))
    >>> round(mt.roc_curve(scores, truth).area, 1)
    0.9
    """
    return held_out_scores(ensemble, observer=QuadraticObserver(), folds=folds, rng=rng)


@dataclass(frozen=True, eq=False, repr=False)
class ClusteredStrategies:
    """The multi-template strategies on a partition that the data found.

    Attributes
    ----------
    scores : ndarray, shape (images,)
        Each row's held-out score.
    cluster : ndarray of int, shape (images,)
        Each row's cluster. Every fold finds its own clusters, with numbers of their own.
    averaged : float
        The mean AUC within the clusters that hold both classes, weighted by their sizes.
    pooled : float
        The AUC of all the scores.
    """

    scores: Floats
    cluster: Ints
    averaged: float
    pooled: float

    def __repr__(self) -> str:
        return f"on clusters: averaged {self.averaged:.3f}, pooled {self.pooled:.3f}"


@showing(None)
def clustered_strategies(
    ensemble: Ensemble, *, folds: int = 5, max_components: int = 8, rng: Seed = 0
) -> ClusteredStrategies:
    """Score with a `ClusteredDiscriminant`, and treat its clusters as sub-ensembles.

    Parameters
    ----------
    ensemble : Ensemble
        The images.
    folds : int, default 5
        The number of groups in which the cases are held out.
    max_components : int, default 8
        The most components to try; BIC chooses the number.
    rng : int or numpy.random.Generator, default 0
        Seeds the folds and the fits.

    Returns
    -------
    ClusteredStrategies
        The scores, the clusters, and the averaged and pooled AUCs.
    """
    require_type(ensemble, Ensemble, "ensemble")
    generator, unlabelled = np.random.default_rng(rng), ensemble.with_subensembles(None)
    observer = ClusteredDiscriminant(max_components, generator)
    fold = case_folds(unlabelled, folds, generator)
    loop = FoldScorer(unlabelled, observer, make_splits(unlabelled, observer, fold, single=True))
    scores, cluster = np.empty(len(ensemble)), np.empty(len(ensemble), np.int64)
    clusters_so_far = 0
    for trained, split in loop.trained(np.ones(len(ensemble.case_labels))):
        model = trained.model
        scores[split.test] = model.decision_function(ensemble.features[split.test])
        cluster[split.test] = clusters_so_far + model.clusters(ensemble.features[split.test])
        clusters_so_far += model.mixture_.n_components

    def area(rows: Ints) -> float:
        return weighted_auc(scores[rows], ensemble.truth[rows], np.ones(len(rows)))

    groups = [np.flatnonzero(cluster == k) for k in range(clusters_so_far)]
    mixed = [rows for rows in groups if len(set(ensemble.truth[rows])) == 2]
    if not mixed:
        raise ValueError("no cluster of test images holds both classes; add cases")
    averaged = np.average([area(rows) for rows in mixed], weights=[len(rows) for rows in mixed])
    return ClusteredStrategies(scores, cluster, float(averaged), area(np.arange(len(ensemble))))
