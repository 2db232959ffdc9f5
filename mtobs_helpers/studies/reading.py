"""A user's table as one ensemble for each condition."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..ensemble import Ensemble
from ..observers.whitening import whiten
from ..readers import limits
from ..readers.cells import Cells, column_key, read_cells
from ..readers.design import LABEL_COLUMNS, case_labels, read_design, typed_labels
from .extraction import IMAGE_COLUMNS, Preview, extract_features
from .options import ReadOptions

_FEATURE = re.compile(r"(?:ch|channel|feature)\.?(\d+)")


@dataclass(frozen=True, eq=False, repr=False)
class Reading:
    """Everything that was read from a table."""

    path: Path
    options: ReadOptions
    #: By condition; the one condition of a table that names none is "".
    ensembles: dict[str, Ensemble]
    #: For each row of each ensemble, its row in the file and its image within that row, from 1.
    origins: dict[str, pd.DataFrame]
    #: By (condition, sub-ensemble); empty for a table of features.
    previews: dict[tuple[str, str], Preview]
    features: list[str]
    ignored: list[str]
    rows: int
    titles: int
    has_cases: bool

    def __repr__(self) -> str:
        source = f"{len(self.features)} channels" if self.previews else ", ".join(self.features)
        cases = "the case column" if self.has_cases else "the i-th images of each group form case i"
        lines = [f"Read {self.rows} rows of {self.path.name}.", f"Features: {source}."]
        lines += [f"Cases: {cases}."]
        lines += [f"Ignored columns: {', '.join(map(repr, self.ignored)) or 'none'}."]
        lines += [f"Passed over {self.titles} row(s) above the header."] * bool(self.titles)
        if not self.has_cases and any(
            np.ptp(e.counts, axis=1).any() for e in self.ensembles.values()
        ):
            lines += ["The classes differ in number: if any images are twins, add a case column."]
        return "\n".join(lines)

    def counts(self) -> pd.DataFrame:
        """Return the images, sub-ensembles and cases of each condition."""
        rows = {}
        for name, ensemble in self.ensembles.items():
            distinct = ensemble.truth[~self.origins[name].duplicated()]
            rows[name or "all"] = {
                "absent": len(distinct) - distinct.sum(),
                "present": distinct.sum(),
                "sub-ensembles": len(ensemble.shares),
                "cases": len(ensemble.case_labels),
            }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("condition")


def _feature_columns(cells: Cells, options: ReadOptions) -> list[str]:
    """Return the feature columns, or none for a table of images."""
    for name in options.features:
        if not cells.has(name) or column_key(name) in ("truth", *LABEL_COLUMNS):
            raise ValueError(f"{cells.path} has no feature column {name!r}; it has {cells.header}")
    found = {
        name: match for name in cells.header if (match := _FEATURE.fullmatch(column_key(name)))
    }
    names = list(options.features) or sorted(found, key=lambda name: int(found[name][1]))
    if not options.features and bool(names) == cells.has("image"):
        raise ValueError(
            f"{cells.path} has {'both' if names else 'neither'} a column 'image' "
            f"{'and' if names else 'nor'} columns such as ch1, ch2; keep one kind, or name the "
            "feature columns with --features"
        )
    if len(names) > limits.CHANNELS:
        raise ValueError(f"{cells.path} has {len(names)} features; the limit is {limits.CHANNELS}")
    plain = ReadOptions(options.features, observer="npw" if options.observer == "npw" else "ld")
    if names and options != plain:
        raise ValueError(
            f"{cells.path} holds features, so channels, a crop, a layout and an eye filter do not "
            "apply; leave those options out"
        )
    return names


def _refuse_noiseless(path: Path, ensemble: Ensemble, names: list[str], condition: str) -> None:
    for label, part in ensemble.split().items():
        white = whiten(part.features, part.truth)
        if white.noiseless and white.rank < len(part) - 2:
            columns = " with ".join(repr(names[k - 1]) for k in white.noiseless)
            where = f"sub-ensemble {label!r}" + f" of condition {condition!r}" * bool(condition)
            raise ValueError(
                f"{path}: in {where}, {columns} differs between the classes but has no noise, "
                "so it gives the truth away; remove it, or use images with noise"
            )


def read_table(
    path: str | Path, options: ReadOptions | None = None, *, progress: bool = False
) -> Reading:
    """Read a CSV, TSV or xlsx table of features or of image files."""
    cells, options = read_cells(Path(path)), options or ReadOptions()
    names, design = _feature_columns(cells, options), read_design(cells)
    used = {column_key(name) for name in ("truth", *LABEL_COLUMNS, *(names or IMAGE_COLUMNS))}
    used -= {name for name in LABEL_COLUMNS if (design[name] == "").all()}
    previews: dict[tuple[str, str], Preview] = {}
    if names:
        images, features = design.assign(image=0), cells.floats(names)[design["row"]]
    else:
        images, features, previews = extract_features(cells, design, options, progress)
        names = [f"channel {k + 1}" for k in range(features.shape[1])]
    cases, ensembles, origins = case_labels(images), {}, {}
    labels = typed_labels(images["subensemble"].replace("", "all"))
    for condition, rows in images.groupby("condition", sort=False):
        at = rows.index
        ensembles[condition] = Ensemble(features[at], rows["truth"], labels[at], cases[at])
        _refuse_noiseless(cells.path, ensembles[condition], names, condition)
        numbers = [cells.numbers[row] for row in rows["row"]]
        origins[condition] = pd.DataFrame({"row": numbers, "image": rows["image"].to_numpy() + 1})
    ignored = [
        name or f"unnamed column {k + 1}"
        for k, name in enumerate(cells.header)
        if column_key(name) not in used and (name or any(row[k] for row in cells.rows))
    ]
    has_cases = bool((design["case"] != "").all())
    return Reading(
        cells.path, options, ensembles, origins, previews, names, ignored, len(cells.rows),
        cells.titles, has_cases,
    )  # fmt: skip


def read_ensemble(path: str | Path, *, condition: str | None = None, **options: Any) -> Ensemble:
    """Return a table's ensemble, or that of one `condition`. For `options` see `ReadOptions`."""
    ensembles = read_table(path, ReadOptions(**options)).ensembles
    if condition is None and len(ensembles) == 1:
        return next(iter(ensembles.values()))
    if condition is None or str(condition) not in ensembles:
        raise ValueError(f"{path} has the conditions {list(ensembles)}; choose one with condition=")
    return ensembles[str(condition)]
