"""One reader's ROC or LROC areas, and what becomes of them when each case is left out.

An area is a count of rightly ordered pairs over the number of pairs. Leaving out a case removes
the pairs of its absent images and those of its present ones, and the pairs within the case would
be removed twice. All three counts come from sorting, so no area is computed again.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from ...scores import Scores
from ...validation import Floats, Ints
from .merit import Merit, case_dof

#: Every sub-ensemble is set against every other, so their number has a limit.
MOST_SUBENSEMBLES = 64


@dataclass(frozen=True, eq=False)
class _Cell:
    """The images of one class in one sub-ensemble, in the order of their scores."""

    ranks: Ints
    case: Ints
    #: 0 for a present image whose mark missed the lesion, and otherwise 1.
    credit: Floats
    #: The number of images that each of the reader's cases has here.
    per_case: Ints


def jackknifed_areas(scores: Scores, rows: Ints, *, lroc: bool) -> list[Merit]:
    """Return the pooled area of some rows, and then that of each sub-ensemble.

    Each class of each sub-ensemble needs two cases among the rows. The sub-ensembles keep their
    shares when a case is left out.
    """
    if len(scores.shares) > MOST_SUBENSEMBLES:
        raise ValueError(
            f"there are {len(scores.shares)} sub-ensembles, and the limit for a reader study is "
            f"{MOST_SUBENSEMBLES}; merge some"
        )
    positions, case = np.unique(scores.case_index[rows], return_inverse=True)
    labels = pd.Index(scores.case_labels[positions])
    _, ranks = np.unique(scores.values[rows], return_inverse=True)
    credit = np.ones(len(rows))
    if lroc and scores.localized is not None:
        credit = scores.localized[rows].astype(float)
    order = np.lexsort((ranks, scores.cell[rows]))
    cells = [
        _Cell(ranks[own], case[own], credit[own], np.bincount(case[own], minlength=len(labels)))
        for own in np.split(order, np.cumsum(np.bincount(scores.cell[rows]))[:-1])
    ]

    pooled, pooled_without, parts = 0.0, np.zeros(len(labels)), []
    for i, j in product(range(len(scores.shares)), repeat=2):
        absent, present = cells[2 * i], cells[2 * j + 1]
        area, without = _leave_each_out(absent, present)
        pooled += scores.shares[i] * scores.shares[j] * area
        pooled_without += scores.shares[i] * scores.shares[j] * without
        if i == j:
            parts.append(_merit(area, without, labels, absent.per_case, present.per_case))
    absent_counts = np.sum([cell.per_case for cell in cells[::2]], axis=0)
    present_counts = np.sum([cell.per_case for cell in cells[1::2]], axis=0)
    return [_merit(pooled, pooled_without, labels, absent_counts, present_counts), *parts]


def _leave_each_out(absent: _Cell, present: _Cell) -> tuple[float, Floats]:
    """Return the area between two cells, and the same without each case."""
    cases = len(absent.per_case)
    won_by_present = present.credit * _count_below(absent.ranks, present.ranks)
    credit_so_far = np.append(0, np.cumsum(present.credit))
    left, right = (np.searchsorted(present.ranks, absent.ranks, side) for side in ("left", "right"))
    won_by_absent = credit_so_far[-1] - (credit_so_far[left] + credit_so_far[right]) / 2

    # Sorted by these keys, the absent images of each case stand together and in order.
    span = max(absent.ranks[-1], present.ranks[-1]) + 1
    keys = np.sort(absent.case * span + absent.ranks)
    in_earlier_cases = np.searchsorted(keys, present.case * span)
    within = _count_below(keys, present.case * span + present.ranks) - in_earlier_cases

    total = won_by_present.sum()
    lost = np.bincount(present.case, won_by_present - present.credit * within, minlength=cases)
    lost += np.bincount(absent.case, won_by_absent, minlength=cases)
    m, n = len(absent.ranks), len(present.ranks)
    return total / (m * n), (total - lost) / ((m - absent.per_case) * (n - present.per_case))


def _count_below(ranked: Ints, values: Ints) -> Floats:
    """Count the entries of a sorted array below each value. A tie counts one half."""
    return (np.searchsorted(ranked, values, "left") + np.searchsorted(ranked, values, "right")) / 2


def _merit(area: float, without: Floats, labels: pd.Index, absent: Ints, present: Ints) -> Merit:
    involved = absent + present > 0
    without, count = without[involved], int(involved.sum())
    return Merit(
        value=float(min(area, 1)),
        cases=labels[involved],
        terms=np.sqrt((count - 1) / count) * (without.mean() - without),
        dof=case_dof(count, absent.sum() + present.sum()),
        sizes=(int(np.count_nonzero(absent)), int(np.count_nonzero(present))),
    )
