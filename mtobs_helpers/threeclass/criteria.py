"""The ideal observer's decision criteria, its decision rule, and utilities.

Classes are numbered 1, 2 and 3, and class 3 is the reference of the likelihood ratios. Every
3 x 3 array is indexed [decided, true].
"""

from dataclasses import astuple, dataclass, fields
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from ..validation import Floats, Ints, Mask, finite_array, vectors

#: The pairs of classes that have a boundary between them, counted from 0.
PAIRS = tuple(combinations(range(3), 2))


@dataclass(frozen=True)
class Criteria:
    """The ideal observer's six decision criteria. Only their ratios matter.

    Parameters
    ----------
    g121, g131, g212, g232, g313, g323 : float
        g_iji is the cost of deciding j when i is true, times the prior of i. None may be negative,
        and at least one must be positive.

    References
    ----------
    Edwards (2013), Validation of Monte Carlo estimates of three-class ideal observer operating
    points for normal data, Acad. Radiol. 20.

    Examples
    --------
    When all errors cost the same, the most likely class wins.

    >>> from mtobs_helpers import threeclass
    >>> criteria = threeclass.Criteria(1, 1, 1, 1, 1, 1)
    >>> criteria.decide([[2, 1], [1, 2], [-1, -1]])
    array([1, 2, 3])
    """

    g121: float
    g131: float
    g212: float
    g232: float
    g313: float
    g323: float

    def __post_init__(self) -> None:
        for field in fields(self):
            value = float(finite_array(getattr(self, field.name), field.name, 0))
            if value < 0:
                raise ValueError(f"{field.name} is {value:g}; a criterion cannot be negative")
            object.__setattr__(self, field.name, value)
        if not any(astuple(self)):
            raise ValueError("all six criteria are zero; at least one must be positive")

    @classmethod
    def from_costs(cls, costs: ArrayLike) -> "Criteria":
        """Read the criteria from an array.

        Parameters
        ----------
        costs : array_like of shape (3, 3)
            The criteria, indexed [decided, true]. The diagonal is not used.

        Returns
        -------
        Criteria
            The criteria whose `costs` these are.
        """
        c = _three_by_three(costs, "costs")
        return cls(
            g121=c[1, 0], g131=c[2, 0], g212=c[0, 1], g232=c[2, 1], g313=c[0, 2], g323=c[1, 2]
        )

    @classmethod
    def from_utilities(cls, utilities: ArrayLike, priors: ArrayLike) -> "Criteria":
        """Return the criteria that maximise expected utility.

        Parameters
        ----------
        utilities : array_like of shape (3, 3)
            What each outcome is worth, indexed [decided, true]. No error may be worth more than
            being right.
        priors : array_like of shape (3,)
            The classes' probabilities, which sum to 1.

        Returns
        -------
        Criteria
            The utility that each error loses, times the true class's prior.
        """
        utilities = _three_by_three(utilities, "utilities")
        losses = np.diag(utilities) - utilities
        if (losses < 0).any():
            decided, true = np.argwhere(losses < 0)[0]
            raise ValueError(
                f"utilities[{decided}, {true}] is {utilities[decided, true]:g}: deciding "
                f"{decided + 1} when {true + 1} is true cannot be worth more than being right"
            )
        return cls.from_costs(losses * _priors(priors))

    @property
    def costs(self) -> Floats:
        """The criteria as a [decided, true] array with a zero diagonal."""
        return np.array(
            [[0, self.g212, self.g313], [self.g121, 0, self.g323], [self.g131, self.g232, 0]]
        )

    def boundaries(self) -> dict[str, tuple[float, float, float]]:
        """Return the three decision boundaries in the plane of the likelihood ratios.

        Returns
        -------
        dict
            Under "1 vs 2", "1 vs 3" and "2 vs 3", the (a, b, c) of the line a LR1 + b LR2 = c.
            The first class wins where the left side is the greater.
        """
        lines = {}
        for first, second in PAIRS:
            a, b, c = (self.costs[second] - self.costs[first]).tolist()
            lines[f"{first + 1} vs {second + 1}"] = (a, b, -c)
        return lines

    def decide(self, log_ratios: ArrayLike) -> Ints:
        """Return the class of least risk. A tie goes to the lowest-numbered class.

        Parameters
        ----------
        log_ratios : array_like of shape (..., 2)
            (log LR1, log LR2) along the last axis.

        Returns
        -------
        ndarray of int, shape (...)
            The decisions: 1, 2 or 3.
        """
        logs = vectors(log_ratios, "log_ratios", 2)
        reference = np.zeros(logs.shape[:-1])  # class 3's density over itself is 1
        return least_risk(self, (logs[..., 0], logs[..., 1], reference)) + 1


def least_risk(criteria: Criteria, log_densities: tuple[Floats, ...]) -> Ints:
    """Return the ideal observer's decisions, from 0, given the log density of each class."""
    wins = {}
    for first, second in PAIRS:
        excess = criteria.costs[second] - criteria.costs[first]
        wins[first, second] = _is_not_negative(excess, log_densities)
    return np.where(wins[0, 1] & wins[0, 2], 0, np.where(wins[1, 2], 1, 2))


def _is_not_negative(weights: Floats, log_densities: tuple[Floats, ...]) -> Mask:
    """Say where a weighted sum of the densities, the difference of two risks, is at least zero.

    The sum is scaled by its own largest density. A term that the two risks share has cancelled
    already, so it cannot swamp the smaller ones that decide.
    """
    used = np.flatnonzero(weights)
    if len(used) == 0:
        return np.ones(np.shape(log_densities[0]), bool)
    logs, weights = np.array([log_densities[i] for i in used]), weights[used]
    top = logs.max(axis=0)
    logs -= np.where(np.isfinite(top), top, 0)
    # Rounding must not break an exact tie, as between identical classes.
    return np.tensordot(weights + 1e-13 * np.abs(weights), np.exp(logs), 1) >= 0


def expected_utility(point: ArrayLike, utilities: ArrayLike, priors: ArrayLike) -> float:
    """Return the mean utility of an operating point.

    Parameters
    ----------
    point : array_like of shape (3, 3)
        The probability of each decision in each class, indexed [decided, true].
    utilities : array_like of shape (3, 3)
        What each outcome is worth, indexed likewise.
    priors : array_like of shape (3,)
        The classes' probabilities, which sum to 1.

    Returns
    -------
    float
        The sum of probability times utility times prior over the nine outcomes.
    """
    outcomes = _three_by_three(point, "point") * _three_by_three(utilities, "utilities")
    return float(np.sum(outcomes * _priors(priors)))


def _three_by_three(values: ArrayLike, name: str) -> Floats:
    """Return a finite array of shape (3, 3)."""
    array = finite_array(values, name)
    if array.shape != (3, 3):
        raise ValueError(f"{name} must be 3 x 3, [decided, true], but has shape {array.shape}")
    return array


def _priors(values: ArrayLike) -> Floats:
    """Return three probabilities that sum to 1."""
    priors = finite_array(values, "priors", 1)
    if len(priors) != 3 or (priors < 0).any() or abs(priors.sum() - 1) > 1e-6:
        raise ValueError(f"priors must be three probabilities that sum to 1, not {priors.tolist()}")
    return priors
