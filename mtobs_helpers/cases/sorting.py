"""Recognise rows that were sorted by their values, whose order therefore pairs nothing."""

import numpy as np
from scipy import optimize, special

from ..validation import Floats
from .coordinates import whitened

#: So many evenly spaced rows show whether all are in order.
_MOST_ROWS = 400


def is_sorted(features: Floats) -> bool:
    """Say whether some column only rises or only falls, in more rows than chance would allow."""
    if len(features) < 9:
        return False
    changes = np.diff(features, axis=0)
    monotone = (changes >= 0).all(axis=0) ^ (changes <= 0).all(axis=0)
    for column in features.T[monotone]:
        counts = np.unique(column, return_counts=True)[1]
        log_orders = special.gammaln(len(column) + 1) - special.gammaln(counts + 1).sum()
        if 2 * features.shape[1] * np.exp(-log_orders) < 1e-5:
            return True
    return False


def is_sorted_by_a_score(features: Floats) -> bool:
    """Say whether some weighted sum of the columns, such as a template's score, only rises."""
    if len(features) < 2 * features.shape[1] + 12:
        return False
    rows = features[:: 1 + len(features) // _MOST_ROWS]
    points, _ = whitened(rows, np.zeros(len(rows), np.int64))
    place = np.arange(len(rows)) - (len(rows) - 1) / 2
    if np.sum((place @ points) ** 2) < 0.5 * len(rows) * (place @ place):
        return False  # The columns do not even predict the order.
    changes = np.diff(points, axis=0)
    weights = optimize.linprog(
        np.zeros(points.shape[1]),
        A_ub=-changes,
        b_ub=np.zeros(len(changes)),
        A_eq=changes.sum(axis=0, keepdims=True),
        b_eq=[1],
        bounds=(None, None),
    )
    return bool(weights.success)
