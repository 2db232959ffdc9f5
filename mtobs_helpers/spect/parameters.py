"""Every number that defines the simulated study, with where it comes from.

A value is the *paper's* (Li et al. 2017), *assumed* by us, or *calibrated* so that the per-defect
AUCs come near the paper's Table VI. Lengths are in cm. x runs to the patient's left, y to the
front and z to the head.
"""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

ISOTOPES = ("Tc", "Tl")
ORGANS = (
    "myocardium",
    "right_ventricle",
    "blood",
    "liver",
    "gall_bladder",
    "lung",
    "kidney",
    "background",
)

Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(ge=0, lt=1)]
Count = Annotated[int, Field(ge=1)]
Number = TypeVar("Number", int, float)


def _from(source: str, meaning: str, *default: Any) -> Any:
    """Declare a parameter, with where its value comes from. The default may be left out."""
    return Field(*default, description=meaning, json_schema_extra={"source": source})


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Defect(_Section):
    """A patch of the left ventricle's wall with reduced uptake."""

    location: Literal["anterior", "inferior"]
    #: Share of the wall's volume.
    extent: Annotated[float, Field(gt=0, le=0.5)]
    #: Share of the uptake that is lost.
    severity: Annotated[float, Field(ge=0, le=1)]


class Phantom(_Section):
    """The population's anatomy."""

    core_axes: tuple[Positive, Positive] = _from("assumed", "body core semi-axes", (16.0, 11.0))
    core_scales: tuple[Positive, ...] = _from("assumed", "body core sizes", (0.9, 1.0, 1.1))
    fat_layers: tuple[NonNegative, ...] = _from("assumed", "fat thicknesses", (0.5, 1.5, 3.0))
    female_scale: Positive = _from("assumed", "female over male body core", 0.92)
    heart_scales: tuple[Positive, ...] = _from("assumed", "heart sizes", (0.88, 1.0, 1.12))
    epicardium: tuple[Positive, Positive] = _from(
        "assumed", "outer short and long semi-axis of the left ventricle", (3.4, 6.0)
    )
    endocardium: tuple[Positive, Positive] = _from("assumed", "inner semi-axes", (2.4, 5.2))
    base: Positive = _from("assumed", "from the ventricle's centre to its base", 2.4)
    azimuth: tuple[float, NonNegative] = _from(
        "assumed", "long axis, degrees left of forward: mean and SD", (45.0, 6.0)
    )
    tilt: tuple[float, NonNegative] = _from(
        "assumed", "long axis, degrees below level: mean and SD", (22.0, 4.0)
    )
    liver_gap: tuple[NonNegative, NonNegative] = _from(
        "calibrated", "from the liver to the inferior wall: mean and SD", (0.7, 0.3)
    )
    lung_density: NonNegative = _from("assumed", "relative to water", 0.3)
    spine_density: NonNegative = _from("assumed", "relative to water", 1.4)
    motion_blur: NonNegative = _from("assumed", "SD of a blur that is not compensated", 0.25)


class Organs(_Section):
    """One number for each organ."""

    myocardium: NonNegative
    right_ventricle: NonNegative
    blood: NonNegative
    liver: NonNegative
    gall_bladder: NonNegative
    lung: NonNegative
    kidney: NonNegative
    background: NonNegative


class Isotope(_Section):
    """One tracer and its energy window."""

    counts: Positive = _from("calibrated", "unscattered myocardial counts, reference patient")
    uptake: Organs = _from("assumed", "mean concentration (the paper's: Tl liver is Tc's / 1.29)")
    attenuation: NonNegative = _from("assumed", "of water, per cm")
    scatter_ratio: NonNegative = _from("assumed", "scattered over unscattered counts")
    scatter_width: Positive = _from("assumed", "SD of the scatter's spread")
    crosstalk: Fraction = _from("assumed", "share of the window's counts from the other isotope")
    iterations: tuple[Count, ...] = _from("paper", "OS-EM iterations that are kept")

    @field_validator("iterations")
    @classmethod
    def _rising(cls, values: tuple[int, ...]) -> tuple[int, ...]:
        return _sorted_set(values)


