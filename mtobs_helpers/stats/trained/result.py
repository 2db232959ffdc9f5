"""The fully trained AUC and d' of a study, and differences between conditions."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...ensemble import Ensemble
from ...metrics.estimate import Difference, Estimate, auc_from_detectability, t_95
from ...progress import showing
from ...validation import Floats
from .curves import ConfidenceCurve, difference
from .fit import STRATEGIES, Fit, fit_ensemble
from .unseen import lowered


@dataclass(frozen=True, eq=False, repr=False)
class TrainedEstimates:
    """Fully trained estimates of one measure: the AUC or d'.

    Attributes
    ----------
    averaged, pooled : Estimate
        The two strategies with a template for each sub-ensemble.
    subensembles : dict
        Each sub-ensemble's `Estimate`, by its label.
    """

    averaged: Estimate
    pooled: Estimate
    subensembles: dict[Any, Estimate]
    _fit: Fit

    _MEASURE = "d'"

    @staticmethod
    def _scale(d_prime: Floats) -> Floats:
        """Return the d' unchanged, since it is the measure here."""
        return d_prime

    def __getitem__(self, strategy: str) -> Estimate:
        return _estimate(self._fit, self._scale, strategy)

    def __repr__(self) -> str:
        return "\n".join(f"{s:<9} fully trained {self._MEASURE} {self[s]}" for s in STRATEGIES)

    def curve(
        self, strategy: str = "pooled", *, subensemble: Hashable | None = None
    ) -> ConfidenceCurve:
        """Return the confidence curve of d', from which every interval is read.

        Parameters
        ----------
        strategy : {"pooled", "averaged"}
            How the sub-ensembles are combined. By default, pooled.
        subensemble : label, optional
            Take this sub-ensemble's curve and not the strategy's.

        Returns
        -------
        ConfidenceCurve
            At the true d', its `deviate` has a t distribution with `dof` degrees of freedom.
        """
        return self._fit.part(strategy, subensemble).curve

    def influence(
        self, strategy: str = "pooled", *, subensemble: Hashable | None = None
    ) -> pd.Series:
        """Return each case's influence on an estimate.

        Parameters
        ----------
        strategy : {"pooled", "averaged"}
            How the sub-ensembles are combined. By default, pooled.
        subensemble : label, optional
            Take this sub-ensemble's estimate and not the strategy's.

        Returns
        -------
        pandas.Series
            By case label. The squares sum to the squared standard error, and the products with
            another estimate's influences sum to the covariance of the two.
        """
        part = self._fit.part(strategy, subensemble)
        influence = part.influence.standardised(paired=True)
        se = _estimate(self._fit, self._scale, strategy, subensemble).se
        values = influence.independent[:, 0] * se
        labels = pd.Index(self._fit.case_labels[influence.cases], name="case")
        return pd.Series(values, labels, name="influence")

    def minus(
        self,
        other: "TrainedEstimates",
        strategy: str = "pooled",
        *,
        subensemble: Hashable | None = None,
    ) -> Difference:
        """Return this estimate minus that of another condition.

        Parameters
        ----------
        other : same type as this
            The two are paired through the case labels that they share: all, some or none.
        strategy : {"pooled", "averaged"}
            How the sub-ensembles are combined. By default, pooled.
        subensemble : label, optional
            Compare this sub-ensemble and not the strategy.

        Returns
        -------
        Difference
            Its p-value is the same for the AUC as for d'.

        Raises
        ------
        NotApplicableError
            If the two weight the same sub-ensembles differently.
        """
        if type(other) is not type(self):
            raise ValueError(
                f"a fully trained {self._MEASURE} can only be compared with another; use "
                "a.minus(b) or a.d_prime.minus(b.d_prime) on two results of fully_trained"
            )
        ours = self.curve(strategy, subensemble=subensemble)
        theirs = other.curve(strategy, subensemble=subensemble)
        if subensemble is None:
            self._fit.require_same_mix(other._fit)
        correlation = self._fit.correlation(other._fit, strategy, subensemble)
        return difference(ours, theirs, correlation, self._scale)


