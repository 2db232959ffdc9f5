"""The non-prewhitening observers, against dot products and closed forms."""

import numpy as np
import pandas as pd
import pytest
from study_files import auc_of, disc, pair_count, pooled, stacks

import mtobs_helpers as mt
from mtobs_helpers import examples


def images(signal, count=40, texture=1.0):
    noise = examples.textured_noise(2 * count, len(signal), texture)
    return 100 + noise[:count], 100 + noise[count:] + signal


def product_auc(classes, template):
    return pair_count(*(np.tensordot(each, template, 2) for each in classes))


@pytest.mark.usefixtures("unlevelled")
def test_npw_is_the_dot_product_with_a_disc_of_the_stated_size(tmp_path):
    signal = disc(32, 12.25, 19.5, 7)
    classes = images(signal)
    table = stacks(tmp_path, *classes, row=12.25, column=19.5, size=7)
    study = mt.evaluate(table, observer="npw")
    assert pooled(study) == pytest.approx(product_auc(classes, signal), abs=1e-3)
    read = mt.strategy_aucs(mt.read_ensemble(table, observer="npw"))
    assert read.pooled == pytest.approx(pooled(study), rel=1e-14)  # summed in another order
    assert study.records()[0]["fully_trained"] is None
    assert "learns nothing" in study.answer()[-1]


@pytest.mark.parametrize("where", ["in place", "in the middle", "odd patch", "even patch"])
@pytest.mark.usefixtures("unlevelled")
def test_a_signal_file_is_laid_on_the_stated_centre(tmp_path, where):
    signal = examples.blob(32, 1.5, (10, 21))
    stored = {
        "in place": signal,
        "in the middle": 7 + examples.blob(32, 1.5),
        "odd patch": examples.blob(15, 1.5),
        "even patch": examples.blob(16, 1.5, (8, 8)),
    }
    np.save(tmp_path / "signal.npy", stored[where])
    classes = images(signal)
    table = stacks(tmp_path, *classes, row=10, column=21)
    e = mt.read_ensemble(table, observer="npw", signal=tmp_path / "signal.npy")
    expected = np.tensordot(np.concatenate(classes), signal, 2)
    np.testing.assert_allclose(e.features[:, 0], expected, atol=0.05)


@pytest.mark.usefixtures("unlevelled")
def test_each_lesion_takes_its_own_part_of_a_signal_file(tmp_path):
    centres = [(8, 8), (22, 24)]
    signals = [examples.blob(32, 1.5, centre) for centre in centres]
    np.save(tmp_path / "signal.npy", sum(signals))
    classes = images(sum(signals))
    table = stacks(tmp_path, *classes)
    rows = [table.assign(subensemble=k, row=y, column=x) for k, (y, x) in enumerate(centres)]
    study = mt.evaluate(pd.concat(rows), observer="npw", signal=tmp_path / "signal.npy")
    found = [auc.value for auc in study.sweep.results[""].subensembles.values()]
    np.testing.assert_allclose(found, [product_auc(classes, each) for each in signals], atol=2e-3)


@pytest.mark.parametrize("observer", ["npw", "npwe"])
@pytest.mark.parametrize("given_as", ["signal", "channels"])
@pytest.mark.usefixtures("unlevelled")
def test_closed_forms_in_textured_noise(tmp_path, observer, given_as):
    signal = 0.7 * examples.blob(33, 2.0)
    np.save(tmp_path / "signal.npy", signal)
    table = stacks(tmp_path, *images(signal, 1000), row=16, column=16)
    study = mt.evaluate(
        table, observer=observer, eye_peak=0.15, **{given_as: tmp_path / "signal.npy"}
    )

    f = np.hypot(*np.meshgrid(*[np.fft.fftfreq(33)] * 2))
    eye = f**1.3 * np.exp(-0.65 * (f / 0.15) ** 2) if observer == "npwe" else 1
    spectrum, power = np.abs(np.fft.fft2(signal)) ** 2 / 33**2, 1 + examples.texture_spectrum(f)
    d_prime = (spectrum * eye**2).sum() / np.sqrt((spectrum * eye**4 * power).sum())
    assert pooled(study) == pytest.approx(auc_of(d_prime), abs=0.03)
    template = np.fft.ifft2(np.fft.fft2(signal) * eye**2).real
    assert pooled(study) == pytest.approx(product_auc(images(signal, 1000), template), abs=1e-5)


def test_internal_noise_is_averaged_over_whatever_the_seed(tmp_path):
    signal = 0.4 * disc(16, 8, 8, 6)
    table = stacks(tmp_path, *images(signal, 1500, texture=0), row=8, column=8, size=6)
    first, second = (mt.evaluate(table, observer="npw", internal_noise=3, seed=k) for k in (0, 1))
    assert pooled(first) == pooled(second)
    assert pooled(first) == pytest.approx(auc_of(np.linalg.norm(signal) / 2), abs=0.02)


@pytest.mark.usefixtures("unlevelled")
def test_a_dark_signal_is_not_flipped_but_asked_about(tmp_path):
    signal = -1.5 * disc(32, 12, 20, 7)
    classes = images(signal)
    table = stacks(tmp_path, *classes, row=12, column=20, size=7)
    with pytest.raises(ValueError, match="seems to be dark; give --signal dark"):
        mt.evaluate(table, observer="npw")
    expected = product_auc(classes, signal)
    assert pooled(mt.evaluate(table, observer="npw", signal="dark")) == pytest.approx(expected)
    assert pooled(mt.evaluate(table.assign(signal=["", "Dark"]), observer="npw")) == pytest.approx(
        expected
    )
    assert pooled(mt.evaluate(table, observer="npw", signal="bright")) == pytest.approx(
        1 - expected
    )


def test_what_is_no_known_signal_is_refused(tmp_path):
    table = stacks(tmp_path, *images(np.zeros((32, 32)), 5), row=8, column=8)
    files = {
        "whole object": 1000 * disc(32, 15.5, 15.5, 28) + disc(32, 8, 8, 3),
        r"no signal at \(8, 8\)": disc(32, 24, 24, 4),
        "is blank": np.zeros((9, 9)),
    }
    for message, values in files.items():
        np.save(tmp_path / "signal.npy", values)
        with pytest.raises(ValueError, match=message):
            mt.read_table(table, observer="npw", signal=tmp_path / "signal.npy")
    with pytest.raises(ValueError, match="column 'size', or an image of it with --signal"):
        mt.read_table(table, observer="npwe")
