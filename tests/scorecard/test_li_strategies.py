"""Each rule on sweeps passes on AUCs like the paper's, and fails where its claim is false."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import mtobs_helpers as mt
from mtobs_helpers import scorecard
from mtobs_helpers.metrics.estimate import symmetric_estimate
from mtobs_helpers.scorecard import li_defects, li_strategies

TABLE_VI = scorecard.published()["li"]["defect_aucs"]
OPTIMA = {"single": (10, 0.1), "averaged": (2, 0.2), "pooled": (5, 0.2)}


@cache
def real_errors():
    return mt.compare_strategies(mt.ring_mixture([2.0] * 6).sample(1080), resamples=20)


def moved(estimate, value):
    return mt.Estimate(value, estimate.se, value - 2 * estimate.se, value + 2 * estimate.se)


def sweep_of(aucs, by_type=TABLE_VI):
    """A sweep with these (single, averaged, pooled) AUCs, and the errors of a real study."""
    base, results = real_errors(), {}
    columns = {setting: by_type[strategy] for strategy, setting in OPTIMA.items()}
    for setting, values in aucs.items():
        strategies = {s: moved(base[s], value) for s, value in zip(mt.STRATEGIES, values)}
        column = columns.get(setting, by_type["single"])
        types = {d: moved(base.subensembles[d], auc) for d, auc in enumerate(column, start=1)}
        results[setting] = replace(base, **strategies, subensembles=types)
    return mt.Sweep(results, ("iteration", "cutoff"))


PAPER_LIKE = {
    (10, 0.1): (0.85, 0.860, 0.885),
    (2, 0.2): (0.83, 0.880, 0.900),
    (5, 0.2): (0.83, 0.876, 0.904),
}
ONE_OPTIMUM = PAPER_LIKE | {(10, 0.1): (0.86, 0.89, 0.91)}


def with_leads(single, averaged):
    return sweep_of({(1, 0.1): (0.9 - single, 0.9 - averaged, 0.9)})


def holds(claim):
    return {"reproduced": True, "not reproduced": False}[claim.verdict]


def test_the_cost_of_the_single_templates_choice():
    assert scorecard.cost_of_choice(sweep_of(PAPER_LIKE), "single").value == pytest.approx(0.019)
    large, small = symmetric_estimate(0.019, 0.003), symmetric_estimate(0.003, 0.003)
    assert holds(li_strategies.single_costs(large, "draws"))
    assert not holds(li_strategies.single_costs(small, "draws"))
    assert holds(li_strategies.single_costs_little(small))
    assert not holds(li_strategies.single_costs_little(large))


@pytest.mark.parametrize(
    ("setting", "expected"),
    [((20, 0.12), [True, True]), ((20, 0.2), [True, False]), ((3, 0.1), [False, True])],
)
def test_the_direction_of_the_single_templates_choice(setting, expected):
    result = sweep_of(PAPER_LIKE | {setting: (0.86, 0.86, 0.88)})
    claims = [li_strategies.single_wants(result, each) for each in ("iteration", "cutoff")]
    assert [holds(claim) for claim in claims] == expected


def noisy_sweep(aucs):
    """Like `sweep_of`, but each setting has cases of its own, so its differences have errors."""
    samples = [mt.ring_mixture([2.0] * 2).sample(300, rng=seed) for seed in range(len(aucs))]
    results = mt.sweep(dict(zip(aucs, samples)), resamples=20).results
    for setting, values in aucs.items():
        base = results[setting]
        strategies = {s: moved(base[s], value) for s, value in zip(mt.STRATEGIES, values)}
        results[setting] = replace(base, **strategies)
    return mt.Sweep(results, ("iteration", "cutoff"))


def test_differences_within_the_noise_are_too_close_to_call():
    result = noisy_sweep({(2, 0.1): (0.85, 0.849, 0.888), (5, 0.2): (0.849, 0.88, 0.9)})
    claims = [
        li_strategies.single_wants(result, "cutoff"),
        li_strategies.optima_agree(result, "Tc", "single"),
        li_strategies.higher_everywhere(result, "Tc", "averaged", "single"),
    ]
    assert [claim.verdict for claim in claims] == ["too close to call"] * 3


def test_optima_agree_by_the_papers_criterion_although_the_interval_passes_it():
    result = noisy_sweep({(2, 0.1): (0.8, 0.88, 0.892), (5, 0.2): (0.8, 0.875, 0.9)})
    assert scorecard.cost_of_choice(result, "averaged").high > 0.01
    assert holds(li_strategies.optima_agree(result, "Tc", "averaged"))


def test_optima_must_agree_in_both_directions():
    assert holds(li_strategies.optima_agree(sweep_of(PAPER_LIKE), "Tc", "averaged"))
    assert not holds(li_strategies.optima_agree(sweep_of(PAPER_LIKE), "Tc", "single"))
    one_way = PAPER_LIKE | {(5, 0.2): (0.83, 0.86, 0.904)}
    assert not holds(li_strategies.optima_agree(sweep_of(one_way), "Tc", "averaged"))


@pytest.mark.parametrize(("slope", "expected"), [(0.01, True), (-0.01, False), (0, False)])
def test_ranks(slope, expected):
    aucs = {(i, 0.1): (0.7 + slope * i, 0.8 + i / 100, 0.85 + i / 100) for i in range(1, 5)}
    assert holds(li_strategies.ranked_alike(sweep_of(aucs), "iteration", "")) == expected
    one_cutoff = li_strategies.ranked_alike(sweep_of(aucs), "cutoff", "")
    assert one_cutoff.verdict == "cannot be tested here"


def test_one_exception_fails_at_every_setting():
    rule = li_strategies.higher_everywhere
    assert holds(rule(sweep_of(PAPER_LIKE), "Tc", "averaged", "single"))
    exception = PAPER_LIKE | {(1, 0.1): (0.8, 0.77, 0.85)}
    assert not holds(rule(sweep_of(exception), "Tc", "averaged", "single"))


def test_the_best_aucs_must_differ_by_what_matters():
    rule = li_strategies.higher_at_its_best
    assert holds(rule(with_leads(0.05, 0.02), "Tc", "pooled", "averaged"))
    assert not holds(rule(with_leads(0.05, 0.005), "Tc", "pooled", "averaged"))


@pytest.mark.parametrize(("gap", "expected"), [(0.015, True), (0.0, False), (0.03, False)])
def test_the_smallest_gap_is_not_lost_in_its_tolerance(gap, expected):
    assert holds(li_strategies.mean_lead(with_leads(0.05, gap), "Tl", "averaged")) == expected


def test_the_gap_to_the_single_template():
    assert holds(li_strategies.mean_lead(with_leads(0.05, 0.02), "Tc", "single"))
    assert not holds(li_strategies.mean_lead(with_leads(0.036, 0.02), "Tc", "single"))
    assert holds(li_strategies.larger_lead_for_tc(with_leads(0.054, 0), with_leads(0.029, 0)))
    assert not holds(li_strategies.larger_lead_for_tc(with_leads(0.03, 0), with_leads(0.029, 0)))


GAINS = [
    li_defects.no_type_loses,
    li_defects.faint_types_gain_most,
    lambda tc: li_defects.same_changes(tc, "pooled"),
    lambda tc: li_defects.same_changes(tc, "averaged"),
]


@pytest.mark.parametrize("rule", GAINS)
def test_table_vi_passes_its_own_rules_and_one_common_optimum_does_not(rule):
    assert holds(rule(sweep_of(PAPER_LIKE)))
    assert not holds(rule(sweep_of(ONE_OPTIMUM)))


@pytest.mark.parametrize(
    ("rule", "strategy", "defect", "change"),
    [
        (lambda tc: li_defects.same_difficulty(tc, goal=0.04), "pooled", 5, -0.06),
        (GAINS[0], "pooled", 2, -0.02),
        (GAINS[1], "pooled", 4, 0.04),
        (GAINS[2], "pooled", 4, 0.02),
        (GAINS[3], "averaged", 4, 0.05),
    ],
)
def test_one_changed_entry_of_table_vi_fails(rule, strategy, defect, change):
    assert holds(rule(sweep_of(PAPER_LIKE)))
    column = TABLE_VI[strategy] + change * np.eye(6)[defect - 1]
    assert not holds(rule(sweep_of(PAPER_LIKE, TABLE_VI | {strategy: column})))


def test_our_marks_follow_the_papers_footnote():
    theirs, ours = scorecard.defect_table(), scorecard.defect_table(sweep_of(PAPER_LIKE))
    assert theirs.loc[3].tolist() == ["0.954 ± 0.004", "0.950 ± 0.004 a", "0.957 ± 0.004 a"]
    differ = theirs.map(lambda text: text[-1] == "a") != ours.map(lambda text: text[-1] == "a")
    assert differ.stack().loc[lambda cells: cells].index.tolist() == [(1, "pooled")]


def test_the_changes_are_told_in_words():
    claim = li_defects.same_changes(sweep_of(PAPER_LIKE), "averaged")
    assert claim.paper == claim.ours == "types 1, 5 and 6 gain, and types 2 and 4 lose"
    assert li_defects.same_changes(sweep_of(PAPER_LIKE), "pooled").ours.endswith("no type loses")
