"""Growth, memory and accuracy of studies of images: python -m benchmarks.studies [PART ...]."""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import mtobs_helpers as mt
from mtobs_helpers import examples

from .measure import process_megabytes

_STACKS = {"layout": "stack", "axes": "zyx"}


def _cpu_seconds(table: pd.DataFrame, **options: object) -> float:
    start = time.process_time()
    mt.read_table(table, **options)
    return time.process_time() - start


def _save(path: Path, count: int, shape: tuple[int, ...], seed: int) -> None:
    """Write images one at a time, so that making them takes no memory."""
    rng = np.random.default_rng(seed)
    with path.open("wb") as file:
        header = {"descr": "<i2", "fortran_order": False, "shape": (count, *shape)}
        np.lib.format.write_array_header_1_0(file, header)
        for _ in range(count):
            file.write(rng.integers(1000, size=shape, dtype="<i2").tobytes())


def _two_files(folder: Path, count: int, shape: tuple[int, ...]) -> pd.DataFrame:
    for truth in (0, 1):
        _save(folder / f"{truth}.npy", count, shape, truth)
    return pd.DataFrame({"truth": [0, 1], "image": [folder / "0.npy", folder / "1.npy"]})


def sites(folder: Path) -> Iterator[str]:
    """Read 100 images of 256 x 256 at more and more centres, without a crop."""
    table = _two_files(folder, 50, (256, 256))
    centres = np.random.default_rng(0).uniform(20, 236, (170, 2))
    for count in (16, 17, 170):
        rows = [
            table.assign(subensemble=k, row=y, column=x, size=3) for k, (y, x) in enumerate(centres)
        ]
        yield f"{count} centres: {_cpu_seconds(pd.concat(rows[:count]), **_STACKS):.1f} s"


def large(folder: Path) -> Iterator[str]:
    """Read 18 images of 2048 x 2048, each at a centre of its own."""
    rows = []
    for k in range(18):
        _save(folder / f"{k}.npy", 1, (2048, 2048), k)
        rows.append({"truth": k % 2, "image": folder / f"{k}.npy", "row": 900 + 7.3 * k})
    seconds = _cpu_seconds(pd.DataFrame(rows).assign(column=1000), **_STACKS)
    yield f"18 images of 2048 x 2048: {seconds:.1f} s, {process_megabytes():.0f} MB"


def volumes(folder: Path) -> Iterator[str]:
    """Evaluate 2,000 volumes of 64 x 64 x 32, over all their slices."""
    table = _two_files(folder, 1000, (32, 64, 64)).assign(row=32, column=32, slice=16, size=6)
    for model in ("volumetric", "features"):
        start = time.process_time()
        mt.evaluate(
            table,
            layout="volumes",
            axes="nzyx",
            channels="laguerre-gauss",
            channel_count=3,
            slices=32,
            slice_model=model,
        )
        seconds = time.process_time() - start
        yield f"2,000 volumes, {model}: {seconds:.1f} s, {process_megabytes():.0f} MB so far"


def ideal(folder: Path, trials: int = 12) -> Iterator[str]:
    """Hold the observers of volumes against the ideal one, for 1,000 pairs in white noise."""
    offsets = np.indices((9, 16, 16)) - np.reshape([4, 8, 8], (3, 1, 1, 1))
    ball = 0.35 * np.exp(-(offsets**2).sum(axis=0) / (2 * 1.5**2))
    files = [folder / "0.npy", folder / "1.npy"]
    table = pd.DataFrame({"truth": [0, 1], "image": files, "row": 8, "column": 8, "slice": 4})
    options = {"layout": "volumes", "axes": "nzyx", "channels": "laguerre-gauss", "slices": 9}
    rows = []
    for seed in range(trials):
        absent, present = np.random.default_rng(seed).standard_normal((2, 1000, *ball.shape))
        present += ball
        np.save(files[0], absent)
        np.save(files[1], present)
        e = mt.read_ensemble(table.assign(size=3), **options)
        volumetric = mt.read_ensemble(table.assign(size=3), slice_model="volumetric", **options)
        best = mt.auc(np.tensordot(np.concatenate([absent, present]), ball, 3), e.truth).value
        aucs = {
            "features, fully trained": mt.fully_trained(e).pooled.value,
            "features, held out": mt.strategy_aucs(e).pooled,
            "scores, held out": mt.strategy_aucs(e, observer=mt.SliceScoresObserver(9)).pooled,
            "volumetric, held out": mt.strategy_aucs(volumetric).pooled,
        }
        rows.append({name: auc - best for name, auc in aucs.items()})
    yield f"the ideal AUC is {mt.auc_from_detectability(np.linalg.norm(ball)):.3f}"
    for name, gaps in pd.DataFrame(rows).items():
        yield f"{name}: {gaps.mean():+.4f} (SE {gaps.sem():.4f}) from it on the same images"


def report(folder: Path) -> Iterator[str]:
    """Time the whole command on the example study, without and with a report."""
    table = examples.write_example_study(folder / "study")

    def seconds(*options: object) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        command = [sys.executable, "-m", "mtobs_helpers", "evaluate", table, *options]
        subprocess.run(list(map(str, command)), check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    without = min(seconds() for _ in range(2))
    with_report = min(seconds("--report", folder / "report") for _ in range(2))
    yield f"{without:.1f} s without, {with_report:.1f} s with: {with_report / without:.1f} times"


PARTS = {part.__name__: part for part in (sites, large, volumes, ideal, report)}

if __name__ == "__main__":
    if len(sys.argv) == 2:
        with tempfile.TemporaryDirectory() as scratch:
            for line in PARTS[sys.argv[1]](Path(scratch)):
                print(line, flush=True)
    else:  # each in a process of its own, whose peak memory is then that part's
        for name in sys.argv[1:] or PARTS:
            subprocess.run([sys.executable, "-m", "benchmarks.studies", name], check=True)
