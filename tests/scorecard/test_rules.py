"""Large errors and tuning earn nothing, a miss cannot hide, and an open question is no miss."""

from types import SimpleNamespace

import pytest

from mtobs_helpers import scorecard, spect
from mtobs_helpers.metrics.estimate import symmetric_estimate
from mtobs_helpers.scorecard import rules
from mtobs_helpers.scorecard.calibration import without_credit
from mtobs_helpers.scorecard.claims import Claim, Verdict

YES, NO, CLOSE, TUNED, UNTESTED = Verdict
OWN = SimpleNamespace(population=None)


def row(verdict):
    return Claim("", "", "", "", verdict, rule="A rule.")


@pytest.mark.parametrize(
    ("value", "verdict", "words"),
    [(3, YES, "clearly above"), (1, CLOSE, "either"), (-1, CLOSE, "either"), (-3, NO, "below")],
)
def test_the_whole_interval_must_be_inside(value, verdict, words):
    assert rules.inside(symmetric_estimate(value, 1), low=0) == verdict
    assert rules.inside(symmetric_estimate(-value, 1), high=0) == verdict
    assert words in rules.inside_in_words(symmetric_estimate(value, 1), 0)


@pytest.mark.parametrize(
    ("gain", "se", "verdict", "words"),
    [
        (0.012, 0.004, YES, "over 0.01 and significant"),
        (0.03, 0.02, CLOSE, "either side"),
        (0.008, 0.002, CLOSE, "either side"),
        (0.005, 0.002, NO, "clearly below"),
        (0.0, 0.0, NO, "clearly below"),
    ],
)
def test_the_papers_criterion_for_a_gain(gain, se, verdict, words):
    assert rules.important(symmetric_estimate(gain, se)) == verdict
    assert words in rules.exceeds_in_words(symmetric_estimate(gain, se))


@pytest.mark.parametrize(
    ("depth", "se", "verdict"),
    [(0.25, 0.05, YES), (0.25, 0.15, CLOSE), (0.15, 0.05, CLOSE), (0.05, 0.05, NO)],
)
def test_a_clear_valley(depth, se, verdict):
    assert rules.clear_valley(symmetric_estimate(depth, se)) == verdict


def test_a_large_error_buys_no_agreement():
    assert rules.agrees(symmetric_estimate(0.054, 0.002), 0.054, 0.005) == YES
    assert rules.agrees(symmetric_estimate(0.054, 0.02), 0.054, 0.005) == UNTESTED
    assert rules.agrees(symmetric_estimate(0.2, 0.02), 0.054, 0.005) == NO
    assert rules.agrees(symmetric_estimate(0.005, 0.001), 0.015, 0.006) == CLOSE


def test_one_miss_fails_several_conditions():
    assert [rules.all_of(YES, each) for each in (YES, CLOSE, NO)] == [YES, CLOSE, NO]
    assert rules.all_of(CLOSE, NO) == NO


@pytest.mark.parametrize("population", ["paper", "clinical"])
def test_tuning_earns_no_credit_and_hides_no_miss(population):
    study = SimpleNamespace(population=population)
    marked = [without_credit(row(each), study) for each in (YES, NO, CLOSE)]
    assert [claim.verdict for claim in marked] == [TUNED, NO, CLOSE]
    assert all("we tuned" in claim.reason for claim in marked)


def test_a_study_with_other_physics_may_have_been_tuned():
    assert [without_credit(row(each), OWN).verdict for each in (YES, NO)] == [UNTESTED, NO]
    assert "`" not in scorecard.tuning(OWN)


@pytest.mark.parametrize("population", ["paper", "clinical"])
def test_each_population_names_its_own_calibration(population):
    parameters = spect.Parameters.for_population(population)
    text = scorecard.tuning(SimpleNamespace(population=population, parameters=parameters))
    for name, source in parameters.table()["source"].items():
        assert (f"`{name}`" in text) == (source == "calibrated")


def test_the_overview():
    findings = {
        "a": [YES, TUNED],
        "b": [YES, NO],
        "c": [CLOSE, CLOSE],
        "d": [CLOSE, NO],
        "e": [NO, TUNED],
        "f": [TUNED],
    }
    text = scorecard.overview({name: list(map(row, each)) for name, each in findings.items()})
    assert text.splitlines() == [
        "- **Held:** a.",
        "- **Held in part:** b (1 of 2 tests).",
        "- **Undecided:** c.",
        "- **Failed in part:** d (1 of 2 tests).",
        "- **Did not hold:** e.",
        "- **Not tested:** f.",
    ]
