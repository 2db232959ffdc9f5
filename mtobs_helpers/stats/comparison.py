"""The AUCs of the three strategies, for a trained observer or for fixed scores."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd

from ..metrics.estimate import Difference, Estimate, auc_difference, detectability
from ..validation import Floats, require_type
from .resampling import STEP, Replicates
from .sampling_error import Spread

STRATEGIES = ("single", "averaged", "pooled")


@dataclass(frozen=True, repr=False)
class StrategyComparison:
    """The AUC of each strategy and of each sub-ensemble, with 95% intervals.

    `compare_strategies` and `compare_scores` make it. ``result["pooled"]`` is ``result.pooled``.

    Attributes
    ----------
    single : Estimate
        One template for all images. For fixed scores it is `pooled`.
    averaged : Estimate
        A template for each sub-ensemble; their AUCs are averaged.
    pooled : Estimate
        A template for each sub-ensemble; their scores are pooled into one ROC curve.
    subensembles : dict of Estimate
        Each sub-ensemble's AUC with its own template.
    resamples : int
        How many resamples the intervals come from. Fixed scores need none.
    spreads, subensemble_spreads : dict of Spread
        What pairs each strategy's and each sub-ensemble's AUC with those of another result.
    """

    single: Estimate
    averaged: Estimate
    pooled: Estimate
    subensembles: dict[Any, Estimate]
    resamples: int
    spreads: dict[str, Spread] = field(compare=False)
    subensemble_spreads: dict[Any, Spread] = field(compare=False)

    @classmethod
    def of(
        cls,
        labels: Sequence[Hashable],
        measures: Sequence[tuple[Estimate, Spread]],
        resamples: int,
    ) -> Self:
        """Gather estimates that are listed for the strategies and then for the sub-ensembles.

        Parameters
        ----------
        labels : sequence
            The sub-ensembles' labels.
        measures : sequence of (Estimate, Spread)
            Three for the strategies, then one for each label.
        resamples : int
            How many resamples they come from.

        Returns
        -------
        StrategyComparison
            The result.
        """
        estimates, spreads = zip(*measures)
        return cls(
            single=estimates[0],
            averaged=estimates[1],
            pooled=estimates[2],
            subensembles=dict(zip(labels, estimates[3:])),
            resamples=resamples,
            spreads=dict(zip(STRATEGIES, spreads)),
            subensemble_spreads=dict(zip(labels, spreads[3:])),
        )

    def __getitem__(self, strategy: str) -> Estimate:
        if strategy not in STRATEGIES:
            raise ValueError(f"strategy must be one of {STRATEGIES}, not {strategy!r}")
        return getattr(self, strategy)

    def __repr__(self) -> str:
        return "\n".join(f"{name:<9} AUC {self[name]}" for name in STRATEGIES)

    @property
    def dof(self) -> float:
        """The degrees of freedom of the strategies' intervals."""
        return self.spreads["pooled"].dof

    @property
    def replicates(self) -> dict[str, Replicates]:
        """Each strategy's AUC with its simulated errors. It is empty for fixed scores."""
        replicates = {}
        for name, spread in self.spreads.items():
            if spread.draws:
                errors = next(iter(spread.draws.values())).total
                replicates[name] = Replicates(self[name].value + np.outer(errors, [STEP, -STEP]))
        return replicates

    def measure(self, strategy: str, subensemble: Hashable = None) -> tuple[Estimate, Spread]:
        """Look up one AUC.

        Parameters
        ----------
        strategy : {"single", "averaged", "pooled"}
            The strategy.
        subensemble : label, optional
            Take this sub-ensemble alone, on which "averaged" and "pooled" agree.

        Returns
        -------
        estimate : Estimate
            The AUC.
        spread : Spread
            Its sampling error, with the degrees of freedom in `dof`.
        """
        estimate = self[strategy]
        if subensemble is None:
            return estimate, self.spreads[strategy]
        if subensemble not in self.subensembles:
            raise ValueError(
                f"there is no sub-ensemble {subensemble!r}; choose from {list(self.subensembles)}"
            )
        if strategy == "single" and self.resamples and len(self.subensembles) > 1:
            raise ValueError(
                "a sub-ensemble's AUC is that of its own template, not of the single one; "
                "ask for 'averaged' or 'pooled'"
            )
        return self.subensembles[subensemble], self.subensemble_spreads[subensemble]

    def difference(self, a: str, b: str) -> Difference:
        """Subtract one strategy's AUC from another's, paired by case.

        Parameters
        ----------
        a, b : {"single", "averaged", "pooled"}
            The strategies.

        Returns
        -------
        Difference
            `a` minus `b`, with its 95% interval and two-sided p-value.
        """
        return self.minus(self, a, b)

    def minus(
        self,
        other: "StrategyComparison",
        strategy: str,
        theirs: str | None = None,
        *,
        subensemble: Hashable = None,
    ) -> Difference:
        """Subtract the AUC of another result, paired by the cases that the two share.

        Parameters
        ----------
        other : StrategyComparison
            The other result. Cases with equal labels are taken to be the same.
        strategy : {"single", "averaged", "pooled"}
            The strategy of this result.
        theirs : str, optional
            The strategy of `other`, if it is not the same.
        subensemble : label, optional
            Compare the AUCs of this sub-ensemble alone.

        Returns
        -------
        Difference
            This AUC minus the other, with its 95% interval and two-sided p-value.

        Raises
        ------
        ValueError
            If the results share cases but not resamples. Those of one `sweep` can always be
            paired, and so can those of fixed scores.
        """
        require_type(other, StrategyComparison, "other")
        first, ours = self.measure(strategy, subensemble)
        second, others = other.measure(theirs or strategy, subensemble)
        # Separate trainings do not cancel, and with few cases the intervals know more about them
        # than the standard errors do.
        trained_apart = bool(ours.draws or others.draws) and not ours.shares_cases_with(others)
        return auc_difference(first, second, *ours.minus(others), combine=trained_apart)

    def table(self) -> pd.DataFrame:
        """List the strategies.

        Returns
        -------
        pandas.DataFrame
            A row for each strategy: auc, se, low, high and d_prime.
        """
        table = pd.DataFrame([vars(self[name]) for name in STRATEGIES])
        table = table.rename(columns={"value": "auc"}).set_axis(STRATEGIES).rename_axis("strategy")
        return table.assign(d_prime=detectability(table["auc"]))


