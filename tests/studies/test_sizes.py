"""Large lesions, lesions with no stated size, and the check of their centres."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from study_files import disc, stacks

import mtobs_helpers as mt
from benchmarks import scenes
from mtobs_helpers.examples import textured_noise
from mtobs_helpers.imaging.matched_filter import MatchedFilter


def noise(side, count=30, seed=0):
    return np.random.default_rng(seed).standard_normal((2, count, side, side), dtype=np.float32)


def share_of_ideal(preview, lesion):
    """In white noise, the share of the lesion's length that lies in the span of the channels."""
    channels = preview.channel_set.over(preview.region, range(len(lesion))).reshape(-1, lesion.size)
    basis, _ = np.linalg.qr(channels.T)
    return np.linalg.norm(lesion.ravel() @ basis) / np.linalg.norm(lesion)


@pytest.mark.parametrize("stated", [True, False])
@pytest.mark.parametrize("size", [2, 5, 12, 24, 25, 48, 70, 96, 150])
def test_the_default_channels_keep_most_of_the_ideal_d_prime(tmp_path, size, stated):
    middle = (3 * size - 1) / 2
    columns = {"row": middle, "column": middle} | ({"size": size} if stated else {})
    reading = mt.read_table(stacks(tmp_path, *noise(3 * size, count=2), **columns))
    assert share_of_ideal(reading.previews["", ""], scenes.disc(3 * size, size)) >= 0.8


def test_small_and_large_lesions_in_millimetres_share_one_set_of_bands(tmp_path):
    table = stacks(tmp_path, *noise(300, count=2), row=149.5, column=149.5)
    table = pd.concat([table.assign(subensemble=size, size=size) for size in (0.4, 10)])
    previews = mt.read_table(table, units="mm", pixel_size=0.1).previews
    assert [len(each.channel_set) for each in previews.values()] == [9, 9]
    for preview, pixels in zip(previews.values(), (4, 100)):
        assert share_of_ideal(preview, scenes.disc(300, pixels)) >= 0.8


def test_small_lesions_keep_the_papers_six_channels(tmp_path):
    reading = mt.read_table(stacks(tmp_path, *noise(128, count=2), row=64, column=64, size=24))
    assert reading.previews["", ""].channel_set.frequencies.tolist() == [
        2.0**-k for k in range(7, 0, -1)
    ]


RODS = [(20, 20), (20, 44), (44, 20), (44, 44)]


def rods(folder, contrasts, size=10, **columns):
    absent, present = noise(64)
    present += sum(c * disc(64, *at, size) for c, at in zip(contrasts, RODS))
    table = stacks(folder, absent, present, case="{n}", **columns)
    return pd.concat(table.assign(subensemble=k, row=y, column=x) for k, (y, x) in enumerate(RODS))


def test_a_rod_with_no_size_gets_nothing_from_its_neighbours(tmp_path):
    alone = mt.read_ensemble(rods(tmp_path, [0.1, 0, 0, 0])).split()[0].features
    among = mt.read_ensemble(rods(tmp_path, [0.1, 9, 5, 7])).split()[0].features
    np.testing.assert_allclose(among, alone, atol=1e-5)


def test_rods_with_no_size_have_a_sham_site(tmp_path):
    absent, present = noise(128)
    places = [(32, 32), (32, 96), (96, 32)]
    present += sum(2 * disc(128, *at, 8) for at in places)
    table = stacks(tmp_path, absent, present, case="{n}")
    rows = [table.assign(subensemble=k, row=y, column=x) for k, (y, x) in enumerate(places)]
    assert mt.evaluate(pd.concat(rows)).sham_checks()["passed"].tolist() == [True]


@pytest.mark.parametrize("columns", [{}, {"size": 14}])
def test_a_faint_rod_is_not_found_at_another_listed_one(tmp_path, columns):
    table = rods(tmp_path, [0, 30, 20, 25], size=14).assign(**columns)
    assert mt.evaluate(table).signal_checks()["verdict"].tolist() == ["too faint"] + ["found"] * 3


def test_nor_at_one_that_is_listed_with_other_images_unless_the_two_are_swapped(tmp_path):
    def verdicts(lesions):
        tables = [
            stacks(tmp_path, absent, present + lesion, subensemble=k, row=y, column=x, size=8)
            for k, ((y, x), lesion) in enumerate(zip(RODS, lesions))
            for absent, present in [noise(64, seed=k)]
        ]
        return mt.evaluate(pd.concat(tables)).signal_checks()["verdict"].tolist()

    first, second = (disc(64, *at, 8) for at in RODS[:2])
    assert verdicts([second, second]) == ["too faint", "found"]
    assert verdicts([second, first]) == ["elsewhere", "elsewhere"]


@pytest.mark.parametrize("size", [4, 10, 20, 30])
def test_a_right_centre_with_no_size_is_found_and_measured(size):
    rng, lesion = np.random.default_rng(0), disc(96, 40.3, 50, size)
    away = np.hypot(*(np.indices((96, 96)).T - [40, 50]).T) > 25
    found = [
        MatchedFilter(
            rng.normal(size=(96, 96)) + 14 * lesion / np.linalg.norm(lesion), away, None
        ).check_centre((40.3, 50))
        for _ in range(30)
    ]
    assert {each.verdict for each in found} == {"found"}
    assert np.median([each.size for each in found]) == pytest.approx(size, rel=0.1)


