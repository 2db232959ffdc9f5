"""The image files of one series, among whatever else an export has put in a folder."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydicom import Dataset, uid

from ....progress import tracked
from ..content import Refusal, cut_short
from ..signatures import DICOM_PREFIX_BYTES, DICOM_SUFFIXES, first_bytes, is_dicom
from .attributes import tags_of, values_of
from .frames import Frame, file_frames
from .opening import opened
from .pixels import Scratch, locate_pixels

#: What scanners, viewers and operating systems call the files that they leave among images.
_INDEX_NAMES = {"dicomdir", "dirfile", "index", "lockfile", "version"}
_SERIES = tags_of("SeriesInstanceUID", "SeriesNumber", "SeriesDescription")


@dataclass(frozen=True)
class _Series:
    """The three names by which a table may choose a series."""

    identifier: str
    number: str
    description: str


def read_file(path: Path, scratch: Scratch) -> list[Frame]:
    """Return the frames of one file. Deflated pixels are unpacked into `scratch`."""
    with opened(path) as (header, stream):
        if not _is_image(header):
            raise Refusal("it is a DICOM file without an image; name an image or its folder")
        return file_frames(header, locate_pixels(path, header, stream, scratch))


def read_folder(folder: Path, wanted: str, scratch: Scratch) -> list[Frame]:
    """Return the frames of a folder's only series, or of the one with this number or name."""
    found: dict[str, _Series] = {}
    frames: dict[str, list[Frame]] = defaultdict(list)
    for path in tracked(sorted(folder.rglob("*")), "Reading headers", "file"):
        name = path.relative_to(folder)
        with _naming(name):
            if not _may_be_image(path, name):
                continue
            with opened(path) as (header, stream):
                if not _is_image(header):
                    continue
                series = _series(header)
                found.setdefault(series.identifier, series)
                if not wanted or wanted in vars(series).values():
                    own = frames[series.identifier]
                    if len(frames) == 1:
                        own += file_frames(header, locate_pixels(path, header, stream, scratch))
    if not found:
        raise Refusal(
            "the folder holds no DICOM image; give files of other formats a row each in the table"
        )
    if len(frames) != 1:
        raise _which_series(list(found.values()), wanted if not frames else "")
    return frames.popitem()[1]


def _series(header: Dataset) -> _Series:
    """Return the series to which a file belongs."""
    values = values_of(header, _SERIES)
    return _Series(*(str(values.get(keyword, "")) for keyword in _SERIES.values()))


def _which_series(found: list[_Series], missing: str) -> Refusal:
    """Return the refusal that lists a folder's series for the user to choose from."""
    numbers = [series.number for series in found]
    distinct = len(set(numbers)) == len(numbers) and all(map(str.isdecimal, numbers))
    listed = ", ".join(
        f"{series.number if distinct else series.identifier} ({series.description or 'unnamed'})"
        for series in found[:10]
    )
    problem = f"has no series {missing!r}" if missing else "holds several series"
    return Refusal(f"the folder {problem}; give one of these as array_name: {listed}")


@contextmanager
def _naming(name: Path) -> Iterator[None]:
    """Say which of a folder's files is at fault."""
    try:
        yield
    except Refusal as error:
        raise Refusal(f"in {name}, {error}") from None
    except PermissionError:
        raise
    except Exception as error:
        raise Refusal(f"{name} is damaged or cut short; copy or export it again") from error


def _may_be_image(path: Path, name: Path) -> bool:
    """Say whether a file may be a DICOM image, and refuse one that has only its first bytes."""
    if any(part.startswith(".") for part in name.parts) or not path.is_file():
        return False
    if path.name.lower() in _INDEX_NAMES:
        return False
    start = first_bytes(path)
    if is_dicom(start):
        return True
    stump = len(start) < DICOM_PREFIX_BYTES and b"DICM".startswith(start.lstrip(b"\0"))
    if path.suffix.lower() in DICOM_SUFFIXES or (stump and not path.suffix[1:].isalpha()):
        raise cut_short("it has no DICOM header")
    return False


def _is_image(header: Dataset) -> bool:
    """Say whether a header is an image's, and refuse an image that ends before its pixels."""
    if "Rows" in header:
        return True
    stated = header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID")
    identified = "SOPInstanceUID" in header or "DirectoryRecordSequence" in header
    if not stated or not identified or "Image Storage" in uid.UID(stated).name:
        raise cut_short("it ends before its pixels")
    return False
