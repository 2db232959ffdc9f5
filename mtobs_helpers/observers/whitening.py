"""Coordinates in which features are safe to compute with, whatever their units and origin."""

from dataclasses import dataclass, replace

import numpy as np

from ..validation import Floats, Ints

#: Variation below this share of a channel's largest value is rounding error.
ROUNDING = 1e-13


@dataclass(frozen=True, eq=False)
class Whitening:
    """A linear map to uncorrelated unit-variance noise that drops redundant channels."""

    #: Shape (channels, rank). Multiply features by it, on the right, to get the new coordinates.
    matrix: Floats
    #: The class means in the original coordinates, shape (classes, channels).
    means: Floats
    #: Each row minus its class mean, in the new coordinates, shape (images, rank).
    residuals: Floats
    #: Channels, counted from 1, that differ between the classes but carry no noise.
    noiseless: list[int]

    @property
    def rank(self) -> int:
        """The number of independent channels."""
        return self.matrix.shape[1]

    def require_training_rows(self, rows: int, where: str) -> None:
        """Raise ValueError if `rows` images are too few to train on, or a channel has no noise.

        `where` names the data in the message, such as "the ensemble".
        """
        classes, channels = self.means.shape
        if rows - classes < self.rank:
            raise ValueError(
                f"{where} leaves {rows} training images for {channels} channels, and a template "
                f"needs at least {channels + classes}; add cases or use fewer channels"
            )
        if self.noiseless:
            raise ValueError(
                f"in {where}, feature {' with '.join(map(str, self.noiseless))} differs between "
                "the classes but has no noise, so it gives the truth away; remove it"
            )


def group_means(values: Floats, groups: Ints, weights: Floats | None = None) -> Floats:
    """Return the (weighted) mean row of each group, numbered from 0 with none left out."""
    order = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups)
    rows = values[order] if weights is None else values[order] * weights[order, None]
    sums = np.add.reduceat(rows, np.cumsum(sizes) - sizes)
    return sums / np.bincount(groups, weights)[:, None]


def whiten(features: Floats, classes: Ints) -> Whitening:
    """Whiten by the pooled within-class covariance. Classes are numbered from 0 without gaps."""
    scale = np.abs(features).max(axis=0)
    scale[scale == 0] = 1
    shifted = (features - features[0]) / scale
    means = group_means(shifted, classes)
    residuals = shifted - means[classes]
    # The residuals' singular values are the SDs along the principal axes. Forming the covariance
    # would square them, and lose the small ones to rounding.
    triangle = np.linalg.qr(residuals, mode="r") / np.sqrt(max(len(features) - len(means), 1))
    _, spread, axes = np.linalg.svd(triangle, full_matrices=False)
    floor = ROUNDING * np.sqrt(features.shape[1])
    axes, spread = axes[spread > floor], spread[spread > floor]

    gaps = means - means[0]
    unexplained = np.abs(gaps - gaps @ axes.T @ axes).max(axis=0)
    # Rounding tilts the weakest axes most, so allow for it in proportion to the whitened gap.
    allowed = 10 * floor * (1 + np.linalg.norm(gaps @ axes.T / spread))
    noiseless = np.flatnonzero(unexplained > max(allowed, unexplained.max() / 100)) + 1
    matrix = axes.T / spread
    return Whitening(
        matrix=matrix / scale[:, None],
        means=features[0] + means * scale,
        residuals=residuals @ matrix,
        noiseless=noiseless.tolist(),
    )


def keep_channels_apart(white: Whitening, features: Floats, classes: Ints, cell: Ints) -> Whitening:
    """Replace a whitening by a map that only rescales the channels, and drops constant ones.

    Internal noise needs that: it is independent in each channel, so that its covariance stays
    diagonal and a duplicated channel is no longer redundant.
    """
    residuals = features - white.means[classes]
    within_cells = (residuals - group_means(residuals, cell)[cell]).std(axis=0)
    rounding = ROUNDING * np.abs(features).max(axis=0)
    spread = np.where(within_cells > rounding, within_cells, residuals.std(axis=0))
    varying = spread > rounding
    matrix = np.eye(len(spread))[:, varying] / spread[varying]
    return replace(white, matrix=matrix, residuals=residuals @ matrix)
