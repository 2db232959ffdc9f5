import importlib
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from scipy import ndimage

from mtobs_helpers import spect
from mtobs_helpers.spect.acquisition import acquisitions
from mtobs_helpers.spect.chain import ImagingChain
from mtobs_helpers.spect.folder import method_images
from mtobs_helpers.spect.methods import checked_methods, run_methods, short_axis_image
from mtobs_helpers.spect.reconstruction import Osem
from mtobs_helpers.spect.simulation import simulate
from mtobs_helpers.spect.user_code import fingerprint

COARSE = spect.Parameters().updated(
    {
        "camera": {"views": 8, "bin_size": 1.6, "slices": 14},
        "processing": {"subsets": 2, "cutoffs": [0.2, 0.4], "crop": 16},
        "Tc": {"iterations": [1, 2]},
        "Tl": {"iterations": [1]},
    }
)
SCANS = [spect.Scan(uptake, defect, 1) for uptake in range(3) for defect in range(1, 7)]


@pytest.fixture(scope="module", autouse=True)
def chains():
    """Set each anatomy up once, since that is most of what a run as small as these costs."""
    made = {}

    def chain(anatomy, parameters, seed=0):
        if (anatomy, parameters, seed) not in made:
            made[anatomy, parameters, seed] = ImagingChain(anatomy, parameters, seed)
        return made[anatomy, parameters, seed]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mtobs_helpers.spect.tasks.ImagingChain", chain)
        yield chain


@pytest.fixture
def chain(chains):
    return chains(spect.anatomies(COARSE)[0], COARSE)


@pytest.fixture
def acquisition(chain):
    return list(acquisitions(chain, "Tl", SCANS[:3]))[2]


def run(folder, methods=None, **options):
    small = {"anatomy_count": 1, "uptakes": 2, "workers": 1, "isotopes": "Tc", "grid": False}
    return simulate(folder, COARSE, methods=methods, **small | options)


def default(acquisition):
    return acquisition.butterworth(acquisition.osem(2), 0.2)


def smooth(width):
    return lambda acquisition: ndimage.gaussian_filter(acquisition.osem(2), width)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    run(folder, {"mine": default})
    return folder


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_function_that_repeats_the_default_reproduces_it(tmp_path):
    methods = {"same": default, "Tl": lambda a: 7 * a.butterworth(a.osem(1), [0.2, 0.4])[1]}
    study = run(tmp_path, methods, isotopes=spect.ISOTOPES, grid=True, keep_images=True)
    grid = xr.load_dataset(tmp_path / "anatomy-00.nc", engine="h5netcdf")
    for isotope, name, setting in (("Tc", "same", (2, 0.2)), ("Tl", "Tl", (1, 0.4))):
        ours = grid[f"{isotope}_images"].sel({f"{isotope}_iteration": setting[0]})
        change = method_images(tmp_path, isotope, name).astype(int) - ours.sel(cutoff=setting[1])
        healthy = change.sel(truth=0)
        assert abs(healthy).max() <= 1 and (healthy != 0).mean() < 0.003
        # The study's own settings also know the defect's trace in the crosstalk.
        assert 0 < abs(change.sel(truth=1)).mean() < 1
        mine, built_in = study.ensemble(isotope, method=name), study.ensemble(isotope, *setting)
        absent = mine.truth == 0
        np.testing.assert_allclose(
            mine.features[absent], built_in.features[absent], atol=0.01 * mine.features.std()
        )
        for labels in ("case", "truth", "subensemble"):
            np.testing.assert_array_equal(getattr(mine, labels), getattr(built_in, labels))


def test_the_projector_is_the_chains_and_has_its_adjoint(chain, acquisition):
    rng = np.random.default_rng(0)
    volume, planes = rng.random(acquisition.shape), rng.random(acquisition.counts.shape)
    projected = acquisition.project(volume)
    batch = chain.osem("Tl").projector.project(volume.T[chain.grid.inside][..., None])
    np.testing.assert_allclose(projected, batch[..., 0].swapaxes(1, 2), rtol=1e-4, atol=1e-6)
    back = acquisition.backproject(planes)
    assert np.vdot(projected, planes) == pytest.approx(np.vdot(volume, back), rel=1e-5)
    np.testing.assert_array_equal(acquisition.project(volume, [5, 2]), projected[[5, 2]])
    np.testing.assert_array_equal(back > 0, acquisition.body)


