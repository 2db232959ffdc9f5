"""The frames of one DICOM file: where each lies, and what else sets it apart."""

from dataclasses import dataclass

import numpy as np
from pydicom import Dataset, uid
from pydicom.datadict import keyword_for_tag

from ....validation import Floats
from ..content import Refusal, Stored, extra_dimension
from .attributes import Attributes, frame_attributes, tags_of
from .pixels import PixelData
from .values import VALUE_KEYWORDS, ValueMap, value_map

TIME = "time frames"
#: Attributes that give an extra dimension away, if they differ between frames in one place.
#: The vectors of nuclear medicine have an entry for each frame.
DIMENSIONS = {
    "EnergyWindowVector": "energy windows",
    "AngularViewVector": "projection angles",
    "RotationVector": "rotations",
    "DetectorVector": "detector heads",
    "RRIntervalVector": "R-R intervals",
    "PositionerPrimaryAngle": "projection angles",
    "KVP": "tube voltages",
    "MonoenergeticEnergyEquivalent": "energies",
    "EchoNumbers": "echoes",
    "EchoTime": "echoes",
    "EffectiveEchoTime": "echoes",
    "InversionTime": "inversion times",
    "InversionTimes": "inversion times",
    "RepetitionTime": "repetition times",
    "FlipAngle": "flip angles",
    "DiffusionBValue": "diffusion weightings",
    "ComplexImageComponent": "kinds of image",
    "ImageType": "kinds of image",
    "FrameType": "kinds of image",
    "ConvolutionKernel": "reconstruction kernels",
    "ReconstructionAlgorithm": "reconstruction algorithms",
    "SliceThickness": "slice thicknesses",
    "DimensionIndexValues": "entries along a dimension that it declares",
    "PhaseVector": TIME,
    "TimeSliceVector": TIME,
    "TimeSlotVector": TIME,
    "TemporalPositionIdentifier": TIME,
    "TemporalPositionIndex": TIME,
    "TemporalPositionTimeOffset": TIME,
    "FrameReferenceTime": TIME,
    "TriggerTime": TIME,
    "NominalCardiacTriggerDelayTime": TIME,
    "NominalPercentageOfCardiacPhase": TIME,
    "NominalRespiratoryTriggerDelayTime": TIME,
    "NominalPercentageOfRespiratoryPhase": TIME,
}
#: An enhanced file may index its frames by these too. They say only where or when each was taken.
_PLACE_AND_ORDER = {
    "FrameAcquisitionDateTime",
    "FrameAcquisitionNumber",
    "FrameReferenceDateTime",
    "ImageOrientationPatient",
    "ImagePositionPatient",
    "InStackPositionNumber",
    "PlaneOrientationSequence",
    "PlanePositionSequence",
    "StackID",
}
_EXPOSURES = ("ExposureInmAs", "Exposure", "XRayTubeCurrentInmA", "XRayTubeCurrent")
_SPACINGS = (
    "PixelSpacing",
    "ImagerPixelSpacing",
    "ImagePlanePixelSpacing",
    "NominalScannedPixelSpacing",
)
_KEYWORDS = VALUE_KEYWORDS | {
    *DIMENSIONS,
    *_EXPOSURES,
    *_SPACINGS,
    "FrameTime",
    "FrameTimeVector",
    "GridFrameOffsetVector",
    "ImageOrientationPatient",
    "ImagePositionPatient",
    "InstanceNumber",
    "NumberOfEnergyWindows",
    "PatientOrientation",
    "SliceVector",
    "SOPClassUID",
    "SpacingBetweenSlices",
}
_TAGS = tags_of(*_KEYWORDS)
_LETTERS = {
    "L": (1, 0, 0),
    "R": (-1, 0, 0),
    "P": (0, 1, 0),
    "A": (0, -1, 0),
    "H": (0, 0, 1),
    "F": (0, 0, -1),
}


@dataclass(frozen=True, eq=False)
class Frame:
    """One plane of a DICOM file."""

    pixels: PixelData
    index: int
    instance: int
    mapping: ValueMap
    #: In mm, between (rows, columns); zero if unknown.
    spacing: tuple[float, ...]
    #: Spacing Between Slices in mm; zero if unknown.
    slice_step: float
    #: The directions in which the column and the row number rise, shape (2, 3).
    axes: Floats | None
    #: The first pixel's position in mm.
    origin: Floats | None
    #: The slice's number in a nuclear-medicine volume.
    slice_number: int | None
    #: The frame's value for each of the `DIMENSIONS` that its file mentions.
    labels: dict[str, str]
    #: In mAs or else mA; zero if unknown.
    exposure: float
    #: Whether it is a secondary capture, whose pixel size may be a converter's default.
    converted: bool

    def read(self) -> Stored:
        """Return the real-world values."""
        return self.mapping.apply(self.pixels.frame(self.index))


