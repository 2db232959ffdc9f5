"""From each image's placement to each case's share of the sampling error.

An image's placement says how well it did. For the AUC it is the share of the other class that the
image is ranked rightly against. A figure of merit is the mean placement in any one class, so its
sampling error is nearly a sum over the images of all classes (DeLong et al. 1988). Adding up the
images of a case gives independent terms (Obuchowski 1997).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd

from ..metrics.metric import Metric
from ..scores import Scores, WeightedScores
from ..validation import Floats, Ints
from .sampling_error import SamplingError, satterthwaite_dof

Labels = TypeVar("Labels", np.ndarray, pd.Index)
Rows = Ints | slice
EVERY_ROW = slice(None)


@dataclass(frozen=True, eq=False)
class Sample:
    """How the images behind one reader's scores fall into cases, classes and cells.

    Each array has an entry for each image. `case` is a position in `labels`, and `truth` counts
    from 0. A `cell` is one class of one sub-ensemble: it needs two cases, and its images share
    out its `weights`. The `scores` only show how alike the images of a case are. With a
    `counted_class`, the images of any other have no part in an estimate or in its error.
    """

    labels: pd.Index
    case: Ints
    truth: Ints
    cell: Ints
    weights: Floats
    scores: Floats
    trained: bool = False
    counted_class: int | None = None

    @classmethod
    def of(cls, scores: Scores, *, trained: bool = False) -> "Sample":
        """Describe some scores, which may be the held-out ones of a `trained` observer."""
        labels = pd.Index(scores.case_labels)
        design = scores.case_index, scores.truth, scores.cell, scores.weights
        return cls(labels, *design, scores.values, trained)

    @classmethod
    def unweighted(cls, scores: Floats, truth: Ints, case: np.ndarray) -> "Sample":
        """Describe images of any number of classes, without sub-ensembles."""
        position, labels = pd.factorize(case, sort=True)
        return cls(pd.Index(labels), position, truth, truth, np.ones(len(truth)), scores)

    def error(self, placements: Floats, rows: Rows = EVERY_ROW) -> SamplingError:
        """Return the mean of some rows' placements, with DeLong's and Obuchowski's terms.

        The rows are those of whole cells, and `placements` has an entry for each of them.
        """
        placements, rows = self._counted(placements, rows)
        cases, case = _used(self.labels, self.case[rows])
        truth, weights, unexplained = self.truth[rows], self.weights[rows], self._unexplained[rows]
        last_class = truth == truth.max()
        terms = self._deviations(placements, rows) / np.sqrt(unexplained)
        # What the cases' weights lead one to expect of their variances sets the degrees of freedom.
        expected = np.bincount(case, weights) ** 2
        case_dofs = np.bincount(case, unexplained) / np.bincount(case)
        # DeLong's method, for fixed scores of independent images, takes the variance as known.
        known = self._independent and not self.trained
        return SamplingError(
            value=float(np.average(placements[last_class], weights=weights[last_class])),
            cases=cases,
            terms=np.bincount(case, terms).astype(float),
            dof=np.inf if known else satterthwaite_dof(expected, case_dofs),
            sizes=self._effective_sample_sizes(rows),
            small_sample_factor=float(np.sqrt(expected.sum() / (expected @ case_dofs))),
        )

    def jackknifed(
        self, error: SamplingError, placements: Floats, rows: Rows = EVERY_ROW
    ) -> SamplingError:
        """Give the placements' `error` the small-sample factor of a jackknife over all cases.

        The terms are then how far the classes' mean placements move when each case is left out.
        Where no case has images of both classes, that is exactly how far an area moves. The
        degrees of freedom and the sizes count whole cases.
        """
        placements, rows = self._counted(placements, rows)
        _, case = _used(self.labels, self.case[rows])
        moves = np.bincount(case, self._deviations(placements, rows) / self._unexplained[rows])
        terms = np.sqrt(1 - 1 / len(moves)) * (moves - moves.mean())
        dof = len(moves) - 1 if len(moves) < len(case) else np.inf
        sizes = tuple(_count_cases(case[self.truth[rows] == truth]) for truth in (0, 1))
        return replace(error, terms=terms, dof=dof, sizes=sizes)

    def _counted(self, placements: Floats, rows: Rows) -> tuple[Floats, Rows]:
        """Keep the placements and the rows of the class that counts, if only one does."""
        if self.counted_class is None:
            return placements, rows
        counted = self.truth[rows] == self.counted_class
        return placements[counted], np.arange(len(self.truth))[rows][counted]

    def _deviations(self, placements: Floats, rows: Rows) -> Floats:
        """Each placement less its cell's mean, times the image's share of its class."""
        truth, weights = self.truth[rows], self.weights[rows]
        shares = weights / np.bincount(truth, weights)[truth]
        return shares * _centred(placements, self.cell[rows], weights)

    @cached_property
    def _independent(self) -> bool:
        """Whether every image is a case of its own."""
        return bool(np.bincount(self.case).max() == 1)

    @cached_property
    def _unexplained(self) -> Floats:
        """One minus each image's leverage: its case pulls the cell's mean towards itself."""
        totals = np.bincount(self.cell, self.weights)
        if self._independent:
            return 1 - self.weights / totals[self.cell]
        _, group = np.unique(self.case * len(totals) + self.cell, return_inverse=True)
        return 1 - np.bincount(group, self.weights)[group] / totals[self.cell]

    def _effective_sample_sizes(self, rows: Rows) -> tuple[float, ...]:
        """For each class, its cases if a case's scores are alike, up to its images if unrelated."""
        sizes = []
        for truth in range(self.truth.max() + 1):
            own = self.truth[rows] == truth
            case = self.case[rows][own]
            size = _count_cases(case)
            if size < len(case) and (ranks := self._ranks[rows][own]).any():
                totals = np.bincount(case, ranks / np.sqrt(self._unexplained[rows][own]))
                design_effect = max(float(totals @ totals / (ranks @ ranks)), 1.0)
                size = max(len(case) / design_effect, size)
            sizes.append(size)
        return tuple(sizes)

    @cached_property
    def _ranks(self) -> Floats:
        """Ranks still vary where the classes are perfectly apart, as placements do not."""
        _, level, tied = np.unique(self.scores, return_inverse=True, return_counts=True)
        return _centred((np.cumsum(tied) - tied / 2)[level], self.cell, self.weights)


