"""Run users' reconstruction methods on one anatomy, and turn their volumes into features."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias, cast

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from ..imaging.channels import apply_channels, square_channels
from ..validation import finite_array, require_type
from .acquisition import Acquisition, acquisitions
from .chain import ImagingChain, check_defect, rows_by_acquisition
from .grid import Floats32
from .population import Scan
from .slicing import window
from .user_code import PickledFunction, fingerprint

Reconstruction: TypeAlias = Callable[[Acquisition], ArrayLike]
#: How far another processor's rounding may move a pixel, in grey levels.
_ROUNDING = 0.003


@dataclass(frozen=True)
class Method:
    """A user's reconstruction, with its name and its fingerprint when the run began."""

    name: str
    function: Callable[[Acquisition], object]
    fingerprint: str

    def packed(self) -> "Method":
        """Return a copy that can be sent to another process."""
        try:
            return replace(self, function=PickledFunction(self.function))
        except Exception as error:  # an object may refuse to be pickled in any way it likes
            raise ValueError(
                f"method {self.name!r} cannot be sent to the workers ({error}); "
                "create that object inside the function, or run here with workers=1"
            ) from None


def checked_methods(methods: Mapping[str, Reconstruction]) -> list[Method]:
    """Check what a caller passed as `methods`, and take each function's fingerprint."""
    require_type(methods, Mapping, 'methods, as in {"mine": reconstruct},')
    for name, function in methods.items():
        if not isinstance(name, str) or not name.strip() or not name.isprintable():
            raise ValueError(f"a method's name must be a line of text, not {name!r}")
        if not callable(function):
            raise ValueError(
                f"method {name!r} must be a function of an acquisition, "
                f"not of type {type(function).__name__}"
            )
    return [Method(name, function, fingerprint(function)) for name, function in methods.items()]


def _relative_slices(chain: ImagingChain, volume: ArrayLike, defects: Sequence[int]) -> Floats32:
    """Return the slice through each defect, divided by the highest voxel in the left ventricle."""
    shape = chain.grid.shape[::-1]
    if np.shape(volume) != shape:
        found = "None" if volume is None else np.shape(volume)
        raise ValueError(f"expected the shape (z, y, x) = {shape}, but got {found}")
    box = finite_array(volume, "volume").T
    peak = chain.filters.heart_peak(box)
    if peak <= 0:
        raise ValueError("the volume has no positive voxel in the left ventricle")
    coefficients = chain.filters.dct((box / peak).astype(np.float32))
    return np.array([chain.slices[defect - 1].sample(coefficients) for defect in defects])


def short_axis_image(chain: ImagingChain, volume: ArrayLike, defect: int) -> NDArray[np.uint8]:
    """Make the image that the observer would see of a method's volume. No filter is applied.

    Parameters
    ----------
    chain : ImagingChain
        The anatomy.
    volume : array_like of shape (z, y, x)
        A reconstruction, in any unit.
    defect : int
        The defect type, from 1, through whose place the slice is cut.

    Returns
    -------
    ndarray of uint8, shape (crop, crop)
        255 is the highest value in the left ventricle.
    """
    check_defect(defect, chain.parameters)
    return window(_relative_slices(chain, volume, [defect])[0], 1.0)


def same_results(first: ArrayLike, second: ArrayLike, crop: int) -> bool:
    """Say whether two runs of a method differ by no more than a processor's rounding.

    Their `unrounded` features may differ by as much as `_ROUNDING` in every pixel could move them.
    """
    norms = np.abs(square_channels(crop)).sum(axis=(1, 2))
    return bool(np.all(np.abs(np.subtract(first, second)) <= _ROUNDING * norms))


def _apply(
    method: Method, acquisition: Acquisition, chain: ImagingChain, cuts: Sequence[Scan]
) -> Floats32:
    """Run a method once, and return the slices of all the images that are cut from this scan."""
    where = f"the {acquisition.isotope} {cuts[0]} of anatomy {chain.anatomy.number}"
    kept = "finished anatomies are kept"
    try:
        volume = method.function(replace(acquisition))  # a copy, with its own arrays and `rng`
    except Exception as error:
        locked = "read-only" in str(error) or "cannot assign to field" in str(error)
        advice = "an acquisition's arrays cannot be changed, so work on a .copy()"
        raise ValueError(
            f"method {method.name!r} failed on {where} with {type(error).__name__}: {error}; "
            f"{advice if locked else kept}"
        ) from error
    try:
        return _relative_slices(chain, cast(ArrayLike, volume), [cut.defect for cut in cuts])
    except (TypeError, ValueError, RuntimeError) as error:
        raise ValueError(
            f"method {method.name!r} returned no usable volume for {where}: {error}; {kept}"
        ) from None


def run_methods(
    chain: ImagingChain, isotope: str, scans: Sequence[Scan], methods: Sequence[Method]
) -> dict[str, xr.Dataset]:
    """Give every scan to every method, once even if several images are cut from it.

    Each method's dataset holds, along the dimension `scan`: the `images`, their `features`, the
    features of the slices while still `unrounded` and unclipped, and a `checksum` of the counts.
    """
    crop = chain.parameters.processing.crop
    rows = rows_by_acquisition(chain, scans)
    slices = {method.name: np.empty((len(scans), crop, crop), np.float32) for method in methods}
    checksums = np.empty(len(scans), np.int64)
    for shared, acquisition in zip(rows.values(), acquisitions(chain, isotope, list(rows))):
        checksums[shared] = zlib.crc32(acquisition.counts.data)
        cuts = [scans[row] for row in shared]
        for method in methods:
            slices[method.name][shared] = _apply(method, acquisition, chain, cuts)
    channels = square_channels(crop)
    results = {}
    for name, relative in slices.items():
        images = window(relative, 1.0)
        features = apply_channels(images, channels).astype(np.float32)
        unrounded = 255 * apply_channels(relative, channels).astype(np.float32)
        results[name] = xr.Dataset(
            {
                "images": (("scan", "row", "column"), images),
                "features": (("scan", "channel"), features),
                "unrounded": (("scan", "channel"), unrounded),
                "checksum": ("scan", checksums),
            }
        )
    return results
