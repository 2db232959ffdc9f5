"""One system's detectability as a function of dose."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike

from ...metrics.estimate import Z_95, Estimate
from ...validation import Floats, positive_array
from .fitting import Fit
from .points import Result, read_points, require_alike

#: A slope's interval is followed this far from the estimate, and is infinite if it goes further.
_LARGEST_SLOPE_ERROR = 3.0


@dataclass(frozen=True, eq=False, repr=False)
class DoseCurve:
    """A system's d' at each measured dose, and a smooth curve. `dose_curve` returns it.

    Attributes
    ----------
    doses : ndarray of shape (doses,)
        The measured doses, rising.
    basis : {"fully trained", "held out", "fixed scores"}
        The kind of AUC from which d' comes.
    """

    doses: Floats
    basis: str
    _fit: Fit

    @property
    def has_slope(self) -> bool:
        """Whether there are several doses and a signal. Unlike `slope`, it takes no further fit."""
        return len(self.doses) > 1 and self._fit.shows_signal(slice(None))

    @cached_property
    def slope(self) -> Estimate | None:
        """The mean slope of log d' against log dose, from the lowest dose to the highest.

        It is 0.5 for a linear system with only quantum noise. An end of its interval can be
        infinite. It is None if `trend` is "one dose" or "no signal".
        """
        return _slope(self._fit) if self.has_slope else None

    @property
    def trend(self) -> Literal["rising", "falling", "flat", "no signal", "one dose"]:
        """How d' goes with dose: "rising", "falling", "flat", "no signal" or "one dose".

        "flat" means that the slope's interval holds zero, and "no signal" that d' cannot be told
        from zero.
        """
        if self.slope is None:
            return "one dose" if self._fit.shows_signal(slice(None)) else "no signal"
        if self.slope.covers(0):
            return "flat"
        return "rising" if self.slope.low > 0 else "falling"

    @cached_property
    def bent(self) -> bool:
        """Whether the data show that the curve is not a power law."""
        return self.has_slope and _is_bent(self._fit)

    def __repr__(self) -> str:
        if self.trend == "no signal":
            return "d' cannot be told from zero"
        if self.slope is None:
            return f"d' {self._fit.points[0].d_prime} at the only dose, {self.doses[0]:g}"
        verb = {"rising": "rises", "falling": "falls", "flat": "shows no clear change"}[self.trend]
        bend = ", and not as a power law" if self.bent else ""
        return f"d' {verb} with dose{bend}: log-log slope {self.slope}"

    def at(self, doses: ArrayLike) -> Floats:
        """Return the fitted d'.

        Parameters
        ----------
        doses : array_like
            Doses within the measured range. Any other is refused.

        Returns
        -------
        ndarray
            Of the same shape as `doses`.
        """
        doses = positive_array(doses, "doses")
        lowest, highest = self.doses[[0, -1]]
        outside = (doses < lowest * (1 - 1e-9)) | (doses > highest * (1 + 1e-9))
        if outside.any():
            raise ValueError(
                f"dose {doses[outside][0]:g} is outside the measured range, {lowest:g} to "
                f"{highest:g}, and the curve is not extrapolated; measure at that dose"
            )
        return np.exp(self._fit.splines[0].weights(np.log(doses)) @ self._fit.log_d_primes)

    def table(self) -> pd.DataFrame:
        """Return a row for each measured dose.

        Returns
        -------
        pandas.DataFrame
            `dose`; that condition's own `d_prime`, `d_prime_low`, `d_prime_high`, `auc`, `auc_low`
            and `auc_high`; and the curve's `fitted_d_prime`. An AUC of 1 from scores has an
            infinite d', and one below 0.5 a negative d'.
        """
        rows = []
        for point in self._fit.points:
            row = {"dose": point.dose}
            for name, each in (("d_prime", point.d_prime), ("auc", point.auc)):
                row |= {name: each.value, f"{name}_low": each.low, f"{name}_high": each.high}
            rows.append(row)
        return pd.DataFrame(rows).assign(fitted_d_prime=self.at(self.doses))


def dose_curve(
    results: Mapping[float, Result], *, subensemble: Hashable | None = None
) -> DoseCurve:
    """Fit a system's d' against dose.

    The curve is a power law of any slope, which bends as far as the data demand.

    Parameters
    ----------
    results : mapping of float to FullyTrained or StrategyComparison
        The system's result at each dose, in any unit that is proportional to dose. They are all
        from `fully_trained`, or all from one `sweep`, and are paired by the cases that they share.
    subensemble : label, optional
        Follow this sub-ensemble, such as one lesion. By default the pooled AUC is followed.

    Returns
    -------
    DoseCurve

    Examples
    --------
    >>> import mtobs_helpers as mt
    >>> results = {
    ...     dose: mt.fully_trained(mt.ring_mixture([0.2 * dose**0.5]).sample(200, rng=dose))
    ...     for dose in (25, 50, 100)
    ... }
    >>> curve = mt.dose_curve(results)
    >>> curve.trend, curve.slope.covers(0.5)
    ('rising', True)
    """
    points = read_points(results, subensemble, "results")
    require_alike(points)
    return DoseCurve(np.array([point.dose for point in points]), points[0].basis, Fit(points))


def _slope(fit: Fit) -> Estimate:
    """Estimate the slope of log d' against log dose, from the lowest dose to the highest."""
    knots = fit.splines[0].knots
    weights = np.zeros(len(knots))
    weights[[0, -1]] = np.array([-1, 1]) / (knots[-1] - knots[0])
    value = float(weights @ fit.log_d_primes)

    def end(side: int) -> float:
        def beyond(distance: float) -> float:
            return (
                abs(fit.test_statistic(weights, value + side * distance)) - 1 if distance else -1.0
            )

        for near, far in pairwise(_LARGEST_SLOPE_ERROR * np.array([0, 0.1, 0.3, 1])):
            if beyond(far) > 0:
                return value + side * scipy.optimize.brentq(beyond, near, far, xtol=1e-4)
        return side * np.inf

    low, high = end(-1), end(1)
    return Estimate(value, (high - low) / (2 * Z_95), low, high)


def _is_bent(fit: Fit) -> bool:
    """Test each inner dose against the straight line between the outer two."""
    knots = fit.splines[0].knots
    for inner in range(1, len(knots) - 1):
        share = (knots[inner] - knots[0]) / (knots[-1] - knots[0])
        weights = np.zeros(len(knots))
        weights[[0, inner, -1]] = share - 1, 1, -share
        if abs(fit.test_statistic(weights)) > 1:
            return True
    return False
