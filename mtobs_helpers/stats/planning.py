"""How many cases a study needs, judged from a pilot."""

import bisect
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ..ensemble import Ensemble
from ..metrics.estimate import Estimate, auc_from_detectability, detectability
from ..observers.heldout import score_ensemble
from ..progress import showing
from ..validation import Floats, Seed, finite_array
from .strategies import compare_strategies
from .trained.distribution import MOST_DOF
from .trained.fit import fit_ensemble
from .trained.forecast import LARGEST_D_PRIME, Forecast, forecast
from .trained.requirements import NotApplicableError
from .trained.result import fully_trained

MEASURES = ("held_out", "fully_trained")
#: A plan is this upper confidence limit of the need, so that most plans are enough (Browne 1995).
ASSURANCE = 0.8
MOST_CASES = 10**12


@dataclass(frozen=True, repr=False)
class Plan:
    """The cases for an interval of a given width. `plan_cases` returns it.

    Attributes
    ----------
    cases : int
        The number to plan for, in cases like the pilot's. It aims to suffice four times in five.
    width : float
        The wanted width of the AUC's 95% interval, from end to end.
    pilot_cases : int
        The cases that the pilot has.
    pilot : Estimate
        The pilot's own AUC.
    low, high : int
        The range of the need that the pilot leaves open, with about 95% confidence.
    """

    cases: int
    width: float
    pilot_cases: int
    pilot: Estimate
    low: int
    high: int

    def __repr__(self) -> str:
        return (
            f"{self.cases} cases (range {self.low} to {self.high}) for an interval "
            f"{self.width:g} wide; the pilot's {self.pilot_cases} gave {self.pilot}"
        )


@dataclass(frozen=True, repr=False)
class ComparisonPlan:
    """The cases with which to detect a difference. `plan_comparison` returns it.

    Attributes
    ----------
    cases : int
        The number to plan for in each condition. It aims to suffice four times in five.
    low, high : int
        The range of the need that the pilot leaves open, with about 95% confidence.
    difference : float
        The difference in AUC that is to be detected.
    power : float
        The wanted chance that it gives a two-sided p-value below 0.05.
    correlation : float
        The correlation between the two conditions' estimates that the plan assumes.
    """

    cases: int
    low: int
    high: int
    difference: float
    power: float
    correlation: float

    def __repr__(self) -> str:
        return (
            f"{self.cases} cases (range {self.low} to {self.high}) in each condition to detect a "
            f"difference of {self.difference:g} in AUC with a power of {self.power:.0%}"
        )


@showing(None)
def plan_cases(
    pilot: Ensemble,
    width: float,
    *,
    strategy: str = "pooled",
    measure: str = "held_out",
    rng: Seed = 0,
) -> Plan:
    """Find the number of cases that gives an AUC's 95% interval a stated width.

    A small pilot's own interval is swollen by training noise that a large study will not have, so
    the variance is forecast term by term. The held-out interval of a pilot so large that its
    training no longer matters is scaled directly, by the square root of the number of cases.

    Parameters
    ----------
    pilot : Ensemble
        A small study like the planned one. The plan is never smaller than it.
    width : float
        From the lower limit to the upper one, in AUC.
    strategy : {"pooled", "averaged", "single"}
        "single" has only a held-out AUC.
    measure : {"held_out", "fully_trained"}
        The interval of `compare_strategies`, or the narrower one of `fully_trained`.
    rng : int or numpy.random.Generator, default 0
        For the pilot's held-out interval.

    Returns
    -------
    Plan
        If the pilot has no fully trained value, as with another observer, the held-out plan takes
        its present scores as final. Training improves them, so that tends to ask for too many.

    Examples
    --------
    >>> import mtobs_helpers as mt
    >>> pilot = mt.ring_mixture([1.5], channels=6).sample(30)
    >>> plan = mt.plan_cases(pilot, 0.05, measure="fully_trained")
    >>> plan.pilot_cases < plan.low < plan.cases < plan.high
    True
    """
    _require_features(pilot)
    if not 0 < finite_array(width, "width", 0) < 1:
        raise ValueError(f"width must be between 0 and 1, not {width}")
    if measure not in MEASURES:
        raise ValueError(f"measure must be one of {MEASURES}, not {measure!r}")
    if measure == "held_out":
        estimate = compare_strategies(pilot, resamples=600, rng=rng)[strategy]
        future = _held_out_forecast(pilot, strategy, rng)
        width_at = future.held_out_width
    else:
        estimate = fully_trained(pilot)[strategy]
        future = forecast(fit_ensemble(pilot), strategy)
        width_at = future.width

    def need(d_prime: float) -> int:
        return _least(lambda cases: width_at(d_prime, cases) <= width, future.fewest_cases)

    size = len(pilot.case_labels)
    needs = _limits(need, future.curve.limit, future.dof)
    if measure == "held_out" and _is_large(pilot, estimate):
        needs *= (
            size
            * ((estimate.high - estimate.low) / width) ** 2
            / need(float(future.curve.limit(0)))
        )
    low, cases, high = (max(math.ceil(each), size) for each in needs)
    return Plan(cases, width, size, estimate, low, high)


