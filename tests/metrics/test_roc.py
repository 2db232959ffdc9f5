import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from sklearn.metrics import roc_auc_score

import mtobs_helpers as mt


@pytest.mark.parametrize("seed", range(5))
def test_auc_equals_a_count_of_pairs(seed):
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.repeat([0, 1], [30, 17]))
    scores, weights = rng.integers(6, size=47) - truth, rng.uniform(0.1, 2, 47)
    pairs = np.sign(np.subtract.outer(scores[truth == 1], scores[truth == 0])) / 2 + 0.5
    assert mt.auc(scores, truth).value == pytest.approx(pairs.mean())
    assert mt.auc(-scores, truth).value == pytest.approx(1 - pairs.mean())  # never flipped
    weighted = roc_auc_score(truth, scores, sample_weight=weights)
    assert mt.roc_curve(scores, truth, weights=weights).area == pytest.approx(weighted)


def test_perfect_separation_keeps_a_width_that_shrinks_with_n():
    small, large = (mt.auc(np.arange(2 * n), np.repeat([0, 1], n)) for n in (5, 50))
    assert 0.5 < small.low < large.low < large.value == large.high == 1
    reverse = mt.auc(-np.arange(10), np.repeat([0, 1], 5))
    assert (reverse.low, reverse.value, reverse.high) == pytest.approx((0, 0, 1 - small.low))
    tie = mt.compare_aucs(np.arange(10), np.arange(10) ** 2, np.repeat([0, 1], 5))
    assert tie.low < 0 < tie.high
    assert tie.p_value == 1


@pytest.mark.parametrize(("n", "d_prime"), [(20, 0), (20, 2.5), (100, 1.5)])
def test_delong_intervals_cover(n, d_prime):
    rng, truth = np.random.default_rng(0), np.repeat([0, 1], n)
    true = stats.norm.cdf(d_prime / np.sqrt(2))
    results = [mt.auc(rng.normal(d_prime * truth), truth) for _ in range(1000)]
    assert 0.92 <= np.mean([r.covers(true) for r in results]) <= 0.99
    assert all(0 <= r.low <= r.value <= r.high <= 1 for r in results)


def delong_covariance(first, second, truth):
    """DeLong's covariance of two AUCs, from the full tables of pairs."""
    pairs = [
        np.sign(np.subtract.outer(scores[truth == 1], scores[truth == 0])) / 2 + 0.5
        for scores in (first, second)
    ]
    return sum(
        np.cov([table.mean(axis=axis) for table in pairs]) / pairs[0].shape[1 - axis]
        for axis in (0, 1)
    )


@pytest.mark.parametrize("seed", range(3))
def test_delongs_errors_and_paired_test_equal_their_definitions(seed):
    rng, truth = np.random.default_rng(seed), np.repeat([0, 1], [40, 25])
    first = rng.normal(truth).round(1)
    second = (first + rng.normal(size=65)).round()
    covariance = delong_covariance(first, second, truth)
    assert mt.auc(first, truth).se ** 2 == pytest.approx(covariance[0, 0])

    gap = roc_auc_score(truth, first) - roc_auc_score(truth, second)
    se = np.sqrt(covariance[0, 0] + covariance[1, 1] - 2 * covariance[0, 1])
    paired = mt.compare_aucs(first, second, truth)
    assert (paired.value, paired.se) == pytest.approx((gap, se))
    assert (paired.low, paired.high) == pytest.approx(stats.norm.interval(0.95, gap, se))
    assert paired.p_value == pytest.approx(2 * stats.norm.sf(abs(gap) / se))


def test_the_auc_by_case_of_independent_images_agrees_with_delong():
    truth = np.repeat([0, 1], 300)
    scores = np.random.default_rng(0).normal(truth)
    ensemble = mt.Ensemble(scores[:, None], truth, case=np.arange(600))
    assert vars(mt.auc_by_case(scores, ensemble)) == pytest.approx(vars(mt.auc(scores, truth)))


def test_the_binormal_standard_error_matches_the_spread_of_repeats():
    rng, truth = np.random.default_rng(0), np.repeat([0, 1], 150)
    fits = [
        mt.fit_binormal(np.digitize(rng.normal(1.5 * truth, 1 + truth), [-0.5, 0.5, 1, 2]), truth)
        for _ in range(400)
    ]
    spread = np.std([fit.auc.value for fit in fits])
    assert np.mean([fit.auc.se for fit in fits]) == pytest.approx(spread, rel=0.1)


