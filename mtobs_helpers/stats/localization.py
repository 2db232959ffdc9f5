"""The LROC areas of scores and marks that nothing is trained on."""

import pandas as pd

from ..metrics.lroc import LROC
from ..scores import Scores
from .comparison import STRATEGIES, StrategyComparison
from .fixed import compare_metric


class LrocComparison(StrategyComparison):
    """LROC areas with 95% intervals, under the names that `StrategyComparison` gives to AUCs.

    Guessing gives nearly 0.

    Attributes
    ----------
    single, pooled : Estimate
        Both are the area over all pairs of an absent and a present image.
    averaged : Estimate
        The weighted mean of the areas in `subensembles`.
    subensembles : dict of Estimate
        Each sub-ensemble's area.
    resamples, spreads, subensemble_spreads, metric : object
        As in `StrategyComparison`.
    """

    def __repr__(self) -> str:
        return "\n".join(f"{name:<9} LROC area {self[name]}" for name in STRATEGIES[1:])

    def table(self) -> pd.DataFrame:
        """List the averaged and the pooled area.

        Returns
        -------
        pandas.DataFrame
            A row for each: lroc, se, low and high.
        """
        return super().table().drop(index="single")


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
    return LrocComparison(**vars(compare_metric(scores, LROC)))
