import h5py
import numpy as np
import pandas as pd
import pydicom
import pytest
import SimpleITK as sitk
import tifffile
from PIL import Image
from scipy import io

import mtobs_helpers as mt
from mtobs_helpers.readers.images import ImageFile, open_images

STACK = np.random.default_rng(0).integers(50, 30_000, (6, 20, 28)).astype(np.uint16) * 2


def write_dicom(path, image, position, slope=1, intercept=0, series="1.2.3"):
    data = pydicom.Dataset()
    data.SOPClassUID, data.SOPInstanceUID = pydicom.uid.CTImageStorage, pydicom.uid.generate_uid()
    data.SeriesInstanceUID, data.InstanceNumber = series, 100 - position
    data.ImagePositionPatient, data.ImageOrientationPatient = [0, 0, position], [1, 0, 0, 0, 1, 0]
    data.RescaleSlope, data.RescaleIntercept = slope, intercept
    data.set_pixel_data(((image - intercept) / slope).astype(np.uint16), "MONOCHROME2", 16)
    data.save_as(path, enforce_file_format=True)


def write(folder, name, array):
    """Save an image or a stack as a user's software would, and return the table's `axes`."""
    path = folder / name
    if name == "series":  # names and instance numbers both disagree with the spatial order
        path.mkdir()
        (path / ".DS_Store").write_bytes(b"")
        for k, image in enumerate(array.reshape(-1, 20, 28)):
            write_dicom(path / f"IM{(5 * k + 2) % 6}", image, 3 * k - 7, 1 + k % 2, 2 * k)
    elif name.endswith(".dcm"):
        write_dicom(path, array, 0, 2, 10)
    elif name.endswith(".npy"):
        np.save(path, array)
        return "zyx"
    elif name.endswith(".mat"):
        matlab = np.moveaxis(array, 0, -1) if array.ndim == 3 else array
        if name == "old.mat":
            io.savemat(path, {"images": matlab, "dose": 3})
        else:
            with h5py.File(path, "w", userblock_size=512) as file:
                file["images"] = matlab.T
        return "yxz"
    elif name.endswith(".png"):
        Image.fromarray(array).save(path)
    elif name.endswith(".tif"):
        tifffile.imwrite(path, array)
    else:
        sitk.WriteImage(sitk.GetImageFromArray(array), path)
    return ""


STACKS = ["a.npy", "old.mat", "new.mat", "a.nii", "a.nii.gz", "a.mha", "a.mhd", "a.tif", "series"]


def table(folder, rows, **common):
    pd.DataFrame([{"row": 8.5, "column": 15.25} | common | row for row in rows]).to_csv(
        folder / "t.csv"
    )
    return folder / "t.csv"


def read_all(file):
    with open_images(file) as images:
        return [images.read(index).values for index in range(images.count)]


def both_classes(folder, name, **common):
    return table(folder, [{"truth": 0}, {"truth": 1}], image=name, **common)


def expected(images):
    return mt.apply_channels(images, mt.square_channels((20, 28), centre=(8.5, 15.25)))


@pytest.mark.parametrize("name", [*STACKS, "a.png", "a.dcm"])
def test_one_image_gives_the_same_features_in_every_format(tmp_path, name):
    axes = write(tmp_path, name, STACK[0])
    e = mt.read_ensemble(both_classes(tmp_path, name, axes=axes))
    np.testing.assert_allclose(e.features, expected(STACK[[0, 0]]), rtol=1e-10)


@pytest.mark.parametrize("name", STACKS)
def test_stacks_and_volumes_in_every_format(tmp_path, name):
    axes = write(tmp_path, name, STACK)
    stack = mt.read_ensemble(both_classes(tmp_path, name, axes=axes, layout="stack"))
    np.testing.assert_allclose(stack.features[:6], expected(STACK), rtol=1e-10)
    volume = mt.read_ensemble(both_classes(tmp_path, name, axes=axes, layout="Volume", slice=4))
    np.testing.assert_allclose(volume.features, expected(STACK[[4, 4]]), rtol=1e-10)
    with pytest.raises(ValueError, match=r"row 2, column 'image'.*6 slices; give the layout"):
        mt.read_ensemble(both_classes(tmp_path, name, axes=axes))


