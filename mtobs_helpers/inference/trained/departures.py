"""Evidence, as normal deviates, that images are not independent and normal with one covariance."""

import numpy as np

from ...validation import Floats, Ints


def _trace_sd(dof: int, channels: int, trace: float, squares: float) -> float:
    """The SD of tr(HA) for a random projection H onto `channels` axes, from tr A and tr A^2."""
    factor = 2 * channels * (dof - channels) / (dof**2 * (dof - 1) * (dof + 2))
    return float(np.sqrt(factor * (dof * squares - trace**2)))


def twin_evidence(residuals: Floats, truth: Ints, case: Ints) -> float:
    """Test for correlation between the two images of a case, from whitened residuals."""
    dof, channels = len(truth) - 2, residuals.shape[1]
    pairs = np.count_nonzero(np.bincount(case) == 2)
    if pairs < 2:
        return 0.0
    both = np.zeros((case.max() + 1, 2, channels))
    both[case, truth] = residuals
    products = 2 * (both[:, 0] * both[:, 1]).sum() / dof
    return products / _trace_sd(dof, channels, 0, 2 * (pairs - 1))


def variance_evidence(residuals: Floats, truth: Ints) -> float:
    """Test whether the present class has the larger variance, from whitened residuals."""
    dof, channels = len(truth) - 2, residuals.shape[1]
    present = truth.sum() - 1
    excess = ((residuals[truth == 1] ** 2).sum() - channels * present) / dof
    return excess / _trace_sd(dof, channels, present, present)


def shape_evidence(scores: Floats, truth: Ints) -> float:
    """Return the largest deviate among the skewness and kurtosis of each class's centred scores."""
    deviates = [0.0]
    for values in (scores[truth == 0], scores[truth == 1]):
        if values.std() > 1e-6:
            standard = values / values.std()
            deviates.append(np.mean(standard**3) * np.sqrt(len(values) / 6))
            deviates.append((np.mean(standard**4) - 3) * np.sqrt(len(values) / 24))
    return float(np.abs(deviates).max())
