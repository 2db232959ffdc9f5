"""The constants that turn concentrations into counts, fixed on the reference patient."""

from dataclasses import dataclass
from functools import lru_cache

from ..validation import Floats
from .geometry import Orbit, path_projector
from .parameters import Parameters
from .phantom import Torso
from .population import mean_uptake, reference_anatomy
from .projector import Projector
from .sections import ISOTOPES, ORGANS


def other_isotope(isotope: str) -> str:
    """Return the isotope whose photons stray into this one's window."""
    return ISOTOPES[1 - ISOTOPES.index(isotope)]


@dataclass(frozen=True)
class Calibration:
    """The constants that give the reference patient one window's specified counts.

    `sensitivity` is the counts for each cm^3 of unit concentration, per view and before
    attenuation. `scatter` multiplies the scatter source, and `crosstalk` the other isotope's.
    """

    sensitivity: float
    scatter: float
    crosstalk: float


@lru_cache(maxsize=4)
def calibrate(parameters: Parameters) -> dict[str, Calibration]:
    """Fix each window's constants on the reference patient. Larger patients give fewer counts."""
    torso, camera = Torso(reference_anatomy(parameters), parameters.phantom), parameters.camera
    grid = torso.grid(camera.bin_size, camera.slices)
    sources = torso.sources(grid, parameters.defects[:1])
    paths = path_projector(grid, sources.density, Orbit.contouring(grid, camera), camera)
    organs = sources.shares[..., : len(ORGANS)] * grid.voxel**3

    def total_counts(projector: Projector) -> Floats:
        """Return the counts from each organ at unit concentration."""
        return projector.project(organs).sum(axis=(0, 1, 2), dtype=float)

    sensitivity, primary, scatter = {}, {}, {}
    for name in ISOTOPES:
        isotope, uptake = parameters.isotope(name), mean_uptake(parameters, name)
        direct = total_counts(paths.primary(isotope.attenuation)) * uptake
        scattered = total_counts(paths.scatter_source(isotope.attenuation, 1.0)) * uptake
        if direct[0] <= 0 or scattered.sum() <= 0:
            raise ValueError(f"{name}.uptake.myocardium and {name}.attenuation must be positive")
        sensitivity[name] = isotope.counts / direct[0]
        primary[name] = sensitivity[name] * direct.sum()
        scatter[name] = sensitivity[name] * scattered.sum()
    constants = {}
    for name in ISOTOPES:
        isotope = parameters.isotope(name)
        own = primary[name] * (1 + isotope.scatter_ratio)
        stray = own * isotope.crosstalk / (1 - isotope.crosstalk)
        stray *= parameters.relative_activity(other_isotope(name))
        stray /= parameters.relative_activity(name)
        constants[name] = Calibration(
            sensitivity=float(sensitivity[name]),
            scatter=float(isotope.scatter_ratio * primary[name] / scatter[name]),
            crosstalk=float(stray / scatter[other_isotope(name)]),
        )
    return constants
