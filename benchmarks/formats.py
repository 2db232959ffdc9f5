"""One study, stored in every supported format, polarity, orientation and scale, gives one result.

Each trial draws a study and evaluates it from .npy files. It then stores every file of the study
in a way of its own, mirrored and transposed at random, and evaluates it again.
"""

import itertools
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd

import mtobs_helpers as mt
from mtobs_helpers.io.imagefile import ImageFile

from .writers import WRITERS, Scan, store, write_png

#: Every way of storing images, with PNG as one file to an image.
WAYS = (*WRITERS, "PNG")
_SHAPE = (24, 28)
_STEPS = np.array([[0, 0, 2.5], [0, 0.5, 0], [0.5, 0, 0]])
_SLICES = 4


def _scan(centre: np.ndarray, truth: int, rng: np.random.Generator) -> Scan:
    """Return independent noisy images, with a faint blob if `truth` is 1."""
    distance = np.linalg.norm(np.moveaxis(np.indices(_SHAPE), 0, -1) - centre, axis=-1)
    mean = 2000 + 10 * truth * np.exp(-(distance**2) / 12)
    values = rng.normal(mean, 20, (_SLICES, *_SHAPE)).round().astype(int)
    return Scan(values, _STEPS, np.array([-7.0, -6, 40]))


def _stored_any_way_round(
    way: str, stem: Path, scan: Scan, rng: np.random.Generator
) -> list[ImageFile]:
    """Store a scan, in another orientation if the format can say which."""
    if way == "PNG":
        return [write_png(Path(f"{stem}-{k}.png"), image) for k, image in enumerate(scan.values)]
    if WRITERS[way].keeps_directions:
        for axis in range(0 if way.startswith("DICOM") else 1, 3):  # DICOM's slices get sorted
            scan = scan.flipped(axis) if rng.integers(2) else scan
        scan = scan.transposed() if rng.integers(2) else scan
    return [replace(store(way, stem, scan, rng), layout="stack")]


def _numbers(files: list[list[ImageFile]], centre: np.ndarray, options: dict) -> np.ndarray:
    """Evaluate a study whose files are absent and present in turn; return all its estimates."""
    table = pd.DataFrame(
        [asdict(file) | {"truth": k % 2} for k, group in enumerate(files) for file in group]
    )
    table = table.assign(image=table.pop("path").map(str), row=centre[0], column=centre[1])
    (record,) = mt.evaluate(table, orientation="LPS", **options).records()
    parts = itertools.product(("single", "averaged", "pooled"), ("value", "se", "low", "high"))
    return np.array([record[strategy][part] for strategy, part in parts])


def trial(ways: list[str], folder: Path, rng: np.random.Generator) -> tuple[float, float]:
    """Return a study's AUC, and the largest change in any estimate from storing it in `ways`."""
    centre = rng.uniform(9, 14, 2)
    options: dict = {"channels": str(rng.choice(["square", "dog", "gabor"]))}
    if rng.integers(2):
        options |= {"units": "mm", "pixel_size": 0.5, "crop": 8}
    scans = [_scan(centre, k % 2, rng) for k in range(len(ways))]
    plain, varied = [], []
    for k, (way, scan) in enumerate(zip(ways, scans)):
        np.save(folder / f"plain{k}.npy", scan.values)
        plain.append([ImageFile(folder / f"plain{k}.npy", "stack", "zyx")])
        varied.append(_stored_any_way_round(way, folder / str(k), scan, rng))
    expected, found = (_numbers(files, centre, options) for files in (plain, varied))
    return expected[0], np.abs(found - expected).max()


def trials(count: int, seed: int, files: int = 14) -> Iterator[tuple[list[str], float, float]]:
    """Yield each trial's ways, AUC and largest change. Every way is used before any is again."""
    rng = np.random.default_rng(seed)
    queue = itertools.chain.from_iterable(rng.permutation(WAYS).tolist() for _ in itertools.count())
    for _ in range(count):
        ways = list(itertools.islice(queue, files))
        with tempfile.TemporaryDirectory() as folder:
            yield ways, *trial(ways, Path(folder), rng)


def main(count: int) -> None:
    results = list(trials(count, seed=1))
    _, aucs, changes = zip(*results)
    for ways, _, change in results:
        if change > 1e-9:
            print(f"changed by {change:.2g}: {ways}")
    print(
        f"{count} studies in {len(WAYS)} ways of storing, with AUCs of {min(aucs):.2f} to "
        f"{max(aucs):.2f}: the largest change in an estimate is {max(changes):.2g}"
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
