from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import optimize, stats
from sklearn.linear_model import LogisticRegression

import mtobs_helpers as mt
from benchmarks.designs import Design, Slices
from benchmarks.fully_trained import POWER_DESIGN, outcomes, true_aucs
from mtobs_helpers.stats.trained.combining import combined_d_prime, gradient

#: One design for each way through the method.
DESIGNS = [
    Design(10, 3, (0.5, 1.0, 2.0, 3.0)),
    Design(12, 4, (1.0, 2.0), twins=0.6, shared_absent=True),
    Design(40, 3, (1.0, 2.0), present=0.25, variance_ratio=4),
    Design(60, 4, (1.0, 3.0), tails=3),
    Slices(8, 4, (1.0, 2.0), 5, neighbours=0.7, gap=8, apart=True),
]


def drawn(design, seed=0):
    return design.draw(np.random.default_rng(seed))


def numbers(estimate):
    return [estimate.low, estimate.value, estimate.high]


def noncentral_f_interval(ensemble):
    """The lower limit, median-unbiased value and upper limit of d', the slow and obvious way."""
    absent, present = (ensemble.features[ensemble.truth == t] for t in (0, 1))
    (m, p), n = absent.shape, len(present)
    nu, k = m + n - 2, 1 / m + 1 / n
    covariance = np.atleast_2d((m - 1) * np.cov(absent.T) + (n - 1) * np.cov(present.T)) / nu
    gap = present.mean(axis=0) - absent.mean(axis=0)
    f = gap @ np.linalg.solve(covariance, gap) * (nu - p + 1) / (k * nu * p)

    def limit(level):
        def excess(d):
            return np.nan_to_num(stats.ncf.cdf(f, p, nu - p + 1, d**2 / k)) - level

        return optimize.brentq(excess, 1e-6, 3 + 3 * np.sqrt(f * k * p)) if excess(1e-6) > 0 else 0

    return [limit(level) for level in (0.975, 0.5, 0.025)]


@pytest.mark.parametrize(
    "design",
    [
        Design(10, 3, (3.3,)),
        Design(6, 1, (1.0,)),
        Design(15, 24),
        Design(60, 6, (0.7,), present=0.5),
    ],
    ids=repr,
)
def test_independent_normal_images_get_the_exact_interval(design):
    samples = [drawn(design, seed) for seed in range(12)]
    results = [mt.fully_trained(sample) for sample in samples]
    exact = [(e, r) for e, r in zip(samples, results) if not r.allowances]
    assert len(exact) >= 8
    for ensemble, result in exact:
        expected = noncentral_f_interval(ensemble)
        assert numbers(result.d_prime.pooled) == pytest.approx(expected, abs=2e-3)
        aucs = stats.norm.cdf(np.array(expected) / np.sqrt(2))
        assert numbers(result.pooled) == pytest.approx(aucs, abs=5e-4)


def test_an_insert_of_the_ct_set(reference):
    folder = reference / "lcd_ct" / "small_dataset" / "fbp" / "dose_100"
    stacks = [folder / name / f"{name}.mhd" for name in ("signal_absent", "signal_present")]
    images = np.concatenate([sitk.GetArrayFromImage(sitk.ReadImage(stack)) for stack in stacks])
    channels = mt.laguerre_gauss_channels(256, width=1.5 * 10.9, count=3, centre=(160.4, 94.6))
    ensemble = mt.Ensemble(mt.apply_channels(images, channels), np.repeat([0, 1], 10))
    estimate = mt.fully_trained(ensemble).pooled
    assert [estimate.low, estimate.high] == pytest.approx([0.884, 0.999], abs=5e-4)


def test_the_strategies_join_the_d_primes_by_their_definitions():
    d, shares = np.array([0.0, 0.7, 2.0, 5.0]), np.array([0.1, 0.2, 0.3, 0.4])
    averaged = shares @ stats.norm.cdf(d / np.sqrt(2))
    pooled = shares @ stats.norm.cdf(np.hypot.outer(d, d) / 2) @ shares
    for strategy, expected in (("averaged", averaged), ("pooled", pooled)):
        joined = mt.auc_from_detectability(combined_d_prime(d, shares, strategy))
        assert joined == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("strategy", ["averaged", "pooled"])
def test_the_gradient_points_along_that_of_the_combined_d_prime(strategy):
    d_primes, shares = np.array([0.5, 1.5, 2.5]), np.array([0.2, 0.3, 0.5])
    expected = optimize.approx_fprime(d_primes, combined_d_prime, 1e-6, shares, strategy)
    found = gradient(d_primes, shares, strategy)
    assert found / found.sum() == pytest.approx(expected / expected.sum(), rel=1e-4)


