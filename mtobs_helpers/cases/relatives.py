"""Twins, and images of one patient, wherever they stand in the table."""

from collections.abc import Callable, Sequence

import numpy as np

from ..progress import tracked
from ..validation import Ints
from .groups import first_rows
from .levels import alarms
from .neighbours import related_groups, relatives_p_value
from .study import Part, Study, View
from .twins import twins_p_value

#: Grouping compares every image of a sub-ensemble with every other, so it has a limit.
MOST_IMAGES = 10_000
_REMEDY = (
    "give the images of one background, patient or scan the same label in a column 'case', "
    "and list the slices of a scan in their order"
)


def _p_values(test: Callable[..., float], arguments: Sequence[tuple]) -> list[float]:
    """Run a test on each tuple of arrays, but only once where sites share their images."""
    keys = [tuple(hash(array.tobytes()) for array in arrays) for arrays in arguments]
    distinct = tracked(dict(zip(keys, arguments)).items(), "Checking cases", "test")
    found = {key: test(*arrays) for key, arrays in distinct}
    return [found[key] for key in keys]


def parts_with_relatives(parts: list[Part], cases: Ints) -> dict[Part, View]:
    """Return the parts whose images have relatives in other cases, and the view that shows it."""
    tests = [(part, view) for part in parts for view in part.searchable]
    arguments = [(view.residuals, cases[part.rows]) for part, view in tests]
    p_values = _p_values(relatives_p_value, arguments)
    found: dict[Part, View] = {}
    for k in sorted(np.flatnonzero(alarms(p_values)), key=p_values.__getitem__):
        found.setdefault(*tests[k])
    return found


def group_relatives(study: Study, found: dict[Part, View]) -> Ints:
    """Group the related images of some parts, where they fall into clear groups."""
    leaders = np.arange(len(study))
    for part, view in found.items():
        if len(part.rows) <= MOST_IMAGES:
            groups = related_groups(view.residuals, study.truth[part.rows])
            if groups is not None:
                leaders[part.rows] = part.rows[first_rows(groups)]
    return leaders


def refuse_relatives(study: Study, parts: list[Part], cases: Ints) -> None:
    """Refuse a study in which related images still lie in different cases."""
    if found := list(parts_with_relatives(parts, cases)):
        raise ValueError(
            f"in {study.where(found[0].rows)}, many images closely resemble images of other "
            f"cases, and the data do not show clearly which belong together; {_REMEDY}"
        )


def refuse_hidden_twins(study: Study, parts: list[Part], cases: Ints) -> None:
    """Refuse twins that are too noisy to be matched."""
    tests = [(part.rows, view) for part in parts for view in part.searchable]
    arguments = [(view.centred, study.truth[rows], cases[rows]) for rows, view in tests]
    p_values = _p_values(twins_p_value, arguments)
    if alarms(p_values).any():
        rows, _ = tests[int(np.argmin(p_values))]
        raise ValueError(
            f"in {study.where(rows)}, the absent and the present images are more alike than "
            "independent images can be, so they hold twins, but the data do not show clearly "
            f"which; {_REMEDY}"
        )
