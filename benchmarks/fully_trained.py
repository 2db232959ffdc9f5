"""Coverage of the fully trained intervals, and the type-I error and power of their differences."""

import argparse
import zlib
from dataclasses import replace

import numpy as np
import pandas as pd

import mtobs_helpers as mt
from mtobs_helpers.validation import Floats

from .designs import D_PRIMES, Design, Slices, grid

LEAST_COVERAGE, MOST_COVERAGE, MOST_TYPE_I = 0.92, 0.99, 0.065
INTERVALS = ["subensemble", "averaged", "pooled"]
#: A design that misses a bound is drawn this many times as often, to tell a miss from bad luck.
CLOSER_LOOK = 4
POWER_DESIGN = Design(20, 6, (1.5,), contrast=1 / 1.5)


def families() -> dict[str, list[Design]]:
    """Return the common grid, and the designs of phantom studies."""
    # Blocks, channels, slices in a block, their correlation, and a gap that makes them independent.
    scans = ((8, 4, 3, 0.5, 4), (8, 6, 12, 0.8, 12), (20, 6, 5, 0.8, 13))
    inserts = (0.5, 1.0, 2.0, 3.0)
    return grid() | {
        "blocks of slices": [
            Slices(blocks, channels, (d,), slices, neighbours=alike, gap=gap, apart=apart)
            for blocks, channels, slices, alike, gap in scans
            for d, apart in zip((0.0, 1.5, 1.5, 3.3), (False, False, True, True))
        ],
        "four inserts": [
            Design(10, 3, inserts),
            Design(10, 6, inserts),
            Design(10, 4, inserts, shared_absent=True),
            Design(20, 4, inserts, tails=5),
        ],
        "unrelated conditions": [Design(20, 6, (d,), correlation=0.0) for d in D_PRIMES],
        "unequal conditions": [
            replace(design, contrast=0.7)
            for design in (Design(10, 3), Design(50, 12, (3.3,), twins=0.8), Design(10, 4, inserts))
        ],
    }


def true_aucs(design: Design, contrast: float = 1.0) -> Floats:
    """Return the AUCs of the population's own templates, as `Design.template_aucs` does."""
    identity = np.eye(design.channels)
    templates = [mt.known_template(*(contrast * means), identity) for means in design.means]
    return design.template_aucs(templates, contrast)


def _covered(result: mt.FullyTrained, truth: Floats) -> dict[str, float]:
    parts = zip(result.subensembles.values(), np.diag(truth))
    return {
        "subensemble": float(np.mean([estimate.covers(auc) for estimate, auc in parts])),
        "averaged": result.averaged.covers(np.diag(truth).mean()),
        "pooled": result.pooled.covers(truth.mean()),
        "exact": not result.allowances,
    }


def trial(design: Design, truths: list[Floats], rng: np.random.Generator) -> dict[str, float]:
    """Analyse one pair of conditions. A refusal counts towards nothing else."""
    try:
        first, second = (mt.fully_trained(ensemble) for ensemble in design.draw_pair(rng))
    except mt.NotApplicableError:
        return {"refused": 1.0}
    ours, theirs = _covered(first, truths[0]), _covered(second, truths[1])
    difference = first.minus(second)
    return {key: (float(ours[key]) + theirs[key]) / 2 for key in ours} | {
        "difference": difference.covers(truths[0].mean() - truths[1].mean()),
        "significant": difference.p_value < 0.05,
        "refused": 0.0,
    }


def outcomes(design: Design, trials: int, seed: int) -> pd.DataFrame:
    """Return a row for each `trial`."""
    rng = np.random.default_rng([seed, trials, zlib.crc32(repr(design).encode())])
    truths = [true_aucs(design), true_aucs(design, design.contrast)]
    return pd.DataFrame([trial(design, truths, rng) for _ in range(trials)], dtype=float)


def misses(design: Design, rates: pd.Series) -> str:
    """Name the bounds that a design misses. A difference that covers too often is counted apart."""
    found = {
        "too narrow": rates[[*INTERVALS, "difference"]].min() < LEAST_COVERAGE,
        "too wide": rates[INTERVALS].max() > MOST_COVERAGE,
        "type-I": design.contrast == 1 and rates["significant"] > MOST_TYPE_I,
    }
    return ", ".join(name for name, missed in found.items() if missed)


def measure(design: Design, trials: int, seed: int) -> dict[str, object]:
    """Return the rate of each outcome, and the bounds that are missed."""
    rows = outcomes(design, trials, seed)
    if misses(design, rows.mean()):
        rows = pd.concat([rows, outcomes(design, (CLOSER_LOOK - 1) * trials, seed)])
    return {**rows.mean(), "trials": len(rows), "misses": misses(design, rows.mean())}


def report(table: pd.DataFrame) -> str:
    """Summarise a family's rates, and list the designs that miss a bound."""
    rates = table[[*INTERVALS, "difference", "significant", "exact", "refused"]]
    missed = table[table["misses"] != ""]
    cautious = (table["difference"] > MOST_COVERAGE).sum()
    lines = [
        rates.agg(["min", "mean", "max"]).round(3).to_string(),
        f"Of {len(table)} designs, {len(missed)} miss; {cautious} cover the difference over 99%.",
    ]
    if len(missed):
        lines.append(missed.round(3).to_string())
    return "\n".join(lines)


def main() -> None:
    designs = families()
    names = ["power", *designs]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--family", nargs="+", choices=names, default=names)
    args = parser.parse_args()
    for family in args.family:
        print(f"\n== {family}")
        if family == "power":
            for design in (POWER_DESIGN, replace(POWER_DESIGN, twins=0.8)):
                significant = outcomes(design, 10 * args.trials, args.seed)["significant"]
                print(f"{significant.mean():.3f} +- {significant.sem():.3f}: {design}", flush=True)
        else:
            rows = {repr(each): measure(each, args.trials, args.seed) for each in designs[family]}
            print(report(pd.DataFrame.from_dict(rows, orient="index")), flush=True)


if __name__ == "__main__":
    main()
