"""The imaging chain of one anatomy: phantom, projections, reconstruction, short-axis images."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from .grid import Singles
from .lanes import LANES
from .parameters import ISOTOPES, ORGANS, Parameters
from .phantom import Torso
from .population import Anatomy, Scan, draw_uptake, mean_uptake, reference_anatomy
from .postprocessing import FilterBank, ShortAxisSlice, window
from .projector import Orbit, path_projector, spread
from .reconstruction import Osem, Scatter


def other_isotope(isotope: str) -> str:
    """Return the isotope whose photons stray into this one's window."""
    return ISOTOPES[1 - ISOTOPES.index(isotope)]


@dataclass(frozen=True)
class Calibration:
    """The constants that give the reference patient one window's specified counts."""

    #: Counts for each cm^3 of unit concentration, per view and before attenuation.
    sensitivity: float
    #: The factor on the scatter source.
    scatter: float
    #: The factor on the other isotope's scatter source that gives the crosstalk.
    crosstalk: float


@lru_cache(maxsize=4)
def calibrate(parameters: Parameters) -> dict[str, Calibration]:
    """Fix the constants on the reference patient. Larger patients then give fewer counts."""
    torso, camera = Torso(reference_anatomy(parameters), parameters.phantom), parameters.camera
    grid = torso.grid(camera.bin_size, camera.slices)
    sources = torso.sources(grid, parameters.defects[:1])
    paths = path_projector(grid, sources.density, Orbit.contouring(grid, camera), camera)
    organs = sources.shares[..., : len(ORGANS)] * grid.voxel**3
    sensitivity, primary, scatter = {}, {}, {}
    for name in ISOTOPES:
        isotope, uptake = parameters.isotope(name), mean_uptake(parameters, name)
        direct, scattered = (
            projector.project(organs).sum(axis=(0, 1, 2), dtype=float) * uptake
            for projector in (
                paths.primary(isotope.attenuation),
                paths.scatter_source(isotope.attenuation, 1.0),
            )
        )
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
        constants[name] = Calibration(
            float(sensitivity[name]),
            float(isotope.scatter_ratio * primary[name] / scatter[name]),
            float(stray / scatter[other_isotope(name)]),
        )
    return constants


