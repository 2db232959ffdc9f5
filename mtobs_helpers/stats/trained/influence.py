"""Each case's part in the error of an estimate, which shows how two estimates vary together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...validation import Floats, Ints


@dataclass(frozen=True, eq=False)
class CaseInfluences:
    """An estimate's error, to first order, as a sum of a term for each case and class.

    Unlike `SamplingError`, it can keep a case's two classes apart. Then it does not matter which
    of some independent images were given the same label.
    """

    #: Positions among the ensemble's case labels.
    cases: Ints
    #: The terms of each case's absent and present images, shape (cases, 2).
    terms: Floats
    #: Whether a case's two terms may be correlated, so that only their sum is of use.
    paired: bool

    @property
    def independent(self) -> Floats:
        """The independent terms: one column if the classes are paired, and otherwise two."""
        return self.terms.sum(axis=1, keepdims=True) if self.paired else self.terms

    @property
    def count(self) -> int:
        """The number of independent terms."""
        return max(int(np.count_nonzero(self.independent)), 2)

    @property
    def sd(self) -> float:
        """The standard deviation of the error."""
        return float(np.linalg.norm(self.independent))

    def standardised(self, *, paired: bool) -> "CaseInfluences":
        """Return the influence on an error whose SD is one."""
        changed = replace(self, paired=paired)
        # Terms that cancel to rounding error say nothing of the correlation.
        if changed.sd <= 1e-9 * np.linalg.norm(self.terms):
            return replace(changed, terms=np.zeros_like(self.terms))
        return replace(changed, terms=self.terms / changed.sd)


def sum_of_influences(influences: Sequence[CaseInfluences], weights: Floats) -> CaseInfluences:
    """Return the influence on a weighted sum of estimates from one ensemble."""
    cases, position = np.unique(
        np.concatenate([each.cases for each in influences]), return_inverse=True
    )
    weighted = np.concatenate([weight * each.terms for each, weight in zip(influences, weights)])
    terms = np.zeros((len(cases), 2))
    np.add.at(terms, position, weighted)
    return CaseInfluences(cases, terms, any(each.paired for each in influences))


@dataclass(frozen=True)
class Correlation:
    """The correlation between the errors of two estimates."""

    value: float
    #: The number of independent normal pairs that would give a correlation as precisely.
    pairs: float

    @property
    def dof(self) -> float:
        """The degrees of freedom with which it gives the variance of the estimates' difference.

        That variance goes as 1 - r, and r has the standard error (1 - r^2) / sqrt(pairs).
        """
        return 2 * self.pairs / max(1 + self.value, 1e-6) ** 2

    def without_overfit(self, overfit: float) -> "Correlation":
        """Correct a high correlation that was measured with templates trained on the same cases.

        The templates' own errors set two conditions' scores apart once more than they do the
        estimates. `overfit` is the share of a template that is error.
        """
        excess = overfit * max(self.value, 0)
        return replace(self, value=1 - (1 - self.value) / (1 + excess))


def correlation(first: CaseInfluences, second: CaseInfluences, match: Ints) -> Correlation:
    """Correlate two estimates. `match` places each of `first`'s cases in `second`, or is -1."""
    shared = match >= 0
    if not shared.any():
        return Correlation(0.0, np.inf)
    paired = first.paired or second.paired
    first, second = first.standardised(paired=paired), second.standardised(paired=paired)
    products = first.independent[shared] * second.independent[match[shared]]
    value = float(np.clip(products.sum(), -1, 1))
    by_count = max(int(np.count_nonzero(products)), 1) / (first.count * second.count)
    # If a few cases outweigh the rest, as those of a small class do, they count as fewer.
    by_size = float((products**2).sum()) / (1 + 2 * value**2)
    return Correlation(value, 1 / max(by_count, by_size))


def sandwich_dof(squares: Floats) -> float:
    """Return the degrees of freedom of a variance that is the sum of some cases' squared terms.

    This is Satterthwaite's rule, with the sum's own variance taken from the spread of its terms
    (Pan and Wall 2002). A sum that one outlier makes up has about two.
    """
    denominator = len(squares) * squares.var()
    return float(2 * squares.sum() ** 2 / denominator) if denominator else np.inf
