"""TIFF and PNG files, whose images are taken as they are displayed."""

import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import SimpleITK as sitk
import tifffile

from mtobs_helpers.io.images import INVERTED, ImageFile, open_images

STACK = np.random.default_rng(0).integers(0, 256, (6, 16, 24)).astype(np.uint8)


def read(path):
    with open_images(ImageFile(path, "stack")) as images:
        return [images.read(index) for index in range(images.count)]


def values(path):
    return np.array([image.values for image in read(path)])


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA", "P", "I;16"])
def test_grey_levels_however_pillow_saves_them(tmp_path, mode, suffix):
    image = PIL.Image.fromarray(STACK[0]).convert(mode)
    if mode == "P":
        image = image.remap_palette(list(range(255, -1, -1)))
    image.save(tmp_path / f"a{suffix}", dpi=(300, 300))
    (result,) = read(tmp_path / f"a{suffix}")
    np.testing.assert_array_equal(result.values, STACK[0])
    assert result.spacing is None


@pytest.mark.parametrize("compression", ["tiff_lzw", "packbits", "tiff_adobe_deflate", "jpeg"])
def test_libtiffs_compressions(tmp_path, compression):
    PIL.Image.fromarray(STACK[0]).save(tmp_path / "a.tif", compression=compression)
    with PIL.Image.open(tmp_path / "a.tif") as image:
        np.testing.assert_array_equal(values(tmp_path / "a.tif")[0], image)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_orientation_tag_is_applied_as_pillow_applies_it(tmp_path, orientation):
    image = PIL.Image.fromarray(STACK[0])
    image.getexif()[274] = orientation
    image.save(tmp_path / "a.png", exif=image.getexif())
    sizes = {"resolution": (10, 5), "resolutionunit": "centimeter"}
    tifffile.imwrite(tmp_path / "a.tif", STACK[0], extratags=[(274, "H", 1, orientation)], **sizes)
    for name in ("a.png", "a.tif"):
        (result,) = read(tmp_path / name)
        np.testing.assert_array_equal(result.values, PIL.ImageOps.exif_transpose(image))
    assert result.spacing == ((2, 1) if orientation < 5 else (1, 2))


def test_floats_with_zero_as_white_are_kept_and_marked(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", STACK[0].astype("f4"), photometric="miniswhite")
    (result,) = read(tmp_path / "a.tif")
    np.testing.assert_array_equal(result.values, STACK[0])
    assert result.unit.endswith(INVERTED)


def test_appended_pages_are_a_stack_without_their_thumbnail(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(STACK[:2])
        file.write(STACK[0, ::4, ::4], subfiletype=1)
        for image in STACK[2:]:
            file.write(image)
    np.testing.assert_array_equal(values(tmp_path / "a.tif"), STACK)


def test_ome_pages_in_another_order(tmp_path):
    planes = "".join(f'<TiffData IFD="{5 - k}" FirstZ="{k}" PlaneCount="1"/>' for k in range(6))
    tifffile.imwrite(tmp_path / "a.tif", STACK[::-1], ome=True, metadata={"axes": "ZYX"})
    text = tifffile.tiffcomment(tmp_path / "a.tif")
    tifffile.tiffcomment(
        tmp_path / "a.tif", text.replace('<TiffData IFD="0" PlaneCount="6"/>', planes)
    )
    np.testing.assert_array_equal(values(tmp_path / "a.tif"), STACK)


def test_itks_pixel_size(tmp_path):
    image = sitk.GetImageFromArray(STACK[0])
    image.SetSpacing((0.5, 0.25))
    sitk.WriteImage(image, tmp_path / "a.tif")
    assert read(tmp_path / "a.tif")[0].spacing == (0.25, 0.5)


def write_unusable(path):
    red, frames = PIL.Image.new("RGB", (9, 9), "red"), [PIL.Image.fromarray(each) for each in STACK]
    if path.stem == "colour":
        red.save(path)
    elif path.stem == "palette":
        red.convert("P").save(path)
    elif path.stem == "movie":
        frames[0].save(path, save_all=True, append_images=frames[1:])
    elif path.stem == "sizes":
        frames[0].save(path, save_all=True, append_images=[red.convert("L")])
    elif path.stem == "deep":
        sitk.WriteImage(sitk.Compose([sitk.GetImageFromArray(STACK[0].astype("u2"))] * 3), path)
    elif path.stem == "channels":
        tifffile.imwrite(path, STACK, imagej=True, metadata={"axes": "CYX"})
    elif path.stem == "samples":
        tifffile.imwrite(path, STACK, photometric="minisblack", planarconfig="separate")
    elif path.stem == "curve":
        tifffile.imwrite(path, STACK[0], imagej=True, metadata={"cf": 1, "c0": 0, "c1": 1, "c2": 1})
    else:
        with tifffile.TiffWriter(path, ome=True) as file:
            for part in (STACK[:2], STACK[2:4]):
                file.write(part, metadata={"axes": "ZYX"})


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("colour.png", "in colour"),
        ("colour.tif", "in colour"),
        ("palette.png", "in colour"),
        ("palette.tif", "in colour"),
        ("movie.png", "animated"),
        ("deep.png", "16-bit channels"),
        ("sizes.tif", "unequal sizes"),
        ("channels.tif", "with channels"),
        ("samples.tif", "values for each pixel"),
        ("curve.tif", "with a curve"),
        ("series.tif", "several series"),
    ],
)
def test_unusable_pictures(tmp_path, name, message):
    write_unusable(tmp_path / name)
    with pytest.raises(ValueError, match=message):
        read(tmp_path / name)


@pytest.mark.parametrize("kept", [0.01, 0.5, 0.9])
def test_a_truncated_png_is_refused(tmp_path, kept):
    path = tmp_path / "a.png"
    PIL.Image.fromarray(STACK[0]).save(path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ValueError, match="cut short"):
        read(path)
