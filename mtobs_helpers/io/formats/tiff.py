"""TIFF files, with ImageJ's and OME's descriptions, through tifffile and imagecodecs."""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC, TiffFile, TiffPage

from ...validation import Ints
from ..imagefile import ImageFile
from .binary import FlatArray, byte_count
from .content import INVERTED, Content, Refusal, Stored, cut_short, extra_dimension, grey
from .geometry import MILLIMETRES, Geometry, from_header

#: For each value of the Orientation tag: whether to transpose, and then which axes to flip.
_UPRIGHT: dict[int, tuple[bool, tuple[int, ...]]] = {
    1: (False, ()),
    2: (False, (1,)),
    3: (False, (0, 1)),
    4: (False, (0,)),
    5: (True, ()),
    6: (True, (1,)),
    7: (True, (0, 1)),
    8: (True, (0,)),
}
_TOO_FEW = "it has fewer images than its description promises"
_GREY_OR_RGB = (
    PHOTOMETRIC.MINISWHITE,
    PHOTOMETRIC.MINISBLACK,
    PHOTOMETRIC.RGB,
    PHOTOMETRIC.PALETTE,
    PHOTOMETRIC.YCBCR,
)


def read(file: ImageFile, stack: ExitStack) -> Content:
    """Open a file with one image to a page, as it is displayed."""
    errors = stack.enter_context(_logged_errors())
    tiff = stack.enter_context(TiffFile(file.path))
    pages = [page.aspage() for page in tiff.pages]
    pages = [page for page in pages if not (page.is_reduced or page.is_mask)] or pages
    if errors or not pages:
        raise cut_short("its chain of pages breaks off")
    for page in pages:
        _check_page(page, pages[0], tiff.filehandle.size)
    count, stored = _stored_planes(tiff, pages, file, stack)
    order = _arrangement(tiff, count)
    if errors:
        raise cut_short(_TOO_FEW)

    def plane(volume: int, index: int) -> Stored:
        number = order[volume, index]
        return _displayed(stored(number), pages[number if len(pages) > 1 else 0])

    shape = (*order.shape, *_displayed_shape(pages[0]))
    content = Content(shape, plane, _geometry(tiff, pages[0]), repeats="time points or volumes")
    if _is_inverted(pages[0]) and pages[0].sampleformat == tifffile.SAMPLEFORMAT.IEEEFP:
        content = replace(content, unit=f"values {INVERTED}")
    else:
        content = replace(content, turned_over=_is_inverted(pages[0]))
    return _calibrated(content, tiff)


@contextmanager
def _logged_errors() -> Iterator[list[str]]:
    """Collect the errors that tifffile logs, and gets past by dropping images."""
    messages: list[str] = []

    def keep(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR:
            messages.append(record.getMessage())
        return False

    logging.getLogger("tifffile").addFilter(keep)
    try:
        yield messages
    finally:
        logging.getLogger("tifffile").removeFilter(keep)


def _check_page(page: TiffPage, first: TiffPage, file_size: int) -> None:
    """Refuse a page that is unlike the first, in colour, unreadable or cut short."""
    if _displayed_shape(page) != _displayed_shape(first):
        raise Refusal("its images have unequal sizes; save each size in a file of its own")
    if _is_inverted(page) != _is_inverted(first):
        raise Refusal("only some of its pages show zero as white; save all with zero as black")
    if page.imagedepth > 1:
        raise Refusal("it has a whole volume on one page; save it with one slice to a page")
    if page.photometric not in _GREY_OR_RGB:
        raise Refusal("it is in colour; save the values themselves as a grey image")
    colours = 3 if page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR) else 1
    alpha = any(page.extrasamples)
    if colours == 1 and page.samplesperpixel > 1 + alpha:
        raise extra_dimension("values for each pixel")
    if page.compression not in tifffile.TIFF.DECOMPRESSORS:
        raise Refusal("its compression is a rare one; save it uncompressed, or with LZW or Deflate")
    ends = [start + size for start, size in zip(page.dataoffsets, page.databytecounts)]
    if len(ends) < math.prod(page.chunked) or max(ends) > file_size or 0 in page.databytecounts:
        raise cut_short("part of an image is missing")