@pytest.mark.parametrize("name", [*STACKS, "a.png", "a.dcm"])
@pytest.mark.parametrize("kept", [0.01, 0.5, 0.9])
def test_a_truncated_file_is_refused(tmp_path, capfd, name, kept):
    axes = write(tmp_path, name, STACK if name in STACKS else STACK[0])
    victim = tmp_path / {"series": "series/IM3", "a.mhd": "a.raw"}.get(name, name)
    victim.write_bytes(victim.read_bytes()[: int(kept * victim.stat().st_size)])
    with pytest.raises(ValueError, match=rf"row 2, column 'image'.*{name}"):
        mt.read_ensemble(both_classes(tmp_path, name, axes=axes, layout="stack"))


@pytest.mark.parametrize("damage", ["missing", "short"])
def test_a_metaimage_with_one_bad_slice_file_is_refused(tmp_path, damage):
    header = (
        "NDims = 3\nDimSize = 28 20 6\nElementType = MET_USHORT\nElementDataFile = s%d.raw 0 5 1\n"
    )
    (tmp_path / "a.mhd").write_text(header)
    for k, image in enumerate(STACK):
        image.tofile(tmp_path / f"s{k}.raw")
    file = ImageFile(tmp_path / "a.mhd", "stack")
    np.testing.assert_array_equal(read_all(file), STACK)
    (tmp_path / "s3.raw").unlink()
    if damage == "short":
        STACK[3, :10].tofile(tmp_path / "s3.raw")
    with pytest.raises(ValueError, match="cannot be used"):
        read_all(file)


def test_nothing_is_unpickled(tmp_path):
    class Touch:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    np.save(tmp_path / "a.npy", np.array([[Touch()] * 2] * 2), allow_pickle=True)
    for options in ({}, {"channels": str(tmp_path / "a.npy")}):
        with pytest.raises(ValueError, match=r"a\.npy"):
            mt.read_ensemble(both_classes(tmp_path, "a.npy"), **options)
    assert not (tmp_path / "ran").exists()


def test_a_file_of_volumes(tmp_path):
    np.save(tmp_path / "a.npy", STACK.reshape(2, 3, 20, 28).T)
    with open_images(ImageFile(tmp_path / "a.npy", "volumes", "xyzn")) as images:
        assert (images.count, images.shape) == (2, (3, 20, 28))
        np.testing.assert_array_equal(images.read(1, range(1, 3)).values, STACK[4:])


@pytest.mark.parametrize(
    ("name", "layout", "message"),
    [
        ("colour.png", "", "in colour"),
        ("mixed", "stack", "several series"),
        ("huge.npy", "", "limit is 8192"),
        ("gap", "volume", "one may be missing"),
        ("palette.tif", "", "in colour"),
        ("deep.png", "", "16-bit channels"),
        ("movie.png", "", "animated"),
    ],
)
def test_unusable_files_are_refused(tmp_path, name, layout, message):
    np.save(tmp_path / "huge.npy", np.zeros((1, 9000)))
    Image.new("RGB", (28, 20), "red").save(tmp_path / "colour.png")
    Image.new("RGB", (28, 20), "red").convert("P").save(tmp_path / "palette.tif")
    frames = [Image.new("L", (28, 20), level) for level in (0, 9)]
    frames[0].save(tmp_path / "movie.png", save_all=True, append_images=frames[1:])
    sitk.WriteImage(sitk.Compose([sitk.GetImageFromArray(STACK[0])] * 3), tmp_path / "deep.png")
    write(tmp_path, "series", STACK)
    (tmp_path / "series" / "IM0").unlink()
    (tmp_path / "series").rename(tmp_path / "gap")
    (tmp_path / "mixed").mkdir()
    for k in (0, 1):
        write_dicom(tmp_path / "mixed" / str(k), STACK[0], k, series=f"1.{k}")
    with pytest.raises(ValueError, match=message):
        read_all(ImageFile(tmp_path / name, layout))
