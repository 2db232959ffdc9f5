"""The multi-slice observer that scores each slice first, and then weighs the scores."""

import numpy as np
from numpy.typing import ArrayLike

from ..validation import Floats, Ints, finite_array, whole_number
from .interface import UnlabelledObserver
from .templates import Template
from .whitening import group_means


class SliceScoresObserver(UnlabelledObserver):
    """A Hotelling template for one slice, and a second one over the scores of all slices.

    It learns channels + slices weights, where the linear discriminant of all features learns
    channels x slices, so it needs fewer cases. The first template is that of the middle slice.

    Parameters
    ----------
    slices : int
        The number of slices. The features are those of the first slice, then the second, and so on.

    References
    ----------
    Platisa et al. (2011), Channelized Hotelling observers for the assessment of volumetric imaging
    data sets, J. Opt. Soc. Am. A 28, 1145-1163.
    """

    def __init__(self, slices: int) -> None:
        self.slices = slices

    def _train(self, features: Floats, truth: Ints, weights: Floats) -> None:
        """Estimate both templates."""
        by_slice = self._by_slice(features)
        self.in_slice_ = _hotelling(by_slice[:, self.slices // 2], truth, weights).weights
        self.across_slices_ = _hotelling(by_slice @ self.in_slice_, truth, weights)

    def _scores(self, features: ArrayLike) -> Floats:
        """Return the linear discriminant of the slices' scores."""
        by_slice = self._by_slice(finite_array(features, "features", 2))
        return self.across_slices_.discriminant(by_slice @ self.in_slice_)

    def _by_slice(self, features: Floats) -> Floats:
        """Reshape the features to (images, slices, channels)."""
        if features.shape[1] % whole_number(self.slices, "slices"):
            raise ValueError(
                f"{features.shape[1]} features do not divide into {self.slices} slices"
            )
        return features.reshape(len(features), self.slices, -1)


def _hotelling(features: Floats, truth: Ints, weights: Floats) -> Template:
    """Return the template by least squares, which copes with more slices than images."""
    means = group_means(features, truth, weights)
    residuals = (features - means[truth]) * np.sqrt(weights / weights.sum())[:, None]
    sds = np.linalg.norm(residuals, axis=0)
    sds[sds == 0] = 1
    correlation = (residuals / sds).T @ (residuals / sds)
    template = np.linalg.lstsq(correlation, (means[1] - means[0]) / sds, rcond=1e-12)[0] / sds
    return Template(template, means.mean(axis=0))
