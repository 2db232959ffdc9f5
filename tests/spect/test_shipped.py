"""The two studies that come with the book."""

import numpy as np
import pytest
from scipy import stats

import mtobs_helpers as mt
from mtobs_helpers import scorecard, spect
from mtobs_helpers.spect.chain import ImagingChain
from mtobs_helpers.spect.study import SHIPPED


@pytest.fixture(scope="module", params=["clinical", "paper"])
def population(request):
    return request.param


@pytest.fixture(scope="module")
def study(population):
    return spect.load_study(population=population)


@pytest.fixture(scope="module")
def chain(study):
    return ImagingChain(
        spect.anatomies(study.parameters, study.seed)[7], study.parameters, study.seed
    )


def test_it_is_the_full_study_of_its_population(study, population):
    assert study.parameters == spect.Parameters.for_population(population)
    assert (study.population, study.seed) == (population, 0)
    assert (len(study.settings("Tc")), len(study.settings("Tl"))) == (77, 56)
    assert study.ensemble("Tl", 20, 0.24).counts.tolist() == [[1080, 1080]] * 6


def test_the_default_is_clinical_and_a_path_outranks_a_population():
    assert spect.load_study().population == "clinical"
    assert spect.load_study(SHIPPED["clinical"], population="paper").population == "clinical"


def test_the_files_are_small_enough_to_ship():
    assert sum(file.stat().st_size for file in SHIPPED.values()) < 45e6


@pytest.mark.parametrize("isotope", spect.ISOTOPES)
def test_images_simulated_again_match(study, chain, isotope):
    scans = [spect.Scan(0, 1, 0), spect.Scan(11, 4, 1), spect.Scan(19, 5, 1)]
    again = mt.apply_channels(chain.images(isotope, scans), mt.square_channels(64)).reshape(
        3, -1, 6
    )
    stored = np.array([study.features(isotope, *setting)[7] for setting in study.settings(isotope)])
    for scan, features in zip(scans, again):
        np.testing.assert_allclose(
            features, stored[:, scan.uptake, scan.defect - 1, scan.truth], atol=0.1
        )


@pytest.mark.parametrize(("defect", "cavity_row"), [(1, 38), (2, 25)])
def test_defects_land_in_the_middle_with_the_anterior_wall_up(chain, defect, cavity_row):
    scans = [spect.Scan(0, defect, truth) for truth in (0, 1)]
    acquired = np.array([chain.acquire("Tc", scan, noise=False) for scan in scans])
    steps = chain.osem("Tc").iterate(*np.moveaxis(acquired, 0, -1))
    volumes = [next(steps) for _ in range(5)][-1]
    absent, present = (chain.short_axis(volumes[..., t], defect)[-1].astype(float) for t in (0, 1))
    assert np.unravel_index((absent - present).argmax(), (64, 64)) == pytest.approx(
        (31.5, 31.5), abs=2
    )
    assert absent[cavity_row, 32] < 0.6 * absent[31, 32]
    assert absent[44:].mean() > 2 * absent[:20].mean()  # the liver is below


def test_channel_1_is_multimodal_overall_and_has_one_hump_within_a_type(study, population):
    e = study.ensemble("Tc", 5, 0.1)
    assert scorecard.valley_depth(e.features[:, 0]) > 0.2
    for cell in range(12):
        values = e.features[e.cell == cell, 0]
        assert scorecard.valley_depth(values) < 0.1
        if population == "clinical":
            assert max(abs(stats.skew(values)), abs(stats.kurtosis(values))) < 1


@pytest.fixture(scope="module")
def optimum(study):
    results = {setting: mt.strategy_aucs(e) for setting, e in study.ensembles("Tc").items()}
    return max(results.items(), key=lambda item: item[1].pooled)


def test_the_grid_reaches_past_the_pooled_optimum(study, population, optimum):
    (iteration, cutoff), _ = optimum
    assert iteration < study.parameters.Tc.iterations[-1]
    assert iteration > 1 or population == "paper"  # there can be no fewer
    assert cutoff in study.parameters.processing.cutoffs[1:-1]


@pytest.mark.parametrize("defect", range(1, 7))
def test_defect_aucs_at_the_best_setting_are_near_table_vi(optimum, population, defect):
    paper = scorecard.published()["li"]["defect_aucs"]["pooled"]
    limit = {"clinical": 0.05, "paper": 0.04}[population]
    assert optimum[1].subensembles[defect] == pytest.approx(paper[defect - 1], abs=limit)
