"""MetaImage files (.mha, .mhd).

ITK's reader is not used: it loads a file whole, fills in a pixel size and directions that the
header lacks, ignores its unit and its intensity function, and returns arbitrary values for slices
that a list of files leaves out. The tests compare this one with it.
"""

import math
import re
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np

from ...validation import Floats
from ..imagefile import ImageFile
from .arrays import StoredArray, array_content
from .binary import (
    byte_count,
    flat_array,
    header_lines,
    inflated,
    open_data_file,
    temporary_file,
    unpacked,
)
from .content import Content, Refusal, check_piece, check_shape, cut_short, extra_dimension
from .geometry import MILLIMETRES, Geometry, from_header

_TYPES = {
    "MET_CHAR": "i1",
    "MET_UCHAR": "u1",
    "MET_SHORT": "i2",
    "MET_USHORT": "u2",
    "MET_INT": "i4",
    "MET_UINT": "u4",
    "MET_LONG": "i4",
    "MET_ULONG": "u4",
    "MET_LONG_LONG": "i8",
    "MET_ULONG_LONG": "u8",
    "MET_FLOAT": "f4",
    "MET_DOUBLE": "f8",
}


def read(file: ImageFile, stack: ExitStack) -> Content:
    """Open a file whose axes x, y and z are columns, rows and slices."""
    stream: IO[bytes] = stack.enter_context(file.path.open("rb"))
    header = _header(stream)
    sizes = [int(size) for size in header["DimSize"].split()][: int(header["NDims"])]
    if int(header.get("ElementNumberOfChannels", 1)) > 1 or math.prod(sizes[4:]) > 1:
        raise extra_dimension("values for each pixel")
    shape = (*sizes, 1, 1, 1)[3::-1]
    check_shape(shape)
    name = header["ElementDataFile"]
    array: StoredArray
    if name.split()[0] == "LIST" or "%" in name:
        names = _file_names(name, stream, sizes)
        array = _joined_files(file.path, names, header, shape, stack)
    else:
        if name.upper() != "LOCAL":
            stream = open_data_file(file.path, name, stack)
        array = _stored_array(stream, header, shape, stack)
    content = replace(array_content(array, "nzyx", stack), geometry=_geometry(header, len(sizes)))
    slope = float(header.get("ElementToIntensityFunctionSlope", 1))
    return content.rescaled(slope, float(header.get("ElementToIntensityFunctionOffset", 0)))


def _header(stream: IO[bytes]) -> dict[str, str]:
    """Read the keys and values up to ElementDataFile, which ends the header."""
    header = {}
    for line in header_lines(stream):
        key, _, value = line.partition("=")
        header[key.strip()] = value.strip()
        if "ElementDataFile" in header:
            break
    for key in ("NDims", "DimSize", "ElementType", "ElementDataFile"):
        if not header.get(key):
            raise Refusal(f"its header has no {key}; add it, or copy the file again")
    return header


def _is_true(value: str) -> bool:
    """Say whether a header's value means true."""
    return value.startswith(("T", "t", "1"))


def _stored_array(
    stream: IO[bytes], header: dict[str, str], shape: tuple[int, ...], stack: ExitStack
) -> StoredArray:
    """Return the pixels in a stream, which may be text, compressed or plain."""
    order = header.get("BinaryDataByteOrderMSB", header.get("ElementByteOrderMSB", ""))
    kind = _TYPES[header["ElementType"].removesuffix("_ARRAY")]
    dtype = np.dtype((">" if _is_true(order) else "<") + kind)
    offset = int(header.get("HeaderSize", 0)) or stream.tell()
    if not _is_true(header.get("BinaryData", "True")):
        check_piece(shape)
        stream.seek(offset)
        values = np.array(stream.read().split(), float)
        if values.size < math.prod(shape):
            raise cut_short(f"it holds {values.size:,} of {math.prod(shape):,} values")
        return values.reshape(shape)
    if _is_true(header.get("CompressedData", "")):
        stream.seek(max(offset, stream.tell()))
        stream, offset = unpacked(inflated(stream), byte_count(shape, dtype), stack), 0
    return flat_array(stream, offset, shape, dtype)


def _file_names(entry: str, stream: IO[bytes], sizes: list[int]) -> list[str]:
    """Return the files that follow "LIST 2D", or that "name%03d.raw first last step" stands for."""
    if entry.split()[0] == "LIST":
        axes_in_file = int(entry.removeprefix("LIST").strip(" Dd") or len(sizes) - 1)
        needed = math.prod(sizes[axes_in_file:])
        names = [line.strip() for line in header_lines(stream) if line.strip()][:needed]
    else:
        needed = sizes[-1]
        pattern = re.sub(r"(\s+-?\d+){1,3}$", "", entry)
        numbers = [int(word) for word in entry.removeprefix(pattern).split()]
        first = numbers[0] if numbers else 1
        last = numbers[1] if len(numbers) > 1 else first + needed - 1
        step = numbers[2] if len(numbers) > 2 else max((last - first) // needed, 1)
        names = [pattern % number for number in range(first, last + 1, step)[:needed]]
    if len(names) < needed:
        raise Refusal(f"its header names {len(names)} files, and needs {needed}; correct it")
    return names


def _joined_files(
    path: Path, names: list[str], header: dict[str, str], shape: tuple[int, ...], stack: ExitStack
) -> StoredArray:
    """Join the files that each hold an equal part of the array."""
    part = (math.prod(shape) // len(names),)
    check_piece(part)
    joined = temporary_file(stack)
    for name in names:
        with ExitStack() as own:
            try:
                stream = open_data_file(path, name, own)
                values = _stored_array(stream, header, part, own)[(slice(None),)]
            except Refusal as error:
                raise Refusal(f"as for {name}, {error}") from None
        joined.write(values.tobytes())
    return flat_array(joined, 0, shape, values.dtype)


def _numbers(header: dict[str, str], *keys: str) -> Floats | None:
    """Return the numbers under the first of several keys that the header has."""
    texts = [header[key] for key in keys if header.get(key)]
    return np.array(texts[0].split(), float) if texts else None


def _geometry(header: dict[str, str], axes: int) -> Geometry:
    """Return the header's geometry. A negative spacing reverses its axis."""
    steps = _numbers(header, "ElementSpacing", "ElementSize")
    matrix = _numbers(header, "TransformMatrix", "Rotation", "Orientation")
    origin = _numbers(header, "Offset", "Position", "Origin")
    steps = np.zeros(axes) if steps is None else steps[:axes]
    if matrix is not None:
        matrix = matrix.reshape(axes, axes) * np.where(steps < 0, -1, 1)[:, np.newaxis]
    steps = steps[:3] * MILLIMETRES.get(header.get("DistanceUnits", ""), 1.0)
    return from_header(list(steps), matrix, 0 if origin is None else origin)
