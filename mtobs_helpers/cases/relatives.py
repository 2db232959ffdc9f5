"""Twins, and images of one patient, wherever they stand in the table."""

import numpy as np

from ..validation import Ints
from . import neighbours
from .groups import first_rows
from .levels import LENIENT_LEVEL, LEVEL, alarms
from .likeness import chance_of_likeness
from .study import Part, Study, View

#: Grouping compares every image of a sub-ensemble with every other, so it has a limit.
MOST_IMAGES = 10_000
_REMEDY = (
    "give the images of one background, patient or scan the same label in a column 'case', "
    "and list the slices of a scan in their order"
)


def suspects(parts: list[Part], cases: Ints) -> list[tuple[Part, View]]:
    """Return the parts whose images have close relatives in other cases, each with its proof."""
    tests = [(part, view) for part in parts for view in part.searchable]
    chances = [neighbours.chance_of_relatives(v.residuals, cases[part.rows]) for part, v in tests]
    found: dict[Part, tuple[float, View]] = {}
    for (part, view), chance, fired in zip(tests, chances, alarms(chances)):
        if fired and (part not in found or chance < found[part][0]):
            found[part] = chance, view
    return [(part, view) for part, (_, view) in found.items()]


def group_relatives(study: Study, found: list[tuple[Part, View]]) -> Ints:
    """Group the related images of the suspect parts, where they fall into clear groups."""
    leaders = np.arange(len(study))
    for part, view in found:
        if len(part.rows) > MOST_IMAGES:
            continue
        groups = neighbours.relatives(view.residuals, study.truth[part.rows])
        if groups is not None and np.bincount(groups).max() <= len(groups) / 4:
            leaders[part.rows] = part.rows[first_rows(groups)]
    return leaders


def refuse_relatives(study: Study, parts: list[Part], cases: Ints) -> None:
    """Refuse a study in which related images still lie in different cases."""
    if found := suspects(parts, cases):
        raise ValueError(
            f"in {study.where(found[0][0].rows)}, many images closely resemble images of other "
            f"cases, and the data do not show clearly which belong together; {_REMEDY}"
        )


def refuse_hidden_twins(study: Study, parts: list[Part], cases: Ints, *, suspect: bool) -> None:
    """Refuse twins that are too noisy to be matched. A `suspect` study needs less evidence."""
    tests = [(part.rows, view) for part in parts for view in part.searchable]
    chances = [
        chance_of_likeness(view.centred, study.truth[rows], cases[rows]) for rows, view in tests
    ]
    if alarms(chances, LENIENT_LEVEL if suspect else LEVEL).any():
        rows, _ = tests[int(np.argmin(chances))]
        raise ValueError(
            f"in {study.where(rows)}, the absent and the present images are more alike than "
            "independent images can be, so they hold twins, but the data do not show clearly "
            f"which; {_REMEDY}"
        )
