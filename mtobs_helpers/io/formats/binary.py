"""Arrays that lie in a file as one run of bytes, which may be compressed."""

import io
import math
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from ...files import decode_text
from .. import limits
from .content import Refusal, Stored, cut_short

_READ_BYTES = 2**20
#: Temporary data beyond this go from memory to disk.
_SPOOL_BYTES = 2**25


@dataclass(frozen=True)
class FlatArray:
    """An array in an open file, last axis fastest, that is read along its slowest axis.

    It is read plainly: the pages of a memory map would add up to the whole file.
    """

    stream: IO[bytes]
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype

    def __getitem__(self, box: tuple[slice, ...]) -> Stored:
        axis = slowest_axis(self.shape)
        box += (slice(None),) * (len(self.shape) - len(box))
        start, stop, _ = box[axis].indices(self.shape[axis])
        step = byte_count(self.shape[axis + 1 :], self.dtype)
        self.stream.seek(self.offset + start * step)
        values = np.frombuffer(self.stream.read((stop - start) * step), self.dtype)
        values = values.reshape(*self.shape[:axis], stop - start, *self.shape[axis + 1 :])
        return values[*box[:axis], :, *box[axis + 1 :]]


def slowest_axis(shape: tuple[int, ...]) -> int:
    """Return the first axis that has more than one entry."""
    return next((axis for axis, size in enumerate(shape) if size > 1), 0)


def byte_count(shape: Iterable[int], dtype: np.dtype) -> int:
    """Return the size of an array in bytes."""
    return math.prod(map(int, shape)) * dtype.itemsize


def flat_array(stream: IO[bytes], offset: int, shape: Iterable[int], dtype: np.dtype) -> FlatArray:
    """Return the array at `offset`, or at the end of the stream for -1, if it is all there."""
    sizes = tuple(map(int, shape))
    promised, length = byte_count(sizes, dtype), stream.seek(0, io.SEEK_END)
    if offset == -1:
        offset = max(length - promised, 0)
    found = max(length - offset, 0)
    if found < promised:
        raise cut_short(f"the header promises {promised:,} bytes of pixels, and {found:,} follow")
    if found >= 2 * promised > 0:
        raise Refusal(
            f"its header describes {promised:,} bytes of pixels, but at least twice as many "
            "follow; correct the header's sizes and type, or save each array by itself"
        )
    return FlatArray(stream, offset, sizes, dtype)


def temporary_file(stack: ExitStack) -> IO[bytes]:
    """Return a nameless file that is gone when the stack closes."""
    return stack.enter_context(tempfile.SpooledTemporaryFile(_SPOOL_BYTES))


def pieces(stream: IO[bytes] | io.BufferedIOBase) -> Iterator[bytes]:
    """Yield the rest of a stream, a little at a time."""
    while piece := stream.read(_READ_BYTES):
        yield piece


def inflated(stream: IO[bytes], wbits: int = zlib.MAX_WBITS | 32) -> Iterator[bytes]:
    """Yield the content of a stream, a little at a time. By default it is zlib's or gzip's."""
    inflater = zlib.decompressobj(wbits)
    while not inflater.eof:
        packed = inflater.unconsumed_tail or stream.read(_READ_BYTES)
        piece = inflater.decompress(packed, _READ_BYTES)
        if not (packed or piece or inflater.eof):
            raise EOFError
        yield piece


def unpacked(content: Iterable[bytes], promised: int, stack: ExitStack) -> IO[bytes]:
    """Unpack compressed data once, into a temporary file that can be read in any order.

    Reaching their end also tests their checksum. Data that run far past the `promised` number of
    bytes are not followed further, and `flat_array` refuses them.
    """
    if promised > limits.UNPACKED_BYTES:
        raise Refusal(
            f"it unpacks to {promised:,} bytes, and the limit is {limits.UNPACKED_BYTES:,}; "
            "save it uncompressed"
        )
    copy = temporary_file(stack)
    for piece in content:
        copy.write(piece)
        if copy.tell() > 2 * promised:
            break
    return copy


def open_data_file(header: Path, name: str, stack: ExitStack) -> IO[bytes]:
    """Open the file of pixels that a header names."""
    path = header.parent / name
    if not path.is_file():
        raise Refusal(
            f"its pixels should be in {path}, which is missing; put that file there, or correct "
            "its name in the header"
        )
    return stack.enter_context(path.open("rb"))


def header_lines(stream: IO[bytes]) -> Iterator[str]:
    """Yield the lines of a header in text, and leave the stream behind the last one taken."""
    while line := stream.readline(limits.HEADER_BYTES):
        if stream.tell() >= limits.HEADER_BYTES:
            raise Refusal(f"its header does not end within {limits.HEADER_BYTES:,} bytes")
        yield decode_text(line)
