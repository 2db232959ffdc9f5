"""Train a copy of anyone's classifier on weighted images, and read comparable scores from it.

Weights carry the resampling, and give each sub-ensemble its share in both classes. A classifier
that takes none is trained on repeated images instead, and the prevalence is taken out of its log
odds. In a pipeline that holds for the last step; the steps before it get repeated images.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from ..validation import Floats, Ints, Seed, finite_array
from .estimator import Estimator
from .interface import HeldOut, Observer
from .linear import LinearDiscriminant

#: A probability of 0 is raised to this, to give finite log odds.
_LEAST_PROBABILITY = 1e-300


def last_step(observer: Observer) -> Any:
    """Return the classifier at the end of a pipeline, or else the observer itself."""
    # A subclass of Pipeline may drop or add images between its steps, so it is left whole.
    return cast(Pipeline, observer)[-1] if type(observer) is Pipeline else observer


def _settings(observer: Observer) -> dict[str, Any]:
    """Return a scikit-learn estimator's parameters, and none for any other observer."""
    return observer.get_params() if isinstance(observer, BaseEstimator | Estimator) else {}


def seeded(observer: Observer, rng: Seed) -> Observer:
    """Return the observer with a seed from `rng` in each `random_state` that has none."""
    unseeded = [
        name
        for name, value in _settings(observer).items()
        if name.split("__")[-1] == "random_state" and value is None
    ]
    if not unseeded:
        return observer
    seed = int(np.random.default_rng(rng).integers(2**31))
    return clone(observer).set_params(**dict.fromkeys(unseeded, seed))


def refuse_hidden_settings(observer: Observer) -> None:
    """Refuse a linear discriminant whose sharing or noise a wrapper would hide from the loop."""
    for part in _settings(observer).values():
        wrapped = isinstance(part, LinearDiscriminant) and part is not last_step(observer)
        if wrapped and (part.sharing or part.internal_noise):
            raise ValueError(
                f"sharing and internal_noise would be lost inside {type(observer).__name__}; use "
                "that LinearDiscriminant on its own, or as the last step of a Pipeline"
            )


def _weight_keyword(model: Any) -> str | None:
    """Return the keyword by which a model's `fit` takes weights, if there is one."""
    if has_fit_parameter(model, "sample_weight"):
        return "sample_weight"
    if type(model) is Pipeline:
        name, step = model.steps[-1]
        keyword = _weight_keyword(step)
        return keyword and f"{name}__{keyword}"
    if isinstance(model, GridSearchCV | RandomizedSearchCV):
        keyword = _weight_keyword(model.estimator)
        grid = model.param_grid if isinstance(model, GridSearchCV) else model.param_distributions
        searched = grid if isinstance(grid, dict) else set().union(*grid)
        # A search that replaces the classifier may try one that takes no weights.
        if keyword and not any(keyword.startswith(f"{name}__") for name in searched):
            return keyword
    return None


@dataclass(frozen=True, eq=False)
class TrainingImages:
    """A fold's training images, with their weights in both forms."""

    features: Floats
    truth: Ints
    subensemble: Ints
    weights: Floats
    #: How often to repeat each image, for a model that takes no weights.
    repeats: Ints


@dataclass(frozen=True, eq=False)
class Trained:
    """A trained copy of an observer."""

    #: The classifier, which is the last step of a pipeline.
    model: Any
    #: The steps before it, if there are any.
    transformer: Pipeline | None
    #: The prevalence in its log odds, which would misalign pooled scores.
    prior_log_odds: float

    def score(self, features: Floats, subensemble: Ints, *, separate: bool) -> HeldOut:
        """Score images, with their sub-ensembles' own templates if those are `separate`."""
        model = self.model
        with _errors_named(model, "cannot score the held-out images"):
            if self.transformer is not None:
                features = self.transformer.transform(features)
            if separate:
                values = model.decision_function(features, subensemble)
            else:
                values = _decision_values(model, features) - self.prior_log_odds
        if isinstance(model, LinearDiscriminant) and model.internal_noise:
            return HeldOut(values, model.score_noise(subensemble, single=not separate))
        return HeldOut(values)


def train(observer: Observer, images: TrainingImages) -> Trained:
    """Train a copy of the observer."""
    copy = clone(observer, safe=False)
    model, features, truth = last_step(copy), images.features, images.truth
    transformer = copy[:-1] if model is not copy and len(copy) > 1 else None
    repeated = np.repeat(np.arange(len(truth)), images.repeats)
    keyword = _weight_keyword(model)
    rows = np.arange(len(truth)) if keyword else repeated
    extras: dict[str, np.ndarray] = {keyword: images.weights} if keyword else {}
    if has_fit_parameter(model, "subensemble"):
        extras["subensemble"] = images.subensemble[rows]

    with _errors_named(model, f"cannot be trained on a fold of {len(truth)} images"):
        if transformer is None:
            features = features[rows]
        else:
            transformed = transformer.fit_transform(features[repeated], truth[repeated])
            features = _safe_indexing(transformed, np.cumsum(images.repeats)[rows] - 1)
        model.fit(features, truth[rows], **extras)
    return Trained(model, transformer, 0.0 if keyword else _prior_log_odds(model, truth[rows]))


@contextmanager
def _errors_named(model: Any, failure: str) -> Iterator[None]:
    """Put the classifier and what it failed to do before its own message."""
    try:
        yield
    except (ValueError, np.linalg.LinAlgError) as error:
        raise ValueError(f"{type(model).__name__} {failure}: {error}") from error


def _prior_log_odds(model: Any, truth: Ints) -> float:
    """Return the log odds of a signal that a classifier's probabilities assume."""
    if not hasattr(model, "predict_proba"):
        return 0.0
    # scikit-learn has two names for priors that need not be the prevalence in the training.
    absent, present = getattr(model, "priors_", getattr(model, "class_prior_", np.bincount(truth)))
    return float(np.log(present / absent))


def _decision_values(model: Any, features: Floats) -> Floats:
    """Return a trained classifier's decision values or, if it has none, its log odds."""
    images = features.shape[0]
    if hasattr(model, "decision_function"):
        scores = finite_array(model.decision_function(features), "its output")
        if scores.size != images:
            raise ValueError(f"its output has shape {scores.shape}, not one score for each image")
        return scores.ravel()
    probabilities = finite_array(model.predict_proba(features), "its output")
    if probabilities.size == images:
        probabilities = np.column_stack([1 - probabilities.ravel(), probabilities.ravel()])
    if probabilities.shape != (images, 2) or probabilities.min() < -1e-6:
        raise ValueError(
            "predict_proba must give each image's probability of the signal, or of both classes; "
            "call the method decision_function if it gives other scores"
        )
    # Each class's own column keeps apart the scores whose other probability rounds to 1.
    absent, present = np.log(np.maximum(probabilities, _LEAST_PROBABILITY)).T
    return present - absent
