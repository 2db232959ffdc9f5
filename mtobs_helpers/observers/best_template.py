"""The multi-template observer that is not told which template to use, and tries them all."""

import numpy as np
from numpy.typing import ArrayLike

from ..ensemble import Ensemble
from ..validation import Floats
from .interface import LabelledObserver
from .templates import LinearFit


class BestTemplateObserver(LabelledObserver):
    """Searches over the sub-ensembles: its score is the highest of their linear discriminants.

    Each discriminant has its own constant, and the logarithm of its sub-ensemble's share is added,
    so that the winner is the most probable lesion. That presumes that the sub-ensembles' absent
    images are alike. Where they are not, each template misreads the other backgrounds, and
    `SumOfLikelihoodsObserver` does better.

    Its AUC is that of the strategy "single". The other two strategies train it on one
    sub-ensemble at a time, where it is the linear discriminant.

    Examples
    --------
    The signal raises either the first feature or the second.

    >>> import numpy as np
    >>> import mtobs_helpers as mt
    >>> truth, kind = np.arange(400) % 2, np.arange(400) // 200
    >>> noise = np.random.default_rng(0).normal(size=(400, 2))
    >>> features = noise + 3 * truth[:, None] * np.eye(2)[kind]
    >>> observer = mt.BestTemplateObserver().fit(features, truth, subensemble=kind)
    >>> observer.best_subensemble([[3, 0], [0, 3]])
    array([0, 1])
    """

    def _train(self, ensemble: Ensemble, weights: Floats) -> None:
        """Learn a template for each sub-ensemble."""
        self.templates_ = LinearFit(ensemble, ensemble.weights_for(weights)).templates
        self.labels_, self.shares_ = ensemble.subensemble_labels, ensemble.shares

    def _scores(self, features: ArrayLike) -> Floats:
        """Return the highest score that any template gives."""
        return self._template_scores(features).max(axis=0)

    def best_subensemble(self, features: ArrayLike) -> np.ndarray:
        """Return the sub-ensemble whose template scores highest, which is the observer's mark.

        Parameters
        ----------
        features : array_like, shape (images, channels)
            The images to score.

        Returns
        -------
        ndarray, shape (images,)
            The sub-ensembles' labels.
        """
        return self.labels_[self._template_scores(features).argmax(axis=0)]

    def _template_scores(self, features: ArrayLike) -> Floats:
        """Return each template's discriminant plus the log of its share."""
        pairs = zip(self.templates_, np.log(self.shares_))
        return np.array([template.discriminant(features) + prior for template, prior in pairs])
