"""The AUCs of all sub-ensembles and of their pool, from one pass over the sorted scores."""

import numpy as np

from ..compiling import loop, together
from ..design import Design
from ..validation import Floats, Ints
from .ranking import reverse_ties, rising_order


class Areas:
    """Finds the pooled AUC and, with `parts`, each sub-ensemble's, in resamples of a design."""

    def __init__(self, design: Design, *, parts: bool = True) -> None:
        self._shares, self._parts = design.shares, parts
        # Unsigned indices spare compiled code its check for negative ones.
        self._labels = np.column_stack([design.cell, design.case_index]).astype(np.uint32)
        self._members = [_images_by_case(design, rows) for rows in design.members]

    def of(self, scores: Floats, copies: Floats) -> Floats:
        """Return each resample's AUCs, the pooled one first. A tie counts one half.

        `scores` has the shape (resamples, images). `copies` says how many times each case counts,
        shape (resamples, cases).
        """
        totals = np.hstack([copies[:, cases] @ images for cases, images in self._members])
        order, tied = rising_order(scores)
        aucs = self._in_order(order, copies, totals)
        if tied.any():
            # Taking each tie in both orders gives the present image half of it.
            reverse = reverse_ties(scores[tied], order[tied])
            aucs[tied] = (aucs[tied] + self._in_order(reverse, copies[tied], totals[tied])) / 2
        return aucs

    def _in_order(self, order: Ints, copies: Floats, totals: Floats) -> Floats:
        """Return the AUCs if the images rise in this order, and the cells weigh `totals`."""
        images = order.view(np.uint64), self._labels
        weights = np.ascontiguousarray(copies), self._shares.repeat(2) / totals
        passed, wins = np.zeros((2, len(order), totals.shape[1] * self._parts))
        pooled, seconds = np.empty((len(order), 1)), order.shape[1] * (2e-5 + 1e-7 * len(order))
        _count_wins.run(seconds, *images, *weights, passed, wins, pooled)
        if not self._parts:
            return pooled
        return np.hstack([pooled, wins[:, 1::2] / (totals[:, ::2] * totals[:, 1::2])])


def _images_by_case(design: Design, rows: Ints) -> tuple[Ints | slice, Floats]:
    """Return the cases of some rows, and how many absent and present images each has there."""
    cases, case = np.unique(design.case_index[rows], return_inverse=True)
    images = np.bincount(2 * case + design.truth[rows], minlength=2 * len(cases))
    everyone = len(cases) == len(design.case_labels)
    return slice(None) if everyone else cases, images.reshape(-1, 2).astype(float)


@loop
def _count_wins(
    order: Ints,
    labels: Ints,
    copies: Floats,
    in_pool: Floats,
    passed: Floats,
    wins: Floats,
    pooled: Floats,
) -> None:
    """Go up the scores. A present image wins against the absent weight that has been passed."""
    for r in together(len(order)):
        pool_passed, pool_wins = 0.0, 0.0
        for k in range(order.shape[1]):
            row = order[r, k]
            cell, weight = labels[row, 0], copies[r, labels[row, 1]]
            # Multiplying by the truth is faster than an `if` whose answer cannot be foreseen.
            pool_weight = weight * in_pool[r, cell]
            if_present = (cell & 1) * pool_weight
            pool_wins += if_present * pool_passed
            pool_passed += pool_weight - if_present
            if wins.shape[1]:
                wins[r, cell] += weight * passed[r, cell // 2 * 2]
                passed[r, cell] += weight
        pooled[r, 0] = pool_wins
