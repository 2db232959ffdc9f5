"""Dependence that a table leaves unstated is found, and studies without any are left alone."""

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage, signal

import mtobs_helpers as mt
from mtobs_helpers.cases import sketch
from mtobs_helpers.cases.blocks import best_spacing, gap_for
from mtobs_helpers.cases.copies import find_copies
from mtobs_helpers.cases.runs import Runs
from mtobs_helpers.cases.study import Study


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def features(absent, present, **columns):
    table = pd.DataFrame(np.vstack([absent, present])).rename(columns=lambda k: f"ch{k + 1}")
    return table.assign(truth=[0] * len(absent) + [1] * len(present), **columns)


def stack(folder, name, images, truth, **columns):
    np.save(folder / f"{name}.npy", images)
    place = {"layout": "stack", "axes": "zyx", "row": 8, "column": 8}
    return {"truth": truth, "image": str(folder / f"{name}.npy")} | place | columns


def read(rows, **options):
    return mt.read_table(pd.DataFrame(rows), channel_count=3, **options)


def partition(labels):
    return pd.factorize(np.asarray(labels))[0].tolist()


def twins(rng, count=30):
    return rng.normal(size=(count, 6)) + 0.1 * rng.normal(size=(2, count, 6))


def scan(rng, *shape):
    """Noise whose slices, along the first axis, have correlations of 0.84, 0.50, 0.21 and 0.06."""
    return ndimage.gaussian_filter1d(rng.normal(size=shape), 1.2, axis=0, mode="wrap")


def least_distance_between_cases(places, cases):
    places, cases = np.asarray(places), np.asarray(cases)
    return np.abs(places[:, None] - places)[cases[:, None] != cases].min()


def test_a_clean_table_pairs_rows_by_position_and_leaves_conditions_unpaired(rng):
    table = pd.concat(
        features(rng.normal(size=(20, 3)), rng.normal(size=(15, 3)), condition=name)
        for name in "AB"
    )
    reading = mt.read_table(table)
    assert reading.ensembles["A"].case.tolist() == [*range(20), *range(15)]
    assert reading.ensembles["B"].case.tolist() == [*range(20, 40), *range(20, 35)]
    assert len(reading.case_notes) == 1


@pytest.mark.parametrize("present", [30, 18])
@pytest.mark.parametrize("own_cases", [False, True])
def test_twins_are_matched_in_any_order(rng, present, own_cases):
    a, b = twins(rng)
    order = rng.permutation(30)[:present]
    columns = {"case": np.arange(30 + present)} if own_cases else {}
    ensemble = mt.read_ensemble(features(a, b[order] + 0.8, **columns))
    assert partition(ensemble.case) == [*range(30), *order]


def test_twins_too_noisy_to_match_are_refused_unless_they_are_in_order(rng):
    a, b = rng.normal(size=(100, 3)) + 0.2 * rng.normal(size=(2, 100, 3))
    assert len(mt.read_table(features(a, b)).case_notes) == 1
    with pytest.raises(ValueError, match=r"rows 0 to 199.*twins.*column 'case'"):
        mt.evaluate(features(a, rng.permutation(b)))


def test_pixels_reveal_twins_that_share_a_third_of_their_variance(rng, tmp_path):
    a, b = rng.normal(size=(40, 16, 16)) + np.sqrt(2) * rng.normal(size=(2, 40, 16, 16))
    order = rng.permutation(40)
    reading = read([stack(tmp_path, "a", a, 0), stack(tmp_path, "b", b[order], 1)])
    assert partition(reading.ensembles[""].case) == [*range(40), *order]


def test_the_cases_do_not_depend_on_units_or_on_spelling(rng):
    a, b = twins(rng)
    b = rng.permutation(b)
    mixing = rng.normal(size=(6, 6)) * 10.0 ** np.arange(-3, 3)
    plain = mt.read_ensemble(features(a, b, case=np.arange(60)))
    names = [f"z{99 - k}" for k in range(60)]
    other = mt.read_ensemble(features(a @ mixing + 500, b @ mixing + 500, case=names))
    assert partition(plain.case) == partition(other.case)


