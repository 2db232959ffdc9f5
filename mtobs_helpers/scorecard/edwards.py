"""The claims of Edwards (2013), each with its rule."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import pandas as pd

from .. import threeclass
from .claims import Claim, brief, published, verdict
from .measures import normal_estimate

KINDS: tuple[Literal["univariate", "bivariate"], ...] = ("univariate", "bivariate")


def coverage_table(conditions: int, samples: int, seed: int) -> pd.DataFrame:
    """Return `threeclass.validate` for random conditions of both kinds."""
    generator = np.random.default_rng(seed)
    tables = {
        kind: threeclass.validate(
            threeclass.random_conditions(kind, conditions, rng=generator), samples, rng=generator
        )
        for kind in KINDS
    }
    return pd.concat(tables, names=["data", None]).reset_index(0).reset_index(drop=True)


def edwards_claims(table: pd.DataFrame) -> Iterator[Claim]:
    """Test the paper's results against a `coverage_table`."""
    model = threeclass.Univariate((1 / 8, -2 / 3), (1 / 8, 1 / 2))
    thresholds, _ = threeclass.decision_regions(model, threeclass.Criteria(1, 1, 1, 1, 1, 1))
    yield Claim(
        "Fig. 1", "The likelihood ratios trace a curve that meets the boundaries more than twice",
        "a curve", f"{len(thresholds)} thresholds, equal criteria", verdict(len(thresholds) > 2),
    )  # fmt: skip
    informative = table[~table["trivial"]]
    covered = informative.groupby("condition")["clopper-pearson"].mean()
    mean = normal_estimate(covered.mean(), covered.sem())
    yield Claim(
        "Figs. 2 to 7", "The 95% intervals hold the exact values (0.93 to 0.98 of the time)",
        "about 0.95", brief(mean), verdict(0.93 <= mean.value <= 0.98),
    )  # fmt: skip
    for number, kind in enumerate(KINDS, 1):
        groups = informative[informative["data"] == kind].groupby("coordinate")["clopper-pearson"]
        for name, theirs in zip(threeclass.COORDINATES, published()["edwards"]["coverage"][kind]):
            hits = groups.get_group(name)
            ours, (low, high) = hits.mean(), threeclass.binomial_interval(hits.sum(), len(hits))
            yield Claim(
                f"Table {number}", f"Coverage of {name}, {kind}", f"{theirs:.2f}",
                f"{ours:.3f} ({low:.3f} to {high:.3f})",
                verdict(abs(ours - theirs) <= 0.03, 0.93 <= ours <= 0.98),
            )  # fmt: skip
