"""The AUC of images that are not normal, from the ranks of their scores.

The distance D between the classes gives the AUC only if the scores are normal. Otherwise the d' of
their counted AUC is some multiple of D, which is called the shape here. Both are measured on the
images that trained the template, so the overfitting that flatters them cancels in the ratio.

The shape also depends on the template, which is noisy. The jackknife gives that noise (Efron 1982),
and the unscented transform carries it through to the shape (Julier and Uhlmann 2004): the template
is moved both ways along each principal axis of its error. The mean change is the shape's bias.
"""

from dataclasses import dataclass

import numpy as np

from ...cases.groups import group_sums
from ...metrics.estimate import auc_slope, detectability
from ...metrics.wilcoxon import auc_placements, weighted_auc
from ...validation import Floats, Ints

#: A sample's ranks can contradict its means. The shape stays positive, so that d' has a range.
_LEAST_SHAPE = 0.1


@dataclass(frozen=True, eq=False)
class Shape:
    """How a sub-ensemble's counted AUC differs from the one that its distance implies."""

    #: The d' of the AUC, over the distance between the classes.
    factor: float
    #: Each image's influence on that d', through both the testing and the training.
    influence: Floats
    #: The bias that was taken out of that d'. It is only roughly known, so it is an error too.
    bias: float


def counted_d_prime(scores: Floats, truth: Ints) -> float:
    """Return the d' of the Wilcoxon AUC. Classes that are wholly apart are given one tied pair."""
    sizes = np.bincount(truth)
    tie = 0.5 / sizes.prod()
    return float(
        detectability(np.clip(weighted_auc(scores, truth, 1 / sizes[truth]), tie, 1 - tie))
    )


def measure_shape(residuals: Floats, gap: Floats, truth: Ints, group: Ints) -> Shape:
    """Compare the counted AUC with the distance.

    The `residuals` are whitened, so the `gap` between the class means is the template too. Images
    that may be alike have the same `group`.
    """
    points, distance = residuals + truth[:, None] * gap, float(np.linalg.norm(gap))

    def shape_with(template: Floats) -> float:
        own_distance = float(gap @ template / np.linalg.norm(template))
        return counted_d_prime(points @ template, truth) / own_distance

    rotations = _template_influences(residuals, gap, truth)
    steps = _principal_steps(group_sums(rotations, group))
    ahead, behind = (np.array([shape_with(gap + way * step) for step in steps]) for way in (1, -1))
    shape = shape_with(gap)
    bias = float(np.mean((ahead + behind) / 2 - shape)) if len(steps) else 0.0
    gradient = (ahead - behind) / (2 * (steps**2).sum(axis=1)) @ steps

    # DeLong's terms, which hold the template fixed.
    weights = 1 / np.bincount(truth)[truth]
    placed = auc_placements(points @ gap, truth, weights)
    testing = weights * (placed - placed[truth == 1].mean()) / auc_slope(shape * distance)
    influence = testing + distance * rotations @ gradient
    return Shape(max(shape - bias, _LEAST_SHAPE), influence, distance * bias)


def _template_influences(residuals: Floats, gap: Floats, truth: Ints) -> Floats:
    """Return how far each image turns the template, through the means and the covariance.

    An outlier has pulled the covariance towards itself, so it counts by 1 / (1 - leverage).
    """
    sizes, scores = np.bincount(truth)[truth], residuals @ gap
    leverages = (residuals**2).sum(axis=1) / (2 * sizes)
    pulls = (2 * truth - 1 - scores / 2) / sizes / (1 - leverages)
    return pulls[:, None] * (residuals - np.outer(scores, gap) / (gap @ gap))


def _principal_steps(influences: Floats) -> Floats:
    """Return a step along each principal axis of an error: the SD, times the root of the count."""
    variances, axes = np.linalg.eigh(influences.T @ influences)
    kept = variances > 1e-12
    return (axes[:, kept] * np.sqrt(kept.sum() * variances[kept])).T
