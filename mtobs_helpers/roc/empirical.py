"""The empirical ROC curve, its area, and DeLong's variance for fixed scores."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..validation import Floats, Ints, positive_array, scores_and_truth
from .estimate import Difference, Estimate, auc_difference, auc_estimate


@dataclass(frozen=True, eq=False, repr=False)
class RocCurve:
    """False- and true-positive fractions for "present when score >= threshold", from (0, 0)."""

    fpf: Floats
    tpf: Floats
    thresholds: Floats

    @property
    def area(self) -> float:
        """The trapezoidal area, which is the Wilcoxon AUC with ties counted one half."""
        return float(np.trapezoid(self.tpf, self.fpf))

    def __repr__(self) -> str:
        return f"RocCurve({len(self.fpf)} points, area {self.area:.3f})"


def class_totals(scores: Floats, truth: Ints, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the distinct scores, rising, and the absent and present weight at each."""
    order = np.argsort(scores)
    ranked, weights, truth = scores[order], weights[order], truth[order]
    starts = np.flatnonzero(np.append(True, ranked[1:] != ranked[:-1]))
    absent, present = weights * (1 - truth), weights * truth
    if len(starts) < len(ranked):
        absent, present = np.add.reduceat(absent, starts), np.add.reduceat(present, starts)
    return ranked[starts], absent, present


def weighted_auc(scores: Floats, truth: Ints, weights: Floats) -> float:
    """Return the weighted share of (absent, present) pairs in the right order. No checks."""
    _, absent, present = class_totals(scores, truth, weights)
    below = np.cumsum(absent)
    right = (present * (below - absent / 2)).sum()
    wrong = (present * (below[-1] - below + absent / 2)).sum()
    return float(right / (right + wrong))


def roc_curve(scores: ArrayLike, truth: ArrayLike, *, weights: ArrayLike | None = None) -> RocCurve:
    """Return the operating point at every distinct score. A higher score means signal present."""
    scores, truth = scores_and_truth(scores, truth)
    weights = np.ones(len(scores)) if weights is None else positive_array(weights, "weights", 1)
    if len(weights) != len(scores):
        raise ValueError(f"weights has {len(weights)} entries for {len(scores)} scores")
    levels, absent, present = class_totals(scores, truth, weights)
    fpf, tpf = (np.append(0, np.cumsum(total[::-1])) for total in (absent, present))
    return RocCurve(fpf / fpf[-1], tpf / tpf[-1], np.append(np.inf, levels[::-1]))


def share_below(scores: Floats, others: Floats) -> Floats:
    """Return the share of `others` below each score, with ties counted one half."""
    ranked = np.sort(others)
    ranks = np.searchsorted(ranked, scores, "left") + np.searchsorted(ranked, scores, "right")
    return ranks / (2 * len(others))


def _placements(scores: ArrayLike, truth: ArrayLike) -> tuple[Floats, Floats]:
    """For each absent and each present image, the share of the other class that it ranks right."""
    scores, truth = scores_and_truth(scores, truth)
    absent, present = scores[truth == 0], scores[truth == 1]
    if min(len(absent), len(present)) < 2:
        raise ValueError(
            f"a standard error needs two images of each class, but there are {len(absent)} "
            f"absent and {len(present)} present"
        )
    return 1 - share_below(absent, present), share_below(present, absent)


def _delong_se(absent: Floats, present: Floats) -> float:
    return float(np.sqrt(absent.var(ddof=1) / len(absent) + present.var(ddof=1) / len(present)))


def _estimate(absent: Floats, present: Floats) -> Estimate:
    return auc_estimate(present.mean(), _delong_se(absent, present), (len(absent), len(present)))


def auc(scores: ArrayLike, truth: ArrayLike) -> Estimate:
    """Return the Wilcoxon AUC with DeLong's standard error.

    This is for fixed scores of independent images, such as a reader's ratings. For an observer
    trained on the same data use `compare_strategies`, whose intervals include the training.
    """
    return _estimate(*_placements(scores, truth))


def compare_aucs(scores_a: ArrayLike, scores_b: ArrayLike, truth: ArrayLike) -> Difference:
    """Return AUC(a) - AUC(b) for two fixed sets of scores of the same images (DeLong's test)."""
    a, b = _placements(scores_a, truth), _placements(scores_b, truth)
    return auc_difference(_estimate(*a), _estimate(*b), _delong_se(a[0] - b[0], a[1] - b[1]))
