"""Files of bare numbers, whose shape and type the table gives."""

from contextlib import ExitStack

from ..imagefile import ImageFile, parse_shape, parse_type
from .arrays import array_content, stated_axes
from .binary import FlatArray, byte_count
from .content import Content, Refusal


def read(file: ImageFile, stack: ExitStack) -> Content:
    """Open a file without a header, which has to be exactly as long as the table says."""
    if not (file.raw_shape and file.raw_type):
        raise Refusal(
            "a file without a header needs both raw_shape, such as 100x64x64, and raw_type, "
            "such as float32"
        )
    shape, dtype = parse_shape(file.raw_shape), parse_type(file.raw_type)
    stated, found = byte_count(shape, dtype), file.path.stat().st_size
    if found != stated:
        raise Refusal(
            f"it has {found:,} bytes, but {file.raw_shape} values of {file.raw_type} take "
            f"{stated:,}; correct raw_shape or raw_type, or copy the file again"
        )
    # Many programs list the fastest axis first, so that "64x64x100, xyz" could mean either order.
    if len(shape) > 2 and file.axes[-2:] not in ("yx", "xy"):
        raise Refusal(
            "give raw_shape and axes with the slowest axis first: 100 images of 64 x 64, one after "
            "the other, are 100x64x64 with the axes zyx (zxy from MATLAB, nzyx for volumes). "
            "Save images that are interleaved pixel by pixel as .npy"
        )
    array = FlatArray(stack.enter_context(file.path.open("rb")), 0, shape, dtype)
    return array_content(array, stated_axes(shape, file.axes), stack)
