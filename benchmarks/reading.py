"""CPU time and memory of `mt.evaluate` on image files, and on long tables."""

import tempfile
import time
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd

import mtobs_helpers as mt
from mtobs_helpers import examples

from .measure import process_megabytes


def _report(name: str, table: pd.DataFrame, folder: Path) -> None:
    table.to_csv(folder / "study.csv")
    start = time.process_time()
    mt.evaluate(folder / "study.csv")
    took = time.process_time() - start
    print(f"{name}: {took:.1f} s, at most {process_megabytes():.0f} MB so far", flush=True)


def _many_files(folder: Path, rng: np.random.Generator) -> pd.DataFrame:
    rows, blob = [], examples.blob(64, 2)
    for k in range(12_960):
        np.save(folder / str(k), rng.normal(k % 2 * blob).astype(np.float32))
        rows.append({"image": f"{k}.npy", "truth": k % 2, "subensemble": k // 2160})
    return pd.DataFrame(rows).assign(row=31.5, column=31.5)


def _compressed_stacks(folder: Path, rng: np.random.Generator) -> pd.DataFrame:
    for truth in (0, 1):
        stack = rng.integers(0, 4096, (1000, 128, 128), dtype=np.int16)
        nibabel.Nifti1Image(stack.T, None).to_filename(folder / f"{truth}.nii.gz")
    table = pd.DataFrame({"image": ["0.nii.gz", "1.nii.gz"], "truth": [0, 1]})
    return table.assign(layout="stack", row=63.5, column=63.5)


def main(folder: Path) -> None:
    rng = np.random.default_rng(0)
    _report("12960 image files", _many_files(folder, rng), folder)
    _report("2 .nii.gz stacks of 1000 images", _compressed_stacks(folder, rng), folder)
    for pairs in (1080, 10_800):
        e = mt.ring_mixture([1.5] * 6, channels=6).sample(pairs)
        table = pd.DataFrame(e.features).add_prefix("ch")
        _report(f"{len(e)} rows", table.assign(truth=e.truth, subensemble=e.subensemble), folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