def test_rows_listed_three_times_give_the_auc_of_the_clean_table(rng):
    table = features(*rng.normal(size=(2, 30, 6)))
    clean, repeated = mt.read_ensemble(table), mt.read_ensemble(pd.concat([table] * 3))
    assert repeated.case.tolist() == clean.case.tolist() * 3
    assert mt.strategy_aucs(repeated).pooled == pytest.approx(mt.strategy_aucs(clean).pooled)


def test_one_repeated_row_is_found_and_named(rng):
    a, b = rng.normal(size=(2, 30, 6))
    a[20] = a[3]
    reading = mt.read_table(features(a, b, case=np.arange(60)))
    assert reading.ensembles[""].case[20] == 3
    assert "row 3 and row 20" in reading.case_notes[1]


def test_an_image_in_both_classes_can_be_read_but_not_evaluated(rng):
    a, b = rng.normal(size=(2, 30, 6))
    b[9] = a[3]
    ensemble = mt.read_ensemble(features(a, b))
    assert ensemble.case[39] == ensemble.case[3]
    with pytest.raises(ValueError, match="row 3 and row 39 are identical"):
        mt.evaluate(features(a, b))


def test_a_copied_image_is_found_though_its_features_differ_in_the_last_bit(rng):
    pixels = rng.normal(size=(20, 16, 16))
    pixels[14] = pixels[3]
    values = pixels[:, 8, 6:9].copy()
    values[14] = np.nextafter(values[3], np.inf)
    images = pd.DataFrame({"truth": np.repeat([0, 1], 10), "source": np.arange(20)})
    images = images.assign(row=np.arange(20), image=0, condition="", subensemble="", case="")
    images = images.assign(slice=np.nan, y=8.0, x=8.0)
    study = Study(images, values, np.array([sketch(each) for each in pixels]), trained=True)
    copies, objection = find_copies(study)
    assert partition(copies) == [*range(14), 3, *range(14, 19)]
    assert "are identical" in objection


@pytest.mark.parametrize("kind", ["counts", "clipped", "one rating"])
def test_natural_ties_are_not_repeats(rng, kind):
    values = {
        "counts": rng.poisson(2, (2, 150, 3)),
        "clipped": np.maximum(rng.normal(size=(2, 60, 1)) + 0.3 * rng.normal(size=(2, 60, 4)), 0),
        "one rating": rng.integers(1, 6, (2, 150, 1)) ** np.array([0.5, 1, 2]),
    }[kind]
    reading = mt.read_table(features(*values))
    assert len(reading.case_notes) == 1
    assert not reading.objection


def test_a_rare_class_is_not_taken_for_twins(rng):
    table = features(rng.normal(size=(150, 6)), rng.normal(size=(5, 6)))
    assert len(mt.read_table(table).case_notes) == 1


def test_sorted_ratings_are_each_a_case_and_a_doubled_table_is_noticed(rng):
    table = pd.DataFrame({"truth": [0, 1] * 40, "score": np.sort(rng.integers(1, 6, 80))})
    assert len(mt.read_table(table).scores[""].case_labels) == 80
    table["score"] = rng.normal(size=80)
    assert len(mt.read_table(pd.concat([table] * 2)).scores[""].case_labels) == 80


@pytest.mark.parametrize("key", ["ch1", "ch1 - 2 * ch2"])
def test_rows_sorted_by_their_values_are_not_made_twins(rng, key):
    table = features(*rng.normal(size=(2, 40, 2)))
    table = table.iloc[table.eval(key).argsort()]
    assert len(mt.read_ensemble(table).case_labels) == 80


def two_tests(rng, cases):
    """The scores of two tests, A and B, which agree more than by chance."""
    truth, (both, a, b) = np.arange(cases) % 2, 0.7 * rng.normal(size=(3, cases))
    scores = {"A": 1.5 * (truth - 0.5) + both + a, "B": 1.8 * (truth - 0.5) + both + b}
    return pd.DataFrame({"case": np.arange(cases), "truth": truth} | scores)