def test_opposite_noise_widens_a_difference():
    """The two errors of d' share the part d'^2 / 4n, and have opposite parts 2 / n."""
    truth = np.repeat([0, 1], 1000)
    noise = np.random.default_rng(0).normal(size=(2000, 1))
    a, b = (
        mt.fully_trained(mt.Ensemble(sign * noise + truth[:, None], truth, case=range(2000)))
        for sign in (1, -1)
    )
    expected = (a.pooled.se + b.pooled.se) * np.sqrt(2 / (2 + 1 / 4))
    assert a.minus(b).se == pytest.approx(expected, rel=0.05)


def test_stated_shares_are_respected():
    design = Design(3000, 2, (0.5, 2.5))
    shares = np.array([0.9, 0.1])
    result = mt.fully_trained(drawn(design).with_shares({0: 9, 1: 1}))
    truth = true_aucs(design)
    assert result.averaged.value == pytest.approx(shares @ np.diag(truth), abs=0.02)
    assert result.pooled.value == pytest.approx(shares @ truth @ shares, abs=0.02)


@pytest.mark.parametrize("design", DESIGNS, ids=repr)
def test_row_order_labels_and_units_do_not_matter(design):
    rng = np.random.default_rng(0)
    pair = design.draw_pair(rng)

    def disguised(e):
        rows = rng.permutation(len(e))
        features = e.features[rows] @ rng.normal(size=(design.channels,) * 2) + 1000
        parts, cases = (
            [f"x{97 * k % 101}" for k in each[rows]] for each in (e.subensemble, e.case)
        )
        return mt.Ensemble(features, e.truth[rows], parts, cases)

    def summary(ensembles):
        a, b = map(mt.fully_trained, ensembles)
        return numbers(a.averaged) + numbers(a.pooled) + numbers(a.minus(b))

    assert summary(map(disguised, pair)) == pytest.approx(summary(pair), abs=1e-6)


def test_which_unrelated_images_share_a_label_does_not_matter():
    pair = Design(10, 3, (1.0, 2.0)).draw_pair(np.random.default_rng(0))
    paired = [mt.fully_trained(e) for e in pair]
    apart = [mt.fully_trained(e.with_cases(2 * e.case + e.truth)) for e in pair]
    assert "twins" not in paired[0].allowances + paired[1].allowances
    assert numbers(paired[0].pooled) == pytest.approx(numbers(apart[0].pooled))
    assert numbers(paired[0].minus(paired[1])) == pytest.approx(numbers(apart[0].minus(apart[1])))


@pytest.mark.parametrize(
    ("design", "allowance"),
    [
        (Design(20, 6, twins=0.8), "twins"),
        (Design(8, 6, images=10, clustering=0.5), "several images in a case"),
        (Design(60, 6, present=0.25, variance_ratio=4), "unequal covariances"),
        (Design(100, 6, (3.3,), tails=5), "non-normal images"),
    ],
    ids=repr,
)
def test_departures_are_named_and_the_interval_still_covers(design, allowance):
    rng, truth = np.random.default_rng(0), true_aucs(design).mean()
    results = [mt.fully_trained(design.draw(rng)) for _ in range(150)]
    assert np.mean([allowance in each.allowances for each in results]) > 0.9
    assert np.mean([each.pooled.covers(truth) for each in results]) >= 0.89
    assert np.mean([each.pooled.value > truth for each in results]) == pytest.approx(0.5, abs=0.2)


def test_a_repeated_subensemble_adds_no_precision():
    one = drawn(Design(30, 3))
    twice = mt.Ensemble(
        np.tile(one.features, (2, 1)), np.tile(one.truth, 2), np.repeat(["a", "b"], len(one))
    )
    expected = numbers(mt.fully_trained(one).pooled)
    assert numbers(mt.fully_trained(twice).pooled) == pytest.approx(expected, abs=0.004)


def test_many_subensembles_without_a_signal_show_none():
    results = [mt.fully_trained(drawn(Design(10, 6, (0.0,) * 30), seed)) for seed in range(6)]
    assert sum(each.pooled.covers(0.5) and each.averaged.covers(0.5) for each in results) >= 5


def test_differences_have_power_and_keep_their_level():
    # The bounds of the benchmark, widened by two standard errors of so few trials.
    assert outcomes(POWER_DESIGN, 200, seed=0)["significant"].mean() >= 0.33
    equal = replace(POWER_DESIGN, contrast=1.0)
    assert outcomes(equal, 150, seed=0)["significant"].mean() <= 0.10


