"""The calls that `benchmarks.speed` times, written so that release 0.2.0 can run most of them.

A workload makes an input of some size in a folder, and returns the work. For a quick look, this
prints the CPU seconds of one call, without what is imported before it, and the peak memory in MB:

    python -m benchmarks.workloads NAME SIZE
"""

import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

import mtobs_helpers as mt
from mtobs_helpers import examples

from .measure import process_megabytes

STACKS = {"layout": "stack", "axes": "zyx"}


@dataclass(frozen=True)
class Work:
    """A call, and the arguments of `mtobs` that do the same in the workload's folder."""

    call: Callable[[], object] | None = None
    arguments: list[str] | None = None

    def __call__(self) -> object:
        return self.call()


def _save(path: Path, count: int, shape: tuple[int, ...], signal: np.ndarray | float) -> Path:
    """Write noisy images one at a time, so that making them takes no memory."""
    rng = np.random.default_rng(list(path.name.encode()))
    with path.open("wb") as file:
        header = {"descr": "<i2", "fortran_order": False, "shape": (count, *shape)}
        np.lib.format.write_array_header_1_0(file, header)
        for _ in range(count):
            file.write((rng.integers(1000, size=shape) + signal).astype("<i2").tobytes())
    return path


def _two_files(folder: Path, images: int, shape: tuple[int, ...]) -> pd.DataFrame:
    signal = 150 * examples.blob(shape[-1], 2)
    files = [_save(folder / f"{t}.npy", images // 2, shape, t * signal) for t in (0, 1)]
    return pd.DataFrame({"truth": [0, 1], "image": files})


def _flags(options: dict) -> list[str]:
    return [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]


def _evaluation(folder: Path, table: pd.DataFrame, **options: object) -> Work:
    """Save a study, and return the call that analyses it and words its results."""
    table.to_csv(folder / "study.csv", index=False)
    return Work(
        lambda: str(mt.evaluate(folder / "study.csv", **options)),
        ["evaluate", "study.csv", *_flags(options)],
    )


def _every(**levels: object) -> pd.DataFrame:
    """Return a row for every combination of some columns' values."""
    return pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)


def _rows(e: mt.Ensemble) -> pd.DataFrame:
    table = pd.DataFrame(e.features).add_prefix("ch")
    return table.assign(truth=e.truth, subensemble=e.subensemble, case=e.case)


def _ensemble(cases: int, d_prime: float = 1.5, seed: int = 0) -> mt.Ensemble:
    return mt.ring_mixture([d_prime] * 3, channels=6).sample(cases, rng=seed)


def large_images(folder: Path, images: int) -> Work:
    """Read images of 2048 x 2048, each at a centre of its own, with no size or crop."""
    files = [_save(folder / f"{k}.npy", 1, (2048, 2048), 0) for k in range(images)]
    k = np.arange(images)
    table = pd.DataFrame({"truth": k % 2, "image": files, "row": 900 + 7.3 * k, "column": 1000})
    return Work(lambda: mt.read_table(table, **STACKS))


def centres(folder: Path, count: int) -> Work:
    """Read 100 images of 256 x 256 at many centres, without a crop."""
    files = _two_files(folder, 100, (256, 256))
    places = np.random.default_rng(0).uniform(20, 236, (count, 2))
    rows = [files.assign(subensemble=k, row=y, column=x, size=3) for k, (y, x) in enumerate(places)]
    return Work(lambda: mt.read_table(pd.concat(rows), **STACKS))


def features(folder: Path, rows: int) -> Work:
    """Evaluate a CSV file of six features in six sub-ensembles."""
    ensemble = mt.ring_mixture([1.5] * 6, channels=6).sample(rows // 12)
    _rows(ensemble).drop(columns="case").to_csv(folder / "study.csv")
    return Work(lambda: mt.evaluate(folder / "study.csv"))


def image_files(folder: Path, files: int) -> Work:
    """Evaluate images of 64 x 64, each in a file of its own."""
    rng, blob, k = np.random.default_rng(0), examples.blob(64, 2), np.arange(files)
    for number in k:
        np.save(folder / str(number), rng.normal(number % 2 * blob).astype(np.float32))
    table = pd.DataFrame({"image": [f"{each}.npy" for each in k], "truth": k % 2})
    table.assign(subensemble=6 * k // files, row=31.5, column=31.5).to_csv(folder / "study.csv")
    return Work(lambda: mt.evaluate(folder / "study.csv"))


def dicom_folder(folder: Path, files: int) -> Work:
    """Read every pixel of a folder of DICOM files of 64 x 64."""
    from . import dicom_writers as dicom

    rng = np.random.default_rng(0)
    image = dicom.image(rng.integers(4096, size=(64, 64)), RescaleSlope=1, RescaleIntercept=-1024)
    image.PixelSpacing, image.ImageOrientationPatient = [0.5, 0.5], [1, 0, 0, 0, 1, 0]
    for k in range(files):
        image.SOPInstanceUID, image.InstanceNumber = f"1.2.3.{k}", k
        image.ImagePositionPatient = [0, 0, k]
        dicom.save(image, folder / f"IM{k}")

    def read() -> None:
        home = "io" if find_spec("mtobs_helpers.io") else "readers"  # its name in 0.2.0
        reading = import_module(f"mtobs_helpers.{home}.images")
        with reading.open_images(reading.ImageFile(folder, "stack")) as images:
            for index in range(images.count):
                images.read(index)

    return Work(read)


def search(folder: Path, images: int) -> Work:
    """Search images of 128 x 128 within 20 pixels of their middle."""
    table = _two_files(folder, images, (128, 128)).assign(row=64, column=64, size=5)
    return _evaluation(folder, table, search=20, **STACKS)


def volumes(folder: Path, count: int) -> Work:
    """Evaluate volumes of 64 x 64 x 32 through 3-D channels."""
    table = _two_files(folder, count, (32, 64, 64)).assign(row=32, column=32, slice=16, size=6)
    options = {"layout": "volumes", "axes": "nzyx", "slices": 32, "slice_model": "volumetric"}
    return _evaluation(folder, table, channels="laguerre-gauss", channel_count=3, **options)


def classifier(_: Path, cases: int) -> Work:
    """Evaluate a logistic regression, which is refitted for every fold and resample."""
    from sklearn.linear_model import LogisticRegression

    ensemble = mt.ring_mixture([1.5], channels=6).sample(cases)
    return Work(lambda: str(mt.evaluate({"a": ensemble}, observer=LogisticRegression())))


def quadratic(_: Path, cases: int) -> Work:
    """Evaluate a quadratic observer, which is refitted likewise, in three sub-ensembles."""
    ensemble = _ensemble(cases)
    return Work(lambda: str(mt.evaluate({"a": ensemble}, observer=mt.QuadraticObserver())))


def internal_noise(folder: Path, cases: int) -> Work:
    """Evaluate a linear discriminant with internal noise, in three sub-ensembles."""
    return _evaluation(folder, _rows(_ensemble(cases)), internal_noise=1)


def doses(folder: Path, cases: int) -> Work:
    """Find the dose that one system saves, from four doses and three sub-ensembles."""
    tables = [
        _rows(_ensemble(cases, gain * np.sqrt(dose) / 6, dose)).assign(system=system, dose=dose)
        for system, gain in (("old", 1.0), ("new", 1.3))
        for dose in (12, 25, 50, 100)
    ]
    return _evaluation(folder, pd.concat(tables), factors="system,dose", dose="dose")


def plans(_: Path, cases: int) -> Work:
    """Plan an interval's width and a comparison, from pilots."""
    pilot, other = _ensemble(cases), _ensemble(cases, 1.8, seed=1)
    return Work(
        lambda: (mt.plan_cases(pilot, 0.02), mt.plan_comparison(pilot, other, difference=0.02))
    )


def ratings(folder: Path, cases: int) -> Work:
    """Evaluate ten readers' ratings of four conditions."""
    table = _every(condition=list("ABCD"), reader=range(10), case=range(cases))
    truth = table["case"] % 2
    score = np.random.default_rng(0).normal(truth)
    return _evaluation(folder, table.assign(truth=truth, score=score))


def three_classes(folder: Path, cases: int) -> Work:
    """Evaluate five readers' scores of three ordered classes, in two conditions."""
    table = _every(condition=list("AB"), reader=range(5), case=range(cases))
    truth = 1 + table["case"] % 3
    score = np.random.default_rng(0).normal(truth)
    return _evaluation(folder, table.assign(truth=truth, score=score))


def free_response(folder: Path, cases: int) -> Work:
    """Evaluate five readers' marks in two conditions. Every other case has two lesions."""
    rng, places = np.random.default_rng(0), _every(case=range(cases), lesion=range(3))
    places = places[(places["case"] % 2 == 1) | (places["lesion"] == 0)]
    places[places["case"] % 2 == (places["lesion"] > 0)].to_csv(folder / "lesions.csv", index=False)
    marks = _every(condition=list("AB"), reader=range(5)).merge(places, how="cross")
    marks["score"] = rng.normal(1.5 * (marks["lesion"] > 0))
    return _evaluation(folder, marks[marks["score"] > 0], lesions=folder / "lesions.csv")


def arrays(_: Path, images: int) -> Work:
    """Insert lesions into half of some images of 128 x 128, and evaluate them in memory."""
    noise = np.random.default_rng(0).normal(size=(2, images // 2, 128, 128))

    def call() -> str:
        both = np.concatenate([noise[0], mt.insert_lesions(noise[1], (60, 70), 6, 0.4, blur=1)])
        truth = np.repeat([0, 1], images // 2)
        return str(mt.evaluate_images(both, truth, centre=(60, 70), size=6))

    return Work(call)


def phantom(folder: Path, slices: int) -> Work:
    """Measure the NPS, the TTF and d' in a scan of 256 x 256, half of which is uniform."""
    scan = np.random.default_rng(0).normal(0, 10, (2, slices // 2, 256, 256))
    scan[1] += 50 * (1 - np.tanh(np.hypot(*np.indices((256, 256)) - 128) - 25))
    np.save(folder / "scan.npy", np.vstack(scan).astype(np.float32))
    (folder / "table.csv").write_text(
        "measure,slices,row,column,diameter\n"
        f"noise,0 to {slices // 2 - 1},,,\nTTF,{slices // 2} to {slices - 1},128,128,25\n"
    )
    options = {"axes": "zyx", "pixel_size": 0.5}
    return Work(
        lambda: str(mt.evaluate_phantom(folder / "table.csv", folder / "scan.npy", **options)),
        ["phantom", "table.csv", "scan.npy", *_flags(options)],
    )


def reader_plan(_: Path, cases: int) -> Work:
    """Plan a reader study from a pilot of five readers."""
    pilot = mt.RoeMetz().table({"old": 1.5, "new": 1.8}, readers=5, cases=cases)
    return Work(lambda: str(mt.plan_readers(mt.evaluate(pilot), difference=0.05)))


def reader_pages(folder: Path, images: int) -> Work:
    """Write four readers' pages for images of 64 x 64."""
    table = _two_files(folder, images, (64, 64)).assign(row=32, column=32, size=5)
    table.to_csv(folder / "study.csv", index=False)
    options = {"readers": 4, **STACKS}
    return Work(
        lambda: mt.present(folder / "study.csv", folder / "pages", **options),
        ["present", "study.csv", "--out=out", *_flags(options)],
    )


def handouts(_: Path, students: int) -> Work:
    """Write every chapter for each student."""
    return Work(arguments=["handouts", *(f"student{k}" for k in range(students)), "--out=out"])


def chapter(_: Path, pairs: int) -> Work:
    """Run the first chapter, and render its page."""
    return Work(arguments=["run", "1", "-p", "pairs", str(pairs)])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        call = globals()[sys.argv[1]](Path(scratch), int(sys.argv[2]))
        start = time.process_time()
        call()
        print(time.process_time() - start, process_megabytes())
