from itertools import combinations

import numpy as np
import pytest
from scipy import stats

import mtobs_helpers as mt


def test_measures_equal_their_closed_forms():
    assert mt.correlation_matrix_distance(np.eye(2), np.diag([1, 7])) == pytest.approx(0.2)
    assert mt.determinant_ratio(np.eye(3), 4 * np.eye(3)) == pytest.approx(1.25**3)


def test_diagnose_reports_the_measures_of_each_subensemble():
    e = mt.ring_mixture(channels=3).sample(60)
    e = e.with_features(np.exp(e.features / 3) * [1, 5, 0.1])
    table = mt.diagnose(e)
    for label, part in e.split().items():
        classes = [part.features[part.truth == t] for t in (0, 1)]
        k0, k1 = (np.cov(c.T) for c in classes)
        assert table.loc[label, "cmd"] == pytest.approx(mt.correlation_matrix_distance(k0, k1))
        assert table.loc[label, "determinant_ratio"] == pytest.approx(mt.determinant_ratio(k0, k1))
        for name, measure in (("skewness", stats.skew), ("kurtosis", stats.kurtosis)):
            assert table.loc[label, name] == pytest.approx(
                max(measure(classes, axis=1).ravel(), key=abs)
            )
    padded = e.with_features(np.column_stack([1e6 * e.features, np.ones(len(e))]))
    np.testing.assert_allclose(mt.diagnose(padded), table, rtol=1e-6)


@pytest.mark.parametrize("n", [20, 200])
def test_mardias_test_has_its_size_and_power(n):
    rng = np.random.default_rng(0)
    assert (
        0.02 < np.mean([mt.mardia_test(rng.normal(size=(n, 4))) < 0.05 for _ in range(600)]) < 0.08
    )
    assert mt.mardia_test(rng.standard_t(2, size=(10 * n, 4))) < 1e-6


@pytest.mark.parametrize(("counts", "shared"), [((25, 25), 0), ((25, 25), 0.9), ((40, 15), 0)])
def test_the_reference_is_calibrated(counts, shared):
    rng, mixture = np.random.default_rng(0), mt.ring_mixture([2.0], channels=4)
    samples = (mixture.sample(np.array([counts]), shared=shared, rng=rng) for _ in range(200))
    p = [mt.diagnose(e, permutations=19, rng=rng)["equal_covariance_p"].iloc[0] for e in samples]
    assert np.mean(p) == pytest.approx(0.525, abs=0.07)
    assert np.mean(np.array(p) <= 0.05) < 0.1


def test_the_predicted_loss_is_what_a_quadratic_observer_gains():
    truth = np.repeat([0, 1], 5000)
    noise = np.random.default_rng(0).normal(size=(10_000, 6)) * (1 + 0.3 * truth[:, None])
    e = mt.Ensemble(noise + 0.5 * truth[:, None], truth)
    gain = mt.compare_aucs(mt.quadratic_scores(e), mt.held_out_scores(e), truth)
    table = mt.diagnose(e)
    assert table["auc_loss"].iloc[0] == pytest.approx(gain.value, abs=0.012)
    assert "The covariances differ: the ideal" in mt.verdicts(table).iloc[0]


def test_too_few_images_are_named():
    with pytest.raises(ValueError, match=r"6 absent and 6 present.*6 channels needs 9"):
        mt.diagnose(mt.ring_mixture([1], channels=6).sample(6))


def test_the_reference_allows_for_several_scans_of_one_patient():
    rng, case, p = np.random.default_rng(0), np.repeat(range(40), 5), []
    for _ in range(60):
        features = rng.normal(size=(40, 3))[case] + 0.3 * rng.normal(size=(200, 3))
        e = mt.Ensemble(features, case % 2, case=case)
        p.append(mt.diagnose(e, permutations=19, rng=rng)["equal_covariance_p"].iloc[0])
    assert np.mean(p) == pytest.approx(0.525, abs=0.12)


@pytest.mark.parametrize("seed", range(5))
def test_the_p_value_of_a_few_images_is_that_of_every_way_to_halve_them(seed):
    truth = np.repeat([0, 1], 4)
    noise = np.random.default_rng(seed).normal(size=(2, 4)) * [[1], [5]]
    values = (noise - noise.mean(axis=1, keepdims=True)).ravel()
    halves = [(values[list(rows)], np.delete(values, rows)) for rows in combinations(range(8), 4)]
    ratios = np.array([a.std() / b.std() + b.std() / a.std() for a, b in halves])
    table = mt.diagnose(mt.Ensemble(values[:, None], truth, case=range(8)), permutations=9999)
    exact = np.mean(ratios >= ratios[0])
    error = np.sqrt(exact * (1 - exact) / 10_000)
    assert table["equal_covariance_p"].iloc[0] == pytest.approx(exact, abs=4 * error + 1e-4)


def test_singular_covariances_and_misshapen_features_are_refused():
    with pytest.raises(ValueError, match="singular"):
        mt.determinant_ratio(np.diag([1, 0]), np.diag([2, 0]))
    with pytest.raises(ValueError, match="2 values per row"):
        mt.ring_mixture().single_template().discriminant(np.ones((3, 1)))
