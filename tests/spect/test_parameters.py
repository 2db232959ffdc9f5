"""Changing the parameters, and the counts that follow from the dose."""

from dataclasses import replace

import numpy as np
import pytest

from mtobs_helpers.spect import ORGANS, Parameters, Scan, anatomies, load_study, read_parameters
from mtobs_helpers.spect.chain import ImagingChain
from mtobs_helpers.spect.geometry import Orbit, path_projector
from mtobs_helpers.spect.phantom import Torso
from mtobs_helpers.spect.population import reference_anatomy

BOOK = Parameters()
COARSE = BOOK.updated({"camera": {"views": 8, "bin_size": 1.2, "slices": 20}})


def test_a_file_changes_only_what_it_names(tmp_path):
    (tmp_path / "p.toml").write_text("[Tc]\ncounts = 5e4\nuptake.liver = 0.5\n")
    before, after = BOOK.table(), read_parameters(tmp_path / "p.toml").table()
    assert set(before["source"]) == {"paper", "literature", "assumed", "derived", "calibrated"}
    assert all(name.startswith("Tc.dose.") for name in before.index.difference(after.index))
    changed = before.loc[after.index, "value"] != after["value"]
    assert list(after.index[changed]) == ["Tc.counts", "Tc.uptake"]
    assert after.loc["Tc.counts", "source"] == "assumed"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_may_be_in_any_usual_encoding(tmp_path, encoding):
    (tmp_path / "p.toml").write_text("Tc.counts = 5e4  # 20 µCi/kg", encoding)
    assert read_parameters(tmp_path / "p.toml").Tc.counts == 5e4


def test_at_most_three_numbers_are_calibrated():
    assert (BOOK.table()["source"] == "calibrated").sum() <= 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[Tc]\ncount = 5", "Tc.count: no such parameter"),
        ("[camera]\nviews = -1", "camera.views"),
        ("[Tl]\ncounts = nan", "Tl.counts"),
        ("[processing]\ncutoffs = []", "processing.cutoffs"),
        ("[phantom]\nendocardium = [4, 7]", "must exceed"),
        ("counts 5", "p.toml"),
        ("Tc = 5", "Tc: "),
        ("Tc.dose = 185", "Tc.dose: "),
        ("Tc.dose.myocardial_share = 1.5", "Tc.dose.myocardial_share"),
        ("Tc.dose.activity = 185\nTc.counts = 5000", "set Tc.counts or Tc.dose, not both"),
        ("camera.collimator_slope = 0", "for an ideal collimator, set Tc.counts"),
    ],
)
def test_bad_parameters_are_named(tmp_path, text, message):
    (tmp_path / "p.toml").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_parameters(tmp_path / "p.toml")


def test_counts_follow_from_the_papers_activities():
    assert BOOK.Tc.counts == pytest.approx(10 * 37 * 0.015 * 0.89 * 91 * 0.255 * 1200, rel=0.01)
    in_heart = [i.dose.activity * i.dose.myocardial_share for i in (BOOK.Tc, BOOK.Tl)]
    assert in_heart[0] / in_heart[1] == pytest.approx(1.97, abs=0.005)


@pytest.mark.parametrize(
    ("change", "ratios"),
    [
        ({"Tc": {"dose": {"activity": 185}}}, [0.5, 1]),
        ({"Tl": {"dose": {"minutes": 40}}}, [1, 2]),
        ({"camera": {"collimator_slope": 1.5 * 0.0476}}, [2.25, 2.25]),
        ({"camera": {"intrinsic_fwhm": 0.8, "views": 30}}, [1, 1]),
    ],
)
def test_counts_move_with_the_dose_and_the_collimator(change, ratios):
    new = BOOK.updated(change)
    found = [new.Tc.counts / BOOK.Tc.counts, new.Tl.counts / BOOK.Tl.counts]
    assert found == pytest.approx(ratios, rel=1e-4)
    assert BOOK.updated(new.model_dump()) == new


def test_counts_that_were_set_stay_until_a_dose_is_given():
    fixed = BOOK.updated({"Tc": {"counts": 5000}})
    assert fixed.updated({"camera": {"collimator_slope": 0.07}}).Tc.counts == 5000
    assert BOOK.updated(fixed.model_dump()) == fixed
    with pytest.raises(ValueError, match="not both"):
        BOOK.updated({"Tc": BOOK.Tc.model_copy(update={"counts": 5000.0})})
    assert fixed.updated({"Tc": {"dose": {"activity": 370}}}) == BOOK


@pytest.mark.parametrize("name", ["Tc", "Tl"])
def test_the_escaping_share_is_that_of_the_reference_patient(name):
    torso, isotope = Torso(reference_anatomy(BOOK), BOOK.phantom), BOOK.isotope(name)
    grid = torso.grid(BOOK.camera.bin_size, BOOK.camera.slices)
    sources = torso.sources(grid, BOOK.defects[:1])
    paths = path_projector(grid, sources.density, Orbit.contouring(grid, BOOK.camera), BOOK.camera)
    wall = sources.shares[..., :1]
    seen = paths.primary(isotope.attenuation).project(wall).sum(dtype=float) / BOOK.camera.views
    assert seen / wall.sum() == pytest.approx(isotope.dose.escaping, rel=0.02)


