"""Who is in the study: the anatomies, their uptake draws, and each image's random stream."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from ..validation import Floats, require_type
from .parameters import Parameters
from .sections import ISOTOPES, ORGANS, Phantom

#: Random draws are clipped at this many SDs, which keeps every patient plausible.
_CLIP = 2.5
_SHAPE, _UPTAKE, _NOISE, _VARIETY, _WAVE_SHAPES, _WAVE_HEIGHTS = range(6)
#: The uneven uptake of an anatomy's wall is a sum of this many waves.
WAVES = 16


@dataclass(frozen=True)
class Anatomy:
    """One patient's shape.

    Attributes
    ----------
    number : int
        Its place in the population, from 0. It selects the patient's random streams.
    sex : {"male", "female"}
        A female torso is smaller, and has breasts.
    core_scale, heart_scale : float
        The sizes of the body's core and of the heart, relative to the phantom's.
    fat : float
        The thickness of the fat layer, in cm.
    azimuth, tilt : float
        The heart's long axis, in degrees left of forward and below level.
    liver_gap : float
        From the liver to the inferior wall, in cm.
    wall_scale, length_scale : float
        Further factors on the thickness of the left ventricle's wall and on the heart's length.
    liver_x, liver_y : float
        How far the liver lies to the left of its usual place and in front of it, in cm.
    crop_x, crop_y, crop_z : float
        The error in the centre of each short-axis image, in cm.
    """

    number: int
    sex: str
    core_scale: float
    heart_scale: float
    fat: float
    azimuth: float
    tilt: float
    liver_gap: float
    wall_scale: float = 1.0
    length_scale: float = 1.0
    liver_x: float = 0.0
    liver_y: float = 0.0
    crop_x: float = 0.0
    crop_y: float = 0.0
    crop_z: float = 0.0


def _stream(seed: int, *identity: int) -> np.random.Generator:
    """Return the random numbers that belong to one seed and one purpose."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=identity))


def _clipped_normal(generator: np.random.Generator, size: int) -> Floats:
    """Draw standard normal values, with the far tails cut off."""
    return np.clip(generator.standard_normal(size), -_CLIP, _CLIP)


def anatomies(parameters: Parameters, seed: int = 0) -> list[Anatomy]:
    """Return every combination of sex, body core, heart and fat layer, numbered from 0.

    The order changes all four factors at each step, so the first few are already a varied sample.

    Parameters
    ----------
    parameters : Parameters
        The study's parameters.
    seed : int, default 0
        Seeds each heart's shape and angles, the liver's place and the error in centring.

    Returns
    -------
    list of Anatomy
        The population: 54 with the default parameters.
    """
    require_type(parameters, Parameters, "parameters")
    phantom = parameters.phantom
    cores, hearts, fats = phantom.core_scales, phantom.heart_scales, phantom.fat_layers
    means, sds = np.transpose([phantom.azimuth, phantom.tilt, phantom.liver_gap])
    steps = product(range(len(fats)), range(len(hearts)), range(len(cores)), (0, 1))
    population = []
    for number, (i, j, k, female) in enumerate(steps):
        normal = _clipped_normal(_stream(seed, _SHAPE, number), 3)
        azimuth, tilt, gap = (means + sds * normal).tolist()
        anatomy = Anatomy(
            number=number,
            sex="female" if female else "male",
            core_scale=cores[(k + female) % len(cores)],
            heart_scale=hearts[(j + k + 2 * female + 1) % len(hearts)],
            fat=fats[(i + j + 2 * k + female) % len(fats)],
            azimuth=azimuth,
            tilt=tilt,
            liver_gap=max(gap, 0.0),
            **_variety(phantom, _stream(seed, _VARIETY, number)),
        )
        population.append(anatomy)
    return population


def _variety(phantom: Phantom, generator: np.random.Generator) -> dict[str, float]:
    """Draw the traits of `Anatomy` that have defaults."""
    wall, length, left, front = _clipped_normal(generator, 4).tolist()
    x, y, z = (phantom.centring_error * generator.uniform(-1, 1, 3)).tolist()
    return {
        "wall_scale": 1 + phantom.wall_variation * wall,
        "length_scale": 1 + phantom.length_variation * length,
        "liver_x": phantom.liver_shift * left,
        "liver_y": phantom.liver_shift * front,
        "crop_x": x,
        "crop_y": y,
        "crop_z": z,
    }


