"""A simulated study on disk: channel outputs as labelled arrays in netCDF."""

from collections.abc import Hashable
from pathlib import Path

import xarray as xr

from ..files import atomic_path
from .migration import upgrade

FORMAT_VERSION = 2
STUDY_FILE = "study.nc"
CHANNELS = range(1, 7)
#: The axes that tell one image from another.
IMAGE_AXES = ("anatomy", "uptake", "defect", "truth")


def feature_name(isotope: str, channel: int) -> str:
    """Return the variable that holds one channel's outputs."""
    return f"{isotope}_channel_{channel}"


def methods_name(isotope: str) -> str:
    """Return the variable that holds the channel outputs of the user's methods."""
    return f"{isotope}_methods"


def open_dataset(path: Path) -> xr.Dataset:
    """Open a file that `mtobs simulate` wrote, lazily and in today's format. Close it after use."""
    try:
        dataset = xr.open_dataset(path, engine="h5netcdf", phony_dims="sort")
    except (OSError, ValueError) as error:
        raise ValueError(f"{path} is not a readable study: {error}") from None
    version = dataset.attrs.get("format_version")
    if version == 1:
        upgrade(dataset)
    elif version != FORMAT_VERSION:
        dataset.close()
        if version is None:
            raise ValueError(f"{path} was not written by mtobs simulate")
        raise ValueError(
            f"{path} has format version {version}, and this mtobs reads up to {FORMAT_VERSION}; "
            "upgrade mtobs"
        )
    return dataset


def write_dataset(dataset: xr.Dataset, path: Path, *, pack: bool) -> None:
    """Write a netCDF file atomically.

    With `pack`, each variable of the grid of settings is stored as 16-bit integers over its range.
    """
    encoding: dict[Hashable, dict[str, object]] = {}
    for name, array in dataset.data_vars.items():
        encoding[name] = {"zlib": True, "shuffle": True, "complevel": 4}
        if pack and "cutoff" in array.dims:
            low, high = float(array.min()), float(array.max())
            encoding[name] |= {
                "dtype": "int16",
                "scale_factor": (high - low) / 65_532 or 1.0,
                "add_offset": (high + low) / 2,
                "_FillValue": -32_768,
            }
    with atomic_path(path) as scratch:
        dataset.to_netcdf(scratch, engine="h5netcdf", encoding=encoding)
