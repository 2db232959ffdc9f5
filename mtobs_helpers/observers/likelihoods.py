"""The observer that learns from the sub-ensembles' labels, but is not told a test image's."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ..ensemble import Ensemble
from ..validation import Floats
from .interface import LabelledObserver
from .normal import fit_coordinates, fit_normal_classes


class SumOfLikelihoodsObserver(LabelledObserver):
    """The log likelihood ratio, with each class's likelihood summed over normal sub-ensembles.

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

    def _train(self, ensemble: Ensemble, weights: Floats) -> None:
        """Estimate the class means and one covariance in each sub-ensemble."""
        features, truth = ensemble.features, ensemble.truth
        self.coordinates_ = fit_coordinates(features, truth, ensemble.counts.min())
        whitened = self.coordinates_.of(features)
        self.shares_ = ensemble.shares
        self.densities_ = []
        for rows in ensemble.members:
            classes = fit_normal_classes(whitened[rows], truth[rows], weights[rows], equal=True)
            self.densities_.append(classes)

    def _scores(self, features: ArrayLike) -> Floats:
        """Return log likelihood ratios."""
        whitened = self.coordinates_.of(features)
        logs = np.array([classes.log_densities(whitened) for classes in self.densities_])
        absent, present, shares = logs[:, 0], logs[:, 1], self.shares_[:, None]
        if self.common_background:
            return special.logsumexp(present - absent, axis=0, b=shares)
        summed_present = special.logsumexp(present, axis=0, b=shares)
        return summed_present - special.logsumexp(absent, axis=0, b=shares)
