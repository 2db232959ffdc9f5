"""The AUC of pooled normal scores in closed form: the subject of Theorem 1."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from ..validation import Floats, finite_array, positive_array


def shares_from(weights: ArrayLike) -> Floats:
    """Return non-negative `weights` divided by their sum."""
    weights = finite_array(weights, "weights", 1)
    if (weights < 0).any() or weights.sum() == 0:
        raise ValueError(f"weights must be non-negative and not all zero, not {weights.tolist()}")
    return weights / weights.sum()


def _pairs(
    crossings: ArrayLike, half_gaps: ArrayLike, sds: ArrayLike, weights: ArrayLike
) -> tuple[Floats, Floats, Floats]:
    """Weight, z value and SD for a present score from i against an absent score from j."""
    c, mu = finite_array(crossings, "crossings", 1), finite_array(half_gaps, "half_gaps", 1)
    sigma, share = positive_array(sds, "sds", 1), shares_from(weights)
    if not len(c) == len(mu) == len(sigma) == len(share):
        raise ValueError(
            "crossings, half_gaps, sds and weights need one entry per sub-ensemble, but have "
            f"{len(c)}, {len(mu)}, {len(sigma)} and {len(share)}"
        )
    spread = np.hypot.outer(sigma, sigma)
    return np.outer(share, share), (np.subtract.outer(c, c) + np.add.outer(mu, mu)) / spread, spread


def pooled_auc(
    crossings: ArrayLike, half_gaps: ArrayLike, sds: ArrayLike, weights: ArrayLike
) -> float:
    """Return the AUC of scores pooled from normal, equal-variance sub-ensembles.

    In sub-ensemble j the class means are crossings[j] - half_gaps[j] and crossings[j] +
    half_gaps[j], and the SD is sds[j]. The `weights` are divided by their sum.
    """
    weight, z, _ = _pairs(crossings, half_gaps, sds, weights)
    return float((weight * stats.norm.cdf(z)).sum())


def pooled_auc_gradient(
    crossings: ArrayLike, half_gaps: ArrayLike, sds: ArrayLike, weights: ArrayLike
) -> Floats:
    """Return the derivative of `pooled_auc` with respect to each crossing point."""
    weight, z, spread = _pairs(crossings, half_gaps, sds, weights)
    slope = weight * stats.norm.pdf(z) / spread
    return (slope - slope.T).sum(axis=1)


def pooled_auc_hessian(
    crossings: ArrayLike, half_gaps: ArrayLike, sds: ArrayLike, weights: ArrayLike
) -> Floats:
    """Return the second derivatives of `pooled_auc` with respect to the crossing points."""
    weight, z, spread = _pairs(crossings, half_gaps, sds, weights)
    bend = weight * z * stats.norm.pdf(z) / spread**2
    coupling = bend + bend.T
    return coupling - np.diag(coupling.sum(axis=1))


def pooled_ld_auc(d_primes: ArrayLike, weights: ArrayLike | None = None) -> float:
    """Return the AUC of pooled linear discriminants from each sub-ensemble's d' alone."""
    d = np.maximum(np.abs(finite_array(d_primes, "d_primes", 1)), 1e-100)
    return pooled_auc(0 * d, d**2 / 2, d, np.ones_like(d) if weights is None else weights)
