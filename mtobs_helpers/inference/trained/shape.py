"""The AUC of scores that are not normal, from their own smoothed distribution."""

import numpy as np
from scipy import special

from ...validation import Floats, Ints


def _binned(values: Floats, width: float) -> tuple[Floats, Floats, Ints]:
    """The mean and the share of the values in each bin, and each value's bin."""
    _, index, counts = np.unique(np.round(values / width), return_inverse=True, return_counts=True)
    return np.bincount(index, values) / counts, counts / len(values), index


def _density(z: Floats) -> Floats:
    return np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)


def moment_influences(scores: Floats, truth: Ints) -> tuple[Floats, Floats]:
    """Return each image's influence on the gap between the mean scores, and on their log SD.

    The `scores` are centred in each class, and the mean of the classes' variances is 1.
    """
    sizes = np.bincount(truth)[truth]
    variances = np.bincount(truth, scores**2)[truth] / sizes
    return (2 * truth - 1) * scores / sizes, (scores**2 - variances) / (4 * sizes)


def equivalent_d_prime(scores: Floats, truth: Ints, gap: float) -> tuple[float, Floats]:
    """Return the d' of the AUC of such scores set `gap` apart, and each image's influence on it.

    Part of each score's variance is replaced by normal noise, which leaves normal scores as they
    are. That part fades as the images grow in number.
    """
    smoothing = len(scores) ** (-1 / 6)
    kept = np.sqrt(1 - smoothing**2)
    absent, absent_shares, absent_bin = _binned(scores[truth == 0], smoothing / 8)
    present, present_shares, present_bin = _binned(scores[truth == 1], smoothing / 8)
    z = (gap + kept * np.subtract.outer(present, absent)) / (smoothing * np.sqrt(2))
    misranked, density = special.ndtr(-z), _density(z)
    missed = present_shares @ misranked @ absent_shares

    placements = np.empty(len(scores))
    placements[truth == 0] = (present_shares @ misranked)[absent_bin]
    placements[truth == 1] = (misranked @ absent_shares)[present_bin]
    by_gap = present_shares @ density @ absent_shares / (smoothing * np.sqrt(2))
    by_log_sd = -present_shares @ (z * density) @ absent_shares
    on_gap, on_log_sd = moment_influences(scores, truth)
    on_auc = (missed - placements) / np.bincount(truth)[truth]
    on_auc += (1 - kept) * by_gap * on_gap + by_log_sd * on_log_sd

    deviate = -special.ndtri(missed)
    return float(np.sqrt(2) * deviate), np.sqrt(2) * on_auc / _density(deviate)
