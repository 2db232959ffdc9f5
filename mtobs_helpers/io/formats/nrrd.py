"""NRRD files (.nrrd, .nhdr), with pynrrd for the header."""

import bz2
import gzip
import io
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import IO

import nrrd
import numpy as np
from nrrd.types import NRRDHeader

from ..imagefile import ImageFile
from .arrays import StoredArray, array_content
from .binary import byte_count, flat_array, header_lines, open_data_file, pieces, unpacked
from .content import Content, Refusal, check_piece, extra_dimension
from .geometry import MILLIMETRES, Geometry, from_header

_SPATIAL = ("domain", "space", "???", "none")
#: The signs that lead from a named space to LPS. Any other is taken as LPS, as ITK takes it.
_TO_LPS = {
    "ras": (-1, -1, 1),
    "right-anterior-superior": (-1, -1, 1),
    "las": (1, -1, 1),
    "left-anterior-superior": (1, -1, 1),
}


def read(file: ImageFile, stack: ExitStack) -> Content:
    """Open a file whose spatial axes are, fastest first, columns, rows and slices."""
    stream = stack.enter_context(file.path.open("rb"))
    header = nrrd.read_header(header_lines(stream))
    axes = _axes(header)
    content = array_content(_array(file.path, stream, header, stack), axes[::-1], stack)
    return replace(
        content,
        geometry=_geometry(header, axes),
        unit=header.get("sample units", "").strip('"'),
        repeats="time points or volumes",
    )


def _axes(header: NRRDHeader) -> str:
    """Return a letter for each axis, fastest first."""
    count = len(header["sizes"])
    kinds = [kind.lower() for kind in header.get("kinds", ["domain"] * count)]
    for axis, vector in enumerate(header.get("space directions", [])):
        if kinds[axis] in _SPATIAL and (vector is None or np.isnan(vector).all()):
            kinds[axis] = "list"
    spatial = iter("xyzn")
    letters = ""
    for kind, size in zip(kinds, header["sizes"]):
        if kind in _SPATIAL:
            letters += next(spatial, "?")
        elif kind == "list" and count == 3:
            letters += "z"
        elif kind in ("list", "time") or size == 1:
            letters += "n"
        else:
            raise extra_dimension(f"values for each pixel ({kind})")
    if "".join(sorted(letters)) not in ("xy", "xyz", "nxy", "nxyz"):
        raise Refusal(f"its axes are of the kinds {kinds}; save 2-D images or 3-D volumes")
    return letters


def _array(path: Path, stream: IO[bytes], header: NRRDHeader, stack: ExitStack) -> StoredArray:
    """Return the stored array. Binary pixels are streamed, since pynrrd would load them whole."""
    shape, encoding = header["sizes"][::-1].tolist(), header["encoding"].lower()
    if name := header.get("data file", header.get("datafile")):
        if name.split()[0] == "LIST" or "%" in name:
            raise Refusal("its pixels are spread over many files; save it as one .nrrd file")
        stream = open_data_file(path, name, stack)
    if encoding in ("ascii", "text", "txt"):
        check_piece(shape)
        return nrrd.read_data(header, stream, str(path), index_order="C")
    for _ in zip(range(header.get("line skip", header.get("lineskip", 0))), header_lines(stream)):
        pass
    skip, dtype = header.get("byte skip", header.get("byteskip", 0)), _dtype(header)
    if encoding == "raw":
        return flat_array(stream, -1 if skip == -1 else stream.tell() + skip, shape, dtype)
    if encoding not in ("gzip", "gz", "bzip2", "bz2"):
        raise Refusal(f"its encoding is {encoding}; save it as raw or gzip")
    packed = gzip.GzipFile(fileobj=stream) if encoding.startswith("g") else bz2.BZ2File(stream)
    stream = unpacked(pieces(packed), max(skip, 0) + byte_count(shape, dtype), stack)
    return flat_array(stream, skip, shape, dtype)


def _dtype(header: NRRDHeader) -> np.dtype:
    """Have pynrrd read one value of the header's type and byte order."""
    one = {key: header[key] for key in ("type", "endian") if key in header}
    one |= {"dimension": 1, "sizes": np.array([1]), "encoding": "raw"}
    return nrrd.read_data(one, io.BytesIO(bytes(8))).dtype


def _geometry(header: NRRDHeader, axes: str) -> Geometry:
    """Return the geometry of the space directions, or else only the spacings."""
    spatial = [axes.index(letter) for letter in "xyz" if letter in axes]
    if "space directions" not in header:
        steps = header.get("spacings", [0] * len(axes))
        units = header.get("units", [""] * len(axes))
        return from_header([steps[k] * MILLIMETRES.get(units[k], 1.0) for k in spatial], origin=0)
    vectors = np.zeros((len(spatial), 3))
    for vector, axis in zip(vectors, spatial):
        if (given := header["space directions"][axis]) is not None:
            vector[: len(given)] = np.nan_to_num(given[:3])
    space = header.get("space", "").lower().removesuffix("-time").removesuffix("t")
    vectors *= _TO_LPS.get(space, (1, 1, 1))
    vectors *= MILLIMETRES.get(header.get("space units", [""])[0], 1.0)
    origin = np.nan_to_num(header.get("space origin", 0))
    return from_header(list(np.linalg.norm(vectors, axis=1)), vectors, origin)
