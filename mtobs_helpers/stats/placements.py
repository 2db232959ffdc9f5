"""How far each case moves the AUC of scores that stay as they are.

An image's placement is the share of the other class that it is ranked rightly against. The AUC is
the mean placement in either class, so its sampling error is nearly a sum over images (DeLong et
al. 1988). Adding up the images of a case gives independent terms (Obuchowski 1997).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special, stats

from ..scores import Scores
from ..validation import Floats, Ints, Mask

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
        The degrees of freedom of that variance: one less than the number of like cases.
    inflation : float
        The factor by which the terms were enlarged because they are measured from their own
        mean. For n like cases it is the root of n / (n - 1).
    sizes : tuple of float
        The numbers of independent absent and present images that the cases are worth.
    """

    cases: Ints
    values: Floats
    dof: float
    inflation: float
    sizes: tuple[float, float]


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
    _, level = np.unique(values, return_inverse=True)
    absent = np.bincount(level, weights * (1 - truth))
    present = np.bincount(level, weights * truth)
    absent_below = (np.cumsum(absent) - absent / 2) / absent.sum()
    present_above = 1 - (np.cumsum(present) - present / 2) / present.sum()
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
    images = _Images(scores)
    pooled, weights = images.pooled(), images.weights
    if len(scores.members) == 1:
        return [pooled] * 3
    within = np.empty(len(scores))
    for rows in scores.members:
        noise = None if scores.noise is None else scores.noise[rows]
        within[rows] = placements(scores.values[rows], noise, scores.truth[rows], weights[rows])
    terms = images.terms(within)
    own_terms = terms / scores.shares[scores.subensemble_index]
    parts = [images.influence(own_terms, rows) for rows in scores.members]
    return [images.influence(terms, slice(None)), pooled, *parts]


def pooled_influence(scores: Scores) -> Influence:
    """Return the influence of the cases on the pooled AUC alone.

    Parameters
    ----------
    scores : Scores
        As in `influences`.

    Returns
    -------
    Influence
        The second of `influences`.
    """
    return _Images(scores).pooled()


class _Images:
    """Adds up the images' terms by case."""

    def __init__(self, scores: Scores) -> None:
        self.scores, self.weights = scores, scores.weights
        key = scores.case_index * scores.counts.size + scores.cell
        _, group, together = np.unique(key, return_inverse=True, return_counts=True)
        # A case pulls its cell's mean towards itself, which leaves this share of its variance.
        self.visible = 1 - together[group] / scores.counts.ravel()[scores.cell]

    def pooled(self) -> Influence:
        """Return the influence on the pooled AUC."""
        scores = self.scores
        across = placements(scores.values, scores.noise, scores.truth, self.weights)
        return self.influence(self.terms(across), slice(None))

    def terms(self, placed: Floats) -> Floats:
        """Return each image's term in the error of the weighted mean placement."""
        return self.weights * self._centred(placed) / np.sqrt(self.visible)

    def influence(self, terms: Floats, rows: Ints | slice) -> Influence:
        """Add up the terms of some rows by case."""
        cases, case = np.unique(self.scores.case_index[rows], return_inverse=True)
        # Satterthwaite's rule, if each case's variance is what its weight leads one to expect.
        expected = np.bincount(case, self.weights[rows]) ** 2
        visible = np.bincount(case, self.visible[rows]) / np.bincount(case)
        present = self.scores.truth[rows] == 1
        return Influence(
            cases=cases,
            values=np.bincount(case, terms[rows]).astype(float),
            dof=float(expected.sum() ** 2 / (expected**2 / visible).sum()),
            inflation=float(np.sqrt(expected.sum() / (expected @ visible))),
            sizes=(self._worth(case, rows, ~present), self._worth(case, rows, present)),
        )

    def _worth(self, case: Ints, rows: Ints | slice, chosen: Mask) -> float:
        """From the number of cases if a case's scores are alike, to that of images if unrelated."""
        cases, images = int(np.count_nonzero(np.bincount(case[chosen]))), int(chosen.sum())
        if cases == images:
            return images
        ranks = self._ranks[rows][chosen]
        totals = np.bincount(case[chosen], ranks / np.sqrt(self.visible[rows][chosen]))
        if not ranks.any():
            return cases
        design_effect = max(float(totals @ totals / (ranks @ ranks)), 1.0)
        return float(max(images / design_effect, cases))

    @cached_property
    def _ranks(self) -> Floats:
        """Ranks still vary where the classes are perfectly apart, as placements do not."""
        return self._centred(stats.rankdata(self.scores.values))

    def _centred(self, values: Floats) -> Floats:
        cell = self.scores.cell
        return values - (np.bincount(cell, values) / self.scores.counts.ravel())[cell]
