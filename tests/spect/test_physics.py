"""The projector, the reconstruction and the filter against closed forms."""

from itertools import islice, pairwise

import numpy as np
import pytest
from scipy import fft, ndimage

from mtobs_helpers.spect import Parameters, anatomies
from mtobs_helpers.spect.filtering import FilterBank
from mtobs_helpers.spect.geometry import Orbit, path_projector
from mtobs_helpers.spect.grid import Grid
from mtobs_helpers.spect.phantom import Torso
from mtobs_helpers.spect.reconstruction import Osem, Scatter
from mtobs_helpers.spect.sections import Camera, Processing
from mtobs_helpers.spect.slicing import ShortAxisSlice, window

VOXEL, RADIUS, MU = 0.442, 12.0, 0.15
CAMERA = Camera(views=12)


def cylinder(voxel=VOXEL, slices=21):
    across = (np.arange(-round(14 / voxel), round(14 / voxel)) + 0.5) * voxel
    grid = Grid.around(np.hypot(*np.meshgrid(across, across)) <= RADIUS, voxel, slices)
    orbit = Orbit.contouring(grid, CAMERA)
    water = np.ones((len(grid.columns), slices), np.float32)
    return grid, orbit, path_projector(grid, water, orbit, CAMERA)


def point(grid, x, y):
    column = np.hypot(*(grid.columns - (x, y)).T).argmin()
    volume = np.zeros((len(grid.columns), grid.slices, 1), np.float32)
    volume[column, grid.slices // 2] = 1
    return volume, grid.columns[column]


@pytest.mark.parametrize("operator", ["primary", "scatter"])
def test_backprojection_is_the_adjoint(operator):
    grid, _, paths = cylinder()
    projector = paths.primary(MU) if operator == "primary" else paths.scatter_source(MU, 0.3)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(len(grid.columns), grid.slices, 3)).astype(np.float32)
    forward = projector.project(x)
    y = forward + rng.normal(size=forward.shape).astype(np.float32)
    left = (forward * y).sum(axis=(0, 1, 2), dtype=float)
    right = (x * projector.backproject(y)).sum(axis=(0, 1), dtype=float)
    np.testing.assert_allclose(left, right, rtol=1e-5)


def plain_projection(view, volume, bins):
    """Blur the whole plane once for each slab, and add the columns one by one."""
    plane = np.zeros((bins, volume.shape[1]))
    for start, stop in pairwise(view.slabs):
        plane = ndimage.convolve(plane, np.outer([1, 6, 1], [1, 6, 1]) / 64, mode="reflect")
        for k in range(start, stop):
            column = view.factors[k] * volume[view.order[k]]
            plane[view.bins[k]] += (1 - view.fractions[k]) * column
            plane[view.bins[k] + 1] += view.fractions[k] * column
    return plane


@pytest.mark.parametrize("occupied", [1, 0.003])
def test_skipping_unreached_rows_changes_nothing(occupied):
    grid, _, paths = cylinder(slices=5)
    projector, rng = paths.primary(MU), np.random.default_rng(0)
    volume = rng.random((len(grid.columns), 5), np.float32)
    volume *= rng.random((len(volume), 1)) < occupied
    expected = [plain_projection(view, volume, projector.bins) for view in projector.views]
    np.testing.assert_allclose(projector.project(volume[..., None])[..., 0], expected, rtol=1e-5)


@pytest.mark.parametrize("place", [(0, 0), (6, 3), (-4, -7)])
def test_attenuation_and_scatter_through_a_cylinder(place):
    grid, orbit, paths = cylinder()
    volume, (x, y) = point(grid, *place)
    towards = x * np.sin(orbit.angles) + y * np.cos(orbit.angles)
    tau = MU * (np.sqrt(RADIUS**2 - x**2 - y**2 + towards**2) - towards)
    seen = paths.primary(MU).project(volume).sum(axis=(1, 2, 3))
    np.testing.assert_allclose(seen, np.exp(-tau), rtol=0.03)
    scattered = Scatter(paths.scatter_source(MU, 0.3), 5.0).project(volume).sum(axis=(1, 2, 3))
    np.testing.assert_allclose(scattered, 0.3 * tau * np.exp(-tau), rtol=0.03)


@pytest.mark.parametrize("place", [(0, 0), (7, 7), (-7, -7)])
def test_blur_grows_with_distance_and_the_point_lands_in_place(place):
    grid, orbit, paths = cylinder(VOXEL / 2, 41)
    volume, (x, y) = point(grid, *place)
    planes = paths.primary(0.0).project(volume)[..., 0]
    distance = orbit.radii - x * np.sin(orbit.angles) - y * np.cos(orbit.angles)
    variance = (np.hypot(0.38, 0.0476 * (distance + 3)) / 2.3548) ** 2
    u, z = ((np.arange(n) - (n - 1) / 2) * grid.voxel for n in planes.shape[1:])
    centre = planes.sum(axis=2) @ u
    np.testing.assert_allclose(
        centre, x * np.cos(orbit.angles) - y * np.sin(orbit.angles), atol=1e-3
    )
    half_a_slab = grid.voxel**2 / 8 + 1e-4
    np.testing.assert_allclose(planes.sum(axis=1) @ z**2, variance, atol=half_a_slab)
    # Sharing a column between two bins adds between 0 and a quarter of a squared bin.
    across = planes.sum(axis=2) @ u**2 - centre**2
    np.testing.assert_allclose(across, variance + grid.voxel**2 / 8, atol=2 * half_a_slab)