def test_published_delong_values(reference):
    table = pd.read_csv(reference / "asah" / "aSAH.csv")
    truth = table["outcome"] == "Poor"
    assert mt.auc(table["wfns"], truth).se ** 2 == pytest.approx(0.00146991470882363, rel=1e-10)
    assert mt.auc(table["s100b"], truth).se ** 2 == pytest.approx(0.00266868245717244, rel=1e-10)
    paired = mt.compare_aucs(table["wfns"], table["s100b"], truth)
    assert paired.value / paired.se == pytest.approx(2.20898359144091, rel=1e-10)
    assert paired.p_value == pytest.approx(0.0271757822291882, rel=1e-9)


def ratings(absent, present):
    levels = np.arange(len(absent))
    return np.repeat([*levels, *levels], [*absent, *present]), np.repeat(
        [0, 1], [sum(absent), sum(present)]
    )


def test_published_binormal_fit_of_rating_counts():
    fit = mt.fit_binormal(*ratings([30, 19, 8, 2, 1], [5, 6, 5, 12, 22]))
    assert (fit.a, fit.b) == pytest.approx((1.3204, 0.6075), abs=1e-4)


def test_published_reader_study(reference):
    groups = pd.read_csv(reference / "ratings" / "van_dyke.csv").groupby(["treatment", "reader"])
    a = [1.70, 1.40, 1.74, 1.93, 1.06, 1.85, 1.66, 1.62, None, 1.73]
    b = [0.537, 0.561, 0.635, 0.202, 0.464, 0.503, 0.447, 0.488, None, 0.422]
    areas = [0.933, 0.890, 0.929, 0.970, 0.833, 0.951, 0.935, 0.928, None, 0.945]
    for (key, group), *expected in zip(groups, a, b, areas, strict=True):
        if key == (2, 4):
            with pytest.raises(mt.DegenerateDataError, match="degenerate"):
                mt.fit_binormal(group["rating"], group["truth"])
            continue
        fit = mt.fit_binormal(group["rating"], group["truth"])
        assert (round(fit.a, 2), round(fit.b, 3), round(fit.auc.value, 3)) == tuple(expected)
        if key == (1, 1):
            assert fit.auc.se == pytest.approx(0.0298633, abs=1e-6)


def test_truth_state_runs_give_the_fit_with_a_category_for_every_score():
    rng = np.random.default_rng(0)
    truth = np.repeat([0, 1], 12)
    scores = rng.normal(truth, 1 + truth)
    ordered = truth[np.argsort(scores)]

    def loss(theta):
        cuts = np.concatenate([[-np.inf], np.cumsum([theta[2], *np.abs(theta[3:])]), [np.inf]])
        p = np.diff([stats.norm.cdf(cuts), stats.norm.cdf(theta[1] * cuts - theta[0])])
        return -np.log(p[ordered, range(24)] + 1e-300).sum()

    slow = optimize.minimize(loss, [0.5, 1, -1.5, *[0.15] * 22]).x
    fit = mt.fit_binormal(scores, truth)
    assert (fit.a, fit.b) == pytest.approx(slow[:2], abs=1e-3)


def test_continuous_fit_recovers_the_curve_through_any_rising_function():
    truth = np.repeat([0, 1], 5000)
    fit = mt.fit_binormal(np.exp(np.random.default_rng(0).normal(2 * truth, 1 + truth)), truth)
    assert (fit.a, fit.b) == pytest.approx((1, 0.5), abs=0.05)


def test_small_samples_are_fitted_or_called_degenerate():
    rng, fitted = np.random.default_rng(0), 0
    for _ in range(200):
        truth = np.repeat([0, 1], rng.integers(2, 12, 2))
        scores = rng.normal(rng.uniform(-1, 3) * truth).round(rng.integers(2))
        try:
            area = mt.fit_binormal(scores, truth).auc
        except mt.DegenerateDataError:
            continue
        assert 0 <= area.low < area.value < area.high <= 1
        fitted += 1
    assert fitted > 50


@pytest.mark.parametrize(
    "counts",
    [
        ([5, 0], [0, 5]),
        ([5], [5]),
        ([7, 3], [2, 8]),
        ([5, 4, 1, 0], [0, 0, 3, 7]),
        ([0, 9, 0], [4, 0, 5]),
    ],
)
def test_degenerate_data_are_refused(counts):
    with pytest.raises(mt.DegenerateDataError):
        mt.fit_binormal(*ratings(*counts))
