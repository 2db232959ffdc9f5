"""Estimates with 95% intervals, and how an AUC's standard error becomes one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from ..validation import Floats

Z_95 = float(special.ndtri(0.975))


@dataclass(frozen=True, repr=False)
class Estimate:
    """A value with its standard error and 95% confidence interval."""

    value: float
    se: float
    low: float
    high: float

    def __repr__(self) -> str:
        return f"{self.value:.3f} (95% CI {self.low:.3f} to {self.high:.3f})"

    def covers(self, truth: float) -> bool:
        """Say whether the interval contains `truth`."""
        return bool(self.low <= truth <= self.high)


@dataclass(frozen=True, repr=False)
class Difference(Estimate):
    """A difference of two estimates, with the two-sided p-value for no difference."""

    p_value: float

    def __repr__(self) -> str:
        p = "p < 0.001" if self.p_value < 0.001 else f"p = {self.p_value:.3f}"
        return f"{self.value:+.3f} (95% CI {self.low:+.3f} to {self.high:+.3f}, {p})"


def detectability(auc: ArrayLike) -> Floats:
    """Return the d' at which two normal classes of equal variance have this AUC."""
    return np.sqrt(2) * special.ndtri(auc)


def auc_from_detectability(d_prime: ArrayLike) -> Floats:
    """Return the AUC of two normal classes of equal variance that are `d_prime` SDs apart."""
    return special.ndtr(np.asarray(d_prime) / np.sqrt(2))


def auc_estimate(
    value: float, se: float, sizes: tuple[float, float], dof: float = np.inf
) -> Estimate:
    """Give an AUC a score interval, which stays in [0, 1] and has width even at 0 and 1.

    The interval holds every AUC that is within reach of `value` by its own standard error. How
    that error varies with the AUC is Hanley and McNeil's formula, made symmetric in the two class
    `sizes`, and scaled to equal `se` at `value`. When less than about one case is misranked, `se`
    says little, and the scale fades to that of the formula itself.
    """
    value = float(np.clip(value, 0, 1))

    def model(auc: float) -> float:
        shared = (sum(sizes) / 2 - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc))
        return auc * (1 - auc) * (1 + shared) / (sizes[0] * sizes[1])

    measured = se**2 / model(value) if 0 < value < 1 else 0.0
    fade = np.exp(-2 * min(sizes) * min(value, 1 - value))
    reach = special.stdtrit(dof, 0.975) ** 2 * (measured + fade * max(1 - measured, 0))

    def excess(auc: float) -> float:
        return (auc - value) ** 2 - reach * model(auc)

    def end(bound: float) -> float:
        start = value + (bound - value) * 1e-9
        return optimize.brentq(excess, start, bound) if excess(start) < 0 else value

    return Estimate(value, float(se), end(0.0), end(1.0))


def auc_difference(a: Estimate, b: Estimate, se: float, dof: float = np.inf) -> Difference:
    """Return a - b, given the standard error of that difference."""
    value, quantile = a.value - b.value, special.stdtrit(dof, 0.975)
    below = above = quantile * se
    if min(a.se, b.se) < 1e-12 and {a.value, b.value} & {0.0, 1.0}:
        # Perfect separation shows no spread, so combine the two intervals instead.
        below = np.hypot(a.value - a.low, b.high - b.value)
        above = np.hypot(a.high - a.value, b.value - b.low)
    towards_zero = below if value > 0 else above
    if abs(value) < 1e-12:
        p_value = 1.0
    elif towards_zero == 0:
        p_value = 0.0
    else:
        p_value = 2 * special.stdtr(dof, -quantile * abs(value) / towards_zero)
    low, high = np.clip([value - below, value + above], -1, 1).tolist()
    return Difference(value, float(se), low, high, float(p_value))
