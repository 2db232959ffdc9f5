"""Write DICOM files in the ways in which scanners and converters do."""

from collections.abc import Callable
from pathlib import Path

import imagecodecs
import numpy as np
from pydicom import Dataset, FileMetaDataset, encaps, uid

from mtobs_helpers.validation import Floats

#: Lossless encoders of one frame.
ENCODERS: dict[uid.UID, Callable[[np.ndarray], bytes]] = {
    uid.JPEGLosslessSV1: lambda frame: imagecodecs.jpeg8_encode(
        frame.view("u2"), lossless=True, bitspersample=16
    ),
    uid.JPEGLSLossless: lambda frame: imagecodecs.jpegls_encode(frame.view("u2")),
    uid.JPEG2000Lossless: lambda frame: imagecodecs.jpeg2k_encode(
        frame, codecformat="j2k", reversible=True
    ),
}


def item(**attributes: object) -> Dataset:
    """Return a data set with these attributes."""
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


def image(stored: np.ndarray, bits: int = 16, **attributes: object) -> Dataset:
    """Return an image of one or more frames, as int16 if `stored` is, and else as uint16."""
    dataset = item(SOPClassUID=uid.MRImageStorage, SeriesInstanceUID="1.2.3")
    dataset.file_meta = FileMetaDataset()
    pixels = np.ascontiguousarray(stored, "i2" if stored.dtype == np.int16 else "u2")
    dataset.set_pixel_data(pixels, "MONOCHROME2", bits)
    dataset.update(attributes)
    return dataset


def save(
    dataset: Dataset, path: Path, syntax: uid.UID = uid.ExplicitVRLittleEndian, fragments: int = 1
) -> Path:
    """Write an image in a transfer syntax. Compressed frames get no table of offsets."""
    kind = "i2" if dataset.get("PixelRepresentation") else "u2"
    if syntax == uid.RLELossless:
        dataset.compress(syntax)
    elif syntax in ENCODERS:
        frames = np.frombuffer(dataset.PixelData, kind).reshape(-1, dataset.Rows, dataset.Columns)
        encoded = [bytes(ENCODERS[syntax](frame)) for frame in frames]
        dataset.PixelData = encaps.encapsulate(encoded, fragments, has_bot=False)
        dataset["PixelData"].VR = "OB"
    elif syntax == uid.ExplicitVRBigEndian:
        dataset.PixelData = np.frombuffer(dataset.PixelData, kind).byteswap().tobytes()
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.save_as(path, enforce_file_format=True)
    return path


def decimals(numbers: Floats) -> list[float]:
    """Return numbers that fit DICOM's decimal strings."""
    return (np.round(np.ravel(numbers), 7) + 0.0).tolist()


def real_world(slope: float, intercept: float, unit: str = "1", **others: object) -> Dataset:
    """Return an item of a Real World Value Mapping Sequence."""
    mapping = item(
        RealWorldValueSlope=slope,
        RealWorldValueIntercept=intercept,
        MeasurementUnitsCodeSequence=[item(CodeValue=unit)],
    )
    mapping.add_new("RealWorldValueFirstValueMapped", "US", 0)
    mapping.add_new("RealWorldValueLastValueMapped", "US", 65535)
    mapping.update(others)
    return mapping


def functional_groups(**groups: Dataset) -> Dataset:
    """Return functional groups with one item each, all of undefined length as many vendors'."""
    dataset = item(**{keyword: [each] for keyword, each in groups.items()})
    dataset.is_undefined_length_sequence_item = True
    for element in dataset:
        element.is_undefined_length = True
    return dataset


def enhanced(stored: np.ndarray, shared: Dataset, per_frame: list[Dataset]) -> Dataset:
    """Return an enhanced multi-frame image."""
    dataset = image(
        stored,
        SOPClassUID=uid.EnhancedMRImageStorage,
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=per_frame,
    )
    dataset["PerFrameFunctionalGroupsSequence"].is_undefined_length = True
    return dataset
