"""What an observer is: anything with scikit-learn's `fit` and a way to score."""

from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from ..ensemble import Ensemble
from ..progress import tracked
from ..validation import Floats, Ints, class_labels, finite_array, positive_array
from .estimator import Estimator


class Observer(Protocol):
    """A classifier with `fit`, and with `decision_function` or `predict_proba`.

    A higher score must mean signal present, which is class 1. If `fit` has the parameters
    `sample_weight` or `subensemble`, it is given each training image's weight or sub-ensemble.
    Pooling takes its scores to be on one scale in every sub-ensemble, as log odds are.
    """

    def fit(self, features: Floats, truth: Ints, /) -> Any:
        """Learn from features of shape (images, channels) and their 0/1 truth."""


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One score for each row of an ensemble, from an observer that never saw the row's case.

    The scores of several resamples have the shape (resamples, images).
    """

    values: Floats
    #: The SD of the internal noise in each score, or None for an observer without any.
    noise: Floats | None = None

    def resample(self, r: int) -> "HeldOut":
        """Return the scores of one of several resamples."""
        return HeldOut(self.values[r], None if self.noise is None else self.noise[r])


class Scorer(Protocol):
    """An observer and an ensemble, ready to be trained and scored many times."""

    def score(self, copies: Floats) -> HeldOut:
        """Hold out and score every case, when case c counts copies[c] times in the training."""

    def score_resamples(self, copies: Floats) -> HeldOut:
        """Return `score` for each row of `copies`, which has the shape (resamples, cases)."""
        resamples = [self.score(each) for each in tracked(copies, "Retraining", "resample")]
        values = np.array([each.values for each in resamples])
        if resamples[0].noise is None:
            return HeldOut(values)
        return HeldOut(values, np.array([each.noise for each in resamples]))


class ModelObserver(Estimator):
    """The base of our own observers, whose scores take no account of a class's prevalence."""

    def decision_function(self, features: ArrayLike) -> Floats:
        """Score images, before any internal noise is added.

        Parameters
        ----------
        features : array_like, shape (images, channels)
            The images to score.

        Returns
        -------
        ndarray, shape (images,)
            Higher where the signal is more likely.
        """
        return self._scores(features)

    def predict(self, features: ArrayLike) -> Ints:
        """Call the signal present wherever the score is above zero.

        Parameters
        ----------
        features : array_like, shape (images, channels)
            The images to classify.

        Returns
        -------
        ndarray of int, shape (images,)
            0 for absent and 1 for present.
        """
        return (self.decision_function(features) > 0).astype(np.int64)

    def score(
        self, features: ArrayLike, truth: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the accuracy of `predict`, which scikit-learn's searches use by default.

        Parameters
        ----------
        features : array_like, shape (images, channels)
            The images to classify.
        truth : array_like, shape (images,)
            Their classes.
        sample_weight : array_like, shape (images,), optional
            How much each image counts.

        Returns
        -------
        float
            The share of right calls.
        """
        from sklearn.metrics import accuracy_score

        return float(accuracy_score(truth, self.predict(features), sample_weight=sample_weight))

    def _scores(self, features: ArrayLike) -> Floats:
        """Return the trained observer's score for each image."""
        raise NotImplementedError

    def _training_data(
        self, features: ArrayLike, truth: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[Floats, Ints, Floats]:
        """Return the arguments of `fit` as checked arrays."""
        features = finite_array(features, "features", 2)
        truth = class_labels(truth, "truth", len(features), (0, 1))
        self.classes_ = np.array([0, 1])
        if sample_weight is None:
            return features, truth, np.ones(len(features))
        weights = positive_array(sample_weight, "sample_weight", 1)
        if len(weights) != len(features):
            raise ValueError(f"sample_weight has {len(weights)} entries for {len(features)} rows")
        return features, truth, weights


class UnlabelledObserver(ModelObserver):
    """The base of the observers that learn without the sub-ensembles' labels."""

    def fit(
        self, features: ArrayLike, truth: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Train the observer.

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
        self._train(*self._training_data(features, truth, sample_weight))
        return self

    def _train(self, features: Floats, truth: Ints, weights: Floats) -> None:
        """Learn from the training images, which count by their weights."""
        raise NotImplementedError


class LabelledObserver(ModelObserver):
    """The base of the observers that are told each training image's sub-ensemble."""

    def fit(
        self,
        features: ArrayLike,
        truth: ArrayLike,
        sample_weight: ArrayLike | None = None,
        subensemble: ArrayLike | None = None,
    ) -> Self:
        """Train the observer.

        Parameters
        ----------
        features : array_like, shape (images, channels)
            The training images.
        truth : array_like, shape (images,)
            0 where the signal is absent and 1 where it is present.
        sample_weight : array_like, shape (images,), optional
            How much each image counts within its class.
        subensemble : array_like, shape (images,), optional
            Each image's sub-ensemble, which gets the same weight in both classes. By default
            there is one.

        Returns
        -------
        self
            The trained observer.
        """
        features, truth, weights = self._training_data(features, truth, sample_weight)
        ensemble = Ensemble(features, truth, subensemble, case=np.arange(len(truth)))
        if sample_weight is not None and len(ensemble.subensemble_labels) > 1:
            totals = np.bincount(ensemble.subensemble_index, weights)
            ensemble = ensemble.with_shares(dict(zip(ensemble.subensemble_labels.tolist(), totals)))
        self._train(ensemble, weights)
        return self

    def _train(self, ensemble: Ensemble, weights: Floats) -> None:
        """Learn from the training images, which count by their weights."""
        raise NotImplementedError


def check_observer(observer: object) -> None:
    """Raise ValueError unless the observer can be trained on the truth, and can score."""
    if isinstance(observer, type):
        raise ValueError(
            f"observer must be an instance, such as {observer.__name__}(), not a class"
        )
    can_score = hasattr(observer, "decision_function") or hasattr(observer, "predict_proba")
    if not (hasattr(observer, "fit") and can_score):
        raise ValueError(
            "observer must have the methods fit and decision_function (or predict_proba), as "
            f"scikit-learn's classifiers and mt.LinearDiscriminant() do, but is {observer!r}"
        )
    if isinstance(observer, ModelObserver):
        return
    from sklearn.base import BaseEstimator
    from sklearn.utils import get_tags

    kind = get_tags(observer).estimator_type if isinstance(observer, BaseEstimator) else None
    if kind in ("clusterer", "density_estimator", "outlier_detector"):
        raise ValueError(
            f"{observer!r} ignores the truth, so its scores do not point to the signal; give a "
            "classifier as the observer"
        )
