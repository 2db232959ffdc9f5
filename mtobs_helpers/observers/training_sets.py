"""The rows that are trained on together, prepared for the compiled held-out loops."""

from dataclasses import dataclass
from functools import cache, cached_property
from types import ModuleType

import numpy as np

from ..ensemble import Ensemble
from ..validation import Floats, Ints
from .whitening import Whitening, keep_channels_apart, whiten

#: Tells a compiled loop that there is no noise to add, or no template to keep.
_NOTHING = np.empty((0, 0, 0))


@cache
def compiled() -> ModuleType:
    """Return the module of compiled loops, so that numba loads only on their first use."""
    from . import downdate

    return downdate


@dataclass(frozen=True, eq=False)
class Folds:
    """Rows of an ensemble, sorted so that those which one template scores lie together."""

    rows: Ints
    #: Fold f holds out rows[starts[f]:starts[f + 1]].
    starts: Ints
    #: Each fold's case.
    cases: Ints
    #: Each row's cell, counted from the first sub-ensemble among these rows.
    cell: Ints
    #: For each row, the number of rows that its case has in its cell.
    peers: Ints

    @cached_property
    def sizes(self) -> Ints:
        """The number of rows in each fold."""
        return self.starts[1:] - self.starts[:-1]

    @cached_property
    def every(self) -> Ints:
        """The numbers of all folds."""
        return np.arange(len(self.cases))


def _run_starts(keys: Ints) -> Ints:
    """Return where each run of equal keys starts, and then where the last one ends."""
    return np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1], [True]]))


def _folds(ensemble: Ensemble, rows: Ints, *, by_subensemble: bool) -> Folds:
    """Order some rows so that those to be held out together stand together."""
    keys = ensemble.case_index[rows] * ensemble.counts.size + ensemble.cell[rows]
    order = np.argsort(keys, kind="stable")
    rows, keys = rows[order], keys[order]
    case, cell = ensemble.case_index[rows], ensemble.cell[rows]
    starts = _run_starts(keys // 2 if by_subensemble else case)
    runs = np.diff(_run_starts(keys))
    return Folds(rows, starts, case[starts[:-1]], cell - cell.min(), np.repeat(runs, runs))


def _coordinates(
    ensemble: Ensemble, folds: Folds, classes: Ints, largest_case: int, name: str, noisy: bool
) -> Whitening:
    """Whiten the rows, which must be enough to train on without their largest case."""
    features = ensemble.features[folds.rows]
    white = whiten(features, classes)
    white.require_training_rows(len(features) - largest_case, f"{name}, with one case held out,")
    return keep_channels_apart(white, features, classes, folds.cell) if noisy else white


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The rows that share one template, ready to be scored many times."""

    folds: Folds
    #: Maps channels to the coordinates of `residuals` and `gap`. None without prewhitening.
    matrix: Floats | None
    residuals: Floats
    gap: Floats
    shares: Floats

    @property
    def footprint(self) -> int:
        """About how many numbers the cells' averages take up in one resample."""
        size = len(self.gap)
        return len(self.shares) * size * (2 if self.matrix is None else size + 3)

    def score(
        self,
        copies: Floats,
        *,
        noise: Floats = _NOTHING,
        templates: Floats = _NOTHING,
        wanted: Ints | None = None,
    ) -> Floats:
        """Return scores of shape (rows, resamples), when case c counts copies[c, r] times.

        `noise` is added to the diagonal of each fold's covariance, and the folds' templates are
        added to `templates`. Both have the shape (folds, channels, resamples), and are in this
        set's coordinates. If only some folds are `wanted`, the others get zeros.
        """
        folds = self.folds
        return compiled().score_cases(
            self.residuals,
            self.gap,
            folds.cell,
            folds.peers,
            folds.starts,
            copies.take(folds.cases, axis=0),
            self.shares,
            noise,
            self.matrix is not None,
            folds.every if wanted is None else wanted,
            templates,
        )


def training_sets(
    ensemble: Ensemble, *, single: bool, prewhiten: bool, noisy: bool = False
) -> list[TrainingSet]:
    """Return one training set for each sub-ensemble, or a `single` one for them all."""
    if single:
        rows = np.arange(len(ensemble))
        return [_training_set(ensemble, rows, "the ensemble", prewhiten, noisy)]
    return [
        _training_set(ensemble, rows, f"sub-ensemble '{label}'", prewhiten, noisy)
        for label, rows in zip(ensemble.subensemble_labels, ensemble.members)
    ]


def _training_set(
    ensemble: Ensemble, rows: Ints, name: str, prewhiten: bool, noisy: bool
) -> TrainingSet:
    """Prepare some rows for training a template with each case held out."""
    folds = _folds(ensemble, rows, by_subensemble=False)
    truth = ensemble.truth[folds.rows]
    shares = ensemble.shares if len(rows) == len(ensemble) else np.ones(1)
    if prewhiten:
        white = _coordinates(ensemble, folds, truth, folds.sizes.max(), name, noisy)
        gap = (white.means[1] - white.means[0]) @ white.matrix
        return TrainingSet(folds, white.matrix, white.residuals, gap, shares)
    features = ensemble.features[folds.rows]
    in_class = truth == np.array([[0], [1]])
    means = in_class @ features / np.bincount(truth)[:, None]
    for t in (0, 1):  # in place, since the features may be whole images
        np.subtract(features, means[t], out=features, where=in_class[t, :, None])
    return TrainingSet(folds, None, features, means[1] - means[0], shares)


@dataclass(frozen=True, eq=False)
class SharingSet:
    """All rows, for sub-ensembles that have a template each and share their covariances."""

    folds: Folds
    #: Maps channels to the coordinates of `residuals` and `gaps`.
    matrix: Floats
    residuals: Floats
    gaps: Floats
    #: Where each case's folds start.
    case_starts: Ints
    sharing: float

    @property
    def footprint(self) -> int:
        """About how many numbers the cells' averages and scatters take up in one resample."""
        parts, size = self.gaps.shape
        return 2 * parts * size * (size + 3)

    def score(
        self, copies: Floats, *, noise: Floats = _NOTHING, templates: Floats = _NOTHING
    ) -> Floats:
        """Return the rows' scores, as `TrainingSet.score` does."""
        folds = self.folds
        return compiled().score_cases_sharing(
            self.residuals,
            self.gaps,
            folds.cell,
            folds.peers,
            folds.starts,
            self.case_starts,
            copies.take(folds.cases, axis=0),
            noise,
            self.sharing,
            templates,
        )


def sharing_set(ensemble: Ensemble, sharing: float, *, noisy: bool) -> SharingSet:
    """Prepare an ensemble whose covariances move the fraction `sharing` towards the pooled one."""
    folds = _folds(ensemble, np.arange(len(ensemble)), by_subensemble=True)
    largest_case = np.bincount(ensemble.case_index).max()
    white = _coordinates(ensemble, folds, folds.cell, largest_case, "the ensemble", noisy)
    gaps = (white.means[1::2] - white.means[::2]) @ white.matrix
    case_starts = _run_starts(folds.cases)
    return SharingSet(folds, white.matrix, white.residuals, gaps, case_starts, float(sharing))