def by_condition(wide):
    return wide.melt(["case", "truth"], var_name="condition", value_name="score").dropna()


@pytest.mark.parametrize("keys", [["A", "B"], ["truth", "B", "A"]])
@pytest.mark.parametrize("scale", [np.positive, np.round, lambda score: 1 * (score > 0)])
@pytest.mark.parametrize("missing", [0, 3])
def test_sorting_by_one_condition_does_not_change_the_others(rng, keys, scale, missing):
    wide = two_tests(rng, 400)
    wide[["A", "B"]] = scale(wide[["A", "B"]])
    wide[keys[-2]] = wide[keys[-2]].where(wide["case"] >= missing)
    plain = mt.evaluate(by_condition(wide))
    in_order = mt.evaluate(by_condition(wide.sort_values(keys, ascending=False)))
    pd.testing.assert_frame_equal(in_order.results(), plain.results())
    pd.testing.assert_frame_equal(in_order.differences(), plain.differences())


@pytest.mark.parametrize("key", ["A + B", "A - B"])
@pytest.mark.parametrize("cases", [60, 400])
def test_sorting_by_a_sum_or_a_difference_of_conditions_changes_nothing(rng, key, cases):
    wide = two_tests(rng, cases).round()
    plain = mt.evaluate(by_condition(wide))
    in_order = mt.evaluate(by_condition(wide.iloc[wide.eval(key).argsort()]))
    pd.testing.assert_frame_equal(in_order.differences(), plain.differences())


def test_stated_cases_that_drift_are_told_to_shuffle_and_that_helps(rng):
    wide = two_tests(rng, 400)
    wide["B"] += np.linspace(-1, 1, 400) * (2 * wide["truth"] - 1)
    assert "shuffle" in mt.read_table(by_condition(wide)).doubts[0]
    assert not mt.read_table(by_condition(wide.sample(frac=1, random_state=0))).doubts


def test_a_two_by_two_table_that_is_written_out_keeps_its_cases():
    # One false call is too few to show a sorting by itself.
    counts = {(0, 0, 0): 35, (0, 0, 1): 14, (0, 1, 0): 1, (1, 0, 0): 9, (1, 0, 1): 8}
    counts |= {(1, 1, 0): 11, (1, 1, 1): 22}
    wide = pd.DataFrame(np.repeat([*counts], [*counts.values()], 0), columns=["truth", "A", "B"])
    scores = mt.read_table(by_condition(wide.assign(case=range(100)))).scores
    assert len(scores["B"].case_labels) == 100


def test_slices_are_found_beside_a_sorted_condition_with_another_order_or_few_cases(rng):
    wide = two_tests(rng, 400).sort_values(["truth", "case"]).assign(B=scan(rng, 400))
    slices, others = (by_condition(wide.drop(columns=name)) for name in "AB")
    few = others[others["case"] < 60].assign(score=lambda rows: rows["case"])
    for beside in others.sort_values("score"), few:
        assert "adjacent slices" in " ".join(mt.read_table(pd.concat([beside, slices])).case_notes)


@pytest.mark.parametrize("case", [None, "slice {n}"])
def test_adjacent_slices_become_blocks_with_gaps(rng, tmp_path, case):
    columns = {"case": case} if case else {}
    rows = [stack(tmp_path, t, scan(rng, 100 - 20 * t, 16, 16), t, **columns) for t in (0, 1)]
    reading = read(rows)
    ensemble = reading.ensembles[""]
    assert len(ensemble.case_labels) >= 6
    assert least_distance_between_cases(reading.origins[""]["image"], ensemble.case) >= 3
    assert f"leaves out {180 - len(ensemble)} of 180" in reading.case_notes[-1]
    assert len(ensemble) > 0.8 * 180


