"""Files that release 0.2.0 wrote.

In `format-2`, `stopped` is the folder of `simulate` with `physics.toml`, `OPTIONS`, both methods
and one anatomy. `finished.nc` is its `study.nc` after the same call with two.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from mtobs_helpers import spect
from mtobs_helpers.cli import main
from mtobs_helpers.spect.simulation import simulate


def smooth(acquisition):
    return acquisition.butterworth(acquisition.backproject(acquisition.counts), 0.3)


def osem(acquisition):
    return acquisition.osem(2)


FILES = Path(__file__).parent / "format-2"
PHYSICS = FILES / "physics.toml"
FINISHED = xr.load_dataset(FILES / "finished.nc", engine="h5netcdf")
OPTIONS = {"uptakes": 2, "seed": 3, "workers": 1}


@pytest.fixture
def stopped(tmp_path):
    return shutil.copytree(FILES / "stopped", tmp_path / "run")


def test_a_study_opens_whole_with_its_physics_and_its_methods():
    study = spect.load_study(FILES / "finished.nc")
    xr.testing.assert_identical(study.dataset, FINISHED)
    assert study.parameters == spect.read_parameters(PHYSICS)
    assert (study.methods, study.population) == (["osem", "smooth"], None)


def test_a_stopped_run_carries_on_to_the_same_results(stopped):
    kept = (stopped / "anatomy-00.nc").read_bytes()
    parameters = spect.read_parameters(PHYSICS)
    study = simulate(stopped, parameters, methods={"smooth": smooth}, anatomy_count=2, **OPTIONS)
    assert study.simulated("Tc", "osem").tolist() == [True, False]
    now, then = (dataset.sel(name="smooth") for dataset in (study.dataset, FINISHED))
    assert (stopped / "anatomy-00.nc").read_bytes() == kept
    for name, values in then.data_vars.items():  # rounding can move a pixel by one grey level
        np.testing.assert_allclose(now[name], values, atol=0.3)
        assert abs(now[name] - values).mean() < 0.01


def test_the_command_carries_it_on_but_not_as_another_population(stopped, capsys):
    command = ["simulate", "--out", str(stopped), "--physics", str(PHYSICS), "--seed", "3"]
    command += ["--anatomies", "2", "--uptakes", "2", "--workers", "1"]
    assert main([*command, "--population", "paper"]) != 0
    assert "holds a run with phantom.heart_scales" in capsys.readouterr().err
    assert main(command) == 0
    assert spect.load_study(stopped).simulated("Tl").tolist() == [True, True]


def test_a_method_that_was_given_the_defects_crosstalk_is_not_mixed_with_new_results(stopped):
    with pytest.raises(ValueError, match=r"'osem' no longer gives.*mtobs 0\.2\.0"):
        simulate(stopped, spect.read_parameters(PHYSICS), methods={"osem": osem}, **OPTIONS)
