"""The stored values of a DICOM file, a frame at a time, without parsing its header again."""

import io
import math
import struct
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import IO, BinaryIO, TypeAlias, cast

from pydicom import Dataset, encaps, uid
from pydicom.tag import Tag

from ..content import Refusal, Stored, check_shape, cut_short
from .attributes import Attributes, tags_of, values_of
from .codecs import decoder_for

#: Returns the temporary file for the pixels of deflated files, and opens it at the first call.
Scratch: TypeAlias = Callable[[], IO[bytes]]

PIXEL_KEYWORDS = {
    Tag(0x7FE0, 0x0008): "FloatPixelData",
    Tag(0x7FE0, 0x0009): "DoubleFloatPixelData",
    Tag(0x7FE0, 0x0010): "PixelData",
}
SYNTAX = tags_of("TransferSyntaxUID")
#: pydicom's decoders take these attributes under these names.
_OPTIONS = {
    "Rows": "rows",
    "Columns": "columns",
    "BitsAllocated": "bits_allocated",
    "BitsStored": "bits_stored",
    "PixelRepresentation": "pixel_representation",
}
_ENCODING = tags_of(
    *_OPTIONS, "HighBit", "NumberOfFrames", "PhotometricInterpretation", "SamplesPerPixel"
)
_ITEM_HEADER_BYTES = 8
_EMPTY_OFFSET_TABLE = b"\xfe\xff\x00\xe0\x00\x00\x00\x00"
_END_OF_ITEMS = b"\xfe\xff\xdd\xe0"
_UNDEFINED_LENGTH = 0xFFFFFFFF


@dataclass(frozen=True)
class PixelData:
    """Where a file's frames lie, and how they are encoded."""

    path: Path
    syntax: uid.UID
    #: What pydicom's decoders need to know of the header.
    options: dict
    #: The offset of the pixels; if they are compressed, of each frame and of their end.
    offsets: list[int]
    #: Where the pixels of a deflated file were unpacked to. The offsets then lie in there.
    unpacked: IO[bytes] | None = None

    def frame(self, index: int) -> Stored:
        """Return the stored values of one frame."""
        decoder = decoder_for(self.syntax)
        with nullcontext(self.unpacked) if self.unpacked else self.path.open("rb") as stream:
            if not self.syntax.is_encapsulated:
                stream.seek(self.offsets[0])
                return decoder.as_array(cast(BinaryIO, stream), index=index, **self.options)[0]
            stream.seek(self.offsets[index])
            items = stream.read(self.offsets[index + 1] - self.offsets[index])
        options: dict = self.options | {"number_of_frames": 1}
        return decoder.as_array(_EMPTY_OFFSET_TABLE + items, index=0, **options)[0]


def locate_pixels(path: Path, header: Dataset, stream: BinaryIO, scratch: Scratch) -> PixelData:
    """Find the frames in a stream that stands behind the header, and check that all are there.

    The pixels of a deflated file are added to `scratch`.
    """
    syntax = _syntax(header)
    decoder_for(syntax)
    keyword, representation, length = _element_header(stream, header)
    stated = values_of(header, _ENCODING)
    _check_encoding(stated)
    count = int(stated.get("NumberOfFrames") or 1)
    options = {name: stated[key] for key, name in _OPTIONS.items() if key in stated}
    options |= {"photometric_interpretation": "MONOCHROME2", "samples_per_pixel": 1}
    options |= {"number_of_frames": count, "pixel_keyword": keyword, "pixel_vr": representation}
    check_shape((1, count, stated["Rows"], stated["Columns"]))
    if syntax.is_encapsulated:
        return PixelData(path, syntax, options, _frame_offsets(stream, count))
    frame_bytes = stated["Rows"] * stated["Columns"] * stated["BitsAllocated"] / 8
    promised = math.ceil(count * frame_bytes)
    if syntax.is_deflated:
        stream = _copied(stream, scratch(), min(length, math.ceil(promised + frame_bytes + 1)))
    start = stream.tell()
    found = min(length, stream.seek(0, io.SEEK_END) - start)
    if found < promised:
        raise cut_short(f"the header promises {promised:,} bytes of pixels, and {found:,} follow")
    if length == _UNDEFINED_LENGTH or found > promised + max(frame_bytes - 1, 1):
        raise Refusal("its pixels do not match its header's size and encoding; export it again")
    return PixelData(path, syntax, options, [start], stream if syntax.is_deflated else None)


def _copied(stream: BinaryIO, scratch: IO[bytes], most: int) -> BinaryIO:
    """Add at most so many bytes to `scratch`, and return it standing at the first of them."""
    start = scratch.seek(0, io.SEEK_END)
    while piece := stream.read(min(start + most - scratch.tell(), io.DEFAULT_BUFFER_SIZE)):
        scratch.write(piece)
    scratch.seek(start)
    return cast(BinaryIO, scratch)


def _syntax(header: Dataset) -> uid.UID:
    """Return the transfer syntax: the header's, or for an old file the one that pydicom found."""
    if syntax := values_of(header.file_meta, SYNTAX).get("TransferSyntaxUID"):
        return syntax
    implicit, little_endian = header.original_encoding
    if implicit:
        return uid.ImplicitVRLittleEndian
    return uid.ExplicitVRLittleEndian if little_endian else uid.ExplicitVRBigEndian


def _element_header(stream: BinaryIO, header: Dataset) -> tuple[str, str, int]:
    """Read the keyword, value representation and length of the element that holds the pixels."""
    order = "<" if header.original_encoding[1] else ">"
    start = stream.read(8)
    if len(start) < 8:
        raise cut_short("it ends before its pixels")
    keyword = PIXEL_KEYWORDS[Tag(*struct.unpack(f"{order}HH", start[:4]))]
    if start[4:] in (b"OB\0\0", b"OW\0\0", b"OF\0\0", b"OD\0\0", b"UN\0\0"):
        return keyword, start[4:6].decode(), struct.unpack(f"{order}L", stream.read(4))[0]
    return keyword, "OW", struct.unpack(f"{order}L", start[4:])[0]


def _check_encoding(header: Attributes) -> None:
    """Refuse colour, and values that do not lie in the lowest bits."""
    interpretation = header.get("PhotometricInterpretation", "MONOCHROME2")
    if header.get("SamplesPerPixel", 1) != 1 or "MONO" not in interpretation:
        raise Refusal("it is in colour; export the grey image itself, not a screen capture")
    high_bit = header.get("HighBit")
    if high_bit is not None and high_bit != header["BitsStored"] - 1:
        raise Refusal("its High Bit does not match its Bits Stored; export it again")


def _frame_offsets(stream: BinaryIO, count: int) -> list[int]:
    """Return the offsets of the compressed frames and of their end, in one pass over them."""
    start = stream.tell()
    encaps.parse_basic_offsets(stream)
    offsets = [stream.tell()]
    stream.seek(start)
    for fragments in encaps.generate_fragmented_frames(stream, number_of_frames=count):
        offsets.append(offsets[-1] + sum(_ITEM_HEADER_BYTES + len(each) for each in fragments))
    stream.seek(offsets[-1])
    if stream.read(4) != _END_OF_ITEMS or len(offsets) <= count:
        raise cut_short("its compressed pixels break off")
    if len(offsets) > count + 1:
        raise Refusal("it holds more frames than its header says; export it again")
    return offsets
