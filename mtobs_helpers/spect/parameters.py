"""Every number that defines the simulated study: the defaults, and how to change and list them."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel, ValidationError

from ..files import decode_text
from .sections import (
    ISOTOPES,
    Camera,
    Defect,
    Dose,
    Isotope,
    Organs,
    Phantom,
    Processing,
    Section,
    declare,
)

#: The injected activities of Li et al., 10 and 2 mCi, in MBq.
PAPER_ACTIVITIES = {"Tc": 370.0, "Tl": 74.0}

# Sestamibi's label gives the myocardium 1.5% at stress, and 89% of that is left after an hour.
_TC_DOSE = Dose(
    activity=PAPER_ACTIVITIES["Tc"], myocardial_share=0.0133, sensitivity=91, escaping=0.255
)
# The share gives the paper's ratio of 1.97 between the two activities in the myocardium. Tl-201
# sends 0.94 photons into its window for each decay, where Tc-99m sends 0.89.
_TL_DOSE = Dose(
    activity=PAPER_ACTIVITIES["Tl"], myocardial_share=0.0338, sensitivity=96, escaping=0.188
)
_TABLE_I = tuple(
    Defect.model_validate({"location": location, "extent": extent, "severity": severity})
    for extent, severity in ((0.05, 0.5), (0.1, 0.25), (0.25, 0.1))
    for location in ("anterior", "inferior")
)

#: Each of the book's populations, as changes to the default parameters.
POPULATIONS: dict[str, dict[str, Any]] = {
    "clinical": {},
    "paper": {
        "phantom": {
            # Li et al. scale whole organs, so the wall is uniform and hearts differ only in size.
            "unevenness": 0,
            "wall_variation": 0,
            "length_variation": 0,
            "azimuth": (45, 0),
            "tilt": (22, 0),
            "centring_error": 0,
            # These two and the scan time are calibrated to the pooled column of their Table VI.
            "heart_scales": (0.75, 1, 1.25),
            "liver_gap": (0.5, 0.5),
        },
        "Tc": {"dose": {"minutes": 5}},
        "Tl": {"dose": {"minutes": 5}},
    },
}
#: Where the paper's population has other sources than the sections declare.
_PAPER_SOURCES = {
    "phantom.unevenness": "assumed",
    "phantom.wall_variation": "assumed",
    "phantom.heart_scales": "calibrated",
    "Tc.dose.minutes": "calibrated",
    "Tl.dose.minutes": "calibrated",
}


def check_isotope(isotope: str) -> None:
    """Refuse a name that is not in `ISOTOPES`."""
    if isotope not in ISOTOPES:
        raise ValueError(f"isotope must be one of {ISOTOPES}, not {isotope!r}")


def check_population(population: str) -> None:
    """Refuse a name that is not in `POPULATIONS`."""
    if not isinstance(population, str) or population not in POPULATIONS:
        raise ValueError(f"population must be one of {list(POPULATIONS)}, not {population!r}")


class Parameters(Section):
    """Every number that defines the simulated study.

    `Parameters()` is the clinical population, and `Parameters.for_population("paper")` is the one
    that follows Li et al. `updated` and `read_parameters` give a changed copy, and `table` lists
    each value with its meaning. Lengths are in cm.

    Attributes
    ----------
    phantom : Phantom
        The population's anatomy.
    defects : tuple of Defect
        The location, extent and severity of each defect type.
    uptake_variation : Organs
        How much each organ's uptake varies between draws.
    Tc, Tl : Isotope
        Each tracer's dose, counts, uptake, attenuation and scatter, and the iterations to keep.
        The counts follow from the dose and the collimator, unless you set them.
    camera : Camera
        The acquisition and the grid of the reconstruction.
    processing : Processing
        The reconstruction, the filter and the crop.

    Examples
    --------
    >>> from mtobs_helpers import spect
    >>> book = spect.Parameters()
    >>> half = book.updated({"Tc": {"dose": {"activity": 185}}})
    >>> round(half.Tc.counts / book.Tc.counts, 3)
    0.5
    >>> book.updated({"Tc": {"counts": 64_000}}).Tc.counts
    64000.0
    """

    phantom: Phantom = Phantom()
    defects: tuple[Defect, ...] = declare("paper", "location, extent and severity", _TABLE_I)
    uptake_variation: Organs = declare(
        "assumed",
        "coefficient of variation of the myocardium, and of the other organs relative to it",
        Organs(
            myocardium=0.3,
            right_ventricle=0.0,
            blood=0.3,
            liver=0.27,
            gall_bladder=0.5,
            lung=0.29,
            kidney=0.3,
            background=0.4,
        ),
    )
    Tc: Isotope = Isotope(
        counts=_TC_DOSE.counts(Camera()),
        dose=_TC_DOSE,
        uptake=Organs(
            myocardium=1,
            right_ventricle=0.35,
            blood=0.05,
            liver=1.3,
            gall_bladder=4,
            lung=0.14,
            kidney=2,
            background=0.08,
        ),
        attenuation=0.150,
        scatter_ratio=0.29,
        scatter_width=2.2,
        crosstalk=0.03,
        iterations=(1, 2, 3, 5, 7, 10, 15, 20, 30, 45, 60),
    )
    Tl: Isotope = Isotope(
        counts=_TL_DOSE.counts(Camera()),
        dose=_TL_DOSE,
        uptake=Organs(
            myocardium=1,
            right_ventricle=0.35,
            blood=0.05,
            liver=1.3 / 1.29,
            gall_bladder=1,
            lung=0.2,
            kidney=2,
            background=0.08,
        ),
        attenuation=0.185,
        scatter_ratio=0.55,
        scatter_width=2.8,
        crosstalk=0.43,
        iterations=(1, 2, 3, 5, 7, 10, 15, 20),
    )
    camera: Camera = Camera()
    processing: Processing = Processing()

    @classmethod
    def for_population(cls, population: str) -> "Parameters":
        """Return the parameters of one of the book's two studies.

        Parameters
        ----------
        population : {"clinical", "paper"}
            The clinical population has varied hearts with an uneven wall. In the paper's, the wall
            is uniform, hearts differ only in size, the liver is nearer and the scan is shorter.

        Returns
        -------
        Parameters
            Its parameters.
        """
        check_population(population)
        return cls().updated(POPULATIONS[population])

    def isotope(self, name: str) -> Isotope:
        """Return one tracer's section.

        Parameters
        ----------
        name : {"Tc", "Tl"}
            The tracer.

        Returns
        -------
        Isotope
            Its parameters.
        """
        check_isotope(name)
        return getattr(self, name)

    def setting_index(self, isotope: str, iteration: int, cutoff: float) -> tuple[int, int]:
        """Return where a setting lies among the kept iterations and the cutoffs.

        Parameters
        ----------
        isotope : {"Tc", "Tl"}
            The energy window.
        iteration : int
            An OS-EM iteration that was kept.
        cutoff : float
            A filter cutoff that was kept, in cycles per pixel.

        Returns
        -------
        (int, int)
            The positions of the iteration and the cutoff, from 0.
        """
        iterations = self.isotope(isotope).iterations
        return (
            _position(iteration, iterations, f"the {isotope} iteration"),
            _position(cutoff, self.processing.cutoffs, f"the {isotope} cutoff"),
        )

    def updated(self, changes: dict[str, Any]) -> "Parameters":
        """Return a copy with some values changed.

        Parameters
        ----------
        changes : dict
            Nested like the sections, such as ``{"Tc": {"counts": 64000}}``.

        Returns
        -------
        Parameters
            The copy, checked.
        """
        changes = {
            name: change.model_dump() if isinstance(change, BaseModel) else change
            for name, change in changes.items()
        }
        try:
            result = Parameters.model_validate(merged(self._base_for(changes), changes))
        except ValidationError as error:
            first = error.errors()[0]
            problem = "no such parameter" if first["type"] == "extra_forbidden" else first["msg"]
            raise ValueError(f"{'.'.join(map(str, first['loc']))}: {problem}") from None
        if not 1 <= len(result.defects) <= 8:
            raise ValueError(f"defects: give 1 to 8 of them, not {len(result.defects)}")
        if result.processing.subsets > result.camera.views:
            raise ValueError("processing.subsets cannot exceed camera.views")
        if any(a <= b for a, b in zip(result.phantom.epicardium, result.phantom.endocardium)):
            raise ValueError("phantom.epicardium must exceed phantom.endocardium on both axes")
        isotopes = {name: result._with_counts(name, changes.get(name, {})) for name in ISOTOPES}
        return result.model_copy(update=isotopes)

    def _base_for(self, changes: dict[str, Any]) -> dict[str, Any]:
        """Return these values, with a dose only where the changes leave the counts to follow it."""
        values = self.model_dump()
        for name in ISOTOPES:
            change = changes.get(name)
            if isinstance(change, dict) and "dose" in change:
                default = Parameters().model_dump()[name]["dose"]
                values[name]["dose"] = values[name]["dose"] or default
            elif isinstance(change, dict) and "counts" in change:
                values[name]["dose"] = None
        return values

    def _with_counts(self, name: str, change: dict[str, Any]) -> Isotope:
        """Return one tracer's section, with the counts that its dose gives, if it has one."""
        isotope = self.isotope(name)
        if isotope.dose is None:
            return isotope
        counts = isotope.dose.counts(self.camera)
        if "counts" in change and counts != isotope.counts:
            raise ValueError(
                f"{name}.dose gives {counts:.0f} counts, not {isotope.counts:.0f}; "
                f"set {name}.counts or {name}.dose, not both"
            )
        if counts < 1:
            raise ValueError(
                f"{name}.dose and camera.collimator_slope give no counts; "
                f"for an ideal collimator, set {name}.counts"
            )
        return isotope.model_copy(update={"counts": counts})

    def relative_activity(self, name: str) -> float:
        """Compare one tracer's injected activity with the paper's.

        Parameters
        ----------
        name : {"Tc", "Tl"}
            The tracer.

        Returns
        -------
        float
            Their ratio, which scales the crosstalk. It is 1 if the counts were set directly.
        """
        dose = self.isotope(name).dose
        return dose.activity / PAPER_ACTIVITIES[name] if dose else 1.0

    def table(self) -> pd.DataFrame:
        """List every parameter.

        Returns
        -------
        pandas.DataFrame
            The `value`, `source` and `meaning` of each, under its dotted name. The source is
            "paper", "literature", "assumed", "derived" or "calibrated".
        """
        rows = pd.DataFrame(_rows(self, ""), columns=["parameter", "value", "source", "meaning"])
        rows = rows.set_index("parameter")
        for name in ISOTOPES:
            if self.isotope(name).dose is None:
                rows.loc[f"{name}.counts", "source"] = "assumed"
        if self == self.for_population("paper"):
            rows.loc[list(_PAPER_SOURCES), "source"] = list(_PAPER_SOURCES.values())
        return rows


