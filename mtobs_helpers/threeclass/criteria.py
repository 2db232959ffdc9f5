"""The ideal observer's decision criteria, its decision rule, and utilities.

Classes are numbered 1, 2 and 3, and class 3 is the reference of the likelihood ratios. Every
3 x 3 array is indexed [decided, true].
"""

from dataclasses import astuple, dataclass, fields
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from ..validation import Floats, Ints, finite_array, vectors

#: The pairs of classes that have a boundary between them, counted from 0.
PAIRS = tuple(combinations(range(3), 2))


@dataclass(frozen=True)
class Criteria:
    """g_iji is the cost of deciding j when i is true, times the prior of i. Only ratios matter."""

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
        """Read the criteria from a [decided, true] array; its diagonal is not used."""
        c = _square(costs, "costs")
        return cls(c[1, 0], c[2, 0], c[0, 1], c[2, 1], c[0, 2], c[1, 2])

    @classmethod
    def from_utilities(cls, utilities: ArrayLike, priors: ArrayLike) -> "Criteria":
        """Return the criteria that maximise expected utility."""
        utilities = _square(utilities, "utilities")
        losses = np.diag(utilities) - utilities
        for decided, true in np.argwhere(losses < 0):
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
        """Return (a, b, c) of each line a LR1 + b LR2 = c. The first class wins where > holds."""
        lines = {}
        for first, second in PAIRS:
            a, b, c = (self.costs[second] - self.costs[first]).tolist()
            lines[f"{first + 1} vs {second + 1}"] = (a, b, -c)
        return lines

    def decide(self, log_ratios: ArrayLike) -> Ints:
        """Return the class of least risk for (log LR1, log LR2), given along the last axis.

        A tie goes to the lowest-numbered class.
        """
        logs = vectors(log_ratios, "log_ratios", 2)
        return least_risk(self, (logs[..., 0], logs[..., 1], np.zeros(logs.shape[:-1]))) + 1


def least_risk(criteria: Criteria, log_densities: tuple[Floats, ...]) -> Ints:
    """Return the decision, counted from 0, for the log density of each class.

    Two risks are compared through their difference, scaled by its own largest term. A term that
    the two share cancels first, so it cannot swamp the smaller ones that decide.
    """
    wins = {}
    for first, second in PAIRS:
        excess = criteria.costs[second] - criteria.costs[first]
        terms = [(c, log) for c, log in zip(excess, log_densities) if c != 0]
        top = np.max([log for _, log in terms] or [log_densities[0]], axis=0)
        top = np.where(np.isfinite(top), top, 0)
        parts = [c * np.exp(log - top) for c, log in terms]
        # Rounding must not break an exact tie, as between identical classes.
        wins[first, second] = sum(parts, 0 * top) >= -1e-13 * sum(map(np.abs, parts))
    return np.where(wins[0, 1] & wins[0, 2], 0, np.where(wins[1, 2], 1, 2))


def expected_utility(point: ArrayLike, utilities: ArrayLike, priors: ArrayLike) -> float:
    """Return the mean utility of an operating point."""
    return float(
        (_square(point, "point") * _square(utilities, "utilities") * _priors(priors)).sum()
    )


def _square(values: ArrayLike, name: str) -> Floats:
    array = finite_array(values, name)
    if array.shape != (3, 3):
        raise ValueError(f"{name} must be 3 x 3, [decided, true], but has shape {array.shape}")
    return array


def _priors(values: ArrayLike) -> Floats:
    priors = finite_array(values, "priors", 1)
    if len(priors) != 3 or (priors < 0).any() or abs(priors.sum() - 1) > 1e-6:
        raise ValueError(f"priors must be three probabilities that sum to 1, not {priors.tolist()}")
    return priors
