"""A parallel-hole camera: attenuation, blur that grows with distance, and scatter."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy import ndimage, sparse

from ..validation import Floats, Ints
from . import kernels
from .grid import Grid, Singles
from .lanes import batch_zeros
from .parameters import Camera

FWHM_PER_SD = float(np.sqrt(8 * np.log(2)))


@dataclass(frozen=True, eq=False)
class Orbit:
    """Where the camera stands. Angles are in radians, from the front towards the patient's left."""

    angles: Floats
    #: From x = y = 0 to the collimator at each angle, in cm.
    radii: Floats
    #: Half the detector's width, in cm.
    reach: float

    @classmethod
    def contouring(cls, grid: Grid, camera: Camera) -> "Orbit":
        """Follow the body from 45 degrees right anterior towards 45 degrees left posterior."""
        angles = np.linspace(-np.pi / 4, 3 * np.pi / 4, camera.views, endpoint=False)
        skin = (grid.columns @ np.array([np.sin(angles), np.cos(angles)])).max(axis=0)
        bins = np.ceil(np.hypot(*grid.columns.T).max() / grid.voxel) + 3
        return cls(angles, skin + grid.voxel / 2 + camera.clearance, bins * grid.voxel)


@dataclass(frozen=True, eq=False)
class View:
    """The columns of a grid as one view sees them, from far to near."""

    order: Ints
    #: Where each slab of equal blur starts in `order`.
    slabs: Ints
    #: The lower of the two detector bins that each column falls between, and the upper's share.
    bins: Ints
    fractions: Singles
    #: Each voxel's weight, shape (columns in `order`, slices).
    factors: Singles


@dataclass(frozen=True, eq=False)
class Projector:
    """A linear map from batches of volumes to batches of projections, and its adjoint."""

    views: tuple[View, ...]
    bins: int

    def zero_volume(self) -> Singles:
        """Return an empty batch of shape (columns, slices, LANES)."""
        return batch_zeros(*self.views[0].factors.shape)

    def zero_plane(self) -> Singles:
        """Return an empty batch of shape (bins, slices, LANES)."""
        return batch_zeros(self.bins, self.views[0].factors.shape[1])

    def project_view(self, index: int, volume: Singles, plane: Singles) -> None:
        """Overwrite `plane` with one view of a batch."""
        v = self.views[index]
        kernels.project(volume, plane, v.factors, v.order, v.slabs, v.bins, v.fractions)

    def backproject_view(self, index: int, volume: Singles, plane: Singles) -> None:
        """Add the backprojection of `plane`, which is used up, to a batch."""
        v = self.views[index]
        kernels.backproject(volume, plane, v.factors, v.order, v.slabs, v.bins, v.fractions)

    def project(self, volumes: Singles) -> Singles:
        """Map (columns, slices, images) to (views, bins, slices, images), up to LANES images."""
        batch, plane, images = self.zero_volume(), self.zero_plane(), volumes.shape[-1]
        batch[..., :images] = volumes
        projections = np.empty((len(self.views), *plane.shape[:2], images), np.float32)
        for index in range(len(self.views)):
            self.project_view(index, batch, plane)
            projections[index] = plane[..., :images]
        return projections

    def backproject(self, projections: Singles) -> Singles:
        """Apply the adjoint of `project`."""
        batch, plane, images = self.zero_volume(), self.zero_plane(), projections.shape[-1]
        for index in range(len(self.views)):
            plane[..., :images] = projections[index]
            self.backproject_view(index, batch, plane)
        return batch[..., :images]

    def primary(self, attenuation: float) -> "Projector":
        """From a `path_projector`, return the one for photons that do not scatter."""
        return self._weighted([np.exp(-attenuation * v.factors) for v in self.views])

    def scatter_source(self, attenuation: float, strength: float) -> "Projector":
        """From a `path_projector`, return the one for photons that scatter once on the way out."""
        paths = (attenuation * view.factors for view in self.views)
        return self._weighted([strength * tau * np.exp(-tau) for tau in paths])

    def _weighted(self, factors: list[Singles]) -> "Projector":
        views = (replace(v, factors=f) for v, f in zip(self.views, factors))
        return Projector(tuple(views), self.bins)


