"""Each condition's d' with its errors, in one form whichever way its AUC was estimated."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TypeAlias

import numpy as np
import pandas as pd

from ...metrics.estimate import Z_95, Estimate, auc_from_detectability, detectability, t_95
from ...validation import Floats, require_type
from ..comparison import StrategyComparison, covariance
from ..trained.result import FullyTrained

Result: TypeAlias = FullyTrained | StrategyComparison

#: Every d' from far below what a study can see to far above, at which the evidence is tabulated.
LOG_D_PRIMES = np.linspace(np.log(1e-3), np.log(1e3), 1400)


@dataclass(frozen=True, eq=False)
class Point:
    """One system at one dose."""

    dose: float
    result: Result
    subensemble: Hashable | None
    auc: Estimate
    d_prime: Estimate
    #: For each of `LOG_D_PRIMES`, by how many standard errors it lies above what the data show.
    #: At the true d' this deviate is standard normal, however skewed the estimate of d' is.
    deviates: Floats
    #: The degrees of freedom with which the standard error is known.
    dof: float
    #: Each case's part in the estimate's error, by case label.
    influence: pd.Series

    @property
    def basis(self) -> str:
        """The kind of AUC."""
        if isinstance(self.result, FullyTrained):
            return "fully trained"
        return "held out" if self.result.resamples else "fixed scores"

    def deviate(self, log_d_prime: Floats) -> Floats:
        """Return the deviates of proposed values of log d'."""
        return np.interp(log_d_prime, LOG_D_PRIMES, self.deviates)


def read_points(
    results: Mapping[float, Result], subensemble: Hashable | None, name: str
) -> list[Point]:
    """Check one system's results, and return a point for each, in order of dose."""
    require_type(results, Mapping, name)
    if not results:
        raise ValueError(f"{name} is empty; give a result for each dose")
    for dose, result in results.items():
        if isinstance(dose, bool) or not isinstance(dose, Real) or not 0 < dose < np.inf:
            raise ValueError(f"the doses of {name} must be numbers above zero, not {dose!r}")
        require_type(result, (FullyTrained, StrategyComparison), f"{name} at dose {dose:g}")
        if isinstance(result, StrategyComparison) and result.metric.d_prime is not detectability:
            raise ValueError(f"a dose curve needs AUCs, but {name} holds the {result.metric.name}")
        if subensemble is not None and subensemble not in result.subensembles:
            raise ValueError(
                f"{name} has no sub-ensemble {subensemble!r} at dose {dose:g}; choose from "
                f"{list(result.subensembles)}"
            )
    doses = sorted(results)
    if np.any(np.diff(np.log(np.array(doses, float))) < 1e-6):
        raise ValueError(f"two doses of {name} differ only by rounding: {doses}; merge them")
    return [_point(float(dose), results[dose], subensemble) for dose in doses]


def require_alike(points: Sequence[Point]) -> None:
    """Refuse points that do not measure the same thing."""
    bases = sorted({point.basis for point in points})
    if len(bases) > 1:
        raise ValueError(
            f"AUCs of different kinds ({', '.join(bases)}) cannot be matched; take all results "
            "from mt.fully_trained, or all from one mt.sweep"
        )
    first = points[0].result.subensembles
    for point in points:
        if point.subensemble is None and set(point.result.subensembles) != set(first):
            raise ValueError(
                f"one condition pools the sub-ensembles {list(first)} and another "
                f"{list(point.result.subensembles)}; give all conditions the same ones, or name "
                "one with subensemble="
            )


def _point(dose: float, result: Result, subensemble: Hashable | None) -> Point:
    """Return what one condition's result says about its d'."""
    d_primes = np.exp(LOG_D_PRIMES)
    if isinstance(result, FullyTrained):
        auc, d_prime = (
            each.pooled if subensemble is None else each.subensembles[subensemble]
            for each in (result, result.d_prime)
        )
        curve = result.curve("pooled", subensemble=subensemble)
        deviates, dof = curve.deviate(d_primes), curve.dof
        influence = result.d_prime.influence(subensemble=subensemble)
    else:
        auc, error = result.measure("pooled", subensemble)
        d_prime = _as_d_prime(auc)
        deviates, dof = _auc_deviates(auc, error.dof, d_primes), error.dof
        influence = pd.Series(error.terms, error.cases)
    return Point(dose, result, subensemble, auc, d_prime, deviates, dof, influence)


def _as_d_prime(auc: Estimate) -> Estimate:
    """Convert an AUC and its interval to d'."""
    low, value, high = detectability([auc.low, auc.value, auc.high]).tolist()
    se = (high - low) / (2 * Z_95)
    return Estimate(value, se, low, high)


def _auc_deviates(auc: Estimate, dof: float, d_primes: Floats) -> Floats:
    """Extend an AUC's interval to all levels, with a variance proportional to AUC (1 - AUC)."""

    def distance(proposed: Floats | float) -> Floats:
        proposed = np.clip(proposed, 1e-12, 1 - 1e-12)
        return (proposed - auc.value) / np.sqrt(proposed * (1 - proposed))

    distances = distance(auc_from_detectability(d_primes))
    below, above = np.maximum([-distance(auc.low), distance(auc.high)], 1e-3)
    return t_95(dof) * distances / np.where(distances < 0, below, above)


@dataclass(frozen=True, eq=False)
class Pairing:
    """How the points' errors go together, because their conditions share cases."""

    #: The correlations of the points' deviates, shape (points, points).
    correlation: Floats
    #: The variance of each estimated correlation if the true one is zero.
    correlation_variance: Floats
    #: Each point's own degrees of freedom.
    dofs: Floats

    def variance_of_sum(self, weights: Floats) -> tuple[float, float]:
        """Return the variance of a weighted sum of deviates, and the variance of that estimate."""
        variance = max(float(weights @ self.correlation @ weights), 0.0)
        # The delta method for sample correlations of normal variables.
        slopes = np.outer(weights, weights) * np.sqrt(self.correlation_variance)
        slopes -= np.diag((slopes * self.correlation).sum(axis=1))
        product = slopes @ self.correlation
        from_correlations = 2 * np.trace(product @ product)
        shares = weights**2 / max(float(weights @ weights), 1e-300)
        from_points = 2 * variance**2 * (shares**2 / self.dofs).sum()
        return variance, float(from_correlations + from_points)


def pairing(points: Sequence[Point]) -> Pairing:
    """Estimate the correlations of the points, from the cases that they share."""
    by_case = pd.concat([point.influence for point in points], axis=1, sort=False)
    empirical = [point.result for point in points if isinstance(point.result, StrategyComparison)]
    if empirical:
        matrix, _ = covariance(empirical, "pooled", points[0].subensemble)
    else:
        influences = by_case.fillna(0).to_numpy()
        matrix = influences.T @ influences
    ses = np.sqrt(np.maximum(np.diag(matrix), 1e-100))
    correlation = matrix / np.outer(ses, ses)
    np.fill_diagonal(correlation, 1)

    has_case = by_case.notna().to_numpy(float)
    shared = has_case.T @ has_case
    correlation_variance = shared / np.outer(np.diag(shared), np.diag(shared))
    np.fill_diagonal(correlation_variance, 0)
    return Pairing(
        correlation, correlation_variance, np.array([point.dof for point in points], float)
    )
