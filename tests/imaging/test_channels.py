import numpy as np
import pytest
from scipy import special

import mtobs_helpers as mt
from mtobs_helpers import examples


def responses(channels, frequency):
    """Each channel's answer to a cosine grating through the middle of the image."""
    x = np.arange(channels.shape[2]) - (channels.shape[2] - 1) / 2
    return channels.sum(axis=1) @ np.cos(2 * np.pi * frequency * x)


@pytest.mark.parametrize("size", [511, 512])
def test_square_channels_pass_their_own_octave(size):
    channels = mt.square_channels(size)
    passed = [responses(channels, 1.5 * 2.0**-k) for k in range(7, 1, -1)]
    np.testing.assert_allclose(passed, np.eye(6), atol=0.12)


def test_the_first_channel_is_not_empty_on_a_small_image():
    channels = mt.square_channels(65)
    assert channels[0, 32, 32] == pytest.approx(np.pi * (1 / 64**2 - 1 / 128**2))
    assert np.linalg.matrix_rank(mt.square_channels(64).reshape(6, -1)) == 6


def test_laguerre_gauss_channels_are_orthogonal_about_any_centre():
    channels = mt.laguerre_gauss_channels((90, 100), width=12, centre=(40.3, 55.6))
    np.testing.assert_allclose(mt.apply_channels(channels, channels), 72 * np.eye(6), atol=1e-6)
    centroid = (np.indices((90, 100)) * channels[0]).sum(axis=(1, 2)) / channels[0].sum()
    np.testing.assert_allclose(centroid, (40.3, 55.6))


@pytest.mark.parametrize("f", [0.03, 0.4])
def test_difference_of_gaussians_spectra(f):
    sd = 0.005 * 1.4 ** np.arange(1, 11)
    expected = np.exp(-0.5 * (f / (1.67 * sd)) ** 2) - np.exp(-0.5 * (f / sd) ** 2)
    channels = mt.difference_of_gaussians_channels(257)
    np.testing.assert_allclose(responses(channels, f), expected, atol=1e-4)


def test_gabor_channels_are_one_octave_wide():
    channels = mt.gabor_channels(128, frequencies=[0.09], orientations=2)
    peak, low, high = (responses(channels, f) for f in (0.09, 0.06, 0.12))
    np.testing.assert_allclose([low[0], high[0]], peak[0] / 2, rtol=1e-3)
    assert abs(peak[1]) < 1e-3 * peak[0]


@pytest.mark.parametrize("eye_peak", [None, 0.15])
def test_non_prewhitening_observers_equal_their_closed_form(eye_peak):
    signal, truth = examples.blob(32, 2.0), np.repeat([0, 1], 3000)
    images = examples.textured_noise(6000, 32, 0.5) + truth[:, None, None] * signal
    channels = mt.non_prewhitening_channels(signal[None], eye_peak=eye_peak)
    result = mt.strategy_aucs(
        mt.Ensemble(mt.apply_channels(images, channels), truth), prewhiten=False
    )

    f = np.hypot(*np.meshgrid(*[np.fft.fftfreq(32)] * 2))
    eye = f**1.3 * np.exp(-0.65 * (f / eye_peak) ** 2) if eye_peak else 1
    spectrum, power = np.abs(np.fft.fft2(signal)) ** 2 / 32**2, 1 + examples.texture_spectrum(f) / 4
    d_prime = (spectrum * eye**2).sum() / np.sqrt((spectrum * eye**4 * power).sum())
    assert result.pooled == pytest.approx(special.ndtr(d_prime / 2**0.5), abs=0.015)


def test_internal_noise_lowers_d_prime_by_its_closed_form():
    noisy = mt.with_internal_noise(mt.ring_mixture([2.0]).sample(20_000, rng=1), 3.0)
    assert mt.detectability(mt.strategy_aucs(noisy).pooled) == pytest.approx(1, abs=0.03)


def test_bad_geometry_is_named():
    with pytest.raises(ValueError, match="outside"):
        mt.square_channels(64, centre=(70, 3))
    with pytest.raises(ValueError, match=r"\(32, 32\) but the channels are \(64, 64\)"):
        mt.apply_channels(np.zeros((5, 32, 32)), mt.square_channels(64))