def collimator_fwhm(distance: Floats, camera: Camera) -> Floats:
    """Return the resolution, in cm, at a distance from the collimator's face."""
    geometric = camera.collimator_slope * (distance + camera.collimator_offset)
    return np.hypot(camera.intrinsic_fwhm, geometric)


def path_projector(
    grid: Grid, density: Singles, orbit: Orbit, camera: Camera, motion_blur: float = 0.0
) -> Projector:
    """Return the geometry, with each voxel's path to the camera, in cm of water, as its factor."""
    bins, views = round(2 * orbit.reach / grid.voxel), []
    for angle, radius in zip(orbit.angles, orbit.radii):
        axes = np.array([[-np.sin(angle), -np.cos(angle)], [np.cos(angle), -np.sin(angle)]])
        away, across = axes @ grid.columns.T
        variance = (collimator_fwhm(radius + away, camera) / FWHM_PER_SD) ** 2 + motion_blur**2
        blurs = np.rint(variance / grid.voxel**2 / kernels.BLUR_STEP).astype(np.int64)
        position = across / grid.voxel + (bins - 1) / 2
        order = np.lexsort((position, -blurs))
        slabs = np.searchsorted(-blurs[order], np.arange(-blurs.max(), 2))
        paths = _paths(grid, density, axes)[order]
        lower, fractions = np.divmod(position[order], 1)
        views.append(
            View(order, slabs, lower.astype(np.int64), fractions.astype(np.float32), paths)
        )
    return Projector(tuple(views), bins)


def _bilinear(points: Floats, shape: tuple[int, ...]) -> sparse.csr_array:
    """Return the matrix that samples a flattened 2-D array at (n, 2) points, clamped to it."""
    corner, part = np.divmod(np.clip(points, 0, np.subtract(shape, 1.000001)), 1)
    nodes = (corner @ [shape[1], 1]).astype(int)[:, None] + [0, 1, shape[1], shape[1] + 1]
    weights = np.einsum("in,jn->nij", *([1 - p, p] for p in part.T)).astype(np.float32)
    starts = np.arange(0, nodes.size + 1, 4)
    return sparse.csr_array((weights.ravel(), nodes.ravel(), starts), (len(points), np.prod(shape)))


def _paths(grid: Grid, density: Singles, axes: Floats) -> Singles:
    """Integrate the density from each voxel to the camera, on a lattice turned to face it.

    The rows of `axes` point away from the camera and across it.
    """
    turned = grid.columns @ axes.T / grid.voxel
    origin = turned.min(axis=0) - 2
    shape = tuple((turned.max(axis=0) - origin).astype(int) + 3)
    lattice = (np.indices(shape).reshape(2, -1).T + origin) @ axes
    sample = _bilinear(lattice - grid.corner[:2] / grid.voxel - 0.5, grid.inside.shape)
    sums = (sample[:, grid.inside.ravel()] @ density).reshape(shape[0], -1)
    before = np.zeros_like(sums[0])
    for row in sums:  # each step counts half for the point in its middle
        row[:], before = before + row / 2, before + row
    return grid.voxel * (_bilinear(turned - origin, shape) @ sums.reshape(-1, grid.slices))


def spread(planes: Singles, sd: float) -> Singles:
    """Blur planes of shape (..., bins, slices, images) by a Gaussian of `sd` bins."""
    bins, slices, images = planes.shape[-3:]
    across, along = (_gaussian_matrix(n, sd) for n in (bins, slices))
    rows = (along @ planes).reshape(*planes.shape[:-3], bins, slices * images)
    return (across @ rows).reshape(planes.shape)


@cache
def _gaussian_matrix(size: int, sd: float) -> Singles:
    return ndimage.gaussian_filter1d(np.eye(size, dtype=np.float32), sd, axis=0, mode="reflect")
