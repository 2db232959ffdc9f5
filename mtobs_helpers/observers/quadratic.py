"""The ideal observer for two normal classes whose covariances differ."""

import numpy as np
from numpy.typing import ArrayLike

from ..validation import Floats, Ints
from .interface import UnlabelledObserver
from .normal import fit_coordinates, fit_normal_classes


class QuadraticObserver(UnlabelledObserver):
    """The log likelihood ratio of two normal classes, each with a covariance of its own.

    Examples
    --------
    >>> import mtobs_helpers as mt
    >>> ensemble = mt.ring_mixture().sample(50)
    >>> mt.held_out_scores(ensemble, observer=mt.QuadraticObserver()).shape
    (300,)
    """

    def _train(self, features: Floats, truth: Ints, weights: Floats) -> None:
        """Estimate each class's mean and covariance."""
        self.coordinates_ = fit_coordinates(features, truth, np.bincount(truth).min())
        whitened = self.coordinates_.of(features)
        self.densities_ = fit_normal_classes(whitened, truth, weights, equal=False)

    def _scores(self, features: ArrayLike) -> Floats:
        """Return log likelihood ratios."""
        absent, present = self.densities_.log_densities(self.coordinates_.of(features))
        return present - absent
