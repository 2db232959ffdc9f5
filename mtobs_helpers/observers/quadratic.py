"""The ideal observer for two normal classes whose covariances differ."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..validation import Floats
from .interface import ModelObserver
from .normal import fit_coordinates, fit_normal_classes


class QuadraticObserver(ModelObserver):
    """The log likelihood ratio of two normal classes, each with a covariance of its own.

    Examples
    --------
    >>> import mtobs_helpers as mt
    >>> ensemble = mt.ring_mixture().sample(50)
    >>> mt.held_out_scores(ensemble, observer=mt.QuadraticObserver()).shape
    (300,)
    """

    def fit(
        self, features: ArrayLike, truth: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Estimate each class's mean and covariance.

        Parameters
        ----------
        features : array_like, shape (images, channels)
            The training images.
        truth : array_like, shape (images,)
            0 where the signal is absent and 1 where it is present.
        sample_weight : array_like, shape (images,), optional
            How much each image counts within its class.

        Returns
        -------
        self
            The trained observer.
        """
        features, truth, weights = self._training_data(features, truth, sample_weight)
        self.coordinates_ = fit_coordinates(features, truth, np.bincount(truth).min())
        whitened = self.coordinates_.of(features)
        self.densities_ = fit_normal_classes(whitened, truth, weights, equal=False)
        return self

    def decision_function(self, features: ArrayLike) -> Floats:
        """Return log likelihood ratios.

        Parameters
        ----------
        features : array_like, shape (images, channels)
            The images to score.

        Returns
        -------
        ndarray, shape (images,)
            Higher where the signal is more likely.
        """
        absent, present = self.densities_.log_densities(self.coordinates_.of(features))
        return present - absent
