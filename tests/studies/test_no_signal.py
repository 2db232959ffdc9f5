"""Randomly drawn designs: a small run of the suite in benchmarks/dependence.py."""

import pytest
from scipy import stats

from benchmarks.dependence import false_alarms, no_signal


def test_clean_studies_are_not_refused_and_seldom_put_in_blocks():
    counts = false_alarms(trials=8, seed=1)
    assert counts["refused"].sum() == 0
    unsorted = counts.drop(index=["sorted_by_kind", "sorted_by_value"]).sum()
    assert unsorted["altered"] <= stats.binom.ppf(0.99, unsorted["studies"], 0.05)


def test_hidden_dependence_gives_one_half_or_a_refusal():
    outcomes = no_signal(trials=3, seed=1)
    analysed = outcomes[outcomes["refusal"] == ""]
    assert len(analysed) >= 0.6 * len(outcomes)
    assert analysed["missed"].sum() <= stats.binom.ppf(0.99, len(analysed), 0.05)
    assert analysed["auc"].mean() == pytest.approx(0.5, abs=0.06)
    assert outcomes["refusal"].drop(analysed.index).str.contains("column 'case'").all()