def _count_cases(case: Ints) -> float:
    """Count the distinct cases."""
    return float(len(pd.unique(case)))


def _centred(values: Floats, cell: Ints, weights: Floats) -> Floats:
    """Subtract each cell's weighted mean."""
    return values - np.bincount(cell, weights * values)[cell] / np.bincount(cell, weights)[cell]


def sampling_errors(
    scores: Scores, metric: Metric, *, trained: bool = False
) -> list[SamplingError]:
    """Return the averaged figure of merit, the pooled one, and then each sub-ensemble's."""
    sample = replace(Sample.of(scores, trained=trained), counted_class=metric.counted_class)
    pooled = sample.error(metric.placements(scores))
    if len(scores.shares) == 1:
        return [pooled] * 3
    within = placements_within(scores, metric)
    parts = [sample.error(within[rows], rows) for rows in scores.members]
    averaged = float(np.average([each.value for each in parts], weights=scores.shares))
    return [replace(sample.error(within), value=averaged), pooled, *parts]


def placements_within(scores: Scores, metric: Metric) -> Floats:
    """Return each image's placement among the images of its own sub-ensemble."""
    within = np.empty(len(scores))
    for rows in scores.members:
        within[rows] = metric.placements(select(scores, rows))
    return within


def select(scores: Scores, rows: Ints) -> Scores:
    """Return some rows, which hold both classes. Their sub-ensembles keep their shares.

    Their labels are checked and sorted already. Doing that again for every reader and sub-ensemble
    would take longer than the statistics do.
    """
    part = object.__new__(type(scores))
    fields = vars(part)
    for name in ("values", "truth", "subensemble", "case", "reader", "localized", "noise"):
        column = getattr(scores, name)
        fields[name] = None if column is None else column[rows]
    if isinstance(scores, WeightedScores):
        fields["importance"] = scores.importance[rows]
    for name in ("subensemble", "case"):
        labels, index = getattr(scores, f"{name}_labels"), getattr(scores, f"{name}_index")
        fields[f"{name}_labels"], fields[f"{name}_index"] = _used(labels, index[rows])
    fields["has_stated_cases"] = scores.has_stated_cases
    shares = scores.shares[np.unique(scores.subensemble_index[rows])]
    fields["stated_shares"] = dict(zip(part.subensemble_labels.tolist(), shares))
    return part


def _used(labels: Labels, index: Ints) -> tuple[Labels, Ints]:
    """Drop the labels that `index` does not point to, and renumber it."""
    used, renumbered = np.unique(index, return_inverse=True)
    return (labels, index) if len(used) == len(labels) else (labels[used], renumbered)
