"""Figures of merit of scores that nothing is trained on."""

import numpy as np
from numpy.typing import ArrayLike

from ..design import CLASS_NAMES, require_cases, require_cases_per_cell
from ..metrics.empirical import AUC
from ..metrics.estimate import Difference, Estimate, auc_difference
from ..metrics.metric import Metric
from ..metrics.wilcoxon import auc_placements
from ..scores import Scores
from ..validation import scores_and_truth
from .comparison import StrategyComparison
from .placements import Sample, sampling_errors
from .sampling_error import SamplingError


def compare_metric(scores: Scores, metric: Metric) -> StrategyComparison:
    """Estimate any figure of merit of one reader's scores, as `compare_scores` does the AUC."""
    metric.require(scores)
    if scores.reader is not None and (readers := len(set(scores.reader))) > 1:
        raise ValueError(
            f"these scores come from {readers} readers, whose scales differ; give the scores of "
            "one reader at a time"
        )
    require_cases_per_cell(scores, 2)
    measures = [(each.estimate(metric), each) for each in sampling_errors(scores, metric)]
    labels = scores.subensemble_labels.tolist()
    return StrategyComparison.of(labels, [measures[1], *measures], 0, metric)


def compare_scores(scores: Scores) -> StrategyComparison:
    """Estimate the AUCs of fixed scores, such as ratings or the outputs of a network.

    The scores are never trained on or flipped, and nothing is random. Images of one case may be
    correlated in any way. If each image is a case, the standard errors are DeLong's.

    Parameters
    ----------
    scores : Scores
        The scores of one reader. Their `shares`, `case` and `noise` are respected.

    Returns
    -------
    StrategyComparison
        `averaged` compares images within each sub-ensemble, and `pooled` across all of them.
        `single` is `pooled`.

    References
    ----------
    DeLong, DeLong and Clarke-Pearson (1988), Comparing the areas under two or more correlated
    receiver operating characteristic curves, Biometrics 44, 837-845.

    Obuchowski (1997), Nonparametric analysis of clustered ROC curve data, Biometrics 53, 567-578.

    Examples
    --------
    >>> import mtobs_helpers as mt
    >>> ratings = mt.Scores([1, 2, 4, 3, 4, 5], truth=[0, 0, 0, 1, 1, 1])
    >>> print(f"{mt.compare_scores(ratings).pooled.value:.3f}")
    0.833
    """
    return compare_metric(scores, AUC)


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
    return _delong(scores, truth).estimate(AUC)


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
    a, b = _delong(scores_a, truth), _delong(scores_b, truth)
    return auc_difference(a.estimate(AUC), b.estimate(AUC), *a.minus(b))


def _delong(scores: ArrayLike, truth: ArrayLike) -> SamplingError:
    """The AUC of independent images, without the cost of labelling them as `Scores`."""
    scores, truth = scores_and_truth(scores, truth)
    for name, count in zip(CLASS_NAMES, np.bincount(truth)):
        require_cases(count, 2, f"signal-{name} case")
    sample = Sample.unweighted(scores, truth, np.arange(len(truth)))
    return sample.error(auc_placements(scores, truth, sample.weights))
