"""One anatomy's share of a run: what a worker is asked for, and what it sends back."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np
import xarray as xr
from threadpoolctl import threadpool_limits

from ..imaging.channels import apply_channels, square_channels
from .chain import ImagingChain
from .methods import Method, run_methods
from .parameters import Parameters
from .population import Anatomy, Scan
from .sections import ISOTOPES
from .storage import CHANNELS, FORMAT_VERSION, IMAGE_AXES, feature_name


@dataclass(frozen=True)
class Run:
    """Everything that decides what an anatomy's file holds."""

    parameters: Parameters
    seed: int
    uptakes: int
    keep_images: bool

    @property
    def shape(self) -> tuple[int, int, int, int]:
        """The sizes of `IMAGE_AXES` in one anatomy's file."""
        return 1, self.uptakes, len(self.parameters.defects), 2

    @property
    def scans(self) -> list[Scan]:
        """An anatomy's scans, in the order of `shape`."""
        indices = np.ndindex(self.shape)
        return [Scan(uptake, defect + 1, truth) for _, uptake, defect, truth in indices]

    def empty_dataset(self, anatomy: Anatomy) -> xr.Dataset:
        """Return the coordinates and attributes of one of an anatomy's files."""
        attributes = {
            "title": "Simulated dual-isotope myocardial perfusion SPECT: channel outputs",
            "format_version": FORMAT_VERSION,
            "seed": self.seed,
            "parameters": self.parameters.model_dump_json(),
        }
        return xr.Dataset(coords=_coordinates(anatomy, self), attrs=attributes)


def _coordinates(anatomy: Anatomy, run: Run) -> dict[str, object]:
    """Return the labels of one anatomy's dataset."""
    parameters, traits = run.parameters, asdict(anatomy)
    defects = [defect.model_dump() for defect in parameters.defects]
    return {
        "anatomy": [traits.pop("number")],
        "uptake": np.arange(run.uptakes),
        "defect": np.arange(len(defects)) + 1,
        "truth": [0, 1],
        "cutoff": ("cutoff", list(parameters.processing.cutoffs), {"units": "cycles per pixel"}),
        **{f"{name}_iteration": list(parameters.isotope(name).iterations) for name in ISOTOPES},
        **{name: ("anatomy", [value]) for name, value in traits.items()},
        **{name: ("defect", [defect[name] for defect in defects]) for name in defects[0]},
    }


@dataclass(frozen=True)
class Task:
    """The work that is wanted on one anatomy.

    `grid` names the isotopes to reconstruct at every setting, and `methods` the user's methods for
    each isotope. If `scans` is set, the methods get only the first so many scans.
    """

    anatomy: Anatomy
    run: Run
    grid: Sequence[str]
    methods: Mapping[str, Sequence[Method]]
    scans: int | None = None


@dataclass(frozen=True)
class TaskResult:
    """One anatomy's results: on the grid of settings, and under each (method, isotope)."""

    anatomy: Anatomy
    grid: xr.Dataset
    methods: dict[tuple[str, str], xr.Dataset]


def simulate_anatomy(task: Task) -> TaskResult:
    """Make the channel outputs, and if wanted the images, that a task asks for."""
    run = task.run
    methods, grid = {}, xr.Dataset()
    with threadpool_limits(1):
        chain = ImagingChain(task.anatomy, run.parameters, run.seed)
        for isotope, wanted in task.methods.items():  # first, so that a faulty one stops us early
            results = run_methods(chain, isotope, run.scans[: task.scans], wanted)
            for name, result in results.items():
                methods[name, isotope] = result if run.keep_images else result.drop_vars("images")
        for isotope in task.grid:
            grid.update(_grid_variables(chain, isotope, run))
    return TaskResult(task.anatomy, grid, methods)


def _grid_variables(chain: ImagingChain, isotope: str, run: Run) -> dict[str, xr.Variable]:
    """Simulate one isotope's scans, and return their features at every setting."""
    channels = square_channels(run.parameters.processing.crop)
    dims = (*IMAGE_AXES, f"{isotope}_iteration", "cutoff")
    images = chain.images(isotope, run.scans)
    features = np.array([apply_channels(scan, channels) for scan in images], np.float32)
    variables = {}
    for channel, values in zip(CHANNELS, np.moveaxis(features, -1, 0)):
        values = values.reshape(run.shape + values.shape[1:])
        variables[feature_name(isotope, channel)] = xr.Variable(dims, values)
    if run.keep_images:
        kept = images.reshape(run.shape + images.shape[1:])
        variables[f"{isotope}_images"] = xr.Variable((*dims, "row", "column"), kept)
    return variables
