"""The observer whose template is the known signal, and who therefore learns nothing."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..ensemble import Ensemble
from ..validation import Floats, vectors
from .interface import HeldOut, ModelObserver, Scorer
from .internal_noise import check_internal_noise


class KnownSignalObserver(ModelObserver):
    """The non-prewhitening observer, for features that are the known signal times the image.

    `read_ensemble` gives such features, and this observer, for ``observer="npw"`` or ``"npwe"``.
    The one feature is the score: it is neither trained on nor flipped. To pool sub-ensembles, each
    one's scores are measured from the midpoint of its two classes, in their SD. That changes no
    sub-ensemble's AUC. There is no single-template strategy, so `single` repeats `pooled`.

    Parameters
    ----------
    internal_noise : float, default 0
        The variance of the noise that the observer adds to a score, over the variance of the
        signal-absent scores. It is averaged over, not drawn.

    References
    ----------
    Burgess (1994), Statistically defined backgrounds: performance of a modified nonprewhitening
    observer model, J. Opt. Soc. Am. A 11, 1237-1242.

    Examples
    --------
    >>> import mtobs_helpers as mt
    >>> products = mt.Ensemble([[1.0], [3.0], [2.0], [4.0]], truth=[0, 0, 1, 1])
    >>> mt.strategy_aucs(products, observer=mt.KnownSignalObserver()).pooled
    0.75
    """

    prewhiten = False

    def __init__(self, internal_noise: float = 0.0) -> None:
        self.internal_noise = internal_noise

    def fit(self, features: ArrayLike, truth: ArrayLike) -> Self:
        """Find the midpoint of the classes and their SD.

        Parameters
        ----------
        features : array_like of shape (images, 1)
            The product of each image with the template.
        truth : array_like of shape (images,)
            0 where the signal is absent and 1 where it is present.

        Returns
        -------
        self
        """
        features, truth, _ = self._training_data(features, truth, None)
        products = vectors(features, "features", 1)[:, 0]
        absent, present = products[truth == 0], products[truth == 1]
        self.midpoint_ = (absent.mean() + present.mean()) / 2
        self.sd_ = np.sqrt((absent.var() + present.var()) / 2) or 1.0
        return self

    def _scores(self, features: ArrayLike) -> Floats:
        """Return the products, measured from the midpoint in their SD."""
        return (vectors(features, "features", 1)[..., 0] - self.midpoint_) / self.sd_

    def _scorer(self, ensemble: Ensemble, single: bool) -> Scorer:
        """Score every image once, since there is nothing to train again."""
        check_internal_noise(self.internal_noise)
        values, noise = np.empty((2, len(ensemble)))
        for rows in ensemble.members:
            features, truth = ensemble.features[rows], ensemble.truth[rows]
            scores = KnownSignalObserver().fit(features, truth).decision_function(features)
            values[rows] = scores
            noise[rows] = np.sqrt(self.internal_noise * scores[truth == 0].var(ddof=1))
        return _FixedScorer(HeldOut(values, noise if self.internal_noise else None))


@dataclass(frozen=True)
class _FixedScorer(Scorer):
    """Gives the same scores for every resample, since nothing is trained."""

    scores: HeldOut

    def score(self, copies: Floats) -> HeldOut:
        return self.scores
