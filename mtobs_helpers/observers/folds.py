"""The fold loop: train a copy of any observer without some cases, and score those cases."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..design import CLASS_NAMES
from ..ensemble import Ensemble
from ..labels import natural_order
from ..progress import tracked
from ..validation import Floats, Ints, Seed, whole_number
from .classifiers import Trained, TrainingImages, last_step, train
from .interface import HeldOut, ModelObserver, Observer, Scorer
from .linear import LinearDiscriminant

#: No image is repeated more often than this, however unequal the weights.
_MOST_REPEATS = 200
#: Rounds to the nearest number, and is safely off the halves that simple ratios add up to.
_HALF = 0.500001


def case_folds(ensemble: Ensemble, folds: int, rng: Seed) -> Ints:
    """Deal whole cases into `folds` groups, evenly within each cell, and return each row's."""
    cases = len(ensemble.case_labels)
    if whole_number(folds, "folds", 2) > cases:
        raise ValueError(f"there are {cases} cases for {folds} folds; add cases or use fewer folds")
    last_cell = np.zeros(cases, int)
    np.maximum.at(last_cell, ensemble.case_index, ensemble.cell)
    lots = np.empty(cases)
    lots[natural_order(ensemble.case_labels)] = np.random.default_rng(rng).random(cases)
    order = np.lexsort((lots, last_cell))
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
    model = last_step(observer)
    separate = not single and isinstance(model, LinearDiscriminant) and model.sharing > 0
    splits, folds = [], fold.max() + 1
    for rows in [np.arange(len(ensemble))] if single or separate else ensemble.members:
        for k in np.unique(fold[rows]):
            training, test = rows[fold[rows] != k], rows[fold[rows] == k]
            if not isinstance(model, ModelObserver):
                # Those of the next folds are kept first, so that all take turns to be set aside.
                order = np.lexsort((ensemble.case_index[training], (fold[training] - k) % folds))
                training = _first_of_each_cell(ensemble, training[order], always_left)
            splits.append(Split(training, test, separate))
    return splits


def _first_of_each_cell(ensemble: Ensemble, rows: Ints, wanted: Ints) -> Ints:
    """Keep the wanted number of rows of each class of each sub-ensemble."""
    cell = ensemble.cell[rows]
    place = pd.Series(cell).groupby(cell).cumcount().to_numpy()
    return np.sort(rows[place < wanted[cell]])


@dataclass(frozen=True, eq=False)
class FoldScorer(Scorer):
    """Refits an observer for every split."""

    ensemble: Ensemble
    observer: Observer
    splits: list[Split]

    def trained(self, copies: Floats) -> Iterator[tuple[Trained, Split]]:
        """Yield each split with a copy of the observer that has been trained on it."""
        for split in tracked(self.splits, "Training", "fold"):
            yield train(self.observer, _images(self.ensemble, split.training, copies)), split

    def score(self, copies: Floats) -> HeldOut:
        """Hold out and score every case, when case c counts copies[c] times in the training."""
        ensemble = self.ensemble
        values, noise = np.empty(len(ensemble)), np.zeros(len(ensemble))
        for trained, split in self.trained(copies):
            features, parts = ensemble.features[split.test], ensemble.subensemble_index[split.test]
            scores = trained.score(features, parts, separate=split.separate)
            values[split.test] = scores.values
            if scores.noise is not None:
                noise[split.test] = scores.noise
        return HeldOut(values, noise if noise.any() else None)


def _images(ensemble: Ensemble, rows: Ints, copies: Floats) -> TrainingImages:
    """Weigh training rows by their copies, and give each sub-ensemble its share in both classes."""
    truth, part = ensemble.truth[rows], ensemble.subensemble_index[rows]
    copies, cell = copies[ensemble.case_index[rows]], 2 * (part - part.min()) + truth
    balance = ensemble.shares[part] / np.bincount(cell, copies)[cell]
    weights = copies * balance

    # The fewest repeats that do the same within each class. Fractions are carried to the next row.
    least = np.array([balance[truth == t].min() for t in (0, 1)])
    wanted = np.minimum(weights / (copies.min() * least[truth]), _MOST_REPEATS)
    order = np.lexsort((ensemble.case_index[rows], cell))
    repeats = np.empty(len(rows), np.int64)
    repeats[order] = np.diff(np.floor(np.cumsum(wanted[order]) + _HALF), prepend=0)
    return TrainingImages(
        ensemble.features[rows], truth, part, weights / weights.mean(), repeats.clip(1)
    )
