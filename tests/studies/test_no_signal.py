"""Randomly drawn designs: a small run of the suite in benchmarks/dependence.py."""

import pytest
from scipy import stats

from benchmarks.dependence import false_alarms, no_signal


def test_clean_studies_are_neither_refused_nor_altered():
    counts = false_alarms(trials=8, seed=1)
    assert counts["refused"].sum() + counts["altered"].sum() == 0


def test_hidden_dependence_gives_one_half_or_a_refusal():
    outcomes = no_signal(trials=3, seed=1)
    analysed = outcomes[outcomes["refusal"] == ""]
    assert len(analysed) >= 0.6 * len(outcomes)
    assert analysed["missed"].sum() <= stats.binom.ppf(0.99, len(analysed), 0.05)
    assert analysed["auc"].mean() == pytest.approx(0.5, abs=0.06)
    assert outcomes["refusal"].drop(analysed.index).str.contains("column 'case'").all()
