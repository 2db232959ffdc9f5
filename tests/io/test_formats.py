"""What holds for every format: a scan comes back as it was stored, or not at all."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks.writers import WRITERS, Scan, store
from mtobs_helpers.io.formats import arrays
from mtobs_helpers.io.images import ImageFile, open_images

VALUES = np.random.default_rng(0).integers(0, 4096, (5, 20, 28))
AXIAL = Scan(VALUES, np.array([[0, 0, 2.5], [0, 0.7, 0], [0.4, 0, 0]]), np.array([-9.0, 4, 30]))


def read_all(file):
    with open_images(file) as images:
        return [images.read(index) for index in range(images.count)]


def check_geometry(image, scan, writer):
    axes = image.values.ndim
    if writer.keeps_spacing:
        np.testing.assert_allclose(image.spacing[-2:], scan.spacing[1:], rtol=1e-5)
    else:
        assert image.spacing is None
    if writer.keeps_directions:
        np.testing.assert_allclose(image.orientation, scan.directions[-axes:], atol=1e-5)
    else:
        assert image.orientation is None


@pytest.mark.parametrize(("seed", "name"), list(enumerate(WRITERS)))
def test_a_scan_comes_back_with_its_geometry(tmp_path, seed, name):
    rng, writer = np.random.default_rng(seed), WRITERS[name]
    tilt = Rotation.from_rotvec(rng.uniform(-0.3, 0.3, 3))
    scan = replace(AXIAL, steps=tilt.apply(AXIAL.steps))
    for trial, expected in enumerate([scan, scan.flipped(rng.integers(1, 3)), scan.transposed()]):
        stored = expected.flipped(0) if (trial + seed) % 2 else expected
        file = store(name, tmp_path / str(trial), stored, rng)
        if "DICOM" not in name:  # which alone is sorted, lowest slice first
            expected = stored
        stack = read_all(replace(file, layout="stack"))
        np.testing.assert_array_equal([image.values for image in stack], expected.values)
        check_geometry(stack[-1], expected, writer)
        with open_images(replace(file, layout="volume")) as images:
            assert (images.count, images.shape) == (1, expected.values.shape)
            for part in (range(1, 4), range(2, 5)):
                volume = images.read(0, part)
                np.testing.assert_array_equal(volume.values, expected.values[part])
        check_geometry(volume, expected, writer)
        if writer.keeps_spacing and not (name.startswith("TIFF") and volume.spacing[0] is None):
            assert volume.spacing[0] == pytest.approx(2.5, rel=1e-5)
    with pytest.raises(ValueError, match="5 slices; give the layout"):
        read_all(file)


@pytest.mark.parametrize("name", ["DICOM folder, explicit", "DICOM NM"])
@pytest.mark.parametrize(
    "steps",
    [[[-2, 0, 0], [0, 0, -1], [0, 1, 0]], [[0, 2, 0], [0, 0, -1], [1, 0, 0]]],
    ids=["sagittal", "coronal"],
)
def test_other_planes_are_counted_along_the_normal_that_scanners_use(tmp_path, name, steps):
    scan = replace(AXIAL, steps=np.array(steps, float))
    assert np.cross(scan.steps[2], scan.steps[1]) @ scan.steps[0] > 0
    for k, stored in enumerate([scan, scan.flipped(0)]):
        file = store(name, tmp_path / str(k), stored, np.random.default_rng(k))
        np.testing.assert_array_equal(read_all(replace(file, layout="volume"))[0].values, VALUES)


@pytest.mark.parametrize("name", WRITERS)
def test_a_truncated_file_is_refused_even_if_one_slice_is_read(tmp_path, monkeypatch, name):
    monkeypatch.setattr(arrays, "_BATCH_BYTES", 1)  # or one batch would be the whole file
    file = replace(store(name, tmp_path / "a", AXIAL, np.random.default_rng(1)), layout="volume")
    victims = [file.path / "IM3"] if file.path.is_dir() else list(tmp_path.iterdir())
    for victim, kept in itertools.product(victims, [0, 0.01, 0.07, 0.3, 0.6, 0.9, 0.97]):
        whole = victim.read_bytes()
        victim.write_bytes(whole[: int(kept * len(whole))])
        try:
            with open_images(file) as images:
                first = images.read(0, range(1))
        except ValueError as error:
            assert str(error).startswith(f"{file.path} cannot be used: ")
            assert "=True" not in str(error)
        else:  # nothing that matters may have been lost
            volume = read_all(file)[0]
            np.testing.assert_array_equal(volume.values, VALUES, f"{victim.name} {kept}")
            check_geometry(first, AXIAL, WRITERS[name])
            assert kept >= 0.9
        victim.write_bytes(whole)


@pytest.mark.parametrize("name", ["NIfTI by ITK", "mha", "NRRD by ITK", "Analyze", "TIFF, ImageJ"])
def test_a_writers_default_of_one_is_no_pixel_size(tmp_path, name):
    unset = Scan(VALUES, np.eye(3)[::-1], np.zeros(3))
    file = store(name, tmp_path / "a", unset, np.random.default_rng(0))
    with open_images(replace(file, layout="stack")) as images:
        assert images.read(0).spacing is None
        assert images.default_spacing
    if WRITERS[name].keeps_directions:
        placed = replace(unset, origin=AXIAL.origin)
        file = store(name, tmp_path / "b", placed, np.random.default_rng(0))
        assert read_all(replace(file, layout="stack"))[0].spacing == (1, 1)


@pytest.mark.parametrize("name", ["a.jpg", "a.raw", "a.img", "a"])
def test_an_unknown_file_is_not_called_a_broken_dicom(tmp_path, name):
    (tmp_path / name).write_bytes(np.full(999, 8, "<u2").tobytes())
    with pytest.raises(ValueError, match=r"its format is none of .* give raw_shape and raw_type"):
        read_all(ImageFile(tmp_path / name))


def test_images_and_slices_outside_the_file_are_refused(tmp_path):
    np.save(tmp_path / "a.npy", VALUES)
    with open_images(ImageFile(tmp_path / "a.npy", "volume", "zyx")) as images:
        for index, slices in [(1, None), (-1, None), (0, range(-1, 2)), (0, range(4, 6))]:
            with pytest.raises(ValueError, match="has the"):
                images.read(index, slices)
