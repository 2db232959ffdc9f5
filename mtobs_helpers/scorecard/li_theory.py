"""What Li et al. (2017) derive, tested on random mixtures. Each function is one claim."""

from collections.abc import Iterator

import numpy as np
from scipy import optimize

from ..inference.diagnostics import IMPORTANT_AUC, determinant_ratio
from ..roc.empirical import compare_aucs
from ..synthetic.mixtures import ring_mixture
from ..synthetic.theory import pooled_auc, pooled_auc_hessian
from ..validation import Floats, Seed
from .claims import Claim, brief, published, verdict


def theory_claims(*, rng: Seed = 0) -> Iterator[Claim]:
    """Test what Li et al. (2017) derive, on random mixtures.

    Parameters
    ----------
    rng : int or numpy.random.Generator, default 0
        The source of the mixtures and the samples.

    Yields
    ------
    Claim
        One row of the scorecard.
    """
    generator = np.random.default_rng(rng)
    yield _equal_crossing_points_are_best(generator)
    yield _ld_scores_cross_at_zero(generator)
    noise = generator.normal(size=(100_000, 6))
    yield _a_varying_signal_does_little(noise, generator)
    yield _pooled_auc_is_concave()
    yield _the_limits_suffice(noise)


def _equal_crossing_points_are_best(generator: np.random.Generator) -> Claim:
    gains = []
    for half_gaps, sds, weights in generator.uniform(0.2, 2, (1000, 3, 4)):
        shifted = pooled_auc(generator.normal(size=4), half_gaps, sds, weights)
        aligned = pooled_auc(np.zeros(4), half_gaps, sds, weights)
        gains.append(shifted - aligned)
    return Claim(
        where="Theorem 1, Figs. 1, 2",
        claim="No shift beats equal crossing points (1,000 random trials)",
        paper="gain ≤ 0",
        ours=f"largest gain {max(gains):.1e}",
        verdict=verdict(max(gains) <= 0),
    )


def _ld_scores_cross_at_zero(generator: np.random.Generator) -> Claim:
    mixture = ring_mixture(generator.uniform(0.5, 3, 5))
    offsets = []
    for template, background, signal in zip(
        mixture.templates(), mixture.background, mixture.signal
    ):
        mean_scores = template.discriminant([background, background + signal])
        offsets.append(abs(mean_scores.mean()))
    return Claim(
        where="Theorem 2",
        claim="LD scores cross at zero (to 1e-9)",
        paper="0",
        ours=f"{max(offsets):.0e}",
        verdict=verdict(max(offsets) < 1e-9),
    )


def _a_varying_signal_does_little(background: Floats, generator: np.random.Generator) -> Claim:
    present = background + generator.normal(1, 0.2, background.shape)
    ratio = determinant_ratio(np.cov(background.T), np.cov(present.T))
    return Claim(
        where="Appendix A",
        claim="A signal that varies by 0.2 SD leaves the determinant ratio below 1.01",
        paper="near 1",
        ours=f"{ratio:.4f}",
        verdict=verdict(ratio < 1.01),
    )


def _pooled_auc_is_concave() -> Claim:
    curvatures = []
    for gap in np.arange(0, 6, 0.1):
        hessian = pooled_auc_hessian([0, gap], [0.5, 0.5], [1, 1], [1, 1])
        curvatures.append(hessian[1, 1])
    return Claim(
        where="Appendices D, E",
        claim="The pooled AUC is concave in the shifts",
        paper="curvature < 0",
        ours=f"up to {max(curvatures):+.3f}",
        verdict=verdict(max(curvatures) < 0),
    )


def _the_limits_suffice(noise: Floats) -> Claim:
    """Widen the present class until the determinant ratio is at the paper's limit."""
    limit = published()["li"]["sufficient_determinant_ratio"]
    identity = np.eye(6)

    def excess_ratio(variance: float) -> float:
        return determinant_ratio(identity, variance * identity) - limit

    variance = optimize.brentq(excess_ratio, 1, 9)
    signal = 1.5 * np.sqrt((1 + variance) / 2) * identity[0]  # d' = 1.5, all in channel 1
    absent, present = np.split(noise, 2)
    features = np.vstack([absent, present * np.sqrt(variance) + signal])
    truth = np.repeat([0, 1], len(absent))
    ideal = (features**2 - (features - signal) ** 2 / variance).sum(axis=1)
    linear = features[:, 0]
    loss = compare_aucs(ideal, linear, truth)
    return Claim(
        where="Section V",
        claim=f"CMD 0 and ratio {limit} suffice: LD loses under 0.01 (6 channels, d' 1.5)",
        paper="sufficient",
        ours=f"loses {brief(loss)}",
        verdict=verdict(loss.value < IMPORTANT_AUC),
    )
