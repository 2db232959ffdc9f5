"""What Li et al. (2017) derive, tested on random mixtures. Each function is one row."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import optimize, stats

from ..stats.covariances import determinant_ratio
from ..stats.diagnostics import IMPORTANT_AUC
from ..stats.fixed import compare_aucs
from ..synthetic.mixtures import Mixture, ring_mixture
from ..synthetic.theory import pooled_auc, pooled_auc_hessian
from ..validation import Floats, Seed
from .claims import Claim, brief, published
from .rules import decide, inside, inside_in_words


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
    yield equal_crossing_points_are_best(pooled_auc, generator)
    mixture = ring_mixture(generator.uniform(0.5, 3, 5))
    yield ld_scores_cross_at_zero(mixture, present_covariance=mixture.covariance)
    noise = generator.normal(size=(100_000, 6))
    yield a_varying_signal_does_little(noise, signal=generator.normal(1, 0.2, noise.shape))
    yield pooled_auc_is_concave(shifts=np.arange(0, 6, 0.1))
    yield the_limits_suffice(noise, published()["li"]["sufficient_determinant_ratio"])


def equal_crossing_points_are_best(
    auc: Callable[[Floats, Floats, Floats, Floats], float],
    generator: np.random.Generator,
    trials: int = 1000,
) -> Claim:
    """Test Theorem 1 on a function like `pooled_auc`, with shifts both tiny and large."""
    gains = []
    for half_gaps, sds, weights in generator.uniform(0.2, 2, (trials, 3, 4)):
        shifts = 10 ** generator.uniform(-2, 0.5) * generator.normal(size=4)
        aligned = auc(np.zeros(4), half_gaps, sds, weights)
        gains.append(auc(shifts, half_gaps, sds, weights) - aligned)
    raised = sum(gain > 1e-12 for gain in gains)
    return Claim(
        where="Theorem 1, Figs. 1, 2",
        claim="The pooled AUC is highest when the crossing points are equal",
        paper="gain ≤ 0",
        ours=f"largest gain {max(gains):.1e}",
        verdict=decide(not raised),
        rule=f"No random shift raises the exact AUC of any of {trials:,} random mixtures.",
        reason=f"Of {trials:,} random shifts away from them, {raised or 'none'} raise the AUC.",
    )


def ld_scores_cross_at_zero(mixture: Mixture, present_covariance: Floats) -> Claim:
    """Test Theorem 2, by the exact densities of the two classes' scores at zero."""
    log_ratios = []
    for j, template in enumerate(mixture.templates()):
        absent, w = mixture.background[j], template.weights
        means = template.discriminant([absent, absent + mixture.signal[j]])
        sds = np.sqrt([w @ mixture.covariance[j] @ w, w @ present_covariance[j] @ w])
        log_ratios.append(np.ptp(stats.norm.logpdf(0, means, sds)))
    return Claim(
        where="Theorem 2",
        claim="LD scores cross at zero",
        paper="equal densities",
        ours=f"they differ by {max(log_ratios):.0e}",
        verdict=decide(max(log_ratios) < 1e-9),
        rule="At zero the two classes' densities agree to nine digits, in every sub-ensemble.",
        reason=f"At zero, one class's density is {np.exp(max(log_ratios)):.9f} times the other's.",
    )


def a_varying_signal_does_little(background: Floats, signal: Floats) -> Claim:
    """Test that adding a signal to each background leaves the covariance nearly as it was."""
    ratio = determinant_ratio(np.cov(background.T), np.cov((background + signal).T))
    variation = signal.std(axis=0).mean() / background.std(axis=0).mean()
    return Claim(
        where="Appendix A",
        claim="A signal that varies little leaves the covariance alone",
        paper="ratio near 1",
        ours=f"{ratio:.4f}",
        verdict=decide(ratio < 1.01),
        rule=f"With a signal whose SD is {variation:.1f} of the background's, the determinant "
        "ratio is below 1.01.",
        reason=f"The determinant ratio is {ratio:.4f}, where equal covariances give 1.",
    )


def pooled_auc_is_concave(shifts: Floats) -> Claim:
    """Test the curvature of the pooled AUC of two equal sub-ensembles, at each of some shifts."""
    curvatures = []
    for shift in shifts:
        hessian = pooled_auc_hessian([0, shift], [0.5, 0.5], [1, 1], [1, 1])
        curvatures.append(hessian[1, 1])
    return Claim(
        where="Appendices D, E",
        claim="The pooled AUC is concave in the shifts",
        paper="curvature < 0",
        ours=f"up to {max(curvatures):+.3f}",
        verdict=decide(max(curvatures) < 0),
        rule=f"The second derivative is negative at every shift from 0 to {max(shifts):.1f} SD.",
        reason=f"Its second derivative would have to stay negative, and its highest value is "
        f"{max(curvatures):+.3f}.",
    )


def the_limits_suffice(noise: Floats, limit: float) -> Claim:
    """Widen the present class until the determinant ratio is at a limit, and see what is lost."""
    identity = np.eye(6)

    def excess_ratio(variance: float) -> float:
        return float(determinant_ratio(identity, variance * identity)) - limit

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
        claim=f"A determinant ratio of {limit} is near enough to 1, taken as a general rule",
        paper="enough in similar studies",
        ours=f"the LD loses {brief(loss)}",
        verdict=inside(loss, high=IMPORTANT_AUC),
        rule="With a CMD of 0, six channels and d' = 1.5, what the LD loses to the ideal observer "
        "has its whole interval below 0.01.",
        reason=f"At that ratio the LD loses {brief(loss)} in AUC to the ideal observer, "
        f"{inside_in_words(loss, IMPORTANT_AUC)}.",
    )
