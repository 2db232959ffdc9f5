"""Random conditions on which the Monte Carlo estimates are checked against the exact values."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from ..validation import Seed, whole_number
from .criteria import Criteria
from .exact import exact_operating_point
from .models import Bivariate, Model, Univariate
from .montecarlo import INTERVALS, OperatingPoint, estimate_operating_point

#: The six coordinates of an operating point, as (decided, true) from 0, by name.
COORDINATES = {f"P{i + 1}{j + 1}": (i, j) for i in range(3) for j in range(3) if i != j}


def random_conditions(
    kind: Literal["univariate", "bivariate"], count: int, *, rng: Seed = 0
) -> list[tuple[Model, Criteria]]:
    """Draw means uniform in [-2, 2], variances log-uniform in [1/4, 4], criteria in [0, 1]."""
    if kind not in ("univariate", "bivariate"):
        raise ValueError(f"kind must be 'univariate' or 'bivariate', not {kind!r}")
    generator = np.random.default_rng(rng)

    def model() -> Model:
        a, b, c, d = generator.uniform(-2, 2, 4)
        return (
            Bivariate((a, b), (c, d)) if kind == "bivariate" else Univariate((a, b), (2**c, 2**d))
        )

    return [(model(), Criteria(*generator.random(6))) for _ in range(whole_number(count, "count"))]


def validate(
    conditions: Sequence[tuple[Model, Criteria]], n: int, *, rng: Seed = 0
) -> pd.DataFrame:
    """Return a row per condition and coordinate: exact, estimate, and which intervals cover.

    `trivial` marks exact values of 0 or 1 (to 1e-12), which every interval covers.
    """
    generator, rows = np.random.default_rng(rng), []
    for number, (model, criteria) in enumerate(conditions):
        exact = exact_operating_point(model, criteria)
        rounded = exact.round()
        trivial = np.abs(exact - rounded) < 1e-12
        exact = np.where(trivial, rounded, exact)
        estimate = estimate_operating_point(model, criteria, n, rng=generator)
        columns = {"exact": exact, "estimate": estimate.value, "trivial": trivial} | {
            kind: OperatingPoint.from_counts(estimate.counts, kind).covers(exact)
            for kind in INTERVALS
        }
        rows += [
            {"condition": number, "coordinate": name} | {k: v[at] for k, v in columns.items()}
            for name, at in COORDINATES.items()
        ]
    return pd.DataFrame(rows)
