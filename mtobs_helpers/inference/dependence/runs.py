"""Tell runs of related images from the order that sorting leaves, and measure their reach."""

from functools import reduce
from typing import TypeAlias

import numpy as np

from ...validation import Floats
from . import serial
from .groups import group_means
from .levels import LENIENT_LEVEL

#: For each sub-ensemble, a series for each of its classes and sites.
Bundle: TypeAlias = list[list[Floats]]

#: Runs are sought among single images, and among the means of so many consecutive ones.
_SCALES = (4, 16)
#: A series of means, or of every k-th image, is tested if it has at least this many.
_FEWEST = 20
#: A whole series is tested as this many means.
_CONDENSED = 32
#: The most sites of one slice that may take turns in the rows.
_LONGEST_STRIDE = 12
#: A correlation below this has died out.
_FADED = 0.05


def _without_steps(series: list[Floats]) -> list[Floats]:
    """Remove the steps that sorting a table into kinds of image would explain.

    A sorted table steps in one class, or alike in both. Classes that each take steps of their own
    come from different patients or scans, and those steps stay.
    """
    fits = [serial.steps(points) for points in series]
    if len(series) > 1 and all(fit.any() for fit in fits):
        a, b, *fitted = (
            each[np.linspace(0, len(each) - 1, 200).astype(int)].ravel()
            for each in (*series[:2], *fits[:2])
        )
        shared = fitted[0] @ b + fitted[1] @ a
        if shared < 0.3 * (fitted[0] @ a + fitted[1] @ b):
            return series
    return [points - fit for points, fit in zip(series, fits)]


def _flat(bundle: Bundle) -> list[Floats]:
    return [points for series in bundle for points in series]


def _chance_at(bundle: Bundle, scale: int) -> float:
    long_enough = [each for each in _flat(bundle) if scale == 1 or len(each) >= scale * _FEWEST]
    return serial.chance_of_runs([serial.coarsened(each, scale) for each in long_enough])


def _chance(bundle: Bundle, scale: int = 1) -> float:
    """Return the p-value for runs that no sorting of the table explains."""
    chance = _chance_at(bundle, scale)
    if chance > LENIENT_LEVEL:
        return chance
    level = [[points - serial.trend(points) for points in series] for series in bundle]
    stepless = [_without_steps(series) for series in bundle]
    # Either fit also absorbs some true correlation, so less evidence is asked of what it leaves.
    return max(chance, _chance_at(level, scale) ** 1.5, _chance_at(stepless, scale) ** 1.5)


def _chance_of_wandering(bundle: Bundle) -> float:
    """Return the p-value for classes that each take a slow course of their own, as two scans do.

    Short windows cannot see that, so whole series are tested. Sorting would leave one class level,
    or move both alike, so the evidence must lie in each class and in their difference.
    """
    classes = [_condensed(*series[:2]) for series in bundle if len(series) > 1]
    if (chance := serial.chance_of_runs(_flat(classes), _CONDENSED)) > LENIENT_LEVEL:
        return chance
    classes = [_condensed(*_without_steps(series[:2])) for series in bundle if len(series) > 1]
    each = [serial.chance_of_runs(list(series), _CONDENSED) for series in zip(*classes)]
    difference = serial.chance_of_runs([a - b for a, b in classes], _CONDENSED)
    return max(chance, difference**1.5, max(each) ** 3)


def _condensed(*series: Floats) -> list[Floats]:
    """Average consecutive images until the series are short and of one length."""
    count = min(_CONDENSED, *map(len, series))
    return [group_means(each, np.arange(len(each)) * count // len(each)) for each in series]


def _strides(bundle: Bundle) -> list[int]:
    """Return the lag, if any, at which images are clearly more alike than consecutive ones."""
    series = _flat(bundle)
    lags = range(1, min(_LONGEST_STRIDE, max(map(len, series)) // 10) + 1)
    total = sum(np.vdot(each, each) for each in series)
    likeness = [float(sum(np.vdot(each[:-k], each[k:]) for each in series)) for k in lags]
    if not likeness or max(likeness) < likeness[0] + 0.15 * total:
        return []
    return [int(np.argmax(likeness)) + 1]


def tests_for_runs(bundle: Bundle) -> list[tuple[float, Bundle, int]]:
    """Test for runs in every way that suits the series.

    Returns
    -------
    list of (float, Bundle, int)
        Each test's p-value, the series that it pooled, and how many places apart the images are
        that it found alike: 1, unless several sites of each slice take turns.
    """
    longest = max(map(len, _flat(bundle)))
    tests = [(_chance(bundle), bundle, 1), (_chance_of_wandering(bundle), bundle, 1)]
    tests += [(_chance(bundle, k), bundle, 1) for k in _SCALES if longest >= k * _FEWEST]
    for stride in _strides(bundle):
        apart = [[each[k::stride] for each in series] for series in bundle for k in range(stride)]
        tests.append((min(1.0, _LONGEST_STRIDE * _chance(apart)), bundle, stride))
    if len(bundle) > 1:  # One sub-ensemble alone may come from a scan.
        tests += [(_chance([series]), [series], 1) for series in bundle]
    return tests


def _without_common_drift(series: list[Floats]) -> list[Floats]:
    """Remove a drift that both classes share, such as that of a grey level along the scan."""
    if len(series) < 2 or len(set(map(len, series))) > 1:
        return series
    mean = np.mean(series, axis=0)
    drift = serial.trend(mean)
    own = max(np.sum(serial.trend(points - mean) ** 2) for points in series)
    return [points - drift for points in series] if np.sum(drift**2) > 3 * own else series


def fading(bundle: Bundle, stride: int) -> Floats:
    """Return the correlation of images 1, 2, ... places apart, until it has died out.

    It is measured while it stands out from its own error, and then goes on falling at that rate.
    """
    series = _flat([_without_common_drift(each) for each in bundle])
    values = np.maximum(serial.correlations(series), 0)
    peaks = values[stride - 1 :: stride]
    # One low value may be noise, so the next few must be low too.
    height = np.maximum(peaks, np.convolve(peaks, np.full(4, 0.25))[3:])
    floor = np.clip(height[0] / 3, _FADED / 5, _FADED)
    # Bartlett's standard error of a correlation beyond each lag.
    error = np.sqrt((1 + 2 * np.cumsum(peaks**2)) / sum(points.size for points in series))
    lost = np.flatnonzero(height < np.maximum(floor, np.minimum(2.5 * error, height[0] / 3)))
    if len(lost) == 0 or len(peaks) < 2:
        return values
    end = max(1, lost[0])
    middle = (end - 1) // 2
    rate = min(1, height[end] / max(height[middle], floor)) ** (1 / (end - middle))
    tail = np.zeros((end, stride))
    tail[:, -1] = height[end] * rate ** np.arange(end)
    return np.concatenate([values[: stride * end], tail[tail[:, -1] >= floor].ravel()])


def largest(correlations: list[Floats]) -> Floats:
    """Return the largest of several results of `fading` at each lag."""
    length = max(map(len, correlations))
    return reduce(np.maximum, (np.pad(each, (0, length - len(each))) for each in correlations))