class Camera(_Section):
    """The acquisition and the grid of the reconstruction."""

    views: Count = _from("paper", "over 180 degrees, right anterior to left posterior", 60)
    bin_size: Positive = _from("paper", "detector bin and voxel", 0.442)
    slices: Count = _from("assumed", "axial length in voxels, centred on the heart", 72)
    clearance: NonNegative = _from("assumed", "from the skin to the collimator", 2.5)
    intrinsic_fwhm: NonNegative = _from("assumed", "detector resolution", 0.38)
    collimator_slope: NonNegative = _from("assumed", "growth of the FWHM with distance", 0.0476)
    collimator_offset: NonNegative = _from("assumed", "added to that distance", 3.0)


class Processing(_Section):
    """Reconstruction and post-processing."""

    subsets: Count = _from("paper", "OS-EM subsets", 4)
    scatter_updates: tuple[Count, ...] = _from(
        "assumed", "iterations that estimate the scatter anew", (1, 2, 3, 5, 10)
    )
    butterworth_order: Count = _from("paper", "order of the post-filter", 8)
    cutoffs: tuple[Positive, ...] = _from(
        "paper", "in cycles per pixel", (0.08, 0.1, 0.12, 0.14, 0.16, 0.2, 0.24)
    )
    crop: Count = _from("paper", "side of the short-axis image, in pixels", 64)

    @field_validator("cutoffs")
    @classmethod
    def _rising(cls, values: tuple[float, ...]) -> tuple[float, ...]:
        return _sorted_set(values)


def _sorted_set(values: tuple[Number, ...]) -> tuple[Number, ...]:
    if not values:
        raise ValueError("give at least one value")
    return tuple(sorted(set(values)))


_TABLE_I = tuple(
    Defect.model_validate({"location": location, "extent": extent, "severity": severity})
    for extent, severity in ((0.05, 0.5), (0.1, 0.25), (0.25, 0.1))
    for location in ("anterior", "inferior")
)