def test_the_geometry_says_where_a_point_is_seen_and_how_much_of_it(acquisition):
    z, y, x = acquisition.coordinates
    place = (4, len(y) // 2 + 2, len(x) // 2 - 4)
    point = np.zeros(acquisition.shape)
    point[place] = 1
    planes, angles = acquisition.project(point), acquisition.angles
    bins = (np.arange(planes.shape[2]) - (planes.shape[2] - 1) / 2) * acquisition.voxel
    seen = planes.sum(axis=1) @ bins / planes.sum(axis=(1, 2))
    expected = x[place[2]] * np.cos(angles) - y[place[1]] * np.sin(angles)
    np.testing.assert_allclose(seen, expected, atol=1e-3)
    assert (planes.sum(axis=2).argmax(axis=1) == 4).all() and len(z) == planes.shape[1]
    ahead = acquisition.attenuation[4, place[1] :, place[2]]
    path = acquisition.voxel * (ahead.sum() - ahead[0] / 2)
    front = np.argmin(np.abs(angles))
    assert -np.log(planes[front].sum()) == pytest.approx(path, rel=0.1)


def test_os_em_written_with_the_projector_is_ours(acquisition):
    subsets = [slice(first, None, 2) for first in range(2)]
    ones = np.ones(acquisition.counts.shape)
    volume = acquisition.body * acquisition.counts.sum() / acquisition.backproject(ones).sum()
    for views in 3 * subsets:
        mean = acquisition.project(volume, views) + acquisition.scatter(volume, views)
        ratio = acquisition.counts[views] / (mean + acquisition.crosstalk[views] + 1e-12)
        weight = acquisition.backproject(ones[views], views)
        volume = volume * acquisition.backproject(ratio, views) / (weight + 1e-12)
    np.testing.assert_allclose(volume, acquisition.osem(3), rtol=1e-3, atol=1e-6)
    alone = acquisition.osem(6, acquisition.counts)  # the scatter is not updated in 4 and 6
    np.testing.assert_allclose(alone, acquisition.osem(6), rtol=1e-3, atol=1e-6)
    assert acquisition.osem(3, 2 * acquisition.counts).sum() > 2 * volume.sum()


def test_sixteen_scans_share_one_reconstruction_in_any_order(chain, monkeypatch):
    alone = {n: next(acquisitions(chain, "Tc", SCANS[-1:])).osem(n) for n in (1, 2, 4)}
    iterate, steps = Osem.iterate, []

    def counted(*arguments, **keywords):
        for volumes in iterate(*arguments, **keywords):
            steps.append(1)
            yield volumes

    monkeypatch.setattr(Osem, "iterate", counted)
    for each in acquisitions(chain, "Tc", SCANS):
        each.osem(2)[:] = 0  # the caller's own copy
        volumes = {n: each.osem(n) for n in (2, 4, 1)}
    assert len(steps) == 2 * (4 + 1)
    np.testing.assert_equal(volumes, alone)


def test_a_lower_dose_leaves_poisson_counts(chain):
    noisy, mean = (
        np.array([each.at_dose(0.25).counts for each in acquisitions(chain, "Tc", SCANS, noise)])
        for noise in (True, False)
    )
    full = next(acquisitions(chain, "Tc", SCANS, noise=False))
    np.testing.assert_allclose(mean[0], full.counts / 4)
    np.testing.assert_allclose(full.at_dose(0.5).at_dose(0.5).crosstalk, full.crosstalk / 4)
    errors = (noisy - mean)[mean > 2] / np.sqrt(mean[mean > 2])
    assert abs(errors.mean()) < 4 / np.sqrt(errors.size)
    assert errors.var() == pytest.approx(1, abs=4 * np.sqrt(2.5 / errors.size))
    np.testing.assert_allclose(full.at_dose(0.25).osem(2), full.osem(2) / 4, rtol=1e-4, atol=1e-9)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: a.osem(0), "iterations"),
        (lambda a: a.osem(1, a.counts - 1), "negative"),
        (lambda a: a.at_dose(25), "at most 1"),
        (lambda a: a.project(a.osem(1).T), r"shape \(z, y, x\)"),
        (lambda a: a.backproject(a.counts, [0]), r"shape \(views, z, bins\)"),
        (lambda a: a.butterworth(a.osem(1), 0), "cutoff must be positive"),
    ],
)
def test_an_acquisition_refuses_bad_arguments(acquisition, call, message):
    with pytest.raises(ValueError, match=message):
        call(acquisition)


