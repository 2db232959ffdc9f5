"""The AUC of scores to which normal noise is still to be added, averaged over that noise."""

import numpy as np
from scipy import special

from ..validation import Floats, Ints
from .empirical import weighted_auc

#: Up to this many (absent, present) pairs are summed one by one.
_MOST_PAIRS = 100_000
#: Beyond that, each score stands at these evenly spaced quantiles of its noise, in SDs.
_QUANTILES = special.ndtri((np.arange(16) + 0.5) / 16)
_QUANTILES /= _QUANTILES.std()


def noisy_auc(scores: Floats, noise: Floats, truth: Ints, weights: Floats) -> float:
    """Return the weighted chance that a pair is in the right order, once noise is added.

    A pair with the scores a and p, and the noise SDs s and t, is right with the probability
    Phi((p - a) / sqrt(s^2 + t^2)). The arguments are not checked.
    """
    absent, present = truth == 0, truth == 1
    if absent.sum() * present.sum() > _MOST_PAIRS:
        spread_out = scores[:, None] + noise[:, None] * _QUANTILES
        repeats = len(_QUANTILES)
        return weighted_auc(spread_out.ravel(), truth.repeat(repeats), weights.repeat(repeats))
    gaps = np.subtract.outer(scores[present], scores[absent])
    sds = np.hypot.outer(noise[present], noise[absent])
    right = special.ndtr(gaps / np.maximum(sds, 1e-100))
    total = weights[present].sum() * weights[absent].sum()
    return float(weights[present] @ right @ weights[absent] / total)
