"""How far apart two classes' covariances are, and what that costs a linear observer."""

import numpy as np
from numpy.typing import ArrayLike

from ..ensemble import Ensemble
from ..metrics.estimate import auc_from_detectability
from ..validation import Floats, finite_array, require_type


def _matrices(values: ArrayLike, name: str) -> Floats:
    """Return one or more square matrices, or say what is wrong with them."""
    array = finite_array(values, name)
    if array.ndim < 2 or array.shape[-1] != array.shape[-2]:
        raise ValueError(f"{name} must be a square covariance matrix, but has shape {array.shape}")
    return array


def correlation_matrix_distance(k0: ArrayLike, k1: ArrayLike) -> Floats:
    """Return the CMD, 1 - tr(K0 K1) / (norm(K0) norm(K1)), with Frobenius norms.

    It depends on the channels' units.

    Parameters
    ----------
    k0, k1 : array_like of shape (..., channels, channels)
        Two covariance matrices, or two stacks of them.

    Returns
    -------
    float or ndarray of shape (...)
        0 for proportional covariances, and at most 1.

    References
    ----------
    Li et al. (2017), IEEE Trans. Med. Imaging 36, 917-929, section II.
    """
    k0, k1 = _matrices(k0, "k0"), _matrices(k1, "k1")
    unit_0 = k0 / np.linalg.norm(k0, axis=(-2, -1), keepdims=True)
    unit_1 = k1 / np.linalg.norm(k1, axis=(-2, -1), keepdims=True)
    return np.maximum(1 - (unit_0 * unit_1).sum(axis=(-2, -1)), 0)


def determinant_ratio(k0: ArrayLike, k1: ArrayLike) -> Floats:
    """Return det((K0 + K1) / 2) / sqrt(det K0 det K1).

    Parameters
    ----------
    k0, k1 : array_like of shape (..., channels, channels)
        Two covariance matrices, or two stacks of them.

    Returns
    -------
    float or ndarray of shape (...)
        1 for equal covariances, and more otherwise. It does not depend on the channels' units.

    References
    ----------
    Li et al. (2017), IEEE Trans. Med. Imaging 36, 917-929, section II.
    """
    k0, k1 = _matrices(k0, "k0"), _matrices(k1, "k1")
    log_mean = np.linalg.slogdet((k0 + k1) / 2).logabsdet
    log_0 = np.linalg.slogdet(k0).logabsdet
    log_1 = np.linalg.slogdet(k1).logabsdet
    if np.isinf(log_mean).any():
        raise ValueError("the covariances are singular; drop constant and duplicated channels")
    return np.exp(np.clip(log_mean - (log_0 + log_1) / 2, 0, 700))  # exp overflows at 710


def predicted_auc_loss(d_prime: ArrayLike, ratio: ArrayLike) -> Floats:
    """Approximate the AUC that a linear observer loses to the ideal one at a determinant ratio.

    In the Bhattacharyya distance, unequal covariances add 4 log(ratio) to the square of d'.

    Parameters
    ----------
    d_prime : array_like
        The linear observer's detectability.
    ratio : array_like
        The `determinant_ratio` of the two classes. A value below 1 counts as 1.

    Returns
    -------
    float or ndarray
        The ideal observer's AUC minus the linear one's, in the arguments' broadcast shape.
    """
    ideal = np.sqrt(np.square(d_prime) + 4 * np.log(np.maximum(ratio, 1)))
    return auc_from_detectability(ideal) - auc_from_detectability(d_prime)


def class_covariances(ensemble: Ensemble) -> Floats:
    """Return the sample covariance of each class, over all sub-ensembles together.

    Parameters
    ----------
    ensemble : Ensemble
        The images. For one sub-ensemble, pass one of the values of `ensemble.split()`.

    Returns
    -------
    ndarray of shape (2, channels, channels)
        The absent and the present covariance.
    """
    require_type(ensemble, Ensemble, "ensemble")
    classes = [ensemble.features[ensemble.truth == label] for label in (0, 1)]
    return np.array([np.atleast_2d(np.cov(each, rowvar=False)) for each in classes])
