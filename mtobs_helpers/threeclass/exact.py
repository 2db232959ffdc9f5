"""Exact operating points. Nothing is sampled, and the Monte Carlo route's code is not used.

On a line through data space the difference of two risks is a weighted sum of normal densities.
Its roots cut the line into intervals of one decision each, whose probabilities are differences of
normal CDFs. Bivariate data need one more integral, across such lines.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from ..validation import Floats, Ints
from .criteria import PAIRS, Criteria
from .models import Model, Multivariate, Univariate
from .roots import Term, scaled_sum, sign_changes, turning_points

#: A normal distribution has about 1e-19 of its mass beyond this many SDs.
_REACH = 9.0
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)
#: Panel edges on either side of a place where the integrand may be sharp.
_GRADING = np.outer([-1, 1], 2.5 ** -np.arange(23.0)).ravel()


def exact_operating_point(model: Model, criteria: Criteria) -> Floats:
    """Return P[decided, true] for the ideal observer. A tie goes to the lowest-numbered class."""
    if isinstance(model, Univariate):
        thresholds, decisions = decision_regions(model, criteria)
        means, sds = _moments(model)
        edges = np.concatenate([[-np.inf], thresholds, [np.inf]])
        masses = np.diff(special.ndtr((edges[:, None] - means) / sds), axis=0)
        return np.clip(np.eye(3)[decisions - 1].T @ masses, 0, 1)
    first, second, _ = (model.reduced() if isinstance(model, Multivariate) else model).means
    area = abs(first[0] * second[1] - first[1] * second[0])
    if area == 0:  # collinear means: only the coordinate along their line matters
        line = max(first, second, key=lambda mean: np.hypot(*mean))
        line = line / (np.hypot(*line) or 1)
        return exact_operating_point(Univariate((first @ line, second @ line), (1, 1)), criteria)
    length = np.hypot(*first)
    means = np.array([[length, 0], [first @ second / length, area / length], [0, 0]])
    return _in_the_plane(means, _excesses(criteria, means))


def decision_regions(model: Univariate, criteria: Criteria) -> tuple[Floats, Ints]:
    """Return the rising thresholds on x, and the class decided before, between and after them.

    Thresholds more than 9 SDs beyond every class are left out.
    """
    means, sds = _moments(model)
    low, high = (means - _REACH * sds).min(), (means + _REACH * sds).max()
    excesses = _excesses(criteria, np.column_stack([means, sds]))
    sums = [_terms(excess, -np.log(sds), means, sds) for excess in excesses]
    cuts = [x for terms in sums for x in sign_changes(terms, turning_points(terms, low, high))]
    edges = np.unique([low, high, *cuts])
    middles = (edges[1:] + edges[:-1]) / 2
    decisions = _choose(np.array([[scaled_sum(s, x) >= 0 for x in middles] for s in sums]))
    changes = np.flatnonzero(np.diff(decisions)) + 1
    return edges[changes], decisions[np.append(0, changes)] + 1


def _moments(model: Univariate) -> tuple[Floats, Floats]:
    return np.append(model.means, 0), np.sqrt(np.append(model.variances, 1))


def _excesses(criteria: Criteria, classes: Floats) -> Floats:
    """For each pair of decisions, the densities' weights in the second risk minus the first.

    Classes with the same parameters are gathered into one, so that they can cancel exactly.
    """
    costs = criteria.costs
    excess = np.array([costs[second] - costs[first] for first, second in PAIRS])
    gather = np.eye(3)[(classes[:, None] == classes).all(axis=2).argmax(axis=1)]
    gathered = excess @ gather
    return np.where(np.abs(gathered) > 1e-13 * np.abs(excess) @ gather, gathered, 0)


def _terms(excess: Floats, logs: Floats, means: Floats, sds: Floats) -> list[Term]:
    """Class 2 comes first: turning points are then those of a boundary in `_thresholds`."""
    return [
        Term(*map(float, (np.sign(excess[i]), np.log(abs(excess[i])) + logs[i], means[i], sds[i])))
        for i in (1, 0, 2)
        if excess[i] != 0
    ]


def _choose(first_wins: Sequence[Any] | np.ndarray) -> Ints:
    """Return the decision, from 0, given whether the first class wins each of `PAIRS`."""
    return np.where(first_wins[0] & first_wins[1], 0, np.where(first_wins[2], 1, 2))


def _quadrature(means: Floats, excesses: Floats) -> tuple[Floats, Floats]:
    """Gauss-Legendre nodes and weights in u, on panels that shrink towards every sharp place."""
    low, high = means[:, 0].min() - _REACH, means[:, 0].max() + _REACH
    sharp = []
    for excess in excesses:  # where a boundary turns, or passes a class's centre line
        for v in (0, means[1, 1]):
            terms = _terms(excess, -((v - means[:, 1]) ** 2) / 2, means[:, 0], np.ones(3))
            turns = turning_points(terms, low, high)
            sharp += [*turns, *sign_changes(terms, turns)]
    # Where a boundary bends or runs off to infinity, and where all three meet.
    meeting = np.cross(*(excess / (np.abs(excess).max() or 1) for excess in excesses[:2]))
    for top, bottom in [*excesses[:, [2, 0]], meeting[[0, 2]]]:
        if top != 0 and bottom != 0:
            sharp.append((np.log(abs(top)) - np.log(abs(bottom))) / means[0, 0] + means[0, 0] / 2)
    inner = np.unique([u for u in sharp if low < u < high])
    even = means[:, :1].round() + np.arange(-_REACH, _REACH + 0.5, 0.5)
    edges = np.unique(np.concatenate([even.ravel(), inner, (inner[:, None] + _GRADING).ravel()]))
    half = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + half * (1 + _NODES)).ravel(), (half * _WEIGHTS).ravel()


def _thresholds(log_ratio_1: Floats, excess: Floats) -> tuple[Floats, np.ndarray]:
    """Return the log LR2 at which a pair's winner changes, and whether the first wins below it."""
    with np.errstate(divide="ignore"):
        logs = np.log(np.abs(excess))
        one, three = logs[0] + log_ratio_1, logs[2]
        top = np.maximum(one, three) if excess[[0, 2]].any() else 0 * log_ratio_1
        rest = np.sign(excess[0]) * np.exp(one - top) + np.sign(excess[2]) * np.exp(three - top)
        size = np.log(np.abs(rest)) + top
    changes = rest * np.sign(excess[1]) < 0
    threshold = np.subtract(size, logs[1], out=np.full_like(size, np.inf), where=changes)
    return threshold, np.where(rest == 0, excess[1] >= 0, rest > 0)


def _in_the_plane(means: Floats, excesses: Floats) -> Floats:
    """Integrate over u, the coordinate along mean 1. At fixed u only LR2 varies, rising with v."""
    u, weights = _quadrature(means, excesses)
    (a, _), (b, c), _ = means
    thresholds, below = map(np.array, zip(*(_thresholds(a * (u - a / 2), e) for e in excesses)))
    rank = thresholds.argsort(axis=0).argsort(axis=0)
    decisions = _choose(below[:, None] ^ (np.arange(4)[:, None] > rank[:, None]))
    v = (np.sort(thresholds, axis=0) - b * (u - b / 2)) / c + c / 2
    point = np.empty((3, 3))
    for true, (mean_u, mean_v) in enumerate(means):
        masses = np.diff(special.ndtr(v - mean_v), axis=0, prepend=0, append=1)
        density = weights * np.exp(-((u - mean_u) ** 2) / 2)
        point[:, true] = np.bincount(decisions.ravel(), (masses * density).ravel(), minlength=3)
    return np.clip(point / np.sqrt(2 * np.pi), 0, 1)
