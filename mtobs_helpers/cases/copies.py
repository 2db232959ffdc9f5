"""Images that a table lists more than once."""

import numpy as np

from ..validation import Ints
from .groups import first_rows, joined, linked, members, numbered
from .labels import split_pair
from .repeats import equal_rows, repeated_rows
from .study import Study


def find_copies(study: Study) -> tuple[Ints, str]:
    """Group the rows that hold the same measurement, and say if one is in both classes."""
    same = numbered(*(study.images[name] for name in ("source", "slice", "y", "x")))
    if not study.trained:
        return joined(same, _copied_scores(study)), ""
    if study.sketches is None:
        rows = np.unique(first_rows(same))
        groups, certain = repeated_rows(study.features[rows])
        copies = joined(same, linked(len(study), rows, rows[first_rows(groups)]))
    else:
        blank = np.abs(study.sketches[:, 1:]).max(axis=1) <= 1e-12 * np.abs(study.sketches[:, 0])
        # The last digits of an image's features depend on the batch in which it was measured.
        rounded = np.round(study.features / (float(np.abs(study.features).max()) or 1), 8)
        equal = numbered(equal_rows(study.sketches), equal_rows(rounded))
        copies, certain = joined(same, np.where(blank, -1 - same, equal)), True
    pair = split_pair(study.truth, numbered(study.stratum, copies))
    if pair and certain:
        return copies, (
            f"{study.name(pair[0])} and {study.name(pair[1])} are identical, but one is "
            "signal-absent and the other signal-present; correct the truth, the file or the "
            "signal's place, or remove one of them"
        )
    return copies, ""


def _copied_scores(study: Study) -> Ints:
    """Scores tie by nature, so only a sub-ensemble that is repeated as a whole can be told."""
    leaders = np.arange(len(study))
    if study.stated is None:
        for rows in members(study.stratum):
            leaders[rows] = rows[first_rows(repeated_rows(study.features[rows])[0])]
    return leaders
