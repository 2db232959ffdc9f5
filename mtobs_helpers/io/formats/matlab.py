"""MATLAB's .mat files: version 7.3 through h5py, and older ones through SciPy."""

from contextlib import ExitStack

import h5py
from scipy import io

from ..imagefile import ImageFile
from .arrays import array_content, choose_array, stated_axes
from .content import Content, Refusal, check_piece
from .hdf5 import open_dataset

_NOT_PLAIN = ("cell", "char", "function", "object", "opaque", "sparse", "struct")


def read(file: ImageFile, stack: ExitStack) -> Content:
    """Open one variable of a .mat file. The table's `axes` are in the order that MATLAB shows."""
    if h5py.is_hdf5(file.path):
        dataset = open_dataset(file, stack)
        axes = stated_axes(dataset.shape[::-1], file.axes)[::-1]
        return array_content(dataset, axes, stack, dataset.chunks)
    shapes = {name: shape for name, shape, kind in io.whosmat(file.path) if kind not in _NOT_PLAIN}
    if not shapes:
        raise Refusal("it holds no plain array; save the images outside any struct or cell")
    name = choose_array(shapes, file.array_name)
    axes = stated_axes(shapes[name], file.axes)
    check_piece(shapes[name])
    array = io.loadmat(file.path, variable_names=[name])[name]
    return array_content(array.T, axes[::-1], stack)
