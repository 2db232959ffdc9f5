"""Checks on a study: are the signals where stated, and do the observer's assumptions hold?"""

from itertools import islice

import numpy as np
import pandas as pd

from ..ensemble import Ensemble
from ..observers.templates import fit_template
from ..stats.diagnostics import diagnose, verdicts
from ..validation import Floats
from .study import Reading

_ASSUMPTIONS = ["cmd", "determinant_ratio", "determinant_ratio_reference"]


def signal_checks(reading: Reading) -> pd.DataFrame:
    """Return the table of `Evaluation.signal_checks`."""
    rows = []
    if imaging := reading.imaging:
        for (condition, label), place in imaging.places.iterrows():
            found = imaging.centre_checks[condition, label]
            shift = found.shift or (np.nan, np.nan)
            rows.append((condition, label or "all", *place, found.verdict, found.strength, *shift))
    stated = ["condition", "subensemble", "row", "column", "slice", "size", "contrast"]
    return pd.DataFrame(rows, columns=[*stated, "verdict", "strength", "down", "across"])


def assumption_checks(
    ensembles: dict[str, Ensemble], seed: int, most: int | None = None
) -> pd.DataFrame:
    """Return the table of `Evaluation.assumption_checks`, or its first rows."""
    parts = ((name, *part) for name, each in ensembles.items() for part in each.split().items())
    rows = []
    for condition, label, part in islice(parts, most):
        try:
            found = diagnose(part, rng=seed)
            outcome = [*found[_ASSUMPTIONS].iloc[0], verdicts(found).iloc[0]]
        except ValueError as error:
            outcome = [np.nan, np.nan, np.nan, f"Not checked: {error}."]
        rows.append([condition, label, *outcome])
    return pd.DataFrame(rows, columns=["condition", "subensemble", *_ASSUMPTIONS, "verdict"])


def linear_template(part: Ensemble) -> Floats:
    """Return the Hotelling weights or, with too few images for them, the mean difference."""
    if len(part) >= part.features.shape[1] + 2:
        return fit_template(part).weights
    absent, present = (part.features[part.truth == truth].mean(axis=0) for truth in (0, 1))
    return present - absent
