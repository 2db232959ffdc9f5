"""The averaged and pooled AUCs of scores that nothing is trained on."""

import numpy as np
import pandas as pd

from ..design import CLASS_NAMES
from ..metrics.empirical import weighted_auc
from ..metrics.estimate import auc_estimate
from ..metrics.noisy import noisy_auc
from ..scores import Scores
from ..validation import Ints, require_type
from .comparison import StrategyComparison
from .placements import influences
from .sampling_error import Spread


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
    require_type(scores, Scores, "scores")
    require_cases(scores)
    labels = pd.Index(scores.case_labels)
    measures = []
    for value, influence in zip(score_aucs(scores), influences(scores)):
        # DeLong's method, for independent images, takes the standard error as known.
        dof = np.inf if len(labels) == len(scores) else influence.dof
        spread = Spread(labels[influence.cases], influence.values, dof)
        measures.append((auc_estimate(value, spread.se, influence.sizes, dof), spread))
    names = scores.subensemble_labels.tolist()
    return StrategyComparison.of(names, [measures[1], *measures], resamples=0)


def score_aucs(scores: Scores) -> list[float]:
    """Return the AUCs of some scores, without intervals.

    Parameters
    ----------
    scores : Scores
        The scores.

    Returns
    -------
    list of float
        The averaged AUC, the pooled AUC, and then each sub-ensemble's.
    """
    weights = scores.weights

    def area(rows: Ints | slice) -> float:
        if scores.noise is None:
            return weighted_auc(scores.values[rows], scores.truth[rows], weights[rows])
        return noisy_auc(scores.values[rows], scores.noise[rows], scores.truth[rows], weights[rows])

    parts = [area(rows) for rows in scores.members]
    if len(parts) == 1:
        return parts * 3
    return [float(np.average(parts, weights=scores.shares)), area(slice(None)), *parts]


def require_cases(scores: Scores) -> None:
    """Raise ValueError unless the scores are one reader's, with two cases in every class."""
    if scores.reader is not None and len(set(scores.reader)) > 1:
        raise ValueError(
            f"these scores come from {len(set(scores.reader))} readers, whose scales differ; "
            "give the scores of one reader at a time"
        )
    cell = int(scores.cases_per_cell.argmin())
    if scores.cases_per_cell.min() < 2:
        raise ValueError(
            f"sub-ensemble '{scores.subensemble_labels[cell // 2]}' has signal-"
            f"{CLASS_NAMES[cell % 2]} scores from one case, and an interval needs at least 2. "
            "Add cases or merge sub-ensembles"
        )
