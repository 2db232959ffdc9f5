"""Exact operating points, with no sampling and no use of the decision rule's code.

Along any line through data space, the difference of two risks is a sum of up to three
exponentials. Its roots cut the line into intervals of one decision each, whose probabilities are
differences of normal CDFs. That settles univariate data. For bivariate data one more integral,
across such lines, is done by adaptive quadrature.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from ..validation import Floats
from .criteria import PAIRS, Criteria
from .models import Model, Multivariate, Univariate

#: A normal distribution has less than 1e-18 of its mass beyond this many SDs.
_REACH = 9.0
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)


def exact_operating_point(model: Model, criteria: Criteria) -> Floats:
    """Return P[decided, true] for the ideal observer. A tie goes to the lowest-numbered class."""
    if isinstance(model, Univariate):
        thresholds, decisions = decision_regions(model, criteria)
        means, sds = np.append(model.means, 0), np.sqrt(np.append(model.variances, 1))
        edges = np.concatenate([[-np.inf], thresholds, [np.inf]])
        masses = np.diff(special.ndtr((edges[:, None] - means) / sds), axis=0)
        return np.eye(3)[decisions - 1].T @ masses
    if isinstance(model, Multivariate):
        model = model.reduced()
    return _bivariate(model.means, criteria)


def _excesses(criteria: Criteria, classes: Floats) -> Floats:
    """For each pair, the weights on the densities in the second risk minus the first.

    Classes with the same parameters are gathered into one, so that they cancel exactly.
    """
    costs = criteria.costs / criteria.costs.max()
    excess = np.array([costs[second] - costs[first] for first, second in PAIRS])
    gather = np.eye(3)[(classes[:, None] == classes).all(axis=2).argmax(axis=1)]
    gathered = excess @ gather
    return np.where(np.abs(gathered) > 1e-13 * np.abs(excess) @ gather, gathered, 0)


def _choose(first_wins: list[np.ndarray]) -> np.ndarray:
    """Return the decision, from 0, given who wins 1 vs 2, 1 vs 3 and 2 vs 3."""
    return np.where(first_wins[0] & first_wins[1], 0, np.where(first_wins[2], 1, 2))
