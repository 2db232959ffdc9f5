"""Recognise rows that were sorted by their values, whose order therefore pairs nothing."""

import numpy as np
import pandas as pd
import scipy
from scipy import special

from ..validation import Floats, Ints, Mask
from .coordinates import whitened
from .groups import members, numbered
from .levels import LEVEL
from .neighbours import probes


def is_sorted(*groups: Floats) -> bool:
    """Say whether some column only rises or only falls in all these groups of rows.

    This is an exact permutation test.
    """
    changes = np.vstack([np.diff(rows, axis=0) for rows in groups])
    monotone = (changes >= 0).all(axis=0) ^ (changes <= 0).all(axis=0)
    return any(
        np.log(2 * changes.shape[1] / LEVEL) < sum(_log_orders(rows[:, k]) for rows in groups)
        for k in np.flatnonzero(monotone)
    )


def sorted_together(cases: list[Ints], scores: list[Floats]) -> list[Ints]:
    """Return the lists of cases that are sorted by a sum or a difference of their scores.

    Lists that are equal belong to several conditions, whose scores are put side by side. With as
    many scores as cases, some weighted sum gives any order, so those are not tested.
    """
    alike = members(numbered(np.array([each.tobytes() for each in cases], dtype=object)))
    return [
        cases[cells[0]]
        for cells in alike
        if 1 < len(cells) < len(cases[cells[0]])
        and is_sorted_by_a_score(np.hstack([scores[k] for k in cells]))
    ]


def in_the_order_of(leaders: list[Ints], others: list[Ints]) -> Mask:
    """Say which lists of cases are mostly those of some `leaders`, and in the same order.

    Sorting a table by one condition moves each case's rows in the other conditions too.
    """
    if not leaders:
        return np.zeros(len(others), bool)
    order = pd.Index(pd.unique(np.concatenate(leaders)))

    def follows(cases: Ints) -> bool:
        places = order.get_indexer(pd.unique(cases))
        known = places[places >= 0]
        return len(known) > len(places) / 2 and is_sorted(known[:, None].astype(float))

    return np.array([follows(cases) for cases in others])


def _log_orders(values: Floats) -> float:
    """Return the logarithm of the number of distinct orders of some values or rows."""
    counts = np.unique(values, return_counts=True, axis=0)[1]
    return float(special.gammaln(len(values) + 1) - special.gammaln(counts + 1).sum())


def is_sorted_by_a_score(features: Floats) -> bool:
    """Say whether some weighted sum of the columns, such as a template's score, only rises.

    Weighted sums give no more orders than the regions into which the planes between all pairs of
    rows cut space (Cover 1965). That bounds the p-value.
    """
    rows = features[probes(len(features))]
    points, _ = whitened(rows, np.zeros(len(rows), np.int64))
    place = np.arange(len(rows)) - (len(rows) - 1) / 2
    if np.sum((place @ points) ** 2) <= len(rows) * (place @ place) / 2:
        return False  # The columns predict less than half of the order, which spares the search.
    regions = 2 * special.comb(special.comb(len(rows), 2) - 1, np.arange(points.shape[1])).sum()
    if np.log(regions / LEVEL) >= _log_orders(rows):
        return False
    changes = np.diff(points, axis=0)
    weights = scipy.optimize.linprog(
        np.zeros(points.shape[1]),
        A_ub=-changes,
        b_ub=np.zeros(len(changes)),
        A_eq=changes.sum(axis=0, keepdims=True),
        b_eq=[1],
        bounds=(None, None),
    )
    return bool(weights.success)
