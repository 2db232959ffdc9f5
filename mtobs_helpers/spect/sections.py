"""The sections of the study's parameters. Each value says what it means and where it comes from.

A value is the *paper's* (Li et al. 2017), from other *literature*, *assumed* by us, *derived* from
other values, or *calibrated* so that the per-defect AUCs come near the paper's Table VI. Lengths
are in cm. x runs to the patient's left, y to the front and z to the head.
"""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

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
Share = Annotated[float, Field(gt=0, le=1)]
Variation = Annotated[float, Field(ge=0, le=0.3)]
Count = Annotated[int, Field(ge=1)]
Number = TypeVar("Number", int, float)
#: How fast the FWHM of a low-energy high-resolution collimator grows with distance.
_HIGH_RESOLUTION_SLOPE = 0.0476


def _sorted_set(values: tuple[Number, ...]) -> tuple[Number, ...]:
    """Sort some values and drop their repeats. There must be at least one."""
    if not values:
        raise ValueError("give at least one value")
    return tuple(sorted(set(values)))


Iterations = Annotated[tuple[Count, ...], AfterValidator(_sorted_set)]
Cutoffs = Annotated[tuple[Positive, ...], AfterValidator(_sorted_set)]


def declare(source: str, meaning: str, *default: Any) -> Any:
    """Declare a parameter, with where its value comes from. The default may be left out."""
    return Field(*default, description=meaning, json_schema_extra={"source": source})


class Section(BaseModel):
    """A frozen group of values, which refuses names that it does not know."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Defect(Section):
    """A patch of the left ventricle's wall with reduced uptake."""

    location: Literal["anterior", "inferior"]
    #: Share of the wall's volume.
    extent: Annotated[float, Field(gt=0, le=0.5)]
    #: Share of the uptake that is lost.
    severity: Annotated[float, Field(ge=0, le=1)]


class Phantom(Section):
    """The population's anatomy."""

    core_axes: tuple[Positive, Positive] = declare("assumed", "body core semi-axes", (16.0, 11.0))
    core_scales: tuple[Positive, ...] = declare("assumed", "body core sizes", (0.9, 1.0, 1.1))
    fat_layers: tuple[NonNegative, ...] = declare("assumed", "fat thicknesses", (0.5, 1.5, 3.0))
    female_scale: Positive = declare("assumed", "female over male body core", 0.92)
    heart_scales: tuple[Positive, ...] = declare("assumed", "heart sizes", (0.88, 1.0, 1.12))
    epicardium: tuple[Positive, Positive] = declare(
        "assumed", "outer short and long semi-axis of the left ventricle", (3.4, 6.0)
    )
    endocardium: tuple[Positive, Positive] = declare("assumed", "inner semi-axes", (2.4, 5.2))
    base: Positive = declare("assumed", "from the ventricle's centre to its base", 2.4)
    wall_variation: Variation = declare(
        "literature", "coefficient of variation of the wall's thickness", 0.16
    )
    length_variation: Variation = declare(
        "assumed", "coefficient of variation of the heart's length at a given width", 0.07
    )
    unevenness: Annotated[float, Field(ge=0, le=0.2)] = declare(
        "calibrated", "SD of the healthy wall's uptake from place to place, over its mean", 0.12
    )
    unevenness_length: Annotated[float, Field(ge=0.3)] = declare(
        "assumed", "distance at which the correlation of that uptake falls to 0.61", 1.0
    )
    azimuth: tuple[float, NonNegative] = declare(
        "assumed", "long axis, degrees left of forward: mean and SD", (45.0, 10.0)
    )
    tilt: tuple[float, NonNegative] = declare(
        "assumed", "long axis, degrees below level: mean and SD", (22.0, 8.0)
    )
    liver_gap: tuple[NonNegative, NonNegative] = declare(
        "calibrated", "from the liver to the inferior wall: mean, and an assumed SD", (1.55, 0.6)
    )
    liver_shift: Annotated[float, Field(ge=0, le=3)] = declare(
        "assumed", "SD of the liver's place along x and along y", 1.0
    )
    centring_error: NonNegative = declare(
        "assumed", "largest error in the centre of the crop, along each axis", 0.22
    )
    lung_density: NonNegative = declare("assumed", "relative to water", 0.3)
    spine_density: NonNegative = declare("assumed", "relative to water", 1.4)
    motion_blur: NonNegative = declare(
        "assumed", "SD of an uncompensated blur, for beating and breathing", 0.4
    )