def test_less_of_one_tracer_gives_less_crosstalk_in_the_others_window():
    def totals(parameters):
        chain = ImagingChain(anatomies(parameters)[0], parameters)
        return np.array(
            [np.sum(chain.mean_counts(n, Scan(0, 1, 0)), axis=(1, 2, 3)) for n in ("Tc", "Tl")]
        )

    half = COARSE.updated({"Tc": {"dose": {"activity": 185}}})
    expected = [[0.5, 0.5, 1], [1, 1, 0.5]]  # unscattered, scatter and crosstalk
    np.testing.assert_allclose(totals(half) / totals(COARSE), expected, rtol=1e-3)


def test_twins_share_their_uneven_wall_and_a_defect_takes_its_share_of_it():
    chain = ImagingChain(anatomies(COARSE)[1], COARSE)
    shares = chain.sources.shares.astype(float)
    absent, present, other = (
        shares @ chain.concentrations("Tc", Scan(draw, 3, truth))
        for draw, truth in ((0, 0), (0, 1), (1, 0))
    )
    patch, whole = shares[..., len(ORGANS) + 2], shares[..., 0] > 0.99
    np.testing.assert_allclose(absent[patch == 0], present[patch == 0], atol=1e-6)
    inside = (patch > 0.99) & whole
    assert 1 - present[inside].sum() / absent[inside].sum() == pytest.approx(0.25, abs=0.02)
    assert absent[whole].std() / absent[whole].mean() > COARSE.phantom.unevenness / 2
    assert np.corrcoef(absent[whole], other[whole])[0, 1] < 0.9


def test_a_centring_error_moves_the_crop():
    fine = COARSE.updated({"processing": {"crop": 16}, "Tc": {"iterations": [2]}})
    centred = replace(anatomies(fine)[0], azimuth=0, crop_x=0, crop_y=0, crop_z=0)
    first, second = (
        ImagingChain(anatomy, fine).images("Tc", [Scan(0, 1, 0)])[0, 0, -1].astype(int)
        for anatomy in (centred, replace(centred, crop_x=1.2))
    )
    np.testing.assert_allclose(second[:, :-1], first[:, 1:], atol=1)


@pytest.mark.parametrize(("shared", "distinct"), [(True, 14), (False, 24)])
def test_only_a_cases_absent_images_share_their_noise(shared, distinct):
    changes = {"camera": {"one_healthy_scan": shared}, "Tc": {"iterations": [1]}}
    chain = ImagingChain(anatomies(COARSE)[0], COARSE.updated(changes))
    scans = [Scan(draw, defect + 1, truth) for draw, defect, truth in np.ndindex(2, 6, 2)]
    assert len({chain.acquire("Tc", scan)[0].tobytes() for scan in scans}) == distinct
    together = chain.images("Tc", scans)
    assert len({image.tobytes() for image in together}) == 24
    for row in (4, 19, 22):
        counts, crosstalk = (part[..., None] for part in chain.acquire("Tc", scans[row]))
        volume = next(chain.osem("Tc").iterate(counts, crosstalk))[..., 0]
        alone = chain.short_axis(volume, scans[row].defect)
        np.testing.assert_allclose(together[row, 0].astype(int), alone, atol=1)


def test_the_clinical_population_is_the_default():
    assert Parameters.for_population("clinical") == Parameters()


def test_the_papers_hearts_differ_only_in_size():
    patients = anatomies(Parameters.for_population("paper"))
    shapes = {(a.wall_scale, a.length_scale, a.azimuth, a.tilt, a.crop_x) for a in patients}
    assert (len(patients), len(shapes), len({a.heart_scale for a in patients})) == (54, 1, 3)


def test_a_physics_file_changes_the_population_that_is_named(tmp_path):
    (tmp_path / "physics.toml").write_text("phantom.motion_blur = 0.1")
    phantom = read_parameters(tmp_path / "physics.toml", population="paper").phantom
    assert (phantom.motion_blur, phantom.unevenness) == (0.1, 0)


@pytest.mark.parametrize("call", [Parameters.for_population, load_study])
def test_an_unknown_population_is_refused(call):
    with pytest.raises(ValueError, match=r"population must be one of \['clinical', 'paper'\]"):
        call(population="Paper")


@pytest.mark.parametrize(
    ("population", "calibrated"),
    [
        ("clinical", {"unevenness", "liver_gap"}),
        ("paper", {"heart_scales", "liver_gap", "minutes"}),
    ],
)
def test_the_table_says_what_was_calibrated_in_each_population(population, calibrated):
    table = Parameters.for_population(population).table()
    assert {
        name.split(".")[-1] for name in table.query("source == 'calibrated'").index
    } == calibrated
