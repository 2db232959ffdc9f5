"""`evaluate` against closed forms and plain loops, on data that the tests make."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import special

import mtobs_helpers as mt
from mtobs_helpers import examples
from mtobs_helpers.cli import main


def save(ensemble, path):
    table = pd.DataFrame(ensemble.features).add_prefix("ch")
    table = table.assign(truth=ensemble.truth, subensemble=ensemble.subensemble)
    table.assign(case=ensemble.case).to_csv(path, index=False)
    return path


def pooled(evaluation):
    (record,) = evaluation.records()
    return record["pooled"]["value"]


def refitted_scores(features, truth, case):
    """Linear-discriminant scores by the textbook's formula, with each case left out in turn."""
    scores = np.empty(len(truth))
    for label in np.unique(case):
        absent, present = (features[(case != label) & (truth == t)] for t in (0, 1))
        covariance = (np.cov(absent.T) + np.cov(present.T)) / 2
        weights = np.linalg.solve(covariance, present.mean(axis=0) - absent.mean(axis=0))
        middle = (present.mean(axis=0) + absent.mean(axis=0)) / 2
        scores[case == label] = (features[case == label] - middle) @ weights
    return scores


@pytest.mark.parametrize(("observer", "d_prime"), [("ld", 1.04**0.5), ("npw", 2 / 26**0.5)])
def test_only_the_linear_discriminant_prewhitens(tmp_path, observer, d_prime):
    mixture = mt.Mixture(np.zeros((1, 2)), np.ones((1, 2)), np.diag([1.0, 25.0])[None])
    table = save(mixture.sample(4000), tmp_path / "t.csv")
    result = mt.evaluate(table, mt.ReadOptions(observer=observer))
    assert pooled(result) == pytest.approx(special.ndtr(d_prime / 2**0.5), abs=0.02)


def test_internal_noise_of_three_variances_halves_d_prime(tmp_path):
    table = save(mt.ring_mixture([2.0]).sample(4000, rng=1), tmp_path / "t.csv")
    result = mt.evaluate(table, internal_noise=3.0)
    assert pooled(result) == pytest.approx(special.ndtr(1 / 2**0.5), abs=0.02)


@pytest.mark.parametrize("observer", ["npw", "npwe"])
def test_the_eye_filter_gives_its_closed_form(tmp_path, observer):
    signal = 0.7 * examples.blob(33, 2.0)
    for truth in (0, 1):
        images = examples.textured_noise(2000, 33, 1.0, rng=truth) + truth * signal
        np.save(tmp_path / f"{truth}.npy", images)
    np.save(tmp_path / "signal.npy", signal)
    (tmp_path / "t.csv").write_text("truth,image,row,column\n0,0.npy,16,16\n1,1.npy,16,16\n")
    options = mt.ReadOptions(
        channels=str(tmp_path / "signal.npy"),
        layout="stack",
        axes="zyx",
        observer=observer,
        eye_peak=0.15,
    )

    f = np.hypot(*np.meshgrid(*[np.fft.fftfreq(33)] * 2))
    eye = f**1.3 * np.exp(-0.65 * (f / 0.15) ** 2) if observer == "npwe" else 1
    spectrum, power = np.abs(np.fft.fft2(signal)) ** 2 / 33**2, 1 + examples.texture_spectrum(f)
    d_prime = (spectrum * eye**2).sum() / np.sqrt((spectrum * eye**4 * power).sum())
    expected = special.ndtr(d_prime / 2**0.5)
    assert pooled(mt.evaluate(tmp_path / "t.csv", options)) == pytest.approx(expected, abs=0.025)


def test_each_column_of_scores_holds_its_own_template(tmp_path):
    e = mt.ring_mixture([1, 2]).sample(15)
    scores = mt.evaluate(save(e, tmp_path / "t.csv")).scores()
    single = refitted_scores(e.features, e.truth, e.case)
    multi = [refitted_scores(p.features, p.truth, p.case) for p in e.split().values()]
    np.testing.assert_allclose(scores["single_score"], single, atol=1e-9)
    np.testing.assert_allclose(scores["multi_score"], np.concatenate(multi), atol=1e-9)
    assert scores["row"].tolist() == list(range(2, 62))


def test_images_go_from_a_table_to_a_report(tmp_path, capsys):
    table = examples.write_example_study(tmp_path / "study", images=20)
    options = ["--channels", "laguerre-gauss", "--channel-count", "3", "--json"]
    assert main(["evaluate", str(table), *options, "--report", str(tmp_path / "out")]) == 0
    records = json.loads(capsys.readouterr().out)
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    saved = pd.read_csv(tmp_path / "out" / "scores.csv")

    truth, case = np.repeat([0, 1], 20), np.tile(np.arange(20), 2)
    for record, dose in zip(records, ("full", "half"), strict=True):
        scores = []
        for name, centre, size in (("small", (20, 20), 6), ("large", (42, 40), 12)):
            files = [table.with_name(f"{dose}-{kind}.npy") for kind in ("absent", name)]
            channels = mt.laguerre_gauss_channels(64, width=1.5 * size, count=3, centre=centre)
            features = np.tensordot(
                np.concatenate([*map(np.load, files)]), channels.T, ([2, 1], [0, 1])
            )
            scores.append(refitted_scores(features, truth, case).reshape(2, 20))
        absent, present = np.concatenate(scores, axis=1)
        expected = np.mean(present[:, None] > absent)
        assert record["pooled"]["value"] == pytest.approx(expected, abs=2e-3)
        rows = saved[saved["condition"] == f"{dose} dose"]
        assert mt.auc(rows["multi_score"], rows["truth"]).value == pytest.approx(expected, abs=2e-3)
        assert f"{record['pooled']['value']:.3f}" in page
