"""How far each case moves the AUC of scores that stay as they are.

An image's placement is the share of the other class that it is ranked rightly against. The AUC is
the mean placement in either class, so its sampling error is nearly a sum over images (DeLong et
al. 1988). Adding up the images of a case gives independent terms (Obuchowski 1997).
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ..roc.empirical import class_totals
from ..scores import Scores
from ..validation import Floats, Ints

#: Up to this many (absent, present) pairs of noisy scores are compared one by one.
_MOST_PAIRS = 100_000
#: Beyond that, each score stands at these evenly spaced quantiles of its noise, in SDs.
_QUANTILES = special.ndtri((np.arange(16) + 0.5) / 16)
_QUANTILES /= _QUANTILES.std()


@dataclass(frozen=True, eq=False)
class Influence:
    """The terms of an AUC's sampling error, one for each case that has a part in it.

    Attributes
    ----------
    cases : ndarray of int, shape (cases,)
        Their positions among the study's case labels, rising.
    values : ndarray of shape (cases,)
        Their terms, whose squares add up to the variance.
    dof : float
        The degrees of freedom of that variance.
    """

    cases: Ints
    values: Floats
    dof: float


def placements(values: Floats, noise: Floats | None, truth: Ints, weights: Floats) -> Floats:
    """Return the weighted share of the other class that each image is ranked rightly against.

    Parameters
    ----------
    values : ndarray of shape (images,)
        The scores. A tie counts one half.
    noise : ndarray of shape (images,) or None
        The SD of the normal noise that is still to be added to each, and is averaged over.
    truth, weights : ndarray of shape (images,)
        Each image's class and weight.

    Returns
    -------
    ndarray of shape (images,)
        Shares from 0 to 1.
    """
    if noise is not None:
        return _noisy_placements(values, noise, truth, weights)
    levels, absent, present = class_totals(values, truth, weights)
    absent_below = (np.cumsum(absent) - absent / 2) / absent.sum()
    present_above = 1 - (np.cumsum(present) - present / 2) / present.sum()
    level = np.searchsorted(levels, values)
    return np.where(truth == 1, absent_below[level], present_above[level])


def _noisy_placements(values: Floats, noise: Floats, truth: Ints, weights: Floats) -> Floats:
    absent, present = truth == 0, truth == 1
    if absent.sum() * present.sum() > _MOST_PAIRS:
        spread_out = (values[:, None] + noise[:, None] * _QUANTILES).ravel()
        repeats = len(_QUANTILES)
        each = placements(spread_out, None, truth.repeat(repeats), weights.repeat(repeats))
        return each.reshape(-1, repeats).mean(axis=1)
    gaps = np.subtract.outer(values[present], values[absent])
    sds = np.hypot.outer(noise[present], noise[absent])
    right = special.ndtr(gaps / np.maximum(sds, 1e-100))
    placed = np.empty(len(values))
    placed[present] = right @ weights[absent] / weights[absent].sum()
    placed[absent] = weights[present] @ right / weights[present].sum()
    return placed


def influences(scores: Scores) -> list[Influence]:
    """Return the influence of the cases on each AUC of some scores.

    Parameters
    ----------
    scores : Scores
        Each class of each sub-ensemble needs two cases.

    Returns
    -------
    list of Influence
        On the averaged AUC, on the pooled AUC, and then on each sub-ensemble's.
    """
    weights, cell = scores.weights, scores.cell
    within = np.empty(len(scores))
    for rows in scores.members:
        noise = None if scores.noise is None else scores.noise[rows]
        within[rows] = placements(scores.values[rows], noise, scores.truth[rows], weights[rows])
    across = placements(scores.values, scores.noise, scores.truth, weights)

    # A case pulls its cell's mean towards itself, which hides this share of its variance.
    _, group, images = np.unique(
        scores.case_index * scores.counts.size + cell, return_inverse=True, return_counts=True
    )
    leverage = images[group] / scores.counts.ravel()[cell]

    def terms(placed: Floats) -> Floats:
        means = np.bincount(cell, placed) / scores.counts.ravel()
        return weights * (placed - means[cell]) / np.sqrt(1 - leverage)

    def by_case(row_terms: Floats, rows: Ints | slice, share: float = 1.0) -> Influence:
        cases, case = np.unique(scores.case_index[rows], return_inverse=True)
        # Satterthwaite's rule, if each case's variance is what its weight leads one to expect.
        expected = np.bincount(case, weights[rows]) ** 2
        left = 1 - np.bincount(case, leverage[rows]) / np.bincount(case)
        dof = expected.sum() ** 2 / (expected**2 / left).sum()
        return Influence(cases, np.bincount(case, row_terms[rows]) / share, float(dof))

    own_terms, everything = terms(within), slice(None)
    parts = [by_case(own_terms, rows, share) for rows, share in zip(scores.members, scores.shares)]
    return [by_case(own_terms, everything), by_case(terms(across), everything), *parts]