@showing(None)
def plan_comparison(
    pilot: Ensemble,
    other: Ensemble | None = None,
    *,
    difference: float,
    power: float = 0.8,
    strategy: str = "pooled",
) -> ComparisonPlan:
    """Find the number of cases that detects a stated difference between two conditions.

    The test is that of `FullyTrained.minus`, two-sided at the 5% level.

    Parameters
    ----------
    pilot : Ensemble
        A small study of one condition.
    other : Ensemble, optional
        One of the second condition. If the two share cases, the plan is for a study that shares
        them likewise, which can need far fewer. By default the second condition is like the
        first, on other cases.
    difference : float
        The least difference in fully trained AUC that matters. The two AUCs are taken to lie this
        far apart, around the pilots' mean. The pilots' own difference is too noisy to be used.
    power : float, default 0.8
        The wanted chance of detecting it.
    strategy : {"pooled", "averaged"}
        How the sub-ensembles are combined. By default, pooled.

    Returns
    -------
    ComparisonPlan
        The number of cases.

    Raises
    ------
    NotApplicableError
        If a pilot has no fully trained value.

    Examples
    --------
    >>> import mtobs_helpers as mt
    >>> pilot = mt.ring_mixture([1.5], channels=6).sample(30)
    >>> large, small = (mt.plan_comparison(pilot, difference=gap) for gap in (0.1, 0.05))
    >>> round(small.cases / large.cases)
    4
    """
    for each in (pilot,) if other is None else (pilot, other):
        _require_features(each)
    if not 0 < abs(finite_array(difference, "difference", 0)) < 0.5:
        raise ValueError(f"difference is in AUC, and must be between 0 and 0.5, not {difference}")
    if not 0.5 <= finite_array(power, "power", 0) < 1:
        raise ValueError(f"power must be at least 0.5 and below 1, such as 0.8, not {power}")
    first = fit_ensemble(pilot)
    second = first if other is None else fit_ensemble(other)
    futures = [forecast(fit, strategy) for fit in (first, second)]
    curves = [each.curve for each in futures]
    correlation, dof = 0.0, np.inf
    if other is not None:
        first.require_same_mix(second)
        measured = first.correlation(second, strategy)
        correlation, dof = measured.value, measured.dof
    if correlation > 1 - 1e-9:
        raise ValueError(
            "the two pilots are the same images, which show nothing of how two conditions differ; "
            "leave out the second, or give a pilot of the other condition"
        )
    test_dof = 1 / max(1 / dof + 1 / curves[0].dof, 1e-12)
    # The condition that is ahead in the pilots is given the higher AUC.
    if curves[0].at(0) > curves[1].at(0):
        futures.reverse()

    def need(d_prime: float) -> int:
        worse, better = _around(d_prime, abs(difference))

        def enough(cases: int) -> bool:
            a, b = futures[0].se(worse, cases), futures[1].se(better, cases)
            se = np.sqrt(max(a**2 + b**2 - 2 * correlation * a * b, 0))
            quantiles = special.stdtrit(test_dof * cases / len(first.case_labels), [0.975, power])
            return bool(better - worse >= quantiles.sum() * se)

        return _least(enough, max(each.fewest_cases for each in futures))

    def mean_d_prime(deviates: ArrayLike) -> Floats:
        return (curves[0].limit(deviates) + curves[1].limit(deviates)) / 2

    needs = _limits(need, mean_d_prime, 1 / max(1 / dof + 1 / futures[0].dof, 1e-12))
    low, cases, high = map(math.ceil, needs)
    low = max(low, *(each.fewest_cases for each in futures))
    return ComparisonPlan(cases, low, high, abs(difference), power, correlation)


