"""Tell runs of related images from the order that sorting a table leaves."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft, ndimage

from ..validation import Floats
from .levels import LENIENT_LEVEL, LEVEL
from .serial import chance_of_runs, fading

#: The slow course of a series is made of this many cosines.
_COSINES = 4
#: Two scans each take a course of their own. With less than this share of one, rows were sorted.
_OWN_SHARE = 0.5
#: A running median of this many images follows the steps and trends of a sorted table.
_MEDIAN_WIDTH = 13
#: The memory of the test on near neighbours.
_SHORT_MEMORY = 0.3
#: The most sites of one slice that may take turns in the rows.
_LONGEST_STRIDE = 12


@dataclass(frozen=True, eq=False)
class Runs:
    """The evidence that consecutive images are alike, in the series of each class.

    Attributes
    ----------
    absent, present : list of ndarray of shape (images, dimensions)
        Whitened residuals, with a series for each sub-ensemble and site.
    """

    absent: list[Floats]
    present: list[Floats]

    @cached_property
    def _overall(self) -> float:
        return chance_of_runs(self.absent + self.present)

    @cached_property
    def is_sorted(self) -> bool:
        """Whether the slow course is that of a sorted table: in one class, or alike in both."""
        if self._overall > LEVEL or not (self.absent and self.present):
            return False
        absent, present = ([_course(each) for each in own] for own in (self.absent, self.present))
        gaps = [(a - b) / np.sqrt(2) for a, b in zip(absent, present) if a.shape == b.shape]
        powers = [np.mean(np.hstack(each) ** 2) for each in (absent, present)]
        noise = np.mean([_without_course(each).var() for each in self.absent + self.present])
        # The lesser power is given the benefit of two standard errors of a mean square.
        doubt = 2 * np.sqrt(2 / np.hstack(absent).size)
        lesser = min(powers) + doubt * max(min(powers), noise)
        unshared = np.mean(np.hstack(gaps) ** 2) + doubt * noise if gaps else np.inf
        return bool(
            lesser - noise < _OWN_SHARE * (max(powers) - noise)
            or unshared - noise < _OWN_SHARE * (np.mean(powers) - noise)
        )

    @cached_property
    def p_value_nearby(self) -> float:
        """The p-value for a likeness of near neighbours, beyond any steps or slow course."""
        series, chances = self.absent + self.present, []
        for stride in range(1, _LONGEST_STRIDE + 1):
            apart = [each[k::stride] for each in series for k in range(stride)]
            details = [
                _without_steps(each) for each in apart if stride == 1 or len(each) >= _MEDIAN_WIDTH
            ]
            chances.append(chance_of_runs(details, _SHORT_MEMORY))
        # Bonferroni's rule, with half of the level for consecutive images.
        return min(2 * chances[0], 2 * (len(chances) - 1) * min(chances[1:]), 1.0)

    @property
    def is_clear(self) -> bool:
        """Whether near neighbours show the runs too, so that they are no mere drift or sorting."""
        return self.p_value < LENIENT_LEVEL and self.p_value_nearby < LENIENT_LEVEL

    @property
    def p_value(self) -> float:
        """The p-value for runs that no sorting explains."""
        return max(self._overall, self.p_value_nearby) if self.is_sorted else self._overall

    def correlations(self) -> Floats:
        """Return the correlation of images 1, 2, ... places apart, until it has died out."""
        series = self.absent + self.present
        return fading([_without_course(each) for each in series] if self.is_sorted else series)


def _course(points: Floats) -> Floats:
    """Return the weights of the slowest cosines, which span a series whatever its length."""
    weights = fft.dct(points, axis=0, norm="ortho")[1 : _COSINES + 1]
    return np.pad(weights, [(0, _COSINES - len(weights)), (0, 0)])


def _without_steps(points: Floats) -> Floats:
    return points - ndimage.median_filter(points, _MEDIAN_WIDTH, axes=0, mode="mirror")


def _without_course(points: Floats) -> Floats:
    weights = fft.dct(points, axis=0, norm="ortho")
    weights[: _COSINES + 1] = 0
    return fft.idct(weights, axis=0, norm="ortho")
