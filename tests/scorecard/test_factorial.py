"""The factorial experiment's measures, on features for which the answer is known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mtobs_helpers import scorecard
from mtobs_helpers.scorecard import factorial
from mtobs_helpers.scorecard.li_explanations import explanations


@pytest.fixture
def two_settings(monkeypatch):
    monkeypatch.setattr(factorial, "ITERATIONS", (1, 2))
    monkeypatch.setattr(factorial, "CUTOFFS", (0.1,))


def features(d_primes, offsets, seed):
    """Two types, whose backgrounds lie `offsets` apart along the signal at the two settings."""
    values = np.random.default_rng(seed).normal(size=(40, 10, 2, 2, 2, 1, 2))
    values[:, :, :, 1, :, 0, 0] += d_primes
    values[:, :, 1, :, :, 0, 0] += offsets
    return values


def test_it_holds_where_the_single_template_is_lured(two_settings):
    lured = features(d_primes=[2, 1.3], offsets=[8, 0], seed=0)
    safe = features(d_primes=[2, 1.3], offsets=[0, 8], seed=1)
    summary = factorial.summarise(dict(zip(factorial.CROSSED, (lured, safe))))
    assert list(summary["outcome"]) == ["holds", "fails"]
    true_cost = stats.norm.cdf(2 / np.sqrt(2)) - stats.norm.cdf(1.3 / np.sqrt(2))
    assert abs(summary["cost"][0] - true_cost) < 3 * summary["cost_se"][0] < 0.05
    assert list(summary["single_iteration"]) == [2, 1]


def test_equal_settings_cost_nothing_although_they_seem_to(two_settings):
    rows = [
        factorial.summarise({factorial.Condition(): features(1, 3, seed)[:8]}) for seed in range(25)
    ]
    summary = pd.concat(rows)
    assert abs(summary["cost"].mean()) < 3 * stats.sem(summary["cost"])
    assert summary["apparent_cost"].min() >= 0 < summary["apparent_cost"].mean()


@pytest.mark.parametrize("scale", [1.0, 1.5])
def test_the_determinant_ratio_is_set_beside_chance(scale):
    cases = np.random.default_rng(0).normal(size=(400, 6, 2, 5, 2))
    cases[:, :, 1] = 3 + scale * cases[:, :, 1]
    found, by_chance = factorial.determinant_ratios(cases)
    assert 1 < by_chance < 1.01
    closed_form = ((1 + scale**2) / (2 * scale)) ** 2
    assert found / by_chance == pytest.approx(closed_form, abs=0.02)


@pytest.mark.parametrize(
    ("shrinkage", "verdict"),
    [
        (0.02, "reproduced"),
        (0.005, "too close to call"),
        (0.001, "not reproduced"),
        (-0.02, "not reproduced"),
    ],
)
def test_an_explanation_must_shrink_the_gap(shrinkage, verdict):
    summary = pd.DataFrame([factorial.Condition(), *factorial.TOWARDS_TL])
    summary = summary.assign(lead=[0.05, 0.05 - shrinkage, 0.05], lead_change_se=0.001)
    assert [claim.verdict for claim in explanations(summary)] == [verdict, "not reproduced"]


def test_the_shipped_summary_has_the_written_design():
    summary = scorecard.factorial_summary()
    design = pd.DataFrame(factorial.CROSSED + factorial.TOWARDS_TL)
    pd.testing.assert_frame_equal(summary[design.columns], design)
    assert len({condition.parameters() for condition in factorial.CROSSED}) == 16
    assert set(summary["iteration"]) <= set(factorial.ITERATIONS)
