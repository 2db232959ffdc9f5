"""Find the conditions in which consecutive images are alike, and measure how far that reaches."""

from collections import defaultdict

import numpy as np

from ...inference.dependence import serial
from ...validation import Floats, Ints
from .study import LENIENT_LEVEL, Part, Study, alarms

#: Runs are sought among single images, and among the means of so many consecutive ones.
_SCALES = (1, 4, 16)
#: A series of means is tested if it has at least this many.
_FEWEST_MEANS = 20
#: A correlation below this has died out.
_FADED = 0.05

#: For each part, the series of each of its tracks.
Bundle = list[list[Floats]]


def _bundles(study: Study, parts: list[Part], cases: Ints) -> dict[tuple[int, int], Bundle]:
    """Collect the series of each condition, once for the features and once for the sketches."""
    bundles = defaultdict(list)
    for part in parts:
        unsorted = [not study.sorted_cells[study.cell[part.rows[t[0]]]] for t in part.tracks]
        for k, view in enumerate(part.views):
            series = [each for each, ok in zip(part.series(view, cases), unsorted) if ok]
            if series:
                bundles[int(study.condition[part.rows[0]]), k].append(series)
    return bundles


def _without_steps(series: list[Floats]) -> list[Floats]:
    """Remove the steps that sorting a table into kinds of image would explain.

    A sorted table steps in one class, or alike in both. Classes that each take steps of their own
    come from different patients or scans, and those steps stay.
    """
    fits = [serial.steps(points) for points in series]
    if len(series) > 1 and all(np.ptp(fit, axis=0).any() for fit in fits):
        a, b, *fitted = (
            each[np.linspace(0, len(each) - 1, 200).astype(int)].ravel()
            for each in (*series[:2], *fits[:2])
        )
        shared = fitted[0] @ b + fitted[1] @ a
        if shared < 0.3 * (fitted[0] @ a + fitted[1] @ b):
            return series
    return [points - fit for points, fit in zip(series, fits)]


def _chance_at(bundle: Bundle, scale: int) -> float:
    least = 0 if scale == 1 else scale * _FEWEST_MEANS
    return serial.chance_of_runs(
        [
            serial.coarsened(each, scale)
            for series in bundle
            for each in series
            if len(each) >= least
        ]
    )


def _chance(bundle: Bundle, scale: int) -> float:
    """Return the p-value for runs that no sorting of the table explains."""
    chance = _chance_at(bundle, scale)
    if chance > LENIENT_LEVEL:
        return chance
    level = [[points - serial.trend(points) for points in series] for series in bundle]
    stepless = [_without_steps(series) for series in bundle]
    # Either fit also absorbs some true correlation, so less evidence is asked of what it leaves.
    return max(chance, _chance_at(level, scale) ** 1.5, _chance_at(stepless, scale) ** 1.5)


def find_runs(study: Study, parts: list[Part], cases: Ints) -> dict[int, Floats]:
    """Return, for each condition with runs, the correlation at lags 1, 2, ... until it fades."""
    tests = []
    for (condition, view), bundle in _bundles(study, parts, cases).items():
        longest = max(len(points) for series in bundle for points in series)
        for scale in _SCALES:
            if scale == 1 or longest >= scale * _FEWEST_MEANS:
                tests.append((condition, view, bundle, _chance(bundle, scale)))
        if len(bundle) > 1:  # One sub-ensemble alone may come from a scan.
            tests += [(condition, view, [series], _chance([series], 1)) for series in bundle]
    found: dict[int, Floats] = {}
    measured = set()
    for (condition, view, bundle, _), fired in zip(tests, alarms([test[-1] for test in tests])):
        if fired and (condition, view) not in measured:
            measured.add((condition, view))
            found[condition] = larger(found.get(condition, np.zeros(0)), _profile(bundle))
    return found


def _profile(bundle: Bundle) -> Floats:
    values = serial.correlations([points for series in bundle for points in series])
    faded = np.flatnonzero(values < min(_FADED, values[0] / 3))
    return np.maximum(values[: max(1, faded[0]) if len(faded) else len(values)], 0)


def larger(a: Floats, b: Floats) -> Floats:
    """Return the larger of two correlations at each lag."""
    length = max(len(a), len(b))
    return np.maximum(np.pad(a, (0, length - len(a))), np.pad(b, (0, length - len(b))))
