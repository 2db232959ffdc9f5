"""From the sub-ensembles' confidence curves to that of their averaged or pooled AUC.

Each sub-ensemble's deviate is standard normal at its true d', even at 0, so a weighted sum of the
deviates tests any proposed set of d'. The curve of a strategy follows that test along a path of
such sets. Averaging the estimates instead would keep their bias while the interval shrank.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from ...validation import Floats
from .curves import CURVE_END, ConfidenceCurve, monotone_curve
from .influence import CaseInfluences, sum_of_influences

#: An allowance, in each sub-ensemble's standard errors, for bias that does not average out.
COMMON_ERROR = 0.06
#: The steps along the path, in deviates: fine near the estimate and coarse far from it.
_STEPS = np.sinh(np.linspace(-1, 1, 121) * np.arcsinh(CURVE_END / 0.1)) * 0.1
#: A quadrature rule for `_craig`, and 1 / (8 sin^2 t) at its angles t.
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(48)
_RATES = 1 / (8 * np.sin(np.pi / 4 * (_NODES + 1)) ** 2)


@dataclass(frozen=True, eq=False)
class FittedCurve:
    """A confidence curve, with the influence of the cases on its deviate."""

    curve: ConfidenceCurve
    influence: CaseInfluences


def combined_d_prime(d_primes: Floats, shares: Floats, strategy: str) -> Floats:
    """Return the d' equivalent to a strategy's AUC. The last axis runs over the sub-ensembles."""
    if strategy == "averaged":
        log_missed = special.logsumexp(special.log_ndtr(-d_primes / np.sqrt(2)), -1, shares)
    else:
        log_missed = special.logsumexp(2 * _craig(d_primes, shares)[0], -1, _WEIGHTS / 4)
    return np.maximum(-np.sqrt(2) * special.ndtri_exp(log_missed), 0) * d_primes.any(axis=-1)


def _craig(d_primes: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """The terms of Craig's integral for the normal tail, which splits a sum over pairs in two.

    The pooled AUC is the sum of P_i P_j Phi(sqrt(d_i^2 + d_j^2) / 2), and 1 - Phi(x) is the
    integral of exp(-x^2 / (2 sin^2 t)) / pi from 0 to pi / 2. Returns the log of the sum over i
    at each t, and each sub-ensemble's share of that sum.
    """
    exponents = -(d_primes[..., None, :] ** 2) * _RATES[:, None]
    largest = exponents.max(axis=-1, keepdims=True)
    terms = shares * np.exp(exponents - largest)
    sums = terms.sum(axis=-1, keepdims=True)
    return (np.log(sums) + largest)[..., 0], terms / sums


def gradient(d_primes: Floats, shares: Floats, strategy: str) -> Floats:
    """Return the derivatives of a strategy's AUC by each d', up to a common factor."""
    if strategy == "averaged":
        return shares * np.exp((d_primes.min() ** 2 - d_primes**2) / 4)
    logs, parts = _craig(d_primes, shares)
    return d_primes * ((_WEIGHTS * _RATES * np.exp(2 * (logs - logs.max()))) @ parts)


def likely_deviates(parts: Sequence[FittedCurve], shares: Floats) -> Floats:
    """Return the deviates of a set of d' that vary as much as the true ones seem to.

    The estimates vary more, since each has its own error. They are drawn towards a common d'.
    """
    candidates = np.linspace(0, max(part.curve.at(0) for part in parts), 200)
    mean_deviates = shares @ np.array([part.curve.deviate(candidates) for part in parts])
    common = np.interp(0, mean_deviates, candidates)
    deviates = np.array([part.curve.deviate(common) for part in parts])

    spread = shares @ (deviates - shares @ deviates) ** 2
    from_noise = max(1 - sum_of_influences([part.influence for part in parts], shares).sd ** 2, 0)
    if spread <= from_noise:
        return deviates
    return deviates * (1 - np.sqrt(1 - from_noise / spread))


def combine(
    parts: Sequence[FittedCurve], shares: Floats, start: Floats, strategy: str
) -> FittedCurve:
    """Return a strategy's curve, on the path where all deviates move together from `start`."""
    curves = [part.curve for part in parts]
    weights = _weights(curves, shares, start, strategy)
    influence = sum_of_influences([part.influence for part in parts], weights)
    sd = np.sqrt(influence.sd**2 + COMMON_ERROR**2 * (1 - weights @ weights))

    # A row for each point of the path. The first has every d' at zero, and none goes lower.
    steps = np.append(-np.inf, _STEPS)
    deviates = np.maximum(start + steps[:, None], [curve.deviates[0] for curve in curves])
    d_primes = np.column_stack([curve.at(column) for curve, column in zip(curves, deviates.T)])
    squares = combined_d_prime(d_primes, shares, strategy) ** 2
    dof = _dof(curves, weights, influence)
    curve = monotone_curve(deviates @ weights / max(sd, 1e-9), squares, dof)
    return FittedCurve(curve, influence.standardised(paired=influence.paired))


def _weights(
    curves: Sequence[ConfidenceCurve], shares: Floats, start: Floats, strategy: str
) -> Floats:
    """How far one standard error of each sub-ensemble moves the strategy's AUC. They sum to 1."""
    # Stay a standard error above d' = 0, where a curve ends.
    centres = np.maximum(start, [curve.deviates[0] + 1 for curve in curves])
    around = [curve.at([centre - 1, centre, centre + 1]) for curve, centre in zip(curves, centres)]
    below, middle, above = np.transpose(around)
    weights = gradient(middle, shares, strategy) * (above - below)
    return weights / weights.sum()


def _dof(curves: Sequence[ConfidenceCurve], weights: Floats, influence: CaseInfluences) -> float:
    """The degrees of freedom of a weighted sum of deviates, by Satterthwaite's rule."""
    # This share of the uncertainty of its variance comes from the estimated correlations.
    crossed = 1 - (weights**4).sum() / (weights @ weights) ** 2
    own = np.average([1 / curve.dof for curve in curves], weights=weights**2)
    return float(1 / max(crossed / (influence.count - 1) + (1 - crossed) * own, 1e-12))
