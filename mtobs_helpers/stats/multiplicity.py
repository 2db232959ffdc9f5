"""What it costs to make many comparisons, or to pick the best of many estimates."""

import numpy as np
from numpy.typing import ArrayLike

from ..validation import Floats

#: The number of simulated repeats of a study.
_REPEATS = 4000


def holm(p_values: ArrayLike) -> Floats:
    """Adjust p-values so that the chance of any false finding among them is what each one says.

    The k-th smallest of n is multiplied by n - k + 1, and none may fall below a smaller one
    (Holm 1979).
    """
    p_values = np.asarray(p_values, dtype=float)
    order = np.argsort(p_values)
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(p_values), 0, -1))
    return np.minimum(adjusted, 1)


def optimism(values: ArrayLike, covariance: ArrayLike) -> float:
    """Estimate by how much the highest value is too high for having been picked as the highest.

    It is the mean error of the winner, in simulated repeats of the study.
    """
    errors = _normal_errors(covariance)
    winners = (np.asarray(values)[:, None] + errors).argmax(axis=0)
    return float(errors[winners, np.arange(_REPEATS)].mean())


def win_shares(values: ArrayLike, covariance: ArrayLike) -> Floats:
    """Return the share of simulated repeats in which each value is the highest. Ties are split."""
    repeats = np.asarray(values)[:, None] + _normal_errors(covariance)
    top = repeats >= repeats.max(axis=0) - 1e-7
    return (top / top.sum(axis=0)).mean(axis=1)


def _normal_errors(covariance: ArrayLike) -> Floats:
    """Draw errors in mirrored pairs, the same ones every time, shape (values, repeats)."""
    variances, axes = np.linalg.eigh(np.asarray(covariance, dtype=float))
    root = (axes * np.sqrt(np.maximum(variances, 0))) @ axes.T
    errors = root @ np.random.default_rng(0).standard_normal((len(root), _REPEATS // 2))
    return np.hstack([errors, -errors])
