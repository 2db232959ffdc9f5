"""Fixed scores, against DeLong's and Obuchowski's formulas and published values."""

import numpy as np
import pytest

import mtobs_helpers as mt

RNG = np.random.default_rng(0)
TRUTH = np.repeat([0, 1], [45, 35])
FIRST = np.round(RNG.normal(TRUTH), 1)
SECOND = np.round(FIRST + RNG.normal(size=80), 1)


def test_independent_images_give_delongs_results():
    swept = mt.sweep({"a": mt.Scores(FIRST, TRUTH), "b": mt.Scores(SECOND, TRUTH)})
    result = swept.results["a"]
    assert result.single == result.pooled == result.averaged == result.subensembles["all"]
    assert vars(result.pooled) == pytest.approx(vars(mt.auc(FIRST, TRUTH)))
    expected = mt.compare_aucs(FIRST, SECOND, TRUTH)
    assert vars(swept.difference("pooled", "a", "b")) == pytest.approx(vars(expected))
    contrast = np.array([1, -1])
    assert contrast @ swept.covariance("pooled") @ contrast == pytest.approx(expected.se**2)
    assert swept.resamples == 0


def test_the_wfns_grades_have_procs_variance():
    """Turck et al. (2010): grades 1 to 5 of 72 good and 41 poor outcomes."""
    grades = np.repeat([1, 2, 3, 4, 5] * 2, [37, 20, 3, 8, 4, 2, 12, 1, 8, 18])
    result = mt.compare_scores(mt.Scores(grades, np.repeat([0, 1], [72, 41])))
    assert result.pooled.se**2 == pytest.approx(0.00146991470882363)


def test_scores_are_never_flipped():
    upright, inverted = (mt.compare_scores(mt.Scores(s, TRUTH)).pooled for s in (FIRST, -FIRST))
    assert inverted.value == pytest.approx(1 - upright.value)


def test_clusters_of_one_size_give_obuchowskis_variance():
    rng = np.random.default_rng(1)
    values = rng.normal(size=(7, 1, 1)) + rng.normal(size=(7, 2, 3)) + [[0], [1]]
    case, truth, _ = np.indices(values.shape).reshape(3, -1)
    right = values[:, 1, :, None, None] > values[:, 0]
    present = right.mean(axis=(2, 3)).sum(axis=1) - 3 * right.mean()
    absent = right.mean(axis=(0, 1)).sum(axis=1) - 3 * right.mean()
    variance = 7 / 6 * (present @ present + absent @ absent + 2 * present @ absent) / 21**2
    result = mt.compare_scores(mt.Scores(values.ravel(), truth, case=case))
    assert (result.pooled.value, result.pooled.se**2) == pytest.approx((right.mean(), variance))
    assert result.dof == pytest.approx(6)


def test_at_an_auc_of_one_copies_add_no_certainty_and_unrelated_images_do():
    truth, case = np.repeat([0, 1], 30), np.arange(60) // 3
    values = np.random.default_rng(0).random(60) + truth
    twice = mt.Scores(values[::3].repeat(2), truth[::3].repeat(2), case=case[::3].repeat(2))
    copies, unrelated = (
        mt.compare_scores(mt.Scores(each, truth, case=case)).pooled
        for each in (values[::3].repeat(3), values)
    )
    assert copies.low == pytest.approx(mt.compare_scores(twice).pooled.low)
    assert unrelated.low > copies.low + 0.03


def test_unequal_cases_get_satterthwaites_degrees_of_freedom():
    """A case with k of the 12 pairs has a variance of k^2, on 1 - k / 12 degrees of freedom."""
    case = np.tile(np.repeat(range(6), [1, 1, 2, 2, 3, 3]), 2)
    result = mt.compare_scores(mt.Scores(FIRST[:24], np.repeat([0, 1], 12), case=case))
    assert result.dof == pytest.approx(28**2 / (2 * (12 / 11 + 16 * 12 / 10 + 81 * 12 / 9)))


def test_shares_weigh_independent_subensembles():
    group = np.arange(80) % 2
    result = mt.compare_scores(mt.Scores(FIRST + 9 * group, TRUTH, group, shares={0: 3, 1: 1}))
    a, b = (mt.auc(FIRST[group == j], TRUTH[group == j]) for j in (0, 1))
    assert result.subensembles[1].se == pytest.approx(b.se)
    assert result.averaged.value == pytest.approx((3 * a.value + b.value) / 4)
    assert result.averaged.se == pytest.approx(np.hypot(3 * a.se, b.se) / 4)
    assert result.pooled.value == pytest.approx((9 * a.value + b.value + 3) / 16)
    assert result.pooled.se == pytest.approx(np.hypot(9 * a.se, b.se) / 16)


@pytest.mark.parametrize("images", [30, 400])
def test_internal_noise_is_averaged_over(images):
    rng, truth = np.random.default_rng(2), np.repeat([0, 1], images)
    values = rng.normal(truth)
    exact = mt.compare_scores(mt.Scores(values, truth, noise=np.ones(2 * images))).pooled
    drawn = rng.normal(values, size=(200, 2 * images)).ravel()
    case = np.tile(np.arange(2 * images), 200)
    simulated = mt.compare_scores(mt.Scores(drawn, truth[case], case=case)).pooled
    assert exact.value == pytest.approx(simulated.value, abs=0.01)
    assert exact.se == pytest.approx(simulated.se, rel=0.05)


def test_partly_paired_scores_are_paired_where_they_can_be():
    def result(rows, offset=0):
        case = np.arange(80)[rows] + offset
        return mt.compare_scores(mt.Scores(FIRST[rows], TRUTH[rows], case=case))

    whole, most = result(slice(None)), result(slice(4, -4))
    assert 0 < whole.minus(most, "pooled").se < whole.pooled.se / 2
    apart = whole.minus(result(slice(4, -4), offset=100), "pooled")
    assert apart.se == pytest.approx(np.hypot(whole.pooled.se, most.pooled.se))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mt.compare_scores(FIRST), "must be of type Scores"),
        (
            lambda: mt.compare_scores(mt.Scores(FIRST, TRUTH, case=TRUTH)),
            "only one signal-absent case",
        ),
        (lambda: mt.compare_scores(mt.Scores(FIRST, TRUTH, reader=TRUTH)), "2 readers"),
        (lambda: mt.sweep({1: mt.Scores(FIRST, TRUTH)}, folds=2), "never trained"),
        (lambda: mt.sweep({1: mt.Scores(FIRST, TRUTH), 2: FIRST}), "value at 2"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
