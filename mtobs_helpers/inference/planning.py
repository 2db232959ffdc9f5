"""How many cases a study needs, judged from a pilot."""

import math
from dataclasses import dataclass

from ..ensemble import Ensemble
from ..roc.estimate import Estimate
from ..validation import Seed
from .strategies import compare_strategies


@dataclass(frozen=True, repr=False)
class Plan:
    """The number of `cases`, like the pilot's, that should give a 95% interval of this `width`."""

    cases: int
    width: float
    pilot_cases: int
    pilot: Estimate

    def __repr__(self) -> str:
        return (
            f"{self.cases} cases for an interval {self.width:g} wide "
            f"(the pilot's {self.pilot_cases} gave {self.pilot})"
        )


def plan_cases(pilot: Ensemble, width: float, *, strategy: str = "pooled", rng: Seed = 0) -> Plan:
    """Scale the pilot's interval, from end to end, by the square root of the number of cases.

    Training noise fades faster than that, so a small pilot tends to ask for too many cases. The
    plan is never smaller than the pilot, below which the scaling would be too hopeful.
    """
    if not 0 < width < 1:
        raise ValueError(f"width must be between 0 and 1, not {width}")
    estimate, cases = (
        compare_strategies(pilot, resamples=600, rng=rng)[strategy],
        len(pilot.case_labels),
    )
    needed = math.ceil(cases * ((estimate.high - estimate.low) / width) ** 2)
    return Plan(max(needed, cases), width, cases, estimate)
