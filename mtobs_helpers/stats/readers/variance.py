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

from ...metrics.estimate import t_95
from ..sampling_error import SamplingError, mean_of, satterthwaite_dof, weighted_sum

#: Each reader's figure of merit, with its error over samples of cases.
Merits = Mapping[Hashable, SamplingError]


@dataclass(frozen=True, eq=False)
class Term:
    """A multiple of the mean of some readers' figures of merit.

    `jackknifed` has the same figures with the case terms that serve for several readers. `fixed`
    says that only these readers are meant, and not the population that they come from.
    """

    weight: float
    merits: Merits
    jackknifed: Merits
    fixed: bool


@dataclass(frozen=True)
class StandardError:
    """A standard error and its degrees of freedom."""

    se: float
    dof: float

    @property
    def half_width(self) -> float:
        """Half the width of the 95% interval."""
        return t_95(self.dof) * self.se


def error_of_sum(terms: Sequence[Term]) -> StandardError:
    """Return the standard error of a sum of terms, such as one condition minus another."""
    several = any(len(term.merits) > 1 for term in terms)
    means = [mean_of([*(term.jackknifed if several else term.merits).values()]) for term in terms]
    total = weighted_sum(means, [term.weight for term in terms])
    shared, between, dofs = total.variance, [], []
    for readers in _each_readers_sum(terms):
        between.append(np.var([each.value for each in readers], ddof=1) / len(readers))
        dofs.append(len(readers) - 1)
        # The readers' variance already holds the part of the cases' error that they do not share.
        own = np.mean([each.variance for each in readers])
        shared -= (own - mean_of(readers).variance) / (len(readers) - 1)
    if sum(between) < 1e-24:  # the readers are fixed, or their figures happen to be equal
        return StandardError(total.se, total.dof)
    variances = [*between, max(shared, 0)]
    dof = satterthwaite_dof(variances, [*dofs, np.inf])
    return StandardError(float(np.sqrt(sum(variances))), min(dof, total.dof))


def _each_readers_sum(terms: Sequence[Term]) -> list[list[SamplingError]]:
    """Add up the terms reader by reader, in each group of random readers."""
    groups: dict[frozenset[Hashable], list[Term]] = {}
    for term in terms:
        if not term.fixed:
            groups.setdefault(frozenset(term.merits), []).append(term)
    refuse_partly_crossed(list(groups))
    return [
        [
            weighted_sum([t.jackknifed[reader] for t in group], [t.weight for t in group])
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
