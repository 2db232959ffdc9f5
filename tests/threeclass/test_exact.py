from dataclasses import astuple
from itertools import pairwise, permutations

import mpmath as mp
import numpy as np
import pytest
from scipy import integrate, optimize, special, stats

from mtobs_helpers import threeclass as tc

EQUAL = tc.Criteria(1, 1, 1, 1, 1, 1)
UNEVEN = tc.Criteria(0.3, 0.9, 0.5, 0.2, 0.7, 0.4)


def slow_univariate(model, criteria):
    """Scan for changes of the least risk and bisect each, with 30 digits."""
    with mp.workdps(30):
        classes = [
            (mp.mpf(m), mp.sqrt(v)) for m, v in zip((*model.means, 0), (*model.variances, 1))
        ]
        costs = mp.matrix(criteria.costs.tolist())

        def decide(x):
            p = [mp.npdf(x, m, s) for m, s in classes]
            best = 0
            for j in (1, 2):
                if mp.fsum((costs[j, i] - costs[best, i]) * p[i] for i in range(3)) < 0:
                    best = j
            return best

        def cuts(a, b, left, right):
            if left == right:
                return []
            middle = (a + b) / 2
            if b - a < 1e-16:
                return [middle]
            here = decide(middle)
            return cuts(a, middle, left, here) + cuts(middle, b, here, right)

        scan = sorted(m + s * z for m, s in classes for z in mp.linspace(-7.1, 7.1, 150))
        pairs = pairwise([(x, decide(x)) for x in scan])
        edges = [scan[0], *(x for (a, da), (b, db) in pairs for x in cuts(a, b, da, db)), scan[-1]]
        point = np.zeros((3, 3))
        for a, b in pairwise(edges):
            masses = [float(mp.ncdf(b, m, s) - mp.ncdf(a, m, s)) for m, s in classes]
            point[decide((a + b) / 2)] += masses
        return point


def slow_bivariate(model, criteria):
    """Integrate lines of constant y, each solved as a univariate problem, adaptively."""
    (x1, y1), (x2, y2) = model.mean_1, model.mean_2

    def line(y):
        density = stats.norm.pdf(y, [y1, y2, 0])
        weighted = tc.Criteria.from_costs(criteria.costs * density)
        return tc.exact_operating_point(tc.Univariate((x1, x2), (1, 1)), weighted) * density

    return integrate.quad_vec(line, min(y1, y2, 0) - 6.5, max(y1, y2, 0) + 6.5, epsabs=1e-7)[0]


@pytest.mark.parametrize(
    ("model", "criteria"),
    [
        *tc.random_conditions("univariate", 8),
        (tc.Univariate((1 / 8, -2 / 3), (1 / 8, 1 / 2)), EQUAL),
        (tc.Univariate((30, -30), (1, 1)), UNEVEN),
        (tc.Univariate((0.3, 0.31), (1e-8, 1e4)), UNEVEN),
        (tc.Univariate((30, 30.001), (1e-6, 2e-6)), UNEVEN),
        (tc.Univariate((1, 1), (2, 2)), UNEVEN),
        (tc.Univariate((1, 2), (1, 1 + 1e-12)), UNEVEN),
        (tc.Univariate((1, -1), (0.5, 3)), tc.Criteria(0, 1, 0, 1, 1, 0.5)),
        (tc.Univariate((1, -1), (0.5, 3)), tc.Criteria(0, 0, 0, 0, 1, 0)),
    ],
)
def test_univariate_against_high_precision(model, criteria):
    expected = slow_univariate(model, criteria)
    np.testing.assert_allclose(tc.exact_operating_point(model, criteria), expected, atol=1e-9)


def test_a_region_too_narrow_for_any_scan():
    # LR1 = 2 exp(-3 x^2 / 2) exceeds the threshold only within 1e-4 of zero.
    threshold = 2 * np.exp(-1.5e-8)
    model, criteria = tc.Univariate((0, 50), (0.25, 1)), tc.Criteria(1, 1, 1, 1, threshold, 9)
    point = tc.exact_operating_point(model, criteria)
    assert point[0, 2] == pytest.approx(2 * special.ndtr(1e-4) - 1, abs=1e-10)


@pytest.mark.parametrize(
    ("model", "criteria"),
    [
        *tc.random_conditions("bivariate", 3),
        (tc.Bivariate((1, 1), (2, 2 + 1e-3)), UNEVEN),
        (tc.Bivariate((1, 2), (-0.5, -1)), UNEVEN),
        (tc.Bivariate((30, 1), (29, 2)), UNEVEN),
        (tc.Bivariate((1, 0.5), (-1, 1)), tc.Criteria(0, 1, 0, 1, 1, 0.5)),
    ],
)
def test_bivariate_against_adaptive_quadrature(model, criteria):
    expected = slow_bivariate(model, criteria)
    np.testing.assert_allclose(tc.exact_operating_point(model, criteria), expected, atol=3e-7)


