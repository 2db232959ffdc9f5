"""Hotelling and linear-discriminant templates, from known or from estimated statistics."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..ensemble import Ensemble
from ..validation import Floats, Ints, finite_array, require_type, vectors
from .internal_noise import absent_variances
from .whitening import Whitening, group_means, keep_channels_apart, whiten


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
        """Return the features, which must have one entry for each weight."""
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
    return LinearFit(ensemble, ensemble.weights).single_template()


def check_sharing(sharing: float) -> None:
    """Raise ValueError unless `sharing` is between 0 and 1."""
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
    return LinearFit(ensemble, ensemble.weights, sharing=sharing).templates


@dataclass(frozen=True, eq=False)
class LinearFit:
    """Training images and an observer's settings, from which templates are made when needed."""

    ensemble: Ensemble
    #: Row weights that sum to one in each class.
    weights: Floats
    prewhiten: bool = True
    sharing: float = 0.0
    internal_noise: float = 0.0

    @cached_property
    def noise(self) -> Floats:
        """The variance of the internal noise, shape (subensembles, channels)."""
        if not self.internal_noise:
            return np.zeros((len(self.ensemble.members), self.ensemble.features.shape[1]))
        return self.internal_noise * absent_variances(self.ensemble, self.weights)

    def single_template(self) -> Template:
        """Return one template for all sub-ensembles."""
        noise = self.ensemble.shares @ self.noise
        return self._template(np.arange(len(self.ensemble)), noise, "the ensemble")

    @cached_property
    def templates(self) -> list[Template]:
        """A template for each sub-ensemble."""
        if self.sharing:
            return self._sharing_templates()
        parts = zip(self.ensemble.members, self.noise, self.ensemble.subensemble_labels)
        return [
            self._template(rows, noise, f"sub-ensemble '{label}'") for rows, noise, label in parts
        ]

    def _template(self, rows: Ints, noise: Floats, name: str) -> Template:
        """Estimate the template of some rows."""
        truth = self.ensemble.truth[rows]
        means = group_means(self.ensemble.features[rows], truth, self.weights[rows])
        if not self.prewhiten:
            return Template(means[1] - means[0], means.mean(axis=0))
        white = self._coordinates(rows, truth, name)
        covariance = self._scatter(rows, means, white) / max(len(rows) - 2, 1)
        return _prewhitened(means, covariance, noise, white)

    def _sharing_templates(self) -> list[Template]:
        """Estimate each sub-ensemble's template, with its covariance moved towards that of all."""
        ensemble, sharing = self.ensemble, self.sharing
        white = self._coordinates(np.arange(len(ensemble)), ensemble.cell, "the ensemble")
        cell_means = group_means(ensemble.features, ensemble.cell, self.weights)
        means = np.split(cell_means, len(ensemble.members))
        scatters = [self._scatter(rows, each, white) for rows, each in zip(ensemble.members, means)]
        pooled = np.sum(scatters, axis=0) / max(len(ensemble) - len(cell_means), 1)
        noise = (1 - sharing) * self.noise + sharing * ensemble.shares @ self.noise
        templates = []
        for j, rows in enumerate(ensemble.members):
            covariance = (1 - sharing) * scatters[j] / max(len(rows) - 2, 1) + sharing * pooled
            templates.append(_prewhitened(means[j], covariance, noise[j], white))
        return templates

    def _coordinates(self, rows: Ints, classes: Ints, name: str) -> Whitening:
        """Whiten some rows, which must be enough to train on."""
        features, cell = self.ensemble.features[rows], self.ensemble.cell[rows]
        white = whiten(features, classes)
        white.require_training_rows(len(rows), name)
        if self.internal_noise:
            return keep_channels_apart(white, features, classes, cell - cell.min())
        return white

    def _scatter(self, rows: Ints, means: Floats, white: Whitening) -> Floats:
        """Sum the outer products of residuals, with weights that average one in each class."""
        truth, weights = self.ensemble.truth[rows], self.weights[rows]
        weights = weights * (np.bincount(truth) / np.bincount(truth, weights))[truth]
        residuals = (self.ensemble.features[rows] - means[truth]) @ white.matrix
        return residuals.T @ (residuals * weights[:, None])


def _prewhitened(means: Floats, covariance: Floats, noise: Floats, white: Whitening) -> Template:
    """Return the template, from a covariance in whitened coordinates and noise in the channels."""
    covariance = covariance + white.matrix.T @ (noise[:, None] * white.matrix)
    solved = np.linalg.lstsq(covariance, (means[1] - means[0]) @ white.matrix)[0]
    return Template(white.matrix @ solved, means.mean(axis=0))
