"""One sampling error for every figure of merit, against the t tests and closed forms."""

import numpy as np
import pytest
from scipy import stats

import mtobs_helpers as mt
from mtobs_helpers.metrics.estimate import wilson_estimate
from mtobs_helpers.metrics.metric import Metric
from mtobs_helpers.stats.fixed import compare_metric
from mtobs_helpers.stats.readers.panel import panel_covariance
from mtobs_helpers.stats.readers.ratings import rated_panel

TRUTH = np.repeat([0, 1], [24, 36])
RATINGS = np.random.default_rng(0).normal(TRUTH, size=(3, 60)).round(1)
LABELS = {"case": np.tile(np.arange(60), 3), "reader": np.repeat([0, 1, 2], 60)}


def positive_calls(scores):
    called, present = scores.values >= 0.5, scores.truth == 1
    return np.where(present, called, np.average(called[present], weights=scores.weights[present]))


SENSITIVITY = Metric(
    key="sensitivity",
    name="sensitivity",
    meaning="The share of the images with the signal that are called positive.",
    definition="A score of at least 0.5 is a positive call.",
    placements=positive_calls,
    interval=lambda value, se, sizes, dof: wilson_estimate(value, se, sizes[1:], dof),
)


def by_patient(values, first_label):
    """The sensitivity of patients who each have four absent and four present images."""
    case, truth, _ = np.indices(values.shape).reshape(3, -1)
    return compare_metric(mt.Scores(values.ravel(), truth, case=case + first_label), SENSITIVITY)


def test_unpaired_studies_get_welchs_test_and_paired_ones_the_paired_t_test():
    rng = np.random.default_rng(1)
    few, many, again = (rng.normal(0.5, size=(n, 2, 4)) for n in (4, 15, 15))
    a, b, c = ((each[:, 1] >= 0.5).mean(axis=1) for each in (few, many, again))
    welch, paired = stats.ttest_ind(a, b, equal_var=False), stats.ttest_rel(c, b)
    assert welch.df < 10
    for result, expected in ((by_patient(few, 100), welch), (by_patient(again, 0), paired)):
        found = result.minus(by_patient(many, 0))
        assert found.p_value == pytest.approx(expected.pvalue)
        assert (found.low, found.high) == pytest.approx(tuple(expected.confidence_interval()))


def test_partly_paired_studies_have_the_smaller_ones_degrees_of_freedom():
    values = np.random.default_rng(1).normal(0.5, size=(15, 2, 4))
    found = by_patient(values[:4], 0).minus(by_patient(values, 0))
    assert found.high - found.value == pytest.approx(stats.t.ppf(0.975, 3) * found.se)


def test_two_teams_on_cases_of_their_own_get_welchs_test_of_the_readers():
    rng, panels, shares = np.random.default_rng(2), [], []
    for team, chances in enumerate([(0.5, 0.7, 0.9), (0.7, 0.75, 0.8, 0.7, 0.65, 0.8)]):
        right = rng.random((len(chances), 50)) < np.array(chances)[:, None]
        reader = 10 * team + np.repeat(range(len(chances)), 50)
        case = 1000 * team + np.arange(right.size)
        panels.append(mt.forced_choice(right.ravel(), case, reader=reader))
        shares.append(right.mean(axis=1))
    found, welch = panels[0].minus(panels[1]), stats.ttest_ind(*shares, equal_var=False)
    assert (found.dof, found.p_value) == pytest.approx((welch.df, welch.pvalue))


def test_one_readers_ratings_get_one_interval_however_they_are_asked_for():
    expected = vars(mt.auc(RATINGS[0], TRUTH))
    scores = mt.Scores(RATINGS[0], TRUTH)
    panel = mt.reader_aucs(mt.Scores(RATINGS.ravel(), np.tile(TRUTH, 3), **LABELS))
    for found in mt.compare_scores(scores).pooled, mt.reader_aucs(scores).mean, panel.readers[0]:
        assert vars(found) == pytest.approx(expected)
    difference = panel.only([0]).minus(panel.only([1]))
    assert difference.p_value == pytest.approx(mt.compare_aucs(*RATINGS[:2], TRUTH).p_value)


@pytest.mark.parametrize("lroc", [False, True])
def test_so_do_those_with_cases_and_subensembles(lroc):
    rows = np.arange(60)
    scores = mt.Scores(RATINGS[0], TRUTH, rows % 2, rows % 11, localized=rows % 5 > 0)
    result = (mt.compare_lroc if lroc else mt.compare_scores)(scores)
    panel = mt.reader_aucs(scores, lroc=lroc)
    assert vars(panel.mean) == pytest.approx(vars(result.pooled))
    assert vars(panel.subensembles[1].mean) == pytest.approx(vars(result.subensembles[1]))


def test_a_new_metric_needs_only_its_placements():
    called = RATINGS[:, TRUTH == 1] >= 0.5
    result = compare_metric(mt.Scores(RATINGS[0], TRUTH, np.arange(60) % 2), SENSITIVITY)
    assert result.pooled.value == pytest.approx(called[0].mean())
    part = result.subensembles[1]
    assert (part.value, part.se) == pytest.approx(
        (called[0, 1::2].mean(), stats.sem(called[0, 1::2]))
    )
    assert result.table().columns.tolist() == ["sensitivity", "se", "low", "high"]
    with pytest.raises(ValueError, match="sensitivity cannot be compared with the AUC"):
        result.minus(mt.compare_scores(mt.Scores(RATINGS[0], TRUTH)))

    panel = rated_panel(mt.Scores(RATINGS.ravel(), np.tile(TRUTH, 3), **LABELS), SENSITIVITY)
    assert (panel.measure, panel.mean.value) == ("sensitivity", pytest.approx(called.mean()))
    assert panel.readers[2].se == pytest.approx(stats.sem(called[2]))
    wilson = stats.binomtest(called[2].sum(), 36).proportion_ci(method="wilson")
    assert (panel.readers[2].low, panel.readers[2].high) == pytest.approx(wilson, abs=0.005)


def test_the_covariance_of_panels_is_that_of_their_shared_trials():
    right = RATINGS + RATINGS[0] > 0.5
    panels = [mt.forced_choice(each, range(60)) for each in right]
    assert panel_covariance(panels) == pytest.approx(np.cov(right) / 60)


def test_a_difference_says_when_it_holds_for_two_readers_only():
    panel = mt.reader_aucs(mt.Scores(RATINGS.ravel(), np.tile(TRUTH, 3), **LABELS))
    assert str(panel.only([0, 1]).minus(panel.only([2]))).endswith("for these two readers only")
    assert not panel.minus(panel).two_readers


def test_a_dose_curve_refuses_an_area_that_has_no_d_prime():
    marked = mt.compare_lroc(mt.Scores(RATINGS[0], TRUTH, localized=TRUTH))
    with pytest.raises(ValueError, match="needs AUCs, but results holds the LROC area"):
        mt.dose_curve({1: marked})
