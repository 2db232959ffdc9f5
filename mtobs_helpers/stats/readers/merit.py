"""One reader's figure of merit, with each case's part in its sampling error."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...validation import Floats, Ints


@dataclass(frozen=True, eq=False)
class Merit:
    """An area or a proportion, or a weighted sum of several.

    Attributes
    ----------
    value : float
    cases : pandas.Index
        The labels of the cases that have a part in it.
    terms : ndarray of shape (cases,)
        Their parts in its error. The sum of their squares is its variance, and the sum of their
        products with another merit's terms is the covariance of the two.
    dof : float
        The degrees of freedom of that variance. As in DeLong's method they are infinite if every
        image is a case of its own.
    sizes : tuple of int
        The number of cases in each class.
    """

    value: float
    cases: pd.Index
    terms: Floats
    dof: float
    sizes: tuple[int, ...]

    @property
    def variance(self) -> float:
        """The variance over samples of cases, for these very readers."""
        return float(self.terms @ self.terms)


def weighted_sum(merits: Sequence[Merit], weights: Sequence[float] | Floats) -> Merit:
    """Add up multiples of some merits. Their errors are added case by case."""
    first, *others = merits
    scaled = [weight * merit.terms for weight, merit in zip(weights, merits)]
    if all(first.cases.equals(merit.cases) for merit in others):
        cases, terms = first.cases, np.sum(scaled, axis=0)
    else:
        position, cases = first.cases.append([merit.cases for merit in others]).factorize()
        terms = np.bincount(position, np.concatenate(scaled))
    dof = min(merit.dof for merit in merits)
    if len(cases) == sum(len(merit.cases) for merit in merits):
        variances = [float(part @ part) for part in scaled]
        dof = _satterthwaite(variances, [merit.dof for merit in merits])
    return Merit(
        value=float(np.dot(weights, [merit.value for merit in merits])),
        cases=cases,
        terms=terms,
        dof=dof,
        sizes=tuple(map(max, zip(*(merit.sizes for merit in merits)))),
    )


def mean_of(merits: Sequence[Merit]) -> Merit:
    """Return the plain mean of some merits."""
    return weighted_sum(merits, np.full(len(merits), 1 / len(merits)))


def _satterthwaite(variances: list[float], dofs: list[float]) -> float:
    """The degrees of freedom of a sum of independent variances."""
    doubt = sum(variance**2 / dof for variance, dof in zip(variances, dofs))
    return float(sum(variances) ** 2 / doubt) if doubt else sum(dofs)


def case_dof(cases: int, images: int) -> float:
    """Return the degrees of freedom that a variance over cases is given."""
    return np.inf if cases == images else cases - 1


def from_placements(value: float, placements: Floats, classes: Ints, case: np.ndarray) -> Merit:
    """Return a merit whose error is the sum of the errors of each class's mean placement.

    Parameters
    ----------
    value : float
        The merit.
    placements : ndarray of shape (images,)
        How well each image did. In a forced choice, 1 for a right answer and 0 for a wrong one.
    classes : ndarray of int, shape (images,)
        Each image's class, counted from 0. Each class needs two cases.
    case : ndarray of shape (images,)
        Each image's case.

    Returns
    -------
    Merit
        With one image to a case, its variance is that of a jackknife within each class.
    """
    position, labels = pd.factorize(case, sort=True)
    terms, sizes = np.zeros(len(labels)), []
    for each in range(classes.max() + 1):
        own, where = placements[classes == each], position[classes == each]
        counts = np.bincount(where, minlength=len(labels))
        excess = np.bincount(where, own - own.mean(), minlength=len(labels))
        # A case pulls the mean towards itself, which hides its own share of the variance.
        terms += excess / np.sqrt(len(own) * (len(own) - counts))
        sizes.append(int(np.count_nonzero(counts)))
    dof = case_dof(len(labels), len(case))
    return Merit(float(value), pd.Index(labels), terms, dof, tuple(sizes))
