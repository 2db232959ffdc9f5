"""A simulated study, and the ensembles that it holds."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from ..ensemble import Ensemble
from ..files import SOURCES
from ..validation import Floats, Mask, whole_number
from .migration import format_1_parameters
from .parameters import POPULATIONS, Parameters, check_isotope, check_population
from .storage import CHANNELS, IMAGE_AXES, STUDY_FILE, feature_name, methods_name, open_dataset

#: The file of each population's study that comes with the book.
SHIPPED = {
    "clinical": SOURCES / "data" / STUDY_FILE,
    "paper": SOURCES / "data" / "study-paper.nc",
}


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """The channel outputs of every image at every reconstruction setting.
    Get one from `load_study` or `simulate`.

    Attributes
    ----------
    dataset : xarray.Dataset
        A variable for each isotope and channel, such as `Tc_channel_1`, over anatomy, uptake,
        defect, truth, iteration and cutoff. Your own methods are in `Tc_methods` and `Tl_methods`.
    """

    dataset: xr.Dataset

    def __repr__(self) -> str:
        sizes = self.dataset.sizes
        methods = f", methods {self.methods}" if self.methods else ""
        return (
            f"Study({sizes['anatomy']} anatomies x {sizes['uptake']} uptake draws x "
            f"{sizes['defect']} defect types, seed {self.seed}{methods})"
        )

    @property
    def parameters(self) -> Parameters:
        """The parameters of the simulation."""
        recorded = self.dataset.attrs["parameters"]
        if self.dataset.attrs.get("format_version") == 1:  # opened with xarray, and so not upgraded
            return format_1_parameters(json.loads(recorded))
        return Parameters.model_validate_json(recorded)

    @property
    def population(self) -> str | None:
        """The population, "clinical" or "paper". None if the parameters are neither's."""
        names = {Parameters.for_population(name): name for name in POPULATIONS}
        return names.get(self.parameters)

    @property
    def seed(self) -> int:
        """The seed of the simulation."""
        return int(self.dataset.attrs["seed"])

    @property
    def cases(self) -> int:
        """The number of anatomies times the number of uptake draws."""
        return self.dataset.sizes["anatomy"] * self.dataset.sizes["uptake"]

    @property
    def methods(self) -> list[str]:
        """The names of the user's methods whose results it holds."""
        return self.dataset["name"].values.tolist() if "name" in self.dataset.coords else []

    def settings(self, isotope: str) -> list[tuple[int, float]]:
        """List the settings at which an isotope's images were kept.

        Parameters
        ----------
        isotope : {"Tc", "Tl"}
            The energy window.

        Returns
        -------
        list of (int, float)
            Every (iteration, cutoff).
        """
        parameters = self.parameters
        iterations = parameters.isotope(isotope).iterations
        return [(i, cutoff) for i in iterations for cutoff in parameters.processing.cutoffs]

    def subset(self, cases: int) -> "Study":
        """Keep about `cases` cases: the first uptake draws of as many anatomies as possible.

        Parameters
        ----------
        cases : int
            How many. Zero keeps them all.

        Returns
        -------
        spect.Study
            A study with equally many draws of each of its anatomies.
        """
        cases = cases or self.cases
        anatomies = min(whole_number(cases, "cases"), self.dataset.sizes["anatomy"])
        if cases > self.cases:
            raise ValueError(f"cases is {cases}, but the study has only {self.cases}")
        uptakes = round(cases / anatomies)
        return Study(self.dataset.isel(anatomy=slice(anatomies), uptake=slice(uptakes)))

    def simulated(self, isotope: str, method: str | None = None) -> Mask:
        """Say which anatomies have results. A run may have left some out.

        Parameters
        ----------
        isotope : {"Tc", "Tl"}
            The energy window.
        method : str, optional
            One of `methods`. By default, ask about the grid of iterations and cutoffs.

        Returns
        -------
        ndarray of bool, shape (anatomies,)
            True for those that have.
        """
        check_isotope(isotope)
        if method is not None and method not in self.methods:
            others = f"choose from {self.methods}" if self.methods else "give it to simulate first"
            raise ValueError(f"the study has no method {method!r}; {others}")
        name = feature_name(isotope, 1) if method is None else methods_name(isotope)
        if name not in self.dataset:
            return np.zeros(self.dataset.sizes["anatomy"], bool)
        values = self.dataset[name] if method is None else self.dataset[name].sel(name=method)
        first = values.isel({axis: 0 for axis in values.dims if axis != "anatomy"})
        return first.notnull().values

    def having(self, isotope: str, method: str | None = None) -> "Study":
        """Keep the anatomies that have some results, so that all else is compared on those alone.

        Parameters
        ----------
        isotope : {"Tc", "Tl"}
            The energy window.
        method : str, optional
            One of `methods`. By default, the grid of iterations and cutoffs.

        Returns
        -------
        spect.Study
            The anatomies for which `simulated` is true.
        """
        done = self.simulated(isotope, method)
        if not done.any():
            raise _unfinished(isotope, method, done)
        return Study(self.dataset.isel(anatomy=done))

    def features(
        self,
        isotope: str,
        iteration: int | None = None,
        cutoff: float | None = None,
        *,
        method: str | None = None,
    ) -> Floats:
        """Return the channel outputs of one setting, or of one of your methods.

        Parameters
        ----------
        isotope : {"Tc", "Tl"}
            The energy window.
        iteration : int, optional
            An OS-EM iteration that was kept.
        cutoff : float, optional
            A filter cutoff that was kept, in cycles per pixel.
        method : str, optional
            One of `methods`, in place of an iteration and a cutoff.

        Returns
        -------
        ndarray of shape (anatomies, uptakes, defects, 2, 6)
            The last two axes are the truth and the channel.
        """
        if method is not None and (iteration is not None or cutoff is not None):
            raise ValueError("a method does its own reconstruction; leave out iteration and cutoff")
        done = self.simulated(isotope, method)
        if not done.all():
            raise _unfinished(isotope, method, done)
        if method is not None:
            return self.dataset[methods_name(isotope)].sel(name=method).values.astype(float)
        if iteration is None or cutoff is None:
            raise ValueError("give an iteration and a cutoff, or method=NAME")
        index = self.parameters.setting_index(isotope, iteration, cutoff)
        setting = dict(zip((f"{isotope}_iteration", "cutoff"), index))
        channels = [self.dataset[feature_name(isotope, c)].isel(setting) for c in CHANNELS]
        return np.stack(channels, axis=-1, dtype=float)

    def labels(self) -> pd.DataFrame:
        """Describe the rows of `ensemble`.

        Returns
        -------
        pandas.DataFrame
            A row for each image: its case, anatomy, uptake, defect and truth, and the traits of its
            anatomy and defect, such as sex and location.
        """
        others = [axis for axis in self.dataset.dims if axis not in IMAGE_AXES]
        traits = self.dataset.coords.to_dataset().drop_dims(others, errors="ignore").reset_coords()
        table = traits.to_dataframe(IMAGE_AXES).reset_index()
        return table.assign(case=table.groupby(["anatomy", "uptake"]).ngroup())

    def ensemble(
        self,
        isotope: str,
        iteration: int | None = None,
        cutoff: float | None = None,
        *,
        method: str | None = None,
    ) -> Ensemble:
        """Return the images of one setting, or of one of your methods.

        Parameters
        ----------
        isotope : {"Tc", "Tl"}
            The energy window.
        iteration : int, optional
            An OS-EM iteration that was kept.
        cutoff : float, optional
            A filter cutoff that was kept, in cycles per pixel.
        method : str, optional
            One of `methods`, in place of an iteration and a cutoff.

        Returns
        -------
        Ensemble
            Its sub-ensembles are the defect types, from 1. A case is one uptake draw of one
            anatomy. All of a study's ensembles share their cases, so `sweep` pairs them.
        """
        features = self.features(isotope, iteration, cutoff, method=method)
        case, defect, truth = np.indices((self.cases, *features.shape[2:4])).reshape(3, -1)
        return Ensemble(features.reshape(len(case), -1), truth, subensemble=defect + 1, case=case)

    def ensembles(self, isotope: str) -> dict[tuple[int, float], Ensemble]:
        """Return the images of every setting, as `sweep` takes them.

        Parameters
        ----------
        isotope : {"Tc", "Tl"}
            The energy window.

        Returns
        -------
        dict of (int, float) to Ensemble
            The `ensemble` of each (iteration, cutoff).
        """
        return {setting: self.ensemble(isotope, *setting) for setting in self.settings(isotope)}


