"""Exact operating points. Nothing is sampled, and the Monte Carlo route's code is not used.

On a line through data space the difference of two risks is a weighted sum of normal densities.
Its roots cut the line into intervals of one decision each, whose probabilities are differences of
normal CDFs. Bivariate data need one more integral, across such lines.
"""

from typing import get_args

import numpy as np
from scipy import special

from ..validation import Floats, Ints, Mask, require_type
from .criteria import PAIRS, Criteria
from .models import Model, Multivariate, Univariate
from .roots import Term, scaled_sum, sign_changes, turning_points

#: A normal distribution has about 1e-19 of its mass beyond this many SDs.
_TAIL_SDS = 9.0
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)
#: Panel edges on either side of a place where the integrand may be sharp.
_GRADING = np.outer([-1, 1], 2.5 ** -np.arange(23.0)).ravel()


def exact_operating_point(model: Model, criteria: Criteria) -> Floats:
    """Return the ideal observer's decision probabilities, computed without sampling.

    Parameters
    ----------
    model : Univariate, Bivariate or Multivariate
        The three classes.
    criteria : Criteria
        The decision criteria. A tie goes to the lowest-numbered class.

    Returns
    -------
    ndarray of shape (3, 3)
        The probability of each decision in each class, indexed [decided, true].

    References
    ----------
    Edwards (2013), Validation of Monte Carlo estimates of three-class ideal observer operating
    points for normal data, Acad. Radiol. 20.

    Examples
    --------
    With equal criteria the thresholds are -1 and 1, so 68% of class 3 is called class 3.

    >>> from mtobs_helpers import threeclass
    >>> model = threeclass.Univariate(means=(-2, 2), variances=(1, 1))
    >>> criteria = threeclass.Criteria(1, 1, 1, 1, 1, 1)
    >>> threeclass.exact_operating_point(model, criteria).round(3)
    array([[0.841, 0.001, 0.159],
           [0.001, 0.841, 0.159],
           [0.157, 0.157, 0.683]])
    """
    require_type(model, get_args(Model), "model")
    require_type(criteria, Criteria, "criteria")
    if isinstance(model, Univariate):
        return _univariate_point(model, criteria)
    if isinstance(model, Multivariate):
        model = model.reduced()
    first, second, _ = model.means
    area = abs(first[0] * second[1] - first[1] * second[0])
    if area == 0:  # collinear means: only the coordinate along their line matters
        line = first if np.hypot(*first) >= np.hypot(*second) else second
        if line.any():
            line = line / np.hypot(*line)
        along = Univariate((first @ line, second @ line), variances=(1, 1))
        return _univariate_point(along, criteria)
    # Turn the plane so that mean 1 lies on the u axis, and mean 2 above it.
    length = np.hypot(*first)
    means = np.array([[length, 0], [first @ second / length, area / length], [0, 0]])
    return _bivariate_point(means, _risk_weights(criteria, means))


def decision_regions(model: Univariate, criteria: Criteria) -> tuple[Floats, Ints]:
    """Find the stretches of the line in which the ideal observer makes each decision.

    Parameters
    ----------
    model : Univariate
        The three classes.
    criteria : Criteria
        The decision criteria.

    Returns
    -------
    thresholds : ndarray of shape (n,)
        Where the decision changes, rising. Any beyond 9 SDs of all the classes are left out.
    decisions : ndarray of int, shape (n + 1,)
        The class decided before, between and after them: 1, 2 or 3.
    """
    require_type(model, Univariate, "model")
    require_type(criteria, Criteria, "criteria")
    means, sds = _means_and_sds(model)
    low, high = (means - _TAIL_SDS * sds).min(), (means + _TAIL_SDS * sds).max()
    excesses = _risk_weights(criteria, np.column_stack([means, sds]))
    risk_differences = [_terms(excess, -np.log(sds), means, sds) for excess in excesses]
    cuts = [low, high]
    for terms in risk_differences:
        cuts += sign_changes(terms, turning_points(terms, low, high))
    edges = np.unique(cuts)
    middles = (edges[1:] + edges[:-1]) / 2
    first_wins = [[scaled_sum(terms, x) >= 0 for x in middles] for terms in risk_differences]
    decisions = _choose(np.array(first_wins))
    changes = np.flatnonzero(np.diff(decisions)) + 1
    return edges[changes], decisions[np.append(0, changes)] + 1


def _univariate_point(model: Univariate, criteria: Criteria) -> Floats:
    """Add up each class's probability in the stretches of each decision."""
    thresholds, decisions = decision_regions(model, criteria)
    means, sds = _means_and_sds(model)
    edges = np.concatenate([[-np.inf], thresholds, [np.inf]])
    masses = np.diff(special.ndtr((edges[:, None] - means) / sds), axis=0)
    is_decided = np.eye(3)[decisions - 1]
    return np.clip(is_decided.T @ masses, 0, 1)


def _means_and_sds(model: Univariate) -> tuple[Floats, Floats]:
    """Return the means and the SDs of all three classes."""
    return np.append(model.means, 0), np.sqrt(np.append(model.variances, 1))


