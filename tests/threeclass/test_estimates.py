from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from mtobs_helpers import threeclass as tc

EQUAL = tc.Criteria(1, 1, 1, 1, 1, 1)
MODEL = tc.Univariate((1, -1), (0.5, 2))


def test_boundaries_are_the_papers_three_lines():
    g121, g131, g212, g232, g313, g323 = values = (2, 3, 5, 7, 11, 13)
    assert tc.Criteria(*values).boundaries() == {
        "1 vs 2": (g121, -g212, g313 - g323),
        "1 vs 3": (g131, g232 - g212, g313),
        "2 vs 3": (g131 - g121, g232, g323),
    }


def test_criteria_from_utilities_maximise_expected_utility():
    utilities, priors = [[5, -1, -2], [0, 3, -1], [-9, -4, 1]], [0.2, 0.3, 0.5]

    def utility(criteria):
        return tc.expected_utility(tc.exact_operating_point(MODEL, criteria), utilities, priors)

    best = utility(tc.Criteria.from_utilities(utilities, priors))
    assert all(best > utility(other) for _, other in tc.random_conditions("univariate", 50))
    assert tc.expected_utility(np.eye(3), utilities, priors) == pytest.approx(2.4)


def test_huge_log_ratios_do_not_overflow_or_hide_the_deciding_terms():
    assert EQUAL.decide([[2000, 1999], [1999, 2000], [-2000, -2000]]).tolist() == [1, 2, 3]
    class_1_is_free = tc.Criteria(0, 0, 1, 1, 1, 1)
    assert class_1_is_free.decide([[5000, 1], [5000, -1]]).tolist() == [2, 3]


@pytest.mark.parametrize(("ours", "theirs"), [("wilson", "wilson"), ("clopper-pearson", "exact")])
@pytest.mark.parametrize("count", [0, 1, 17, 40])
def test_intervals_equal_scipys(ours, theirs, count):
    expected = stats.binomtest(count, 40).proportion_ci(method=theirs)
    np.testing.assert_allclose(tc.binomial_interval(count, 40, ours), expected, atol=1e-9)


def test_the_default_holds_for_rare_errors_where_wald_fails():
    counts = np.arange(1001)

    def coverage(p, *kind):
        low, high = tc.binomial_interval(counts, 1000, *kind)
        return stats.binom.pmf(counts, 1000, p)[(low <= p) & (p <= high)].sum()

    assert min(coverage(p) for p in np.geomspace(1e-5, 0.5, 60)) >= 0.95
    assert coverage(0.001, "wald") == pytest.approx(0.63, abs=0.005)


@pytest.mark.parametrize("kind", ["univariate", "bivariate"])
def test_default_coverage_of_each_coordinate(kind):
    table = tc.validate(tc.random_conditions(kind, 1000), 2000)
    coverage = table[~table["trivial"]].groupby("coordinate")["clopper-pearson"].mean()
    assert coverage.between(0.93, 0.98).all(), coverage


def test_any_distributions_even_with_bounded_support():
    classes = [stats.uniform(0, 1), stats.uniform(0, 2), stats.uniform(0, 4)]
    point = tc.estimate_operating_point(classes, EQUAL, 120_001)
    np.testing.assert_allclose(
        point.value, [[1, 0.5, 0.25], [0, 0.5, 0.25], [0, 0, 0.5]], atol=0.006
    )
    assert (point.counts.sum(axis=0) == 120_001).all()


def test_samples_are_drawn_in_chunks():
    class Counting:
        largest = 0
        logpdf = stats.norm().logpdf

        def rvs(self, size, random_state):
            Counting.largest = max(Counting.largest, size)
            return random_state.normal(size=size)

    tc.estimate_operating_point([Counting()] * 3, EQUAL, 300_000)
    assert Counting.largest <= 100_000


def test_counting_a_users_own_ratios():
    point = tc.count_operating_point([[2, 0], [0, 2], [0, 2], [-1, -1]], [1, 1, 2, 3], EQUAL)
    np.testing.assert_array_equal(point.value, [[0.5, 0, 0], [0.5, 1, 0], [0, 0, 1]])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: tc.Criteria(1, 1, -2, 1, 1, 1), "g212 is -2"),
        (lambda: tc.Criteria(0, 0, 0, 0, 0, 0), "all six"),
        (lambda: tc.Criteria(1, np.nan, 1, 1, 1, 1), "g131 is nan"),
        (lambda: tc.Univariate((0, 0), (1, 0)), "variances must be positive, but holds 0"),
        (lambda: tc.Bivariate((0, np.inf), (1, 0)), r"mean_1\[1\] is inf"),
        (lambda: tc.Multivariate(np.eye(3, 2), np.ones((2, 2))), "positive definite"),
        (lambda: tc.estimate_operating_point(MODEL, EQUAL, 0), "n must be"),
        (lambda: tc.estimate_operating_point(MODEL, EQUAL, 9, interval="walt"), "walt"),
        (lambda: tc.Criteria.from_utilities(1 - np.eye(3), [0.2, 0.3, 0.5]), "worth more"),
        (lambda: tc.Criteria.from_utilities(np.eye(3), [1, 1, 1]), "sum to 1"),
        (lambda: tc.vus([1, 2, 3], [0, 1, 2]), "holds 0"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_vus_and_its_error_equal_a_count_of_triples_and_its_jackknife():
    rng = np.random.default_rng(0)
    groups = [rng.integers(4, size=n) + c // 2 for c, n in enumerate((7, 5, 6))]

    def credit(a, b, c):
        return (a <= b <= c) / {3: 1, 2: 2, 1: 6}[len({a, b, c})]

    triples = np.reshape([credit(*t) for t in product(*groups)], (7, 5, 6))
    variance = sum(
        (n - 1) * np.var([np.delete(triples, i, axis).mean() for i in range(n)])
        for axis, n in enumerate(triples.shape)
    )
    result = tc.vus(np.concatenate(groups), np.repeat([1, 2, 3], triples.shape))
    assert (result.value, result.se) == pytest.approx((triples.mean(), np.sqrt(variance)))


def test_vus_at_its_extremes():
    classes = np.repeat([1, 2, 3], 10)
    assert tc.vus(np.zeros(30), classes).value == pytest.approx(1 / 6)
    perfect = tc.vus(classes, classes)
    assert perfect.low < 0.9 < perfect.value == perfect.high == 1


def test_published_vus(reference):
    table = pd.read_csv(reference / "three_class" / "EOC.csv")
    result = tc.vus(table["CA125"], table["D.full"])
    assert result.value == pytest.approx(0.5663, abs=5e-5)
    assert result.se == pytest.approx(0.0377, abs=2e-4)


def test_held_out_ratios_equal_refitting_scikit_learn():
    rng = np.random.default_rng(0)
    classes, part, case = (
        rng.integers(1, 4, 120),
        rng.integers(2, size=120),
        rng.integers(25, size=120),
    )
    features = rng.normal(size=(120, 3)) + classes[:, None] + 50 * part[:, None]
    ratios = tc.held_out_log_ratios(features, classes, case, part)
    for row in range(0, 120, 7):
        train = (part == part[row]) & (case != case[row])
        model = LinearDiscriminantAnalysis(solver="lsqr").fit(features[train], classes[train])
        logs = model.decision_function(features[[row]])[0] - np.log(model.priors_)
        unbiased = (train.sum() - 3) / train.sum()
        np.testing.assert_allclose(ratios[row], (logs[:2] - logs[2]) * unbiased, atol=1e-8)
