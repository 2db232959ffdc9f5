"""How often clean studies are altered, and whether studies with no signal give an AUC of 0.5."""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

from . import null_designs
from .null_designs import CLEAN, DEPENDENT, VALIDATION_CLEAN, VALIDATION_DEPENDENT, Study

#: The d' of clean studies, roughly.
STRENGTHS = (0.0, 0.0, 1.0, 3.0, 8.0)


def false_alarms(trials: int, seed: int = 0, *, validation: bool = False) -> pd.DataFrame:
    """Return how many clean studies of each family were refused, or had their cases changed."""
    rows = {}
    for k, family in enumerate(VALIDATION_CLEAN if validation else CLEAN):
        refused = altered = 0
        for trial in range(trials):
            rng = np.random.default_rng([seed, k, trial])
            try:
                cases = family(rng, rng.choice(STRENGTHS)).settle()
            except ValueError:
                refused += 1
            else:
                refused += bool(cases.objection)
                altered += len(cases.notes) > 1 and not cases.objection
        rows[family.__name__] = {"studies": trials, "refused": refused, "altered": altered}
    return pd.DataFrame.from_dict(rows, orient="index")


def no_signal(
    trials: int, seed: int = 0, *, clean: bool = False, validation: bool = False
) -> pd.DataFrame:
    """Analyse studies with no signal through `evaluate`, and return a row for each."""
    families: dict[str, Callable[[Generator], Study]] = {
        each.__name__: each for each in (VALIDATION_DEPENDENT if validation else DEPENDENT)
    }
    if clean:
        sound = VALIDATION_CLEAN if validation else CLEAN
        families = {each.__name__: partial(_without_signal, each) for each in sound}
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for k, (name, family) in enumerate(families.items()):
            for trial in range(trials):
                study = family(np.random.default_rng([seed, k, trial]))
                rows.append({"family": name, "trial": trial} | _outcome(study, Path(folder)))
    return pd.DataFrame(rows)


def _without_signal(family: Callable[[Generator, float], Study], rng: Generator) -> Study:
    return family(rng, 0.0)


def _outcome(study: Study, folder: Path) -> dict[str, object]:
    try:
        evaluation = study.evaluate(folder)
    except ValueError as error:
        return {"refusal": str(error)}
    record = evaluation.records()[0]
    auc, trained = record.get("pooled") or record["auc"], record.get("fully_trained")
    missed = not auc["low"] <= 0.5 <= auc["high"]
    outcome = {"refusal": "", "auc": auc["value"], "missed": missed}
    if trained:
        missed = outcome["trained_missed"] = trained["pooled"]["low"] > 0.5
    return outcome | {"silent": missed and not evaluation.cautions()}


def summary(outcomes: pd.DataFrame) -> pd.DataFrame:
    """Return each family's refusals, mean held-out AUC, and intervals that exclude 0.5."""
    return outcomes.groupby("family", sort=False).agg(
        studies=("refusal", "size"),
        analysed=("auc", "count"),
        mean_auc=("auc", "mean"),
        held_out_missed=("missed", "sum"),
        fully_trained=("trained_missed", "count"),
        fully_trained_missed=("trained_missed", "sum"),
        quoted_missed_with_no_caution=("silent", "sum"),
    )


def growth() -> pd.DataFrame:
    """Return the CPU seconds that the checks take on clean studies, and on scans."""
    rng, rows = np.random.default_rng(0), []
    shapes: list[tuple[int, ...]] = [(1, 1, 2, n, 6) for n in (100, 5_000, 50_000)]
    shapes += [(1, 1, 2, n, null_designs.SIDE, null_designs.SIDE) for n in (1_000, 10_000)]
    shapes += [(1, k, 2, 20, 6) for k in (60, 600)]
    for shape in shapes:
        row: dict[str, object] = {"sub-ensembles": shape[1], "images": np.prod(shape[:4])}
        row["image"] = shape[4:]
        noises = {"clean": rng.normal(size=shape), "scan": null_designs.scan(shape, rng)}
        for name, noise in noises.items():
            study, start = null_designs.tabled(noise, rng), time.process_time()
            study.settle()
            row[name] = time.process_time() - start
        rows.append(row)
    return pd.DataFrame(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["alarms", "dependent", "clean", "growth"])
    parser.add_argument("--trials", type=int, default=200, help="studies in each family")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--validation", action="store_true", help="use the designs set aside")
    args = parser.parse_args()
    if args.part == "alarms":
        table = false_alarms(args.trials, args.seed, validation=args.validation)
    elif args.part == "growth":
        table = growth()
    else:
        clean = args.part == "clean"
        table = summary(no_signal(args.trials, args.seed, clean=clean, validation=args.validation))
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
