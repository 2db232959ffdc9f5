import numpy as np
import pytest
from scipy import integrate
from skimage import restoration, transform

import mtobs_helpers as mt
from mtobs_helpers.synthetic import ct

PHOTONS = 5e5


def test_every_view_holds_the_whole_attenuation():
    rods = sum(each.contrast / 1000 * each.diameter**2 for each in ct.INSERTS)
    expected = ct.WATER * np.pi / 4 * (ct.BODY**2 + rods)
    assert ct.PIXEL * ct.line_integrals().sum(axis=0) == pytest.approx(expected, rel=1e-10)


def test_the_phantom_has_its_rods_where_stated():
    sites = mt.find_sites(ct.phantom())
    assert len(sites) == len(ct.INSERTS)
    for site, insert in zip(sites, ct.INSERTS):
        centre = ct.PIXEL * (np.array([site.row, site.column]) - ct.SIZE // 2)
        assert centre == pytest.approx([insert.down, insert.right], abs=0.01)
        assert ct.PIXEL * site.size == pytest.approx(insert.diameter, rel=0.05)


def test_without_noise_the_reconstruction_is_the_phantom():
    water = ct.reconstruct(ct.line_integrals(()))
    rods = ct.reconstruct(ct.line_integrals()) - water
    assert np.abs(water).max() < 0.5
    assert np.corrcoef(rods.ravel(), ct.phantom().ravel())[0, 1] > 0.95
    assert rods[48, 48] == pytest.approx(3, rel=0.02)
    assert rods.sum() == pytest.approx(ct.phantom().sum(), rel=0.02)


def test_the_reconstruction_is_that_of_scikit_image():
    sinogram = np.random.default_rng(0).standard_normal(ct.line_integrals().shape)
    theirs = transform.iradon(sinogram, ct.ANGLES, ct.SIZE, filter_name="hann", circle=False)
    ours = (ct.reconstruct(sinogram) / 1000 + 1) * ct.PIXEL * ct.WATER
    # Their Hann window is one sample narrower, of 512.
    assert (ours - theirs).std() < 0.005 * theirs.std()
    with pytest.raises(ValueError, match="211 elements and 100 views"):
        ct.reconstruct(sinogram.T)


@pytest.mark.parametrize("photons", [PHOTONS, PHOTONS / 16])
def test_the_noise_is_that_of_filtered_backprojection(photons):
    def power(f):  # of the filter, and of linear interpolation averaged over its offsets
        return (f * np.cos(np.pi * f) ** 2) ** 2 * (2 + np.cos(2 * np.pi * f)) / 3

    detected = photons * np.exp(-ct.WATER * ct.BODY)
    variance = np.pi**2 / len(ct.ANGLES) / detected * integrate.quad(power, -0.5, 0.5)[0]
    middle = ct.scan(20, photons, present=False)[:, 16:48, 16:48]
    assert middle.std() == pytest.approx(1000 * np.sqrt(variance) / ct.PIXEL / ct.WATER, rel=0.04)


def test_the_ideal_observer_matches_its_closed_form():
    rod = ct.Insert(diameter=10, contrast=3, right=0, down=0)
    squared_chords = 16 / 3 * 5**3 / ct.PIXEL
    detected = PHOTONS * np.exp(-ct.WATER * ct.BODY)
    expected = 0.003 * ct.WATER * np.sqrt(len(ct.ANGLES) * detected * squared_chords)
    assert ct.ideal_d_prime(rod, PHOTONS) == pytest.approx(expected, rel=0.01)


def test_the_denoiser_takes_a_fixed_amount_off_any_step():
    for height in (20, 200):
        step = np.tile(height * (np.arange(8) >= 4), (1, 8, 1))
        assert ct.denoise(step, 4)[0, :, 4:].mean() == pytest.approx(height - 4 / 4, abs=0.1)


@pytest.mark.parametrize("strength", [0.5, 20, 300])
def test_the_denoiser_agrees_with_scikit_images(strength):
    images = ct.scan(3, 1e5, present=True)[:, :50]
    theirs = [restoration.denoise_tv_chambolle(image, strength) for image in images]
    np.testing.assert_allclose(ct.denoise(images, strength), theirs, atol=1e-9)


def test_a_scan_with_almost_no_photons_is_finite():
    assert np.isfinite(ct.scan(1, 1, present=True)).all()
    with pytest.raises(ValueError, match="photons"):
        ct.scan(1, 0, present=True)
