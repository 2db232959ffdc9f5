"""Three-class linear discriminants, trained on features and held out by case."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..observers.whitening import whiten
from ..validation import Floats, Ints, class_labels, finite_array
from .models import Multivariate


def _checked(features: ArrayLike, classes: ArrayLike) -> tuple[Floats, Ints]:
    features = finite_array(features, "features", 2)
    return features, class_labels(classes, "classes", len(features), (1, 2, 3)) - 1


def fit_normal_model(features: ArrayLike, classes: ArrayLike) -> Multivariate:
    """Return the class means and the pooled covariance of rows whose `classes` are 1 to 3."""
    features, index = _checked(features, classes)
    white = whiten(features, index)
    white.require_training_rows(len(features), "the sample")
    residuals = features - white.means[index]
    return Multivariate(white.means, residuals.T @ residuals / (len(features) - 3))


def held_out_log_ratios(
    features: ArrayLike, classes: ArrayLike, case: ArrayLike, subensemble: ArrayLike | None = None
) -> Floats:
    """Return each row's (log LR1, log LR2) from a normal model fitted without the row's case.

    With `subensemble`, each one has its own model. The results can be pooled, as they are all
    log likelihood ratios.
    """
    features, index = _checked(features, classes)
    labels = {"case": case, "part": np.zeros(len(index)) if subensemble is None else subensemble}
    if any(np.shape(v) != index.shape or pd.isna(np.asarray(v)).any() for v in labels.values()):
        raise ValueError(f"case and subensemble need one label for each of {len(index)} rows")
    case_index = pd.factorize(np.asarray(case))[0]
    ratios = np.empty((len(index), 2))
    for label, rows in pd.Series(index).groupby(np.asarray(labels["part"])).indices.items():
        name = "the sample" if subensemble is None else f"sub-ensemble '{label}'"
        ratios[rows] = _held_out(features[rows], index[rows], case_index[rows], name)
    return ratios


def _held_out(features: Floats, index: Ints, case: Ints, name: str) -> Floats:
    if min(len(np.unique(case[index == c])) for c in range(3)) < 2:
        raise ValueError(f"{name} needs rows of each class from at least two cases")
    white = whiten(features, index)
    white.require_training_rows(len(index) - np.bincount(case).max(), f"{name}, less one case,")
    z, members = white.residuals, np.eye(3)[index]
    centres = (white.means - white.means[2]) @ white.matrix
    counts, sums, products = members.sum(axis=0), members.T @ z, z.T @ z
    ratios = np.empty((len(index), 2))
    for rows in pd.Series(case).groupby(case).indices.values():
        left = counts - members[rows].sum(axis=0)
        shifts = (sums - members[rows].T @ z[rows]) / left[:, None]
        scatter = products - z[rows].T @ z[rows] - shifts.T * left @ shifts
        means = centres + shifts
        weights = np.linalg.lstsq(scatter / (left.sum() - 3), (means[:2] - means[2]).T, 1e-10)[0]
        offsets = ((means[:2] + means[2]) / 2 * weights.T).sum(axis=1)
        ratios[rows] = (z[rows] + centres[index[rows]]) @ weights - offsets
    return ratios
