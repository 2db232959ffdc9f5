"""The AUC of scores to which normal noise is still to be added, averaged over that noise."""

import numpy as np
from scipy import special

from ..validation import Floats, Ints
from .wilcoxon import auc_placements, weighted_auc

#: Up to this many (absent, present) pairs are summed one by one.
_MOST_PAIRS = 20_000
#: Beyond that, scores are merged between these quantiles of each class, which crowd in the tails.
_QUANTILES = special.ndtr(np.linspace(-4, 4, 41))
#: And only if their SDs lie in the same band. There are this many bands to a factor of two.
_BANDS_PER_OCTAVE = 8
#: SDs below this share of the largest all lie in one band.
_LEAST_SD = 2.0**-12
#: The noise blurs scores that are within this many SDs, so no quantile need part them.
_BLURRED = 0.4

#: The placements of up to this many pairs are found one pair at a time.
_MOST_PLACED_PAIRS = 100_000
#: Beyond that, each score stands at these evenly spaced quantiles of its noise, in SDs.
_NOISE_POINTS = special.ndtri((np.arange(16) + 0.5) / 16)
_NOISE_POINTS /= _NOISE_POINTS.std()


def noisy_auc(scores: Floats, noise: Floats, truth: Ints, weights: Floats) -> float:
    """Return the weighted chance that a pair is in the right order, once noise is added.

    A pair with the scores a and p, and the noise SDs s and t, is right with the probability
    Phi((p - a) / sqrt(s^2 + t^2)). In a large sample, images with nearly the same score and SD
    are first merged, which keeps the cost linear and moves the AUC by a small part of its
    standard error. The arguments are as in `weighted_auc`, with the SD of each score's noise.
    """
    if not noise.any():
        return weighted_auc(scores, truth, weights)
    if np.bincount(truth).prod() > _MOST_PAIRS:
        scores, noise, truth, weights = _merged(scores, noise, truth, weights)
    absent, present = truth == 0, truth == 1
    right = _pair_probabilities(scores, noise, truth)
    total = weights[present].sum() * weights[absent].sum()
    return min(float(weights[present] @ right @ weights[absent] / total), 1.0)


def noisy_placements(scores: Floats, noise: Floats, truth: Ints, weights: Floats) -> Floats:
    """Return `auc_placements` averaged over the noise. Their mean in a class is `noisy_auc`."""
    if not noise.any():
        return auc_placements(scores, truth, weights)
    absent, present = truth == 0, truth == 1
    if absent.sum() * present.sum() > _MOST_PLACED_PAIRS:
        points, repeats = (scores[:, None] + noise[:, None] * _NOISE_POINTS), len(_NOISE_POINTS)
        each = auc_placements(points.ravel(), truth.repeat(repeats), weights.repeat(repeats))
        placed = each.reshape(points.shape).mean(axis=1)
    else:
        right, placed = _pair_probabilities(scores, noise, truth), np.empty(len(scores))
        placed[present] = np.average(right, axis=1, weights=weights[absent])
        placed[absent] = np.average(right, axis=0, weights=weights[present])
    # In a large sample the two functions take different short cuts.
    mean = np.average(placed[present], weights=weights[present])
    return placed - mean + noisy_auc(scores, noise, truth, weights)


def _pair_probabilities(scores: Floats, noise: Floats, truth: Ints) -> Floats:
    """The chance that each pair is in the right order, shape (present, absent)."""
    absent, present = truth == 0, truth == 1
    gaps = np.subtract.outer(scores[present], scores[absent]) / noise.max()
    variances = (noise / noise.max()) ** 2 + 1e-200  # a tie without noise is not 0 / 0
    return special.ndtr(gaps / np.sqrt(np.add.outer(variances[present], variances[absent])))


def _merged(
    scores: Floats, noise: Floats, truth: Ints, weights: Floats
) -> tuple[Floats, Floats, Ints, Floats]:
    """Replace each group of like images by one with their total weight, mean and variance."""
    key = 2 * _likeness(scores, noise, truth) + truth
    used = np.bincount(key) > 0
    group = (np.cumsum(used) - 1)[key]
    totals = np.bincount(group, weights)
    means = np.bincount(group, weights * scores) / totals
    variances = np.bincount(group, weights * (noise**2 + (scores - means[group]) ** 2)) / totals
    return means, np.sqrt(variances), np.flatnonzero(used) % 2, totals.astype(float)


def _likeness(scores: Floats, noise: Floats, truth: Ints) -> Ints:
    """Number the images, so that those with nearly the same score and SD share a number."""
    ranked = [np.sort(scores[truth == t]) for t in (0, 1)]
    quantiles = [each[(_QUANTILES * len(each)).astype(int)] for each in ranked]
    edges = np.unique(np.append(quantiles, scores.min()))
    octaves = -np.log2(np.maximum(noise / noise.max(), _LEAST_SD))
    band = (octaves * _BANDS_PER_OCTAVE).astype(int)
    sds = noise.max() * 2 ** (-np.arange(band.max() + 1) / _BANDS_PER_OCTAVE)
    steps = np.floor(edges / (_BLURRED * sds[:, None]))
    numbers = np.cumsum(np.diff(steps, prepend=-np.inf) > 0).reshape(steps.shape)
    return numbers[band, np.searchsorted(edges, scores, "right") - 1]
