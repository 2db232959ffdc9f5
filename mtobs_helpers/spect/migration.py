"""Stored studies of format 1, which knew less about their patients, in today's terms."""

import json
from collections.abc import Mapping
from dataclasses import MISSING, fields
from typing import Any

import numpy as np
import xarray as xr

from .parameters import Parameters, merged
from .population import Anatomy

#: Format 1 did not record these. They are the values that give its physics.
_UNRECORDED: dict[str, dict[str, Any]] = {
    "phantom": {
        "wall_variation": 0.0,
        "length_variation": 0.0,
        "unevenness": 0.0,
        "unevenness_length": 1.0,
        "liver_shift": 0.0,
        "centring_error": 0.0,
    },
    "camera": {"one_healthy_scan": False},
    "Tc": {"dose": None},
    "Tl": {"dose": None},
}
#: It did record these, but its commands had other defaults for them.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "phantom": {
        "azimuth": (45.0, 6.0),
        "tilt": (22.0, 4.0),
        "liver_gap": (0.7, 0.3),
        "motion_blur": 0.25,
    },
    "camera": {"slices": 72},
    "Tc": {"counts": 11_000.0},
    "Tl": {"counts": 4_000.0},
}


def format_1_parameters(recorded: Mapping[str, Any]) -> Parameters:
    """Return the physics of a study of format 1, from its parameters or its whole `run.json`."""
    sections = {name: recorded[name] for name in Parameters.model_fields}
    return Parameters.model_validate(merged(sections, _UNRECORDED))


def with_format_1_defaults(wanted: Parameters, stored: Parameters) -> Parameters:
    """Read a request as the command that started a run of format 1 would have.

    Wherever `wanted` has today's default and `stored` has the old one, the old one is put back. The
    result equals `stored` if the user's changes are those that the run was started with.
    """
    changes: dict[str, dict[str, Any]] = {}
    for section, values in merged(_DEFAULTS, _UNRECORDED).items():
        for name, old in values.items():
            unchanged = _is_default(wanted, section, name)
            if name != "dose" and unchanged and getattr(getattr(stored, section), name) == old:
                changes.setdefault(section, {})[name] = old
    return wanted.updated(changes)


def _is_default(parameters: Parameters, section: str, name: str) -> bool:
    """Say whether one parameter has today's default value."""
    name = "dose" if name == "counts" else name  # derived counts move with the collimator
    value, default = (getattr(getattr(p, section), name) for p in (parameters, Parameters()))
    return bool(value == default)


def upgrade(dataset: xr.Dataset) -> None:
    """Turn an open file of format 1 into format 2, in memory. The file stays as it is."""
    recorded = json.loads(dataset.attrs["parameters"])
    dataset.attrs["parameters"] = format_1_parameters(recorded).model_dump_json()
    dataset.attrs["format_version"] = 2
    for trait in fields(Anatomy):
        if trait.default is not MISSING:
            dataset.coords[trait.name] = "anatomy", np.full(dataset.sizes["anatomy"], trait.default)
