"""What is known of an AUC's sampling error, in a form that can be paired with another's."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..validation import Floats
from .resampling import Replicates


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
    draws : dict of str to Replicates
        For a trained observer, the AUC in every resample, under the identity of each draw of
        resamples. The study's own draw comes first. Fixed scores have none.
    """

    cases: pd.Index
    influence: Floats
    dof: float
    draws: dict[str, Replicates] = field(default_factory=dict)

    @property
    def se(self) -> float:
        """The standard error."""
        if self.draws:
            return next(iter(self.draws.values())).se
        return float(np.linalg.norm(self.influence))

    def shares_cases_with(self, other: "Spread") -> bool:
        """Say whether any case has a part in both AUCs."""
        return self.cases.equals(other.cases) or bool(self.cases.isin(other.cases).any())

    def minus(self, other: "Spread") -> tuple[float, float]:
        """Return the standard error of the difference of two AUCs, and its degrees of freedom."""
        if not self.shares_cases_with(other):
            return float(np.hypot(self.se, other.se)), _welch(self, other)
        dof = min(self.dof, other.dof)
        if not self.draws and not other.draws:
            ours = pd.Series(self.influence, self.cases)
            theirs = pd.Series(other.influence, other.cases)
            return float(np.linalg.norm(ours.sub(theirs, fill_value=0))), dof
        for identity in self.draws:
            if identity in other.draws:
                return (self.draws[identity] - other.draws[identity]).se, dof
        raise ValueError(
            "these results share cases but not resamples, so they cannot be paired; compute "
            "both in one call of mt.sweep, or on the same cases with the same rng and resamples"
        )


def _welch(first: Spread, second: Spread) -> float:
    """The degrees of freedom of the sum of two independent variances."""
    doubt = first.se**4 / first.dof + second.se**4 / second.dof
    if doubt == 0:
        return first.dof + second.dof
    return (first.se**2 + second.se**2) ** 2 / doubt