def file_frames(header: Dataset, pixels: PixelData) -> list[Frame]:
    """Return the frames of a file, in the order in which it stores them."""
    count = pixels.options["number_of_frames"]
    own_origins = count == 1 or "PerFrameFunctionalGroupsSequence" in header
    declared = _other_dimensions(header)
    frames = []
    for index, frame in enumerate(frame_attributes(header, count, _TAGS)):
        if index == 0:
            _check_kind(frame, count)
        axes = _axes(frame)
        spacing = next((frame[key] for key in _SPACINGS if key in frame), (0, 0))
        frames.append(
            Frame(
                pixels=pixels,
                index=index,
                instance=int(frame.get("InstanceNumber", 0)),
                mapping=value_map(frame, header),
                spacing=tuple(np.full(2, spacing, float).tolist()),
                slice_step=abs(float(frame.get("SpacingBetweenSlices", 0))),
                axes=axes,
                origin=_origin(frame, index, axes, own_origins),
                slice_number=_entry(frame, "SliceVector", index),
                labels=_labels(frame, index, count, declared),
                exposure=float(next((frame[key] for key in _EXPOSURES if key in frame), 0)),
                converted=frame.get("SOPClassUID", "").startswith(uid.SecondaryCaptureImageStorage),
            )
        )
    return frames


def _check_kind(frame: Attributes, count: int) -> None:
    """Refuse mosaics, projections and unlabelled energy windows."""
    kind = frame.get("ImageType", ())
    if "MOSAIC" in kind:
        raise Refusal("it is a mosaic of slices in one image; convert it to NIfTI")
    if count > 1 and frame.get("Modality") == "NM":
        if {"TOMO", "GATED TOMO"} & set(kind):
            raise Refusal("it holds projections at several angles; reconstruct them first")
        vectors = "EnergyWindowVector" in frame or "SliceVector" in frame
        if frame.get("NumberOfEnergyWindows", 1) > 1 and not vectors:
            raise extra_dimension("energy windows")


def _entry(frame: Attributes, keyword: str, index: int) -> int | None:
    """Return a frame's entry in a vector, which pydicom gives as a number if it has only one."""
    vector = frame.get(keyword)
    return vector if vector is None or isinstance(vector, int) else vector[index]


def _other_dimensions(header: Dataset) -> list[int]:
    """Return which entries of a frame's Dimension Index Values mean something that is not known."""
    pointers = (
        each.get("DimensionIndexPointer", 0) for each in header.get("DimensionIndexSequence", [])
    )
    known = _PLACE_AND_ORDER | DIMENSIONS.keys()
    return [k for k, tag in enumerate(pointers) if keyword_for_tag(tag) not in known]


def _labels(frame: Attributes, index: int, count: int, declared: list[int]) -> dict[str, str]:
    """Return a frame's value in each of `DIMENSIONS`. The frames of a cine differ in time."""
    labels = {
        key: str(_entry(frame, key, index) if key.endswith("Vector") else frame[key])
        for key in DIMENSIONS.keys() & frame.keys()
    }
    if "DimensionIndexValues" in labels:
        labels["DimensionIndexValues"] = str(np.ravel(frame["DimensionIndexValues"])[declared])
    cine = "FrameTime" in frame or "FrameTimeVector" in frame
    dynamic = {"DYNAMIC", "GATED"} & set(frame.get("ImageType", ()))
    if count > 1 and (cine or dynamic):
        labels.setdefault("TimeSliceVector", str(index))
    return labels


def _axes(frame: Attributes) -> Floats | None:
    """Return the directions in which the column and the row number rise, if they span a plane."""
    if "ImageOrientationPatient" in frame:
        axes = np.array(frame["ImageOrientationPatient"], float).reshape(2, 3)
    else:  # a radiograph names the nearest directions with letters
        letters = [word[:1] for word in frame.get("PatientOrientation", ())]
        if len(letters) != 2 or not set(letters) <= _LETTERS.keys():
            return None
        axes = np.array([_LETTERS[letter] for letter in letters], float)
    return axes if np.linalg.det(axes @ axes.T) > 0.5 else None


def _origin(frame: Attributes, index: int, axes: Floats | None, own: bool) -> Floats | None:
    """Return a frame's position: its `own`, or else so many steps from the first frame's."""
    given = frame.get("ImagePositionPatient")
    if axes is None or (own and given is None):
        return None
    origin = np.array(given or (0, 0, 0), float)
    if own:
        return origin
    if "GridFrameOffsetVector" in frame:
        offset = frame["GridFrameOffsetVector"][index] - frame["GridFrameOffsetVector"][0]
    elif frame.get("SpacingBetweenSlices") and _holds_slices(frame):
        number = _entry(frame, "SliceVector", index) or index + 1
        offset = (number - 1) * frame["SpacingBetweenSlices"]
    else:
        return None
    return origin + float(offset) * np.cross(*axes)


def _holds_slices(frame: Attributes) -> bool:
    """Say whether frames are slices. Planar and dynamic files may carry a meaningless spacing."""
    if "SliceVector" in frame or "RECON TOMO" in frame.get("ImageType", ()):
        return True
    return not any(key.endswith("Vector") or key == "FrameTime" for key in frame)
