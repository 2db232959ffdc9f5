"""Put lesions into backgrounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import ceil, log2

import numpy as np
import scipy
from numpy.typing import ArrayLike
from scipy import special

from ..progress import showing
from ..validation import Floats, Seed, finite_array, positive_array, real_array
from .image import Image
from .regions import Region, overlap
from .signals import Disc, SignalImage, middle_of

#: A Gaussian blur is followed out to this many SDs.
_REACH = 5
#: The fine grid of a round lesion, for 2 and 3 axes: its cells to a pixel, and at most across.
_FINE_GRID = {2: (8, 1024), 3: (3, 128)}


@showing(None)
def insert_lesions(
    images: ArrayLike,
    centre: ArrayLike,
    size: ArrayLike | None = None,
    contrast: ArrayLike = 1.0,
    *,
    shape: str | ArrayLike = "disc",
    exponent: ArrayLike = 1.5,
    blur: ArrayLike = 0.0,
    psf: ArrayLike | None = None,
    units: str = "pixels",
    pixel_size: ArrayLike | None = None,
    relative: bool = False,
    counts: bool = False,
    rng: Seed = 0,
) -> np.ndarray:
    """Return a copy of some images with a lesion in each.

    Insert the lesion before any nonlinear step, and never after a denoiser. A background with and
    without its lesion is one `case`. `centre`, `size`, `contrast`, `shape`, `exponent` and `blur`
    take one value for all images, or one for each.

    Parameters
    ----------
    images : array_like of shape (images, rows, columns) or (volumes, slices, rows, columns)
        The backgrounds, or a single one.
    centre : array_like of shape (2,) or (images, 2)
        The row and column in pixels from 0, or in volumes the slice, row and column. Fractions are
        allowed. What lies past the image's edge is cut off.
    size : float or array_like
        The diameter. A `shape` that is an array has its own.
    contrast : float or array_like, default 1
        The height before any blur, in the images' unit. A contrast of 0 leaves an image as it is.
    shape : {"disc", "smooth"} or array_like, default "disc"
        A uniform disc or ball; the profile (1 - r² / R²) ** `exponent`; or an array on the images'
        grid, which `contrast` multiplies and whose middle cubic splines move to the centre.
    exponent : float or array_like, default 1.5
        That of a smooth lesion.
    blur : float or array_like, default 0
        The SD of the system's Gaussian blur, which is its FWHM over 2.355. One SD for each axis has
        the shape of `centre`. Each pixel gets the mean of the blurred lesion over its area.
    psf : array_like, optional
        A measured point spread function with odd sides, on the images' grid, as a further blur.
    units : {"pixels", "mm"}, default "pixels"
        The unit of `size` and `blur`.
    pixel_size : float or sequence of float, optional
        In mm: one length, or one for each axis. By default that which an `Image` states; without
        either, voxels are cubes.
    relative : bool, default False
        Take `contrast` as a share of the background, so that -0.25 removes a quarter. The values
        have to start from a true zero: add 1000 to Hounsfield units first.
    counts : bool, default False
        Keep Poisson counts Poisson. A hot lesion adds new counts, with `contrast` as their mean. A
        cold one must be `relative`, and removes each count with that probability.
    rng : int or numpy.random.Generator, default 0
        Draws those counts.

    Returns
    -------
    numpy.ndarray
        Of the same shape, in single precision if the images are, and otherwise in double. Do not
        round it to whole numbers, which erases a faint lesion.

    Examples
    --------
    A disc of radius 4 and contrast -10 takes away 10 times its area, wherever it lies.

    >>> import numpy as np
    >>> import mtobs_helpers as mt
    >>> flat = np.zeros((2, 32, 32), np.int16)
    >>> x = mt.insert_lesions(flat, [(16, 16), (12.3, 18.5)], size=8, contrast=-10, blur=1.0)
    >>> (x.sum(axis=(1, 2)) / (np.pi * 4**2)).round(2).tolist()
    [-10.0, -10.0]
    """
    backgrounds, centres = real_array(images, "images"), finite_array(centre, "centre")
    result = backgrounds.astype(np.float32 if backgrounds.dtype == np.float32 else float, order="C")
    stack = _as_stack(result, centres)
    count, axes = len(stack), stack.ndim - 1
    centres = _for_each(centres, "centre", count, (axes,))
    contrasts = _for_each(contrast, "contrast", count)
    _check_centres(centres, stack.shape[1:])
    _check_contrasts(contrasts, stack, relative=relative, counts=counts)
    step = _step(units, _stated_size(images) if pixel_size is None else pixel_size, axes)
    blurs = _blurs(blur, count, axes) / step
    profiles = _profiles(shape, size, exponent, count, step)
    _check_extent(profiles, blurs, stack.shape[1:])
    kernel, generator = _kernel(psf, axes), np.random.default_rng(rng)

    @lru_cache(maxsize=256)
    def draw(profile: _Round | _Given, offset: tuple, sd: tuple) -> Floats:
        patch = profile.pixels(offset, sd)
        return patch if kernel is None else _convolved(patch, kernel)

    nearest = np.round(centres).astype(int)
    for k in np.flatnonzero(contrasts):
        patch = draw(profiles[k], tuple(centres[k] - nearest[k]), tuple(blurs[k]))
        corner = nearest[k] - np.array(patch.shape) // 2
        where, inside = overlap(stack.shape[1:], patch.shape, corner.tolist())
        pixels, lesion = stack[k][where], contrasts[k] * patch[inside]
        if not counts:
            pixels += lesion * pixels if relative else lesion
        elif relative:
            pixels -= generator.binomial(pixels.astype(int), np.clip(-lesion, 0, 1))
        else:
            pixels += generator.poisson(np.maximum(lesion, 0))
    return result


@dataclass(frozen=True)
class _Round:
    """A lesion (1 - r² / R²) ** exponent, with its diameter in pixels along each axis."""

    extent: tuple[float, ...]
    exponent: float

    def pixels(self, offset: tuple, blur: tuple) -> Floats:
        """Return a patch with odd sides, whose middle pixel is `offset` short of the centre."""
        axes = len(self.extent)
        per_pixel, most = _FINE_GRID[axes]
        cells = min(max(2 ** ceil(log2(per_pixel * max(self.extent))), 32), most)
        patch = _fine_profile(cells, axes, self.exponent)
        for diameter, shift, sd in zip(self.extent, offset, blur):
            half = ceil(diameter / 2 + _REACH * sd)
            cell_edges = shift + diameter * (np.arange(cells + 1) / cells - 0.5)
            weights = _shares(cell_edges, np.arange(-half - 0.5, half + 1), sd)
            patch = np.tensordot(patch, weights, (0, 0))
        return patch


@dataclass(frozen=True)
class _Given:
    """A lesion that is given pixel by pixel."""

    signal: SignalImage
    extent: tuple[int, ...]

    def pixels(self, offset: tuple, blur: tuple) -> Floats:
        """Return the same kind of patch as `_Round.pixels`."""
        # Splines ring for a few pixels beyond a sharp edge.
        halves = [side // 2 + 6 + ceil(_REACH * sd) for side, sd in zip(self.extent, blur)]
        sides = [2 * half + 1 for half in halves]
        region = Region((1, *sides)[-3:], (0, *np.add(halves, offset))[-3:])  # type: ignore[arg-type]
        patch = self.signal.over(region, range(sides[-2])).reshape(sides)
        if not any(blur):
            return patch
        return np.fft.ifftn(scipy.ndimage.fourier_gaussian(np.fft.fftn(patch), blur)).real


@lru_cache(maxsize=8)
def _fine_profile(cells: int, axes: int, exponent: float) -> Floats:
    """Draw a round lesion that fills a square or a cube, by mirroring one corner of it."""
    half, in_depth = cells // 2, axes == 3
    corner = Region(
        (half if in_depth else 1, half, half), (-0.5 * in_depth, -0.5, -0.5), size=cells
    )
    if exponent == 0:
        values = Disc().over(corner, range(half))
    else:
        values = np.maximum(1 - (corner.radii(range(half)) / half) ** 2, 0) ** exponent
    return np.pad(values.squeeze(), (half, 0), "symmetric")


def _shares(cell_edges: Floats, pixel_edges: Floats, sd: float) -> Floats:
    """Return the length of each cell that a Gaussian blur puts in each pixel, (cells, pixels).

    That is a second difference of the Gaussian's second integral, which is a ramp if sd is 0.
    """
    gap = pixel_edges - cell_edges[:, None]
    ramp = np.maximum(gap, 0)
    if sd > 0:
        z = np.abs(gap) / sd
        ramp += sd * (np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) - z * special.ndtr(-z))
    return np.maximum(-np.diff(np.diff(ramp, axis=0)), 0)


def _convolved(patch: Floats, kernel: Floats) -> Floats:
    """Convolve a patch with a kernel, and keep all that spreads beyond it."""
    sides, axes = [a + b - 1 for a, b in zip(patch.shape, kernel.shape)], range(patch.ndim)
    spectrum = np.multiply(np.fft.rfftn(patch, sides, axes), np.fft.rfftn(kernel, sides, axes))
    return np.fft.irfftn(spectrum, sides, axes)


def _as_stack(images: np.ndarray, centres: Floats) -> np.ndarray:
    """View the images with one axis that counts them, and one for each coordinate of a centre."""
    axes = centres.shape[-1] if centres.ndim else 0
    if axes not in (2, 3) or images.ndim < axes or set(images.shape[1:-axes]) - {1}:
        raise ValueError(
            f"images of shape {images.shape} do not suit a centre of shape {centres.shape}; give "
            "(images, rows, columns) with (row, column), or (volumes, slices, rows, columns) with "
            "(slice, row, column)"
        )
    if not images.size:
        raise ValueError(f"images has shape {images.shape}, and holds no pixels")
    return images.reshape(-1, *images.shape[-axes:])


def _for_each(value: ArrayLike, name: str, count: int, shape: tuple[int, ...] = ()) -> Floats:
    """Return one value of this shape for each image."""
    array = finite_array(value, name)
    if array.shape not in (shape, (count, *shape)):
        raise ValueError(
            f"{name} has shape {array.shape}; give one for all, or one for each of the {count}"
        )
    return np.broadcast_to(array, (count, *shape))


def _stated_size(images: object) -> tuple | None:
    """Return the pixel size, if the images all state the same one in full."""
    listed = images if isinstance(images, list | tuple) else [images]
    stated = {each.spacing if isinstance(each, Image) else None for each in listed}
    spacing = stated.pop()
    return None if stated or spacing is None or None in spacing else spacing


def _step(units: str, pixel_size: ArrayLike | None, axes: int) -> Floats:
    """Return a pixel's length along each axis. The unit "pixels" is the distance between rows."""
    if units not in ("pixels", "mm"):
        raise ValueError(f"units must be 'pixels' or 'mm', not {units!r}")
    if units == "mm" and pixel_size is None:
        raise ValueError("lengths in 'mm' need a pixel_size, unless all images state the same one")
    step = positive_array(1 if pixel_size is None else pixel_size, "pixel_size")
    if step.shape not in ((), (axes,)):
        raise ValueError(f"pixel_size needs one length or {axes}, but has shape {step.shape}")
    step = np.broadcast_to(step, axes)
    return step if units == "mm" else np.array([step[0] / step[-2], 1, 1])[-axes:]