class ImagingChain:
    """Acquires and reconstructs any scan of one anatomy.

    Each organ and defect is projected once, on a grid twice as fine as the reconstruction's and
    with a motion blur that the reconstruction knows nothing of. A scan's mean counts are a
    weighted sum of those projections.
    """

    def __init__(self, anatomy: Anatomy, parameters: Parameters, seed: int = 0) -> None:
        self.anatomy, self.parameters, self.seed = anatomy, parameters, seed
        camera, processing = parameters.camera, parameters.processing
        self.torso = Torso(anatomy, parameters.phantom)
        self.grid = self.torso.grid(camera.bin_size, camera.slices)
        self.orbit = Orbit.contouring(self.grid, camera)
        self.sources = self.torso.sources(self.grid.refined(), parameters.defects)
        self.density = self.grid.coarsen(self.sources.density)
        self.calibration = calibrate(parameters)
        self._primary, self._scatter = self._project_sources()
        self._paths = path_projector(self.grid, self.density, self.orbit, camera)
        self._filters = FilterBank(self.torso, self.grid, processing)
        self.slices = [
            ShortAxisSlice.through(centroid, self.torso, self.grid, processing.crop)
            for centroid in self.sources.centroids
        ]

    def _project_sources(self) -> tuple[dict[str, Singles], dict[str, Singles]]:
        fine, parameters = self.grid.refined(), self.parameters
        paths = path_projector(
            fine,
            self.sources.density,
            self.orbit,
            parameters.camera,
            parameters.phantom.motion_blur,
        )

        def binned(planes: Singles, name: str) -> Singles:
            rows = planes[:, ::2] + planes[:, 1::2]
            sensitivity = self.calibration[name].sensitivity * fine.voxel**3
            return np.multiply(rows[:, :, ::2] + rows[:, :, 1::2], sensitivity, dtype=np.float32)

        primary, scatter, shares = {}, {}, self.sources.shares
        for name in ISOTOPES:
            isotope = parameters.isotope(name)
            primary[name] = binned(paths.primary(isotope.attenuation).project(shares), name)
            source = binned(paths.scatter_source(isotope.attenuation, 1.0).project(shares), name)
            scatter[name] = spread(source, isotope.scatter_width / self.grid.voxel)
        return primary, scatter

    def concentrations(self, isotope: str, scan: Scan) -> Singles:
        """Return the weight of each organ and, negative, of each defect."""
        defects = self.parameters.defects
        if not 1 <= scan.defect <= len(defects):
            raise ValueError(f"defect must be 1 to {len(defects)}, not {scan.defect}")
        organs = draw_uptake(self.parameters, isotope, self.anatomy.number, scan.uptake, self.seed)
        lost = np.zeros(len(defects))
        lost[scan.defect - 1] = scan.truth * defects[scan.defect - 1].severity * organs[0]
        return np.append(organs, -lost).astype(np.float32)

    def mean_counts(self, isotope: str, scan: Scan) -> tuple[Singles, Singles, Singles]:
        """Return the mean primary, scatter and crosstalk counts, each (views, bins, slices)."""
        other, constants = other_isotope(isotope), self.calibration[isotope]
        own, stray = self.concentrations(isotope, scan), self.concentrations(other, scan)

        def mix(sources: Singles, weights: Singles) -> Singles:
            total = sources.reshape(-1, len(weights)) @ weights
            return np.maximum(total, 0).reshape(sources.shape[:3])

        return (
            mix(self._primary[isotope], own),
            mix(self._scatter[isotope], constants.scatter * own),
            mix(self._scatter[other], constants.crosstalk * stray),
        )

    def acquire(self, isotope: str, scan: Scan, noise: bool = True) -> tuple[Singles, Singles]:
        """Return the counts in one energy window, and the true mean of the crosstalk in them."""
        primary, scatter, crosstalk = self.mean_counts(isotope, scan)
        counts = primary + scatter + crosstalk
        if noise:
            generator = scan.noise(isotope, self.anatomy.number, self.seed)
            counts = generator.poisson(counts).astype(np.float32)
        return counts, crosstalk

    def osem(self, isotope: str) -> Osem:
        """Return the reconstruction, compensating attenuation, collimator blur and scatter."""
        physics, processing = self.parameters.isotope(isotope), self.parameters.processing
        source = self._paths.scatter_source(physics.attenuation, self.calibration[isotope].scatter)
        return Osem(
            self._paths.primary(physics.attenuation),
            processing.subsets,
            Scatter(source, physics.scatter_width / self.grid.voxel),
            processing.scatter_updates,
        )

    def short_axis(self, volume: Singles, defect: int) -> NDArray[np.uint8]:
        """Return one volume's windowed slice through a defect, for each cutoff."""
        plane, filters = self.slices[defect - 1], self._filters
        return np.array(
            [window(plane.sample(c), filters.heart_maximum(c)) for c in filters.filtered(volume)]
        )

    def images(self, isotope: str, scans: Sequence[Scan], noise: bool = True) -> NDArray[np.uint8]:
        """Run the whole chain. The result has shape (scans, iterations, cutoffs, crop, crop)."""
        osem, kept = self.osem(isotope), self.parameters.isotope(isotope).iterations
        cutoffs, crop = self.parameters.processing.cutoffs, self.parameters.processing.crop
        images = np.empty((len(scans), len(kept), len(cutoffs), crop, crop), np.uint8)
        for start in range(0, len(scans), LANES):
            batch = scans[start : start + LANES]
            acquired = np.array([self.acquire(isotope, scan, noise) for scan in batch])
            steps = osem.iterate(*np.moveaxis(acquired, 0, -1))
            for iteration, volumes in enumerate(islice(steps, kept[-1]), 1):
                if iteration in kept:
                    by_column = volumes.swapaxes(1, 2).copy()  # one pass over memory, not LANES
                    for k, scan in enumerate(batch):
                        image = self.short_axis(by_column[:, k], scan.defect)
                        images[start + k, kept.index(iteration)] = image
        return images