class Organs(Section):
    """One number for each organ."""

    myocardium: NonNegative
    right_ventricle: NonNegative
    blood: NonNegative
    liver: NonNegative
    gall_bladder: NonNegative
    lung: NonNegative
    kidney: NonNegative
    background: NonNegative


class Dose(Section):
    """What decides one tracer's counts."""

    activity: Positive = declare("paper", "injected, in MBq")
    myocardial_share: Share = declare("literature", "of that, in the myocardium during the scan")
    sensitivity: Positive = declare(
        "literature", "counts per second and MBq in air, with the default collimator"
    )
    escaping: Share = declare("assumed", "share that leaves the reference patient unscattered")
    minutes: Positive = declare("assumed", "scan time, summed over the camera's heads", 20.0)

    def counts(self, camera: "Camera") -> float:
        """Return the unscattered counts from the reference patient's myocardium.

        Wider holes let in more photons along both axes, so a collimator's sensitivity goes as the
        square of its geometric FWHM.
        """
        collimator = (camera.collimator_slope / _HIGH_RESOLUTION_SLOPE) ** 2
        in_air = self.activity * self.myocardial_share * self.sensitivity * collimator
        return float(round(in_air * self.escaping * 60 * self.minutes))


class Isotope(Section):
    """One tracer and its energy window."""

    counts: Positive = declare("derived", "unscattered myocardial counts, reference patient")
    #: None if the counts were set directly.
    dose: Dose | None = None
    uptake: Organs = declare("assumed", "mean concentration (the paper's: Tl liver is Tc's / 1.29)")
    attenuation: NonNegative = declare("assumed", "of water, per cm")
    scatter_ratio: NonNegative = declare("assumed", "scattered over unscattered counts")
    scatter_width: Positive = declare("assumed", "SD of the scatter's spread")
    crosstalk: Fraction = declare(
        "assumed", "the other isotope's share of the window, at the paper's activities"
    )
    iterations: Iterations = declare("paper", "OS-EM iterations that are kept")


class Camera(Section):
    """The acquisition and the grid of the reconstruction."""

    views: Count = declare("paper", "over 180 degrees, right anterior to left posterior", 60)
    bin_size: Positive = declare("paper", "detector bin and voxel", 0.442)
    slices: Count = declare("assumed", "axial length in voxels, centred on the heart", 48)
    one_healthy_scan: bool = declare(
        "assumed", "a case's absent images are cut from one scan, not from one for each type", True
    )
    clearance: NonNegative = declare("assumed", "from the skin to the collimator", 2.5)
    intrinsic_fwhm: NonNegative = declare("assumed", "detector resolution", 0.38)
    collimator_slope: NonNegative = declare(
        "assumed", "growth of the FWHM with distance", _HIGH_RESOLUTION_SLOPE
    )
    collimator_offset: NonNegative = declare("assumed", "added to that distance", 3.0)


class Processing(Section):
    """Reconstruction and post-processing."""

    subsets: Count = declare("paper", "OS-EM subsets", 4)
    scatter_updates: tuple[Count, ...] = declare(
        "assumed", "iterations that estimate the scatter anew", (1, 2, 3, 5, 10)
    )
    butterworth_order: Count = declare("paper", "order of the post-filter", 8)
    cutoffs: Cutoffs = declare(
        "paper", "in cycles per pixel", (0.08, 0.1, 0.12, 0.14, 0.16, 0.2, 0.24)
    )
    crop: Count = declare("paper", "side of the short-axis image, in pixels", 64)