def _blurs(blur: ArrayLike, count: int, axes: int) -> Floats:
    """Return the blur's SD for each image and axis."""
    sds = finite_array(blur, "blur")
    if (sds < 0).any():
        raise ValueError(f"blur is an SD, and cannot be {sds.min():g}")
    if sds.shape == (axes,) == (count,) and np.ptp(sds):
        raise ValueError(
            f"blur could be for each image or for each axis; give it the shape ({count}, {axes})"
        )
    if sds.ndim == 2 or sds.shape == (axes,):
        return _for_each(sds, "blur", count, (axes,))
    return _for_each(sds, "blur", count)[:, None] * np.ones(axes)


def _profiles(
    shape: str | ArrayLike, size: ArrayLike | None, exponent: ArrayLike, count: int, step: Floats
) -> list[_Round] | list[_Given]:
    """Return each image's lesion, before it is placed and blurred."""
    shapes = np.asarray(shape)
    if shapes.dtype.kind not in "UO":
        if size is not None:
            raise ValueError("a shape that is an array has its own size; leave size out")
        return _given_profiles(finite_array(shape, "shape"), count, len(step))
    if not np.isin(shapes, ("disc", "smooth")).all():
        raise ValueError(f"shape must be 'disc', 'smooth' or an array, not {shape!r}")
    if size is None:
        raise ValueError("give the lesion's diameter as size, or the lesion itself as shape")
    sizes = _for_each(positive_array(size, "size"), "size", count)
    exponents = _for_each(positive_array(exponent, "exponent"), "exponent", count)
    exponents = exponents * _for_each(shapes == "smooth", "shape", count)
    return list(map(_Round, map(tuple, (sizes[:, None] / step).tolist()), exponents.tolist()))