def test_sites_and_conditions_on_the_same_slices_share_their_blocks(rng, tmp_path):
    volume = scan(rng, 80, 32, 32)
    rows = [
        stack(tmp_path, name, images, t, condition=name, subensemble=y, row=y, column=8 + 16 * t)
        for name, images in {"sharp": volume, "soft": volume + scan(rng, 80, 32, 32)}.items()
        for y in (8, 24)
        for t in (0, 1)
    ]
    reading = read(rows, crop=16)
    places = pd.concat(reading.origins.values())["image"]
    cases = np.concatenate([each.case for each in reading.ensembles.values()])
    assert pd.Series(cases).groupby(places.to_numpy()).nunique().max() == 1
    assert least_distance_between_cases(places, cases) >= 3


def test_the_slices_of_one_volume_are_blocked_in_their_own_order(rng, tmp_path):
    order = rng.permutation(60)
    rows = []
    for t in (0, 1):
        row = stack(tmp_path, t, scan(rng, 60, 16, 16), t, layout="volume")
        rows += [row | {"slice": z} for z in order]
    reading = read(rows)
    places = order[reading.origins[""]["row"] % 60]
    assert least_distance_between_cases(places, reading.ensembles[""].case) >= 3


def test_sites_that_take_turns_in_a_table_of_features_are_blocked(rng):
    reading = mt.read_table(features(*(scan(rng, 60, 3, 6).reshape(180, 6) for _ in range(2))))
    slices = reading.origins[""]["row"] % 180 // 3
    assert least_distance_between_cases(slices, reading.ensembles[""].case) >= 2


def test_a_drift_along_the_scan_does_not_use_up_the_blocks(rng):
    drift = np.outer(np.linspace(-1, 1, 100) ** 2, [5, 0, 0, 0, 0, 0])
    ensemble = mt.read_ensemble(features(scan(rng, 100, 6) + drift, scan(rng, 100, 6) + drift))
    assert 6 <= len(ensemble.case_labels) <= 12


def test_a_scan_too_short_for_blocks_is_refused(rng):
    a, b = rng.normal(size=(2, 40, 6)).cumsum(axis=1)
    with pytest.raises(ValueError, match=r"rows 0 to 79.*fewer than 4 independent blocks"):
        mt.evaluate(features(a, b))