def _position(value: float, kept: tuple[float, ...], name: str) -> int:
    """Return where a value stands among those that the study keeps."""
    rounded = [round(each, 6) for each in kept]
    if round(value, 6) not in rounded:
        raise ValueError(f"{name} must be one of {list(kept)}, not {value}")
    return rounded.index(round(value, 6))


def merged(values: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Return nested values with some of them replaced, at any depth."""
    result = dict(values)
    for name, change in changes.items():
        nested = isinstance(change, dict) and isinstance(values.get(name), dict)
        result[name] = merged(values[name], change) if nested else change
    return result


def _rows(section: BaseModel, prefix: str) -> Iterator[tuple[object, ...]]:
    """Yield each parameter's name, value, source and description."""
    for name, about in type(section).model_fields.items():
        if isinstance(about.json_schema_extra, dict):
            value = section.model_dump(mode="json")[name]
            yield prefix + name, value, about.json_schema_extra["source"], about.description
        elif getattr(section, name) is not None:
            yield from _rows(getattr(section, name), f"{prefix}{name}.")


def read_parameters(path: str | Path, *, population: str = "clinical") -> Parameters:
    """Read changes to a population's parameters from a file.

    Parameters
    ----------
    path : str or pathlib.Path
        A TOML file with lines such as ``Tc.counts = 64000``.
    population : {"clinical", "paper"}, default "clinical"
        The population to start from.

    Returns
    -------
    Parameters
        The population's parameters, with those changes.
    """
    start = Parameters.for_population(population)
    try:
        return start.updated(tomllib.loads(decode_text(Path(path).read_bytes())))
    except (OSError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from None
