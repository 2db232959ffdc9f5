"""Simulated studies whose populations are known, on which intervals and tests are judged."""

from dataclasses import dataclass, fields
from itertools import product

import numpy as np
from scipy import signal, special, stats

import mtobs_helpers as mt
from mtobs_helpers.validation import Floats


@dataclass(frozen=True, repr=False)
class Design:
    """A study of one condition, or of two that image the same cases.

    The mean of the two classes' covariances is the identity in every sub-ensemble, so each d' is
    the length of the signal.
    """

    #: Cases with absent images.
    cases: int
    channels: int
    #: The fully trained d' of each sub-ensemble.
    d_primes: tuple[float, ...] = (1.5,)
    #: Images of each class and sub-ensemble in a case.
    images: int = 1
    #: The share of the variance that is common to all the images of a case: its background.
    twins: float = 0.0
    #: The share that is common to a case's images of one class, as in a run of adjacent slices.
    clustering: float = 0.0
    #: Whether those two shares fall evenly to nothing from the first channel to the last.
    uneven: bool = False
    #: The share of the cases that have present images too.
    present: float = 1.0
    #: Degrees of freedom of multivariate t noise, above 2. Infinity gives normal noise.
    tails: float = np.inf
    #: The present class's variance over the absent class's.
    variance_ratio: float = 1.0
    #: Whether all the sub-ensembles use the very same absent images.
    shared_absent: bool = False
    #: The correlation between an image's noise in the two conditions.
    correlation: float = 0.9
    #: The second condition's signal over the first's.
    contrast: float = 1.0

    def __repr__(self) -> str:
        changed = [f.name for f in fields(self) if getattr(self, f.name) != f.default]
        return " ".join(f"{name}={getattr(self, name)}" for name in changed).replace(", ", ",")

    @property
    def means(self) -> Floats:
        """The first condition's class means, shape (sub-ensembles, 2, channels)."""
        places = (np.arange(self.channels) + 0.5) / self.channels
        signals = 1 + np.cos(np.pi * np.outer(np.arange(len(self.d_primes)), places)) / 2
        signals *= (self.d_primes / np.linalg.norm(signals, axis=1))[:, None]
        return np.stack([np.zeros_like(signals), signals], axis=1)

    @property
    def variances(self) -> Floats:
        """The variance of every channel in the absent and in the present class."""
        return np.array([2, 2 * self.variance_ratio]) / (1 + self.variance_ratio)

    @property
    def covariances(self) -> Floats:
        """The class covariances of every sub-ensemble, shape (2, channels, channels)."""
        return self.variances[:, None, None] * np.eye(self.channels)

    def draw(self, rng: np.random.Generator) -> mt.Ensemble:
        """Draw a study of the first condition."""
        return self._ensemble(self._normal(rng) * self._scales(rng), self.means)

    def draw_pair(self, rng: np.random.Generator) -> tuple[mt.Ensemble, mt.Ensemble]:
        """Draw both conditions, on the same cases."""
        first, scales = self._normal(rng), self._scales(rng)
        second = self.correlation * first + np.sqrt(1 - self.correlation**2) * self._normal(rng)
        return (
            self._ensemble(first * scales, self.means),
            self._ensemble(second * scales, self.contrast * self.means),
        )

    def template_aucs(self, templates: list[mt.Template], contrast: float = 1.0) -> Floats:
        """Return the exact AUC of sub-ensemble i's present scores against j's absent ones.

        `templates` has one for each sub-ensemble. The diagonal of the result holds the
        sub-ensembles' AUCs, and its mean is the pooled AUC.
        """
        centres = np.array([t.discriminant(contrast * m) for t, m in zip(templates, self.means)])
        norms = np.array([t.weights @ t.weights for t in templates])
        scales = self._squared_scales((np.arange(64) + 0.5) / 64 if self.tails < np.inf else [0.5])
        absent, present = (np.outer(norms, scales) * variance for variance in self.variances)
        spread = np.sqrt(present[:, None, :, None] + absent[None, :, None, :])
        gaps = np.subtract.outer(centres[:, 1], centres[:, 0])[..., None, None]
        return special.ndtr(gaps / np.maximum(spread, 1e-300)).mean(axis=(2, 3))

    @property
    def _shape(self) -> tuple[int, int, int, int]:
        return len(self.d_primes), 2, self.cases, self.images

    def _normal(self, rng: np.random.Generator) -> Floats:
        """Unit normal noise, shape (sub-ensembles, 2, cases, images, channels)."""
        profile = np.linspace(1, 0, self.channels) if self.uneven else np.ones(self.channels)
        background, run = self.twins * profile, self.clustering * profile
        noise = np.sqrt(1 - background - run) * rng.standard_normal((*self._shape, self.channels))
        noise += np.sqrt(run) * rng.standard_normal((*self._shape[:3], 1, self.channels))
        return noise + np.sqrt(background) * rng.standard_normal((self.cases, 1, self.channels))

    def _squared_scales(self, quantiles: Floats | list[float]) -> Floats:
        if self.tails == np.inf:
            return np.ones_like(quantiles)
        return (self.tails - 2) / stats.chi2.ppf(quantiles, self.tails)

    def _scales(self, rng: np.random.Generator) -> Floats:
        """Each image's SD. Images on one background share the factor that makes tails heavy."""
        shape = (self.cases, 1) if self.twins else self._shape
        squares = self._squared_scales(rng.random(shape)) * self.variances[:, None, None]
        return np.sqrt(squares)[..., None]

    def _ensemble(self, noise: Floats, means: Floats) -> mt.Ensemble:
        features = noise + means[:, :, None, None]
        if self.shared_absent:
            features[:, 0] = features[0, 0]
        subensemble, truth, case, _ = np.indices(self._shape)
        kept = (truth == 0) | (case < round(self.present * self.cases))
        return mt.Ensemble(features[kept], truth[kept], subensemble[kept], case[kept])