def _stored_planes(
    tiff: TiffFile, pages: list[TiffPage], file: ImageFile, stack: ExitStack
) -> tuple[int, Callable[[int], Stored]]:
    """Return the number of planes, and a function that reads one."""
    first, series = pages[0], tiff.series[0]
    if len(pages) > 1 or not series.is_truncated:
        return len(pages), lambda number: pages[number].asarray()
    # ImageJ's large files have a single page, which the other images follow without one.
    shape = (series.size // first.size, *first.shape)
    dtype = np.dtype(series.dtype).newbyteorder(tiff.byteorder)
    if first.dataoffsets[0] + byte_count(shape, dtype) > tiff.filehandle.size:
        raise cut_short(_TOO_FEW)
    stream = stack.enter_context(file.path.open("rb"))
    array = FlatArray(stream, first.dataoffsets[0], shape, dtype)
    return shape[0], lambda number: array[(slice(number, number + 1),)][0]


def _arrangement(tiff: TiffFile, count: int) -> Ints:
    """Return the number of the plane that holds each slice of each volume."""
    planes = np.arange(count)
    series = tiff.series[0]
    outer = [each for each in zip(series.axes, series.shape) if each[0] not in "YXS"]
    axes = "".join(axis for axis, size in outer if size > 1)
    sizes = [size for _, size in outer if size > 1]
    if math.prod(sizes) > count:
        raise cut_short(_TOO_FEW)
    # Z counts slices and T time points; I and Q have no stated meaning.
    if set(axes) - set("ZTIQ") or len(axes) > 2:
        raise Refusal(
            f"its axes are {series.axes}, with channels or another extra dimension; save one "
            "channel by itself, or relabel them as slices (Z) if that is what they are"
        )
    if math.prod(sizes) < count and (tiff.is_ome or axes not in ("", "I", "Q")):
        raise extra_dimension("series")
    if tiff.is_ome:  # its description may list the pages in any order
        planes = np.argsort(np.argsort([page.index for page in series if page]))
    if axes == "T":
        return planes.reshape(count, 1)
    if len(axes) < 2:
        return planes.reshape(1, count)
    return planes.reshape(sizes).T if axes[0] == "Z" or axes[1] == "T" else planes.reshape(sizes)


def _orientation(page: TiffPage) -> tuple[bool, tuple[int, ...]]:
    """Return whether to transpose a page, and then which axes to flip, to make it upright."""
    return _UPRIGHT.get(page.tags.valueof("Orientation", 1), _UPRIGHT[1])


def _displayed_shape(page: TiffPage) -> tuple[int, int]:
    """Return the rows and columns of a page once it is upright."""
    transposed, _ = _orientation(page)
    rows, columns = page.imagelength, page.imagewidth
    return (columns, rows) if transposed else (rows, columns)


def _is_inverted(page: TiffPage) -> bool:
    """Say whether the tag makes zero white. tifffile assumes so without one, but few writers do."""
    return page.tags.valueof("PhotometricInterpretation") == PHOTOMETRIC.MINISWHITE


def _displayed(pixels: Stored, page: TiffPage) -> Stored:
    """Return a page's grey levels, upright and with zero as black."""
    if pixels.dtype.kind == "c":
        raise Refusal("its values are complex; save their magnitude")
    if page.axes.startswith("S"):
        pixels = np.moveaxis(pixels, 0, -1)
    if page.photometric == PHOTOMETRIC.YCBCR and page.compression not in (6, 7):
        if (pixels[..., 1:] != 128).any():  # JPEG's decoder alone turns these into RGB
            raise Refusal("it is in colour; save the values themselves as a grey image")
        pixels = pixels[..., 0]
    pixels = grey(pixels)
    if page.photometric == PHOTOMETRIC.PALETTE:
        palette = np.asarray(page.colormap).T
        if page.bitspersample <= 8 and palette.max() > 255:
            palette = palette >> 8  # entries have 16 bits, whatever the image has
        pixels = grey(palette[pixels.astype(int)])
    elif _is_inverted(page) and pixels.dtype.kind != "f":
        ends = -1 if pixels.dtype.kind == "i" else 2**page.bitspersample - 1
        pixels = ends - pixels.astype(float)
    transposed, flips = _orientation(page)
    return np.flip(pixels.T if transposed else pixels, flips)


def _calibrated(content: Content, tiff: TiffFile) -> Content:
    """Apply ImageJ's calibration, by which it also stores signed 16-bit images."""
    description = tiff.imagej_metadata or {}
    if "cf" not in description:
        return content
    if description["cf"] != 0:
        raise Refusal("ImageJ has calibrated it with a curve; convert it to 32-bit there")
    unit = str(description.get("vunit", "")).replace("Gray Value", "")
    content = replace(content, unit=unit or content.unit)
    return content.rescaled(float(description["c1"]), float(description["c0"]))


def _geometry(tiff: TiffFile, page: TiffPage) -> Geometry:
    """Return the pixel size of the upright image. TIFF gives no directions."""
    steps = _ome_steps(tiff) if tiff.is_ome else _resolution_steps(tiff, page)
    if _orientation(page)[0]:
        steps[:2] = steps[1::-1]
    return from_header(steps, origin=0)


def _ome_steps(tiff: TiffFile) -> list[float]:
    """Return the steps in mm along x, y and z from OME's description; zero if unknown."""
    pixels = ElementTree.fromstring(tiff.ome_metadata or "").findall(".//{*}Pixels")[0]
    return [
        float(pixels.get(f"PhysicalSize{axis}", 0))
        * MILLIMETRES.get(pixels.get(f"PhysicalSize{axis}Unit", "µm"), 0)
        for axis in "XYZ"
    ]


def _resolution_steps(tiff: TiffFile, page: TiffPage) -> list[float]:
    """Return the steps in mm. Dots per inch are for printing, and count only if ITK wrote them."""
    description = tiff.imagej_metadata or {}
    unit = str(description.get("unit", "")).replace("\\u00B5", "µ")
    if page.resolutionunit == tifffile.RESUNIT.CENTIMETER:
        unit = unit or "cm"
    elif page.software == "InsightToolkit":
        unit = "inch"
    steps = []
    for name in ("XResolution", "YResolution"):
        pixels, length = page.tags.valueof(name, (0, 0))
        steps.append(length / pixels if pixels else 0)
    steps.append(float(description.get("spacing", 0)))
    return [float(f"{step * MILLIMETRES.get(unit, 0):.7g}") for step in steps]
