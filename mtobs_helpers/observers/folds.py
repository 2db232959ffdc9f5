"""The fold loop: train a copy of any observer without some cases, and score those cases."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from ..design import CLASS_NAMES
from ..ensemble import Ensemble
from ..validation import Floats, Ints, Seed, finite_array, whole_number
from .interface import HeldOut, ModelObserver, Observer
from .linear import LinearDiscriminant

#: Probabilities of 0 and 1 are moved in by this much, to give finite log odds.
_LEAST_PROBABILITY = 1e-15


def case_folds(ensemble: Ensemble, folds: int, rng: Seed) -> Ints:
    """Deal whole cases into `folds` groups, evenly within each cell, and return each row's."""
    cases = len(ensemble.case_labels)
    if whole_number(folds, "folds", 2) > cases:
        raise ValueError(f"there are {cases} cases for {folds} folds; add cases or use fewer folds")
    last_cell = np.zeros(cases, int)
    np.maximum.at(last_cell, ensemble.case_index, ensemble.cell)
    order = np.lexsort((np.random.default_rng(rng).random(cases), last_cell))
    return (np.argsort(order) % folds)[ensemble.case_index]


@dataclass(frozen=True, eq=False)
class Split:
    """The rows that one copy of the observer is trained on, and those that it scores."""

    training: Ints
    test: Ints
    #: Whether it has a template for each sub-ensemble, and is told those of the test images.
    separate: bool = False


def make_splits(ensemble: Ensemble, observer: Observer, fold: Ints, *, single: bool) -> list[Split]:
    """Return a split for each fold of each sub-ensemble, or of the whole for a `single` observer.

    Holding out a present image leaves fewer present images to train on. A classifier that learns
    the prevalence would then score that image lower, and find an AUC far below one half where
    there is no signal. So, unless the observer is one of ours, training images are set aside
    until every fold has the same number in each cell.
    """
    cells = ensemble.counts.size
    most_held_out = np.zeros(cells, int)
    places, sizes = np.unique(fold * cells + ensemble.cell, return_counts=True)
    np.maximum.at(most_held_out, places % cells, sizes)
    always_left = ensemble.counts.ravel() - most_held_out
    if always_left.min() == 0:
        j, truth = divmod(int(always_left.argmin()), 2)
        raise ValueError(
            f"one fold holds every signal-{CLASS_NAMES[truth]} image of sub-ensemble "
            f"'{ensemble.subensemble_labels[j]}'; use more folds, or merge it with another"
        )
    # An observer that shares covariances needs every sub-ensemble to train the template of one.
    separate = not single and isinstance(observer, LinearDiscriminant) and observer.sharing > 0
    splits = []
    for rows in [np.arange(len(ensemble))] if single or separate else ensemble.members:
        for k in np.unique(fold[rows]):
            training, test = rows[fold[rows] != k], rows[fold[rows] == k]
            if not isinstance(observer, ModelObserver):
                # Those of the next folds are kept first, so that all take turns to be set aside.
                turn = (fold[training] - k) % (fold.max() + 1)
                training = _first_of_each_cell(ensemble, training[np.argsort(turn)], always_left)
            splits.append(Split(training, test, separate))
    return splits


def _first_of_each_cell(ensemble: Ensemble, rows: Ints, wanted: Ints) -> Ints:
    cell = ensemble.cell[rows]
    place = pd.Series(cell).groupby(cell).cumcount().to_numpy()
    return np.sort(rows[place < wanted[cell]])


@dataclass(frozen=True, eq=False)
class FoldScorer:
    """Refits an observer for every split."""

    ensemble: Ensemble
    observer: Observer
    splits: list[Split]

    def trained(self, copies: Floats) -> Iterator[tuple[Any, Split]]:
        """Yield each split with a copy of the observer that has been trained on it."""
        for split in self.splits:
            yield (
                self._train(split.training, copies[self.ensemble.case_index[split.training]]),
                split,
            )

    def score(self, copies: Floats) -> HeldOut:
        """Hold out and score every case, when case c counts copies[c] times in the training."""
        values, noise = np.empty(len(self.ensemble)), np.zeros(len(self.ensemble))
        for model, split in self.trained(copies):
            features = self.ensemble.features[split.test]
            parts = self.ensemble.subensemble_index[split.test]
            if split.separate:
                values[split.test] = model.decision_function(features, parts)
            else:
                prior = self._prior_log_odds(model, split.training)
                values[split.test] = _scores(model, features) - prior
            if isinstance(model, LinearDiscriminant) and model.internal_noise:
                noise[split.test] = model.score_noise(parts, single=not split.separate)
        return HeldOut(values, noise if noise.any() else None)

    def _train(self, rows: Ints, copies: Floats) -> Any:
        model = clone(self.observer, safe=False)
        extras: dict[str, np.ndarray] = {}
        if has_fit_parameter(model, "sample_weight"):
            extras["sample_weight"] = self._balanced(rows, copies)
        else:
            rows = np.repeat(rows, np.round(copies / copies.min()).astype(int))
        if has_fit_parameter(model, "subensemble"):
            extras["subensemble"] = self.ensemble.subensemble_index[rows]
        try:
            model.fit(self.ensemble.features[rows], self.ensemble.truth[rows], **extras)
        except (ValueError, np.linalg.LinAlgError) as error:
            raise ValueError(
                f"{type(model).__name__} cannot be trained on a fold of "
                f"{len(np.unique(rows))} images: {error}"
            ) from error
        return model

    def _balanced(self, rows: Ints, copies: Floats) -> Floats:
        """Return weights of mean 1 that give each sub-ensemble its share, in both classes."""
        cell = self.ensemble.cell[rows]
        weights = copies * self.ensemble.shares[cell // 2] / np.bincount(cell, copies)[cell]
        return weights / weights.mean()

    def _prior_log_odds(self, model: Any, training: Ints) -> float:
        """The prevalence in a classifier's log odds, which would misalign pooled scores."""
        if has_fit_parameter(model, "sample_weight") or not hasattr(model, "predict_proba"):
            return 0.0
        absent, present = getattr(model, "priors_", np.bincount(self.ensemble.truth[training]))
        return float(np.log(present / absent))


def _scores(model: Any, features: Floats) -> Floats:
    """Return a trained classifier's decision values or, if it has none, its log odds."""
    name = f"the output of {type(model).__name__}"
    if hasattr(model, "decision_function"):
        scores = finite_array(model.decision_function(features), name)
    else:
        probabilities = finite_array(model.predict_proba(features), name, 2)[:, -1]
        scores = special.logit(np.clip(probabilities, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))
    if scores.size != len(features):
        raise ValueError(f"{name} has shape {scores.shape}, and needs one score for each image")
    return scores.ravel()
