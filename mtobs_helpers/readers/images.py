"""Image files as 2-D arrays, one at a time. Each format is read by its own established library.

Every opener gives something with a `shape` of (images, rows, columns) that can be indexed by
image. Libraries are imported when their format is met, since some are slow to load.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..imaging.image import Image
from . import limits
from .imagefile import ImageFile


@dataclass(frozen=True)
class _Lazy:
    shape: tuple[int, ...]
    read: Callable[[int], Any]

    def __getitem__(self, index: int) -> Any:
        return self.read(index)


def _check_size(shape: tuple[int, ...], *, whole: bool = False) -> None:
    if max(shape[-2:]) > limits.SIDE:
        raise ValueError(f"its images are {shape[-2:]}, and the limit is {limits.SIDE} a side")
    if whole and np.prod(shape, dtype=float) > limits.VALUES:
        raise ValueError(f"it holds more than {limits.VALUES:,} values, the limit for this format")


def _grey(image: Any) -> Any:
    """Accept a grey image that was saved with colour channels."""
    if image.ndim == 3 and (image[..., :3] != image[..., :1]).any():
        raise ValueError("it is in colour, and needs to be grey")
    return image[..., 0] if image.ndim == 3 else image


def _array(array: Any, axes: str) -> _Lazy:
    """Read an array whose axes have no names of their own."""
    if len(array.shape) == len(axes) == 4:
        volumes = np.transpose(array, [axes.index(axis) for axis in "nzyx"])
        return _Lazy(volumes.shape, volumes.__getitem__)
    if len(array.shape) not in (2, 3):
        raise ValueError(f"it has shape {array.shape}, and needs 2 or 3 axes")
    if len(array.shape) == 2:
        image = np.asarray(array).T if axes.replace("z", "") == "xy" else array
        return _Lazy((1, *image.shape), lambda _: image)
    if len(axes) != 3:
        raise _Ambiguous(
            f"an array of shape {array.shape} does not say which axis is which; give axes, such "
            "as zyx if the first axis counts the images or slices, or yxz if the last does"
        )

    def read(index: int) -> Any:
        image = array[tuple(index if axis == "z" else slice(None) for axis in axes)]
        return image if axes.index("y") < axes.index("x") else image.T

    return _Lazy(tuple(array.shape[axes.index(axis)] for axis in "zyx"), read)


def _npy(file: ImageFile, stack: ExitStack) -> _Lazy:
    return _array(np.lib.format.open_memmap(file.path, mode="r"), file.axes)


def _mat(file: ImageFile, stack: ExitStack) -> _Lazy:
    import h5py
    from scipy import io

    def only_array(shapes: dict[str, tuple[int, ...]]) -> str:
        names = [name for name, shape in shapes.items() if sum(n > 1 for n in shape) >= 2]
        if len(names) != 1:
            raise _Ambiguous(f"it holds the arrays {names}; save one image array by itself")
        return names[0]

    if h5py.is_hdf5(file.path):  # version 7.3, which stores the axes in reverse
        content = stack.enter_context(h5py.File(file.path))
        array = content[only_array({k: getattr(v, "shape", ()) for k, v in content.items()})]
        return _array(array, (file.axes or "yx")[::-1])
    shapes = {name: shape for name, shape, _ in io.whosmat(file.path)}
    name = only_array(shapes)
    _check_size((*shapes[name], 1, 1), whole=True)
    return _array(io.loadmat(file.path, variable_names=[name])[name], file.axes)


def _nifti(file: ImageFile, stack: ExitStack) -> _Lazy:
    import nibabel

    data: Any = nibabel.load(file.path, keep_file_open=True)
    shape = (*data.shape, 1)
    if np.prod(shape[3:]) > 1:
        raise ValueError(f"it has shape {data.shape}, and needs 2 or 3 axes")
    return _array(data.dataobj.reshape(shape[:3]), "xyz")


def _metaimage(file: ImageFile, stack: ExitStack) -> Any:
    import SimpleITK as sitk

    reader = sitk.ImageFileReader()
    reader.SetFileName(str(file.path))
    reader.ReadImageInformation()
    if reader.GetNumberOfComponents() > 1 or reader.GetDimension() > 3:
        raise ValueError("it needs one value for each pixel, and 2 or 3 axes")
    _check_size(reader.GetSize()[::-1], whole=True)
    return _array(sitk.GetArrayFromImage(reader.Execute()), "zyx")


def _tiff(file: ImageFile, stack: ExitStack) -> _Lazy:
    import tifffile

    log = stack.enter_context(_logged("tifffile"))
    tiff = stack.enter_context(tifffile.TiffFile(file.path))
    pages, series = list(tiff.pages), tiff.series[0]
    if log:  # such as a chain of pages that breaks off, which would otherwise lose images
        raise ValueError(log[0])
    if len({page.shape for page in pages}) > 1:
        raise ValueError("its images have unequal sizes")
    if len(series.axes.replace("S", "")) > 3 or pages[0].axes not in ("YX", "YXS"):
        raise ValueError(f"it has the axes {series.axes}, and needs one grey image on each page")
    if tiff.pages.first.photometric == tifffile.PHOTOMETRIC.PALETTE:
        raise ValueError("it has a colour palette, and needs to be grey")
    if series.size > len(pages) * pages[0].size:  # ImageJ's large files have a single page
        return _array(tifffile.memmap(file.path, mode="r"), "zyx")
    return _Lazy((len(pages), *pages[0].shape[:2]), lambda i: _grey(pages[i].asarray()))


def _png(file: ImageFile, stack: ExitStack) -> _Lazy:
    import PIL.Image

    image = stack.enter_context(PIL.Image.open(file.path, formats=["PNG"]))
    if ";16" in str(image.tile[0].args) and not image.mode.startswith("I"):
        raise ValueError(
            "it has several 16-bit channels, and needs one"
        )  # Pillow would keep 8 bits
    if getattr(image, "n_frames", 1) > 1:
        raise ValueError("it is animated")

    def read(index: int) -> Any:
        return _grey(np.asarray(image.convert("RGBA") if image.mode in ("P", "LA") else image))

    return _Lazy((1, image.height, image.width), read)


def _dicom(file: ImageFile, stack: ExitStack) -> Any:
    from .dicom import DicomFrames

    return DicomFrames(file.path, volume=file.layout == "volume")


_OPENERS: dict[tuple[str, ...], Callable[[ImageFile, ExitStack], Any]] = {
    (".npy",): _npy,
    (".mat",): _mat,
    (".nii", ".nii.gz"): _nifti,
    (".mhd", ".mha"): _metaimage,
    (".tif", ".tiff"): _tiff,
    (".png",): _png,
}


class _Ambiguous(ValueError):
    """The file is sound, but the table has to say more about it."""


@contextmanager
def _logged(name: str) -> Iterator[list[str]]:
    """Collect the errors that a library logs instead of raising."""
    messages: list[str] = []

    def keep(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR:
            messages.append(record.getMessage())
        return False

    logging.getLogger(name).addFilter(keep)
    try:
        yield messages
    finally:
        logging.getLogger(name).removeFilter(keep)


@dataclass(frozen=True)
class OpenImages:
    """The images of an open file, which are read one at a time."""

    file: ImageFile
    #: How many images there are: the slices of a stack, or one volume.
    count: int
    #: The shape of one image: (rows, columns), or (slices, rows, columns) for a volume.
    shape: tuple[int, ...]
    _planes: Any

    def read(self, index: int, slices: range | None = None) -> Image:
        """Return one image. Of a volume, only the given `slices` are read."""
        with _explained(self.file):
            if len(self.shape) == 2:
                return Image(self._planes[index])
            planes = self._planes[index] if self.file.layout == "volumes" else self._planes
            return Image(np.array([planes[k] for k in slices or range(self.shape[0])]))


@contextmanager
def _explained(file: ImageFile) -> Iterator[None]:
    """Turn whatever a library raises into one message that names the file."""
    try:
        yield
    except _Ambiguous as error:
        raise ValueError(f"{file.path}: {error}") from None
    except Exception as error:  # each library fails in its own ways on a damaged file
        cause = " ".join(str(error).strip().splitlines()[-1:]) or type(error).__name__
        raise ValueError(
            f"{file.path} cannot be used: {cause.rstrip('.')}. Save it again, whole, as grey "
            "DICOM, NIfTI, MetaImage, TIFF, PNG, .npy or .mat"
        ) from None


@contextmanager
def open_images(file: ImageFile) -> Iterator[OpenImages]:
    """Open a file or a DICOM folder, and check its header."""
    if not file.path.exists():
        raise ValueError(f"{file.path} does not exist; paths are taken from the table's folder")
    name = "" if file.path.is_dir() else file.path.name.lower()
    opener = next((f for suffixes, f in _OPENERS.items() if name.endswith(suffixes)), _dicom)
    with ExitStack() as stack:
        with _explained(file):
            planes = opener(file, stack)
            _check_size(planes.shape)
            if (len(planes.shape) == 4) != (file.layout == "volumes"):
                raise _Ambiguous("a file with four axes, and no other, has the layout 'volumes'")
            _check_count(planes.shape[0], file.layout)
            if file.layout == "volume":
                planes[planes.shape[0] - 1]  # a file that breaks off is not to be trusted earlier
        if file.layout == "volume":
            yield OpenImages(file, 1, planes.shape, planes)
        else:
            yield OpenImages(file, planes.shape[0], planes.shape[1:], planes)


def _check_count(count: int, layout: str) -> None:
    if not 0 < count <= limits.ROWS:
        raise _Ambiguous(f"it holds {count:,} images, and needs 1 to {limits.ROWS:,}")
    if count > 1 and not layout:
        raise _Ambiguous(
            f"it holds {count} slices; give the layout 'stack' if each is an image of its own, "
            "or 'volume' if they form one"
        )
