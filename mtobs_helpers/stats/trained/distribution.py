"""The sampling distribution of D^2, the squared Mahalanobis distance between two sample means."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ...validation import Floats
from .requirements import NotApplicableError

#: Normal deviates are computed out to here; beyond it, probabilities round to 0 or 1.
LARGEST_DEVIATE = 7.0
#: Above this noncentrality a central F with the same two moments is as good, and much faster.
LARGE_NONCENTRALITY = 5000.0
#: A chi-square with more degrees of freedom than this is as good as constant.
MOST_DOF = 1e7


@dataclass(frozen=True)
class NoncentralF:
    """A noncentral F distribution for D^2, as a function of the true d'^2.

    D^2 is a numerator over an independent denominator. The numerator is a scaled noncentral
    chi-square with mean d'^2 + `floor` and variance 4 d'^2 `gap_variance` + `floor_variance`. The
    denominator is a scaled chi-square with mean `shrinkage` and `dof` degrees of freedom.
    """

    #: What the noise of the two sample means adds to d'^2.
    floor: float
    #: The variance of that addition.
    floor_variance: float
    #: The variance of the difference of the mean scores, in units of the scores' variance.
    gap_variance: float
    #: The share of the scores' variance that is left on the images that trained the template.
    shrinkage: float
    #: The degrees of freedom of that variance.
    dof: float
    #: Those of the covariance, before the template took its share. Only planning needs them.
    full_dof: float

    @classmethod
    def exact(cls, absent: float, present: float, channels: int) -> "NoncentralF":
        """Return the distribution for independent normal images with one covariance."""
        k = 1 / absent + 1 / present
        full_dof = absent + present - 2
        dof = full_dof - channels + 1
        return cls(
            floor=channels * k,
            floor_variance=2 * channels * k**2,
            gap_variance=k,
            shrinkage=dof / full_dof,
            dof=dof,
            full_dof=full_dof,
        )

    def deviate(self, observed: float, squared: ArrayLike) -> Floats:
        """Return the normal deviate of the probability that D^2 exceeds `observed`, for each d'^2.

        At the true d'^2 it is standard normal, and it rises with d'^2.
        """
        squared = np.asarray(squared, float)
        mean = squared + self.floor
        variance = 4 * squared * self.gap_variance + self.floor_variance
        # The numerator is `scale` times a chi-square with floor / scale degrees of freedom.
        scale = variance / (4 * squared + 2 * self.floor)
        ratio, noncentrality = observed * self.shrinkage, squared / scale
        # Far out in a tail the noncentral F is slow or fails, and the central one stands in.
        central = _central_f(2 * mean**2 / variance, self.dof, ratio / mean)
        wanted = (noncentrality < LARGE_NONCENTRALITY) & (np.abs(central - 0.5) < 0.5 - 1e-14)
        noncentral = special.ncfdtr(
            self.floor / scale, self.dof, np.where(wanted, noncentrality, 0), ratio / self.floor
        )
        below = np.where(wanted & np.isfinite(noncentral), noncentral, central)
        if np.isnan(below).any():
            raise NotApplicableError(
                "the F distribution cannot be computed for this study; quote its held-out AUC"
            )
        return np.clip(-special.ndtri(np.clip(below, 0, 1)), -LARGEST_DEVIATE, LARGEST_DEVIATE)

    def unbiased(self, observed: float) -> float:
        """Return the estimate whose mean is d'^2. It can be negative."""
        return observed * self.shrinkage * max(self.dof - 2, 0.5) / self.dof - self.floor


def _central_f(numerator_dof: Floats, dof: float, ratio: Floats) -> Floats:
    """The F distribution function. Some versions of SciPy fail for a numerator with no noise."""
    return special.fdtr(np.minimum(numerator_dof, MOST_DOF), dof, ratio)
