from functools import partial

import numpy as np
import pytest
from scipy import stats

import mtobs_helpers as mt
from benchmarks.designs import Design
from benchmarks.planning import width_plans
from mtobs_helpers.stats.trained.forecast import _rank_variance


def drawn(design, seed=0):
    return design.draw(np.random.default_rng(seed))


def auc_variance(d_prime):
    """Of the fitted AUC, times the number of pairs, in a large normal study."""
    return (2 + d_prime**2 / 4) * stats.norm.pdf(d_prime / np.sqrt(2)) ** 2 / 2


def test_a_large_pilot_gives_the_closed_forms():
    pilot = drawn(Design(5000, 2))
    plan = mt.plan_cases(pilot, 0.005, measure="fully_trained")
    assert plan.cases == pytest.approx(auc_variance(1.5) * (2 * 1.96 / 0.005) ** 2, rel=0.06)
    comparison = mt.plan_comparison(pilot, difference=0.02, power=0.9)
    expected = 2 * auc_variance(1.5) * ((1.96 + 1.282) / 0.02) ** 2
    assert comparison.cases == pytest.approx(expected, rel=0.06)


def test_counting_an_auc_without_a_signal_has_the_efficiency_of_wilcoxons_test():
    assert _rank_variance(0.0) == pytest.approx(1 / 12 * (1 - 3 / np.pi))


@pytest.mark.parametrize("design", [Design(200, 12), Design(200, 6, twins=0.8)], ids=repr)
def test_most_small_pilots_ask_for_enough(design):
    result = width_plans(design, "fully_trained", pilot=30, trials=30)
    assert result["enough"] > 0.5
    assert result["median"] < 1.6
    assert result["range holds"] >= 0.85


def test_a_planned_comparison_has_its_power():
    rng = np.random.default_rng(0)
    difference = np.subtract(*mt.auc_from_detectability([1.5, 1.2]))
    pilots = [Design(30, 3, contrast=0.8).draw_pair(rng) for _ in range(21)]
    plans = [mt.plan_comparison(*pair, difference=difference) for pair in pilots]
    planned = Design(int(np.median([plan.cases for plan in plans])), 3, contrast=0.8)
    studies = (map(mt.fully_trained, planned.draw_pair(rng)) for _ in range(300))
    power = np.mean([a.minus(b).p_value < 0.05 for a, b in studies])
    assert 0.8 <= power < 0.99
    assert mt.plan_comparison(pilots[0][0], difference=difference).cases > 3 * plans[0].cases


def test_a_perfectly_separated_pilot_gives_a_modest_plan():
    pilot = drawn(Design(20, 3, (5.0,)))
    plan = mt.plan_cases(pilot, 0.02)
    assert plan.pilot.value == 1
    assert plan.pilot_cases <= plan.low <= plan.cases < 200


@pytest.mark.parametrize(
    ("observer", "strategy"),
    [(None, "single"), (mt.LinearDiscriminant(internal_noise=1.0), "pooled")],
    ids=["single template", "internal noise"],
)
def test_observers_without_a_fully_trained_value_are_planned_for(observer, strategy):
    def study(cases):
        e = drawn(Design(cases, 2, (1.0, 2.0)))
        return mt.Ensemble(e.features, e.truth, e.subensemble, e.case, observer=observer)

    achieved = mt.compare_strategies(study(300))[strategy]
    plan = mt.plan_cases(study(50), achieved.high - achieved.low, strategy=strategy)
    assert plan.low <= 300 <= plan.high < 5 * plan.low


@pytest.mark.parametrize("d_prime", [0.0, 30.0])
def test_extreme_pilots_give_ordered_plans(d_prime):
    pilot, other = Design(12, 3, (d_prime, d_prime)).draw_pair(np.random.default_rng(0))
    for plan in (
        mt.plan_cases(pilot, 0.05),
        mt.plan_cases(pilot, 0.9, measure="fully_trained"),
        mt.plan_comparison(pilot, other, difference=0.05),
        mt.plan_comparison(pilot, difference=0.49),
    ):
        assert 4 <= plan.low <= plan.cases <= plan.high < 10_000


def test_impossible_goals_are_refused():
    pilot = drawn(Design(12, 2))
    for call, reason in (
        (lambda: mt.plan_cases(pilot, 5), "width must be between"),
        (lambda: mt.plan_cases(pilot, 0.1, measure="best"), "measure must be"),
        (lambda: mt.plan_cases(pilot, 1e-9, measure="fully_trained"), "less precision"),
        (lambda: mt.plan_comparison(pilot, difference=0), "difference is in AUC"),
        (lambda: mt.plan_comparison(pilot, difference=0.1, power=80), "such as 0.8"),
        (lambda: mt.plan_comparison(pilot, pilot, difference=0.1), "same images"),
    ):
        with pytest.raises(ValueError, match=reason):
            call()


def test_a_large_pilots_own_interval_is_scaled():
    plan = mt.plan_cases(drawn(Design(150, 3)), 0.02)
    scaled = 150 * ((plan.pilot.high - plan.pilot.low) / 0.02) ** 2
    assert plan.low < scaled < plan.cases < 1.2 * scaled


def test_readers_ratings_are_refused_in_every_form():
    table = mt.RoeMetz().table({"A": 1.0}, readers=4, cases=20)
    wide = table.pivot(index=["truth", "case"], columns="reader", values="score")
    scale = wide.rank().floordiv(9) + 1
    truth = wide.index.get_level_values("truth")
    pilots = (
        mt.evaluate(table),
        mt.Scores(table["score"], table["truth"]),
        mt.Ensemble(table[["score"]], table["truth"], case=table["case"]),
        mt.Ensemble(table[["score"]], table["truth"], table["reader"], table["case"]),
        mt.Ensemble(scale, truth),
    )
    for pilot in pilots:
        for plan in (
            partial(mt.plan_cases, width=0.1),
            partial(mt.plan_comparison, difference=0.05),
        ):
            with pytest.raises(ValueError, match="not for readers' ratings") as error:
                plan(pilot)
            assert "make one" not in str(error.value)
    assert mt.plan_cases(pilots[-1].with_observer(mt.LinearDiscriminant()), 0.1).cases >= 20