def test_a_difference_is_consistent_with_itself():
    design = Design(30, 3, (1.0, 2.0), contrast=0.7)
    ensembles = design.draw_pair(np.random.default_rng(0))
    a, b = map(mt.fully_trained, ensembles)
    difference = a.minus(b)
    assert difference.value == pytest.approx(a.pooled.value - b.pooled.value)
    assert numbers(b.minus(a)) == pytest.approx([-x for x in numbers(difference)[::-1]])
    assert a.d_prime.minus(b.d_prime).p_value == difference.p_value
    assert (difference.p_value < 0.05) == (difference.low > 0)
    part = a.minus(b, subensemble=1)
    assert part.value == pytest.approx(a.subensembles[1].value - b.subensembles[1].value)
    unpaired = a.minus(mt.fully_trained(ensembles[1].with_cases(ensembles[1].case + 100)))
    assert unpaired.se == pytest.approx(np.hypot(a.pooled.se, b.pooled.se), rel=0.05)
    assert difference.se < 0.7 * unpaired.se


def test_conditions_with_different_mixes_are_not_compared():
    ensemble = drawn(Design(20, 2, (0.5, 2.5)))
    even, uneven = mt.fully_trained(ensemble), mt.fully_trained(ensemble.with_shares({0: 3, 1: 1}))
    with pytest.raises(mt.NotApplicableError, match="50% of one condition and 75%"):
        even.minus(uneven)
    assert even.minus(uneven, subensemble=0).p_value == 1


def test_a_failure_of_the_f_distribution_cannot_pass_for_no_signal(monkeypatch):
    monkeypatch.setattr("scipy.special.fdtr", lambda a, b, x: np.full_like(x, np.nan))
    with pytest.raises(mt.NotApplicableError, match="cannot be computed"):
        mt.fully_trained(drawn(Design(10, 3)))


@pytest.mark.parametrize("shift", [0.0, 1e-3, 30.0, 1e5])
@pytest.mark.parametrize("noise", [0.0, 1.0], ids=["identical twins", "own noise"])
def test_extreme_studies_give_ordered_numbers(shift, noise):
    rng = np.random.default_rng(0)
    absent = rng.normal(size=(2, 1, 12, 3))
    present = absent + noise * rng.normal(size=absent.shape) + shift
    part, truth, _ = np.indices((2, 2, 12)).reshape(3, -1)
    ensemble = mt.Ensemble(np.concatenate([absent, present], axis=1).reshape(-1, 3), truth, part)
    result = mt.fully_trained(ensemble)
    for estimate in (result.averaged, result.pooled, *result.subensembles.values()):
        assert 0.5 <= estimate.low <= estimate.value <= estimate.high <= 1
        assert estimate.value == pytest.approx(1.0 if shift > 1 else 0.5, abs=0.3)
    assert result.minus(result).p_value == 1


def test_an_unlucky_study_does_not_claim_certainty():
    features = np.random.default_rng(0).normal(size=(2, 10, 3))
    features -= features.mean(axis=1, keepdims=True)
    estimate = mt.fully_trained(mt.Ensemble(features.reshape(20, 3), np.repeat([0, 1], 10))).pooled
    assert estimate.value == 0.5
    assert estimate.high > 0.55


@pytest.mark.parametrize(
    "observer",
    [
        LogisticRegression(),
        mt.LinearDiscriminant(prewhiten=False),
        mt.LinearDiscriminant(sharing=0.5),
        mt.LinearDiscriminant(internal_noise=1.0),
    ],
    ids=repr,
)
def test_only_the_plain_linear_discriminant_has_a_value(observer):
    e = drawn(Design(20, 2))
    plain = mt.Ensemble(e.features, e.truth, observer=mt.LinearDiscriminant())
    assert mt.fully_trained(plain).pooled == mt.fully_trained(e).pooled
    with pytest.raises(mt.NotApplicableError, match="another observer"):
        mt.fully_trained(mt.Ensemble(e.features, e.truth, observer=observer))


@pytest.mark.parametrize(
    ("design", "reason"),
    [
        (Design(3, 2, images=10), r"3 case\(s\) with absent images"),
        (Design(5, 7), "for 7 channels needs 11"),
        (Design(5, 30), "for 30 channels needs 34"),
        (Design(4, 6, images=5, clustering=1.0), "so alike"),
    ],
    ids=repr,
)
def test_too_little_data_is_refused_with_the_reason(design, reason):
    with pytest.raises(mt.NotApplicableError, match=reason):
        mt.fully_trained(drawn(design))
