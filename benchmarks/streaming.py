"""How the time and memory of reading a file grow with it.

Each file is read in a new process, at a usual size and at ten times that size. An argument
picks the cases whose names contain it.
"""

import multiprocessing
import re
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from mtobs_helpers.io.images import ImageFile, open_images


def _noise(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).integers(0, 4096, shape, dtype=np.uint16)


def _stack(name: str, side: int, stem: Path, count: int) -> ImageFile:
    from .writers import Scan, store  # here, so that the reading process does not load ITK

    scan = Scan(_noise(count, side, side), np.eye(3)[::-1] / 2, np.zeros(3))
    return replace(store(name, stem, scan, np.random.default_rng(0)), layout="stack")


def _volumes(suffix: str, axes: str, stem: Path, count: int) -> ImageFile:
    import h5py
    import SimpleITK as sitk

    path, values = stem.with_name(stem.name + suffix), _noise(count, 32, 64, 64)
    values = values.transpose(["nzyx".index(axis) for axis in axes]).astype(np.float32, order="C")
    if suffix == ".npy":
        np.save(path, values)
    elif suffix == ".npz":
        np.savez(path, values)
    elif suffix == ".h5":
        with h5py.File(path, "w") as file:
            file.create_dataset("images", data=values, chunks=True)
    else:
        sitk.WriteImage(sitk.GetImageFromArray(values, isVector=False), path)
    return ImageFile(path, "volumes", axes)


#: What is read, how it is written, and the usual number of images.
CASES: list[tuple[str, Callable[[Path, int], ImageFile], int]] = [
    (".nii.gz stack, 128 x 128", partial(_stack, "NIfTI, gzip", 128), 1000),
    ("enhanced DICOM, 64 x 64", partial(_stack, "DICOM enhanced, explicit", 64), 300),
    ("the same in JPEG-LS", partial(_stack, "DICOM enhanced, JPEG-LS", 64), 300),
    ("DICOM folder, 64 x 64", partial(_stack, "DICOM folder, explicit", 64), 300),
    ("LZW TIFF, 64 x 64", partial(_stack, "TIFF, lzw", 64), 300),
    *(
        (f"{suffix} volumes, {axes}", partial(_volumes, suffix, axes), 200)
        for suffix, axes in [
            (".npy", "nzyx"),
            (".npy", "zyxn"),
            (".npz", "nzyx"),
            (".h5", "nzyx"),
            (".nii", "nzyx"),
            (".nrrd", "nzyx"),
            (".mha", "nzyx"),
        ]
    ),
]


def _read(file: ImageFile) -> tuple[float, float]:
    """Return the CPU seconds to read every pixel, and the process's peak resident MB (Linux)."""
    start = time.process_time()
    with open_images(file) as images:
        for index in range(images.count):
            images.read(index)
    took = time.process_time() - start
    # getrusage would include the peak of the parent, which wrote the file.
    kilobytes = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    return took, int(kilobytes) / 1e3


def main(wanted: str) -> None:
    for name, write, usual in CASES:
        if wanted not in name:
            continue
        for count in (usual, 10 * usual):
            context = multiprocessing.get_context("spawn")
            with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, context) as pool:
                took, peak = pool.submit(_read, write(Path(folder, "a"), count)).result()
            print(f"{name}, {count} images: {took:.2f} s, {peak:.0f} MB", flush=True)


if __name__ == "__main__":
    main(" ".join(sys.argv[1:]))
