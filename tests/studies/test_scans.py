"""Scans that differ by more than the signal: offsets go, and a sham site sees the rest."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from study_files import disc, pooled, stacks

import mtobs_helpers as mt
from benchmarks import scenes
from mtobs_helpers.examples import blob
from mtobs_helpers.imaging.means import ClassMeans
from mtobs_helpers.imaging.offsets import measure_offsets
from mtobs_helpers.imaging.regions import outside_discs

PLACE = {"row": 24, "column": 24, "size": 6, "case": "{n}"}


def scans(seed=0, count=40, contrast=3.0):
    absent, present = 10 * scenes.ct(np.random.default_rng(seed), 2 * count, 48).reshape(
        2, -1, 48, 48
    )
    return absent, present + contrast * disc(48, 24, 24, 6)


def aucs(study):
    return study.results()["value"].to_numpy()


@pytest.mark.parametrize("contrast", [0, 3])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"crop": 16},
        {"channels": "laguerre-gauss"},
        {"channels": "dog"},
        {"channels": "gabor"},
        {"channels": "own.npy"},
        {"observer": "npw", "signal": "bright"},
        {"observer": "npwe", "signal": "bright"},
        {"internal_noise": 1.0},
        {"search": 6, "crop": 16},
        {"search": 6, "channels": "laguerre-gauss", "channel_count": 3},
    ],
    ids=str,
)
def test_a_uniform_offset_moves_no_auc(tmp_path, monkeypatch, options, contrast):
    monkeypatch.chdir(tmp_path)
    np.save("own.npy", [blob(15, sd) for sd in (1, 3, 9)])
    absent, present = scans(contrast=contrast, count=20)
    level, shifted = (
        aucs(mt.evaluate(stacks(tmp_path, absent, present + offset, **PLACE), **options))
        for offset in (0, -2.5)
    )
    assert shifted == pytest.approx(level, abs=0.003)


def test_each_lesions_scan_has_its_own_offset_in_volumes_with_varying_centres(tmp_path):
    rng = np.random.default_rng(0)
    volumes, centres = rng.normal(size=(48, 3, 40, 40)), rng.uniform(15, 25, (48, 2))
    table = pd.DataFrame(centres, columns=["row", "column"]).assign(
        truth=np.arange(48) % 2,
        subensemble=np.arange(48) // 24,
        case=np.arange(48),
        size=4,
        slice=1,
    )
    table["image"] = [str(tmp_path / f"{k}.npy") for k in range(48)]

    def scores(offsets):
        for row, volume in zip(table.itertuples(), volumes):
            np.save(row.image, volume + row.truth * offsets[row.subensemble])
        options = {"layout": "volume", "axes": "zyx", "slices": 3, "channel_count": 2}
        return mt.held_out_scores(mt.read_ensemble(table, channels="laguerre-gauss", **options))

    np.testing.assert_allclose(scores([5, -9]), scores([0, 0]), atol=1e-6)


def test_the_offset_is_the_mean_difference_and_ignores_a_bright_rod_that_nobody_listed(tmp_path):
    absent, present = scans()
    away = np.hypot(*np.indices((48, 48)) - 24) > 5.5
    plain = (present - absent).mean(axis=0)[away].mean()
    table = stacks(tmp_path, absent, present + 0.7 + 900 * disc(48, 8, 38, 9), **PLACE)
    assert mt.read_table(table).previews["", ""].offset == pytest.approx(0.7 + plain, abs=0.03)


@pytest.mark.parametrize(("offset", "taken"), [(0, 0), (2, 2)])
def test_a_little_background_is_trusted_only_for_a_clear_offset(tmp_path, offset, taken):
    absent, present = np.random.default_rng(0).normal(size=(2, 30, 16, 16))
    table = stacks(tmp_path, absent, present + offset, row=7.5, column=7.5, size=10)
    assert mt.read_table(table).previews["", ""].offset == pytest.approx(taken, rel=0.05)


@pytest.mark.parametrize("options", [{}, {"crop": 16}, {"observer": "npw"}], ids=str)
def test_a_sham_site_sees_neither_the_lesion_nor_an_offset(tmp_path, options):
    def control(contrast, offset):
        absent, present = scans(contrast=contrast)
        study = mt.evaluate(stacks(tmp_path, absent, present + offset, **PLACE), **options)
        assert not study.cautions()
        return study.sham_checks().iloc[0]

    plain, found = control(3, 0), control(300, 4)
    assert found["passed"] and found["low"] <= 0.5 <= found["high"]
    assert found["value"] == pytest.approx(plain["value"], abs=1e-3)
    assert np.hypot(found["row"] - 24, found["column"] - 24) > 10


def test_shading_fails_the_control_in_its_own_condition_and_in_every_output(tmp_path):
    shading = 4 * np.cos(np.hypot(*np.indices((48, 48))) / 2)
    tables = []
    for seed, (name, extra) in enumerate({"sound": 0, "shaded": shading}.items()):
        absent, present = scans(seed)
        tables.append(stacks(tmp_path, absent, present + extra, condition=name, **PLACE))
    study = mt.evaluate(pd.concat(tables), report=tmp_path / "report")
    assert study.sham_checks()["passed"].tolist() == [True, False]
    assert any("in shaded even at a sham site" in each for each in study.cautions())
    records = json.loads(json.dumps(study.records(), allow_nan=False))
    assert [each["sham"]["passed"] for each in records] == [True, False]
    assert "<td>failed</td>" in (tmp_path / "report" / "report.html").read_text()
    assert "even at a sham site" in " ".join(repr(study).split())
    assert "failed" in study.text(full=True)


def test_a_classifier_that_reads_the_noise_level_fails_the_control(tmp_path):
    absent, present = scans(contrast=0)
    table = stacks(tmp_path, absent, 2 * present, **PLACE)
    study = mt.evaluate(table, observer=QuadraticDiscriminantAnalysis(), channel_count=4)
    assert pooled(study) > 0.75
    assert not study.sham_checks()["passed"].any()


def test_a_lesion_in_the_same_image_is_kept_out_of_an_absent_regions_sham(tmp_path):
    images = 10 * scenes.ct(np.random.default_rng(0), 40, 64) + 100 * disc(64, 32, 41, 6)
    table = stacks(tmp_path, images, images, row=32, size=6).assign(column=[19, 41])
    table["image"] = table["image"][0]
    assert mt.evaluate(table, crop=16).sham_checks()["passed"].all()


def test_the_report_says_when_there_is_no_room_for_a_sham_site(tmp_path):
    study = mt.evaluate(stacks(tmp_path, *scans(), **PLACE), crop=44, report=tmp_path / "report")
    assert study.sham_checks().empty and study.records()[0]["sham"] is None
    assert "no room for a sham site" in (tmp_path / "report" / "report.html").read_text()


RADIUS = np.hypot(*np.indices((48, 48)) - 24)


def with_surroundings(images, kind, rng):
    """Put something else beyond a radius of 18: padding, quiet air, or tissue that varies."""
    beyond = {
        "padding": -2000.0,
        "air": -1000 + 0.3 * images,
        "tissue": images + 200 * rng.normal(size=(len(images), 1, 1)),
    }[kind]
    return np.where(RADIUS > 18, beyond, images)


@pytest.mark.parametrize("kind", ["padding", "air", "tissue"])
@pytest.mark.parametrize("options", [{}, {"channels": "laguerre-gauss"}], ids=str)
@pytest.mark.parametrize("size", [6, None])
def test_an_offset_of_the_phantom_alone_moves_no_auc(tmp_path, kind, options, size):
    def auc(offset):
        rng, (absent, present) = np.random.default_rng(0), scans()
        inside = np.where(RADIUS > 18, 0, offset)
        classes = (
            with_surroundings(absent, kind, rng),
            with_surroundings(present, kind, rng) + inside,
        )
        place = PLACE | {"size": 6 if options else size}
        return mt.fully_trained(mt.read_ensemble(stacks(tmp_path, *classes, **place), **options))

    assert auc(1.5).pooled.value == pytest.approx(auc(0).pooled.value, abs=0.01)


@pytest.mark.parametrize("kind", ["padding", "air", "tissue"])
@pytest.mark.parametrize("options", [{}, {"crop": 20}, {"observer": "npw"}], ids=str)
def test_levelling_makes_no_signal_out_of_the_surroundings(tmp_path, kind, options):
    excluded = 0
    for seed in range(12):
        rng = np.random.default_rng(seed)
        classes = (
            with_surroundings(each, kind, rng) for each in 10 * rng.normal(size=(2, 40, 48, 48))
        )
        ensemble = mt.read_ensemble(stacks(tmp_path, *classes, **PLACE), **options)
        excluded += not mt.compare_strategies(ensemble, resamples=40).pooled.covers(0.5)
    assert excluded <= 3  # which 5% would exceed once in 400 times


@pytest.mark.parametrize("size", [22, 26])
def test_a_large_lesion_with_no_size_is_not_taken_for_an_offset(tmp_path, size):
    lesion = disc(32, 15.5, 15.5, size)
    absent, present = np.random.default_rng(0).normal(size=(2, 200, 32, 32))
    table = stacks(tmp_path, absent, present + 0.1 * lesion, row=15.5, column=15.5, case="{n}")
    study = mt.evaluate(table)
    assert abs(study.reading.previews["", ""].offset) < 0.02
    assert not study.cautions()


def test_regions_at_different_places_may_have_different_surroundings(tmp_path):
    images = 10 * scenes.ct(np.random.default_rng(0), 40, 96) + 4 * disc(96, 48, 72, 8)
    images = np.where(np.hypot(*np.indices((96, 96)) - 48) > 40, -1000, images)
    table = stacks(tmp_path, images, images, row=48, size=8, case="{n}").assign(column=[40, 72])
    study = mt.evaluate(table.assign(image=table["image"][0]), crop=20)
    assert study.signal_checks()["verdict"].tolist() == ["found"] and not study.cautions()


def uptake(rng, count):
    """A ring and a liver in a body, each with an uptake that varies among patients."""
    ring = np.exp(-0.5 * ((np.hypot(*(np.indices((48, 48)).T - (24, 34)).T) - 10) / 2.5) ** 2)
    organs = 400 * ring, 40 * disc(48, 24, 24, 43), 300 * disc(48, 40, 20, 16)
    gains = np.exp(0.3 * rng.normal(size=(count, 3)))
    return rng.poisson(np.tensordot(gains, organs, 1) + 0.5).astype(float)


def restless_organ(rng, count):
    return rng.normal(100, 20, (count, 1, 1)) * scenes.disc(48, 34) + scenes.white(rng, count, 48)


@pytest.mark.parametrize(
    "draw", [uptake, restless_organ, lambda rng, count: scenes.patients(rng, count, 48)]
)
def test_patients_who_differ_by_chance_make_neither_an_offset_nor_a_signal(tmp_path, draw):
    excluded = cautioned = 0
    for seed in range(12):
        absent, present = draw(np.random.default_rng(seed), 80).reshape(2, 40, 48, 48)
        study = mt.evaluate(stacks(tmp_path, absent, present + 0.2, **PLACE))
        excluded += not study.aucs.estimate("", study.measure).covers(0.5)
        cautioned += bool(study.cautions())
    assert excluded <= 3 and cautioned <= 2  # which 5% and 1% would seldom exceed


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_offset_is_the_same_in_any_units(tmp_path, unit):
    def offset(scale):
        absent, present = scans()
        table = stacks(tmp_path, scale * absent, scale * (present + 2), **PLACE)
        return mt.read_table(table).previews["", ""].offset / scale

    assert offset(unit) == pytest.approx(offset(1), rel=1e-4)


def test_the_fluctuations_give_the_variance_of_a_sum_over_the_difference_of_means():
    rng, estimates = np.random.default_rng(0), []
    for _ in range(200):
        means = ClassMeans((2, 2))
        for truth in [0] * 20 + [1] * 10:
            means.add(truth, 50 + rng.normal() + rng.normal(size=(2, 2)))
        estimates.append((means.fluctuations.sum(axis=(1, 2)) ** 2).sum())
    assert np.mean(estimates) == pytest.approx((16 + 4) * (1 / 20 + 1 / 10), rel=0.1)


def test_a_small_organ_whose_level_varies_is_not_a_misplaced_signal(tmp_path):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        organ = rng.normal(0, 4, (2, 50, 1, 1)) * disc(48, 38, 10, 12)
        table = stacks(tmp_path, *(organ + rng.normal(size=organ.shape)), **PLACE)
        assert mt.evaluate(table).signal_checks()["verdict"].tolist() != ["elsewhere"]


def test_lesions_in_the_same_images_get_the_offsets_that_each_would_get_alone():
    rng, means = np.random.default_rng(0), ClassMeans((40, 40))
    for truth in [0, 1] * 10:
        means.add(truth, rng.normal(truth * np.linspace(1, 2, 40), size=(40, 40)))
    seen, shared = np.ones((40, 40), bool), {}
    for column in (8, 30, 8):
        site = (20, column), 20, outside_discs((40, 40), [(20, column, 7)]), seen
        alone = measure_offsets(means, *site, {}).at_lesion
        assert measure_offsets(means, *site, shared).at_lesion == alone
    assert len(shared) == 2
