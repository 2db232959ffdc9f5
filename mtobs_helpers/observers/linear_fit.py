"""One training of the linear discriminant, written as in the textbook."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..ensemble import Ensemble
from ..validation import Floats, Ints
from .internal_noise import absent_variances
from .templates import Template
from .whitening import Whitening, group_means, keep_channels_apart, whiten


@dataclass(frozen=True, eq=False)
class LinearFit:
    """Training images and an observer's settings, from which templates are made when needed."""

    ensemble: Ensemble
    #: Row weights that sum to one in each class.
    weights: Floats
    prewhiten: bool
    sharing: float
    internal_noise: float

    @cached_property
    def noise(self) -> Floats:
        """The variance of the internal noise, shape (subensembles, channels)."""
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
        truth = self.ensemble.truth[rows]
        means = group_means(self.ensemble.features[rows], truth, self.weights[rows])
        if not self.prewhiten:
            return Template(means[1] - means[0], means.mean(axis=0))
        white = self._coordinates(rows, truth, name)
        covariance = self._scatter(rows, means, white) / max(len(rows) - 2, 1)
        return _prewhitened(means, covariance, noise, white)

    def _sharing_templates(self) -> list[Template]:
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
