"""A simulated study on disk: channel outputs as labelled arrays in netCDF."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..ensemble import Ensemble
from ..files import SOURCES, atomic_path
from ..validation import Floats, whole_number
from .parameters import ISOTOPES, Parameters

FORMAT_VERSION = 1
STUDY_FILE = "study.nc"
CHANNELS = range(1, 7)


def feature_name(isotope: str, channel: int) -> str:
    """Return the variable that holds one channel's outputs."""
    return f"{isotope}_channel_{channel}"


def open_dataset(path: Path) -> xr.Dataset:
    """Open a file that `mtobs simulate` wrote. Arrays are read when they are used."""
    try:
        dataset = xr.open_dataset(path, engine="h5netcdf", phony_dims="sort")
    except (OSError, ValueError) as error:
        raise ValueError(f"{path} is not a readable study: {error}") from None
    version = dataset.attrs.get("format_version")
    if version != FORMAT_VERSION:
        dataset.close()
        raise ValueError(
            f"{path} was not written by mtobs simulate"
            if version is None
            else f"{path} has format version {version}, and this mtobs reads {FORMAT_VERSION}; "
            "upgrade mtobs"
        )
    return dataset


def write_dataset(dataset: xr.Dataset, path: Path, *, pack: bool) -> None:
    """Write atomically. `pack` stores each channel as 16-bit integers that span its range."""
    encoding: dict[Any, dict[str, Any]] = {}
    for name, array in dataset.data_vars.items():
        encoding[name] = {"zlib": True, "shuffle": True, "complevel": 4}
        if pack:
            low, high = float(array.min()), float(array.max())
            encoding[name] |= {
                "dtype": "int16",
                "scale_factor": (high - low) / 65_532 or 1.0,
                "add_offset": (high + low) / 2,
                "_FillValue": -32_768,
            }
    with atomic_path(path) as scratch:
        dataset.to_netcdf(scratch, engine="h5netcdf", encoding=encoding)


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """The channel outputs of every image at every reconstruction setting."""

    dataset: xr.Dataset

    def __repr__(self) -> str:
        sizes = self.dataset.sizes
        return (
            f"Study({sizes['anatomy']} anatomies x {sizes['uptake']} uptake draws x "
            f"{sizes['defect']} defect types, seed {self.seed})"
        )

    @property
    def parameters(self) -> Parameters:
        """The parameters of the simulation."""
        return Parameters.model_validate_json(self.dataset.attrs["parameters"])

    @property
    def seed(self) -> int:
        """The seed of the simulation."""
        return int(self.dataset.attrs["seed"])

    @property
    def cases(self) -> int:
        """The number of anatomies times the number of uptake draws."""
        return self.dataset.sizes["anatomy"] * self.dataset.sizes["uptake"]

    def settings(self, isotope: str) -> list[tuple[int, float]]:
        """Return every (iteration, cutoff) at which this isotope's images were kept."""
        parameters = self.parameters
        iterations = parameters.isotope(isotope).iterations
        return [(i, cutoff) for i in iterations for cutoff in parameters.processing.cutoffs]

    def subset(self, cases: int) -> "Study":
        """Keep about `cases` cases: the first uptake draws of as many anatomies as possible.

        Zero keeps them all.
        """
        cases = cases or self.cases
        anatomies = min(whole_number(cases, "cases"), self.dataset.sizes["anatomy"])
        if cases > self.cases:
            raise ValueError(f"cases is {cases}, but the study has only {self.cases}")
        uptakes = round(cases / anatomies)
        return Study(self.dataset.isel(anatomy=slice(anatomies), uptake=slice(uptakes)))

    def features(self, isotope: str, iteration: int, cutoff: float) -> Floats:
        """Return an array of shape (anatomy, uptake, defect, truth, channel)."""
        index = self.parameters.setting_index(isotope, iteration, cutoff)
        setting = dict(zip((f"{isotope}_iteration", "cutoff"), index))
        channels = [self.dataset[feature_name(isotope, c)].isel(setting) for c in CHANNELS]
        return np.stack(channels, axis=-1, dtype=float)

    def labels(self) -> pd.DataFrame:
        """Describe the rows of `ensemble`: case, anatomy, defect, location, sex and so on."""
        images = self.dataset[feature_name(ISOTOPES[0], 1)][..., 0, 0].reset_coords()
        table = images.to_dataframe(["anatomy", "uptake", "defect", "truth"]).reset_index()
        table = table.drop(columns=[feature_name(ISOTOPES[0], 1), "Tc_iteration", "cutoff"])
        return table.assign(case=table.groupby(["anatomy", "uptake"]).ngroup())

    def ensemble(self, isotope: str, iteration: int, cutoff: float) -> Ensemble:
        """Return one setting. Sub-ensembles are defect types; a case is anatomy x uptake draw."""
        features = self.features(isotope, iteration, cutoff)
        case, defect, truth = np.indices((self.cases, *features.shape[2:4])).reshape(3, -1)
        return Ensemble(features.reshape(len(case), -1), truth, defect + 1, case)

    def ensembles(self, isotope: str) -> dict[tuple[int, float], Ensemble]:
        """Return the ensemble of every setting, by (iteration, cutoff)."""
        return {setting: self.ensemble(isotope, *setting) for setting in self.settings(isotope)}


def load_study(path: str | Path | None = None) -> Study:
    """Open the study that comes with the book, or the folder or file of your own run."""
    path = Path(path) if path else SOURCES / "data"
    file = path / STUDY_FILE if path.is_dir() else path
    if not file.is_file():
        raise ValueError(f"{file} does not exist; if a run was stopped, give its command again")
    with open_dataset(file) as dataset:
        return Study(dataset.load())
