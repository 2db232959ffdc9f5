"""The attributes that hold for each frame of a DICOM file, wherever the file keeps them."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, TypeAlias

from pydicom import Dataset
from pydicom.dataelem import DataElement, RawDataElement, convert_raw_data_element
from pydicom.tag import Tag

from ..content import cut_short

#: Values by keyword, without the empty ones. Their types are the standard's, and vary.
Attributes: TypeAlias = Mapping[str, Any]


def tags_of(*keywords: str) -> dict[int, str]:
    """Return the keywords by their tags."""
    return {int(Tag(keyword)): keyword for keyword in keywords}


_SEQUENCES = tags_of(
    "DetectorInformationSequence",
    "MultienergyCTCharacteristicsSequence",
    "PerFrameFunctionalGroupsSequence",
    "SharedFunctionalGroupsSequence",
)
#: The functional groups of enhanced files whose attributes matter here.
_GROUPS = tags_of(
    "CardiacSynchronizationSequence",
    "CTImageFrameTypeSequence",
    "CTExposureSequence",
    "CTReconstructionSequence",
    "CTXRayDetailsSequence",
    "FrameContentSequence",
    "MRDiffusionSequence",
    "MREchoSequence",
    "MRImageFrameTypeSequence",
    "MRModifierSequence",
    "MRTimingAndRelatedParametersSequence",
    "MultienergyCTCharacteristicsSequence",
    "PETFrameTypeSequence",
    "PixelMeasuresSequence",
    "PixelValueTransformationSequence",
    "PlaneOrientationSequence",
    "PlanePositionSequence",
    "PositionerPositionSequence",
    "RespiratorySynchronizationSequence",
    "TemporalPositionSequence",
)


def frame_attributes(header: Dataset, count: int, tags: Mapping[int, str]) -> Iterator[Attributes]:
    """Yield each frame's attributes: its own, then the shared ones, then the top level's.

    `tags` holds the keyword of each tag that is wanted.
    """
    common: dict[str, Any] = {}
    sequences = values_of(header, _SEQUENCES)
    for detector in sequences.get("DetectorInformationSequence", [])[:1]:  # nuclear medicine
        common |= values_of(detector, tags)
    common |= values_of(header, tags)
    for energy in sequences.get("MultienergyCTCharacteristicsSequence", []):
        common |= values_of(energy, tags)
    for shared in sequences.get("SharedFunctionalGroupsSequence", []):
        common |= _group_values(shared, tags)
    groups = sequences.get("PerFrameFunctionalGroupsSequence", [])
    if 0 < len(groups) < count:
        raise cut_short(f"it describes {len(groups)} of its {count} frames")
    for index in range(count):
        yield common | (_group_values(groups[index], tags) if groups else {})


def values_of(dataset: Dataset, tags: Mapping[int, str]) -> dict[str, Any]:
    """Return the wanted attributes of a data set that are not empty, by keyword."""
    values, stated = {}, dataset.original_character_set
    encodings = (stated,) if isinstance(stated, str) else tuple(stated)
    for tag, element in list(dataset.items()):
        if keyword := tags.get(int(tag)):
            if isinstance(element, RawDataElement) and not keyword.endswith("Sequence"):
                value = _decoded(element._replace(value_tell=0), encodings)
            else:
                value = _value(dataset[tag])
            if value is not None:
                values[keyword] = value
    return values


@lru_cache(maxsize=1024)
def _decoded(element: RawDataElement, encodings: tuple[str, ...]) -> Any:
    """Decode an element once for all the slices that repeat it, wherever it lies in their files."""
    return _value(convert_raw_data_element(element, encoding=list(encodings)))


def _value(element: DataElement) -> Any:
    """Return an element's value, or None if it is empty."""
    return None if element.is_empty else element.value


def _group_values(groups: Dataset, tags: Mapping[int, str]) -> dict[str, Any]:
    """Return the wanted attributes of an item of functional groups, and of the groups in it."""
    values = values_of(groups, tags)
    for tag in _GROUPS.keys() & set(map(int, groups.keys())):
        for item in groups[tag].value:
            values |= values_of(item, tags)
    return values