def covariance(
    results: Sequence[StrategyComparison], strategy: str, subensemble: Hashable = None
) -> tuple[Floats, Floats]:
    """Return the sampling covariance of one AUC across several results.

    Parameters
    ----------
    results : sequence of StrategyComparison
        Any two of them must be fit for `StrategyComparison.minus`.
    strategy : {"single", "averaged", "pooled"}
        The strategy.
    subensemble : label, optional
        Take the AUC of this sub-ensemble alone.

    Returns
    -------
    matrix : ndarray of shape (results, results)
        The covariances, with the squared standard errors on the diagonal. They are zero between
        results that share no case.
    dofs : ndarray of shape (results,)
        The degrees of freedom of each result's variance.
    """
    spreads = [result.measure(strategy, subensemble)[1] for result in results]
    matrix = np.diag([each.se**2 for each in spreads])
    for i, j in combinations(range(len(spreads)), 2):
        if spreads[i].shares_cases_with(spreads[j]):
            se, _ = spreads[i].minus(spreads[j])
            matrix[i, j] = matrix[j, i] = (matrix[i, i] + matrix[j, j] - se**2) / 2
    return _without_negative_variances(matrix), np.array([each.dof for each in spreads])


def _without_negative_variances(matrix: Floats) -> Floats:
    """Covariances that were estimated two at a time need not fit together; make them."""
    variances, axes = np.linalg.eigh(matrix)
    if variances[0] >= 0:
        return matrix
    mended = (axes * np.maximum(variances, 0)) @ axes.T
    scales = np.sqrt(np.diag(matrix) / np.maximum(np.diag(mended), 1e-300))
    return np.where(matrix == 0, 0.0, mended * np.outer(scales, scales))
