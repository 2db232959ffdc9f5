"""The resamples, the AUCs in them, and the intervals that they give."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

import mtobs_helpers as mt
from benchmarks.coverage import Cell, judge
from benchmarks.designs import Design
from mtobs_helpers.stats.areas import Areas
from mtobs_helpers.stats.placements import Sample
from mtobs_helpers.stats.ranking import rising_order
from mtobs_helpers.stats.resampling import balanced_signs, draw_resamples


@pytest.mark.parametrize(("pairs", "cases"), [(12, 11), (104, 40), (100, 7)])
def test_no_two_cases_move_together(pairs, cases):
    signs = balanced_signs(pairs, cases, np.random.default_rng(0)).astype(float)
    np.testing.assert_array_equal(signs.T @ signs, len(signs) * np.eye(cases))


def test_a_result_says_how_many_resamples_it_used():
    mixture = mt.ring_mixture([1.0])
    assert mt.compare_strategies(mixture.sample(30), resamples=50).resamples == 50
    few = mixture.sample(5)
    assert mt.compare_strategies(few).resamples == 2**5
    assert mt.compare_strategies(few) == mt.compare_strategies(few, rng=1)


@pytest.mark.parametrize("levels", [8, 10**9], ids=["ties", "no ties"])
def test_grouped_aucs_are_weighted_pair_counts(levels):
    rng = np.random.default_rng(0)
    cell, shares = rng.permutation(np.arange(60) % 6), np.array([0.5, 0.3, 0.2])
    scores, copies = rng.integers(-levels, levels, (4, 60)) + cell % 2 * 1.0, rng.random((4, 20))
    case = np.arange(60) // 3
    design = mt.Scores(scores[0], cell % 2, cell // 2, case, shares=dict(enumerate(shares)))
    aucs = Areas(design).of(scores, copies)
    alone = Areas(design, parts=False).of(scores, copies)
    np.testing.assert_allclose(alone, aucs[:, :1])
    for values, times, found in zip(scores, copies[:, case], aucs):
        weights = times * shares[cell // 2] / np.bincount(cell, times)[cell]
        groups = [cell >= 0, *(cell // 2 == j for j in range(3))]
        expected = [roc_auc_score(cell[g] % 2, values[g], sample_weight=weights[g]) for g in groups]
        np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("images", [2, 63, 64, 65, 1000])
def test_the_quick_order_sorts_even_scores_that_differ_in_their_last_bits(images):
    rng = np.random.default_rng(images)
    close = 1 + rng.permutation(images) * np.finfo(float).eps
    extremes = rng.choice([-np.inf, -1e300, -5e-324, -0.0, 0.0, 5e-324, np.inf], images)
    scores = np.array([rng.normal(size=images), close, -close, rng.choice(close, images), extremes])
    pairs = np.repeat(rng.normal(size=images), 2)[:images] * close
    scores = np.vstack([scores, np.nan_to_num(extremes), rng.permutation(pairs)])
    order, tied = rising_order(scores)
    np.testing.assert_array_equal(np.sort(order), np.indices(scores.shape)[1])
    np.testing.assert_array_equal(np.take_along_axis(scores, order, axis=1), np.sort(scores))
    assert tied.tolist() == [len(set(row)) < images or np.isinf(row).any() for row in scores]


def test_resamples_of_a_plain_mean_give_its_standard_error_and_no_training():
    values, cases = np.random.default_rng(0).random(6), np.arange(6)
    ((drawn,),) = draw_resamples([cases], 200, 0)
    fixed = Sample.unweighted(values, np.zeros(6, int), cases).error(values)
    errors = drawn.errors(fixed, drawn.copies() @ (values - values.mean()) / 6)
    assert errors.training == pytest.approx(0)
    assert np.sqrt(np.mean(errors.total**2)) == pytest.approx(stats.sem(values))


def test_class_means_that_coincide_leave_the_error_of_a_study_without_signal():
    absent = np.random.default_rng(0).normal(size=(30, 3))
    absent -= absent.mean(axis=0)
    study = mt.Ensemble(np.vstack([absent, -absent]), np.repeat([0, 1], 30), case=range(60))
    assert mt.compare_strategies(study).pooled.se > np.sqrt(61 / (12 * 30 * 30))


def test_the_seed_hardly_moves_a_standard_error():
    study = Design(20, 6, (1.0,)).draw(np.random.default_rng(0))
    ses = [mt.compare_strategies(study, rng=seed).pooled.se for seed in range(30)]
    assert 0 < np.std(ses) / np.mean(ses) < 0.035


def test_few_backgrounds_in_many_images_keep_the_level():
    found = judge(Cell(Design(4, 4, (2.0,), images=10, twins=0.5)), trials=150).loc["pooled"]
    assert max(found["paired"], found["unpaired"]) <= 5 + 200 * np.sqrt(0.05 * 0.95 / 150)


def test_sharing_is_short_for_the_observer():
    study, observer = mt.ring_mixture().sample(10), mt.LinearDiscriminant(sharing=0.5)
    expected = mt.compare_strategies(study, observer=observer)
    assert mt.compare_strategies(study, sharing=0.5) == expected != mt.compare_strategies(study)
    assert mt.sweep({0: study}, sharing=0.5).results[0] == expected
    assert mt.strategy_aucs(study, sharing=0.5).pooled == expected.pooled.value


def test_faint_internal_noise_changes_nothing():
    study = mt.ring_mixture().sample(12)
    plain = mt.compare_strategies(study, resamples=20)
    faint = mt.LinearDiscriminant(internal_noise=1e-14)
    noisy = mt.compare_strategies(study, observer=faint, resamples=20)
    np.testing.assert_allclose(noisy.table(), plain.table(), atol=1e-4)


@pytest.mark.parametrize(
    "cell",
    [
        Cell(Design(4, 6, (0.0,), images=20)),
        Cell(Design(10, 12, (1.5,), twins=0.8)),
        Cell(Design(10, 3, (1.5,), twins=0.8)),
        Cell(Design(4, 1, images=20, clustering=0.5), fixed=True),
    ],
    ids=repr,
)
def test_intervals_cover_and_differences_keep_their_level(cell):
    trials = 150
    found = judge(cell, trials).loc["pooled"]
    chance = 200 * np.sqrt(0.05 * 0.95 / trials)
    assert found["coverage"] >= 92
    assert max(found["paired"], found["unpaired"]) <= 5 + chance
    assert 0.8 < found["paired_se"] < 1.3
