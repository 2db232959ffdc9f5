import numpy as np
import pytest
import xarray as xr
from skimage.metrics import structural_similarity

from mtobs_helpers import spect
from mtobs_helpers.spect import denoising
from mtobs_helpers.spect.denoising import Denoiser


def test_the_network_learns_the_bend_that_the_linear_filter_cannot():
    rng = np.random.default_rng(0)
    copies = 50 + rng.normal(size=(4000, 3)) @ [[9, 9, 9], [0, 2, 2], [0, 0, 1]]
    straight = copies @ [0.2, 0.5, 0.3]
    targets = straight + np.abs(copies[:, 0] - 50)
    trained = Denoiser.fit(copies[:3000], targets[:3000])
    denoiser = Denoiser.from_dataset(trained.to_dataset())
    linear, network = (
        np.sqrt(np.mean((apply(copies[3000:]) - targets[3000:]) ** 2))
        for apply in (denoiser.linear, denoiser.network)
    )
    assert network < 0.2 * linear
    errors = denoiser.linear(copies[:3000]) - targets[:3000]
    np.testing.assert_allclose(errors @ copies[:3000] / 3000, 0, atol=0.01)  # least squares


def test_fidelity_of_a_flat_image_has_its_closed_form():
    axes = ("anatomy", "uptake", "defect", "truth", "row", "column")
    full = xr.DataArray(np.full((2, 1, 1, 2, 64, 64), 200, np.uint8), dims=axes)
    full = full.assign_coords(truth=[0, 1])
    dim = full.copy()
    dim[:, :, :, 1] = 100
    dim[..., :16, :] = 0  # outside the middle
    measures = denoising.fidelity({"full dose": full, "dim": dim}).sel(name="dim")
    c = (0.01 * 255) ** 2
    ssim = (2 * 200 * 100 + c) / (200**2 + 100**2 + c)
    assert measures["rmse"].values[0, 0, 0] == pytest.approx([0, 100])
    assert measures["ssim"].values[0, 0, 0] == pytest.approx([1, ssim])
    assert (measures["signal"] == -100).all()


def test_structural_similarity_agrees_with_scikit_images():
    axes = ("anatomy", "uptake", "truth", "row", "column")
    rng = np.random.default_rng(0)
    full = xr.DataArray(rng.uniform(0, 200, (1, 1, 2, 64, 64)), {"truth": [0, 1]}, axes)
    noisy = full + rng.uniform(0, 55, full.shape)
    ssim = denoising.fidelity({"full dose": full, "noisy": noisy})["ssim"].sel(name="noisy")
    pairs = zip(denoising.middle(noisy)[0, 0], denoising.middle(full)[0, 0])
    theirs = [structural_similarity(*pair, data_range=255) for pair in pairs]
    assert ssim.values[0, 0] == pytest.approx(theirs, rel=1e-6)


def test_the_shipped_study_has_the_books_physics_and_none_of_the_training_anatomies():
    from benchmarks.denoiser import TRAINING

    study, denoiser = denoising.load_denoiser_study()
    assert study.parameters == spect.Parameters()
    assert study.methods == sorted(denoiser.methods())
    assert study.dataset["anatomy"].max() < spect.anatomies(study.parameters)[-TRAINING].number
