"""An image file, and what a table says about it that the file cannot say itself."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np

LAYOUTS = ("stack", "volume", "volumes")
_BYTE_ORDERS = ("", "little-endian", "big-endian")


@dataclass(frozen=True)
class ImageFile:
    """A file or DICOM folder, and the table's columns that say how its content is arranged.

    The manual's page "Image files" gives their values. In `axes`, x counts columns, y rows, z
    slices or the images of a stack, and n volumes; formats that name their own axes ignore it.
    `raw_shape` is ordered as `axes` says, and its last axis changes fastest in the file.
    `slices` picks some images of a stack. If the images are in memory, `array` is their
    `NamedArray`, and the path is only its name.
    """

    path: Path
    layout: str = ""
    axes: str = ""
    array_name: str = ""
    raw_shape: str = ""
    raw_type: str = ""
    slices: range | None = None
    array: Any = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if not isinstance(self.path, Path):
            object.__setattr__(self, "path", Path(self.path))
        object.__setattr__(self, "layout", self.layout.lower())
        object.__setattr__(self, "axes", self.axes.lower())
        if self.layout not in ("", *LAYOUTS):
            raise ValueError(f"the layout {self.layout!r} is not 'stack', 'volume' or 'volumes'")
        if "".join(sorted(self.axes)) not in ("", "xy", "xyz", "nxyz"):
            raise ValueError(
                f"the axes {self.axes!r} are not an order of the letters z, y and x "
                "(and n, for a file of many volumes)"
            )
        if self.slices and self.layout != "stack":
            raise ValueError(
                f"the slices of a stack can be chosen, but the layout is {self.layout!r}; leave "
                "them out, or say 'stack'"
            )
        if self.raw_shape:
            parse_shape(self.raw_shape)
        if self.raw_type:
            parse_type(self.raw_type)


def parse_shape(text: str) -> tuple[int, ...]:
    """Return the shape that a text such as "100x64x64" or "(100, 64, 64)" gives."""
    parts = re.split(r"\s*[x×*,]\s*|\s+", text.strip("()[] ").lower())
    if not 2 <= len(parts) <= 4 or not all(part.isdecimal() and int(part) for part in parts):
        raise ValueError(
            f"the raw_shape {text!r} is not two to four sizes; write it like 100x64x64"
        )
    return tuple(int(part) for part in parts)


def parse_type(text: str) -> "np.dtype":
    """Return the type that a text such as "int16 big-endian" or ">i2" names.

    A name must give the size: "float" has 32 bits in C and 64 in Python.
    """
    import numpy as np  # not at the top, since ``mtobs --help`` imports this file

    name, _, order = re.sub(r"[\s,]+", " ", text.strip().lower()).partition(" ")
    order = order.replace(" ", "-")
    name = {"single": "float32", "double": "float64"}.get(name, name)
    if re.fullmatch(r"[<>]([iu][1248]|f[248])", name) and not order:
        return np.dtype(name)
    if re.fullmatch(r"u?int(8|16|32|64)|float(16|32|64)", name) and order in _BYTE_ORDERS:
        return np.dtype(name).newbyteorder(">" if order == "big-endian" else "<")
    raise ValueError(
        f"the raw_type {text!r} is not known; give the kind and the bits, such as float32, uint8 "
        "or 'int16 big-endian'"
    )