@dataclass(frozen=True, repr=False)
class Slices(Design):
    """Two scans, without and with the signal, cut into blocks of adjacent slices: the cases."""

    #: The correlation between neighbouring slices, which falls geometrically with their distance.
    neighbours: float = 0.0
    #: Slices that are left out between two blocks.
    gap: int = 0
    #: Whether the two scans' blocks are separate cases, and not the i-th of each one case.
    apart: bool = False

    def _normal(self, rng: np.random.Generator) -> Floats:
        parts, period = len(self.d_primes), self.images + self.gap
        noise = rng.standard_normal((parts, 2, self.cases * period, self.channels))
        noise[:, :, 1:] *= np.sqrt(1 - self.neighbours**2)
        scans = signal.lfilter([1], [1, -self.neighbours], noise, axis=2)
        return scans.reshape(parts, 2, self.cases, period, self.channels)[:, :, :, : self.images]

    def _ensemble(self, noise: Floats, means: Floats) -> mt.Ensemble:
        ensemble = super()._ensemble(noise, means)
        return ensemble.with_cases(2 * ensemble.case + self.apart * ensemble.truth)


#: AUCs of 0.5, 0.64, 0.86 and 0.99.
D_PRIMES = (0.0, 0.5, 1.5, 3.3)
#: Cases and channels of studies with one image of each class in a case.
SIZES = ((4, 2), (10, 3), (10, 12), (15, 24), (20, 6), (50, 12), (50, 24), (200, 6))
#: Cases, images of each class in a case, and channels.
CLUSTERS = ((4, 20, 6), (6, 5, 2), (10, 10, 12), (30, 5, 24))


def grid() -> dict[str, list[Design]]:
    """Return the designs of each family."""
    plain = [(n, p, (d,)) for (n, p), d in product(SIZES, D_PRIMES)]
    some = [(n, p, d) for n, p, d in plain if (n, p) in ((10, 3), (20, 6), (50, 12), (200, 6))]
    runs = [(n, p, (d,), images) for (n, images, p), d in product(CLUSTERS, D_PRIMES)]
    mixes = ((0.0, 0.0, 0.0), (0.5, 1.0, 2.0), (2.5, 3.3, 4.0), (1.0,) * 8)
    several = [(n, p, d) for (n, p), d in product(((10, 3), (20, 12), (100, 6)), mixes)]
    return {
        "independent": [Design(*each) for each in plain],
        "twins": [Design(*each, twins=0.8) for each in plain]
        + [Design(*each, twins=0.9, uneven=True) for each in some],
        "clustered": [Design(*each) for each in runs]
        + [Design(*each, clustering=0.5) for each in runs]
        + [Design(*each, twins=0.4, clustering=0.3, uneven=True) for each in runs],
        "unequal classes": [Design(2 * n, p, d, present=0.25) for n, p, d in some],
        "unequal covariances": [Design(*each, variance_ratio=3) for each in some]
        + [Design(2 * n, p, d, present=0.25, variance_ratio=3) for n, p, d in some],
        "heavy tails": [Design(*each, tails=5) for each in some],
        "sub-ensembles": [Design(*each) for each in several]
        + [Design(*each, twins=0.5, shared_absent=True) for each in several],
    }
