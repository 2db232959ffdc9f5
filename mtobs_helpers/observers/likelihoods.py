"""The observer that learns from the sub-ensembles' labels, but is not told a test image's."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ..ensemble import Ensemble
from ..validation import Floats
from .interface import ModelObserver
from .normal import fit_coordinates, fit_normal_classes


class SumOfLikelihoodsObserver(ModelObserver):
    """Sums each class's likelihood over normal sub-ensembles.

    Its AUC is that of the strategy "single". The other two strategies train it on one
    sub-ensemble at a time, where it is the linear discriminant.

    Parameters
    ----------
    common_background : bool, default False
        Sum the sub-ensembles' likelihood ratios instead, which is right only when their
        signal-absent images are alike.

    References
    ----------
    Li et al. (2017), IEEE Trans. Med. Imaging 36, 917-929, section I, reviews the rule.
    """

    def __init__(self, common_background: bool = False) -> None:
        self.common_background = common_background

    def fit(
        self,
        features: ArrayLike,
        truth: ArrayLike,
        sample_weight: ArrayLike | None = None,
        subensemble: ArrayLike | None = None,
    ) -> Self:
        """Estimate the class means and one covariance in each sub-ensemble.

        Parameters
        ----------
        features : array_like, shape (images, channels)
            The training images.
        truth : array_like, shape (images,)
            0 where the signal is absent and 1 where it is present.
        sample_weight : array_like, shape (images,), optional
            How much each image counts within its class.
        subensemble : array_like, shape (images,), optional
            Each image's sub-ensemble. By default there is one.

        Returns
        -------
        self
            The trained observer.
        """
        features, truth, weights = self._training_data(features, truth, sample_weight)
        ensemble = Ensemble(features, truth, subensemble)
        self.coordinates_ = fit_coordinates(features, truth, ensemble.counts.min())
        whitened = self.coordinates_.of(features)
        self.shares_ = np.bincount(ensemble.subensemble_index, weights) / weights.sum()
        self.densities_ = []
        for rows in ensemble.members:
            classes = fit_normal_classes(whitened[rows], truth[rows], weights[rows], equal=True)
            self.densities_.append(classes)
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
        whitened = self.coordinates_.of(features)
        logs = np.array([classes.log_densities(whitened) for classes in self.densities_])
        absent, present, shares = logs[:, 0], logs[:, 1], self.shares_[:, None]
        if self.common_background:
            return special.logsumexp(present - absent, axis=0, b=shares)
        summed_present = special.logsumexp(present, axis=0, b=shares)
        return summed_present - special.logsumexp(absent, axis=0, b=shares)
