"""Mardia's test of multivariate normality."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ..observers.whitening import whiten
from ..validation import finite_array


def mardia_test(features: ArrayLike) -> float:
    """Test for multivariate normality by Mardia's skewness and kurtosis.

    Parameters
    ----------
    features : array_like of shape (images, channels)
        Independent feature vectors of one class: at least three more than there are independent
        channels.

    Returns
    -------
    float
        The p-value of the two tests, combined by Bonferroni's rule. A small one speaks against
        normality.

    References
    ----------
    Mardia (1970), Measures of multivariate skewness and kurtosis with applications,
    Biometrika 57, 519-530.
    """
    features = finite_array(features, "features", 2)
    n = len(features)
    if n < 2:
        raise ValueError(f"a test of normality needs at least 4 rows, not {n}")
    z = whiten(features, np.zeros(n, np.int64)).residuals * np.sqrt(n / (n - 1))
    p = z.shape[1]
    if p == 0 or n < p + 3:
        raise ValueError(f"a test of normality in {p} varying channels needs {p + 3} rows, not {n}")

    skewness = 0.0  # the sum of the squares of all third moments
    for column in z.T:
        third_moments = (z * column[:, None]).T @ z / n
        skewness += (third_moments**2).sum()
    small_sample = (p + 1) * (n + 1) * (n + 3) / ((n + 1) * (p + 1) - 6)
    p_skewness = special.chdtrc(p * (p + 1) * (p + 2) / 6, small_sample * skewness / 6)

    kurtosis = ((z**2).sum(axis=1) ** 2).mean()
    expected = p * (p + 2) * (n - 1) / (n + 1)
    variance = 8 * p * (p + 2) * (n - 3) * (n - p - 1) * (n - p + 1)
    variance /= (n + 1) ** 2 * (n + 3) * (n + 5)
    p_kurtosis = 2 * special.ndtr(-abs(kurtosis - expected) / np.sqrt(variance))
    return float(min(1, 2 * min(p_skewness, p_kurtosis)))
