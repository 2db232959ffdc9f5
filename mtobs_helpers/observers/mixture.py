"""The observer that fits a Gaussian mixture to each class, and needs no sub-ensemble labels."""

import warnings
from typing import TYPE_CHECKING

import numpy as np
import scipy
from numpy.typing import ArrayLike
from scipy import special
from threadpoolctl import ThreadpoolController

from ..progress import showing
from ..validation import Floats, Ints, Seed, finite_array, whole_number
from .interface import UnlabelledObserver
from .normal import fit_coordinates

if TYPE_CHECKING:
    from sklearn.mixture import GaussianMixture


@showing(None)
def fit_gaussian_mixture(
    features: ArrayLike, *, max_components: int = 8, rng: Seed = 0
) -> "GaussianMixture":
    """Fit Gaussian mixtures, with shared and with separate covariances, and keep the best.

    The search stops once two more components have brought no gain.

    Parameters
    ----------
    features : array_like, shape (images, channels)
        The data to describe.
    max_components : int, default 8
        The most components to try.
    rng : int or numpy.random.Generator, default 0
        Seeds the starting points of the fits.

    Returns
    -------
    sklearn.mixture.GaussianMixture
        The fitted mixture of least BIC.

    References
    ----------
    Schwarz (1978), Estimating the dimension of a model, Ann. Stat. 6, 461-464.
    """
    from sklearn.exceptions import ConvergenceWarning  # slow to import
    from sklearn.mixture import GaussianMixture

    features = finite_array(features, "features", 2)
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


def _reweighted_log_density(
    model: "GaussianMixture", training: Floats, weights: Floats, test: Floats
) -> Floats:
    """Estimate the components again with weighted images, which keep their memberships."""
    memberships = model.predict_proba(training).T * weights
    shares = memberships.sum(axis=1) / weights.sum()
    means = [np.average(training, axis=0, weights=each) for each in memberships]
    covariances = np.array(
        [np.atleast_2d(np.cov(training.T, aweights=each, bias=True)) for each in memberships]
    )
    if model.covariance_type == "tied":
        covariances[:] = np.average(covariances, axis=0, weights=shares)
    covariances += model.reg_covar * np.eye(training.shape[1])
    logs = [scipy.stats.multivariate_normal.logpdf(test, m, k) for m, k in zip(means, covariances)]
    return special.logsumexp(np.reshape(logs, (len(shares), -1)), axis=0, b=shares[:, None])


class MixtureObserver(UnlabelledObserver):
    """The log likelihood ratio of two Gaussian mixtures, one fitted to each class.

    Every fit is a search over the number of components, so give it few `folds` and `resamples`.

    Parameters
    ----------
    max_components : int, default 8
        The most components to try; BIC chooses the number.
    rng : int or numpy.random.Generator, default 0
        Seeds the starting points of the fits.
    """

    def __init__(self, max_components: int = 8, rng: Seed = 0) -> None:
        self.max_components = max_components
        self.rng = rng

    def _train(self, features: Floats, truth: Ints, weights: Floats) -> None:
        """Fit a mixture to each class."""
        self.coordinates_ = fit_coordinates(features, truth, np.bincount(truth).min())
        self.training_ = [self.coordinates_.of(features[truth == t]) for t in (0, 1)]
        self.weights_ = [weights[truth == t] for t in (0, 1)]
        self.mixtures_ = [
            fit_gaussian_mixture(rows, max_components=self.max_components, rng=self.rng)
            for rows in self.training_
        ]

    def _scores(self, features: ArrayLike) -> Floats:
        """Return log likelihood ratios."""
        whitened = self.coordinates_.of(features)
        return self._log_density(1, whitened) - self._log_density(0, whitened)

    def _log_density(self, truth: int, whitened: Floats) -> Floats:
        """Return the log density of one class's mixture."""
        model, weights = self.mixtures_[truth], self.weights_[truth]
        if np.allclose(weights, weights[0]):
            return model.score_samples(whitened)
        # scikit-learn's mixtures take no weights.
        return _reweighted_log_density(model, self.training_[truth], weights, whitened)
