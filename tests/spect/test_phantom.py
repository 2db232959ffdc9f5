import numpy as np
import pytest
from scipy.spatial import KDTree

from mtobs_helpers.spect import ORGANS, Parameters, anatomies, read_parameters
from mtobs_helpers.spect.phantom import Torso
from mtobs_helpers.spect.population import draw_uptake, mean_uptake

PARAMETERS = Parameters()
POPULATION = anatomies(PARAMETERS)


def test_population_holds_every_combination_once():
    assert len({(a.sex, a.core_scale, a.heart_scale, a.fat) for a in POPULATION}) == 54
    assert len(POPULATION) == 54


@pytest.mark.parametrize("anatomy", POPULATION[:3], ids=lambda a: a.number)
def test_volumes_places_and_liver_gap(anatomy):
    torso = Torso(anatomy, PARAMETERS.phantom)
    grid = torso.grid(0.442, 72).refined()
    sources = torso.sources(grid, PARAMETERS.defects)
    volumes = sources.shares.sum(axis=(0, 1), dtype=float) * grid.voxel**3

    def cut_ellipsoid(a, c):
        return np.pi * a**2 * (2 * c / 3 + 2.4 - 2.4**3 / (3 * c**2))

    wall = (cut_ellipsoid(3.4, 6.0) - cut_ellipsoid(2.4, 5.2)) * anatomy.heart_scale**3
    np.testing.assert_allclose(volumes[0], wall, rtol=0.005)
    extents = np.array([0.05, 0.05, 0.1, 0.1, 0.25, 0.25])
    np.testing.assert_allclose(volumes[len(ORGANS) :], extents * wall, rtol=0.02)
    assert (volumes > 0).all()
    assert sources.shares[..., : len(ORGANS)].sum(axis=-1).max() < 1 + 1e-6

    anterior, inferior = sources.centroids[::2], sources.centroids[1::2]
    assert (anterior[:, 2] > inferior[:, 2] + 3).all()
    assert (anterior[:, 1] > inferior[:, 1]).all()

    points = np.stack(np.broadcast_arrays(*grid.points()), axis=-1)
    liver = points[sources.shares[..., ORGANS.index("liver")] > 0.5]
    gap = KDTree(liver).query(points[sources.shares[..., 0] > 0.5][::3])[0].min()
    assert gap == pytest.approx(anatomy.liver_gap + grid.voxel / 2, abs=grid.voxel)


def test_every_heart_lies_inside_its_body():
    for anatomy in POPULATION:
        torso = Torso(anatomy, PARAMETERS.phantom)
        assert torso.body(*(torso.heart_centre + 6.3 * anatomy.heart_scale * torso.heart_axes[2]))


def test_uptake_draws_have_the_stated_mean_and_spread():
    draws = np.array([draw_uptake(PARAMETERS, "Tc", 0, draw, 0) for draw in range(3000)])
    np.testing.assert_allclose(draws.mean(axis=0), mean_uptake(PARAMETERS, "Tc"), rtol=0.04)
    liver = draws[:, ORGANS.index("liver")] / draws[:, 0]
    assert liver.std() / liver.mean() == pytest.approx(0.27, abs=0.02)


def test_a_file_changes_only_what_it_names(tmp_path):
    (tmp_path / "p.toml").write_text("[Tc]\ncounts = 5e4\nuptake.liver = 0.5\n")
    before, after = PARAMETERS.table(), read_parameters(tmp_path / "p.toml").table()
    assert list(before.index[before["value"] != after["value"]]) == ["Tc.counts", "Tc.uptake"]
    assert set(before["source"]) == {"paper", "assumed", "calibrated"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[Tc]\ncount = 5", "Tc.count: no such parameter"),
        ("[camera]\nviews = -1", "camera.views"),
        ("[Tl]\ncounts = nan", "Tl.counts"),
        ("[processing]\ncutoffs = []", "processing.cutoffs"),
        ("[phantom]\nendocardium = [4, 7]", "must exceed"),
        ("counts 5", "p.toml"),
    ],
)
def test_bad_parameters_are_named(tmp_path, text, message):
    (tmp_path / "p.toml").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_parameters(tmp_path / "p.toml")
