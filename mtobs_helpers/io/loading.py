"""All the images of a file, in memory."""

from math import prod
from pathlib import Path

from ..imaging.image import Image
from ..progress import showing
from . import limits
from .imagefile import ImageFile
from .images import open_images
from .patterns import matching_files
from .slice_ranges import slice_range


@showing(None)
def read_images(
    path: str | Path,
    layout: str = "stack",
    *,
    slices: str | int | range | None = None,
    axes: str = "",
    array_name: str = "",
    raw_shape: str | tuple[int, ...] = "",
    raw_type: str = "",
) -> list[Image]:
    """Read the images of a file or a DICOM folder, in any format that a table may name.

    Parameters
    ----------
    path : str or Path
        The file or folder, or a pattern such as ``"scan_*.png"``, whose numbers rise.
    layout : {"stack", "volume", "volumes"}, default "stack"
        Whether each slice is an image, the slices form one volume, or there are many volumes.
    slices : str, int or range, optional
        Some slices of a stack, counted from 0. ``"3-17"`` is ``range(3, 18)``.
    axes : str, optional
        The axis order of a plain array, such as "zyx", "yxz" or "nzyx".
    array_name : str, optional
        The array or the DICOM series, if there are several.
    raw_shape : str or tuple of int, optional
        The shape of a file without a header.
    raw_type : str, optional
        The type of its values, such as "float32" or "int16 big-endian".

    Returns
    -------
    list of Image
        Real-world values, with the pixel size, orientation and unit that the file gives.
        ``numpy.array`` stacks them.

    Raises
    ------
    ValueError
        If the file is damaged or ambiguous. The message names the cause and the remedy.

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> import mtobs_helpers as mt
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     np.save(f"{folder}/scan.npy", np.zeros((20, 32, 48)))
    ...     images = mt.read_images(f"{folder}/scan.npy", axes="zyx", slices="3-17")
    >>> np.array(images).shape
    (15, 32, 48)
    """
    paths = matching_files(Path(), str(path))
    if not paths or not all(each.exists() for each in paths):
        raise ValueError(f"there is no file or folder {path}; check the path")
    chosen = None if slices is None else slice_range(slices)
    said = layout, axes, str(array_name), str(raw_shape), raw_type, chosen
    images: list[Image] = []
    values = 0
    for each in paths:
        with open_images(ImageFile(each, *said)) as file:
            values += len(file.chosen) * prod(file.shape)
            if values > limits.VALUES:
                raise ValueError(
                    f"{path} holds more than {limits.VALUES:,} values, the limit for one call; "
                    "read some slices at a time, or name it in a table, which streams it"
                )
            images += map(file.read, file.chosen)
    return images
