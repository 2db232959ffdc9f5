"""The Obuchowski-Rockette variance of a mean over readers, with Hillis's degrees of freedom.

With J readers whose figures have the sample variance s^2, the variance of their mean is

    s^2 / J + max(C, 0),

where C is the mean covariance between two readers that comes from reading the same cases. For one
condition C is Hillis's Cov2. For each reader's difference between two conditions, s^2 is twice
MS(T*R) and C is twice Cov2 - Cov3. Readers who share no case have no covariance, so the same
formula serves the nested designs.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from .merit import Merit, mean_of, weighted_sum


@dataclass(frozen=True, eq=False)
class Term:
    """A multiple of the mean of some readers' merits.

    Attributes
    ----------
    weight : float
    merits : mapping of reader to Merit
    fixed : bool
        Whether only these readers are meant, and not the population that they come from.
    """

    weight: float
    merits: Mapping[Hashable, Merit]
    fixed: bool


@dataclass(frozen=True)
class Error:
    """A standard error and its degrees of freedom."""

    se: float
    dof: float

    @property
    def reach(self) -> float:
        """Half the width of the 95% interval."""
        return float(special.stdtrit(self.dof, 0.975) * self.se)


def error_of_sum(terms: Sequence[Term]) -> Error:
    """Return the sampling error of a sum of terms, such as one condition minus another."""
    means = [mean_of(list(term.merits.values())) for term in terms]
    total = weighted_sum(means, [term.weight for term in terms])
    shared, between, doubt = total.variance, 0.0, 0.0
    for merits in _each_readers_sum(terms):
        count = len(merits)
        spread = float(np.var([merit.value for merit in merits], ddof=1)) / count
        between += spread
        doubt += spread**2 / (count - 1)
        # The spread already holds the part of the cases' error that the readers do not share.
        own = float(np.mean([merit.variance for merit in merits]))
        shared -= (own - mean_of(merits).variance) / (count - 1)
    if between < 1e-24:  # the readers are fixed, or their figures happen to be equal
        return Error(float(np.sqrt(total.variance)), total.dof)
    variance = between + max(shared, 0)
    return Error(float(np.sqrt(variance)), min(variance**2 / doubt, total.dof))


def _each_readers_sum(terms: Sequence[Term]) -> list[list[Merit]]:
    """Add up the terms reader by reader, in each group of random readers."""
    groups: dict[frozenset[Hashable], list[Term]] = {}
    for term in terms:
        if not term.fixed:
            groups.setdefault(frozenset(term.merits), []).append(term)
    refuse_partly_crossed(list(groups))
    return [
        [
            weighted_sum([term.merits[reader] for term in group], [term.weight for term in group])
            for reader in group[0].merits
        ]
        for group in groups.values()
    ]


def refuse_partly_crossed(groups: Sequence[frozenset[Hashable]]) -> None:
    """Refuse groups of readers that are neither the same nor wholly different."""
    first_group: dict[Hashable, frozenset[Hashable]] = {}
    for group in groups:
        for reader in sorted(group, key=str):
            other = first_group.setdefault(reader, group)
            if other != group:
                raise ValueError(
                    f"the design has partly crossed readers, which is not supported: reader "
                    f"{reader!r} read in two conditions, and reader "
                    f"{min(other ^ group, key=str)!r} in only one of them. Keep the readers who "
                    "read in all conditions, or give each condition readers of its own"
                )
