"""The formulas of the channel families, as functions of the offset from the signal's centre.

Lengths may be in any unit, with frequencies in cycles per that unit. Every function returns an
array whose first axis counts the channels. The arguments are not checked.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from ..validation import Floats


def round_bands(radius: Floats, edges: Floats) -> Floats:
    """Return the 2-D channels that pass the frequencies between neighbouring `edges`."""
    radius = np.maximum(radius, 1e-12)
    low_pass = [cutoff * special.j1(2 * np.pi * cutoff * radius) / radius for cutoff in edges]
    return np.diff(low_pass, axis=0)


def spherical_bands(radius: Floats, edges: Floats) -> Floats:
    """Return the 3-D channels that pass the frequencies between neighbouring `edges`."""
    radius = np.maximum(radius, 1e-12)
    low_pass = [
        2 * cutoff**2 * special.spherical_jn(1, 2 * np.pi * cutoff * radius) / radius
        for cutoff in edges
    ]
    return np.diff(low_pass, axis=0)


def laguerre_gauss(radius: Floats, width: float, count: int) -> Floats:
    """Return exp(-pi r^2 / width^2) L_p(2 pi r^2 / width^2) for p = 0 .. count - 1."""
    exponent = np.pi * (radius / width) ** 2
    gaussian = np.exp(-exponent)
    return np.array([gaussian * special.eval_laguerre(p, 2 * exponent) for p in range(count)])


def difference_of_gaussians(
    offsets: Sequence[Floats], pixel: Sequence[float], sds: Floats, bandwidth: float, side: int
) -> Floats:
    """Return the channels whose spectra are Gaussians `bandwidth` times as wide, less these."""
    wide, narrow = (_gaussian_spectra(offsets, pixel, k * sds, side) for k in (bandwidth, 1))
    return wide - narrow


def _gaussian_spectra(
    offsets: Sequence[Floats], pixel: Sequence[float], sds: Floats, side: int
) -> Floats:
    """Return the channels whose spectra are Gaussians with the given SDs.

    A Gaussian spectrum is a product over the axes. Each factor is integrated only up to its axis's
    Nyquist frequency, which keeps the finest channels from aliasing. `offsets` holds an array for
    each axis, shaped to broadcast against the others, and `side` is the image's longest side.
    """
    steps = 1024 + side
    product = np.ones(1)
    for offset, length in zip(offsets, pixel):
        frequency = (np.arange(steps) + 0.5) / (2 * steps * length)
        waves = np.cos(2 * np.pi * np.outer(frequency, offset)) / (steps * length)
        spectra = np.exp(-0.5 * (frequency / sds[:, None]) ** 2)
        product = product * (spectra @ waves).reshape(len(sds), *offset.shape)
    return product


def gabor(
    down: Floats, across: Floats, frequencies: Floats, orientations: int, phases: Floats
) -> Floats:
    """Return cosine gratings under Gaussians, each one octave wide at half maximum."""
    channels = []
    for frequency in frequencies:
        fwhm = 6 * np.log(2) / (np.pi * frequency)
        envelope = np.exp(-4 * np.log(2) * (down**2 + across**2) / fwhm**2)
        for angle in np.linspace(0, np.pi, orientations, endpoint=False):
            wave = 2 * np.pi * frequency * (across * np.cos(angle) + down * np.sin(angle))
            channels += [envelope * np.cos(wave + phase) for phase in phases]
    return np.array(channels)