def test_a_trial_shows_the_image_that_a_run_would(tmp_path, chain):
    def noisy(acquisition):
        return default(acquisition.at_dose(0.5)) * acquisition.rng.uniform(
            0.5, 1, acquisition.shape
        )

    run(tmp_path, {"a/../b": noisy, "A/../B": noisy}, keep_images=True)
    volume = noisy(next(acquisitions(chain, "Tc", [spect.Scan(1, 4, 0)])))
    for name in ("a/../b", "A/../B"):
        stored = method_images(tmp_path, "Tc", name).sel(anatomy=0, uptake=1, defect=4, truth=0)
        np.testing.assert_array_equal(short_axis_image(chain, volume, 4), stored)


def test_later_calls_add_only_what_is_missing(tmp_path, monkeypatch):
    options = {"anatomy_count": 2, "isotopes": spect.ISOTOPES, "grid": True}
    whole = run(tmp_path / "whole", {"mine": default}, **options)
    images, made = ImagingChain.images, []

    def counted(chain, isotope, scans):
        made.append((chain.anatomy.number, isotope))
        return images(chain, isotope, scans)

    monkeypatch.setattr(ImagingChain, "images", counted)
    run(tmp_path / "steps", grid=True, isotopes="Tl", anatomy_count=2)
    half = run(tmp_path / "steps", {"mine": default}, grid=True)
    assert len(half.ensemble("Tl", 1, 0.2)) == len(half.labels()) == 48
    with pytest.raises(ValueError, match=r"1 of the study's 2 anatomies.*having"):
        half.ensemble("Tc", method="mine")
    with pytest.raises(ValueError, match="'mine' has Tl results for 0 of"):
        half.having("Tl", "mine")
    first = half.having("Tc", "mine")
    assert len(first.ensemble("Tc", method="mine")) == len(first.ensemble("Tl", 1, 0.2)) == 24
    steps = run(tmp_path / "steps", {"mine": default}, **options)
    assert sorted(made) == [(0, "Tc"), (0, "Tl"), (1, "Tc"), (1, "Tl")]
    xr.testing.assert_identical(steps.dataset, whole.dataset)
    assert run(tmp_path / "steps", grid=True).methods == ["mine"]


def test_a_method_joins_a_run_of_format_1_on_its_patients_and_noise(tmp_path):
    old = Path(__file__).parent / "format-1"
    shutil.copytree(old / "stopped", tmp_path, dirs_exist_ok=True)
    kept = {path: path.read_bytes() for path in tmp_path.glob("anatomy-*.nc")}
    iteration, cutoff = spect.load_study(tmp_path).settings("Tc")[-1]
    methods = {"same": lambda a: a.butterworth(a.osem(iteration), cutoff)}
    options = {"anatomy_count": 2, "uptakes": 2, "seed": 3, "workers": 1, "isotopes": "Tc"}
    parameters = spect.read_parameters(old / "physics.toml")
    study = simulate(tmp_path, parameters, methods=methods, **options)
    stored = spect.load_study(old / "stopped").features("Tc", iteration, cutoff)
    np.testing.assert_allclose(
        study.features("Tc", method="same")[..., 0, :], stored[..., 0, :], atol=0.01 * stored.std()
    )
    np.testing.assert_array_equal(study.features("Tc", iteration, cutoff), stored)
    assert kept == {path: path.read_bytes() for path in kept}


def test_a_changed_function_is_refused_until_its_folder_is_deleted(tmp_path):
    old = run(tmp_path, {"mine": smooth(1.0)}).features("Tc", method="mine")
    before = files(tmp_path)
    for options in ({}, {"anatomy_count": 2}, {"isotopes": "Tl"}):
        with pytest.raises(ValueError, match=r"'mine' no longer gives.*delete .*mine-"):
            run(tmp_path, {"mine": smooth(1.002)}, **options)
    assert files(tmp_path) == before
    shutil.rmtree(tmp_path / "methods")
    with pytest.raises(ValueError, match="method 'mine' whose own files are gone"):
        run(tmp_path, {"other": default})
    assert (run(tmp_path, {"mine": smooth(2)}).features("Tc", method="mine") != old).any()


