"""The statistics behind the checks on cases, and the guard on an ensemble's default cases."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

import mtobs_helpers as mt
from mtobs_helpers.cases import groups, serial
from mtobs_helpers.cases.groups import numbered
from mtobs_helpers.cases.levels import alarms
from mtobs_helpers.cases.neighbours import _nearest_cases, related_groups, relatives_p_value
from mtobs_helpers.cases.pairing import alignment_p_value
from mtobs_helpers.cases.sorting import is_sorted, is_sorted_by_a_score
from mtobs_helpers.cases.twins import twins_p_value

TRUTH = np.repeat([0, 1], 40)


def centred(matrix):
    """Empty the diagonal, and take row and column effects out of the rest by least squares."""
    rows, columns = np.nonzero(1 - np.eye(len(matrix)))
    effects = np.eye(len(matrix))[rows] + np.eye(len(matrix))[columns]
    values, result = matrix[rows, columns], np.zeros(matrix.shape)
    result[rows, columns] = values - effects @ np.linalg.lstsq(effects, values, rcond=None)[0]
    return result


def slow_moments(points, memory):
    """Mantel's statistic, its variance over every order, and the third moment of normal points."""
    n, points = len(points), points - points.mean(axis=0)
    usual = np.median(np.linalg.norm(points, axis=1))
    points = np.array([each / max(np.linalg.norm(each), usual) for each in points])
    points -= points.mean(axis=0)
    lags, products = np.abs(np.subtract.outer(range(n), range(n))), points @ points.T
    weights = centred(memory**lags)
    sums = [(weights * products[np.ix_(order, order)]).sum() for order in permutations(range(n))]
    assert np.mean(sums) == pytest.approx(0, abs=1e-9)
    # The inverse of the weights is tridiagonal, apart from its ends. The flat vector comes last.
    laplacian = np.diag((lags == 1).sum(axis=1)) - (lags == 1)
    eigenvalues = 1 / np.linalg.eigvalsh((1 - memory) ** 2 * np.eye(n) + memory * laplacian)[1:]
    eigenvalues -= eigenvalues.mean()
    dimensions = np.diag(products).mean() ** 2 / ((centred(products) ** 2).sum() / (n * (n - 3)))
    # The cumulants of a weighted sum of chi-squares.
    second, third = 2 * (eigenvalues**2).sum(), 8 * (eigenvalues**3).sum()
    skewness = third / second**1.5 / np.sqrt(max(dimensions, 1))
    return sums[0], np.var(sums), skewness * np.std(sums) ** 3


@pytest.mark.parametrize(("dimensions", "memory"), [(1, 0.85), (3, 0.85), (9, 0.85), (3, 0.3)])
def test_the_test_for_runs_is_that_of_going_through_all_orders(dimensions, memory):
    rng = np.random.default_rng(0)
    series = [rng.normal(size=(n, dimensions)).cumsum(axis=0) for n in (6, 7)]
    statistic, variance, third = sum(np.array(slow_moments(each, memory)) for each in series)
    tail = stats.pearson3(third / variance**1.5, scale=np.sqrt(variance)).sf(statistic)
    options = {} if memory == 0.85 else {"memory": memory}
    assert serial.runs_p_value(series, **options) == pytest.approx(tail, rel=1e-6)


@pytest.mark.parametrize("shape", [(20, 1), (40, 6), (150, 30)])
def test_the_test_for_runs_keeps_its_level(shape):
    rng = np.random.default_rng(0)
    p_values = np.array([serial.runs_p_value([rng.normal(size=shape)]) for _ in range(1000)])
    assert np.mean(p_values < 0.05) == pytest.approx(0.05, abs=0.021)  # three standard errors
    assert np.mean(p_values < 0.001) <= 0.005


def test_a_series_listed_twice_is_no_more_evidence():
    points = np.random.default_rng(0).normal(size=(30, 2)).cumsum(axis=0)
    assert serial.runs_p_value([points] * 2) == pytest.approx(serial.runs_p_value([points]))


def test_correlations_of_a_recursive_filter():
    noise = np.random.default_rng(0).normal(size=(2, 300, 100))
    found = serial.correlations(list(signal.lfilter([1], [1, -0.7], noise, axis=1)))
    np.testing.assert_allclose(found[:8], 0.7 ** np.arange(1, 9), atol=0.02)


@pytest.mark.parametrize("memory", np.arange(5, 95, 3) / 100)
def test_the_lasting_correlations_are_those_of_plain_loops(memory):
    rng = np.random.default_rng(0)
    series = [signal.lfilter([1], [1, -memory], rng.normal(size=(n, 5)), axis=0) for n in (60, 45)]
    squares = [
        np.concatenate([((each[lag:] - each[:-lag]) ** 2).sum(axis=1) for each in series])
        for lag in range(1, 31)
    ]
    found = [1 - each.mean() / np.concatenate(squares[15:]).mean() for each in squares]
    np.testing.assert_allclose(serial.correlations(series), found, atol=1e-12)

    found, count = np.maximum(found, 0), 5 * (60 + 45)
    evidence = [found[k] ** 2 * count / (1 + 2 * (found[:k] ** 2).sum()) for k in range(30)]
    lags = max(range(1, 31), key=lambda m: sum(evidence[:m]) - m * np.log(count))
    kept = [found[k] * np.interp(k, [lags, 2 * lags], [1, 0]) for k in range(min(2 * lags, 30))]
    np.testing.assert_allclose(serial.lasting_correlations(series), kept, atol=1e-12)


