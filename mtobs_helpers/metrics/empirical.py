"""The empirical ROC curve, its area, and DeLong's variance for fixed scores."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..validation import Floats, Ints, positive_array, scores_and_truth
from .estimate import Difference, Estimate, auc_difference, auc_estimate


@dataclass(frozen=True, eq=False, repr=False)
class RocCurve:
    """The operating points of the rule "present when score >= threshold", from (0, 0) to (1, 1).

    Attributes
    ----------
    fpf : ndarray of shape (points,)
        The false-positive fractions, which never fall.
    tpf : ndarray of shape (points,)
        The true-positive fractions, which never fall.
    thresholds : ndarray of shape (points,)
        Infinity, and then each distinct score from the highest to the lowest.
    """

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
    """Add up each class's weight at each distinct score. The arguments are not checked.

    Parameters
    ----------
    scores, truth, weights : ndarray of shape (images,)
        Each image's score, class (0 or 1) and weight.

    Returns
    -------
    levels : ndarray of shape (levels,)
        The distinct scores, rising.
    absent, present : ndarray of shape (levels,)
        The weight of each class at each of them.
    """
    order = np.argsort(scores)
    ranked, weights, truth = scores[order], weights[order], truth[order]
    starts = np.flatnonzero(np.append(True, ranked[1:] != ranked[:-1]))
    absent = weights * (1 - truth)
    present = weights * truth
    if len(starts) < len(ranked):  # some scores are tied
        absent = np.add.reduceat(absent, starts)
        present = np.add.reduceat(present, starts)
    return ranked[starts], absent, present


def weighted_auc(scores: Floats, truth: Ints, weights: Floats) -> float:
    """Return the weighted share of (absent, present) pairs in the right order, without checks.

    Parameters
    ----------
    scores, truth, weights : ndarray of shape (images,)
        Each image's score, class (0 or 1) and weight.

    Returns
    -------
    float
        The AUC. A pair weighs the product of its two weights, and a tie counts one half.
    """
    _, absent, present = class_totals(scores, truth, weights)
    below = np.cumsum(absent)
    right = (present * (below - absent / 2)).sum()
    wrong = (present * (below[-1] - below + absent / 2)).sum()
    return float(right / (right + wrong))


def roc_curve(scores: ArrayLike, truth: ArrayLike, *, weights: ArrayLike | None = None) -> RocCurve:
    """Return the operating point at every distinct score.

    Parameters
    ----------
    scores : array_like of shape (images,)
        Scores or ratings. A higher score means signal present.
    truth : array_like of shape (images,)
        0 where the signal is absent and 1 where it is present.
    weights : array_like of shape (images,), optional
        A positive weight for each image, such as `Ensemble.weights`. By default all are equal.

    Returns
    -------
    RocCurve
        The empirical curve.

    References
    ----------
    Metz (1978), Basic principles of ROC analysis, Semin. Nucl. Med. 8, 283-298.

    Examples
    --------
    >>> import mtobs_helpers as mt
    >>> curve = mt.roc_curve([1, 3, 2, 4], truth=[0, 0, 1, 1])
    >>> curve.tpf
    array([0. , 0.5, 0.5, 1. , 1. ])
    >>> curve.area
    0.75
    """
    scores, truth = scores_and_truth(scores, truth)
    weights = np.ones(len(scores)) if weights is None else positive_array(weights, "weights", 1)
    if len(weights) != len(scores):
        raise ValueError(f"weights has {len(weights)} entries for {len(scores)} scores")
    levels, absent, present = class_totals(scores, truth, weights)
    false_positives = np.append(0, np.cumsum(absent[::-1]))
    true_positives = np.append(0, np.cumsum(present[::-1]))
    return RocCurve(
        fpf=false_positives / false_positives[-1],
        tpf=true_positives / true_positives[-1],
        thresholds=np.append(np.inf, levels[::-1]),
    )


def share_below(scores: Floats, others: Floats) -> Floats:
    """Return the share of `others` below each score, with ties counted one half.

    Parameters
    ----------
    scores : ndarray of shape (n,)
        The scores to place.
    others : ndarray of shape (m,)
        The scores to place them among.

    Returns
    -------
    ndarray of shape (n,)
        Shares from 0 to 1.
    """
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

    Parameters
    ----------
    scores : array_like of shape (images,)
        Scores or ratings. A higher score means signal present.
    truth : array_like of shape (images,)
        0 where the signal is absent and 1 where it is present. Each class needs two images.

    Returns
    -------
    Estimate
        The share of (absent, present) pairs in the right order, with ties counted one half. Its
        95% interval stays between 0 and 1.

    References
    ----------
    Hanley and McNeil (1982), The meaning and use of the area under a receiver operating
    characteristic (ROC) curve, Radiology 143, 29-36.

    DeLong, DeLong and Clarke-Pearson (1988), Comparing the areas under two or more correlated
    receiver operating characteristic curves, Biometrics 44, 837-845.

    Examples
    --------
    Of the nine pairs, seven are in the right order and one is tied.

    >>> import mtobs_helpers as mt
    >>> estimate = mt.auc([1, 2, 4, 3, 4, 5], truth=[0, 0, 0, 1, 1, 1])
    >>> print(f"{estimate.value:.3f}")
    0.833
    """
    return _estimate(*_placements(scores, truth))


def compare_aucs(scores_a: ArrayLike, scores_b: ArrayLike, truth: ArrayLike) -> Difference:
    """Return AUC(a) - AUC(b) for two fixed sets of scores of the same images (DeLong's test).

    Parameters
    ----------
    scores_a, scores_b : array_like of shape (images,)
        The two sets of scores, in the same order of images.
    truth : array_like of shape (images,)
        0 where the signal is absent and 1 where it is present. The images must be independent.

    Returns
    -------
    Difference
        The paired difference, with its 95% interval and two-sided p-value.

    References
    ----------
    DeLong, DeLong and Clarke-Pearson (1988), Comparing the areas under two or more correlated
    receiver operating characteristic curves, Biometrics 44, 837-845.

    Examples
    --------
    >>> import mtobs_helpers as mt
    >>> truth = [0, 0, 0, 1, 1, 1]
    >>> difference = mt.compare_aucs([1, 2, 4, 3, 4, 5], [1, 3, 5, 2, 3, 4], truth)
    >>> print(f"{difference.value:+.3f}")
    +0.333
    """
    absent_a, present_a = _placements(scores_a, truth)
    absent_b, present_b = _placements(scores_b, truth)
    se = _delong_se(absent_a - absent_b, present_a - present_b)
    return auc_difference(_estimate(absent_a, present_a), _estimate(absent_b, present_b), se)
