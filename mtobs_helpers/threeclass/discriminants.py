"""Three-class linear discriminants, trained on features and held out by case."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..observers.whitening import whiten
from ..progress import showing
from ..validation import Floats, Ints, class_labels, finite_array
from .models import Multivariate


def _checked(features: ArrayLike, classes: ArrayLike) -> tuple[Floats, Ints]:
    """Return finite features, and the classes counted from 0."""
    features = finite_array(features, "features", 2)
    return features, class_labels(classes, "classes", len(features), (1, 2, 3)) - 1


def fit_normal_model(features: ArrayLike, classes: ArrayLike) -> Multivariate:
    """Fit three normal classes with one covariance.

    Parameters
    ----------
    features : array_like of shape (images, channels)
        The feature vectors. No channel may be constant, or a combination of the others.
    classes : array_like of shape (images,)
        Each row's true class: 1, 2 or 3.

    Returns
    -------
    Multivariate
        The class means and the pooled covariance.
    """
    features, index = _checked(features, classes)
    white = whiten(features, index)
    white.require_training_rows(len(features), "the sample")
    residuals = features - white.means[index]
    return Multivariate(white.means, residuals.T @ residuals / (len(features) - 3))


@showing(None)
def held_out_log_ratios(
    features: ArrayLike, classes: ArrayLike, case: ArrayLike, subensemble: ArrayLike | None = None
) -> Floats:
    """Return each row's (log LR1, log LR2) from a normal model fitted without the row's case.

    Parameters
    ----------
    features : array_like of shape (images, channels)
        The feature vectors.
    classes : array_like of shape (images,)
        Each row's true class: 1, 2 or 3.
    case : array_like of shape (images,)
        A label per image. The images of one case are held out together.
    subensemble : array_like of shape (images,), optional
        A label per image. Each sub-ensemble then has its own model. The results can be pooled,
        as they are all log likelihood ratios.

    Returns
    -------
    ndarray of shape (images, 2)
        The logs of the likelihood ratios of classes 1 and 2 to class 3.

    Examples
    --------
    >>> import numpy as np
    >>> from mtobs_helpers import threeclass
    >>> classes = np.tile([1, 2, 3], 40)
    >>> features = np.random.default_rng(0).normal(size=(120, 3)) + 20 * np.eye(3)[classes - 1]
    >>> ratios = threeclass.held_out_log_ratios(features, classes, case=np.arange(120) // 3)
    >>> criteria = threeclass.Criteria(1, 1, 1, 1, 1, 1)
    >>> threeclass.count_operating_point(ratios, classes, criteria).counts
    array([[40,  0,  0],
           [ 0, 40,  0],
           [ 0,  0, 40]])
    """
    features, index = _checked(features, classes)
    case_index, _ = pd.factorize(_labels(case, len(index)))
    if subensemble is None:
        return _held_out(features, index, case_index, "the sample")
    ratios = np.empty((len(index), 2))
    groups = pd.Series(index).groupby(_labels(subensemble, len(index)))
    for label, rows in groups.indices.items():
        name = f"sub-ensemble '{label}'"
        ratios[rows] = _held_out(features[rows], index[rows], case_index[rows], name)
    return ratios


def _labels(values: ArrayLike, rows: int) -> np.ndarray:
    """Return one label for each row, with none missing."""
    labels = np.asarray(values)
    if labels.shape != (rows,) or pd.isna(labels).any():
        raise ValueError(f"case and subensemble need one label for each of {rows} rows")
    return labels


def _held_out(features: Floats, index: Ints, case: Ints, name: str) -> Floats:
    """Take each case out of the sums in turn, in whitened coordinates with class 3 at zero."""
    if min(len(np.unique(case[index == c])) for c in range(3)) < 2:
        raise ValueError(f"{name} needs rows of each class from at least two cases")
    white = whiten(features, index)
    white.require_training_rows(len(index) - np.bincount(case).max(), f"{name}, less one case,")
    z = white.residuals
    members = np.eye(3)[index]  # 1 where a row belongs to a class
    centres = (white.means - white.means[2]) @ white.matrix
    counts = members.sum(axis=0)
    sums = members.T @ z
    products = z.T @ z
    ratios = np.empty((len(index), 2))
    for rows in pd.Series(case).groupby(case).indices.values():
        left = counts - members[rows].sum(axis=0)
        shifts = (sums - members[rows].T @ z[rows]) / left[:, None]
        scatter = products - z[rows].T @ z[rows] - shifts.T * left @ shifts
        means = centres + shifts
        covariance = scatter / (left.sum() - 3)
        weights = np.linalg.lstsq(covariance, (means[:2] - means[2]).T, rcond=1e-10)[0]
        offsets = ((means[:2] + means[2]) / 2 * weights.T).sum(axis=1)
        ratios[rows] = (z[rows] + centres[index[rows]]) @ weights - offsets
    return ratios
