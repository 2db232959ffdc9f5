"""Mixtures of normal sub-ensembles: data on which every strategy's true AUC is known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from ..ensemble import Ensemble
from ..inference.strategies import StrategyAucs
from ..observers.templates import Template, fit_template, fit_templates, known_template
from ..roc.estimate import auc_from_detectability
from ..validation import Floats, Ints, Seed, finite_array, whole_number
from .theory import pooled_auc, shares_from


@dataclass(frozen=True, eq=False)
class Mixture:
    """Sub-ensemble j is N(background[j] + truth * signal[j], covariance[j]), labelled j + 1."""

    #: Shape (sub-ensembles, channels).
    background: Floats
    #: Shape (sub-ensembles, channels).
    signal: Floats
    #: Shape (sub-ensembles, channels, channels).
    covariance: Floats

    @property
    def shares(self) -> Floats:
        """The sub-ensembles are equally common."""
        return shares_from(np.ones(len(self.signal)))

    @property
    def d_primes(self) -> Floats:
        """Each sub-ensemble's detectability with its own true template."""
        return np.sqrt([t.weights @ s for t, s in zip(self.templates(), self.signal)])

    def templates(self) -> list[Template]:
        """Return each sub-ensemble's true template."""
        parts = zip(self.background, self.signal, self.covariance)
        return [known_template(b, b + s, k) for b, s, k in parts]

    def single_template(self) -> Template:
        """Return the template made from the means and covariance of the whole mixture."""
        absent, present = self.background, self.background + self.signal
        between = sum(np.cov(m, rowvar=False, bias=True) for m in (absent, present)) / 2
        within = self.covariance.mean(axis=0)
        return known_template(absent.mean(axis=0), present.mean(axis=0), within + between)

    def auc_of(self, templates: Sequence[Template]) -> tuple[float, Floats]:
        """Return the exact pooled AUC of one template for each sub-ensemble, and each one's AUC."""
        w = np.array([t.weights for t in templates])
        middle = self.background + self.signal / 2 - np.array([t.midpoint for t in templates])
        sds = np.sqrt(np.einsum("ja,jab,jb->j", w, self.covariance, w)) + 1e-100
        gaps = (w * self.signal).sum(axis=1)
        pooled = pooled_auc((w * middle).sum(axis=1), gaps / 2, sds, self.shares)
        return pooled, auc_from_detectability(gaps / sds)

    def true_aucs(self, training: Ensemble | None = None, sharing: float = 0.0) -> StrategyAucs:
        """Return the exact AUCs of the true templates, or of those fitted to `training`."""
        if training is None:
            single, templates = self.single_template(), self.templates()
        else:
            single, templates = fit_template(training), fit_templates(training, sharing)
        pooled, parts = self.auc_of(templates)
        return StrategyAucs(
            self.auc_of([single] * len(templates))[0],
            float(parts.mean()),
            pooled,
            dict(enumerate(parts.tolist(), 1)),
        )

    def log_likelihood_ratio(self, features: ArrayLike) -> Floats:
        """Return the scores of the ideal observer that is not told the sub-ensemble."""
        parts = list(zip(self.background, self.signal, self.covariance))
        absent, present = (
            [stats.multivariate_normal(b + t * s, k).logpdf(features) for b, s, k in parts]
            for t in (0, 1)
        )
        return special.logsumexp(present, axis=0) - special.logsumexp(absent, axis=0)

    def without_signal(self) -> "Mixture":
        """Return the same backgrounds with nothing to detect."""
        return replace(self, signal=0 * self.signal)

    def sample(self, pairs: int | Ints, *, shared: float = 0.0, rng: Seed = 0) -> Ensemble:
        """Draw `pairs` absent and present images for each sub-ensemble.

        `pairs` may also give each cell's count, shape (sub-ensembles, 2). The i-th images of a
        sub-ensemble are twins that have the fraction `shared` of their variance in common.
        """
        if not 0 <= shared < 1:
            raise ValueError(f"shared must be at least 0 and below 1, not {shared}")
        generator, (parts, channels) = np.random.default_rng(rng), self.signal.shape
        counts = np.broadcast_to(pairs, (parts, 2))
        blocks = []
        for j, sizes in enumerate(counts):
            common = generator.standard_normal((whole_number(max(sizes), "pairs"), channels))
            for t, n in enumerate(sizes):
                own = generator.standard_normal((n, channels))
                white = np.sqrt(shared) * common[:n] + np.sqrt(1 - shared) * own
                noise = white @ np.linalg.cholesky(self.covariance[j]).T
                blocks.append(self.background[j] + t * self.signal[j] + noise)
        member, truth = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), 2)
        return Ensemble(np.concatenate(blocks), truth, member + 1)


def ring_mixture(
    d_primes: ArrayLike = (0.75, 1.5, 2.25),
    *,
    channels: int = 2,
    separation: float = 3.0,
    turn: float = 45.0,
) -> Mixture:
    """Return the book's running example: unit-noise sub-ensembles around a circle.

    The backgrounds lie on a circle of radius `separation` in the first two channels. Sub-ensemble
    j has the detectability d_primes[j], and its signal points `turn` degrees further round than
    the one before. Any other channels are pure noise.
    """
    d = finite_array(d_primes, "d_primes", 1)
    if len(d) == 0 or (d < 0).any():
        raise ValueError(f"d_primes must be one or more non-negative numbers, not {d.tolist()}")
    plane, steps = np.eye(2, whole_number(channels, "channels", 2)), np.arange(len(d))

    def directions(angles: Floats) -> Floats:
        return np.column_stack([np.cos(angles), np.sin(angles)]) @ plane

    return Mixture(
        separation * directions(2 * np.pi * steps / len(d)),
        d[:, None] * directions(np.radians(turn) * steps),
        np.tile(np.eye(channels), (len(d), 1, 1)),
    )