def _unfinished(isotope: str, method: str | None, done: Mask) -> ValueError:
    """Return the error for results that some anatomies lack."""
    what = "the grid of iterations and cutoffs" if method is None else f"method {method!r}"
    message = (
        f"{what} has {isotope} results for {done.sum()} of the study's {len(done)} anatomies; "
        "call simulate on the same folder to make the rest"
    )
    if done.any():
        message += f", or compare everything on study.having({isotope!r}, method={method!r})"
    return ValueError(message)


def load_study(path: str | Path | None = None, *, population: str = "clinical") -> Study:
    """Open a study that comes with the book, or your own run.

    Parameters
    ----------
    path : str or pathlib.Path, optional
        The folder that `mtobs simulate` wrote, or the `study.nc` in it. By default, the book's.
    population : {"clinical", "paper"}, default "clinical"
        Which of the book's two studies to open if there is no `path`. See
        `Parameters.for_population`.

    Returns
    -------
    spect.Study
        The study, read into memory.

    References
    ----------
    Li et al. (2017), Use of sub-ensembles and multi-template observers to evaluate detection task
    performance for data that are not multivariate normal, IEEE Trans. Med. Imaging 36, 917-929.

    Examples
    --------
    >>> from mtobs_helpers import spect
    >>> study = spect.load_study()
    >>> study
    Study(54 anatomies x 20 uptake draws x 6 defect types, seed 0)
    >>> study.subset(108).ensemble("Tc", iteration=5, cutoff=0.14).features.shape
    (1296, 6)
    """
    check_population(population)
    path = Path(path) if path else SHIPPED[population]
    file = path / STUDY_FILE if path.is_dir() else path
    if not file.is_file():
        raise ValueError(f"{file} does not exist; if a run was stopped, give its command again")
    with open_dataset(file) as dataset:
        return Study(dataset.load())