def test_a_change_in_a_file_that_it_reads_is_noticed(tmp_path):
    weights = tmp_path / "weights.npy"
    methods = {"mine": lambda a: ndimage.gaussian_filter(a.osem(2), np.load(weights))}
    np.save(weights, [1, 1, 1])
    run(tmp_path / "run", methods)
    np.save(weights, [1, 1, 2])
    with pytest.raises(ValueError, match="no longer gives"):
        run(tmp_path / "run", methods)


def test_other_noise_in_a_scan_is_not_blamed_on_the_method(tmp_path, finished, monkeypatch):
    shutil.copytree(finished, tmp_path, dirs_exist_ok=True)
    acquire = ImagingChain.acquire

    def elsewhere(chain, isotope, scan, noise):
        return acquire(chain, isotope, scan, noise and scan.truth not in moved)

    monkeypatch.setattr(ImagingChain, "acquire", elsewhere)
    moved = {0}
    assert run(tmp_path, {"mine": default}).methods == ["mine"]
    moved = {0, 1}
    with pytest.raises(ValueError, match="does not repeat the counts"):
        run(tmp_path, {"mine": default})


def test_an_edit_that_changes_one_late_scan_is_noticed(tmp_path, chains):
    second = chains(spect.anatomies(COARSE)[1], COARSE)
    marked = next(acquisitions(second, "Tc", [spect.Scan(1, 6, 1)])).counts
    run(tmp_path, {"mine": default}, anatomy_count=2)
    with pytest.raises(ValueError, match="stored for anatomy 1"):
        run(
            tmp_path,
            {"mine": lambda a: a.osem(1) if np.array_equal(a.counts, marked) else default(a)},
        )


def test_a_mended_function_keeps_its_results_and_is_checked_once(tmp_path, chain, capsys):
    shape = chain.grid.shape[::-1]

    def mended(acquisition):
        print("called")
        return default(acquisition)

    with pytest.raises(ValueError, match=r"of anatomy 1 with ZeroDivisionError.*are kept"):
        run(tmp_path, {"mine": lambda a: default(a) * (1 / (a.shape == shape))}, anatomy_count=2)
    assert len(list(tmp_path.glob("methods/*/*.nc"))) == 1
    for calls in (4 + 14 + 14, 4):
        run(tmp_path, {"mine": mended}, anatomy_count=2)
        assert capsys.readouterr().out.count("called") == calls


def overwrite(acquisition):
    acquisition.counts[0] = 0


def assign(acquisition):
    acquisition.counts = acquisition.counts / 2


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (overwrite, r"work on a \.copy\(\)"),
        (assign, r"work on a \.copy\(\)"),
        (lambda a: None, "returned no usable volume.*None"),
        (lambda a: a.osem(1).T, r"expected the shape \(z, y, x\)"),
        (lambda a: np.where(a.body, a.osem(1), np.nan), r"volume\[0, 0, 0\] is nan"),
        (lambda a: 1j * a.osem(1), "complex"),
        (lambda a: 0 * a.osem(1), "no positive voxel"),
        (lambda: 0, "TypeError"),
        (np.zeros(3), "must be a function"),
    ],
)
def test_a_faulty_method_is_named_and_harms_nothing(finished, function, message):
    before = files(finished)
    with pytest.raises(ValueError, match=f"method 'bad' .*{message}"):
        run(finished, {"bad": function})
    assert files(finished) == before


