"""From a DICOM frame's stored values to real-world ones, with their unit and polarity."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from pydicom import Dataset
from pydicom.pixels import apply_modality_lut

from ..content import INVERTED, Refusal, Stored
from .attributes import Attributes

VALUE_KEYWORDS = {
    "BitsStored",
    "DoseGridScaling",
    "DoseUnits",
    "Modality",
    "ModalityLUTSequence",
    "PhotometricInterpretation",
    "PixelRepresentation",
    "PresentationLUTShape",
    "RealWorldValueMappingSequence",
    "RescaleIntercept",
    "RescaleSlope",
    "RescaleType",
    "Units",
}

#: One spelling for the units that DICOM has two codes for. "US" means unspecified.
_UNITS = {
    "US": "",
    "1": "",
    "NONE": "",
    "[hnsf'U]": "HU",
    "BQML": "Bq/ml",
    "Bq/mL": "Bq/ml",
    "CNTS": "counts",
    "{counts}": "counts",
    "GY": "Gy",
}


@dataclass(frozen=True)
class ValueMap:
    """A function of stored values, and the unit of its result."""

    apply: Callable[[Stored], Stored]
    unit: str
    turns_over: bool = False


def value_map(frame: Attributes, header: Dataset) -> ValueMap:
    """Return the mapping that a frame prescribes.

    Bare grey levels that are shown with high as black are turned over within their range. Values
    with a scale or a unit mean what they say however they are shown, so they are kept, and their
    unit is marked: a converter may have turned them over and left the scale alone.
    """
    stated = _header_mapping(frame, header)
    mapping = stated or ValueMap(partial(_rescale, 1, 0), "")
    shape = frame.get("PresentationLUTShape")
    if frame.get("PhotometricInterpretation") != "MONOCHROME1" and shape != "INVERSE":
        return mapping
    if stated or shape == "IDENTITY" or "BitsStored" not in frame:
        return ValueMap(mapping.apply, f"{mapping.unit or 'values'} {INVERTED}")
    ends = -1 if frame.get("PixelRepresentation") else 2 ** frame["BitsStored"] - 1
    return ValueMap(partial(_rescale, -1, ends), "", turns_over=True)


def _header_mapping(frame: Attributes, header: Dataset) -> ValueMap | None:
    """Return the frame's real-world mapping, or else its lookup table or rescale, if it has one."""
    if items := frame.get("RealWorldValueMappingSequence"):
        unit = _mapped_unit(items[0])  # items in other units are other views of the same values
        same = [item for item in items if _mapped_unit(item) == unit]
        return ValueMap(partial(_real_world, same), unit)
    if tables := frame.get("ModalityLUTSequence"):
        unit = _unit(tables[0].get("ModalityLUTType", ""))
        return ValueMap(lambda stored: apply_modality_lut(stored.astype(np.int64), header), unit)
    slope = float(frame.get("RescaleSlope", frame.get("DoseGridScaling", 1)))
    intercept = float(frame.get("RescaleIntercept", 0))
    if slope == 0:
        raise Refusal("its Rescale Slope is 0, which leaves no image; export it again")
    implied = "HU" if frame.get("Modality") == "CT" and "RescaleIntercept" in frame else ""
    unit = _unit(frame.get("Units") or frame.get("DoseUnits") or frame.get("RescaleType", implied))
    if (slope, intercept, unit) == (1, 0, ""):
        return None
    return ValueMap(partial(_rescale, slope, intercept), unit)


def _unit(code: str) -> str:
    """Return our spelling of a unit's code."""
    return _UNITS.get(str(code), str(code))


def _mapped_unit(item: Dataset) -> str:
    """Return the unit of an item of a real-world value mapping."""
    codes = item.get("MeasurementUnitsCodeSequence")
    return _unit(codes[0].get("CodeValue", "")) if codes else ""


def _rescale(slope: float, intercept: float, stored: Stored) -> Stored:
    """Apply a straight line to stored values."""
    return stored.astype(float) * slope + intercept


def _real_world(items: list[Dataset], stored: Stored) -> Stored:
    """Map each range of stored values by its item. A lone straight line also serves beyond it."""
    if len(items) == 1 and "RealWorldValueLUTData" not in items[0]:
        return _item_values(items[0], stored)
    values = np.full(stored.shape, np.nan)
    for item in reversed(items):
        first, last = (
            item.get(f"RealWorldValue{end}ValueMapped")
            if f"RealWorldValue{end}ValueMapped" in item
            else item.get(f"DoubleFloatRealWorldValue{end}ValueMapped")
            for end in ("First", "Last")
        )
        inside = (first <= stored) & (stored <= last)
        values[inside] = _item_values(item, stored[inside])
    if np.isnan(values).any():
        raise Refusal(
            "its real-world value mapping leaves some pixels without a value; export it with a "
            "rescale instead"
        )
    return values


def _item_values(item: Dataset, stored: Stored) -> Stored:
    """Apply the line or the lookup table of one item of a real-world value mapping."""
    if "RealWorldValueLUTData" not in item:
        return _rescale(item.RealWorldValueSlope, item.RealWorldValueIntercept, stored)
    table = np.array(item.RealWorldValueLUTData, float, ndmin=1)
    return table[stored.astype(np.int64) - item.RealWorldValueFirstValueMapped]
