"""Time and memory of `mt.evaluate` on many image files, and on long tables."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import mtobs_helpers as mt
from mtobs_helpers import examples

from .measure import process_megabytes, seconds


def main(folder: Path) -> None:
    rng, rows = np.random.default_rng(0), []
    for k in range(12_960):
        np.save(folder / str(k), rng.normal(k % 2 * examples.blob(64, 2)).astype(np.float32))
        rows.append({"image": f"{k}.npy", "truth": k % 2, "subensemble": k // 2160})
    pd.DataFrame(rows).assign(row=31.5, column=31.5).to_csv(folder / "images.csv")
    took = seconds(partial(mt.evaluate, folder / "images.csv"), 1)
    print(f"12960 image files: {took:.1f} s, {process_megabytes():.0f} MB for the whole process")
    for pairs in (1080, 10_800):
        e = mt.ring_mixture([1.5] * 6, channels=6).sample(pairs)
        table = (
            pd.DataFrame(e.features)
            .add_prefix("ch")
            .assign(truth=e.truth, subensemble=e.subensemble)
        )
        table.to_csv(folder / "features.csv")
        print(f"{len(e)} rows: {seconds(partial(mt.evaluate, folder / 'features.csv'), 1):.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