def test_a_method_that_breaks_the_lock_does_not_reach_the_next(chain):
    def vandal(acquisition):
        acquisition.counts.flags.writeable = True
        acquisition.counts[:] = 0
        return default(acquisition)

    def reader(acquisition):
        return acquisition.backproject(acquisition.counts)

    methods = checked_methods({"before": reader, "vandal": vandal, "after": reader, "a": default})
    results = run_methods(chain, "Tc", SCANS[:2], methods)
    xr.testing.assert_equal(results["before"], results["after"])
    xr.testing.assert_equal(results["vandal"], results["a"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": default}, "must be of type Mapping"),
        ({"methods": {3: default}}, "name must be a line of text"),
        ({"methods": {}}, "nothing to simulate"),
        ({"methods": {"a": default}, "isotopes": "tc"}, "isotopes must be"),
        ({"methods": {"a": lambda a, lock=threading.Lock(): 0}, "workers": 2}, "workers=1"),  # noqa: B008
    ],
)
def test_bad_options_are_refused_before_any_file_is_written(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        run(tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_a_study_says_what_it_lacks(tmp_path, finished):
    study = spect.load_study(shutil.copytree(finished, tmp_path, dirs_exist_ok=True))
    with pytest.raises(ValueError, match=r"no method 'yours'; choose from \['mine'\]"):
        study.ensemble("Tc", method="yours")
    with pytest.raises(ValueError, match="leave out iteration and cutoff"):
        study.ensemble("Tc", 2, 0.2, method="mine")
    with pytest.raises(ValueError, match="grid of iterations and cutoffs has Tc results for 0"):
        study.ensemble("Tc", 2, 0.2)
    with pytest.raises(ValueError, match="keep_images=True"):
        method_images(tmp_path, "Tc", "mine")
    shutil.copytree(next(tmp_path.glob("methods/*")), tmp_path / "methods" / "backup")
    with pytest.raises(ValueError, match="copied or renamed"):
        run(tmp_path, {"mine": default})


NOTEBOOK = """
import functools
import numpy as np
WIDTHS = {"a", "b", "c", "d"}
class Model:
    weights = np.arange(3.0)
    @property
    def gain(self): return 2
    @staticmethod
    def shift(): return 5
@functools.cache
def helper(n): return n and helper(n - 1) + 7
def method(a, model=Model()): return [helper(k) * model.gain for k in WIDTHS if k in {"x", "y"}]
"""


def defined(source, file="cell"):
    namespace = {"__name__": "__main__"}
    exec(compile(source, file, "exec"), namespace)
    return namespace["method"]


def test_a_fingerprint_follows_the_code_and_not_the_process():
    original = fingerprint(defined(NOTEBOOK))
    assert fingerprint(defined("# a comment\n\n" + NOTEBOOK, "another cell")) == original
    assert fingerprint(defined(NOTEBOOK + "gain = 'not the attribute of that name'")) == original
    for old, new in (
        ("3.0", "4.0"),
        ("n 2", "n 3"),
        ("n 5", "n 6"),
        ("+ 7", "- 7"),
        ('"d"', '"e"'),
    ):
        assert fingerprint(defined(NOTEBOOK.replace(old, new))) != original
    script = (
        NOTEBOOK + "import runpy, sys; print(runpy.run_path(sys.argv[1])['fingerprint'](method))"
    )
    module = sys.modules[fingerprint.__module__].__file__
    assert (
        subprocess.check_output([sys.executable, "-c", script, module], text=True)
        == original + "\n"
    )


def test_workers_run_the_users_module_as_it_stands_in_memory(tmp_path, monkeypatch):
    source = "ITERATIONS = 1\ndef reconstruct(a):\n    return a.osem(ITERATIONS)\n"
    (tmp_path / "my_recon.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("my_recon")
    module.ITERATIONS = 2
    methods = {"module": module.reconstruct, "lambda": lambda a: module.reconstruct(a)}
    there = run(tmp_path / "there", methods, anatomy_count=2, workers=2)
    here = run(tmp_path / "here", dict.fromkeys(methods, lambda a: a.osem(2)), anatomy_count=2)
    del sys.modules["my_recon"]
    xr.testing.assert_identical(there.dataset, here.dataset)


@pytest.mark.parametrize("isotope", spect.ISOTOPES)
def test_only_the_counts_depend_on_the_truth(chain, isotope):
    scans = [spect.Scan(1, 1, 0), spect.Scan(1, 1, 1), spect.Scan(1, 5, 1)]
    healthy, *diseased = (each.at_dose(0.5) for each in acquisitions(chain, isotope, scans))
    arrays = ("crosstalk", "attenuation", "body", "angles", "radii")

    def given(each):
        return [
            *(getattr(each, name) for name in arrays),
            each.rng.random(3),
            each.osem(2, counts=healthy.counts),
        ]

    expected = given(healthy)
    for each in diseased:
        np.testing.assert_equal(given(each), expected)
        assert (each.counts != healthy.counts).any()
        np.testing.assert_allclose(each.osem(2), each.osem(2, each.counts), rtol=1e-3, atol=1e-6)
    ideal = [chain.acquire(isotope, scan)[1] for scan in scans]
    assert (ideal[0] != ideal[1]).any()