def test_equal_criteria_give_orthant_probabilities():
    # The least risk is then the nearest mean, and class 3 wins in a quadrant.
    point = tc.exact_operating_point(tc.Bivariate((2, 0), (0, 3)), EQUAL)
    expected = special.ndtr([-1, 1, 1]) * special.ndtr([1.5, -1.5, 1.5])
    np.testing.assert_allclose(point[2], expected, atol=1e-9)


def hard_conditions(count):
    rng = np.random.default_rng(1)
    for _ in range(count):
        first = rng.normal(size=2) * 10 ** rng.uniform(-2, 1.3)
        second = first * rng.normal() + rng.normal(size=2) * 10 ** rng.uniform(-9, 1.3)
        criteria = 10 ** rng.uniform(-3, 0, 6) * np.append(rng.random(5) > 0.1, 1)
        yield tc.Bivariate(first, second), tc.Criteria(*criteria)


def test_relabelling_classes_permutes_the_result():
    for model, criteria in hard_conditions(40):
        point = tc.exact_operating_point(model, criteria)
        np.testing.assert_allclose(point.sum(axis=0), 1, atol=1e-9)
        if len({tuple(row) for row in criteria.costs}) < 3:
            continue  # two decisions always tie, and the tie goes by label
        for order in map(list, permutations(range(3))):
            moved = tc.exact_operating_point(
                tc.Multivariate(model.means[order], np.eye(2)),
                tc.Criteria.from_costs(criteria.costs[np.ix_(order, order)]),
            )
            np.testing.assert_allclose(moved, point[np.ix_(order, order)], atol=1e-7)


@pytest.mark.parametrize("kind", ["univariate", "bivariate"])
def test_scaling_the_criteria_changes_nothing(kind):
    for model, criteria in tc.random_conditions(kind, 10, rng=2):
        point = tc.exact_operating_point(model, criteria)
        np.testing.assert_allclose(point.sum(axis=0), 1, atol=1e-10)
        for factor in (1e-200, 1e200):
            scaled = tc.Criteria(*(factor * np.array(astuple(criteria))))
            np.testing.assert_allclose(tc.exact_operating_point(model, scaled), point, atol=1e-10)


@pytest.mark.parametrize(
    "model", [tc.Univariate((1.5, 9), (1, 2)), tc.Bivariate((0.9, 1.2), (3, 0))]
)
@pytest.mark.parametrize("threshold", [0.2, 1, 7])
def test_two_classes_lie_on_the_binormal_curve(model, threshold):
    point = tc.exact_operating_point(model, tc.Criteria(9, 1, 0, 0, threshold, 9))
    assert point[1].sum() == 0
    assert point[0, 0] == pytest.approx(special.ndtr(1.5 + special.ndtri(point[0, 2])), abs=1e-8)


@pytest.mark.parametrize(
    "model",
    [
        tc.Univariate((0, 0), (1, 1)),
        tc.Bivariate((0, 0), (0, 0)),
        tc.Multivariate(np.ones((3, 4)), np.eye(4)),
    ],
)
@pytest.mark.parametrize(
    ("criteria", "winner"), [(EQUAL, 0), (tc.Criteria(0.1, 0.15, 1, 0.15, 1, 0.2), 1)]
)
def test_ties_go_to_the_lowest_class_by_both_routes(model, criteria, winner):
    expected = np.tile(np.eye(3)[winner][:, None], 3)
    np.testing.assert_allclose(tc.exact_operating_point(model, criteria), expected, atol=1e-12)
    np.testing.assert_array_equal(tc.estimate_operating_point(model, criteria, 99).value, expected)


@pytest.mark.parametrize("dimension", [1, 5])
def test_any_dimension_agrees_with_sampling(dimension):
    rng = np.random.default_rng(0)
    root = rng.normal(size=(dimension, dimension + 3))
    model = tc.Multivariate(rng.normal(size=(3, dimension)) + 7, root @ root.T)
    estimate = tc.estimate_operating_point(model, UNEVEN, 100_000)
    np.testing.assert_allclose(estimate.value, tc.exact_operating_point(model, UNEVEN), atol=0.007)


def test_regions_can_be_many_and_match_the_rule():
    model = tc.Univariate((1 / 8, -2 / 3), (1 / 8, 1 / 2))
    thresholds, decisions = tc.decision_regions(model, EQUAL)
    assert decisions.tolist() == [3, 2, 1, 3]
    first, second, _ = model.distributions
    crossing = optimize.brentq(lambda x: first.pdf(x) - second.pdf(x), -1, 0)
    assert thresholds[1] == pytest.approx(crossing)
    assert (EQUAL.decide(tc.log_likelihood_ratios(model, thresholds + 1e-9)) == decisions[1:]).all()
