"""Random conditions on which the Monte Carlo estimates are checked against the exact values."""

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from ..progress import tracked
from ..validation import Seed, require_type, whole_number
from .criteria import Criteria
from .exact import exact_operating_point
from .models import Bivariate, Model, Univariate
from .montecarlo import INTERVALS, OperatingPoint, estimate_operating_point

#: The six coordinates of an operating point, as (decided, true) from 0, by name.
COORDINATES = {f"P{i + 1}{j + 1}": (i, j) for i in range(3) for j in range(3) if i != j}


def random_conditions(
    kind: Literal["univariate", "bivariate"], count: int, *, rng: Seed = 0
) -> list[tuple[Model, Criteria]]:
    """Draw models and criteria at random.

    Means are uniform in [-2, 2], the univariate variances are log-uniform in [1/4, 4], and the
    criteria are uniform in [0, 1].

    Parameters
    ----------
    kind : {"univariate", "bivariate"}
        The kind of model.
    count : int
        The number of conditions.
    rng : int or numpy.random.Generator, default 0
        The source of the draws.

    Returns
    -------
    list of (model, Criteria)
        Each model is a `Univariate` or a `Bivariate`.
    """
    if kind not in ("univariate", "bivariate"):
        raise ValueError(f"kind must be 'univariate' or 'bivariate', not {kind!r}")
    generator = np.random.default_rng(rng)
    conditions: list[tuple[Model, Criteria]] = []
    for _ in range(whole_number(count, "count")):
        a, b, c, d = generator.uniform(-2, 2, 4)
        model: Model
        if kind == "bivariate":
            model = Bivariate(mean_1=(a, b), mean_2=(c, d))
        else:
            model = Univariate(means=(a, b), variances=(2**c, 2**d))
        conditions.append((model, Criteria(*generator.random(6))))
    return conditions


def validate(
    conditions: Sequence[tuple[Model, Criteria]], n: int, *, rng: Seed = 0
) -> pd.DataFrame:
    """Check Monte Carlo estimates of operating points against the exact values.

    Parameters
    ----------
    conditions : sequence of (model, Criteria)
        As from `random_conditions`.
    n : int
        The samples to draw from each class in each condition.
    rng : int or numpy.random.Generator, default 0
        The source of the samples.

    Returns
    -------
    pandas.DataFrame
        A row for each condition and each of `COORDINATES`, with these columns:

        condition, coordinate
            The condition's position, from 0, and the coordinate's name.
        samples
            The samples of each class, `n`.
        exact, estimate
            The probability, computed and counted.
        trivial
            Whether the exact value is 0 or 1 (to 1e-12), which every interval covers.
        wald, wilson, clopper-pearson
            Whether that 95% interval holds the exact value.

    References
    ----------
    Edwards (2013), Validation of Monte Carlo estimates of three-class ideal observer operating
    points for normal data, Acad. Radiol. 20.
    """
    require_type(conditions, Iterable, "conditions")
    generator = np.random.default_rng(rng)
    rows = []
    for number, (model, criteria) in enumerate(tracked(conditions, "Validating", "condition")):
        exact = exact_operating_point(model, criteria)
        rounded = exact.round()
        trivial = np.abs(exact - rounded) < 1e-12
        exact = np.where(trivial, rounded, exact)
        estimate = estimate_operating_point(model, criteria, n, rng=generator)
        columns = {"exact": exact, "estimate": estimate.value, "trivial": trivial}
        for interval in INTERVALS:
            columns[interval] = OperatingPoint.from_counts(estimate.counts, interval).covers(exact)
        for name, position in COORDINATES.items():
            values = {column: table[position] for column, table in columns.items()}
            rows.append({"condition": number, "coordinate": name, "samples": n, **values})
    return pd.DataFrame(rows)