def test_counts_are_kept_without_attenuation():
    grid, _, paths = cylinder()
    volume = np.random.default_rng(0).random((len(grid.columns), grid.slices, 1), np.float32)
    totals = paths.primary(0.0).project(volume).sum(axis=(1, 2, 3), dtype=float)
    np.testing.assert_allclose(totals, volume.sum(dtype=float), rtol=1e-5)


def hot_spot(grid):
    hot = np.hypot(*(grid.columns - (3, 2)).T) < 4
    return np.float32(1 + 3 * hot)[:, None, None] * np.ones((grid.slices, 1), np.float32), hot


def test_likelihood_rises_with_one_subset():
    grid, _, paths = cylinder()
    projector = paths.primary(MU)
    counts = np.random.default_rng(0).poisson(projector.project(hot_spot(grid)[0]) + 0.5)
    steps = Osem(projector, subsets=1).iterate(counts, np.full(counts.shape, 0.5))
    means = [projector.project(volume).astype(float) + 0.5 for volume in islice(steps, 10)]
    assert (np.diff([(counts * np.log(mean) - mean).sum() for mean in means]) > 0).all()


def test_scatter_and_crosstalk_compensation_recover_the_activity():
    grid, _, paths = cylinder()
    truth, hot = hot_spot(grid)
    projector, scatter = paths.primary(MU), Scatter(paths.scatter_source(MU, 0.4), 5.0)
    counts = projector.project(truth) + scatter.project(truth) + 3
    known = np.full(counts.shape, 3)

    def total(osem):
        return next(islice(osem.iterate(counts, known), 19, None))[hot].sum() / truth[hot].sum()

    assert total(Osem(projector, 4, scatter, (1, 2, 3, 5, 10))) == pytest.approx(1, abs=0.05)
    assert total(Osem(projector, 4)) > 1.15


@pytest.fixture(scope="module")
def filtering():
    parameters = Parameters()
    torso = Torso(anatomies(parameters)[0], parameters.phantom)
    grid = Grid(np.ones((50, 40), bool), np.array([-25, -20, -25]) * VOXEL, VOXEL, 50)
    return torso, grid, FilterBank(torso, grid, parameters.processing), parameters.processing


@pytest.mark.parametrize("k", [5, 10, 12, 20])
def test_a_cosine_is_scaled_by_the_butterworth_gain(filtering, k):
    torso, grid, bank, processing = filtering
    frequency = k / 100
    wave = np.cos(2 * np.pi * frequency * (np.arange(50) + 0.5)).astype(np.float32)
    plane = ShortAxisSlice.through(torso.heart_centre, torso, grid, 16)
    heights = 25 - (np.arange(16) - 7.5) * torso.heart_axes[1, 2]
    images = bank.filtered(np.tile(wave, (2000, 1))).evaluate(plane.sample)
    for cutoff, image in zip(processing.cutoffs, images, strict=True):
        gain = (1 + (frequency / cutoff) ** 16) ** -0.5
        expected = np.tile(gain * np.cos(2 * np.pi * frequency * heights)[:, None], 16)
        np.testing.assert_allclose(image, expected, atol=1e-3)


def test_slice_and_maximum_equal_filtering_the_whole_volume(filtering):
    torso, grid, bank, _ = filtering
    volume = np.random.default_rng(0).random((2000, 50), np.float32)
    frequency = np.sqrt(sum(f**2 for f in np.ix_(*(np.arange(n) / (2 * n) for n in grid.shape))))
    whole = fft.idctn(fft.dctn(grid.box(volume)) / np.sqrt(1 + (frequency / 0.12) ** 16))
    filtered = bank.filtered(volume)
    heart = grid.box(torso.left_ventricle(*grid.points()))
    assert bank.heart_maxima(filtered)[2] == pytest.approx(whole[heart].max(), abs=1e-4)
    row, column = np.indices((16, 16))[..., None] - 7.5
    place = (torso.heart_centre - grid.corner) / VOXEL - 0.5
    place = place + column * torso.heart_axes[0] - row * torso.heart_axes[1]
    expected = ndimage.map_coordinates(whole, np.moveaxis(place, -1, 0), order=5)
    plane = ShortAxisSlice.through(torso.heart_centre, torso, grid, 16)
    np.testing.assert_allclose(filtered.evaluate(plane.sample)[2], expected, atol=2e-4)


@pytest.mark.parametrize("order", [1, 3, 8, 30])
@pytest.mark.parametrize("cutoffs", [(0.1,), (0.05, 0.0501, 0.3), (0.02, 0.1, 0.14, 0.4, 5.0)])
def test_filters_built_on_each_other_have_their_own_gains(filtering, cutoffs, order):
    torso, grid, _, _ = filtering
    bank = FilterBank(torso, grid, Processing(cutoffs=cutoffs, butterworth_order=order))
    every_cosine = fft.idctn(np.ones(grid.shape, np.float32), norm="ortho")
    volumes = bank.filtered(every_cosine[grid.inside]).evaluate(bank.inverse_dct)
    frequency = np.sqrt(sum(f**2 for f in np.ix_(*(np.arange(n) / (2 * n) for n in grid.shape))))
    for cutoff, volume in zip(cutoffs, volumes, strict=True):
        gain = (1 + (frequency / cutoff) ** (2 * order)) ** -0.5
        np.testing.assert_allclose(fft.dctn(volume, norm="ortho"), gain, atol=1.1e-4)


def test_window_clips_and_truncates():
    assert window(np.array([-1, 0, 1, 2, 5.0]), 2).tolist() == [0, 0, 127, 255, 255]