def _risk_weights(criteria: Criteria, classes: Floats) -> Floats:
    """Return the densities' weights in the second risk minus the first, for each of `PAIRS`.

    Classes with the same parameters are gathered into one, so that they can cancel exactly.
    """
    costs = criteria.costs
    excess = np.array([costs[second] - costs[first] for first, second in PAIRS])
    identical = (classes[:, None] == classes).all(axis=2)
    gather = np.eye(3)[identical.argmax(axis=1)]  # takes each class to the first that equals it
    gathered = excess @ gather
    return np.where(np.abs(gathered) > 1e-13 * np.abs(excess) @ gather, gathered, 0)


def _terms(excess: Floats, logs: Floats, means: Floats, sds: Floats) -> list[Term]:
    """Return a difference of risks as a sum of normal terms, whose heights have these `logs`.

    Class 2 comes first: turning points are then those of a boundary in `_thresholds`.
    """
    terms = []
    for i in (1, 0, 2):
        if excess[i] != 0:
            term = Term(
                sign=float(np.sign(excess[i])),
                log_height=float(np.log(abs(excess[i])) + logs[i]),
                mean=float(means[i]),
                sd=float(sds[i]),
            )
            terms.append(term)
    return terms


def _choose(first_wins: Mask) -> Ints:
    """Return the decision, from 0, given whether the first class wins each of `PAIRS`."""
    return np.where(first_wins[0] & first_wins[1], 0, np.where(first_wins[2], 1, 2))


def _quadrature(means: Floats, excesses: Floats) -> tuple[Floats, Floats]:
    """Return Gauss-Legendre nodes and weights in u, on panels that shrink towards sharp places."""
    low, high = means[:, 0].min() - _TAIL_SDS, means[:, 0].max() + _TAIL_SDS
    sharp = []
    for excess in excesses:  # where a boundary turns, or passes a class's centre line
        for v in (0, means[1, 1]):
            terms = _terms(excess, -((v - means[:, 1]) ** 2) / 2, means[:, 0], np.ones(3))
            turns = turning_points(terms, low, high)
            sharp += [*turns, *sign_changes(terms, turns)]
    # Where a boundary bends or runs off to infinity, and where all three meet.
    scaled = [excess / (np.abs(excess).max() or 1) for excess in excesses]
    meeting = np.cross(scaled[0], scaled[1])
    for top, bottom in [*excesses[:, [2, 0]], meeting[[0, 2]]]:
        if top != 0 and bottom != 0:
            log_ratio_1 = np.log(abs(top)) - np.log(abs(bottom))
            sharp.append(log_ratio_1 / means[0, 0] + means[0, 0] / 2)
    inner = np.unique([u for u in sharp if low < u < high])
    even = means[:, :1].round() + np.arange(-_TAIL_SDS, _TAIL_SDS + 0.5, 0.5)
    graded = inner[:, None] + _GRADING
    edges = np.unique(np.concatenate([even.ravel(), inner, graded.ravel()]))
    half_widths = np.diff(edges)[:, None] / 2
    nodes = edges[:-1, None] + half_widths * (1 + _NODES)
    return nodes.ravel(), (half_widths * _WEIGHTS).ravel()


def _thresholds(log_ratio_1: Floats, excess: Floats) -> tuple[Floats, Mask]:
    """Return the log LR2 at which a pair's winner changes, and whether the first wins below it."""
    # The risks differ by excess[1] LR2 + rest, where rest = excess[0] LR1 + excess[2].
    with np.errstate(divide="ignore"):
        logs = np.log(np.abs(excess))
        one, three = logs[0] + log_ratio_1, logs[2]
        top = np.maximum(one, three) if excess[[0, 2]].any() else np.zeros_like(log_ratio_1)
        rest = np.sign(excess[0]) * np.exp(one - top) + np.sign(excess[2]) * np.exp(three - top)
        size = np.log(np.abs(rest)) + top
    changes = rest * np.sign(excess[1]) < 0
    threshold = np.subtract(size, logs[1], out=np.full_like(size, np.inf), where=changes)
    return threshold, np.where(rest == 0, excess[1] >= 0, rest > 0)


def _bivariate_point(means: Floats, excesses: Floats) -> Floats:
    """Integrate over u, the coordinate along mean 1. At fixed u only LR2 varies, rising with v."""
    u, weights = _quadrature(means, excesses)
    (a, _), (b, c), _ = means
    log_ratio_1 = a * (u - a / 2)
    thresholds = np.empty((len(PAIRS), len(u)))
    wins_below = np.empty((len(PAIRS), len(u)), bool)
    for pair, excess in enumerate(excesses):
        thresholds[pair], wins_below[pair] = _thresholds(log_ratio_1, excess)
    # The three thresholds cut each line into four stretches. Past its own, a pair's winner changes.
    rank = thresholds.argsort(axis=0).argsort(axis=0)
    is_past = np.arange(4)[:, None] > rank[:, None]  # shape (pairs, stretches, nodes)
    decisions = _choose(wins_below[:, None] != is_past)
    # Solve log LR2 = b (u - b / 2) + c (v - c / 2) for v.
    v = (np.sort(thresholds, axis=0) - b * (u - b / 2)) / c + c / 2
    point = np.empty((3, 3))
    for true, (mean_u, mean_v) in enumerate(means):
        masses = np.diff(special.ndtr(v - mean_v), axis=0, prepend=0, append=1)
        density = weights * np.exp(-((u - mean_u) ** 2) / 2)
        point[:, true] = np.bincount(decisions.ravel(), (masses * density).ravel(), minlength=3)
    return np.clip(point / np.sqrt(2 * np.pi), 0, 1)
