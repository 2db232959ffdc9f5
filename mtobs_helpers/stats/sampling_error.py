"""What is known of an AUC's sampling error, in a form that can be paired with another's."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from ..validation import Floats


@dataclass(frozen=True, eq=False)
class Errors:
    """The simulated sampling errors of a trained observer's AUC, one for each pair of resamples.

    Attributes
    ----------
    testing : ndarray of shape (pairs,)
        The part that is there even if the scores stay as they are.
    training : ndarray of shape (pairs,)
        The rest, which comes from training again.
    mirrored : ndarray of shape (pairs,)
        How far both members of a pair move the same way, on the same scale.
    """

    testing: Floats
    training: Floats
    mirrored: Floats

    def __sub__(self, other: "Errors") -> "Errors":
        return Errors(
            self.testing - other.testing,
            self.training - other.training,
            self.mirrored - other.mirrored,
        )

    @property
    def total(self) -> Floats:
        """The errors."""
        return self.testing + self.training

    def with_training(self, weight: float) -> "Errors":
        """Return the errors with the training part multiplied by `weight`."""
        return Errors(self.testing, weight * self.training, min(weight, 1) * self.mirrored)

    def se(self, testing_variance: float) -> float:
        """Return the standard error, given the exact variance that `testing` should have.

        Where the resamples happen to overstate that variance, they overstate whatever goes with
        it too. Taking that out, as a control variate, leaves less Monte Carlo error.

        Where the two class means happen to coincide, any reweighting finds a signal. Both members
        of a pair then move the same way, and their difference hides the spread. The spread of
        their means is a floor for that.
        """
        drawn = np.mean(self.testing**2)
        slope = np.mean(self.total * self.testing) / drawn if drawn > 1e-24 else 0.0
        rest = self.total - slope * self.testing
        variance = slope**2 * testing_variance + np.mean(rest**2)
        return float(np.sqrt(max(variance, self.mirrored.var())))


@dataclass(frozen=True, eq=False)
class Spread:
    """The sampling error of one AUC.

    Attributes
    ----------
    cases : pandas.Index
        The labels of the cases that have a part in it.
    influence : ndarray of shape (cases,)
        Each case's term in the error, if the scores stayed as they are.
    dof : float
        The degrees of freedom of the standard error.
    draws : dict of Errors
        For a trained observer, the simulated errors under the identity of each draw of resamples.
        The study's own draw comes first. Fixed scores have none.
    """

    cases: pd.Index
    influence: Floats
    dof: float
    draws: dict[str, Errors] = field(default_factory=dict)

    @cached_property
    def se(self) -> float:
        """The standard error."""
        variance = float(self.influence @ self.influence)
        if self.draws:
            return next(iter(self.draws.values())).se(variance)
        return float(np.sqrt(variance))

    def shares_cases_with(self, other: "Spread") -> bool:
        """Say whether any case has a part in both this AUC and `other`."""
        return self.cases.equals(other.cases) or bool(self.cases.isin(other.cases).any())

    def minus(self, other: "Spread") -> tuple[float, float]:
        """Return the standard error of this AUC minus `other`, and its degrees of freedom."""
        if not self.shares_cases_with(other):
            return float(np.hypot(self.se, other.se)), _welch(self, other)
        gaps = self._influence_minus(other)
        variance, dof = float(gaps @ gaps), min(self.dof, other.dof)
        if not self.draws and not other.draws:
            return float(np.sqrt(variance)), dof
        for identity in self.draws:
            if identity in other.draws:
                return (self.draws[identity] - other.draws[identity]).se(variance), dof
        if not self.draws or not other.draws:
            raise ValueError(
                "fixed scores and a trained observer cannot be paired; to compare one trained "
                "observer as it is, give its scores from mt.score_ensemble to mt.compare_scores"
            )
        raise ValueError(
            "these results share cases but not resamples, so they cannot be paired; compute "
            "both in one call of mt.sweep, or on the same cases with the same rng and resamples"
        )

    def _influence_minus(self, other: "Spread") -> Floats:
        if self.cases.equals(other.cases):
            return self.influence - other.influence
        case, _ = self.cases.append(other.cases).factorize()
        return np.bincount(case, np.append(self.influence, -other.influence)).astype(float)


def _welch(first: Spread, second: Spread) -> float:
    """The degrees of freedom of the sum of two independent variances."""
    doubt = first.se**4 / first.dof + second.se**4 / second.dof
    if doubt == 0:
        return first.dof + second.dof
    return (first.se**2 + second.se**2) ** 2 / doubt
