"""Test and measure the likeness of consecutive images, such as adjacent slices of one scan.

A series is an array of shape (images, dimensions): whitened residuals, in the table's order.
"""

from collections import defaultdict

import numpy as np
import scipy
from scipy import special

from ..validation import Floats

#: Two images that are k places apart have the weight MEMORY ** k in the test.
MEMORY = 0.85


def runs_p_value(series: list[Floats], memory: float = MEMORY) -> float:
    """Test whether images that are near each other in their series are alike.

    This is Mantel's (1967) permutation test. The statistic is the sum of memory^|i - j| times the
    inner product of images i and j, with both matrices centred so that their rows sum to zero. Its
    mean over all orders of the images is then zero and its variance is exact, whatever their
    distribution. A Pearson curve of type III gives the tail. Series of one length may show the
    same cases, so they are put in each order together.
    """
    by_length = defaultdict(list)
    for points in series:
        if len(points) > 3:
            by_length[len(points)].append(_without_outliers(points))
    moments = [_moments(np.hstack(each), memory) for each in by_length.values()]
    excess, variance, third = np.reshape(moments, (-1, 3)).sum(axis=0)
    if variance < 1e-12:
        return 1.0
    return _pearson_tail(excess / np.sqrt(variance), third / variance**1.5)


def _pearson_tail(z: float, skewness: float) -> float:
    """Return the chance that a standardised gamma variable of this skewness exceeds z."""
    if skewness < 1e-5:
        return float(special.ndtr(-z))
    shape = 4 / skewness**2
    return float(special.gammaincc(shape, max(shape + z * np.sqrt(shape), 0)))


def _without_outliers(points: Floats) -> Floats:
    """Shorten the longer half of the points, so that two outliers side by side make no run."""
    centred = points - points.mean(axis=0)
    lengths = np.sqrt(np.vecdot(centred, centred))
    shortened = centred / np.maximum(lengths, np.median(lengths) + 1e-9)[:, None]
    return shortened - shortened.mean(axis=0)


def _moments(points: Floats, memory: float) -> tuple[float, float, float]:
    """Return the statistic, its variance over all orders, and its third moment."""
    n, lags = len(points), np.arange(1, len(points))
    squares = np.vecdot(points, points)
    scatter = points.T @ points if points.shape[1] < n else points @ points.T

    def centred(product: float, rows_a: Floats, rows_b: Floats) -> float:
        """The inner product of two matrices with no diagonal, once their rows sum to zero."""
        totals = rows_a.sum() * rows_b.sum() / (n - 1)
        return float(product - (2 * rows_a @ rows_b - totals) / (n - 2))

    # Each row of the weights has this sum. Each row of the products has -squares, by the centring.
    before = np.append(0, np.cumsum(memory**lags))
    weights = before + before[::-1]
    excess = centred(2 * float(memory**lags @ _lagged_products(points)[lags]), weights, -squares)
    of_weights = centred(float(2 * (n - lags) @ memory ** (2 * lags)), weights, weights)
    of_products = max(centred((scatter**2).sum() - squares @ squares, squares, squares), 1e-300)
    variance = 2 * of_weights * of_products / (n * (n - 3))

    # The skewness is that of normal points, for which the statistic is a sum of chi-squares.
    spectrum = 1 / (1 + memory**2 - 2 * memory * np.cos(np.pi * lags / n))
    dimensions = max(squares.mean() ** 2 * n * (n - 3) / of_products, 1)
    standard = (spectrum - spectrum.mean()) / spectrum.std()
    skewness = np.mean(standard**3) * np.sqrt(8 / (n - 1) / dimensions)
    return excess, variance, max(skewness, 0) * variance**1.5


def _lagged_products(points: Floats) -> Floats:
    """Add up the inner products of the images that are 0, 1, 2, ... places apart."""
    length = 2 * scipy.fft.next_fast_len(len(points), real=True)
    spectra = scipy.fft.rfft(points, length, axis=0)
    return scipy.fft.irfft(np.vecdot(spectra, spectra).real)[: len(points)]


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
        energy = np.cumsum(np.vecdot(points, points))
        ends = energy[n - 1 - own] + energy[-1] - energy[own - 1]
        squares[own - 1] += ends - 2 * _lagged_products(points)[own]
        pairs[own - 1] += n - own
    distant = slice(len(lags) // 2, None)
    return 1 - squares / pairs / max(squares[distant].sum() / pairs[distant].sum(), 1e-12)


def lasting_correlations(series: list[Floats]) -> Floats:
    """Return the `correlations` as far as they last, with none below zero.

    The Bayesian information criterion says how many lags stand out from Bartlett's error. A tail
    goes on unseen, so as many lags again are kept, tapering to zero (Politis 2003).
    """
    values = np.maximum(correlations(series), 0)
    count = sum(points.size for points in series)
    variances = (1 + 2 * (np.cumsum(values**2) - values**2)) / count
    lags = 1 + np.argmax(np.cumsum(values**2 / variances - np.log(count)))
    taper = np.minimum(2 - np.arange(2 * lags) / lags, 1)
    return values[: 2 * lags] * taper[: len(values)]
