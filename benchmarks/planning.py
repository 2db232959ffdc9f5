"""How near plans from small pilots come to the true need.

Each design is first run many times at its full size. The interval's median width, or the power to
detect the design's difference, is then the goal that pilots plan for: the true need is that size.
"""

import argparse
import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

import mtobs_helpers as mt
from mtobs_helpers.stats.planning import MEASURES

from .designs import Design
from .fully_trained import true_aucs

GOALS = (*MEASURES, "power")
WIDTH_DESIGNS = (
    Design(200, 6, (0.5,)),
    Design(200, 6, (1.5,)),
    Design(200, 6, (3.3,)),
    Design(200, 24, (1.5,)),
    Design(200, 6, (1.5,), twins=0.8),
    Design(100, 6, (1.5,), images=5, clustering=0.5),
    Design(200, 6, (1.5,), tails=5),
    Design(200, 6, (0.5, 1.0, 2.0)),
)
POWER_DESIGNS = (
    Design(40, 6, contrast=0.73),
    Design(150, 6, contrast=0.885),
    Design(150, 6, contrast=0.66, correlation=0.0),
    Design(100, 6, (3.3,), contrast=0.9),
    Design(100, 12, twins=0.8, contrast=0.87),
    Design(100, 3, (0.5, 1.0, 2.0), contrast=0.895),
)


def summary(plans: Sequence[mt.Plan | mt.ComparisonPlan], need: int) -> dict[str, float]:
    """Return the plans' quartiles over the need, the share that reach it, and that hold it."""
    quartiles = np.quantile([plan.cases / need for plan in plans], [0.25, 0.5, 0.75])
    return dict(zip(("lower quartile", "median", "upper quartile"), quartiles)) | {
        "enough": float(np.mean([plan.cases >= need for plan in plans])),
        "range holds": float(np.mean([plan.low <= need <= plan.high for plan in plans])),
        "high / low": float(np.median([plan.high / plan.low for plan in plans])),
    }


def _generator(design: Design, seed: int) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(repr(design).encode())])


def width_plans(
    design: Design, measure: str, *, pilot: int, trials: int, seed: int = 0
) -> dict[str, float]:
    """Plan for the width that the design's own size gives."""
    rng = _generator(design, seed)
    analyse = mt.compare_strategies if measure == "held_out" else mt.fully_trained
    estimates = [analyse(design.draw(rng)).pooled for _ in range(trials // 2)]
    width = float(np.median([each.high - each.low for each in estimates]))
    pilots = (replace(design, cases=pilot).draw(rng) for _ in range(trials))
    plans = [mt.plan_cases(each, width, measure=measure) for each in pilots]
    return {"goal": width, **summary(plans, design.cases)}


def power_plans(design: Design, *, pilot: int, trials: int, seed: int = 0) -> dict[str, float]:
    """Plan for the power that the design's own size gives."""
    rng = _generator(design, seed)
    studies = (map(mt.fully_trained, design.draw_pair(rng)) for _ in range(3 * trials))
    power = float(np.mean([first.minus(second).p_value < 0.05 for first, second in studies]))
    difference = true_aucs(design).mean() - true_aucs(design, design.contrast).mean()
    pilots = (replace(design, cases=pilot).draw_pair(rng) for _ in range(trials))
    plans = [mt.plan_comparison(*each, difference=difference, power=power) for each in pilots]
    return {"goal": power, **summary(plans, design.cases)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pilot", type=int, default=30, help="cases in a pilot")
    parser.add_argument("--trials", type=int, default=100, help="pilots for each design")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--goal", nargs="+", choices=GOALS, default=GOALS)
    options = vars(parser.parse_args())
    for goal in options.pop("goal"):
        if goal == "power":
            rows = {repr(each): power_plans(each, **options) for each in POWER_DESIGNS}
        else:
            rows = {repr(each): width_plans(each, goal, **options) for each in WIDTH_DESIGNS}
        print(f"\n== {goal}\n{pd.DataFrame(rows).T.round(3).to_string()}", flush=True)


if __name__ == "__main__":
    main()
