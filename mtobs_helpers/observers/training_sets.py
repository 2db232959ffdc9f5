"""The rows that share a linear template, prepared for the compiled held-out loops."""

from dataclasses import dataclass

import numpy as np

from ..ensemble import Ensemble
from ..validation import Floats, Ints
from .interface import HeldOut
from .whitening import whiten


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The rows that share one template, sorted by case and ready to be scored many times."""

    rows: Ints
    cases: Ints
    starts: Ints
    cell: Ints
    shares: Floats
    residuals: Floats
    gap: Floats
    origin: Floats
    prewhiten: bool

    def score(self, copies: Floats) -> Floats:
        """Return LD and Hotelling scores, shape (2, rows), when case c counts copies[c] times."""
        from .downdate import score_cases  # numba loads on first use

        return score_cases(
            self.residuals,
            self.gap,
            self.cell,
            self.starts,
            copies[self.cases],
            self.shares,
            self.origin,
            self.prewhiten,
        )


def training_sets(ensemble: Ensemble, *, single: bool, prewhiten: bool) -> list[TrainingSet]:
    """Return one training set for each sub-ensemble, or a `single` one for them all."""
    if single:
        return [_training_set(ensemble, np.arange(len(ensemble)), "the ensemble", prewhiten)]
    return [
        _training_set(ensemble, rows, f"sub-ensemble '{label}'", prewhiten)
        for label, rows in zip(ensemble.subensemble_labels, ensemble.members)
    ]


def _training_set(ensemble: Ensemble, rows: Ints, name: str, prewhiten: bool) -> TrainingSet:
    rows = rows[np.argsort(ensemble.case_index[rows], kind="stable")]
    features, truth = ensemble.features[rows], ensemble.truth[rows]
    case, member = ensemble.case_index[rows], ensemble.subensemble_index[rows]
    starts = np.flatnonzero(np.diff(case, prepend=-1, append=-1))
    if prewhiten:
        white = whiten(features, truth)
        white.require_training_rows(
            len(rows) - np.diff(starts).max(), f"{name}, with one case held out,"
        )
        residuals = white.residuals
        gap = (white.means[1] - white.means[0]) @ white.matrix
        origin = -white.means.mean(axis=0) @ white.matrix
    else:
        means = np.array([features.mean(axis=0, where=truth[:, None] == t) for t in (0, 1)])
        for t in (0, 1):
            np.subtract(features, means[t], out=features, where=truth[:, None] == t)
        residuals, gap, origin = features, means[1] - means[0], -means.mean(axis=0)
    shares = ensemble.shares if np.ptp(member) else np.ones(1)
    member = member - member.min()
    return TrainingSet(
        rows,
        case[starts[:-1]],
        starts,
        2 * member + truth,
        shares,
        residuals,
        gap,
        origin,
        prewhiten,
    )


@dataclass(frozen=True, eq=False)
class LinearScorer:
    """Scores an ensemble's training sets with the compiled loops."""

    sets: list[TrainingSet]
    #: Leave out the discriminant's constant.
    hotelling: bool = False

    def score(self, copies: Floats) -> HeldOut:
        """Return the scores of all sets in the ensemble's row order."""
        scores = np.empty(sum(len(each.rows) for each in self.sets))
        for each in self.sets:
            scores[each.rows] = each.score(copies)[int(self.hotelling)]
        return HeldOut(scores)
