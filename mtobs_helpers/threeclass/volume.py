"""The volume under the ROC surface of one ordered score."""

import numpy as np
from numpy.typing import ArrayLike

from ..metrics.estimate import Estimate
from ..stats.readers.panel import placed_panel
from ..validation import Floats, Ints, class_labels, finite_array


def _below(values: Floats) -> Floats:
    """Return the sum of the entries before each one."""
    return np.cumsum(values) - values


def _above(values: Floats) -> Floats:
    """Return the sum of the entries after each one."""
    return values.sum() - np.cumsum(values)


def volume_placements(scores: Floats, classes: Ints) -> Floats:
    """Return the share of each image's triples that are in the right order, without checks.

    The classes are 1, 2 and 3, and the mean of the shares in any one class is the volume.
    """
    sizes = np.bincount(classes)[1:]
    levels, level = np.unique(scores, return_inverse=True)
    shares = [
        np.bincount(level[classes == c], minlength=len(levels)) / sizes[c - 1] for c in (1, 2, 3)
    ]
    p1, p2, p3 = shares
    # The share of right triples for a score of each class at each level.
    under, over = _below(p1), _above(p3)
    placements = (
        _above(p2 * (over + p3 / 2)) + p2 * (over / 2 + p3 / 6),
        under * over + (under * p3 + p1 * over) / 2 + p1 * p3 / 6,
        _below(p2 * (under + p1 / 2)) + p2 * (under / 2 + p1 / 6),
    )
    return np.array(placements)[classes - 1, level]


def vus(scores: ArrayLike, classes: ArrayLike) -> Estimate:
    """Return the chance that one score from each class falls in the order 1 < 2 < 3.

    Guessing gives 1/6. Ties are broken at random: a triple with one tie counts 1/2, and one with
    three equal scores 1/6. The standard error is the jackknife's, within each class.

    Parameters
    ----------
    scores : array_like of shape (images,)
        One fixed score for each independent image.
    classes : array_like of shape (images,)
        Each image's true class: 1, 2 or 3. Each class needs two images.

    Returns
    -------
    Estimate
        The volume under the ROC surface, with a 95% interval that stays between 0 and 1.

    References
    ----------
    Nakas and Yiannoutsos (2004), Ordered multiple-class ROC analysis with continuous
    measurements, Stat. Med. 23, 3437-3449.

    Examples
    --------
    Six of these eight triples are in the right order.

    >>> from mtobs_helpers import threeclass
    >>> threeclass.vus([1, 3, 2, 4, 5, 6], classes=[1, 1, 2, 2, 3, 3]).value
    0.75
    """
    scores = finite_array(scores, "scores", 1)
    classes = class_labels(classes, "classes", len(scores), (1, 2, 3))
    sizes = np.bincount(classes)[1:]
    if sizes.min() < 2:
        raise ValueError(f"each class needs two scores, but they have {sizes.tolist()}")
    placed = volume_placements(scores, classes), classes - 1, np.arange(len(scores))
    return placed_panel("vus", {"": placed}, fixed_readers=True).mean
