"""Score every image with a template that never saw its case."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from ..ensemble import CLASS_NAMES, Ensemble
from ..validation import Floats, Ints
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
            self.residuals, self.gap, self.cell, self.starts, copies[self.cases],
            self.shares, self.origin, self.prewhiten,
        )  # fmt: skip


def cases_per_cell(ensemble: Ensemble) -> Ints:
    """Count the cases that each cell's images come from, shape (sub-ensembles, 2)."""
    cells = 2 * len(ensemble.subensemble_labels)
    distinct = pd.unique(ensemble.case_index * cells + ensemble.cell)
    return np.bincount(distinct % cells).reshape(-1, 2)


def require_cases(ensemble: Ensemble, least: int, purpose: str) -> None:
    """Refuse an ensemble in which some cell draws on fewer than `least` cases."""
    cases = cases_per_cell(ensemble).ravel()
    cell = int(cases.argmin())
    if cases[cell] < least:
        raise ValueError(
            f"sub-ensemble '{ensemble.subensemble_labels[cell // 2]}' has signal-"
            f"{CLASS_NAMES[cell % 2]} images from {cases[cell]} case(s), too few for {purpose} "
            f"with {ensemble.features.shape[1]} channels; it needs at least {least}, and more "
            "images than channels. Add cases or merge sub-ensembles"
        )


def training_sets(ensemble: Ensemble, *, single: bool, prewhiten: bool) -> list[TrainingSet]:
    """Return one training set for each sub-ensemble, or a `single` one for them all."""
    order = np.argsort(ensemble.case_index, kind="stable")
    if single:
        return [_training_set(ensemble, order, "the ensemble", prewhiten)]
    members = ensemble.subensemble_index[order]
    return [
        _training_set(ensemble, order[members == j], f"sub-ensemble '{label}'", prewhiten)
        for j, label in enumerate(ensemble.subensemble_labels)
    ]


def _training_set(ensemble: Ensemble, rows: Ints, name: str, prewhiten: bool) -> TrainingSet:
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
    member = member - member.min()
    shares = np.bincount(member) / len(rows)
    return TrainingSet(
        rows, case[starts[:-1]], starts, 2 * member + truth, shares, residuals, gap, origin,
        prewhiten,
    )  # fmt: skip


def score_sets(sets: list[TrainingSet], copies: Floats, statistic: int = 0) -> Floats:
    """Return the scores of all sets in the ensemble's row order."""
    scores = np.empty(sum(len(each.rows) for each in sets))
    for each in sets:
        scores[each.rows] = each.score(copies)[statistic]
    return scores


def held_out_scores(
    ensemble: Ensemble,
    *,
    single: bool = False,
    statistic: Literal["ld", "hotelling"] = "ld",
    prewhiten: bool = True,
) -> Floats:
    """Return one score per row, from a template trained without that row's case.

    Parameters
    ----------
    single
        Use one template for all images instead of one for each sub-ensemble.
    statistic
        "ld" is the linear discriminant. "hotelling" leaves out its constant; those scores depend
        on the features' origin, and are for study only.
    prewhiten
        False gives the non-prewhitening observer, whose template is the difference of the means.
    """
    if statistic not in ("ld", "hotelling"):
        raise ValueError(f"statistic must be 'ld' or 'hotelling', not {statistic!r}")
    require_cases(ensemble, 2, "holding a case out")
    sets = training_sets(ensemble, single=single, prewhiten=prewhiten)
    return score_sets(sets, np.ones(len(ensemble.case_labels)), int(statistic == "hotelling"))
