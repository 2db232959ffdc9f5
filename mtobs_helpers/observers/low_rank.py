"""Held-out scores from one factorisation for many folds, when cases have few images.

A fold's covariance is a weighted scatter of its rows. If sub-ensemble j has the share s_j and the
weight n_jt in class t, each of its rows there weighs s_j n_t / n_jt times its copies. Folds that
leave the same ratios n_t / n_jt differ only in the few rows that they hold out, so they need only
one factorisation between them. With one sub-ensemble, or a balanced design, that is every fold.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import lapack

from ..validation import Floats, Ints
from .training_sets import Folds, TrainingSet, compiled

#: With copies more unequal than this, the scatter may be too near singular to factorise.
_WIDEST_RATIO = 1e4


@dataclass(frozen=True, eq=False)
class Group:
    """Some folds of a training set."""

    folds: Ints
    #: Their rows, as positions in the training set.
    rows: Ints | slice
    #: Where each fold starts among those rows, and then where the last one ends.
    starts: Ints


@dataclass(frozen=True, eq=False)
class LowRankSet:
    """A training set that uses Woodbury's identity where that is faster, and safe."""

    direct: TrainingSet
    #: The time that each fold saves by it, in the units of `_setup_cost`.
    savings: Floats
    #: Folds of one pattern hold out as many rows of each cell. None if the design is balanced.
    patterns: Ints | None

    @property
    def folds(self) -> Folds:
        """The rows and their folds."""
        return self.direct.folds

    def score(self, copies: Floats) -> Floats:
        """Return the rows' scores, when case c counts copies[c] times."""
        own = copies[self.folds.cases]
        scores = np.full(len(self.folds.rows), np.nan)
        if own.max() < _WIDEST_RATIO * own.min():
            for group in self._groups(own):
                scores[group.rows] = self._score_group(group, own)
        missing = np.isnan(scores)
        if missing.any():
            wanted = np.flatnonzero(missing[self.folds.starts[:-1]])
            scores[missing] = self.direct.solve(copies, wanted=wanted)[0][missing]
        return scores

    def _groups(self, copies: Floats) -> list[Group]:
        """Return the groups of folds that weigh rows alike, and are worth a factorisation."""
        worthwhile = self.savings > 0
        if self.patterns is None and worthwhile.all():
            return [Group(self.folds.every, slice(None), self.folds.starts)]
        keys = np.zeros(len(copies), np.int64)
        if self.patterns is not None:
            keys = pd.factorize(self.patterns * len(copies) + pd.factorize(copies)[0])[0]
        saved = np.bincount(keys, self.savings * worthwhile)
        groups = []
        for key in np.flatnonzero(saved > _setup_cost(self.direct)):
            chosen = worthwhile & (keys == key)
            rows = np.flatnonzero(np.repeat(chosen, self.folds.sizes))
            starts = np.append(0, np.cumsum(self.folds.sizes[chosen]))
            groups.append(Group(np.flatnonzero(chosen), rows, starts))
        return groups

    def _weights(self, fold: int, copies: Floats) -> Floats:
        """Return the weight that each row has in a fold, or would have if it were not held out."""
        cell, starts, shares = self.folds.cell, self.folds.starts, self.direct.shares
        weights = np.repeat(copies, self.folds.sizes)
        if len(shares) == 1:
            return weights
        held_out = np.bincount(cell[starts[fold] : starts[fold + 1]], minlength=2 * len(shares))
        left = (np.bincount(cell, weights) - copies[fold] * held_out).reshape(-1, 2)
        return weights * (shares[:, None] * left.sum(axis=0) / left).ravel()[cell]

    def _score_group(self, group: Group, copies: Floats) -> Floats:
        truth, weights = self.folds.cell & 1, self._weights(group.folds[0], copies)
        sizes, means, weighted = compiled().centre_and_weigh(self.direct.residuals, truth, weights)
        root, failed = lapack.dpotrf(weighted.T @ weighted)
        if failed:
            return np.full(group.starts[-1], np.nan)
        whitener, _ = lapack.dtrtri(root)
        gap = (self.direct.gap + means[1] - means[0]) @ whitener
        rows = group.rows
        z = weighted[rows] @ whitener
        return compiled().score_cases_low_rank(
            z, gap, truth[rows], weights[rows], group.starts, sizes
        )


def fastest_form(training: TrainingSet) -> TrainingSet | LowRankSet:
    """Return a prewhitened training set in the form that scores it soonest."""
    channels, r = len(training.gap), training.folds.sizes.astype(float)
    # Rough times in nanoseconds. They choose between two ways to the same scores.
    direct = channels**3 / 8 + 2 * r * (channels + 2) ** 2
    savings = direct - (r**3 / 8 + r**2 * (channels / 2 + 6) + 30 * r)
    if channels == 0 or np.maximum(savings, 0).sum() < _setup_cost(training):
        return training
    return LowRankSet(training, savings, _patterns(training.folds))


def _setup_cost(training: TrainingSet) -> float:
    rows, channels = training.residuals.shape
    return 40_000 + rows * channels * (4 + channels / 10) + channels**3 / 10


def _patterns(folds: Folds) -> Ints | None:
    """Number the folds by the cells that they touch, unless all leave the same proportions."""
    truth, fold = folds.cell % 2, np.repeat(folds.every, folds.sizes)
    in_class = np.bincount(2 * fold + truth)[2 * fold + truth]
    cell_sizes, class_sizes = np.bincount(folds.cell), np.bincount(truth)
    if (folds.peers * class_sizes[truth] == in_class * cell_sizes[folds.cell]).all():
        return None
    # A fold's cells are sorted, so equal patterns have equal bytes.
    cells = np.split(folds.cell, folds.starts[1:-1])
    return pd.factorize(np.array([each.tobytes() for each in cells], object))[0]
