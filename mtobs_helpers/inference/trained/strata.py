"""The law of D^2 when images share cases, or differ in their variances.

The residuals are split, as in an analysis of variance, into contrasts that are nearly independent:
an image minus the mean of its class in its case, and the sums and differences of those means. The
leverages of the contrasts give their variances, and the variances give the law.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize

from ...validation import Floats, Ints
from .law import Law

#: No single outlier is given more leverage than this, which would imply an unbounded variance.
OUTLIER_LEVERAGE = 0.9


@dataclass(frozen=True, eq=False)
class Stratum:
    """Contrasts of one kind, with an entry for each in every array."""

    #: The squared length, where the sum of all the contrasts' outer products is the identity.
    lengths: Floats
    #: The degrees of freedom: a little under 1, since a mean was removed.
    dofs: Floats
    #: The coefficient in the difference of the class means.
    loadings: Floats
    #: Whether these compare cases, and not the images of one case.
    between: bool

    @property
    def leverage(self) -> float:
        """The mean leverage of a degree of freedom."""
        return float(np.clip(self.lengths.sum() / self.dofs.sum(), 1e-14, 1 - 1e-9))

    def scatter(self, channels: int) -> tuple[float, float]:
        """Return the leverages' relative sum of squares, and what normal images would give."""
        mean = self.leverage
        observed = ((self.lengths / self.dofs / mean - 1) ** 2).sum()
        return observed, (len(self.dofs) - 1) * 2 * (1 - mean) / (channels + 2 * mean)

    def leverages(self, trust: float) -> Floats:
        """Return each contrast's leverage, the fraction `trust` of the way from the mean."""
        moved = self.leverage + trust * (self.lengths / self.dofs - self.leverage)
        return np.clip(moved, 1e-14, max(self.leverage, OUTLIER_LEVERAGE))


@dataclass(frozen=True, eq=False)
class Contrasts:
    """One sub-ensemble's residuals, in strata."""

    strata: list[Stratum]
    #: Each case's part of the error in the difference of the means, shape (cases, channels).
    errors: Floats
    #: Each case's degrees of freedom.
    case_dofs: Floats

    @property
    def channels(self) -> int:
        """The number of independent channels."""
        return self.errors.shape[1]

    @property
    def spare(self) -> float:
        """The effective degrees of freedom that remain when the channels have taken theirs."""
        squares = sum(each.dofs.sum() * each.leverage**2 for each in self.strata)
        return (self.channels - squares) * self.channels / squares

    def tails(self) -> tuple[float, float]:
        """Return the evidence that some images are noisier than others, and how far to trust it.

        The evidence is a normal deviate, like Mardia's for kurtosis.
        """
        observed, expected = np.sum([each.scatter(self.channels) for each in self.strata], axis=0)
        if observed <= expected or expected < 1e-6:
            return 0.0, 0.0
        dof = sum(len(each.dofs) - 1 for each in self.strata) / (1 + 2 / self.channels)
        evidence = np.log(observed / expected) * np.sqrt(dof / 2)
        return float(evidence), float(np.sqrt(1 - expected / observed))

    def usual_variances(self) -> tuple[float, float]:
        """Return the jackknife variances of a mean gap and of a variance, in a typical direction."""
        spread = sum((each.dofs.sum() * each.leverage**2) for each in self.strata)
        return (self.errors**2).sum() / self.channels, 2 * spread / self.channels**2

    def law(self, trust: float) -> Law:
        """Return the law of D^2 if the template's direction is like any other."""
        dofs = np.concatenate([each.dofs for each in self.strata])
        loadings = np.concatenate([each.loadings for each in self.strata])
        counts = np.concatenate([np.where(each.between, 1, each.dofs) for each in self.strata])
        leverages = np.concatenate([each.leverages(trust) for each in self.strata])
        variances = _variances(leverages, dofs)
        variances /= counts @ variances

        in_sample = (self.errors**2).sum(axis=1) @ (1 / self.case_dofs)
        along = max(in_sample * (loadings**2 @ variances) / (loadings**2 @ leverages), 1e-14)
        shrinkage, dof = _denominator(variances, dofs, self.channels)
        floor_variance = 2 * self.channels * along**2 * self._unevenness()
        return Law(self.channels * along, floor_variance, along, shrinkage, dof)

    def _unevenness(self) -> float:
        """By what factor uneven noise in the means, and having to estimate it, widen the floor."""
        lengths = (self.errors**2).sum(axis=1)
        if lengths.sum() < 1e-20:
            return 1.0
        effective = lengths.sum() ** 2 / (lengths @ lengths) * (1 + 2 / self.channels)
        dof = max(min(effective, len(lengths) - 1), 2)
        squares = ((self.errors.T @ self.errors / lengths.sum()) ** 2).sum()
        unbiased = (squares - 1 / dof) * dof**2 / ((dof - 1) * (dof + 2))
        return max(self.channels * unbiased, 1) * (1 + 1 / dof)


