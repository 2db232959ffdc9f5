import numpy as np
import pytest
from scipy import stats

import mtobs_helpers as mt


def test_estimates_approach_the_exact_aucs():
    mixture = mt.ring_mixture()
    result, exact = mt.strategy_aucs(mixture.sample(20_000)), mixture.true_aucs()
    for name in mt.STRATEGIES:
        assert getattr(result, name) == pytest.approx(getattr(exact, name), abs=0.005)
    assert exact.averaged == pytest.approx(
        stats.norm.cdf(np.array([0.75, 1.5, 2.25]) / 2**0.5).mean()
    )


def test_twins_are_held_out_together_by_default():
    rng, blank = np.random.default_rng(0), mt.ring_mixture([0], channels=6)
    samples = [blank.sample(50, shared=0.9, rng=rng) for _ in range(100)]
    assert np.mean([mt.strategy_aucs(e).pooled for e in samples]) == pytest.approx(0.5, abs=0.015)
    assert np.mean([mt.scheme_aucs(e, "one image out").pooled for e in samples]) < 0.25


def test_every_strategy_scores_with_the_ld():
    e = mt.ring_mixture([1.5, 1.5], channels=6).sample(50)
    moved = e.with_features(e.features + 100)
    assert mt.strategy_aucs(moved) == mt.strategy_aucs(e)
    assert mt.paper_recipe_aucs(moved).averaged < mt.paper_recipe_aucs(e).averaged - 0.05


def test_a_subensemble_weighs_the_same_in_both_classes():
    mixture = mt.ring_mixture([0.5, 2.5])
    e = mixture.sample(np.array([[18_000, 2_000], [2_000, 18_000]]))
    result, exact = mt.strategy_aucs(e), mixture.true_aucs()
    assert (result.single, result.pooled) == pytest.approx((exact.single, exact.pooled), abs=0.012)
    assert mt.auc(mt.held_out_scores(e), e.truth).value > exact.pooled + 0.025


def test_averaging_weighs_by_the_share_of_images():
    result = mt.strategy_aucs(mt.ring_mixture([0.5, 2.5]).sample(np.array([[90, 60], [20, 30]])))
    assert result.averaged == pytest.approx(
        0.75 * result.subensembles[1] + 0.25 * result.subensembles[2]
    )


def test_standard_errors_match_the_spread_of_repeats():
    rng, mixture = np.random.default_rng(0), mt.ring_mixture()
    samples = [mixture.sample(200, shared=0.5, rng=rng) for _ in range(300)]
    values = np.array([[r.pooled, r.pooled - r.single] for r in map(mt.strategy_aucs, samples)])
    results = [mt.compare_strategies(e) for e in samples[:10]]
    claimed = np.mean([[r.pooled.se, r.difference("pooled", "single").se] for r in results], axis=0)
    np.testing.assert_allclose(claimed, values.std(axis=0), rtol=0.15)


def test_perfect_separation_and_repeatability():
    e = mt.ring_mixture([30, 30], turn=0).sample(20)
    result = mt.compare_strategies(e)
    assert 0.8 < result.pooled.low < 0.95
    assert result.pooled.value == result.averaged.value == result.pooled.high == 1
    e = mt.ring_mixture().sample(20)
    assert mt.compare_strategies(e) == mt.compare_strategies(e) != mt.compare_strategies(e, rng=1)


def test_resubstitution_flatters_and_halves_keep_cases_whole():
    rng, blank = np.random.default_rng(0), mt.ring_mixture([0], channels=6)
    samples = [blank.sample(30, shared=0.5, rng=rng) for _ in range(100)]
    assert np.mean([mt.scheme_aucs(e, "resubstitution").pooled for e in samples]) > 0.6
    halves = [mt.scheme_aucs(e, "half and half", rng=rng).pooled for e in samples]
    assert np.mean(halves) == pytest.approx(0.5, abs=3 * stats.sem(halves))


@pytest.fixture(scope="module")
def swept():
    """Settings that differ only in the signal's strength, on the same noise."""
    strengths = {(1, "a"): 1.0, (1, "b"): 1.5, (2, "a"): 1.49, (2, "b"): 0.5}
    ensembles = {k: mt.ring_mixture([d, d]).sample(300) for k, d in strengths.items()}
    ensembles[3, "a"] = (
        mt.ring_mixture([1.45, 1.45]).sample(300, rng=1).with_cases(np.arange(1200) + 999)
    )
    return ensembles, mt.sweep(ensembles, names=["x", "y"])


def test_a_sweep_pairs_settings_that_share_cases(swept):
    ensembles, result = swept
    assert result.results[1, "a"].pooled.value == mt.strategy_aucs(ensembles[1, "a"]).pooled
    own = result.results[1, "b"].pooled.se
    assert result.difference("pooled", (1, "b"), (2, "a")).se < own / 10
    assert result.difference("pooled", (1, "b"), (3, "a")).se == pytest.approx(
        own * 2**0.5, rel=0.25
    )


def test_a_sweeps_table(swept):
    table = swept[1].table().query("strategy == 'pooled'").set_index(["x", "y"])
    assert table.index[table["optimum"]].tolist() == [table["auc"].idxmax()]
    assert table["wins"].sum() == pytest.approx(1)
    assert not table.loc[[(1, "a"), (2, "b")], ["not_worse", "near_optimal", "wins"]].any(axis=None)
    assert table.loc[(2, "a"), "deficit"] - table.loc[(1, "b"), "deficit"] < 0.005
    assert table.loc[table["optimum"], ["not_worse", "near_optimal"]].all(axis=None)


def test_the_best_of_equals_rarely_stays_and_flatters_itself():
    mixture = mt.ring_mixture([1.0])
    ensembles = {
        k: mixture.sample(200, rng=k).with_cases(np.arange(400) + 400 * k) for k in range(20)
    }
    result = mt.sweep(ensembles, resamples=100)
    assert result.table()["wins"].max() < 0.7
    assert 0.5 < result.optimism("pooled") / result.results[0].pooled.se < 2.5


def test_a_plan_gives_about_the_wanted_width():
    mixture = mt.ring_mixture()
    plan = mt.plan_cases(mixture.sample(150), 0.02)
    achieved = mt.compare_strategies(mixture.sample(plan.cases, rng=1), resamples=600).pooled
    assert achieved.high - achieved.low == pytest.approx(0.02, rel=0.2)


@pytest.mark.parametrize(
    "call",
    [
        mt.paper_recipe_aucs,
        lambda array: mt.auc_by_case([1, 2], array),
        lambda array: mt.split_aucs(array, array),
        lambda array: mt.scheme_aucs(array, "half and half"),
    ],
)
def test_an_array_is_not_an_ensemble(call):
    with pytest.raises(ValueError, match="must be of type Ensemble"):
        call(np.zeros((2, 2)))