def reference_anatomy(parameters: Parameters) -> Anatomy:
    """Return the man of middle size on whom counts, scatter and crosstalk are specified."""
    phantom = parameters.phantom
    return Anatomy(
        number=-1,
        sex="male",
        core_scale=float(np.median(phantom.core_scales)),
        heart_scale=float(np.median(phantom.heart_scales)),
        fat=float(np.median(phantom.fat_layers)),
        azimuth=phantom.azimuth[0],
        tilt=phantom.tilt[0],
        liver_gap=phantom.liver_gap[0],
    )


def mean_uptake(parameters: Parameters, isotope: str) -> Floats:
    """Return the mean concentration in each of `ORGANS`."""
    return np.array([getattr(parameters.isotope(isotope).uptake, organ) for organ in ORGANS])


def draw_uptake(parameters: Parameters, isotope: str, anatomy: int, draw: int, seed: int) -> Floats:
    """Return one log-normal draw of the concentration in each of `ORGANS`."""
    variation = np.array([getattr(parameters.uptake_variation, organ) for organ in ORGANS])
    sd = np.sqrt(np.log1p(variation**2))
    generator = _stream(seed, _UPTAKE, anatomy, draw, ISOTOPES.index(isotope))
    normal = _clipped_normal(generator, len(sd))
    factors = np.exp(sd * normal - sd**2 / 2)
    factors[1:] *= factors[0]  # the other organs vary relative to the myocardium
    return mean_uptake(parameters, isotope) * factors


@dataclass(frozen=True, eq=False)
class Waves:
    """Plane waves in random directions, whose sum with random heights is a smooth random field.

    Over many anatomies the field's correlation at a distance r is exp(-r**2 / (2 * length**2)),
    where the length is `Phantom.unevenness_length`. It does not depend on the defects. `vectors`
    has the shape (3, WAVES), in radians per cm.
    """

    vectors: Floats
    phases: Floats

    @classmethod
    def of(cls, anatomy: Anatomy, phantom: Phantom, seed: int) -> "Waves":
        """Return the waves of one anatomy. Those of the reference patient have a stream too."""
        generator = _stream(seed, _WAVE_SHAPES, anatomy.number + 1)
        vectors = generator.standard_normal((3, WAVES)) / phantom.unevenness_length
        return cls(vectors, generator.uniform(0, 2 * np.pi, WAVES))

    def at(self, points: Floats) -> Floats:
        """Return each wave at points of shape (n, 3). Their squares sum to about 1."""
        return np.sqrt(2 / WAVES) * np.cos(points @ self.vectors + self.phases)


def draw_wave_heights(phantom: Phantom, anatomy: int, draw: int, seed: int) -> Floats:
    """Return one case's wave heights, as shares of the wall's mean uptake, for both tracers."""
    return phantom.unevenness * _clipped_normal(_stream(seed, _WAVE_HEIGHTS, anatomy, draw), WAVES)


@dataclass(frozen=True)
class Scan:
    """One image of an anatomy.

    Attributes
    ----------
    uptake : int
        The number of the uptake draw, from 0.
    defect : int
        The defect type, from 1. An absent scan has one too: it says where to crop.
    truth : int
        1 if the defect is present, and 0 if not.
    """

    uptake: int
    defect: int
    truth: int

    def noise(self, isotope: str, anatomy: int, seed: int) -> np.random.Generator:
        """Return the random stream that belongs to this image alone.

        Parameters
        ----------
        isotope : {"Tc", "Tl"}
            The energy window.
        anatomy : int
            The anatomy's number.
        seed : int
            The study's seed.

        Returns
        -------
        numpy.random.Generator
            The source of the image's Poisson noise.
        """
        window = ISOTOPES.index(isotope)
        return _stream(seed, _NOISE, anatomy, self.uptake, window, self.defect, self.truth)
