"""The linear discriminant: the Hotelling observer with the constant that lets scores be pooled."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..ensemble import Ensemble
from ..validation import Floats
from .interface import ModelObserver, Scorer
from .templates import Template
from .training_sets import LinearScorer, training_sets
from .whitening import whiten


class LinearDiscriminant(ModelObserver):
    """The default observer: (K^-1 (mean present - mean absent)) . (features - their midpoint).

    Holding out each case in turn costs it little more than one training.

    Parameters
    ----------
    prewhiten : bool, default True
        False leaves out K^-1, so that the template is the difference of the training means. That
        depends on the features' units.

    References
    ----------
    Li et al. (2017), section II.

    Examples
    --------
    >>> import mtobs_helpers as mt
    >>> features, truth = [[0.0], [2.0], [3.0], [5.0]], [0, 0, 1, 1]
    >>> mt.LinearDiscriminant().fit(features, truth).decision_function([[2.5], [4.5]]).round(6) + 0
    array([0., 3.])
    """

    def __init__(self, prewhiten: bool = True) -> None:
        self.prewhiten = prewhiten

    def fit(
        self, features: ArrayLike, truth: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Estimate the template, which is then in `template_`.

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
        shares = weights / np.bincount(truth, weights)[truth]
        means = np.array([shares[truth == t] @ features[truth == t] for t in (0, 1)])
        template = means[1] - means[0]
        if self.prewhiten:
            white = whiten(features, truth)
            white.require_training_rows(len(features), "the ensemble")
            residuals = (features - means[truth]) @ white.matrix
            row_weights = shares * np.bincount(truth)[truth] / (len(features) - 2)
            covariance = residuals.T @ (residuals * row_weights[:, None])
            template = white.matrix @ np.linalg.solve(covariance, template @ white.matrix)
        self.template_ = Template(template, means.mean(axis=0))
        return self

    def decision_function(self, features: ArrayLike) -> Floats:
        """Return linear-discriminant scores.

        Parameters
        ----------
        features : array_like, shape (images, channels)
            The images to score.

        Returns
        -------
        ndarray, shape (images,)
            Higher where the signal is more likely.
        """
        return self.template_.discriminant(features)

    def _scorer(self, ensemble: Ensemble, single: bool) -> Scorer:
        """The compiled path, which gives the scores of the fold loop with one case out."""
        return LinearScorer(training_sets(ensemble, single=single, prewhiten=self.prewhiten))
