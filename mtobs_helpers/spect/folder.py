"""A run's folder: a file for each finished piece of work, and the study gathered from them."""

import hashlib
import json
import logging
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from ..files import atomic_path, make_writable_folder
from .methods import Method
from .migration import format_1_parameters, with_format_1_defaults
from .population import Anatomy
from .sections import ISOTOPES
from .storage import (
    CHANNELS,
    FORMAT_VERSION,
    IMAGE_AXES,
    STUDY_FILE,
    feature_name,
    methods_name,
    open_dataset,
    write_dataset,
)
from .study import Study
from .tasks import Run


class Piece(NamedTuple):
    """The results of one anatomy and isotope, by one method or, for None, on the grid."""

    anatomy: int
    isotope: str
    method: str | None


def _flattened(values: Mapping[str, object], prefix: str = "") -> dict[str, object]:
    """Turn nested sections into one, with dotted names."""
    flat: dict[str, object] = {}
    for name, value in values.items():
        if isinstance(value, dict):
            flat |= _flattened(value, f"{prefix}{name}.")
        else:
            flat[prefix + name] = value
    return flat


def _recorded_run(record: Path) -> dict[str, Any]:
    """Read a folder's record of its run."""
    try:
        recorded = json.loads(record.read_text(encoding="utf-8"))
    except ValueError:
        recorded = None
    if not isinstance(recorded, dict) or "format_version" not in recorded:
        raise ValueError(f"{record} was not written by mtobs simulate; choose another folder")
    return recorded


def _record(run: Run) -> dict[str, Any]:
    """Return what a folder records of a run."""
    record = {"format_version": FORMAT_VERSION, "seed": run.seed, "uptakes": run.uptakes}
    return record | {"keep_images": run.keep_images, **run.parameters.model_dump(mode="json")}


def claim_folder(folder: Path, run: Run) -> Run:
    """Record the run in a new folder, or check that a used one holds the same run.

    Return the run as the folder holds it: one of format 1 keeps the physics of that time.
    """
    record = folder / "run.json"
    if not record.exists():
        if (
            (folder / STUDY_FILE).exists()
            or any(folder.glob("anatomy-*.nc"))
            or _method_files(folder)
        ):
            raise ValueError(f"{folder} holds a study but no run.json; choose another folder")
        make_writable_folder(folder)
        with atomic_path(record) as scratch:
            scratch.write_text(json.dumps(_record(run), indent=1), encoding="utf-8")
    recorded, asked = _recorded_run(record), run
    if recorded["format_version"] == 1:
        stored = format_1_parameters(recorded)
        recorded |= {"format_version": FORMAT_VERSION, **stored.model_dump(mode="json")}
        run = replace(run, parameters=with_format_1_defaults(run.parameters, stored))
    found = _flattened(recorded)
    for name, value in _flattened(_record(run)).items():
        if found.get(name) != value:
            raise ValueError(
                f"{folder} holds a run with {name} = {found.get(name)}, not {value}; "
                "resume it with the same parameters or choose another folder"
            )
    if run != asked:
        logging.getLogger(__name__).warning(
            "%s was started by mtobs 0.1.0, and carries on with that release's dose and population",
            folder,
        )
    make_writable_folder(folder)
    return run


def _method_files(folder: Path) -> list[Path]:
    """List the result files of users' methods."""
    return sorted(folder.glob("methods/*/anatomy-*-T?.nc"))


def _method_folder(folder: Path, name: str) -> Path:
    """Any name gives a safe folder of its own, even where the disk ignores case."""
    readable = re.sub(r"[^A-Za-z0-9]+", "-", name)[:40].strip("-") or "method"
    return folder / "methods" / f"{readable}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


