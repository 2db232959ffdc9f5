"""Planes from a stored array, in any order of axes, with little of it in memory at a time."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import lru_cache
from typing import Protocol, TypeAlias, TypeVar

import numpy as np

from .binary import byte_count, slowest_axis, temporary_file
from .content import Content, Refusal, Stored, check_piece, check_shape

_Box: TypeAlias = tuple[slice, ...]
_Entry = TypeVar("_Entry")
#: Images are read in batches of about this size.
_BATCH_BYTES = 2**20
#: The size of a batch at most, unless one image is larger.
_MAX_BATCH_BYTES = 2**25


class StoredArray(Protocol):
    """An array in memory or in a file."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""

    @property
    def dtype(self) -> np.dtype:
        """The type of the stored values."""

    def __getitem__(self, box: _Box, /) -> Stored: ...


def stated_axes(shape: tuple[int, ...], axes: str) -> str:
    """Return the table's `axes` for an array whose axes have no names of their own."""
    if len(shape) == 2:
        return axes.replace("z", "").replace("n", "") or "yx"
    if len(shape) == len(axes):
        return axes
    if len(shape) == 3:
        example = "zyx if the first axis counts the images or slices, or yxz if the last does"
    elif len(shape) == 4:
        example = "nzyx if the first axis counts the volumes and the second their slices"
    else:
        raise Refusal(f"it has shape {shape}; save an array with 2, 3 or 4 axes")
    raise Refusal(
        f"an array of shape {shape} does not say which axis is which; give axes, such as {example}"
    )


def choose_array(shapes: dict[str, tuple[int, ...]], name: str) -> str:
    """Return the name that the table gives, or else that of the only array of images."""
    if name in shapes:
        return name
    images = [key for key, shape in shapes.items() if sum(size > 1 for size in shape) >= 2]
    if not images:
        raise Refusal("it holds no array of images; save one in it, as a plain array of numbers")
    if len(images) == 1 and not name:
        return images[0]
    listed = ", ".join(f"{key!r} {shapes[key]}" for key in images[:10])
    problem = f"it has no array {name!r}" if name else "it holds several arrays"
    raise Refusal(f"{problem}; give one of these as array_name: {listed}")


def array_content(
    array: StoredArray, axes: str, stack: ExitStack, chunks: tuple[int, ...] | None = None
) -> Content:
    """Return the planes of an array whose `axes` are y and x, and perhaps z and n.

    `chunks` is the shape of the pieces that are read whole: by default, one entry of the slowest
    axis. `stack` keeps a temporary file, if one is needed.
    """
    if array.dtype.kind not in "biuf":
        raise Refusal(
            f"its values are of type {array.dtype}; save one real number for each pixel, such as "
            "the magnitude of a complex image"
        )
    sizes = dict(zip(axes, array.shape))
    shape = tuple(sizes.get(axis, 1) for axis in "nzyx")
    check_shape(shape)
    lead = "n" if shape[0] > 1 else "z"
    if lead in axes:
        chunks = chunks or _replaced(array.shape, slowest_axis(array.shape), 1)
        length, load = _batches(array, axes.index(lead), chunks, stack)
    else:
        length, load = 1, lambda _: array[(slice(None),) * len(axes)]
    missing = "".join(axis for axis in "nz" if axis not in axes)
    order = [(missing + axes).index(axis) for axis in "nzyx"]

    @lru_cache(maxsize=1)
    def batch(number: int) -> Stored:
        return load(number)[(np.newaxis,) * len(missing)].transpose(order)

    def plane(volume: int, index: int) -> Stored:
        if lead == "n":
            return batch(volume // length)[volume % length, index]
        return batch(index // length)[0, index % length]

    return Content(shape, plane)


def _batches(
    array: StoredArray, axis: int, chunks: tuple[int, ...], stack: ExitStack
) -> tuple[int, Callable[[int], Stored]]:
    """Return the number of images in a batch along `axis`, and a function that reads a batch."""
    image_shape = _replaced(array.shape, axis, 1)
    check_piece(image_shape)
    check_piece(chunks)
    image_bytes = byte_count(image_shape, array.dtype)
    chunk_bytes = chunks[axis] * image_bytes
    if chunks[axis] > 1 and chunk_bytes > _MAX_BATCH_BYTES:
        length = max(_MAX_BATCH_BYTES // image_bytes, 1)
        return length, _regrouped(array, axis, length, chunks, stack)
    length = chunks[axis] * max(_BATCH_BYTES // chunk_bytes, 1)

    def load(number: int) -> Stored:
        part = slice(number * length, (number + 1) * length)
        return array[_replaced((slice(None),) * len(chunks), axis, part)]

    return length, load


def _regrouped(
    array: StoredArray, axis: int, length: int, chunks: tuple[int, ...], stack: ExitStack
) -> Callable[[int], Stored]:
    """Sort an array whose images are spread all over its file into batches of `length` images.

    Reading it batch by batch would go through the whole file each time. It is read once instead,
    and each batch's share of each piece is put aside in a temporary file.
    """
    copy = temporary_file(stack)
    shares: dict[int, list[tuple[_Box, int]]] = defaultdict(list)
    for box in _boxes(array, chunks):
        values, start, stop = array[box], box[axis].start, box[axis].stop
        for number in range(start // length, (stop - 1) // length + 1):
            first = number * length
            low, high = max(start, first), min(stop, first + length)
            place = _replaced(box, axis, slice(low - first, high - first))
            shares[number].append((place, copy.tell()))
            share = _replaced((slice(None),) * len(box), axis, slice(low - start, high - start))
            copy.write(values[share].tobytes())

    def load(number: int) -> Stored:
        batch = np.empty(_replaced(array.shape, axis, length), array.dtype)
        for box, offset in shares[number]:
            target = batch[box]
            copy.seek(offset)
            target[...] = np.frombuffer(copy.read(target.nbytes), array.dtype).reshape(target.shape)
        return batch

    return load


def _boxes(array: StoredArray, chunks: tuple[int, ...]) -> Iterator[_Box]:
    """Cover an array with boxes of whole chunks, each as large as a batch may be."""
    sides = list(chunks)
    for axis in reversed(range(len(sides))):
        room = max(_MAX_BATCH_BYTES // byte_count(sides, array.dtype), 1)
        sides[axis] = min(sides[axis] * room, array.shape[axis])
    cuts = [
        [slice(start, min(start + side, size)) for start in range(0, size, side)]
        for size, side in zip(array.shape, sides)
    ]
    return itertools.product(*cuts)


def _replaced(entries: tuple[_Entry, ...], axis: int, entry: _Entry) -> tuple[_Entry, ...]:
    """Return a shape or a box with one entry replaced."""
    return (*entries[:axis], entry, *entries[axis + 1 :])