def _given_profiles(shapes: Floats, count: int, axes: int) -> list[_Given]:
    """Return each image's lesion, from one array or from one for each."""
    if shapes.shape[:-axes] not in ((), (count,)) or shapes.ndim < axes or not shapes.any():
        raise ValueError(
            f"shape has shape {shapes.shape}; give an array with {axes} axes that is not blank, or "
            f"one for each of the {count} images"
        )
    volumes = shapes.reshape(-1, *(1, *shapes.shape[-axes:])[-3:])
    signals = [SignalImage(each, middle_of(each), None, "shape") for each in volumes]
    return [_Given(signal, shapes.shape[-axes:]) for signal in signals] * (count // len(signals))


def _kernel(psf: ArrayLike | None, axes: int) -> Floats | None:
    """Return a point spread function that sums to 1, if there is one."""
    if psf is None:
        return None
    kernel = finite_array(psf, "psf", axes)
    if not all(side % 2 for side in kernel.shape) or kernel.sum() <= 0:
        raise ValueError("psf needs odd sides, so that it has a middle pixel, and a positive sum")
    return kernel / kernel.sum()


def _check_centres(centres: Floats, shape: tuple[int, ...]) -> None:
    """Refuse a centre that is outside its image."""
    outside = ((centres < -0.5) | (centres > np.array(shape) - 0.5)).any(axis=1)
    if outside.any():
        raise ValueError(
            f"the centre {centres[outside.argmax()].tolist()} of image {outside.argmax()} is "
            f"outside its shape {shape}; count it in pixels from 0"
        )


def _check_extent(profiles: Sequence[_Round | _Given], blurs: Floats, shape: tuple) -> None:
    """Refuse a lesion or a blur that is wider than the images, as from a mistake of units."""
    widest = max(*(max(each.extent) for each in set(profiles)), _REACH * blurs.max())
    if widest > max(shape):
        raise ValueError(
            f"a lesion or its blur spans {widest:.4g} pixels, but the images have the shape "
            f"{shape}; check size, blur and their units"
        )


def _check_contrasts(contrasts: Floats, stack: np.ndarray, *, relative: bool, counts: bool) -> None:
    """Refuse lesions that cannot be made in the way that was asked for."""
    if relative and contrasts.min() < -1:
        raise ValueError("a relative contrast is a share of the background, and at least -1")
    if counts and (contrasts.max() > 0 if relative else contrasts.min() < 0):
        raise ValueError(
            "with counts, give a hot lesion its mean added counts as contrast, and a cold one the "
            "share that it loses, such as contrast=-0.25 with relative=True"
        )
    if counts and any((image < 0).any() or (image - np.floor(image)).any() for image in stack):
        raise ValueError("counts needs images of whole, non-negative counts, such as projections")
