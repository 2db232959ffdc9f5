"""Open an image file of any format, and read its images one at a time."""

import errno
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

from ..imaging.image import Image
from .formats.content import INVERTED, Content, Refusal, check_piece, check_shape
from .formats.signatures import identify
from .imagefile import ImageFile

__all__ = ["INVERTED", "ImageFile", "OpenImages", "open_images"]

#: Failures that are no fault of the file.
_SYSTEM_ERRORS = (errno.EACCES, errno.ENOENT, errno.ENOSPC)


@dataclass(frozen=True)
class OpenImages:
    """The images of an open file. Reading them in rising order takes one pass over it."""

    file: ImageFile
    _format: str
    _content: Content

    @property
    def count(self) -> int:
        """How many images there are: the slices of a stack, or the volumes."""
        return self._content.shape[0 if self._has_volumes else 1]

    @property
    def chosen(self) -> range:
        """The numbers of the images that are wanted: the file's `slices`, or else all."""
        return self.file.slices or range(self.count)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one image: (rows, columns), or (slices, rows, columns) for a volume."""
        return self._content.shape[1 if self._has_volumes else 2 :]

    @property
    def default_spacing(self) -> bool:
        """Whether the header has only the step of 1 that programs write when given none."""
        return self._content.geometry.default_spacing

    @property
    def turned_over(self) -> bool:
        """Whether grey levels stored with zero as white were turned over within their bits.

        Their zero is then right only if the writer turned them within the same range.
        """
        return self._content.turned_over

    @property
    def thickness(self) -> float:
        """The slices' thickness in mm, or zero unless a DICOM header gives it."""
        return self._content.thickness

    @property
    def numbered_downwards(self) -> bool:
        """Whether a DICOM viewer would count the slices from the other end."""
        return self._content.numbered_downwards

    @property
    def _has_volumes(self) -> bool:
        """Whether an image is a volume, and not a single slice."""
        return self.file.layout in ("volume", "volumes")

    def read(self, index: int, slices: range | None = None) -> Image:
        """Return one image in real-world values, or only some `slices` of a volume.

        Rows and columns are as they are stored. So are slices, except that DICOM's are counted from
        the lowest.
        """
        if not 0 <= index < self.count:
            raise ValueError(f"{self.file.path} has the images 0 to {self.count - 1}, not {index}")
        if self._has_volumes:
            values = self._planes(index, range(self.shape[0]) if slices is None else slices)
        else:
            values = self._planes(0, range(index, index + 1))[0]
        geometry, axes = self._content.geometry, len(self.shape)
        spacing = None if None in geometry.spacing[1:] else geometry.spacing[-axes:]
        directions = None if geometry.directions is None else geometry.directions[-axes:]
        try:
            return Image(values, spacing, directions, self._content.unit)
        except ValueError as error:
            where = f"in image {index}, " if self.count > 1 else ""
            raise ValueError(f"{self.file.path} cannot be used: {where}{error}") from None

    def _planes(self, volume: int, slices: range) -> np.ndarray:
        """Return some slices of one volume, shape (slices, rows, columns)."""
        last = self._content.shape[1] - 1
        if not slices or min(slices) < 0 or max(slices) > last:
            raise ValueError(f"{self.file.path} has the slices 0 to {last}, not those of {slices}")
        shape = (len(slices), *self._content.shape[2:])
        with _errors_naming(self.file.path, self._format):
            check_piece(shape)
            planes = [self._content.plane(volume, index) for index in slices]
            values = np.array(planes) if len(planes) > 1 else planes[0][None]
            if values.shape != shape:
                raise ValueError("the pixels do not fit the header")
        return values


@contextmanager
def open_images(file: ImageFile) -> Iterator[OpenImages]:
    """Open a file or a DICOM folder, check its header and length, and yield its images.

    A damaged or ambiguous file raises a `ValueError` that names the cause and the remedy.
    """
    name, read = _reader(file)
    with ExitStack() as stack:
        with _errors_naming(file.path, name):
            content = read(stack)
            check_shape(content.shape)
            _check_layout(content, file.layout)
            if file.slices and file.slices.stop > content.shape[1]:
                raise Refusal(
                    f"it has the slices 0 to {content.shape[1] - 1}, and no slice "
                    f"{file.slices[-1]}; count them from 0"
                )
        yield OpenImages(file, name, content)


def _reader(file: ImageFile) -> tuple[str, Callable[[ExitStack], Content]]:
    """Return the name of a file's format, and the function that opens it."""
    if file.array is not None:
        return "an array", lambda _: file.array.content(file.axes)
    if not file.path.exists():
        raise ValueError(f"{file.path} does not exist; paths are taken from the table's folder")
    with _errors_naming(file.path, "an image"):
        known, path = identify(file)
    own = file if path is file.path else replace(file, path=path)
    return known.name, partial(_format_module(known.module).read, own)


@cache
def _format_module(name: str) -> ModuleType:
    """Load a format's module when the format is met, since some libraries are slow to load."""
    return import_module(f".formats.{name}", __package__)


def _check_layout(content: Content, layout: str) -> None:
    """Refuse several slices or volumes unless the layout says what they are."""
    volumes, slices = content.shape[:2]
    if volumes > 1 and layout != "volumes":
        each = f"{slices} slices" if slices > 1 else "one slice"
        raise Refusal(
            f"it holds {volumes} {content.repeats}; export the one that you want by itself, or, "
            f"if they are independent, give the layout 'volumes' (each has {each})"
        )
    if slices > 1 and not layout:
        raise Refusal(
            f"it holds {slices} slices; give the layout 'stack' if each is an image of its own, "
            "or 'volume' if they form one"
        )


@contextmanager
def _errors_naming(path: Path, format_name: str) -> Iterator[None]:
    """Turn whatever goes wrong into one message that names the file.

    A library's own words are left out, as they advise arguments that a table cannot give. They
    remain in the exception's cause.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Refusal as error:
        raise ValueError(f"{path} cannot be used: {error}") from None
    except MemoryError:
        raise
    except Exception as error:  # each library fails in its own ways on a damaged file
        if isinstance(error, OSError) and error.errno in _SYSTEM_ERRORS:
            cause = f"{error.strerror} ({error.filename or 'in the folder for temporary files'})"
        else:
            cause = (
                f"it is damaged, cut short, or not readable as {format_name}; "
                "copy or export it again"
            )
        raise ValueError(f"{path} cannot be used: {cause}") from error
