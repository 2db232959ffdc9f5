"""Who is in the study: the anatomies, their uptake draws, and each image's random stream."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from ..validation import Floats
from .parameters import ISOTOPES, ORGANS, Parameters

#: Random draws are clipped at this many SDs, which keeps every patient plausible.
_CLIP = 2.5
_SHAPE, _UPTAKE, _NOISE = range(3)


@dataclass(frozen=True)
class Anatomy:
    """One patient's shape. Lengths are in cm and angles in degrees."""

    number: int
    sex: str
    core_scale: float
    heart_scale: float
    fat: float
    azimuth: float
    tilt: float
    liver_gap: float


def _stream(seed: int, *identity: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=identity))


def _clipped_normal(generator: np.random.Generator, size: int) -> Floats:
    return np.clip(generator.standard_normal(size), -_CLIP, _CLIP)


def anatomies(parameters: Parameters, seed: int = 0) -> list[Anatomy]:
    """Return every combination of sex, body core, heart and fat layer, numbered from 0.

    The order changes all four factors at each step, so the first few are already a varied sample.
    """
    phantom = parameters.phantom
    factors = (phantom.core_scales, phantom.heart_scales, phantom.fat_layers)
    means, sds = np.transpose([phantom.azimuth, phantom.tilt, phantom.liver_gap])
    cores, hearts, fats = factors
    population: list[Anatomy] = []
    for i, j, k, female in product(*(range(len(f)) for f in factors[::-1]), (0, 1)):
        number = len(population)
        azimuth, tilt, gap = (
            means + sds * _clipped_normal(_stream(seed, _SHAPE, number), 3)
        ).tolist()
        population.append(
            Anatomy(
                number,
                ("male", "female")[female],
                cores[(k + female) % len(cores)],
                hearts[(j + k + 2 * female + 1) % len(hearts)],
                fats[(i + j + 2 * k + female) % len(fats)],
                azimuth,
                tilt,
                max(gap, 0.0),
            )
        )
    return population


def reference_anatomy(parameters: Parameters) -> Anatomy:
    """Return the man of middle size on whom counts, scatter and crosstalk are specified."""
    phantom = parameters.phantom
    core, heart, fat = (
        float(np.median(f)) for f in (phantom.core_scales, phantom.heart_scales, phantom.fat_layers)
    )
    angles_and_gap = phantom.azimuth[0], phantom.tilt[0], phantom.liver_gap[0]
    return Anatomy(-1, "male", core, heart, fat, *angles_and_gap)


def mean_uptake(parameters: Parameters, isotope: str) -> Floats:
    """Return the mean concentration in each of `ORGANS`."""
    return np.array([getattr(parameters.isotope(isotope).uptake, organ) for organ in ORGANS])


def draw_uptake(parameters: Parameters, isotope: str, anatomy: int, draw: int, seed: int) -> Floats:
    """Return one log-normal draw of the concentration in each of `ORGANS`."""
    variation = np.array([getattr(parameters.uptake_variation, organ) for organ in ORGANS])
    sd = np.sqrt(np.log1p(variation**2))
    normal = _clipped_normal(
        _stream(seed, _UPTAKE, anatomy, draw, ISOTOPES.index(isotope)), len(sd)
    )
    factors = np.exp(sd * normal - sd**2 / 2)
    factors[1:] *= factors[0]  # the other organs vary relative to the myocardium
    return mean_uptake(parameters, isotope) * factors


@dataclass(frozen=True)
class Scan:
    """One image of an anatomy. Absent scans have a `defect` too: it says where to crop."""

    uptake: int
    #: Counted from 1.
    defect: int
    truth: int

    def noise(self, isotope: str, anatomy: int, seed: int) -> np.random.Generator:
        """Return the random stream that belongs to this image alone."""
        window = ISOTOPES.index(isotope)
        return _stream(seed, _NOISE, anatomy, self.uptake, window, self.defect, self.truth)
