"""The statistics behind the checks on cases, and the guard on an ensemble's default cases."""

from itertools import permutations

import numpy as np
import pytest
from scipy import signal

import mtobs_helpers as mt
from mtobs_helpers.cases import groups, serial
from mtobs_helpers.cases.alignment import chance_of_alignment
from mtobs_helpers.cases.likeness import chance_of_likeness
from mtobs_helpers.cases.neighbours import chance_of_relatives

TRUTH = np.repeat([0, 1], 40)


@pytest.mark.parametrize("dimensions", [1, 3, 9])
def test_the_test_for_runs_has_the_mean_and_variance_of_all_orders(dimensions):
    points = np.random.default_rng(0).normal(size=(7, dimensions)).cumsum(axis=0)
    points -= points.mean(axis=0)
    weights = 0.85 ** np.abs(np.subtract.outer(range(7), range(7))) - np.eye(7)
    for _ in range(200):  # centre the rows and columns, leaving the diagonal empty
        weights -= weights.sum(axis=1, keepdims=True) / 6 * (1 - np.eye(7))
        weights = (weights + weights.T) / 2
    sums = [
        (weights * (points[list(order)] @ points[list(order)].T)).sum()
        for order in permutations(range(7))
    ]
    excess, variance, _ = serial._moments(points, 0.85)
    assert (excess, 0, variance) == pytest.approx((sums[0], np.mean(sums), np.var(sums)))


@pytest.mark.parametrize("shape", [(20, 1), (40, 6), (150, 30)])
def test_the_test_for_runs_keeps_its_level(shape):
    rng = np.random.default_rng(0)
    chances = np.array([serial.chance_of_runs([rng.normal(size=shape)]) for _ in range(1000)])
    assert np.mean(chances < 0.05) == pytest.approx(0.05, abs=0.021)  # three standard errors
    assert np.mean(chances < 0.001) <= 0.005


def test_a_series_listed_twice_is_no_more_evidence():
    points = np.random.default_rng(0).normal(size=(30, 2)).cumsum(axis=0)
    assert serial.chance_of_runs([points] * 2) == pytest.approx(serial.chance_of_runs([points]))


def test_correlations_of_a_recursive_filter():
    noise = np.random.default_rng(0).normal(size=(2, 300, 100))
    found = serial.correlations(list(signal.lfilter([1], [1, -0.7], noise, axis=1)))
    np.testing.assert_allclose(found[:8], 0.7 ** np.arange(1, 9), atol=0.02)


def test_p_values_are_not_too_small_for_independent_heavy_tailed_images():
    rng, cases, chances = np.random.default_rng(0), np.arange(80) % 40, []
    for dimensions in (2, 6, 20) * 50:
        points = rng.standard_t(3, size=(80, dimensions))
        chances.append(
            [
                serial.chance_of_runs([points]),
                chance_of_alignment([(points[:40], points[40:])]),
                chance_of_relatives(points, cases),
                chance_of_likeness(points, TRUTH, cases),
            ]
        )
    assert ((np.array(chances) < 0.05).mean(axis=0) < 0.1).all()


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
