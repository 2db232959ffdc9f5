"""Running sums give what the whole stack gives, and each material has its own offset."""

import numpy as np
import pytest

from mtobs_helpers.imaging.means import ClassMeans
from mtobs_helpers.imaging.offsets import measure_offsets
from mtobs_helpers.imaging.regions import cut_out, outside_discs
from mtobs_helpers.studies.images.site_means import Field

SHAPE = (9, 11)


def shifted(seed):
    """Return running means of images that overlap them in part, and the same images as stacks."""
    rng, means = np.random.default_rng(seed), ClassMeans(SHAPE)
    stacks = np.empty((2, 12, *SHAPE))
    for truth, k in np.ndindex(2, 12):
        image, corner = rng.normal(-800 + truth, size=SHAPE), (k % 3 - 1, 0) if k else (0, 0)
        means.add(truth, image, corner)
        stacks[truth, k] = cut_out(image, SHAPE, corner)
    return means, stacks


@pytest.mark.parametrize("seed", range(3))
def test_a_pixel_is_averaged_over_the_images_that_reach_it(seed):
    means, stacks = shifted(seed)
    assert means.images == (12, 12) and np.isnan(stacks).any()
    np.testing.assert_allclose(means.means, np.nanmean(stacks, axis=1), rtol=1e-12)
    np.testing.assert_allclose(means.variance, np.nanvar(stacks, axis=1, ddof=1).mean(axis=0))


@pytest.mark.parametrize("seed", range(3))
def test_a_pixel_fluctuates_as_the_pairs_that_reach_it_do(seed):
    means, (absent, present) = shifted(seed)
    deviations = np.nan_to_num(present - absent - np.nanmean(present - absent, axis=0))
    np.testing.assert_allclose(means.fluctuations, deviations / np.sqrt(12 * 11), atol=1e-6)


@pytest.mark.parametrize("block", [1, 2, 3])
@pytest.mark.parametrize("corner", [(0, 0), (4, 7), (-5, 2)])
def test_a_field_holds_the_mean_of_each_block(block, corner):
    image, field = np.random.default_rng(0).normal(size=(25, 31)), Field(ClassMeans(SHAPE), block)
    before = image.copy()
    field.add(1, image, corner)
    blocks = cut_out(image, np.multiply(SHAPE, block), corner).reshape(9, block, 11, block)
    np.testing.assert_allclose(field.means.means[1], blocks.mean(axis=(1, 3)), atol=1e-12)
    assert (image == before).all()


@pytest.mark.parametrize(("ratio", "apart"), [(0.6, True), (0.8, False), (1.3, False), (1.6, True)])
def test_noise_over_half_an_octave_from_the_lesions_marks_another_material(ratio, apart):
    rng, means, right = np.random.default_rng(0), ClassMeans((40, 40)), np.arange(40) >= 24
    for truth in [0, 1] * 1000:
        means.add(truth, rng.normal(0.1 * truth * right, np.where(right, ratio, 1), (40, 40)))
    background = outside_discs((40, 40), [(20, 10, 4)])
    image = measure_offsets(means, (20, 10), 20, background, background, {}).image
    assert image[20, 35] - image[20, 10] == pytest.approx(0.1 * apart, abs=0.02)
