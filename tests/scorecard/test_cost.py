"""The held-out cost of the single template's setting, where the true cost is known."""

import numpy as np
import pytest
from scipy import stats

import mtobs_helpers as mt
from mtobs_helpers import scorecard, spect
from mtobs_helpers.scorecard import cost, rules


def settings(d_primes, offsets, cases, seed):
    """Two types, whose backgrounds lie an offset apart. The settings share most of their noise."""
    rng = np.random.default_rng(seed)
    case, kind, truth = np.indices((cases, 2, 2)).reshape(3, -1)
    shared, ensembles = rng.normal(size=(len(case), 2)), {}
    for setting, (d_prime, offset) in enumerate(zip(d_primes, offsets)):
        features = 0.95 * shared + np.sqrt(1 - 0.95**2) * rng.normal(size=shared.shape)
        features[:, 0] += d_prime * truth + offset * kind
        ensembles[setting] = mt.Ensemble(features, truth, subensemble=kind, case=case)
    return ensembles


def test_a_lured_template_costs_the_difference_of_the_true_aucs():
    found = cost.cross_validated_cost(settings([2, 1.3], [8, 0], 400, seed=0), seed=0)
    assert found.covers(stats.norm.cdf(2 / np.sqrt(2)) - stats.norm.cdf(1.3 / np.sqrt(2)))
    assert rules.important(found) == "reproduced"


def test_a_template_that_is_not_lured_costs_nothing():
    found = cost.cross_validated_cost(settings([2, 1.3], [0, 8], 400, seed=0), seed=0)
    assert found.value == 0
    assert rules.important(found) == "not reproduced"


def test_the_interval_allows_for_the_luck_of_a_near_tie():
    """The single template finds settings 0 and 1 about equal, and only setting 1 costs."""
    studies = (settings([1.8, 1.6], [1.4, 0.9], 200, seed) for seed in range(40))
    costs = [cost.cross_validated_cost(each, seed=0) for each in studies]
    assert {each.value == 0 for each in costs} == {True, False}
    expected = np.mean([each.value for each in costs])
    assert np.mean([each.covers(expected) for each in costs]) >= 0.85


def test_anatomies_as_cases_stay_whole_in_their_halves(monkeypatch):
    study, halves = spect.load_study().subset(108), []

    def first_setting_only(ensembles, **options):
        halves.append(next(iter(ensembles.values())))
        return mt.sweep({0: halves[-1]}, **options)

    monkeypatch.setattr(cost, "sweep", first_setting_only)
    scorecard.held_out_cost(study, "Tl", case="anatomy")
    assert sorted(np.concatenate([half.case_labels for half in halves])) == list(range(54))
    assert [len(half) for half in halves] == [27 * 2 * 12] * 2


@pytest.mark.parametrize(
    ("cases", "case", "message"), [(7, "draw", "needs 8 cases"), (12, "patient", "'anatomy'")]
)
def test_what_cannot_be_halved_is_refused(cases, case, message):
    with pytest.raises(ValueError, match=message):
        scorecard.held_out_cost(spect.load_study().subset(cases), "Tl", case=case)
