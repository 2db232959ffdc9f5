"""A short summary of an image's pixels, in which related images are easily recognised."""

from functools import lru_cache

import numpy as np

from ..validation import Floats

#: The number of values in every sketch.
LENGTH = 256


@lru_cache(maxsize=64)
def _cosines(size: int, count: int) -> Floats:
    """Return up to `count` cosines, from flat to a period of four pixels, denser at the low end."""
    k = np.arange(min(size, count))
    orders = k + np.round(max(0, size // 2 - count) * (k / count) ** 2)
    return np.cos(np.pi * np.outer(orders, np.arange(size) + 0.5) / size) / size


def sketch(region: Floats) -> Floats:
    """Summarise a region by some of its cosine-transform coefficients.

    In stationary noise of any spectrum these are almost uncorrelated, so each is a fresh piece
    of evidence on whether two images share their noise or their background.
    The region is 2-D or 3-D. The coefficients of a small one are filled up with zeros.
    """
    volume = region.reshape(-1, *region.shape[-2:])
    slices, rows, columns = volume.shape
    side = 16 if slices == 1 else 8
    planes = _cosines(rows, side) @ volume @ _cosines(columns, side).T
    values, filled = _cosines(slices, 4) @ planes.reshape(slices, -1), np.zeros(LENGTH)
    filled[: values.size] = values.ravel()
    return filled
