"""DICOM files and folders, as frames in spatial order, each with its own rescale."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import pixels

from ..validation import Floats

#: Files that viewers and operating systems leave among DICOM files.
_CLUTTER = {"dicomdir", "thumbs.db", "desktop.ini"}
_CLUTTER_SUFFIXES = {".txt", ".csv", ".json", ".xml", ".md"}


@dataclass(frozen=True)
class _Frame:
    path: Path
    index: int
    series: str
    shape: tuple[int, int]
    #: Along the normal of the slices, in mm, if the file says.
    position: float | None
    instance: int | None
    slope: float
    intercept: float


def _attribute(header: Any, index: int, group: str, name: str) -> Any:
    """Look in the frame's own functional group, in the shared one, and then at the top level."""
    own = list(header.get("PerFrameFunctionalGroupsSequence", []))[index : index + 1]
    groups = own + list(header.get("SharedFunctionalGroupsSequence", []))
    places = [item for each in groups for item in each.get(group, [])] + [header]
    return next((place.get(name) for place in places if place.get(name) is not None), None)


def _frames(path: Path) -> list[_Frame]:
    try:
        header = pydicom.dcmread(path, stop_before_pixels=True)
        shape = int(header.Rows), int(header.Columns)
    except Exception as error:
        raise ValueError(f"{path.name} is not a whole DICOM image ({error})") from None
    if not header.get("PhotometricInterpretation", "MONO").startswith("MONO"):
        raise ValueError(f"{path.name} is in colour")
    if "ModalityLUTSequence" in header:
        raise ValueError(f"{path.name} has a modality look-up table in place of a rescale")
    frames = []
    for i in range(int(header.get("NumberOfFrames") or 1)):
        origin = _attribute(header, i, "PlanePositionSequence", "ImagePositionPatient")
        axes = _attribute(header, i, "PlaneOrientationSequence", "ImageOrientationPatient")
        position = None
        if origin and axes:
            normal = np.cross(*np.array(axes, float).reshape(2, 3))
            position = round(float(np.array(origin, float) @ normal), 4)
        slope, intercept = (
            _attribute(header, i, "PixelValueTransformationSequence", f"Rescale{name}")
            for name in ("Slope", "Intercept")
        )
        series, instance = str(header.get("SeriesInstanceUID")), header.get("InstanceNumber")
        frames.append(
            _Frame(
                path, i, series, shape, position, instance, float(slope or 1), float(intercept or 0)
            )
        )
    return frames


class DicomFrames:
    """The frames of a file, or of a folder with one series, read one at a time."""

    def __init__(self, path: Path, *, volume: bool) -> None:
        files = sorted(filter(_is_image, path.iterdir())) if path.is_dir() else [path]
        frames = [frame for file in files for frame in _frames(file)]
        if not frames:
            raise ValueError("the folder holds no DICOM file")
        if len({frame.series for frame in frames}) > 1:
            raise ValueError("the folder holds several series, and needs to hold one")
        if len({frame.shape for frame in frames}) > 1:
            raise ValueError("its images have unequal sizes")
        placed = all(frame.position is not None for frame in frames)
        steps = np.diff(sorted(frame.position or 0 for frame in frames))
        regular = placed and steps.size and np.ptp(steps) < np.median(steps) / 4
        if volume and not regular and (len(files) > 1 or steps.any()):
            raise ValueError("its slices are not at evenly spaced positions; one may be missing")
        self._frames = sorted(frames, key=lambda f: (f.position if placed else 0, f.instance or 0))
        self.shape = (len(frames), *frames[0].shape)

    def __getitem__(self, index: int) -> Floats:
        frame = self._frames[index]
        return pixels.pixel_array(frame.path, index=frame.index) * frame.slope + frame.intercept


def _is_image(path: Path) -> bool:
    name = path.name.lower()
    clutter = name.startswith(".") or name in _CLUTTER or path.suffix.lower() in _CLUTTER_SUFFIXES
    return not clutter
