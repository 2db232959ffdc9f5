"""Find and measure the likeness of consecutive images, such as adjacent slices of one scan.

A series is an array of shape (images, dimensions): whitened residuals, in the table's order.
"""

from collections import defaultdict

import numpy as np
from scipy import fft, special

from ...validation import Floats
from .coordinates import directions

#: Images are compared only within windows of about this length, so that slow trends do not count.
_WINDOW = 13
_SHORTEST = 5
#: A weaker correlation does no harm, however significant it is.
_NEGLIGIBLE = 0.06
#: A table that is sorted into kinds has few steps. More are taken for patients or scans.
_MOST_STEPS = 24


def _window_products(series: list[Floats], width: int) -> list[Floats]:
    """Return the inner products of the images of each window, shape (windows, width, width).

    Series of one length may show the same cases, so their products are added, not listed apart.
    """
    totals: dict[tuple[int, int], Floats | float] = defaultdict(float)
    for points in series:
        if len(points) < _SHORTEST:
            continue
        whole = max(0, (len(points) - _SHORTEST) // width) * width
        parts = {0: points[:whole].reshape(-1, width, points.shape[1])} if whole else {}
        parts[whole] = points[None, whole:]
        for start, windows in parts.items():
            centred = windows - windows.mean(axis=1, keepdims=True)
            lengths = np.linalg.norm(centred, axis=2, keepdims=True)
            usual = np.median(lengths, axis=1, keepdims=True) + 1e-9
            tamed = centred / np.maximum(lengths, usual)
            tamed -= tamed.mean(axis=1, keepdims=True)
            for k, products in enumerate(tamed @ tamed.transpose(0, 2, 1)):
                totals[start + k * width, len(products)] += products
    sizes = {size for _, size in totals}
    return [np.array([each for (_, w), each in totals.items() if w == size]) for size in sizes]


def chance_of_runs(series: list[Floats], window: int = _WINDOW) -> float:
    """Test whether consecutive images are more alike than others close by in the table.

    The statistic is the sum of the inner products of consecutive images. Its mean and variance
    over all orders of the images within each window are exact, whatever their distribution.

    Parameters
    ----------
    series : list of ndarray of shape (images, dimensions)
        The series, whose evidence is pooled.
    window : int, default 13
        The length of the windows.

    Returns
    -------
    float
        The one-sided p-value, or 1 if the correlation is too weak to matter.
    """
    excess = variance = total = 0.0
    for products in _window_products(series, window):
        n = products.shape[1]
        off_diagonal = 1 - np.eye(n)
        mean = (products * off_diagonal).sum(axis=(1, 2), keepdims=True) / (n * (n - 1))
        pairs = (products - mean) * off_diagonal
        squares, row_squares = (pairs**2).sum(), (pairs.sum(axis=2) ** 2).sum()
        excess += np.trace(pairs, offset=1, axis1=1, axis2=2).sum()
        # Two links of the chain are the same link, share one image, or share none.
        variance += squares / n + 2 * (row_squares - squares) / (n * (n - 1))
        variance += (2 * squares - 4 * row_squares) / (n * (n - 1))
        total += np.trace(products, axis1=1, axis2=2).sum()
    if variance <= 1e-12 or excess < _NEGLIGIBLE * total:
        return 1.0
    return float(special.ndtr(-excess / np.sqrt(variance)))


def coarsened(points: Floats, length: int) -> Floats:
    """Average every `length` consecutive images, which brings out weak but long runs."""
    count = len(points) // length
    return points[: count * length].reshape(count, length, points.shape[1]).mean(axis=1)


def _best_step(points: Floats) -> tuple[float, int]:
    """Return the most that one step can take from the sum of squares, and where it lies."""
    before = np.arange(1, len(points))
    sums = np.cumsum(points - points.mean(axis=0), axis=0)[:-1]
    gains = (sums**2).sum(axis=1) * len(points) / (before * before[::-1])
    return (float(gains.max()), int(gains.argmax()) + 1) if len(gains) else (0.0, 0)


def steps(points: Floats) -> Floats:
    """Return the few clear steps of a series, as left by sorting a table into kinds of image."""
    count, dimensions = points.shape
    parts = [points]
    for _ in range(min(_MOST_STEPS, max(count // 20, min(4, count // 10)))):
        gains, places = zip(*map(_best_step, parts))
        k = int(np.argmax(gains))
        left = sum(part.var(axis=0).sum() * len(part) for part in parts) - gains[k]
        if gains[k] < 1.5 * (dimensions + 3 * np.sqrt(dimensions) + 6) * left / points.size:
            break
        parts[k : k + 1] = np.split(parts[k], [places[k]])
    if len(parts) == 1:
        return np.zeros_like(points)
    levels = [part.mean(axis=0) - points.mean(axis=0) for part in parts]
    return np.repeat(levels, [len(part) for part in parts], axis=0)


def trend(points: Floats) -> Floats:
    """Return the smooth course of a series along the one direction in which it drifts most.

    Sorting a table by any one quantity leaves such a course.
    """
    if len(points) < _SHORTEST:
        return np.zeros_like(points)
    place = np.linspace(-1, 1, len(points))
    powers = np.polynomial.legendre.legvander(place, min(9, max(1, len(points) // 8)))
    basis = np.linalg.qr(powers)[0][:, 1:]
    weights = basis.T @ points
    direction = np.linalg.svd(weights[:2], full_matrices=False)[2][0]
    return np.outer(basis @ weights @ direction, direction)


def correlations(series: list[Floats]) -> Floats:
    """Return the correlation of images 1, 2, ... places apart, up to half the longest series.

    It is one minus the mean squared difference at that lag, over that of distant images. Unlike
    the usual estimate, that is not pulled down by the removal of each series' mean.
    """
    lags = np.arange(1, max(len(points) for points in series) // 2 + 1)
    squares, pairs = np.zeros((2, len(lags)))
    for points in series:
        n = len(points)
        own = lags[lags < n]
        power = (np.abs(fft.rfft(points, 2 * n, axis=0)) ** 2).sum(axis=1)
        energy = np.cumsum((points**2).sum(axis=1))
        ends = energy[n - 1 - own] + energy[-1] - energy[own - 1]
        squares[own - 1] += ends - 2 * fft.irfft(power)[own]
        pairs[own - 1] += n - own
    distant = slice(len(lags) // 2, None)
    return 1 - squares / pairs / max(squares[distant].sum() / pairs[distant].sum(), 1e-12)


def chance_of_alignment(pairs: list[tuple[Floats, Floats]]) -> float:
    """Test whether the i-th image of one series resembles the i-th image of another.

    Changes from each image to the next are compared, so a common trend does not count.

    Parameters
    ----------
    pairs : list of (ndarray, ndarray)
        Series of equal shape, whose evidence is pooled.

    Returns
    -------
    float
        The one-sided p-value, or 1 if the likeness is too weak to matter.
    """
    shifts = (0, -5, -4, -3, -2, 2, 3, 4, 5)
    usable = [(a, b) for a, b in pairs if len(a) >= 8]
    if not usable:
        return 1.0
    cosines = np.zeros((len(shifts), max(len(a) for a, _ in usable) - 1))
    for pair in usable:
        a, b = (directions(np.diff(points, axis=0)) for points in pair)
        for k, shift in enumerate(shifts):
            cosines[k, : len(a)] += (a * np.roll(b, shift, axis=0)).sum(axis=1)
    usual = np.sqrt((cosines[1:] ** 2).mean())
    if usual == 0 or cosines[0].sum() < 2 * _NEGLIGIBLE * sum(len(a) for a, _ in usable):
        return 1.0
    # Consecutive changes share an image, which adds a half to the variance of the sum.
    z = np.clip(cosines[0] / usual, -2.5, 2.5).sum() / np.sqrt(1.5 * cosines.shape[1])
    return float(special.ndtr(-z))