def _around(d_prime: float, difference: float) -> Floats:
    """The d' of two AUCs that lie `difference` apart, around that of `d_prime` if they fit."""
    lower = auc_from_detectability(d_prime) - difference / 2
    lower = np.clip(lower, 0.5, max(1 - 1.1 * difference, 0.5))
    return detectability([lower, lower + difference])


def _least(enough: Callable[[int], bool], fewest: int) -> int:
    """The least number of cases that is enough."""
    if not enough(MOST_CASES):
        raise ValueError(f"that needs over {MOST_CASES:.0e} cases; ask for less precision")
    return fewest + bisect.bisect_left(range(fewest, MOST_CASES), True, key=enough)


def _limits(
    need: Callable[[float], int], d_prime_at: Callable[[ArrayLike], Floats], dof: float
) -> Floats:
    """The lower end of the range of a need, the number to plan for, and the upper end.

    The need depends on the true d', whose confidence limits `d_prime_at` gives, and is proportional
    to a variance that is known with `dof` degrees of freedom. A pilot that lacks the rare,
    hard cases understates both, so the range adds the two errors. The plan adds their squares.
    """
    likely, limits = need(min(float(d_prime_at(0)), LARGEST_D_PRIME)), []
    for level, join in ((0.025, np.add), (ASSURANCE, np.hypot), (0.975, np.add)):
        z = special.ndtri(level)
        d_primes = np.minimum(d_prime_at(np.linspace(-z, z, 5)), LARGEST_D_PRIME)
        from_d_prime = np.max(np.sign(z) * np.log([need(each) / likely for each in d_primes]))
        from_variance = np.log(dof / special.chdtri(dof, level)) if dof < MOST_DOF else 0.0
        limits.append(likely * np.exp(np.sign(z) * join(from_d_prime, abs(from_variance))))
    return np.array(limits)


def _require_features(pilot: object) -> None:
    """Refuse readers' ratings. Their power depends on how readers differ, which a plan ignores."""
    why = (
        "plans are for a model observer's features, and not for readers' ratings or other fixed "
        "scores, whose power also depends on how the readers differ; for readers, use plan_readers"
    )
    if not isinstance(pilot, Ensemble):
        raise ValueError(f"a pilot must be of type Ensemble, not {type(pilot).__name__}; {why}")
    values = pilot.features
    on_a_scale = (values == values.round()).all() and values.min() >= 0 and values.max() <= 100
    one_class_each = sum(pilot.cases_per_class) == len(pilot.case_labels)
    read_again = (
        values.shape[1] == 1 and one_class_each and len(pilot) >= 2 * len(pilot.case_labels)
    )
    if pilot.observer is None and (on_a_scale or read_again):
        raise ValueError(
            f"this pilot looks like ratings, but {why}. If it does hold measurements, say so with "
            "pilot.with_observer(mt.LinearDiscriminant())"
        )


def _is_large(pilot: Ensemble, auc: Estimate) -> bool:
    """Whether a pilot's templates are nearly final, and enough of its cases are misranked."""
    cases = pilot.cases_per_cell.min()
    return bool(cases >= max(100, 15 * pilot.features.shape[1]) and cases * (1 - auc.value) >= 5)


def _held_out_forecast(pilot: Ensemble, strategy: str, rng: Seed) -> Forecast:
    """Forecast from the pilot or, where that does not apply, from its scores as one channel."""
    single = strategy == "single" and len(pilot.subensemble_labels) > 1
    strategy = "pooled" if strategy == "single" else strategy
    if not single:
        with suppress(NotApplicableError):
            return forecast(fit_ensemble(pilot), strategy)
    scores = score_ensemble(pilot, single=single)
    noise = np.zeros(len(pilot)) if scores.noise is None else scores.noise
    values = np.random.default_rng(rng).normal(scores.values, noise)
    stand_in = Ensemble(
        values[:, None], pilot.truth, pilot.subensemble, pilot.case, shares=pilot.stated_shares
    )
    future = forecast(
        fit_ensemble(stand_in.with_subensembles(None) if single else stand_in), strategy
    )
    # The AUC averages over internal noise, so only the images' own noise moves the mean scores.
    own = scores.values[pilot.truth == 0].var()
    return replace(future, gap_variance=future.gap_variance * own / (own + np.mean(noise**2)))
