"""Channels: a few fixed images whose dot products with an image are its features.

A channel set has shape (channels, rows, columns). A centre is (row, column), counted from the
middle of the first pixel, and may fall between pixels. It defaults to the middle of the image,
((rows - 1) / 2, (columns - 1) / 2). Frequencies are in cycles per pixel.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..validation import Floats, finite_array, positive_array, vectors, whole_number
from . import profiles

Shape: TypeAlias = int | tuple[int, int]
Centre: TypeAlias = tuple[float, float] | None

#: Band edges of the six channels of Li et al. (2017).
OCTAVE_EDGES = tuple(2.0**-k for k in range(7, 0, -1))
#: The dense difference-of-Gaussians set of Abbey and Barrett (2001).
DOG_BASE, DOG_SPACING, DOG_BANDWIDTH = 0.005, 1.4, 1.67
GABOR_FREQUENCIES = (3 / 64, 3 / 32, 3 / 16)


def pixel_offsets(shape: Shape, centre: Centre = None) -> tuple[Floats, Floats]:
    """Return each pixel's row and column offset from the centre.

    Parameters
    ----------
    shape : int or (int, int)
        The side of a square image, or its rows and columns.
    centre : (float, float), optional
        The row and column of the centre, counted from 0. By default the middle of the image.

    Returns
    -------
    down, across : ndarray of shape (rows, columns)
        The offsets, in pixels.
    """
    if np.shape(shape) not in ((), (1,), (2,)):
        raise ValueError(f"shape must be one number, or (rows, columns), not {shape!r}")
    rows, columns = (whole_number(n, "shape") for n in np.broadcast_to(shape, 2).tolist())
    if centre is None:
        centre = ((rows - 1) / 2, (columns - 1) / 2)
    row, column = vectors(finite_array(centre, "centre", 1), "centre", 2)
    if not (-0.5 <= row <= rows - 0.5 and -0.5 <= column <= columns - 0.5):
        raise ValueError(f"centre ({row:g}, {column:g}) is outside the {rows} x {columns} image")
    down, across = np.indices((rows, columns))
    return down - row, across - column


def square_channels(
    shape: Shape, *, centre: Centre = None, edges: Sequence[float] = OCTAVE_EDGES
) -> Floats:
    """Return round channels that each pass the frequencies between two neighbouring `edges`.

    They are built in space, as differences of Bessel discs, because a small image's DFT has no
    sample in the lowest band.

    Parameters
    ----------
    shape : int or (int, int)
        The side of a square image, or its rows and columns.
    centre : (float, float), optional
        The signal's row and column, counted from 0. By default the middle of the image.
    edges : sequence of float, optional
        Rising frequencies up to 0.5, in cycles per pixel. The default is six octaves from 1/128.

    Returns
    -------
    ndarray of shape (len(edges) - 1, rows, columns)
        The channels, from the lowest band to the highest.

    References
    ----------
    Li et al. (2017), IEEE Trans. Med. Imaging 36, 917-929, section III.
    """
    cutoffs = positive_array(edges, "edges", 1)
    if len(cutoffs) < 2 or (np.diff(cutoffs) <= 0).any() or cutoffs.max() > 0.5:
        raise ValueError(f"edges must be two or more rising frequencies up to 0.5, not {edges}")
    return profiles.round_bands(np.hypot(*pixel_offsets(shape, centre)), cutoffs)


def laguerre_gauss_channels(
    shape: Shape, *, width: float, count: int = 6, centre: Centre = None
) -> Floats:
    """Return exp(-pi r^2 / width^2) L_p(2 pi r^2 / width^2) for p = 0 .. count - 1.

    Here r is the distance from the centre and L_p is the Laguerre polynomial of order p.

    Parameters
    ----------
    shape : int or (int, int)
        The side of a square image, or its rows and columns.
    width : float
        In pixels. The first channel is a Gaussian whose SD is width / sqrt(2 pi).
    count : int, default 6
        The number of channels.
    centre : (float, float), optional
        The signal's row and column, counted from 0. By default the middle of the image.

    Returns
    -------
    ndarray of shape (count, rows, columns)
        The channels, in order of p.

    References
    ----------
    Gallas and Barrett (2003), Validating the use of channels to estimate the ideal linear
    observer, J. Opt. Soc. Am. A 20, 1725-1738.
    """
    radius = np.hypot(*pixel_offsets(shape, centre))
    width = float(positive_array(width, "width", 0))
    return profiles.laguerre_gauss(radius, width, whole_number(count, "count"))


def difference_of_gaussians_channels(
    shape: Shape,
    *,
    count: int = 10,
    base: float = DOG_BASE,
    spacing: float = DOG_SPACING,
    bandwidth: float = DOG_BANDWIDTH,
    centre: Centre = None,
) -> Floats:
    """Return channels with spectra exp(-f^2 / 2 (bandwidth s)^2) - exp(-f^2 / 2 s^2).

    Here s = base * spacing^j for j = 1 .. count. The defaults are the dense set of Abbey and
    Barrett (2001).

    Parameters
    ----------
    shape : int or (int, int)
        The side of a square image, or its rows and columns.
    count : int, default 10
        The number of channels. The last one's bandwidth * s may not exceed 0.5.
    base : float, default 0.005
        The frequency from which s grows, in cycles per pixel.
    spacing : float, default 1.4
        The ratio of each channel's s to that of the one before.
    bandwidth : float, default 1.67
        The ratio of the widths of a channel's two Gaussians.
    centre : (float, float), optional
        The signal's row and column, counted from 0. By default the middle of the image.

    Returns
    -------
    ndarray of shape (count, rows, columns)
        The channels in space, in order of j.

    References
    ----------
    Abbey and Barrett (2001), Human- and model-observer performance in ramp-spectrum noise,
    J. Opt. Soc. Am. A 18, 473-488.
    """
    positive_array([base, spacing, bandwidth], "base, spacing and bandwidth")
    down, across = pixel_offsets(shape, centre)
    sd = base * spacing ** np.arange(1, whole_number(count, "count") + 1)
    if bandwidth * sd.max() > 0.5:
        raise ValueError(f"channel {count} is too fine for the pixels; ask for fewer channels")
    offsets = down[:, :1], across[:1]
    return profiles.difference_of_gaussians(offsets, (1, 1), sd, bandwidth, max(down.shape))


def gabor_channels(
    shape: Shape,
    *,
    frequencies: Sequence[float] = GABOR_FREQUENCIES,
    orientations: int = 4,
    phases: Sequence[float] = (0.0,),
    centre: Centre = None,
) -> Floats:
    """Return cosine gratings under Gaussians, each one octave wide at half maximum.

    Parameters
    ----------
    shape : int or (int, int)
        The side of a square image, or its rows and columns.
    frequencies : sequence of float, default (3/64, 3/32, 3/16)
        The gratings' frequencies, in cycles per pixel.
    orientations : int, default 4
        The number of directions, evenly spread over 180 degrees. The first varies along a row.
    phases : sequence of float, default (0,)
        In radians. Add the phase pi / 2 for a lopsided signal.
    centre : (float, float), optional
        The signal's row and column, counted from 0. By default the middle of the image.

    Returns
    -------
    ndarray of shape (channels, rows, columns)
        A channel for each frequency, orientation and phase. The phase changes fastest.
    """
    down, across = pixel_offsets(shape, centre)
    return profiles.gabor(
        down,
        across,
        positive_array(frequencies, "frequencies", 1),
        whole_number(orientations, "orientations"),
        finite_array(phases, "phases", 1),
    )


def apply_channels(images: ArrayLike, channels: ArrayLike) -> Floats:
    """Reduce images to features: the dot product of each image with each channel.

    Parameters
    ----------
    images : array_like of shape (..., rows, columns)
        One image, or any stack of them.
    channels : array_like of shape (channels, rows, columns)
        A channel set of the images' size.

    Returns
    -------
    ndarray of shape (..., channels)
        The features.

    References
    ----------
    Barrett and Myers (2004), Foundations of Image Science, Wiley.

    Examples
    --------
    >>> import numpy as np
    >>> import mtobs_helpers as mt
    >>> images = np.random.default_rng(0).normal(size=(100, 32, 32))
    >>> channels = mt.laguerre_gauss_channels(32, width=8, count=4)
    >>> mt.apply_channels(images, channels).shape
    (100, 4)
    """
    images, channels = finite_array(images, "images"), finite_array(channels, "channels", 3)
    if images.shape[-2:] != channels.shape[1:]:
        raise ValueError(
            f"the images are {images.shape[-2:]} but the channels are {channels.shape[1:]}"
        )
    return np.tensordot(images, channels, axes=([-2, -1], [1, 2]))
