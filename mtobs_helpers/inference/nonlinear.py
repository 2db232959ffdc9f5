"""Observers that fit densities, and so need not be linear or be told the sub-ensemble.

Each is cross-validated over groups of whole cases. Everything, clusters included, is fitted to the
training folds alone.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special, stats
from threadpoolctl import ThreadpoolController

from ..ensemble import Ensemble
from ..observers.templates import fit_template
from ..observers.whitening import whiten
from ..roc.empirical import weighted_auc
from ..validation import Floats, Ints, Seed, whole_number
from .diagnostics import class_covariances
from .schemes import case_folds


def _folds(ensemble: Ensemble, folds: int, rng: Seed) -> Iterator[tuple[Ensemble, Floats, Ints]]:
    """Yield the training images, the test features and their rows, whitened by the former."""
    fold = case_folds(ensemble, folds, rng)
    for k in range(folds):
        training, rows = ensemble.select(fold != k), np.flatnonzero(fold == k)
        if len(training.shares) < len(ensemble.shares):
            raise ValueError(
                "a sub-ensemble has too few cases to be held out; merge it with another"
            )
        white = whiten(training.features, training.truth)
        white.require_training_rows(training.counts.min() + 1, "the smallest class of a fold")
        if white.rank == 0:
            raise ValueError("no feature varies")
        z = (ensemble.features - white.means.mean(axis=0)) @ white.matrix
        yield training.with_features(z[fold != k]), z[rows], rows


def fit_gaussian_mixture(features: Floats, *, max_components: int = 8, rng: Seed = 0) -> Any:
    """Return the scikit-learn mixture of least BIC, with shared or with separate covariances.

    The search stops once two more components have brought no gain.
    """
    from sklearn.exceptions import ConvergenceWarning  # slow to import
    from sklearn.mixture import GaussianMixture

    seed = int(np.random.default_rng(rng).integers(2**31))
    most = min(
        whole_number(max_components, "max_components"), len(features) // (features.shape[1] + 2)
    )
    threads = ThreadpoolController()
    best = GaussianMixture(1, init_params="random", random_state=seed).fit(features)
    least = best.bic(features)
    for components in range(2, most + 1):
        if components > best.n_components + 2:
            break
        for kind in ("tied", "full"):
            model = GaussianMixture(
                components, covariance_type=kind, n_init=2, tol=3e-4, random_state=seed
            )
            # On so few features threads only get in each other's way, and an unfinished fit is
            # judged by its BIC like any other.
            with threads.limit(limits=1), warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)
                bic = model.fit(features).bic(features)
            # A component on a handful of points has a density that is a spike.
            if bic < least and model.weights_.min() * len(features) > features.shape[1] + 1:
                best, least = model, bic
    return best


def mixture_scores(
    ensemble: Ensemble, *, folds: int = 5, max_components: int = 8, rng: Seed = 0
) -> Floats:
    """Return cross-validated log likelihood ratios from a Gaussian mixture for each class.

    The sub-ensemble labels are not used, and BIC chooses the number of components.
    """
    generator, scores = np.random.default_rng(rng), np.empty(len(ensemble))
    for training, test, rows in _folds(ensemble.with_subensembles(None), folds, generator):
        absent, present = (
            fit_gaussian_mixture(
                training.features[training.truth == t], max_components=max_components, rng=generator
            ).score_samples(test)
            for t in (0, 1)
        )
        scores[rows] = present - absent
    return scores


def _log_densities(part: Ensemble, test: Floats, *, equal: bool) -> Floats:
    """The log density of each class of a fitted normal model, shape (2, test rows)."""
    covariances = class_covariances(part)
    if equal:
        covariances[:] = np.average(covariances, axis=0, weights=part.counts[0] - 1)
    covariances += 1e-12 * np.eye(test.shape[1])  # a channel may be constant in one sub-ensemble
    means = [part.features[part.truth == t].mean(axis=0) for t in (0, 1)]
    roots = map(stats.Covariance.from_cholesky, np.linalg.cholesky(covariances))
    logs = [stats.multivariate_normal(m, root).logpdf(test) for m, root in zip(means, roots)]
    return np.reshape(logs, (2, -1))


def sum_of_likelihoods_scores(
    ensemble: Ensemble, *, common_background: bool = False, folds: int = 5, rng: Seed = 0
) -> Floats:
    """Return scores of the observer that trains on the labels but is not told the test image's.

    Each class's likelihood is summed over the sub-ensembles. With `common_background` the
    sub-ensembles' likelihood ratios are summed instead, which is right only when their
    signal-absent images are alike.
    """
    scores, shares = np.empty(len(ensemble)), ensemble.shares[:, None]
    for training, test, rows in _folds(ensemble, folds, rng):
        logs = np.array([_log_densities(p, test, equal=True) for p in training.split().values()])
        if common_background:
            logs -= logs[:, :1].copy()
        absent, present = (special.logsumexp(logs[:, t], axis=0, b=shares) for t in (0, 1))
        scores[rows] = present - absent
    return scores


def quadratic_scores(ensemble: Ensemble, *, folds: int = 10, rng: Seed = 0) -> Floats:
    """Return log likelihood ratios with a covariance for each class of each known sub-ensemble."""
    scores = np.empty(len(ensemble))
    for training, test, rows in _folds(ensemble, folds, rng):
        logs = np.array([_log_densities(p, test, equal=False) for p in training.split().values()])
        scores[rows] = (logs[:, 1] - logs[:, 0])[ensemble.subensemble_index[rows], range(len(rows))]
    return scores


@dataclass(frozen=True, eq=False, repr=False)
class ClusteredStrategies:
    """The multi-template strategies on a partition that the data found."""

    #: Each row's cross-validated score.
    scores: Floats
    #: Each row's cluster. Every fold finds its own clusters, with numbers of their own.
    cluster: Ints
    #: The mean AUC within the clusters that hold both classes, weighted by their sizes.
    averaged: float
    pooled: float

    def __repr__(self) -> str:
        return f"on clusters: averaged {self.averaged:.3f}, pooled {self.pooled:.3f}"


def clustered_strategies(
    ensemble: Ensemble, *, folds: int = 5, max_components: int = 8, rng: Seed = 0
) -> ClusteredStrategies:
    """Cluster the training backgrounds, fit a template in each cluster, and score the test fold.

    Only signal-absent images are clustered, so that a cluster cannot be the signal itself. The
    cluster that an image falls in is evidence too, and its log likelihood ratio joins the score.
    """
    generator, n = np.random.default_rng(rng), len(ensemble)
    scores, cluster, first = np.empty(n), np.empty(n, np.int64), 0
    for training, test, rows in _folds(ensemble.with_subensembles(None), folds, generator):
        backgrounds = training.features[training.truth == 0]
        model = fit_gaussian_mixture(backgrounds, max_components=max_components, rng=generator)
        trained, tested = model.predict(training.features), model.predict(test)
        for k in np.unique(tested):
            counts = np.bincount(training.truth[trained == k], minlength=2)
            shares = (counts + 0.5) / training.counts[0]
            scores[rows[tested == k]] = np.log(shares[1] / shares[0])
            if counts.min() > test.shape[1] + 1:
                template = fit_template(training.select(trained == k))
                scores[rows[tested == k]] += template.discriminant(test[tested == k])
        cluster[rows] = first + tested
        first += model.n_components

    def area(rows: Any) -> float:
        return weighted_auc(scores[rows], ensemble.truth[rows], np.ones(n)[rows])

    mixed = [cluster == k for k in range(first) if len(set(ensemble.truth[cluster == k])) == 2]
    if not mixed:
        raise ValueError("no cluster of test images holds both classes; add cases")
    averaged = np.average([area(rows) for rows in mixed], weights=np.sum(mixed, axis=1))
    return ClusteredStrategies(scores, cluster, float(averaged), area(slice(None)))