@dataclass(frozen=True, eq=False, repr=False)
class FullyTrained(TrainedEstimates):
    """The AUC of linear discriminants with unlimited training. `fully_trained` returns it.

    Attributes
    ----------
    averaged, pooled : Estimate
        The AUC of the two strategies with a template for each sub-ensemble.
    subensembles : dict
        Each sub-ensemble's AUC, by its label.
    d_prime : TrainedEstimates
        The same three as d', which is sqrt(2) times the normal deviate of the AUC.
    allowances : tuple of str
        What the intervals allow for in at least one sub-ensemble: "twins", "several images in a
        case", "unequal covariances" or "non-normal images". If there is nothing, each
        sub-ensemble's interval is the exact one.
    """

    d_prime: TrainedEstimates
    allowances: tuple[str, ...]

    _MEASURE = "AUC"

    @staticmethod
    def _scale(d_prime: Floats) -> Floats:
        """Convert a d' to its AUC."""
        return auc_from_detectability(d_prime)


def _estimate(
    fit: Fit, scale: Callable[[Floats], Floats], strategy: str, subensemble: Hashable = None
) -> Estimate:
    """Read the value and the 95% interval of a function of d' from its curve.

    The lower limit of twins allows for backgrounds that were not seen. Differences do not, since
    an unseen background would lower both conditions.
    """
    curve = fit.part(strategy, subensemble).curve
    limits = curve.interval()
    low, value, high = scale(limits).tolist()
    se = (high - low) / (2 * t_95(curve.dof))
    if spoilt := fit.spoilt_pairs(subensemble):
        low = float(scale(lowered(limits[0], limits[1], spoilt)))
    return Estimate(value, se, low, high)


def _estimates(
    fit: Fit, scale: Callable[[Floats], Floats]
) -> tuple[Estimate, Estimate, dict[Any, Estimate]]:
    """The averaged, the pooled and the sub-ensembles' estimates of a function of d'."""
    averaged, pooled = (_estimate(fit, scale, name) for name in STRATEGIES)
    parts = {label: _estimate(fit, scale, "pooled", label) for label in fit.subensembles}
    return averaged, pooled, parts


@showing(None)
def fully_trained(ensemble: Ensemble) -> FullyTrained:
    """Estimate the AUC that the linear discriminant would reach with unlimited training.

    The held-out AUC of `compare_strategies` belongs to a template trained on this many cases, and
    rises with them. This one belongs to the imaging system and the channels, so it is the one by
    which to rank conditions. Nothing in it is random.

    Parameters
    ----------
    ensemble : Ensemble
        Its cases must be independent. Images within a case need not be. The sub-ensembles count
        by `ensemble.shares`.

    Returns
    -------
    FullyTrained
        Median-unbiased values with 95% intervals. These are not symmetric: `se` is their width
        over that of a symmetric interval with a standard error of one. No AUC is below 0.5.

    Raises
    ------
    NotApplicableError
        If a sub-ensemble has fewer than four cases in a class, or too few for its channels, or if
        the ensemble was made for another observer. The message says which.

    References
    ----------
    Wunderlich, Noo, Gallas and Heilbrun, "Exact confidence intervals for channelized Hotelling
    observer performance in image quality studies", IEEE Trans. Med. Imaging 34:453 (2015).

    Examples
    --------
    >>> import mtobs_helpers as mt
    >>> study = mt.ring_mixture([1.5], channels=6).sample(20, rng=0)
    >>> trained = mt.fully_trained(study)
    >>> trained.d_prime.pooled.covers(1.5)
    True
    >>> trained.minus(trained).p_value
    1.0
    """
    fit = fit_ensemble(ensemble)
    allowances = {name for each in fit.separations.values() for name in each.allowances}
    return FullyTrained(
        *_estimates(fit, auc_from_detectability),
        _fit=fit,
        d_prime=TrainedEstimates(*_estimates(fit, np.asarray), _fit=fit),
        allowances=tuple(sorted(allowances)),
    )
