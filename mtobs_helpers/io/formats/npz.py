"""NumPy's .npz archives of .npy files."""

import zipfile
from contextlib import ExitStack

from ..imagefile import ImageFile
from . import npy
from .arrays import choose_array
from .binary import pieces, unpacked
from .content import Content


def read(file: ImageFile, stack: ExitStack) -> Content:
    """Open one array of a .npz file."""
    shapes = {}
    with zipfile.ZipFile(file.path) as archive:
        for name in archive.namelist():
            if name.endswith(".npy"):
                with archive.open(name) as member:
                    shapes[name.removesuffix(".npy")] = npy.read_header(member)[0]
        entry = archive.getinfo(choose_array(shapes, file.array_name) + ".npy")
        with archive.open(entry) as member:
            stream = unpacked(pieces(member), entry.file_size, stack)
    return npy.stream_content(stream, file.axes, stack)
