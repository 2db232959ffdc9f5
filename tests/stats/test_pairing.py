"""A difference is paired rightly, or refused."""

from itertools import combinations

import joblib
import numpy as np
import pytest

import mtobs_helpers as mt
from benchmarks.designs import Design

STRONG, WEAK = (mt.ring_mixture([d]).sample(200) for d in (1.5, 1.45))


def test_results_from_one_seed_are_paired():
    a, b = mt.compare_strategies(STRONG), mt.compare_strategies(WEAK)
    assert a.minus(b, "pooled").se < a.pooled.se / 5


@pytest.mark.parametrize(
    "other",
    [
        lambda: mt.compare_strategies(WEAK, rng=1),
        lambda: mt.compare_strategies(WEAK, resamples=50),
        lambda: mt.compare_strategies(WEAK.select(WEAK.case > 0)),
    ],
    ids=["seed", "resamples", "cases"],
)
def test_results_on_other_resamples_are_refused(other):
    with pytest.raises(ValueError, match="cannot be paired"):
        mt.compare_strategies(STRONG).minus(other(), "pooled")


def test_one_seed_does_not_pair_results_that_share_no_case():
    a, b = mt.compare_strategies(STRONG), mt.compare_strategies(WEAK.with_cases(WEAK.case + 200))
    assert a.minus(b, "pooled").se == pytest.approx(np.hypot(a.pooled.se, b.pooled.se))


SMALL, OTHER = (mt.ring_mixture([d, d]).sample(30) for d in (1.0, 1.3))
SPELLINGS = [float, str, "{}.0".format, "P{}".format, "P{:02}".format, "scan {} b".format]
SPELLINGS.append(lambda day: np.datetime64("2020-01-01", "ns") + np.timedelta64(day, "D"))


def numbers(result):
    estimates = [result[name] for name in mt.STRATEGIES] + list(result.subensembles.values())
    return np.array([list(vars(each).values()) for each in estimates])


@pytest.mark.parametrize(("folds", "spellings"), [(None, SPELLINGS), (2, ["P{}".format])])
def test_neither_spelling_nor_row_order_moves_an_interval(folds, spellings):
    expected = numbers(mt.compare_strategies(SMALL, folds=folds, resamples=20))
    rng = np.random.default_rng(0)
    for spell in spellings:
        respelt = SMALL.with_cases([spell(case) for case in SMALL.case.tolist()])
        shuffled = respelt.select(rng.permutation(len(SMALL)))
        result = mt.compare_strategies(shuffled, folds=folds, resamples=20)
        np.testing.assert_allclose(numbers(result), expected)


def test_a_case_is_the_same_as_an_integer_and_as_a_float():
    a = mt.compare_strategies(SMALL)
    b, floats = (mt.compare_strategies(e) for e in (OTHER, OTHER.with_cases(OTHER.case * 1.0)))
    assert a.minus(floats, "pooled") == a.minus(b, "pooled")


@pytest.mark.parametrize("shift", [0, -10, -100], ids=["same", "overlapping", "other"])
def test_a_third_condition_moves_nothing(shift):
    two = mt.sweep({"a": SMALL, "b": OTHER})
    three = mt.sweep({"c": OTHER.with_cases(OTHER.case + shift), "a": SMALL, "b": OTHER})
    assert three.results["a"] == two.results["a"] == mt.compare_strategies(SMALL)
    assert three.difference("pooled", "a", "b") == two.difference("pooled", "a", "b")


def test_a_sweep_pairs_conditions_that_share_some_cases():
    swept = mt.sweep({"all": STRONG, "most": STRONG.select(STRONG.case >= 20)})
    # Leaving out a tenth of the terms of a mean moves it by a third of its standard error.
    ratio = swept.difference("pooled", "all", "most").se / swept.results["all"].pooled.se
    assert ratio == pytest.approx(1 / 3, rel=0.3)


def test_a_subensembles_difference_is_that_of_the_subensemble_alone():
    whole = mt.sweep({"a": SMALL, "b": OTHER}).difference("pooled", "a", "b", subensemble=2)
    alone = mt.sweep({"a": SMALL.split()[2], "b": OTHER.split()[2]}).difference("pooled", "a", "b")
    assert vars(whole) == pytest.approx(vars(alone))


@pytest.mark.parametrize("subensemble", [None, 1])
def test_the_covariance_agrees_with_the_differences(subensemble):
    swept = mt.sweep({"a": SMALL, "b": OTHER, "c": OTHER.with_cases(OTHER.case + 30)})
    matrix = swept.covariance("averaged", subensemble)
    gap = swept.difference("averaged", "a", "b", subensemble=subensemble)
    assert np.array([1, -1, 0]) @ matrix @ [1, -1, 0] == pytest.approx(gap.se**2)
    assert matrix.loc["a", "c"] == 0
    np.testing.assert_allclose(swept.degrees_of_freedom("averaged", subensemble), 29)


def test_what_cannot_be_subtracted_is_named():
    result = mt.compare_strategies(SMALL)
    with pytest.raises(ValueError, match="no sub-ensemble 'lung'"):
        result.minus(result, "pooled", subensemble="lung")
    with pytest.raises(ValueError, match="its own template"):
        result.minus(result, "single", subensemble=1)
    with pytest.raises(ValueError, match="fixed scores and a trained observer"):
        result.minus(mt.compare_scores(mt.score_ensemble(SMALL)), "pooled")


def test_equal_systems_on_a_few_backgrounds_of_their_own_seldom_differ():
    design, rng = Design(5, 5, (1.5,), 6, twins=0.7), np.random.default_rng(0)
    studies = [design.draw_pair(rng)[0] for _ in range(40)]
    results = [mt.compare_strategies(e.with_cases(e.case + 5 * k)) for k, e in enumerate(studies)]
    p_values = [a.minus(b, "pooled").p_value for a, b in combinations(results, 2)]
    assert np.mean(np.less(p_values, 0.05)) <= 0.065


def test_folds_do_not_depend_on_how_cases_are_spelt():
    e = mt.ring_mixture([1.0]).sample(12)
    named = e.with_cases([f"patient {case}" for case in e.case])
    np.testing.assert_allclose(mt.held_out_scores(named, folds=3), mt.held_out_scores(e, folds=3))


def test_a_sweeps_covariances_give_the_errors_of_its_differences():
    ensembles = {d: mt.ring_mixture([d, 1.0]).sample(40, rng=k) for k, d in enumerate((0.5, 1, 2))}
    swept = mt.sweep(ensembles, resamples=40)
    matrix = swept.covariance("pooled").to_numpy()
    for (i, a), (j, b) in combinations(enumerate(ensembles), 2):
        variance = matrix[i, i] + matrix[j, j] - 2 * matrix[i, j]
        assert variance == pytest.approx(swept.difference("pooled", a, b).se ** 2, rel=1e-9)


@pytest.mark.parametrize(("cases", "threads"), [(20, False), (600, True)])
def test_only_a_large_sweep_starts_threads_and_its_results_are_the_same(
    cases, threads, monkeypatch
):
    ensembles = {d: mt.ring_mixture([d]).sample(cases) for d in (1.0, 1.5)}
    pools, parallel = [], joblib.Parallel
    monkeypatch.setattr(joblib, "Parallel", lambda *a, **k: pools.append(a) or parallel(*a, **k))
    assert mt.sweep(ensembles).results == {
        d: mt.compare_strategies(ensembles[d]) for d in ensembles
    }
    assert bool(pools) == threads
    with pytest.raises(ValueError, match="setting 'few'"):
        mt.sweep(ensembles | {"few": ensembles[1.0].select(ensembles[1.0].case < 3)})
