"""The observer that finds its own sub-ensembles, and has a template for each."""

import numpy as np
from numpy.typing import ArrayLike

from ..validation import Floats, Ints, Seed
from .interface import UnlabelledObserver
from .linear import LinearDiscriminant
from .mixture import fit_gaussian_mixture
from .normal import fit_coordinates


class ClusteredDiscriminant(UnlabelledObserver):
    """Clusters the backgrounds, and uses a linear discriminant in each cluster.

    Only signal-absent images are clustered, so that a cluster cannot be the signal itself. The
    cluster that an image falls in is evidence too, and its log likelihood ratio joins the score.

    Parameters
    ----------
    max_components : int, default 8
        The most clusters to try; BIC chooses the number.
    rng : int or numpy.random.Generator, default 0
        Seeds the starting points of the fits.
    """

    def __init__(self, max_components: int = 8, rng: Seed = 0) -> None:
        self.max_components = max_components
        self.rng = rng

    def _train(self, features: Floats, truth: Ints, weights: Floats) -> None:
        """Find the clusters, and train a template in each that has enough images."""
        self.coordinates_ = fit_coordinates(features, truth, np.bincount(truth).min())
        whitened = self.coordinates_.of(features)
        self.mixture_ = fit_gaussian_mixture(
            whitened[truth == 0], max_components=self.max_components, rng=self.rng
        )
        cluster, sizes = self.mixture_.predict(whitened), np.bincount(truth)
        weights = weights * (sizes / np.bincount(truth, weights))[truth]
        self.evidence_ = np.empty(self.mixture_.n_components)
        self.discriminants_ = {}
        for k in range(self.mixture_.n_components):
            rows = cluster == k
            absent, present = (np.bincount(truth[rows], weights[rows], minlength=2) + 0.5) / sizes
            self.evidence_[k] = np.log(present / absent)
            if np.bincount(truth[rows], minlength=2).min() > whitened.shape[1] + 1:
                discriminant = LinearDiscriminant()
                self.discriminants_[k] = discriminant.fit(
                    whitened[rows], truth[rows], weights[rows]
                )

    def clusters(self, features: ArrayLike) -> Ints:
        """Say which cluster each image falls in.

        Parameters
        ----------
        features : array_like, shape (images, channels)
            The images to place.

        Returns
        -------
        ndarray of int, shape (images,)
            The clusters, numbered from 0.
        """
        return self.mixture_.predict(self.coordinates_.of(features))

    def _scores(self, features: ArrayLike) -> Floats:
        """Return each image's discriminant in its cluster, plus that cluster's evidence."""
        whitened = self.coordinates_.of(features)
        cluster = self.mixture_.predict(whitened)
        scores = self.evidence_[cluster]
        for k, discriminant in self.discriminants_.items():
            scores[cluster == k] += discriminant.decision_function(whitened[cluster == k])
        return scores
