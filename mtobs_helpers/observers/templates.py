"""Hotelling and linear-discriminant templates, from known or from estimated statistics."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..ensemble import Ensemble
from ..validation import Floats, finite_array, require_type, vectors
from .whitening import whiten


@dataclass(frozen=True, eq=False)
class Template:
    """A linear observer: the Hotelling weights, and the point at which its discriminant is zero.

    Attributes
    ----------
    weights : ndarray of shape (channels,)
        K^-1 (mean present - mean absent), where K is the covariance within a class.
    midpoint : ndarray of shape (channels,)
        Halfway between the two class means.

    References
    ----------
    Li et al. (2017), IEEE Trans. Med. Imaging 36, 917-929, section II.
    """

    weights: Floats
    midpoint: Floats

    @property
    def offset(self) -> float:
        """The constant that turns a Hotelling score into a linear-discriminant score."""
        return float(-self.weights @ self.midpoint)

    def _checked(self, features: ArrayLike) -> Floats:
        return vectors(features, "features", len(self.weights))

    def hotelling(self, features: ArrayLike) -> Floats:
        """Return Hotelling scores, which depend on where the features' origin lies.

        Parameters
        ----------
        features : array_like of shape (..., channels)
            One feature vector, or several.

        Returns
        -------
        ndarray of shape (...)
            features @ weights.
        """
        return self._checked(features) @ self.weights

    def discriminant(self, features: ArrayLike) -> Floats:
        """Return linear-discriminant scores: log likelihood ratios, if the model holds.

        Parameters
        ----------
        features : array_like of shape (..., channels)
            One feature vector, or several.

        Returns
        -------
        ndarray of shape (...)
            (features - midpoint) @ weights.
        """
        return (self._checked(features) - self.midpoint) @ self.weights


def known_template(absent: ArrayLike, present: ArrayLike, covariance: ArrayLike) -> Template:
    """Return the template for known class means and a known common covariance.

    Parameters
    ----------
    absent, present : array_like of shape (channels,)
        The two class means.
    covariance : array_like of shape (channels, channels)
        The covariance within either class. It must be invertible.

    Returns
    -------
    Template
        The Hotelling weights and the midpoint of the means.

    Examples
    --------
    >>> import mtobs_helpers as mt
    >>> template = mt.known_template([0, 0], [2, 2], covariance=[[1, 0], [0, 4]])
    >>> template.weights
    array([2. , 0.5])
    >>> template.discriminant([[0, 0], [1, 1], [2, 2]])
    array([-2.5,  0. ,  2.5])
    """
    absent = finite_array(absent, "absent", 1)
    present = finite_array(present, "present", 1)
    covariance = finite_array(covariance, "covariance", 2)
    if present.shape != absent.shape or covariance.shape != (len(absent), len(absent)):
        raise ValueError(
            "absent and present must be (channels,) and covariance (channels, channels), "
            f"not {absent.shape}, {present.shape} and {covariance.shape}"
        )
    weights = np.linalg.solve(covariance, present - absent)
    return Template(weights=weights.astype(float), midpoint=(absent + present) / 2)


def fit_template(ensemble: Ensemble) -> Template:
    """Estimate one template from all images, each sub-ensemble weighing the same in both classes.

    Scores of the training images flatter it: `held_out_scores` avoids that.

    Parameters
    ----------
    ensemble : Ensemble
        The training images: at least two more than there are independent channels.

    Returns
    -------
    Template
        From the sample means and the pooled covariance. Redundant channels do no harm.

    References
    ----------
    Barrett and Myers (2004), Foundations of Image Science, Wiley.

    Examples
    --------
    >>> import mtobs_helpers as mt
    >>> ensemble = mt.Ensemble([[-1], [0], [1], [1], [2], [3]], truth=[0, 0, 0, 1, 1, 1])
    >>> template = mt.fit_template(ensemble)
    >>> template.weights, template.midpoint
    (array([2.]), array([1.]))
    """
    require_type(ensemble, Ensemble, "ensemble")
    white = whiten(ensemble.features, ensemble.truth)
    white.require_training_rows(len(ensemble), "the ensemble")
    truth, weights = ensemble.truth, ensemble.weights
    means = np.array([weights[truth == t] @ ensemble.features[truth == t] for t in (0, 1)])
    residuals = (ensemble.features - means[truth]) @ white.matrix
    row_weights = weights * np.bincount(truth)[truth] / (len(ensemble) - 2)
    covariance = residuals.T @ (residuals * row_weights[:, None])
    solved = np.linalg.solve(covariance, (means[1] - means[0]) @ white.matrix)
    return Template(white.matrix @ solved, means.mean(axis=0))


def check_sharing(sharing: float) -> None:
    """Refuse a `sharing` that is not a fraction."""
    if not 0 <= finite_array(sharing, "sharing", 0) <= 1:
        raise ValueError(f"sharing must be between 0 and 1, not {sharing}")


def fit_templates(ensemble: Ensemble, sharing: float = 0.0) -> list[Template]:
    """Estimate a template for each sub-ensemble.

    Parameters
    ----------
    ensemble : Ensemble
        The training images.
    sharing : float, default 0
        Each covariance is moved this fraction of the way to the pooled covariance of all
        sub-ensembles: 0 keeps them separate and 1 uses one for all.

    Returns
    -------
    list of Template
        In the order of `ensemble.subensemble_labels`.

    References
    ----------
    Li et al. (2017), IEEE Trans. Med. Imaging 36, 917-929, section II, for sharing = 0.
    """
    require_type(ensemble, Ensemble, "ensemble")
    check_sharing(sharing)
    if sharing == 0:
        return [fit_template(part) for part in ensemble.split().values()]
    white = whiten(ensemble.features, ensemble.cell)  # the mean covariance is now the identity
    white.require_training_rows(len(ensemble), "the ensemble")
    templates = []
    class_means = white.means.reshape(len(ensemble.subensemble_labels), 2, -1)
    for j, (absent, present) in enumerate(class_means):
        z = white.residuals[ensemble.members[j]]
        covariance = (1 - sharing) * z.T @ z / max(len(z) - 2, 1) + sharing * np.eye(white.rank)
        solved = np.linalg.solve(covariance, (present - absent) @ white.matrix)
        templates.append(Template(white.matrix @ solved, (absent + present) / 2))
    return templates
