"""Conditions that show the same objects in the same order, though the table does not say so."""

import numpy as np
from scipy import special

from ..validation import Floats, Ints
from .coordinates import ROUNDING, directions, standardised, whitened
from .groups import joined, linked, members, numbered
from .levels import alarms
from .study import Study

#: Each condition is compared with so many before it, which keeps the check linear in time.
_LOOK_BACK = 12


def pair_conditions(study: Study, cases: Ints) -> Ints:
    """Group the i-th images of like cells, in conditions whose i-th images resemble each other."""
    family = joined(study.condition, cases)
    if family.max() == 0:
        return np.arange(len(study))
    views = [whitened(study.features, study.track)[0]]
    if study.sketches is not None:
        views.append(standardised(study.sketches, study.track)[0])
    kind = numbered(study.images["subensemble"], study.truth)
    cells: list[dict[int, Ints]] = [{} for _ in range(study.condition.max() + 1)]
    for rows in members(study.cell):
        if not study.unpaired_cells[study.cell[rows[0]]]:
            cells[study.condition[rows[0]]][kind[rows[0]]] = rows

    candidates, p_values = [], []
    for k, later in enumerate(cells):
        for earlier in cells[max(0, k - _LOOK_BACK) : k]:
            like = [(rows, later[key]) for key, rows in earlier.items() if key in later]
            like = [(a, b) for a, b in like if len(a) == len(b) and family[a[0]] != family[b[0]]]
            for view in views if like else []:
                candidates.append(like)
                p_values.append(alignment_p_value([(view[a], view[b]) for a, b in like]))
    chosen = [pair for like, fired in zip(candidates, alarms(p_values)) if fired for pair in like]
    if not chosen:
        return np.arange(len(study))
    these, those = np.hstack([np.array(pair) for pair in chosen])
    return linked(len(study), these, those)


def alignment_p_value(pairs: list[tuple[Floats, Floats]]) -> float:
    """Test whether the i-th images of two series are alike, pooling several pairs of series.

    Images 1 and 2, 3 and 4, ... are subtracted, so that a common trend does not count. A t test
    compares the cosines of those differences at equal places with the cosines at all other places.
    """
    count = max(len(a) for a, _ in pairs) // 2
    a, b = (np.hstack([_differences(each, count) for each in side]) for side in zip(*pairs))
    matching = (a * b).sum(axis=1)
    # The squares of all entries of a @ b.T are summed by way of the smaller matrices.
    total = np.vdot(a.T @ a, b.T @ b) if a.shape[1] < count else ((a @ b.T) ** 2).sum()
    others, dof = total - matching @ matching, count * (count - 1)
    if count < 2 or others <= ROUNDING * total:
        return 1.0
    return float(special.stdtr(dof / 2, -matching.sum() / np.sqrt(count * others / dof)))


def _differences(points: Floats, count: int) -> Floats:
    """Return the directions from each odd image to the next, filled up to `count` with zeros."""
    steps = np.zeros((count, points.shape[1]))
    steps[: len(points) // 2] = points[1::2] - points[:-1:2]
    return directions(steps)