@dataclass(frozen=True)
class RunFolder:
    """The files of one run, in a folder that `claim_folder` has accepted."""

    path: Path
    run: Run

    def file(self, piece: Piece) -> Path:
        """Return the file of a piece. On the grid, an anatomy's isotopes share one."""
        if piece.method is None:
            return self._grid_file(piece.anatomy)
        name = f"anatomy-{piece.anatomy:02}-{piece.isotope}.nc"
        return _method_folder(self.path, piece.method) / name

    def _grid_file(self, anatomy: int) -> Path:
        """Return the file of one anatomy's results on the grid of settings."""
        return self.path / f"anatomy-{anatomy:02}.nc"

    def pieces(self, population: Sequence[Anatomy]) -> dict[Piece, str]:
        """List the finished pieces, each with its method's fingerprint, or "" on the grid."""
        pieces: dict[Piece, str] = {}
        for anatomy in population:
            if self._grid_file(anatomy.number).exists():
                with open_dataset(self._grid_file(anatomy.number)) as dataset:
                    held = [name for name in ISOTOPES if feature_name(name, 1) in dataset]
                pieces |= {Piece(anatomy.number, isotope, None): "" for isotope in held}
        for path in _method_files(self.path):
            with open_dataset(path) as dataset:
                about, number = dataset.attrs, int(dataset["anatomy"][0])
            piece = Piece(number, about["isotope"], about["method"])
            if path != self.file(piece) or not self._is_this_run(Study(dataset)):
                raise ValueError(f"{path} was copied or renamed; move it out of {self.path}")
            pieces[piece] = about["fingerprint"]
        return pieces

    def _is_this_run(self, study: Study) -> bool:
        """Say whether a study has this run's seed, parameters and draws."""
        found = (study.seed, study.parameters, study.dataset.sizes["uptake"])
        return found == (self.run.seed, self.run.parameters, self.run.uptakes)

    def read(self, piece: Piece, variable: str) -> np.ndarray:
        """Read one variable from a piece's file."""
        with open_dataset(self.file(piece)) as dataset:
            return dataset[variable].values

    def write_grid(self, anatomy: Anatomy, variables: xr.Dataset) -> None:
        """Store an anatomy's results on the grid, beside any of the other isotope."""
        path, dataset = self._grid_file(anatomy.number), self.run.empty_dataset(anatomy)
        if path.exists():
            with open_dataset(path) as earlier:
                dataset = earlier.load().drop_encoding()
        write_dataset(dataset.assign(variables.variables), path, pack=False)

    def write_method(
        self, anatomy: Anatomy, isotope: str, method: Method, results: xr.Dataset
    ) -> None:
        """Store what `run_methods` gave for one method, on all the scans of an anatomy."""
        described = self.run.empty_dataset(anatomy)
        coordinates = {axis: described[axis].values for axis in IMAGE_AXES}
        dataset = xr.Dataset(coords=coordinates, attrs=described.attrs)
        for name, array in results.items():
            values = array.values.reshape(self.run.shape + array.shape[1:])
            dataset[name] = (*IMAGE_AXES, *array.dims[1:]), values
        dataset.attrs |= {"isotope": isotope, "method": method.name}
        dataset.attrs["fingerprint"] = method.fingerprint
        path = self.file(Piece(anatomy.number, isotope, method.name))
        make_writable_folder(path.parent)
        write_dataset(dataset, path, pack=False)

    def check_replaceable(self, pieces: Collection[Piece], given: Collection[str]) -> None:
        """Refuse to overwrite a `study.nc` that holds results which are not among `pieces`.

        The methods in `given` are being run, and are exempt: deleting one's folder restarts it.
        """
        path = self.path / STUDY_FILE
        if not path.exists():
            return
        with open_dataset(path) as dataset:
            study = Study(dataset)
            if not self._is_this_run(study):
                raise ValueError(f"{path} is from another run; move it elsewhere")
            for method in [None, *(name for name in study.methods if name not in given)]:
                lost = {
                    number
                    for isotope in ISOTOPES
                    for number in dataset["anatomy"].values[study.simulated(isotope, method)]
                    if Piece(number, isotope, method) not in pieces
                }
                if lost and method is None:
                    raise ValueError(
                        f"{path} holds {len(lost)} anatomies whose own files are gone; "
                        f"ask for {max(lost) + 1} anatomies, or move it elsewhere"
                    )
                if lost:
                    raise ValueError(
                        f"{path} holds results of method {method!r} whose own files are gone; give "
                        "that method again, or move the file elsewhere to go on without it"
                    )

    def gather(self, population: Sequence[Anatomy], pieces: Collection[Piece]) -> None:
        """Write the finished pieces to `study.nc`, with NaN where an anatomy lacks one."""
        numbers = sorted({piece.anatomy for piece in pieces})
        parts = [self._grid_part(population[number]) for number in numbers]
        study = xr.concat(parts, "anatomy", coords="minimal", compat="equals")
        by_methods = [piece for piece in pieces if piece.method is not None]
        if by_methods:
            names = sorted({str(piece.method) for piece in by_methods})
            study = study.assign_coords(name=names, channel=CHANNELS)
        for piece in by_methods:
            variable = methods_name(piece.isotope)
            if variable not in study:
                dims = ("name", *IMAGE_AXES, "channel")
                study[variable] = dims, np.full([study.sizes[d] for d in dims], np.nan, np.float32)
            place = names.index(str(piece.method)), numbers.index(piece.anatomy)
            study[variable].values[place] = self.read(piece, "features")[0]
        write_dataset(study, self.path / STUDY_FILE, pack=True)

    def _grid_part(self, anatomy: Anatomy) -> xr.Dataset:
        """Return one anatomy's dataset, with whatever features are stored already."""
        part = self.run.empty_dataset(anatomy)
        if self._grid_file(anatomy.number).exists():
            with open_dataset(self._grid_file(anatomy.number)) as dataset:
                names = [feature_name(isotope, c) for isotope in ISOTOPES for c in CHANNELS]
                held = [dataset[name] for name in names if name in dataset]
                return part.assign({array.name: (array.dims, array.values) for array in held})
        return part


def method_images(folder: str | Path, isotope: str, method: str) -> xr.DataArray:
    """Read the short-axis images of one of your methods, from a run with `keep_images`.

    Parameters
    ----------
    folder : str or pathlib.Path
        The folder that `simulate` wrote.
    isotope : {"Tc", "Tl"}
        The energy window.
    method : str
        The method's name.

    Returns
    -------
    xarray.DataArray of uint8
        Over anatomy, uptake, defect, truth, row and column.
    """
    paths = sorted(_method_folder(Path(folder), method).glob(f"anatomy-*-{isotope}.nc"))
    if not paths:
        raise ValueError(f"{folder} holds no {isotope} results of method {method!r}")
    images = []
    for path in paths:
        with open_dataset(path) as dataset:
            if "images" not in dataset:
                raise ValueError(f"{folder} holds no images; simulate with keep_images=True")
            images.append(dataset["images"].load().drop_encoding())
    return xr.concat(images, "anatomy", coords="minimal", compat="equals").sortby("anatomy")