@pytest.mark.parametrize("dimensions", [2, 30])
def test_the_test_for_alignment_compares_matching_cosines_with_all_others(dimensions):
    a, b = np.random.default_rng(0).normal(size=(2, 21, dimensions))
    b += 0.3 * a
    u, v = ([each[k + 1] - each[k] for k in range(0, 20, 2)] for each in (a, b))
    cosines = np.array([[x @ y / np.sqrt((x @ x) * (y @ y)) for y in v] for x in u])
    se = np.sqrt(np.mean(cosines[~np.eye(10, dtype=bool)] ** 2) / 10)
    assert alignment_p_value([(a, b)]) == pytest.approx(
        stats.t(45).sf(np.diag(cosines).mean() / se)
    )


def test_a_series_is_aligned_with_itself_however_short_and_a_common_trend_is_not():
    a, b = np.random.default_rng(0).normal(size=(2, 40, 30))
    assert alignment_p_value([(a[:10], a[:10])]) < 1e-4
    steps = 10 * (np.arange(40) // 10)[:, None]
    assert alignment_p_value([(a + steps, b + steps)]) == pytest.approx(alignment_p_value([(a, b)]))


def test_one_strong_part_opens_the_gate_for_weaker_ones():
    assert alarms([1e-6, 0.02, 0.5]).tolist() == [True, True, False]
    assert not alarms([2e-4, 0.02, 0.5]).any()
    assert alarms([3e-4] * 3).all()
    assert alarms([]).size == 0


def test_rows_count_as_sorted_once_chance_could_not_do_it():
    rising = np.arange(8.0)[:, None] ** 2
    assert is_sorted(rising) and not is_sorted(rising[:7])  # 2 / 7! is 0.0004
    rows = np.random.default_rng(0).normal(size=(20, 6))
    rows = rows[rows.sum(axis=1).argsort()]
    assert is_sorted_by_a_score(rows) and not is_sorted_by_a_score(rows[::2])


def test_images_that_have_lost_their_twins_are_not_matched_with_each_other():
    rng = np.random.default_rng(0)
    background = np.r_[:40, :30, 40:50]
    points = rng.normal(size=(50, 12))[background] + 0.1 * rng.normal(size=(80, 12))
    assert related_groups(points, TRUTH).tolist() == background.tolist()


def test_p_values_are_not_too_small_for_independent_heavy_tailed_images():
    rng, cases, p_values = np.random.default_rng(0), np.arange(80) % 40, []
    for dimensions in (2, 6, 20) * 50:
        points = rng.standard_t(3, size=(80, dimensions))
        p_values.append(
            [
                serial.runs_p_value([points]),
                alignment_p_value([(points[:40], points[40:])]),
                relatives_p_value(points, cases),
                twins_p_value(points, TRUTH, cases),
            ]
        )
    assert ((np.array(p_values) < 0.05).mean(axis=0) < 0.1).all()


def test_joined_partitions_are_the_closure_of_their_links():
    a, b = np.random.default_rng(0).integers(40, size=(2, 40))
    together = (a == a[:, None]) | (b == b[:, None])
    joined = groups.joined(a, b)
    np.testing.assert_array_equal(joined == joined[:, None], np.linalg.matrix_power(together, 40))


@pytest.mark.parametrize("analyse", [mt.compare_strategies, mt.fully_trained])
@pytest.mark.parametrize("fault", ["twins", "identical", "correlated"])
def test_default_cases_that_the_data_contradict_are_refused(analyse, fault):
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(80, 6))
    features = {
        "twins": np.vstack([noise[:40], noise[39::-1] + 0.1 * noise[40:]]),
        "identical": noise.repeat(2, axis=0)[:80],
        "correlated": signal.lfilter([1], [1, -0.7], noise, axis=0),
    }[fault]
    ensemble = mt.Ensemble(noise, TRUTH).with_features(features)
    with pytest.raises(ValueError, match=f"{fault}.*give the Ensemble a `case`"):
        analyse(ensemble)
    assert 0 < mt.compare_strategies(ensemble.with_cases(ensemble.case)).pooled.value < 1


def test_twins_in_order_need_no_stated_cases():
    rng = np.random.default_rng(0)
    features = (rng.normal(size=(40, 6)) + 0.1 * rng.normal(size=(2, 40, 6))).reshape(80, 6)
    stated = mt.Ensemble(features, TRUTH, case=np.arange(80) % 40)
    assert mt.compare_strategies(mt.Ensemble(features, TRUTH)) == mt.compare_strategies(stated)


def test_alarms_are_those_of_scipys_false_discovery_control():
    for p_values in np.random.default_rng(0).random((200, 6)) ** 6:
        adjusted = stats.false_discovery_control(p_values)
        expected = (adjusted < 0.05) & (adjusted.min() < 1e-4)
        assert alarms(p_values, 1e-4).tolist() == expected.tolist()


@pytest.mark.parametrize("seed", range(5))
def test_the_nearest_cases_are_those_with_the_nearest_image(seed):
    rng = np.random.default_rng(seed)
    points, cases = rng.normal(size=(60, 3)), numbered(rng.geometric(0.1, 60))
    nearest, distances = _nearest_cases(points, cases, np.arange(60))
    for point, own, found, lengths in zip(points, cases, nearest, distances):
        to_case = pd.Series(np.linalg.norm(points - point, axis=1)).groupby(cases).min()
        expected = to_case.drop(own).nsmallest(len(found))
        assert found.tolist() == expected.index.tolist()
        np.testing.assert_allclose(lengths, expected)
