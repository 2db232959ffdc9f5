"""A DICOM file's header, with the stream of its data set standing just before the pixels."""

import io
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, BinaryIO, cast

import pydicom
from pydicom import Dataset, filereader, uid
from pydicom.dataset import FileMetaDataset

from ... import limits
from ..binary import inflated, temporary_file
from ..content import Refusal
from .attributes import values_of
from .pixels import PIXEL_KEYWORDS, SYNTAX


@contextmanager
def opened(path: Path) -> Iterator[tuple[Dataset, BinaryIO]]:
    """Yield the header and the stream. pydicom alone would inflate a whole file in memory."""
    with path.open("rb") as stream, ExitStack() as stack:
        filereader.read_preamble(stream, force=True)
        meta = filereader.read_dataset(
            stream, False, True, stop_when=lambda tag, *_: tag.group != 2
        )
        syntax = values_of(meta, SYNTAX).get("TransferSyntaxUID")
        if syntax == uid.DeflatedExplicitVRLittleEndian:
            plain = _Inflating(stream, temporary_file(stack), limits.DEFLATED_HEADER_BYTES)
            header = _header(cast(BinaryIO, plain), meta, syntax)
            plain.limit = limits.UNPACKED_BYTES
            yield header, cast(BinaryIO, plain)
        elif syntax and stream.peek(2)[:2] != b"\0\0":
            yield _header(stream, meta, syntax), stream
        else:  # pydicom works out an encoding that is not stated, and reads any network commands.
            stream.seek(0)
            yield pydicom.dcmread(stream, stop_before_pixels=True, force=True), stream


def _header(stream: BinaryIO, meta: Dataset, syntax: str) -> Dataset:
    """Read the data set that follows the file's meta information, up to its pixels."""
    implicit, little = syntax == uid.ImplicitVRLittleEndian, syntax != uid.ExplicitVRBigEndian
    header = filereader.read_dataset(
        stream, implicit, little, stop_when=lambda tag, *_: tag in PIXEL_KEYWORDS
    )
    header.file_meta = FileMetaDataset(meta)
    return header


class _Inflating:
    """A deflated data set, which is unpacked only as far as it is read."""

    def __init__(self, packed: IO[bytes], unpacked: IO[bytes], limit: int) -> None:
        self._pieces = inflated(packed, -zlib.MAX_WBITS)
        self._unpacked, self.limit = unpacked, limit

    def tell(self) -> int:
        """Return the position in the unpacked data."""
        return self._unpacked.tell()

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        """Move to a position in the unpacked data."""
        return self._unpacked.seek(offset, whence)

    def read(self, size: int) -> bytes:
        """Return the next bytes, after unpacking as far as they reach."""
        start = self.tell()
        if start + size > self.limit:
            raise Refusal(
                f"it unpacks to over {self.limit:,} bytes, the limit; save it uncompressed"
            )
        self.seek(0, io.SEEK_END)
        while self.tell() < start + size and (piece := next(self._pieces, None)) is not None:
            self._unpacked.write(piece)
        self.seek(start)
        return self._unpacked.read(size)
