"""Cases from the table's own statement, or the default rule, and from groups of related images."""

import numpy as np

from ..io.design import typed_labels
from ..validation import FEWEST_CASES, Ints
from .groups import first_rows, joined, numbered, ranks_within
from .study import Study

#: Pairing by position agrees with the groups if it leaves this share of them as separate cases.
_KEPT_SHARE = 0.9


def cases_per_cell(study: Study, cases: Ints) -> Ints:
    """Count the cases behind each cell."""
    return np.bincount(study.cell[np.unique(numbered(study.cell, cases), return_index=True)[1]])


def same_images(study: Study) -> Ints:
    """Group the measurements of one image.

    Where a whole study lies in a few volumes or images, their slices, or failing that their
    sites, have to serve as cases. The checks on the data then judge whether they can.
    """
    source, depth, y, x = (study.images[name] for name in ("source", "slice", "y", "x"))
    finest = numbered(source, depth, y, x)
    groups = np.arange(len(study))
    enough = np.minimum(FEWEST_CASES, cases_per_cell(study, finest))
    for coarser in (numbered(source, depth), numbered(source)):
        suffices = (cases_per_cell(study, coarser) >= enough)[study.cell]
        groups = joined(groups, np.where(suffices, coarser, -1 - finest))
    return joined(groups, finest)


def form_cases(study: Study, groups: Ints) -> Ints:
    """Return cases that split no group and, as far as that allows, follow the table."""
    if study.stated is not None:
        return joined(study.stated, groups)
    if not study.trained:
        return numbered(groups)
    position = ranks_within(study.cell, groups)
    # Pairing rows by their rank in a sorted feature would make twins of strangers.
    unpaired = study.unpaired_cells[study.cell]
    position = np.where(unpaired, -1 - np.arange(len(study)), position)
    by_position = numbered(study.condition, position)
    cases = joined(by_position, groups)
    if (cases_per_cell(study, cases) >= _KEPT_SHARE * cases_per_cell(study, groups)).all():
        return cases
    # The groups contradict the order. Only cells that no group connects are still paired by it.
    family = joined(study.cell, groups)
    position = np.where(unpaired, position, ranks_within(family, groups))
    return joined(numbered(joined(family, study.condition), position), groups)


def plain_cases(study: Study) -> Ints:
    """Return the cases of a table in which no two rows are known to be related."""
    return form_cases(study, np.arange(len(study)))


def case_labels(study: Study, cases: Ints) -> np.ndarray:
    """Label each case: as its first row is in the table, or else with a number."""
    if study.stated is not None:
        return typed_labels(study.images["case"])[first_rows(cases)]
    # Each set of paired conditions counts its cases from a multiple of the largest set's size.
    family = joined(study.condition, cases)
    position = ranks_within(family, cases)
    return position + family * (position.max() + 1)


def split_pair(cases: Ints, groups: Ints) -> tuple[int, int] | None:
    """Return two rows of one group that lie in different cases, if there are any."""
    leaders = first_rows(groups)
    strays = np.flatnonzero(cases != cases[leaders])
    return (int(leaders[strays[0]]), int(strays[0])) if len(strays) else None
