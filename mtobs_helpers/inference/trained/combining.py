"""From the sub-ensembles' confidence curves to that of their averaged or pooled AUC.

Each sub-ensemble's deviate is standard normal at its true d', even at 0, so a weighted sum of the
deviates tests any proposed set of d'. The curve of a strategy follows that test along a path of
such sets. Averaging the estimates instead would keep their bias while the interval shrank.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from ...validation import Floats, Ints
from .curves import FAR, Curve, rising

#: An allowance, in each sub-ensemble's standard errors, for bias that does not average out.
COMMON_ERROR = 0.06
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(48)
_STEPS = np.sinh(np.linspace(-1, 1, 121) * np.arcsinh(FAR / 0.1)) * 0.1


@dataclass(frozen=True, eq=False)
class Part:
    """A confidence curve, with the influence of the cases on it."""

    curve: Curve
    #: Positions among the ensemble's case labels.
    cases: Ints
    #: For each of those cases. The squares sum to one.
    influence: Floats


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


_RATES = 1 / (8 * np.sin(np.pi / 4 * (_NODES + 1)) ** 2)


def gradient(d_primes: Floats, shares: Floats, strategy: str) -> Floats:
    """Return the derivatives of a strategy's AUC by each d', up to a common factor."""
    if strategy == "averaged":
        return shares * np.exp((d_primes.min() ** 2 - d_primes**2) / 4)
    logs, parts = _craig(d_primes, shares)
    return d_primes * ((_WEIGHTS * _RATES * np.exp(2 * (logs - logs.max()))) @ parts)


def _summed(parts: Sequence[Part], weights: Floats) -> Floats:
    """Each case's influence on a weighted sum of the parts' deviates."""
    cases = np.concatenate([part.cases for part in parts])
    return np.bincount(cases, np.concatenate([w * p.influence for p, w in zip(parts, weights)]))


def likely_deviates(parts: Sequence[Part], shares: Floats) -> Floats:
    """Return the deviates of a set of d' that vary as much as the true ones seem to.

    The estimates vary more, since each has its own error. They are drawn towards a common d'.
    """
    values = [part.curve.at(0) for part in parts]
    candidates = np.linspace(0, max(values), 200)
    table = np.array([part.curve.deviate(candidates) for part in parts])
    mean = shares @ table
    common = np.interp(0, mean, candidates)
    deviates = np.array([part.curve.deviate(common) for part in parts])
    observed = shares @ (deviates - shares @ deviates) ** 2
    expected = max(1 - (_summed(parts, shares) ** 2).sum(), 0)
    if observed <= expected:
        return deviates
    return deviates * (1 - np.sqrt(1 - expected / observed))


def combine(parts: Sequence[Part], shares: Floats, start: Floats, strategy: str) -> Part:
    """Return a strategy's curve, on the path where all deviates move together from `start`."""
    curves = [part.curve for part in parts]
    null = np.array([curve.deviates[0] for curve in curves])
    near = np.array(
        [
            c.at([max(z, z0 + 1) + step for step in (-1, 0, 1)])
            for c, z, z0 in zip(curves, start, null)
        ]
    )
    weights = gradient(near[:, 1], shares, strategy) * (near[:, 2] - near[:, 0])
    weights /= weights.sum()

    influence = _summed(parts, weights)
    sd = np.sqrt(influence @ influence + COMMON_ERROR**2 * (1 - weights @ weights))
    deviates = np.maximum(start + np.r_[-np.inf, _STEPS][:, None], null)
    d_primes = np.array([curve.at(column) for curve, column in zip(curves, deviates.T)]).T

    cases = np.unique(np.concatenate([part.cases for part in parts]))
    crossed = 1 - (weights**4).sum() / (weights @ weights) ** 2
    own = weights**2 @ [1 / curve.dof for curve in curves] / (weights @ weights)
    dof = 1 / max(crossed / (len(cases) - 1) + (1 - crossed) * own, 1e-12)
    squares = combined_d_prime(d_primes, shares, strategy) ** 2
    curve = rising(deviates @ weights / sd, squares, dof)
    return Part(curve, cases, unit(influence[cases]))


def unit(vector: Floats) -> Floats:
    """Scale a vector to length one, unless it is zero."""
    return vector / max(float(np.linalg.norm(vector)), 1e-300)