def test_noise_alone_is_hardly_ever_a_signal():
    verdicts = [
        MatchedFilter(textured_noise(1, 48, seed % 3, rng=seed)[0], np.ones((48, 48), bool), size)
        .check_centre((20, 17))
        .verdict
        for seed, size in product(range(100), (3, 9, None))
    ]
    assert verdicts.count("elsewhere") <= 1
    assert verdicts.count("found") <= 12


def test_a_search_with_no_size_counts_the_marks_that_the_size_would(tmp_path):
    absent, present = noise(64, count=40)
    table = stacks(tmp_path, absent, present + 0.2 * disc(64, 32, 32, 20), row=32, column=32)
    stated, unstated = (mt.evaluate(each, search=14) for each in (table.assign(size=20), table))
    records = [study.records()[0] for study in (stated, unstated)]
    assert records[1]["search"]["mark_radius"] == pytest.approx(10, abs=1)
    assert records[1]["lroc"]["value"] == pytest.approx(records[0]["lroc"]["value"], abs=0.05)
    assert "as the images show it" in repr(unstated) and "as the images" not in repr(stated)
    other = mt.evaluate(table, search=14, mark_radius=3)
    assert other.scores()["score"].tolist() == unstated.scores()["score"].tolist()


def conditions(folder, places, height):
    tables = []
    for seed, place in enumerate(places):
        absent, present = noise(48, count=10, seed=seed)
        present += height * disc(48, *place, 6)
        tables.append(
            stacks(folder, absent, present, condition=f"c{seed}", row=20, column=20, size=6)
        )
    return mt.evaluate(pd.concat(tables), channel_count=2)


def test_conditions_that_are_each_too_faint_settle_a_centre_together(tmp_path):
    assert conditions(tmp_path, [(30, 20)], 0.3).signal_checks()["verdict"][0] == "too faint"
    wrong = conditions(tmp_path, [(30, 20)] * 8, 0.3)
    assert set(wrong.signal_checks()["verdict"]) == {"elsewhere"}
    assert "near row 30, column 20, not at row 20" in wrong.cautions()[0]
    assert set(conditions(tmp_path, [(20, 20)] * 8, 0.3).signal_checks()["verdict"]) == {"found"}


def test_one_condition_that_is_stored_upside_down_is_named(tmp_path):
    study = conditions(tmp_path, [(20, 20), (20, 20), (27, 20), (20, 20)], 1.5)
    assert study.signal_checks()["verdict"].tolist() == ["found", "found", "elsewhere", "found"]
    assert "(in c2)" in study.cautions()[0]


INSERTS = np.array(
    [(94.6, 160.4, 4.7), (94.6, 94.6, 7.8), (160.4, 94.6, 10.9), (160.4, 160.4, 15.5)]
)


@pytest.mark.parametrize(
    ("shifts", "verdicts"),
    [
        ([0, 0, 0, 0], ["found"] * 4),
        ([10, 10, 10, 10], ["elsewhere"] * 4),
        ([0, 33, 0, 0], ["found", "elsewhere", "found", "found"]),
    ],
    ids=["right", "ten rows off", "one on bare background"],
)
def test_the_centres_of_the_fda_set(reference, shifts, verdicts):
    folder, rows = reference / "lcd_ct" / "small_dataset", []
    for recon, dose, truth in product(("fbp", "DL_denoised"), (10, 55, 100), ("absent", "present")):
        image = folder / f"{recon}/dose_{dose:03}/signal_{truth}/signal_{truth}.mhd"
        rows += [
            (f"{recon} {dose}", truth, str(image), k, y + shifts[k], x, size)
            for k, (y, x, size) in enumerate(INSERTS)
        ]
    columns = ["condition", "truth", "image", "subensemble", "row", "column", "size"]
    study = mt.evaluate(pd.DataFrame(rows, columns=columns), layout="stack", channel_count=3)
    assert study.signal_checks()["verdict"].tolist() == verdicts * 6
    assert bool(study.cautions()) == any(shifts)


def test_a_lesion_that_is_bright_in_one_condition_and_dark_in_another_is_found(tmp_path):
    tables = [
        stacks(tmp_path, absent, present + sign * disc(48, 20, 20, 8), condition=f"c{sign}")
        for sign in (1, -1)
        for absent, present in [noise(48, seed=sign + 1)]
    ]
    study = mt.evaluate(pd.concat(tables).assign(row=20, column=20))
    assert study.signal_checks()["verdict"].tolist() == ["found"] * 2


@pytest.mark.parametrize(("row", "verdict"), [(20, "found"), (30, "elsewhere")])
def test_twins_with_the_same_noise_show_their_lesion(tmp_path, row, verdict):
    absent, _ = noise(48)
    table = stacks(tmp_path, absent, absent + 0.3 * disc(48, 20, 20, 8), row=row, column=20, size=8)
    assert mt.evaluate(table).signal_checks()["verdict"].tolist() == [verdict]


def test_a_search_that_cannot_measure_its_lesion_asks_for_the_size(tmp_path):
    table = stacks(tmp_path, *noise(48, count=20), row=24, column=24, case="{n}")
    assert "give a column 'size'" in " ".join(mt.evaluate(table, search=8).cautions())
    assert not mt.evaluate(table, search=8, mark_radius=3).cautions()
