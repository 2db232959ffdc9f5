import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import mtobs_helpers as mt
from mtobs_helpers import compiling

PACKAGE = Path(mt.__file__).parent
PROBE = "from .compiling import kernel\n@kernel()\ndef twice(x):\n    return 2 * x\n"


def python(folder, *arguments):
    """Run Python on the package in `folder`, for a user whose home cannot be written to."""
    home = folder / "home"
    home.write_text("a file, in which not even root can make a folder")
    (folder / "tmp").mkdir()
    environment = {name: value for name, value in os.environ.items() if "CACHE" not in name}
    environment |= {"HOME": str(home), "PYTHONPATH": str(folder), "TMPDIR": str(folder / "tmp")}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def installed(tmp_path):
    skipped = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(PACKAGE, tmp_path / PACKAGE.name, ignore=skipped)


@pytest.mark.skipif(os.name == "nt", reason="the cache folder does not follow HOME")
def test_evaluate_works_where_nothing_is_writable(installed, tmp_path):
    for init in installed.rglob("__init__.py"):
        (init.parent / "__pycache__").write_text("a file where the cache would go")
    ensemble = mt.ring_mixture([1.5]).sample(20)
    table = pd.DataFrame(ensemble.features, columns=["ch1", "ch2"])
    table.assign(truth=ensemble.truth, case=ensemble.case).to_csv(tmp_path / "t.csv")
    (installed / "probe.py").write_text(PROBE)
    code = "from mtobs_helpers import cli, probe; assert probe.twice(4) == 8; cli.main()"
    (record,) = json.loads(python(tmp_path, "-c", code, "evaluate", "t.csv", "--json"))
    assert record["pooled"]["value"] == pytest.approx(mt.compare_strategies(ensemble).pooled.value)
    assert not list(tmp_path.rglob("*.nb[ic]"))


def test_machine_code_is_kept_where_that_is_possible(installed, tmp_path):
    (installed / "probe.py").write_text(PROBE)
    assert python(tmp_path, "-c", "from mtobs_helpers.probe import twice; print(twice(4))") == "8\n"
    assert list(installed.glob("__pycache__/probe.twice*.nbi"))


def test_machine_code_follows_a_change_to_what_it_calls_in_another_file(installed, tmp_path):
    start = "from .compiling import kernel\n"
    caller = "from .inner import factor\n@kernel()\ndef scaled(x):\n    return factor() * x\n"
    (installed / "outer.py").write_text(start + caller)
    (installed / "__init__.py").write_text("")
    code = [sys.executable, "-c", "from mtobs_helpers.outer import scaled; print(scaled(1))"]
    for factor in (2, 30):
        callee = f"@kernel()\ndef factor():\n    return {factor}\n"
        (installed / "inner.py").write_text(start + callee)
        assert int(subprocess.check_output(code, cwd=tmp_path)) == factor


def test_no_module_asks_numba_for_a_cache_by_itself():
    sources = {path.name: path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py")}
    asking = [name for name, source in sources.items() if re.search(r"\bcache=True", source)]
    assert asking == ["compiling.py"]


@pytest.mark.parametrize(("cases", "compiled"), [(20, False), (1500, True)])
def test_a_sweep_that_will_need_compiled_loops_does_not_start_in_numpy(
    cases, compiled, monkeypatch
):
    in_numpy, call = [], compiling.Loop.__call__
    monkeypatch.setattr(compiling, "_patience", 0.6)
    monkeypatch.setattr(compiling.Loop, "__call__", lambda *a: in_numpy.append(1) or call(*a))
    mt.sweep({d: mt.ring_mixture([d]).sample(cases) for d in (1, 2, 3, 4)})
    assert bool(in_numpy) != compiled
