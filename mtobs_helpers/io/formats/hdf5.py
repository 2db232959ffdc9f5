"""HDF5 files, through h5py."""

import math
from contextlib import ExitStack

import h5py
import numpy as np

from ..imagefile import ImageFile
from .arrays import array_content, choose_array, stated_axes
from .content import Content, Refusal


def read(file: ImageFile, stack: ExitStack) -> Content:
    """Open one dataset of an HDF5 file, and undo netCDF's packing into whole numbers."""
    dataset = open_dataset(file, stack)
    content = array_content(dataset, stated_axes(dataset.shape, file.axes), stack, dataset.chunks)
    slope = np.asarray(dataset.attrs.get("scale_factor", 1)).item()
    intercept = np.asarray(dataset.attrs.get("add_offset", 0)).item()
    return content.rescaled(slope, intercept)


def open_dataset(file: ImageFile, stack: ExitStack) -> h5py.Dataset:
    """Return the dataset that the table names, or the only one that holds images."""
    root = stack.enter_context(h5py.File(file.path, "r"))
    name = file.array_name.strip("/")
    if not name or not isinstance(root.get(name), h5py.Dataset):
        name = choose_array(_shapes(root), name)
    _check_stored(root[name])
    return root[name]


def _shapes(root: h5py.File) -> dict[str, tuple[int, ...]]:
    """Return the shape of each dataset in a file, by its path."""
    shapes = {}

    def note(name: str, item: h5py.HLObject) -> None:
        if isinstance(item, h5py.Dataset) and not name.startswith("#"):  # MATLAB's own groups
            shapes[name] = item.shape or ()

    root.visititems(note)
    return shapes


def _check_stored(dataset: h5py.Dataset) -> None:
    """Refuse a dataset that is not all stored here: HDF5 would fill it in with blank images."""
    if dataset.is_virtual:
        raise Refusal(f"{dataset.name} only points to other files; name those in the table")
    if dataset.chunks:
        needed = math.prod(-(-size // side) for size, side in zip(dataset.shape, dataset.chunks))
        whole = dataset.id.get_num_chunks() >= needed
    else:
        whole = dataset.id.get_storage_size() >= dataset.nbytes
    if not whole:
        raise Refusal(f"parts of {dataset.name} were never written; save it again, whole")
    properties = dataset.id.get_create_plist()
    for index in range(properties.get_nfilters()):
        if not h5py.h5z.filter_avail(properties.get_filter(index)[0]):
            raise Refusal(f"{dataset.name} is compressed by a plug-in; save it with gzip")
