"""Find the conditions whose consecutive images are alike."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from ..validation import Floats, Ints
from .levels import LAX_LEVEL, alarms
from .runs import Runs
from .study import Part, Study

#: Fewer blocks than this cannot show whether the likeness has died out between them.
WANTED_BLOCKS = 8


@dataclass(frozen=True, eq=False)
class Likeness:
    """How alike a condition's consecutive cases are."""

    #: At lags 1, 2, ... until they fade.
    correlations: Floats
    #: Whether near neighbours are clearly alike, so that the correlations can be measured. If not,
    #: there is only a sign of drift, which chance or a sorted table could give too.
    clear: bool

    @classmethod
    def strongest(cls, found: Iterable["Likeness"]) -> "Likeness":
        """Return the largest correlation at each lag, among the clear findings if there are any."""
        found = list(found)
        clear = [each for each in found if each.clear]
        by_lag = zip_longest(*(each.correlations for each in clear or found), fillvalue=0.0)
        return cls(np.array([max(values) for values in by_lag]), bool(clear))


def evidence(study: Study, parts: list[Part], cases: Ints) -> dict[tuple[int, int], Runs]:
    """Gather the series of cases, for each condition and each view of its images."""
    found: dict[tuple[int, int], Runs] = defaultdict(lambda: Runs([], []))
    for part in parts:
        for track in part.tracks:
            row = part.rows[track[0]]
            for k, view in enumerate([] if study.sorted_cells[study.cell[row]] else part.views):
                runs = found[int(study.condition[row]), k]
                own = runs.present if study.truth[row] else runs.absent
                own.append(part.series(view, track, cases))
    return dict(found)


def find_runs(study: Study, parts: list[Part], cases: Ints) -> dict[int, Likeness]:
    """Return the conditions with runs.

    Weak evidence counts only if the table states no cases, and there are enough to put in blocks.
    """
    tests = evidence(study, parts, cases)
    chances = [runs.p_value for runs in tests.values()]
    strong, weak = alarms(chances), alarms(chances, LAX_LEVEL) & (study.stated is None)
    found = defaultdict(list)
    for ((condition, _), runs), is_strong, is_weak in zip(tests.items(), strong, weak):
        long_enough = min(map(len, runs.absent + runs.present)) >= 2 * WANTED_BLOCKS
        if is_strong or (is_weak and long_enough and not runs.is_sorted):
            clear = bool(is_strong and runs.is_clear)
            found[condition].append(Likeness(runs.correlations(), clear))
    return {condition: Likeness.strongest(each) for condition, each in found.items()}
