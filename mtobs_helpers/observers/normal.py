"""The pieces that the observers built on normal densities share."""

from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import ArrayLike

from ..validation import Floats, Ints, vectors
from .whitening import whiten

#: Added to whitened variances, since a channel may be constant in one class or sub-ensemble.
_RIDGE = 1e-12


@dataclass(frozen=True, eq=False)
class Coordinates:
    """Whitened coordinates, with their origin midway between the class means."""

    origin: Floats
    matrix: Floats

    def of(self, features: ArrayLike) -> Floats:
        """Return features of shape (images, channels) in these coordinates."""
        return (vectors(features, "features", len(self.origin)) - self.origin) @ self.matrix


def fit_coordinates(features: Floats, truth: Ints, smallest_group: int) -> Coordinates:
    """Whiten training data in which a density is to be fitted to `smallest_group` images."""
    white = whiten(features, truth)
    white.require_training_rows(smallest_group + 1, "the smallest class of a fold")
    if white.rank == 0:
        raise ValueError("no feature varies")
    return Coordinates(white.means.mean(axis=0), white.matrix)


@dataclass(frozen=True, eq=False)
class NormalClasses:
    """A normal density for the absent class and one for the present class."""

    #: Shape (2, channels).
    means: Floats
    #: Shape (2, channels, channels).
    covariances: Floats

    def log_densities(self, features: Floats) -> Floats:
        """Return each class's log density, shape (2, images)."""
        logs = []
        for mean, covariance in zip(self.means, self.covariances):
            root = np.linalg.cholesky(covariance + _RIDGE * np.eye(len(mean)))
            factored = scipy.stats.Covariance.from_cholesky(root)
            logs.append(scipy.stats.multivariate_normal.logpdf(features, mean, factored))
        return np.reshape(logs, (2, -1))


def fit_normal_classes(
    features: Floats, truth: Ints, weights: Floats, *, equal: bool
) -> NormalClasses:
    """Estimate each class's mean and covariance. With `equal`, the two covariances are pooled."""
    means, covariances = [], []
    for t in (0, 1):
        rows, row_weights = features[truth == t], weights[truth == t]
        means.append(np.average(rows, axis=0, weights=row_weights))
        biased = np.atleast_2d(np.cov(rows, rowvar=False, aweights=row_weights, bias=True))
        covariances.append(biased * len(rows) / max(len(rows) - 1, 1))
    if equal:
        pooled = np.average(covariances, axis=0, weights=np.bincount(truth) - 1)
        covariances = [pooled, pooled]
    return NormalClasses(np.array(means), np.array(covariances))
