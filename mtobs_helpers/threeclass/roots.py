"""All the sign changes of a weighted sum of up to three normal densities on a line.

Divide the sum by one of its terms to get c + A exp(a) + B exp(b), with a and b quadratic. Its slope
vanishes where a - b + log|A a'| - log|B b'| does, and the slope of that vanishes at the roots of a
cubic. Working back, each set of points separates the next, so no root is missed, however narrow.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise

from numpy.polynomial import Polynomial
from scipy import optimize


@dataclass(frozen=True)
class Term:
    """sign * exp(log_height - (x - mean)^2 / (2 sd^2))"""

    sign: float
    log_height: float
    mean: float
    sd: float

    def log(self, x: float) -> float:
        """Return the log of the term's size."""
        return self.log_height - ((x - self.mean) / self.sd) ** 2 / 2

    def slope(self, x: float) -> float:
        """Return the derivative of `log`."""
        return (self.mean - x) / self.sd**2


def scaled_sum(terms: list[Term], x: float, factors: Iterable[float] = (1, 1, 1)) -> float:
    """Return the sum divided by its largest term, which keeps its sign and cannot underflow."""
    logs = [term.log(x) for term in terms]
    return sum(f * t.sign * math.exp(log - max(logs)) for f, t, log in zip(factors, terms, logs))


def _roots(
    function: Callable[[float], float], points: list[float], tolerance: float
) -> list[float]:
    """Return the roots of a function that has at most one between neighbouring points."""
    values = [(x, function(x)) for x in sorted(points)]
    return [x for x, value in values if value == 0] + [
        optimize.brentq(function, a, b, xtol=tolerance, maxiter=500)
        for (a, at_a), (b, at_b) in pairwise(values)
        if min(at_a, at_b) < 0 < max(at_a, at_b)
    ]


def turning_points(terms: list[Term], low: float, high: float) -> list[float]:
    """Return points from `low` to `high` between which the sum changes sign at most once."""
    if len(terms) < 2:
        return [low, high]
    reference, *others = terms
    narrow = min(terms, key=lambda term: term.sd)  # its units keep the polynomials well scaled
    slopes = [
        Polynomial([narrow.sd * (t.slope(narrow.mean) - reference.slope(narrow.mean)),
                    (narrow.sd / reference.sd) ** 2 - (narrow.sd / t.sd) ** 2])
        for t in others
    ]  # fmt: skip
    if len(others) == 2 and len({term.sd for term in terms}) > 1:
        a, b = slopes
        slopes.append((a - b) * a * b + a.deriv() * b - b.deriv() * a)
    roots = [narrow.mean + narrow.sd * z.real for p in slopes for z in p.trim().roots().tolist()]
    points = [low, high, *(x for x in roots if low < x < high)]

    def slope(x: float) -> float:
        return scaled_sum(others, x, [term.slope(x) - reference.slope(x) for term in others])

    return points + _roots(slope, points, 1e-13 * narrow.sd)


def sign_changes(terms: list[Term], separators: list[float]) -> list[float]:
    """Return the roots of the sum, given its `turning_points`."""
    if len(terms) < 2:
        return []
    return _roots(lambda x: scaled_sum(terms, x), separators, 1e-13 * min(t.sd for t in terms))
