"""Twins, and images of one patient, wherever they stand in the table."""

import numpy as np

from ...inference.dependence import neighbours
from ...inference.dependence.groups import first_rows
from ...inference.dependence.repeats import equal_rows
from ...validation import Floats, Ints
from .study import Part, Study, View, alarms

#: Grouping compares every image of a sub-ensemble with every other, so it has a limit.
MOST_IMAGES = 10_000


def _searchable(study: Study, part: Part) -> list[View]:
    """Return the views in which distances mean something, the most telling first."""
    if not study.trained or not part.views:
        return []
    if study.sketches is None and _is_coarse(study.features[part.rows]):
        return []
    # With nearly as many features as images, whitening makes all distances alike.
    roomy = part.views[0].residuals.shape[1] <= len(part.rows) / 2
    return part.views[::-1] if roomy else part.views[1:]


def _is_coarse(features: Floats) -> bool:
    """Values on a coarse grid have wide spacings between their distances by nature."""
    tied = 1 - (equal_rows(features).max() + 1) / len(features)
    levels = 1 + np.count_nonzero(np.diff(np.sort(features, axis=0), axis=0), axis=0)
    return bool(tied > 0.02 or np.median(levels) < min(12, len(features) / 2))


def suspects(study: Study, parts: list[Part], cases: Ints) -> list[tuple[Part, View]]:
    """Return the parts whose images have close relatives in other cases, each with its proof."""
    tests = [(part, view) for part in parts for view in _searchable(study, part)]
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
    remedy = (
        "give the images of one background, patient or scan the same label in a column 'case', "
        "and list the slices of a scan in their order"
    )
    for part, _ in suspects(study, parts, cases):
        raise ValueError(
            f"in {study.where(part.rows)}, many images closely resemble images of other cases, "
            f"and the data do not show clearly which belong together; {remedy}"
        )
    tests = [(part.rows, view) for part in parts for view in _searchable(study, part)]
    chances = [
        neighbours.chance_of_likeness(view.centred, study.truth[rows], cases[rows])
        for rows, view in tests
    ]
    if alarms(chances).any():
        rows, _ = tests[int(np.argmin(chances))]
        raise ValueError(
            f"in {study.where(rows)}, the absent and the present images are more alike than "
            "independent images can be, so they hold twins, but the data do not show clearly "
            f"which; {remedy}"
        )
