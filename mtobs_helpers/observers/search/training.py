"""One template for all places, and a constant for each, from sums over the training images.

The score of a place x is the linear discriminant

    w . (g(x) - b(x) - s / 2),    w = K^-1 s.

Here g(x) are the image's features at x, and b(x) their mean over the absent images. The signal s
is the mean of g - b at the present images' lesions. The covariance K is pooled over those lesions
and over the places of the absent images. With one place this is `LinearDiscriminant`.

Every array has an axis of runs: trainings in which the images count different numbers of times.
"""

from dataclasses import dataclass
from math import ceil

import numpy as np

from ...validation import Floats, Ints

#: The covariance is taken over no more places than this, evenly spread.
_MOST_SAMPLED_PLACES = 1024
#: This share of each variance is added to it, so that a redundant channel does no harm.
_RIDGE = 1e-11


def sampled_places(places: int) -> slice:
    """Return the places of the absent images from which the covariance is learnt."""
    return slice(None, None, ceil(places / _MOST_SAMPLED_PLACES))


@dataclass(frozen=True, eq=False)
class Sums:
    """Weighted sums over some images, kept apart for two halves of the cases.

    A site is a place at which some image has its lesion.
    """

    #: Shape (2, runs).
    absent_count: Floats
    #: Of the features, shape (2, runs, channels, places).
    absent: Floats
    #: Shape (2, runs, sites).
    present_count: Floats
    #: Of the features at the lesion, shape (2, runs, channels, sites).
    present: Floats
    #: Of the outer products at `sampled_places` and the lesions, shape (runs, channels, channels).
    squares: Floats

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(*map(np.add, vars(self).values(), vars(other).values()))

    def __sub__(self, other: "Sums") -> "Sums":
        return Sums(*map(np.subtract, vars(self).values(), vars(other).values()))


@dataclass(frozen=True, eq=False)
class Scanner:
    """A trained observer, whose score at a place is template . features - constant."""

    #: Shape (runs, channels).
    template: Floats
    #: Shape (runs, places).
    constants: Floats

    def best(self, maps: Floats) -> tuple[Floats, Ints]:
        """Return each image's highest score and its place, both of shape (runs, images)."""
        scores = self.template.astype(maps.dtype) @ maps
        scores -= self.constants
        marks = scores.argmax(axis=2)
        return np.take_along_axis(scores, marks[..., None], axis=2)[..., 0].T, marks.T


def known_signal_scanner(sums: Sums) -> Scanner:
    """Learn only how the background differs from place to place. The feature is the score."""
    background = sums.absent.sum(axis=0)[:, 0] / sums.absent_count.sum(axis=0)[:, None]
    return Scanner(np.ones((len(background), 1)), _centred(background))


def trained_scanner(sums: Sums, sites: Ints) -> Scanner:
    """Learn the template and the constants. `sites` are the numbers of those places."""
    absent_count = sums.absent_count.sum(axis=0)
    at_sites = sums.absent[..., sites].astype(float)
    background = at_sites.sum(axis=0) / absent_count[:, None, None]
    signal = _signal(sums.present.sum(axis=0), sums.present_count.sum(axis=0), background)
    halves = _signal(
        sums.present, sums.present_count, at_sites / sums.absent_count[..., None, None]
    )
    covariance = _covariance(sums, background, signal)
    solved = np.linalg.solve(covariance, np.stack([signal, halves[0] - halves[1]], axis=2))
    template = solved[..., 0].astype(float)

    responses = solved.transpose(0, 2, 1).astype(sums.absent.dtype) @ sums.absent
    level = responses[:, :, 0].sum(axis=0) / absent_count[:, None]
    midway = (template * signal).sum(axis=1, keepdims=True) / 2
    constants = level + midway - _shared_noise(responses[:, :, 1], sums.absent_count)
    return Scanner(template, np.asarray(constants, sums.absent.dtype))


def _signal(present: Floats, present_count: Floats, background: Floats) -> Floats:
    """Return the mean excess of the lesions' features over the background where they lie."""
    excess = present - background * present_count[..., None, :]
    return excess.sum(axis=-1) / present_count.sum(axis=-1)[..., None]


def _covariance(sums: Sums, background: Floats, signal: Floats) -> Floats:
    """Return the features' covariance over the lesions and the absent images' places."""
    absent = sums.absent[..., sampled_places(sums.absent.shape[-1])].sum(axis=0, dtype=float)
    absent_count = sums.absent_count.sum(axis=0)[:, None, None]
    present, present_count = sums.present.sum(axis=0), sums.present_count.sum(axis=0)[:, None]
    expected = background + signal[..., None]
    cross = present @ expected.mT
    scatter = sums.squares - absent @ absent.mT / absent_count
    scatter += (expected * present_count) @ expected.mT - cross - cross.mT
    dof = absent.shape[-1] * (absent_count - 1) + present_count.sum(axis=2, keepdims=True) - 1
    covariance = scatter / np.maximum(dof, 1)
    variances = np.diagonal(covariance, axis1=1, axis2=2)
    ridge = np.where(variances > 0, _RIDGE * variances, 1.0)
    return covariance + ridge[:, None] * np.eye(signal.shape[1])


def _shared_noise(responses: Floats, counts: Floats) -> Floats:
    """Estimate the part of w . b(x) that comes from noise which w and b(x) have in common.

    The template holds minus the noise of b at the lesions' place, so w . b is too low there, and
    that place would win more than its share of the marks even with no signal. Two halves of the
    cases differ by noise alone, so the product of their differences in w and in b(x) measures it.
    """
    means, share = responses / counts[..., None], counts[0] / counts.sum(axis=0)
    return _centred((share * (1 - share))[:, None] * (means[0] - means[1]))


def _centred(constants: Floats) -> Floats:
    """Keep only what differs between the places, which is nothing if there is one."""
    return constants - constants.mean(axis=1, keepdims=True)
