"""The LROC areas of scores and marks that nothing is trained on."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from ..metrics.estimate import Difference
from ..metrics.lroc import lroc_estimate, with_misses_last
from ..scores import Scores
from ..validation import require_type
from .comparison import STRATEGIES, StrategyComparison
from .fixed import require_cases, score_aucs
from .placements import influences
from .sampling_error import Spread


class LrocComparison(StrategyComparison):
    """LROC areas with 95% intervals, under the names that `StrategyComparison` gives to AUCs.

    Guessing gives nearly 0, and not 0.5.

    Attributes
    ----------
    single : Estimate
        The same as `pooled`.
    averaged : Estimate
        The weighted mean of the sub-ensembles' areas.
    pooled : Estimate
        The area over all pairs of an absent and a present image.
    subensembles : dict of Estimate
        Each sub-ensemble's area.
    resamples : int
        How many resamples the intervals come from. Fixed scores need none.
    spreads, subensemble_spreads : dict of Spread
        What pairs each of those areas with that of another result.
    """

    def __repr__(self) -> str:
        return "\n".join(f"{name:<9} LROC area {self[name]}" for name in STRATEGIES[1:])

    def minus(
        self,
        other: StrategyComparison,
        strategy: str = "pooled",
        theirs: str | None = None,
        *,
        subensemble: Hashable = None,
    ) -> Difference:
        """Subtract the LROC area of another result, paired by the cases that the two share.

        Parameters
        ----------
        other : LrocComparison
            The other result. Cases with equal labels are taken to be the same.
        strategy : {"pooled", "averaged"}, default "pooled"
            The area of this result.
        theirs : str, optional
            The area of `other`, if it is not the same.
        subensemble : label, optional
            Compare the areas of this sub-ensemble alone.

        Returns
        -------
        Difference
            This area minus the other, with its 95% interval and two-sided p-value.
        """
        require_type(other, LrocComparison, "other")
        return super().minus(other, strategy, theirs, subensemble=subensemble)

    def table(self) -> pd.DataFrame:
        """List the averaged and the pooled area.

        Returns
        -------
        pandas.DataFrame
            A row for each: lroc, se, low and high.
        """
        table = super().table().drop(index="single", columns="d_prime")
        return table.rename(columns={"auc": "lroc"})


def compare_lroc(scores: Scores) -> LrocComparison:
    """Estimate the LROC areas of fixed scores and marks, such as a reader's.

    A pair of an absent and a present image counts if the present one scores higher and its mark is
    on the lesion. Images of one case may be correlated in any way, and nothing is random.

    Parameters
    ----------
    scores : Scores
        The scores of one reader, with `localized`. Their `shares` and `case` are respected.

    Returns
    -------
    LrocComparison
        The pooled area, the averaged one and each sub-ensemble's. Its `minus` gives paired
        differences.

    References
    ----------
    Swensson (1996), Unified measurement of observer performance in detecting and localizing
    target objects on images, Med. Phys. 23, 1709-1725.

    Examples
    --------
    >>> import mtobs_helpers as mt
    >>> truth, localized = [0, 0, 0, 1, 1, 1], [0, 0, 0, 1, 1, 0]
    >>> ratings = mt.Scores([1, 2, 4, 3, 4, 5], truth, localized=localized)
    >>> print(f"{mt.compare_lroc(ratings).pooled.value:.3f}")
    0.500
    """
    ranked = lroc_scores(scores)
    require_cases(scores)
    labels = pd.Index(scores.case_labels)
    measures = []
    for value, influence in zip(score_aucs(ranked), influences(ranked)):
        dof = np.inf if len(labels) == len(scores) else influence.dof
        spread = Spread(labels[influence.cases], influence.values, dof)
        measures.append((lroc_estimate(value, spread.se, influence.sizes, dof), spread))
    names = scores.subensemble_labels.tolist()
    return LrocComparison.of(names, [measures[1], *measures], resamples=0)


def lroc_scores(scores: Scores) -> Scores:
    """Return scores whose ROC areas are the LROC areas of the given ones.

    Parameters
    ----------
    scores : Scores
        Scores with `localized`.

    Returns
    -------
    Scores
        The same images, with each lesion that was not found below every other score.
    """
    require_type(scores, Scores, "scores")
    if scores.localized is None:
        raise ValueError(
            "an LROC area needs to know whether each mark was on the lesion; give the scores "
            "localized=..., with 1 where it was and 0 elsewhere"
        )
    if scores.noise is not None:
        raise ValueError(
            "internal noise would move the marks as well as the scores; for an LROC area, give "
            "scores without noise"
        )
    return Scores.of(scores, with_misses_last(scores.values, scores.truth, scores.localized))
