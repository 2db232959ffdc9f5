"""Confidence curves: a d' at every level of confidence, and the difference of two of them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from ...metrics.estimate import Difference, auc_from_detectability, detectability
from ...validation import Floats
from .departures import NON_NORMAL
from .influence import Correlation
from .law import REACH
from .separation import Separation

#: Curves are continued in a straight line out to this deviate.
FAR = 40.0
#: The deviate of d' = 0 that one study in twenty exceeds when there is no signal.
UNLUCKY = 1.645
_BEYOND = np.geomspace(0.5, FAR, 12)
_ANGLES = np.linspace(0, 2 * np.pi, 720, endpoint=False)


@dataclass(frozen=True, eq=False)
class Curve:
    """For each d'^2, by how many standard errors it lies above what the data show."""

    #: Rising, from the deviate of the smallest d'.
    deviates: Floats
    squares: Floats
    #: The degrees of freedom of the t distribution by which the deviates are judged.
    dof: float

    def at(self, deviates: ArrayLike) -> Floats:
        """Return the d' at these deviates."""
        return np.sqrt(np.interp(np.asarray(deviates, float), self.deviates, self.squares))

    def deviate(self, d_prime: ArrayLike) -> Floats:
        """Return the deviate of each d'."""
        return np.interp(np.square(d_prime), self.squares, self.deviates)

    def scaled(self, factor: float) -> "Curve":
        """Return the curve of a d' that is `factor` times this one."""
        return Curve(self.deviates, factor**2 * self.squares, self.dof)

    def limit(self, deviates: ArrayLike) -> Floats:
        """Return confidence limits for d' at these deviates.

        Classes that are closer than noise alone leaves them in 19 studies of 20 count as just that
        close. Otherwise an unlucky study would claim that d' is 0 with no doubt at all.
        """
        return self.at(np.asarray(deviates) + max(self.deviates[0] - UNLUCKY, 0))

    def interval(self) -> Floats:
        """Return the lower limit, the median-unbiased value and the upper limit of d'."""
        quantile = special.stdtrit(self.dof, 0.975)
        return self.limit([-quantile, 0, quantile])


def rising(deviates: Floats, squares: Floats, dof: float) -> Curve:
    """Make a curve of points in order of d', dropping those that add nothing."""
    kept = np.diff(np.maximum.accumulate(deviates), prepend=-np.inf) > 1e-9
    return Curve(deviates[kept], squares[kept], dof)


def trace(measured: Separation) -> Curve:
    """Invert the law of a sub-ensemble's distance, by refining a table of it."""
    law = measured.law
    numerator = measured.observed * law.shrinkage
    rough_value = np.sqrt(max(numerator - law.floor, 0))
    rough_se = np.sqrt(law.along + (numerator + law.floor) / (2 * law.dof))
    d_primes = np.append(0, rough_value + rough_se * np.linspace(-8, 12, 41))
    squares = np.unique(np.maximum(d_primes, 0)) ** 2
    deviates = law.deviate(measured.observed, squares)

    # Add points evenly, and then twice more where the interval will be read.
    quantile = special.stdtrit(measured.dof, 0.975)
    wanted = np.array([-quantile, 0, quantile]) + max(deviates[0] - UNLUCKY, 0)
    for levels in (np.append(wanted, np.linspace(-3, 3, 16)), wanted, wanted):
        more = np.interp(levels, deviates, squares)
        squares, first = np.unique(np.append(squares, more), return_index=True)
        deviates = np.append(deviates, law.deviate(measured.observed, more))[first]

    curve = _continued(deviates, measured.shape * np.sqrt(squares), rough_se, measured.dof)
    if NON_NORMAL in measured.allowances:
        return _allow_for_unseen(curve, min(measured.images))
    return curve


def _continued(deviates: Floats, d_primes: Floats, step: float, dof: float) -> Curve:
    """Replace the ends that lie beyond the law's reach by straight lines."""
    inside = np.abs(deviates) < REACH - 0.5
    if not inside.any():  # the class means coincide
        deviates, d_primes = np.array([REACH]), np.zeros(1)
    else:
        deviates, d_primes = deviates[inside], d_primes[inside]
    if d_primes[0] > 0:
        below = np.linspace(0, d_primes[0], 12, endpoint=False)
        deviates = np.append(deviates[0] + (below - d_primes[0]) / step, deviates)
        d_primes = np.append(below, d_primes)
    deviates = np.append(deviates, deviates[-1] + _BEYOND)
    d_primes = np.append(d_primes, d_primes[-1] + step * _BEYOND)
    return rising(deviates, d_primes**2, dof)


def _allow_for_unseen(curve: Curve, images: int) -> Curve:
    """Lower the limits by the outliers that a class of this many images could have missed.

    Near an AUC of 1 it is rare outliers that are misranked. A sample with none still allows them a
    share of about z^2 / images at the deviate z, as in Wilson's interval, and half are misranked.
    """
    deviates = np.union1d(curve.deviates, np.linspace(min(curve.deviates[0], 0), 0, 30))
    deviates = deviates[deviates >= curve.deviates[0]]
    lowest = auc_from_detectability(curve.at(0)) - deviates**2 / (2 * images + 4 * deviates**2)
    ceiling = np.where(deviates < 0, detectability(np.clip(lowest, 0.5, 1)), np.inf)
    squares = np.minimum(curve.at(deviates), ceiling) ** 2
    start = np.flatnonzero(squares == 0)[-1]
    return Curve(deviates[start:], squares[start:], curve.dof)


def welch_dof(*curves: Curve) -> float:
    """Return the degrees of freedom of the sum of the curves' variances, by Welch's rule."""
    variances = np.array([np.ptp(curve.limit([-1, 1])) ** 2 for curve in curves]) + 1e-24
    doubt = variances**2 @ [1 / curve.dof for curve in curves]
    return float(variances.sum() ** 2 / doubt) if doubt else np.inf


def difference(
    a: Curve, b: Curve, correlation: Correlation, scale: Callable[[Floats], Floats]
) -> Difference:
    """Return scale(a's d') - scale(b's d'), given the correlation of the two curves' deviates.

    The limits are the extremes of the difference over an ellipse of the two deviates. The p-value
    belongs to the radius at which that ellipse first reaches equal d', whatever the `scale`.
    """
    turn = np.arccos(correlation.value) / 2
    dof = 1 / max(1 / correlation.dof, 1 / welch_dof(a, b), 1e-12)
    first, second = np.cos(_ANGLES + turn), np.cos(_ANGLES - turn)

    def d_primes(radius: float) -> tuple[Floats, Floats]:
        return a.limit(radius * first), b.limit(radius * second)

    ours, theirs = a.limit(0), b.limit(0)
    sign = np.sign(ours - theirs)

    def clearance(radius: float) -> float:
        # The margin makes a tie, such as that of two d' of zero, count as a crossing.
        return float((sign * np.subtract(*d_primes(radius))).min() - 1e-9 * (1 + ours))

    if clearance(0) <= 0:
        radius = 0.0
    elif clearance(FAR) > 0:
        radius = FAR
    else:
        radius = optimize.brentq(clearance, 0, FAR, xtol=1e-8)
    quantile = special.stdtrit(dof, 0.975)
    value = float(scale(ours) - scale(theirs))
    around = np.subtract(*map(scale, d_primes(quantile)))
    low, high = float(min(around.min(), value)), float(max(around.max(), value))
    p_value = float(2 * special.stdtr(dof, -radius))
    return Difference(value, float((high - low) / (2 * quantile)), low, high, p_value)