def test_many_short_scans_are_each_a_case(rng, tmp_path):
    rows = [stack(tmp_path, k, scan(rng, 40, 16, 16)[:12], k % 2) for k in range(20)]
    assert read(rows).ensembles[""].case.tolist() == np.repeat(np.arange(20) // 2, 12).tolist()


def test_the_scattered_images_of_a_patient_are_one_case(rng, tmp_path):
    patient = rng.permutation(np.repeat(np.arange(24), rng.integers(2, 6, 24)))
    images = rng.normal(size=(24, 16, 16))[patient] + 0.7 * rng.normal(size=(len(patient), 16, 16))
    reading = read([stack(tmp_path, t, images[patient % 2 == t], t) for t in (0, 1)])
    listed = np.concatenate([patient[patient % 2 == t] for t in (0, 1)])
    cases = reading.ensembles[""].case
    assert pd.Series(cases).groupby(listed).nunique().max() == 1
    assert len(set(cases)) == 12


def test_conditions_that_show_the_same_objects_are_paired(rng):
    objects = rng.normal(size=(2, 40, 4))
    values = {"A": objects, "B": objects + rng.normal(size=objects.shape)}
    values["C"] = rng.normal(size=objects.shape)
    table = pd.concat(features(*each, condition=name) for name, each in values.items())
    a, b, c = (each.case for each in mt.read_table(table).ensembles.values())
    assert a.tolist() == b.tolist()
    assert set(a).isdisjoint(c)


def test_the_sites_of_one_image_are_one_case_and_a_fixed_phantom_is_no_dependence(rng, tmp_path):
    phantom = 50 * rng.normal(size=(32, 32))
    rows = []
    for t in (0, 1):
        row = stack(tmp_path, t, phantom + rng.normal(size=(25, 32, 32)), t)
        rows += [row | {"row": y, "column": x} for y in (8, 24) for x in (8, 24)]
    assert read(rows, crop=16).ensembles[""].case.tolist() == [*range(25)] * 8


@pytest.mark.parametrize("shape", [(1, 1), (3, 40), (65, 64), (2, 5, 5), (9, 32, 32)])
def test_a_sketch_has_one_length_and_is_linear(rng, shape):
    a, b = rng.normal(size=(2, *shape))
    assert sketch(a).shape == (256,)
    assert sketch(a).any()
    np.testing.assert_allclose(sketch(2 * a + b), 2 * sketch(a) + sketch(b), atol=1e-12)


@pytest.mark.parametrize("period", [8, 14, 40])
def test_the_gap_is_the_least_that_keeps_the_covariance_of_blocks_small(period):
    correlations = 0.7 ** np.arange(1, 12)
    lags = np.abs(np.subtract.outer(np.arange(2 * period), np.arange(2 * period)))
    matrix = np.where(lags < 12, 0.7**lags, 0)

    def leak(gap):
        block = np.arange(period - gap)
        return 2 * matrix[block][:, block + period].sum() / matrix[block][:, block].sum()

    assert gap_for(correlations, period) == next(
        (g for g in range(period) if leak(g) <= 0.04), None
    )


def drifting(rng, count=40):
    """A scan for each class, in which 15% of the variance drifts slowly."""
    drift = signal.lfilter([0.312], [1, -0.95], rng.normal(size=(2, count + 200, 6)), axis=1)
    return np.sqrt(0.15) * drift[:, 200:] + np.sqrt(0.85) * rng.normal(size=(2, count, 6))


def test_slow_drift_mostly_gets_blocks_and_a_caution_or_is_refused(rng):
    noticed = 0
    for _ in range(100):
        try:
            reading = mt.read_table(features(*drifting(rng)))
        except ValueError:
            noticed += 1
        else:
            assert bool(reading.doubts) == (len(reading.ensembles[""].case_labels) <= 8)
            noticed += bool(reading.doubts)
    assert noticed >= 60


def test_a_weak_sign_of_drift_yields_to_stated_cases_and_drops_no_image(rng):
    tables = (features(*rng.normal(size=(2, 40, 6))) for _ in range(200))
    table = next(each for each in tables if mt.read_table(each).doubts)
    assert "column 'case'" in mt.evaluate(table).cautions()[0]
    assert np.bincount(mt.read_ensemble(table).case).tolist() == [10] * 8
    assert not mt.evaluate(table.assign(case=range(80))).cautions()


def test_short_correlations_in_a_long_scan_need_no_caution(rng):
    reading = mt.read_table(features(scan(rng, 400, 6), scan(rng, 400, 6)))
    assert 8 <= len(reading.ensembles[""].case_labels) <= 30
    assert not reading.doubts


@pytest.mark.parametrize("classes", [(1, 1), (0, 1)], ids=["backgrounds", "lesions"])
def test_a_table_sorted_into_clear_kinds_is_left_alone(rng, classes):
    kinds = 3 * rng.normal(size=(3, 6)).repeat(30, axis=0)
    table = features(*(rng.normal(size=(90, 6)) + k * kinds for k in classes))
    assert len(mt.read_table(table).case_notes) == 1


def test_a_short_scan_may_lose_more_than_half_its_slices_to_the_gaps():
    assert best_spacing(np.array([0.7, 0.4, 0.2]), 20, 30) == (4, 3)


def test_two_scans_that_drift_by_different_amounts_are_not_taken_for_a_sorted_table():
    rng, mistaken = np.random.default_rng(0), 0
    for _ in range(200):
        steps, noise = rng.normal(size=(2, 2, 300, 6))
        scans = 0.24 * signal.lfilter([1], [1, -0.9], steps, axis=1) + 0.84 * noise
        absent, present = scans - scans.mean(axis=1, keepdims=True)
        mistaken += Runs([absent], [present]).is_sorted
    assert mistaken <= 6  # The level is 1%.
