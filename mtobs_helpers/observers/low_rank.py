"""Held-out scores from one factorisation for many folds, when cases have few images.

A fold's covariance is a weighted scatter of its rows. If sub-ensemble j has the share s_j and the
weight n_jt in class t, each of its rows there weighs s_j n_t / n_jt times its copies. Folds that
leave the same ratios n_t / n_jt differ only in the few rows that they hold out, so they need only
one factorisation between them. With one sub-ensemble, or a balanced design, that is every fold.

This only saves time, and only with many channels, such as those of several slices. It is about 4
times as fast as `downdate` at 40 channels, and 20 times at 128.
"""

from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from ..validation import Floats, Ints
from .training_sets import Folds, TrainingSet

#: A resample's scatter is too near singular if some axis has a smaller share of the largest SD.
_THINNEST_AXIS = 1e-2
#: The cost of sorting one fold of an unbalanced design into its group.
_PATTERN_COST = 2000
#: The direct solve takes twice as long for this many resamples together as for one.
_FURTHER_RESAMPLES = 14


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
    #: Folds of one pattern hold out as many rows of each cell. None if the design is balanced.
    patterns: Ints | None

    @property
    def folds(self) -> Folds:
        """The rows and their folds."""
        return self.direct.folds

    @property
    def footprint(self) -> int:
        """That of the direct solve."""
        return self.direct.footprint

    def score(self, copies: Floats) -> Floats:
        """Return scores of shape (rows, resamples), when case c counts copies[c, r] times."""
        savings = _savings(self.direct, resamples=copies.shape[1])
        if np.maximum(savings, 0).sum() < _setup_cost(self.direct):
            return self.direct.score(copies)
        scores = np.full((copies.shape[1], len(self.folds.rows)), np.nan)
        for r, own in enumerate(copies[self.folds.cases].T):
            for group in self._groups(own, savings):
                with suppress(np.linalg.LinAlgError):  # the direct solve copes with singularity
                    scores[r, group.rows] = self._score_group(group, own)
        missing = np.isnan(scores).any(axis=0)
        if missing.any():
            wanted = np.flatnonzero(missing[self.folds.starts[:-1]])
            scores[:, missing] = self.direct.score(copies, wanted=wanted)[missing].T
        return scores.T

    def _groups(self, copies: Floats, savings: Floats) -> list[Group]:
        """Return the groups of folds that weigh rows alike, and are worth a factorisation."""
        worthwhile = savings > 0
        if self.patterns is None and worthwhile.all():
            return [Group(self.folds.every, slice(None), self.folds.starts)]
        keys = np.zeros(len(copies), np.int64)
        if self.patterns is not None:
            keys = pd.factorize(self.patterns * len(copies) + pd.factorize(copies)[0])[0]
        saved = np.bincount(keys, savings * worthwhile)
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
        """Score a group's held-out cases by Woodbury's update of one shared inverse."""
        from .woodbury import centre_and_weigh, score_cases_low_rank  # numba loads on first use

        truth, weights = self.folds.cell & 1, self._weights(group.folds[0], copies)
        sizes, means, weighted = centre_and_weigh(self.direct.residuals, truth, weights)
        root = np.linalg.cholesky(weighted.T @ weighted)
        if root.diagonal().min() < _THINNEST_AXIS * root.diagonal().max():
            raise np.linalg.LinAlgError("the scatter is nearly singular")
        whitener = np.linalg.inv(root.T)
        gap = (self.direct.gap + means[1] - means[0]) @ whitener
        rows = group.rows
        z = weighted[rows] @ whitener
        return score_cases_low_rank(z, gap, truth[rows], weights[rows], group.starts, sizes)


def fastest_form(training: TrainingSet) -> TrainingSet | LowRankSet:
    """Return a prewhitened training set in the form that scores it soonest.

    The costs are rough times in nanoseconds. They choose between two ways to the same scores.
    """
    folds = training.folds
    if len(training.gap) == 0:
        return training
    gain = np.maximum(_savings(training, resamples=1), 0).sum() - _setup_cost(training)
    if gain > 0 and (len(training.shares) == 1 or _balanced(folds)):
        return LowRankSet(training, None)
    if gain > _PATTERN_COST * len(folds.cases):
        return LowRankSet(training, _patterns(folds))
    return training


def _savings(training: TrainingSet, resamples: int) -> Floats:
    """Return the time that Woodbury's identity saves in each fold of one of so many resamples."""
    channels, r = len(training.gap), training.folds.sizes.astype(float)
    direct = channels**3 / 2 + (6 + 3 * r) * (channels + 2) ** 2
    woodbury = r * (30 + r * (channels / 2 + 6 + r / 8))
    return direct * (1 / resamples + 1 / _FURTHER_RESAMPLES) - woodbury


def _setup_cost(training: TrainingSet) -> float:
    """Estimate the work of preparing that shared inverse."""
    rows, channels = training.residuals.shape
    return 55_000 + rows * channels * (4 + channels / 10) + channels**3 / 3


def _balanced(folds: Folds) -> bool:
    """Say whether every case is spread over a class's cells as the whole class is."""
    truth = folds.cell & 1
    fold_and_class = 2 * np.repeat(folds.every, folds.sizes) + truth
    in_class = np.bincount(fold_and_class)[fold_and_class]
    cell_sizes, class_sizes = np.bincount(folds.cell), np.bincount(truth)
    return np.array_equal(folds.peers * class_sizes[truth], in_class * cell_sizes[folds.cell])


def _patterns(folds: Folds) -> Ints:
    """Number the folds by their rows' cells, which are sorted."""
    cells, starts = folds.cell.tolist(), folds.starts.tolist()
    numbers: dict[tuple[int, ...], int] = {}
    patterns = (tuple(cells[first:last]) for first, last in pairwise(starts))
    return np.array([numbers.setdefault(each, len(numbers)) for each in patterns])
