"""Channels: a few fixed images whose dot products with an image are its features.

A channel set has shape (channels, rows, columns). A centre is (row, column), counted from the
middle of the first pixel, and may fall between pixels. It defaults to the middle of the image,
((rows - 1) / 2, (columns - 1) / 2). Frequencies are in cycles per pixel.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ..validation import Floats, finite_array, positive_array, whole_number

Shape: TypeAlias = int | tuple[int, int]
Centre: TypeAlias = tuple[float, float] | None

#: Band edges of the six channels of Li et al. (2017).
OCTAVE_EDGES = tuple(2.0**-k for k in range(7, 0, -1))


def pixel_offsets(shape: Shape, centre: Centre = None) -> tuple[Floats, Floats]:
    """Return each pixel's row and column offset from the centre."""
    rows, columns = (whole_number(n, "shape") for n in np.broadcast_to(shape, 2).tolist())
    middle = ((rows - 1) / 2, (columns - 1) / 2)
    row, column = middle if centre is None else finite_array(centre, "centre", 1)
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
    """
    cutoff = positive_array(edges, "edges", 1)[:, None, None]
    if len(cutoff) < 2 or (np.diff(cutoff, axis=0) <= 0).any() or cutoff.max() > 0.5:
        raise ValueError(f"edges must be two or more rising frequencies up to 0.5, not {edges}")
    radius = np.maximum(np.hypot(*pixel_offsets(shape, centre)), 1e-12)
    return np.diff(cutoff * special.j1(2 * np.pi * cutoff * radius) / radius, axis=0)


def laguerre_gauss_channels(
    shape: Shape, *, width: float, count: int = 6, centre: Centre = None
) -> Floats:
    """Return exp(-pi r^2 / width^2) L_p(2 pi r^2 / width^2) for p = 0 .. count - 1."""
    radius = np.hypot(*pixel_offsets(shape, centre)) / positive_array(width, "width", 0)
    order = np.arange(whole_number(count, "count"))[:, None, None]
    return np.exp(-np.pi * radius**2) * special.eval_laguerre(order, 2 * np.pi * radius**2)


def difference_of_gaussians_channels(
    shape: Shape,
    *,
    count: int = 10,
    base: float = 0.005,
    spacing: float = 1.4,
    bandwidth: float = 1.67,
    centre: Centre = None,
) -> Floats:
    """Return channels with spectra exp(-f^2 / 2 (bandwidth s)^2) - exp(-f^2 / 2 s^2).

    Here s = base * spacing^j for j = 1 .. count. The defaults are the dense set of Abbey and
    Barrett (2001).
    """
    positive_array([base, spacing, bandwidth], "base, spacing and bandwidth")
    down, across = pixel_offsets(shape, centre)
    sd = base * spacing ** np.arange(1, whole_number(count, "count") + 1)
    if bandwidth * sd.max() > 0.5:
        raise ValueError(f"channel {count} is too fine for the pixels; ask for fewer channels")
    # A Gaussian spectrum is separable. Integrating it only up to the Nyquist frequency keeps the
    # finest channels from aliasing.
    steps = 1024 + max(down.shape)
    frequency = (np.arange(steps) + 0.5) / (2 * steps)
    waves = [np.cos(2 * np.pi * np.outer(frequency, x)) / steps for x in (down[:, 0], across[0])]

    def gaussians(s: Floats) -> Floats:
        spectra = np.exp(-0.5 * (frequency / s[:, None]) ** 2)
        return np.einsum("kr,kc->krc", spectra @ waves[0], spectra @ waves[1])

    return gaussians(bandwidth * sd) - gaussians(sd)


def gabor_channels(
    shape: Shape,
    *,
    frequencies: Sequence[float] = (3 / 64, 3 / 32, 3 / 16),
    orientations: int = 4,
    phases: Sequence[float] = (0.0,),
    centre: Centre = None,
) -> Floats:
    """Return cosine gratings under Gaussians, each one octave wide at half maximum.

    The order is frequency, orientation, phase. Add the phase pi / 2 for a lopsided signal.
    """
    down, across = pixel_offsets(shape, centre)
    angles = np.linspace(0, np.pi, whole_number(orientations, "orientations"), endpoint=False)
    channels = []
    for frequency in positive_array(frequencies, "frequencies", 1):
        fwhm = 6 * np.log(2) / (np.pi * frequency)
        envelope = np.exp(-4 * np.log(2) * (down**2 + across**2) / fwhm**2)
        for angle in angles:
            wave = 2 * np.pi * frequency * (across * np.cos(angle) + down * np.sin(angle))
            channels += [envelope * np.cos(wave + phase) for phase in phases]
    return np.array(channels)


def apply_channels(images: ArrayLike, channels: ArrayLike) -> Floats:
    """Reduce images of shape (..., rows, columns) to features of shape (..., channels)."""
    images, channels = finite_array(images, "images"), finite_array(channels, "channels", 3)
    if images.shape[-2:] != channels.shape[1:]:
        raise ValueError(
            f"the images are {images.shape[-2:]} but the channels are {channels.shape[1:]}"
        )
    return np.tensordot(images, channels, axes=([-2, -1], [1, 2]))