def _variances(leverages: Floats, dofs: Floats) -> Floats:
    """The contrasts' relative variances: each one's length as if it had been left out."""
    slack = dofs @ (leverages * (1 - leverages))
    return leverages / (1 - leverages) / (1 + leverages / slack)


def _denominator(variances: Floats, dofs: Floats, channels: int) -> tuple[float, float]:
    """The mean and degrees of freedom of one channel's variance, once the others are fitted."""

    def leverages(log_scale: float) -> Floats:
        return variances / (variances + np.exp(-log_scale))

    if channels == 1:
        left, widening = variances, 1.0
    else:
        fitted = leverages(optimize.brentq(lambda s: dofs @ leverages(s) - channels + 1, -20, 100))
        left = variances * (1 - fitted)
        widening = 1 / (1 - dofs @ fitted**2 / (channels - 1))
    mean = float(dofs @ left)
    return mean, float(mean**2 / (widening * dofs @ left**2))


def split_residuals(residuals: Floats, truth: Ints, case: Ints) -> Contrasts:
    """Split residuals for which the mean of the two classes' mean squares is the identity."""
    cells, channels = 2 * case + truth, residuals.shape[1]
    sizes = np.bincount(cells, minlength=2 * case.max() + 2).reshape(-1, 2)
    totals = sizes.sum(axis=0)
    sums = np.zeros((sizes.size, channels))
    np.add.at(sums, cells, residuals)
    means = sums.reshape(-1, 2, channels) / np.maximum(sizes, 1)[..., None]

    strata = []
    for t in (0, 1):
        rows = (truth == t) & (sizes[case, t] > 1)
        lengths = ((residuals[rows] - means[case[rows], t]) ** 2).sum(axis=1) / (2 * totals[t])
        strata.append(Stratum(lengths, 1 - 1 / sizes[case[rows], t], 0 * lengths, between=False))

    shares, holds = sizes / totals, sizes > 0
    contrasts = means * np.sqrt(shares / 2)[..., None]
    loadings = np.sqrt(2 * shares) * [-1, 1]
    case_dofs = 1 - shares.sum(axis=1) / holds.sum(axis=1)
    for classes in ([True, False], [False, True], [True, True]):
        cases = (holds == classes).all(axis=1)
        block = contrasts[cases][:, classes]
        # Rotate a case's two means into a pair that is uncorrelated, such as sum and difference.
        for axis in np.linalg.eigh(np.einsum("cip,cjp->ij", block, block)).eigenvectors.T:
            lengths = ((axis @ block) ** 2).sum(axis=1)
            loading = loadings[cases][:, classes] @ axis
            strata.append(Stratum(lengths, case_dofs[cases], loading, between=True))
    errors = np.einsum("ct,ctp->cp", loadings, contrasts)
    return Contrasts([each for each in strata if len(each.dofs)], errors, case_dofs)
