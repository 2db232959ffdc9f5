"""Hotelling and linear-discriminant templates, from known or from estimated statistics."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..ensemble import Ensemble
from ..validation import Floats, finite_array, vectors
from .whitening import whiten


@dataclass(frozen=True, eq=False)
class Template:
    """The Hotelling weights K^-1 (mean present - mean absent) and the midpoint of the means."""

    weights: Floats
    midpoint: Floats

    @property
    def offset(self) -> float:
        """The constant that turns a Hotelling score into a linear-discriminant score."""
        return float(-self.weights @ self.midpoint)

    def _checked(self, features: ArrayLike) -> Floats:
        return vectors(features, "features", len(self.weights))

    def hotelling(self, features: ArrayLike) -> Floats:
        """Return Hotelling scores, which depend on where the features' origin lies."""
        return self._checked(features) @ self.weights

    def discriminant(self, features: ArrayLike) -> Floats:
        """Return linear-discriminant scores: log likelihood ratios, if the model holds."""
        return (self._checked(features) - self.midpoint) @ self.weights


def known_template(absent: ArrayLike, present: ArrayLike, covariance: ArrayLike) -> Template:
    """Return the template for known class means and a known common covariance."""
    absent, present = finite_array(absent, "absent", 1), finite_array(present, "present", 1)
    weights = np.linalg.solve(finite_array(covariance, "covariance", 2), present - absent)
    return Template(weights.astype(float), (absent + present) / 2)


def fit_template(ensemble: Ensemble) -> Template:
    """Estimate one template from all images, each sub-ensemble weighing the same in both classes.

    Scores of the training images flatter it: `held_out_scores` avoids that.
    """
    white = whiten(ensemble.features, ensemble.truth)
    white.require_training_rows(len(ensemble), "the ensemble")
    truth, weights = ensemble.truth, ensemble.weights
    means = np.array([weights[truth == t] @ ensemble.features[truth == t] for t in (0, 1)])
    residuals = (ensemble.features - means[truth]) @ white.matrix
    row_weights = weights * np.bincount(truth)[truth] / (len(ensemble) - 2)
    covariance = residuals.T @ (residuals * row_weights[:, None])
    solved = np.linalg.solve(covariance, (means[1] - means[0]) @ white.matrix)
    return Template(white.matrix @ solved, means.mean(axis=0))


def fit_templates(ensemble: Ensemble, sharing: float = 0.0) -> list[Template]:
    """Estimate a template for each sub-ensemble, in the order of their labels.

    Each covariance is moved the fraction `sharing` of the way to the mean of them all: 0 keeps
    them separate and 1 uses one for all.
    """
    if not 0 <= sharing <= 1:
        raise ValueError(f"sharing must be between 0 and 1, not {sharing}")
    if sharing == 0:
        return [fit_template(part) for part in ensemble.split().values()]
    white = whiten(ensemble.features, ensemble.cell)  # the mean covariance is now the identity
    white.require_training_rows(len(ensemble), "the ensemble")
    templates = []
    for j, (absent, present) in enumerate(white.means.reshape(len(ensemble.shares), 2, -1)):
        z = white.residuals[ensemble.subensemble_index == j]
        covariance = (1 - sharing) * z.T @ z / max(len(z) - 2, 1) + sharing * np.eye(white.rank)
        solved = np.linalg.solve(covariance, (present - absent) @ white.matrix)
        templates.append(Template(white.matrix @ solved, (absent + present) / 2))
    return templates
