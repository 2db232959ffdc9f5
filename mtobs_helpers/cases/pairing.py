"""Conditions that show the same objects in the same order, though the table does not say so."""

import numpy as np

from ..validation import Ints
from .alignment import chance_of_alignment
from .coordinates import standardised, whitened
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

    candidates, chances = [], []
    for k, later in enumerate(cells):
        for earlier in cells[max(0, k - _LOOK_BACK) : k]:
            like = [(rows, later[key]) for key, rows in earlier.items() if key in later]
            like = [(a, b) for a, b in like if len(a) == len(b) and family[a[0]] != family[b[0]]]
            for view in views if like else []:
                candidates.append(like)
                chances.append(chance_of_alignment([(view[a], view[b]) for a, b in like]))
    chosen = [pair for like, fired in zip(candidates, alarms(chances)) if fired for pair in like]
    if not chosen:
        return np.arange(len(study))
    these, those = np.hstack([np.array(pair) for pair in chosen])
    return linked(len(study), these, those)
