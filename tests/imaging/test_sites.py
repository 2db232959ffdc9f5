import numpy as np
import pytest
from scipy import ndimage

import mtobs_helpers as mt
from mtobs_helpers.examples import blob


def disc(side, row, column, size):
    """A disc with partial volumes, counted on a grid eight times as fine."""
    y, x = (np.indices((8 * side, 8 * side)) + 0.5) / 8 - 0.5
    return (np.hypot(y - row, x - column) <= size / 2).reshape(side, 8, side, 8).mean(axis=(1, 3))


def found(image):
    return [[s.row, s.column, s.size, s.contrast] for s in mt.find_sites(image)]


INSERTS = [[50.6, 50.6, 7.8, 7], [50.4, 75.4, 4.7, -14], [76.2, 52.3, 10.9, 3]]


@pytest.mark.parametrize("body", [62, 120])
@pytest.mark.parametrize("air", [0, -1000])
def test_inserts_are_found_inside_a_phantom_that_is_no_lesion(body, air):
    image = air + 1000 * disc(128, 63.5, 63.5, body)
    image += sum(contrast * disc(128, *place) for *place, contrast in INSERTS)
    np.testing.assert_allclose(found(image), INSERTS, atol=0.05)
    np.testing.assert_allclose(found(image.round()), INSERTS, atol=0.2)


def test_a_blurred_phantom():
    image = 1000 * disc(128, 63.5, 63.5, 110) + sum(c * disc(128, *p) for *p, c in INSERTS)
    sites = np.array(found(ndimage.gaussian_filter(image, 1.0)))
    np.testing.assert_allclose(sites[:, :2], np.array(INSERTS)[:, :2], atol=0.1)
    np.testing.assert_allclose(sites[:, 2], np.array(INSERTS)[:, 2], atol=0.4)


def test_masks_with_labels_single_pixels_and_holes_of_air():
    mask = 3.0 * (disc(40, 10, 30, 9) > 0.5) + (disc(40, 28, 12, 14) > 0.5)
    mask[5, 5] = 2
    size = {label: 2 * np.sqrt((mask == label).sum() / np.pi) for label in (1, 2, 3)}
    expected = [[5, 5, size[2], 2], [10, 30, size[3], 3], [28, 12, size[1], 1]]
    np.testing.assert_allclose(found(mask), expected)
    hole = 1000 * (disc(128, 64, 64, 60) - disc(128, 60, 70, 8))
    np.testing.assert_allclose(found(hole), [[60, 70, 8, -1000]], atol=0.05)


def test_gaussian_blobs_whose_tails_touch_get_their_full_width_at_half_maximum():
    sites = np.array(found(5 + blob(48, 3, (20.3, 12)) + 0.3 * blob(48, 2, (22, 31.5))))
    np.testing.assert_allclose(sites[:, :2], [[20.3, 12], [22, 31.5]], atol=0.15)
    np.testing.assert_allclose(sites[:, 2], [2.355 * 3, 2.355 * 2], rtol=0.12)


def test_balls_and_rods_in_a_volume():
    z, y, x = np.indices((15, 40, 40))
    ball = np.sqrt((z - 4) ** 2 + (y - 12) ** 2 + (x - 25) ** 2) <= 3.5
    rod = np.hypot(y - 30, x - 10) <= 5
    sites = [[s.slice, s.row, s.column, s.size] for s in mt.find_sites(ball | rod)]
    np.testing.assert_allclose(sites, [[4, 12, 25, 7], [7, 30, 10, 10]], atol=0.2)


def test_noise_and_blank_images_have_no_sites():
    assert found(np.random.default_rng(0).normal(size=(128, 128))) == []
    assert found(np.ones((8, 8))) == []