class Parameters(_Section):
    """Every number that defines the simulated study.

    `Parameters()` is the book's study. `updated` and `read_parameters` give a changed copy, and
    `table` lists each value with its meaning. Lengths are in cm.

    Attributes
    ----------
    phantom : Phantom
        The population's anatomy.
    defects : tuple of Defect
        The location, extent and severity of each defect type.
    uptake_variation : Organs
        How much each organ's uptake varies between draws.
    Tc, Tl : Isotope
        Each tracer's counts, uptake, attenuation and scatter, and the iterations to keep.
    camera : Camera
        The acquisition and the grid of the reconstruction.
    processing : Processing
        The reconstruction, the filter and the crop.

    Examples
    --------
    >>> from mtobs_helpers import spect
    >>> parameters = spect.Parameters().updated({"Tc": {"counts": 64_000}})
    >>> parameters.Tc.counts, parameters.Tl.counts
    (64000.0, 4000.0)
    """

    phantom: Phantom = Phantom()
    defects: tuple[Defect, ...] = _from("paper", "location, extent and severity", _TABLE_I)
    uptake_variation: Organs = _from(
        "assumed",
        "coefficient of variation of the myocardium, and of the other organs relative to it",
        Organs(
            myocardium=0.3,
            right_ventricle=0.0,
            blood=0.3,
            liver=0.27,
            gall_bladder=0.5,
            lung=0.29,
            kidney=0.3,
            background=0.4,
        ),
    )
    Tc: Isotope = Isotope(
        counts=11_000,
        uptake=Organs(
            myocardium=1,
            right_ventricle=0.35,
            blood=0.05,
            liver=1.3,
            gall_bladder=4,
            lung=0.14,
            kidney=2,
            background=0.08,
        ),
        attenuation=0.150,
        scatter_ratio=0.29,
        scatter_width=2.2,
        crosstalk=0.03,
        iterations=(1, 2, 3, 5, 7, 10, 15, 20, 30, 45, 60),
    )
    Tl: Isotope = Isotope(
        counts=4_000,
        uptake=Organs(
            myocardium=1,
            right_ventricle=0.35,
            blood=0.05,
            liver=1.3 / 1.29,
            gall_bladder=1,
            lung=0.2,
            kidney=2,
            background=0.08,
        ),
        attenuation=0.185,
        scatter_ratio=0.55,
        scatter_width=2.8,
        crosstalk=0.43,
        iterations=(1, 2, 3, 5, 7, 10, 15, 20),
    )
    camera: Camera = Camera()
    processing: Processing = Processing()

    def isotope(self, name: str) -> Isotope:
        """Return one tracer's section.

        Parameters
        ----------
        name : {"Tc", "Tl"}
            The tracer.

        Returns
        -------
        Isotope
            Its parameters.
        """
        if name not in ISOTOPES:
            raise ValueError(f"isotope must be one of {ISOTOPES}, not {name!r}")
        return getattr(self, name)

    def setting_index(self, isotope: str, iteration: int, cutoff: float) -> tuple[int, int]:
        """Return where a setting lies among the kept iterations and the cutoffs.

        Parameters
        ----------
        isotope : {"Tc", "Tl"}
            The energy window.
        iteration : int
            An OS-EM iteration that was kept.
        cutoff : float
            A filter cutoff that was kept, in cycles per pixel.

        Returns
        -------
        (int, int)
            The positions of the iteration and the cutoff, from 0.
        """
        iterations = self.isotope(isotope).iterations
        return (
            _position(iteration, iterations, f"the {isotope} iteration"),
            _position(cutoff, self.processing.cutoffs, f"the {isotope} cutoff"),
        )

    def updated(self, changes: dict[str, Any]) -> "Parameters":
        """Return a copy with some values changed.

        Parameters
        ----------
        changes : dict
            Nested like the sections, such as ``{"Tc": {"counts": 64000}}``.

        Returns
        -------
        Parameters
            The copy, checked.
        """
        try:
            result = Parameters.model_validate(_merged(self.model_dump(), changes))
        except ValidationError as error:
            first = error.errors()[0]
            problem = "no such parameter" if first["type"] == "extra_forbidden" else first["msg"]
            raise ValueError(f"{'.'.join(map(str, first['loc']))}: {problem}") from None
        if not 1 <= len(result.defects) <= 8:
            raise ValueError(f"defects: give 1 to 8 of them, not {len(result.defects)}")
        if result.processing.subsets > result.camera.views:
            raise ValueError("processing.subsets cannot exceed camera.views")
        if any(a <= b for a, b in zip(result.phantom.epicardium, result.phantom.endocardium)):
            raise ValueError("phantom.epicardium must exceed phantom.endocardium on both axes")
        return result

    def table(self) -> pd.DataFrame:
        """List every parameter.

        Returns
        -------
        pandas.DataFrame
            The `value`, `source` and `meaning` of each, under its dotted name. The source is
            "paper", "assumed" or "calibrated".
        """
        rows = pd.DataFrame(_rows(self, ""), columns=["parameter", "value", "source", "meaning"])
        return rows.set_index("parameter")


def _position(value: float, kept: tuple[float, ...], name: str) -> int:
    rounded = [round(each, 6) for each in kept]
    if round(value, 6) not in rounded:
        raise ValueError(f"{name} must be one of {list(kept)}, not {value}")
    return rounded.index(round(value, 6))


def _merged(values: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(values)
    for name, change in changes.items():
        nested = isinstance(change, dict) and isinstance(values.get(name), dict)
        merged[name] = _merged(values[name], change) if nested else change
    return merged


def _rows(section: BaseModel, prefix: str) -> Iterator[tuple[object, ...]]:
    for name, about in type(section).model_fields.items():
        if isinstance(about.json_schema_extra, dict):
            value = section.model_dump(mode="json")[name]
            yield prefix + name, value, about.json_schema_extra["source"], about.description
        else:
            yield from _rows(getattr(section, name), f"{prefix}{name}.")


def read_parameters(path: str | Path) -> Parameters:
    """Read changes to the default parameters from a file.

    Parameters
    ----------
    path : str or pathlib.Path
        A TOML file with lines such as ``Tc.counts = 64000``.

    Returns
    -------
    Parameters
        The defaults, with those changes.
    """
    try:
        return Parameters().updated(tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
    except (OSError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from None
