"""Do the held-out intervals, and those of fixed scores, cover? Do differences keep their level?

Each trial draws two conditions on the same cases. Intervals should hold their target in 92 to 99%
of studies, and a difference's interval should miss the true difference in at most 6.5%.
"""

import argparse
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import joblib
import numpy as np
import pandas as pd

import mtobs_helpers as mt
from benchmarks.designs import Design, grid
from mtobs_helpers.validation import Floats


@dataclass(frozen=True, repr=False)
class Cell:
    """A design, and how its images are scored."""

    design: Design
    #: The settings of the linear discriminant.
    prewhiten: bool = True
    sharing: float = 0.0
    #: The last channel's units over the first's, which matter only without prewhitening.
    colour: float = 1.0
    #: Score with the true templates, so that nothing is trained.
    fixed: bool = False
    #: The share of its cases that the second condition keeps.
    kept: float = 1.0
    #: Whether a case's absent and present images are two cases.
    apart: bool = False

    def __repr__(self) -> str:
        usual = vars(Cell(self.design))
        changed = [f"{name}={value}" for name, value in vars(self).items() if value != usual[name]]
        return " ".join([repr(self.design), *changed])

    def trial(self, number: int, rng: np.random.Generator) -> Iterator["Outcome"]:
        """Draw and analyse both conditions. No two trials share a case."""
        first, second = self.design.draw_pair(rng)
        studies = [first, second.select(second.case < self.kept * self.design.cases)]
        studies = [
            mt.Ensemble(
                each.features * self._units,
                each.truth,
                each.subensemble,
                2 * (each.case + number * self.design.cases) + self.apart * each.truth,
            )
            for each in studies
        ]
        for study, result, contrast in zip(
            studies, self._results(studies, number), (1.0, self.design.contrast)
        ):
            yield Outcome(result, self._true_aucs(study, contrast))

    @property
    def _units(self) -> Floats:
        return np.geomspace(1, self.colour, self.design.channels)

    def _results(self, studies: list[mt.Ensemble], seed: int) -> list[mt.StrategyComparison]:
        if self.fixed:
            return [mt.compare_scores(self._fixed_scores(study)) for study in studies]
        with joblib.parallel_config("sequential"):
            swept = mt.sweep(
                dict(enumerate(studies)), prewhiten=self.prewhiten, sharing=self.sharing, rng=seed
            )
        return list(swept.results.values())

    def _known_templates(self) -> list[mt.Template]:
        # The 1e-9 gives a sub-ensemble without a signal a direction.
        return [mt.Template(signal + 1e-9, signal / 2) for _, signal in self.design.means]

    def _fixed_scores(self, study: mt.Ensemble) -> mt.Scores:
        every = np.array([each.discriminant(study.features) for each in self._known_templates()])
        return mt.Scores.of(study, every[study.subensemble_index, np.arange(len(study))])

    def _true_aucs(self, study: mt.Ensemble, contrast: float) -> dict[str, float]:
        """The exact AUCs of the observer that is trained on the whole study."""
        if self.fixed:
            templates = self._known_templates()
        else:
            observer = mt.LinearDiscriminant(self.prewhiten, sharing=self.sharing)
            observer.fit(study.features, study.truth, subensemble=study.subensemble)
            templates = observer.fit_.templates
        aucs = self._template_aucs(templates, contrast)
        true = {"pooled": aucs.mean()}
        if len(templates) > 1:
            true |= {"averaged": np.diag(aucs).mean(), "last": aucs[-1, -1]}
            if not self.fixed:
                single = [observer.template_] * len(templates)
                true["single"] = self._template_aucs(single, contrast).mean()
        return true

    def _template_aucs(self, templates: list[mt.Template], contrast: float) -> Floats:
        units = self._units
        plain = [mt.Template(each.weights * units, each.midpoint / units) for each in templates]
        return self.design.template_aucs(plain, contrast)


@dataclass(frozen=True)
class Outcome:
    """What one study reported, and the true AUCs of its observer."""

    result: mt.StrategyComparison
    true: dict[str, float]


def judge(cell: Cell, trials: int, seed: int = 0) -> pd.DataFrame:
    """Return a row for each AUC of a cell; "last" is that of the last sub-ensemble.

    target
        The mean true AUC in the first condition.
    coverage
        The percentage of intervals, in both conditions, that held their target.
    paired, unpaired
        The percentage of differences whose interval missed the true one. Between equal
        conditions that is the type-I error.
    se, paired_se
        The root mean square standard error over the true SD.
    """
    rng = np.random.default_rng([seed, zlib.crc32(repr(cell).encode())])
    pairs = [list(cell.trial(number, rng)) for number in range(trials)]
    rows = {measure: _judge_measure(cell, pairs, measure) for measure in pairs[0][0].true}
    return pd.DataFrame.from_dict(rows, orient="index")


def _judge_measure(cell: Cell, pairs: list[list[Outcome]], measure: str) -> dict[str, float]:
    part = len(cell.design.d_primes) - 1 if measure == "last" else None
    strategy = "pooled" if measure == "last" else measure
    targets = np.mean([[each.true[measure] for each in pair] for pair in pairs], axis=0)
    if cell.design.contrast == 1 and cell.kept == 1:
        targets[:] = targets.mean()
    results = [[each.result for each in pair] for pair in pairs]
    estimates = [[each.measure(strategy, part)[0] for each in pair] for pair in results]
    paired = [a.minus(b, strategy, subensemble=part) for a, b in results]
    unpaired = [
        a.minus(b, strategy, subensemble=part)
        for condition in zip(*results)
        for a, b in pairwise(condition)
    ]
    covered = [each.covers(target) for pair in estimates for each, target in zip(pair, targets)]
    return {
        "target": targets[0],
        "coverage": 100 * np.mean(covered),
        "paired": 100 * np.mean([not each.covers(targets[0] - targets[1]) for each in paired]),
        "unpaired": 100 * np.mean([not each.covers(0) for each in unpaired]),
        "se": _se_ratio([first for first, _ in estimates]),
        "paired_se": _se_ratio(paired),
    }


def _se_ratio(estimates: list[mt.Estimate] | list[mt.Difference]) -> float:
    claimed = np.sqrt(np.mean([each.se**2 for each in estimates]))
    return float(claimed / max(np.std([each.value for each in estimates]), 1e-12))


def misses(table: pd.DataFrame) -> pd.Series:
    """Name what each row of a table from `judge` falls short in."""
    failed = pd.DataFrame(
        {
            "low": table["coverage"] < 92,
            "high": table["coverage"] > 99,
            "paired": table["paired"] > 6.5,
            "unpaired": table["unpaired"] > 6.5,
        }
    )
    return failed.apply(lambda row: " ".join(row.index[row]), axis=1)


def families() -> dict[str, list[Cell]]:
    """Return the cells of each family."""
    cells = {name: [Cell(each) for each in designs] for name, designs in grid().items()}
    tuned = [
        Design(cases, channels, (d_prime,), twins=twins)
        for cases, channels in ((4, 2), (10, 3), (10, 12), (15, 24), (20, 6))
        for twins in (0.0, 0.8)
        for d_prime in (0.0, 1.5, 3.3)
    ]
    tuned += [Design(4, 6, (d,), 20, clustering=c) for c in (0.0, 0.5) for d in (0.0, 1.5, 3.3)]
    return {"tuned": [Cell(each) for each in tuned], "new": _new(), "fixed": _fixed(), **cells}


def _new() -> list[Cell]:
    """Designs other than those on which the corrections were chosen."""
    designs = [
        Design(5, 3, (1.0,)),
        Design(6, 4, (2.5,), twins=0.5),
        Design(7, 2, (0.3,), correlation=0.5),
        Design(8, 10, (2.0,), twins=0.6),
        Design(10, 6, (1.0,), correlation=0.0),
        Design(12, 18, (2.5,), twins=0.9, uneven=True),
        Design(14, 2, (0.8,), twins=0.95),
        Design(15, 4, (2.0,), correlation=0.99),
        Design(20, 6, (1.5,), contrast=2 / 3),
        Design(12, 4, (2.5,), twins=0.7, contrast=0.5),
        Design(30, 24, (1.0,)),
        Design(30, 10, (3.3,), twins=0.5),
        Design(35, 2, (0.0,)),
        Design(80, 4, (0.4,)),
        Design(200, 3, (0.0,), twins=0.5),
        Design(200, 6, (3.3,)),
        Design(5, 3, (1.0,), 8, clustering=0.8),
        Design(4, 4, (2.0,), 10, twins=0.5),
        Design(10, 12, (0.5,), 10, clustering=0.3),
        Design(8, 5, (3.0,), 3, twins=0.3, clustering=0.3),
        Design(30, 4, (2.5,), present=0.2),
        Design(40, 8, (0.7,), present=0.5, variance_ratio=4),
        Design(12, 3, (0.0,), tails=3),
        Design(25, 8, (1.5,), tails=4),
        Design(60, 4, (3.3,), tails=5, twins=0.5),
        Design(10, 6, (0.5, 1.0, 2.0, 3.0)),
        Design(25, 4, (0.3, 1.2), twins=0.6, shared_absent=True),
        Design(6, 2, (1.0,) * 8),
    ]
    return [
        *(Cell(each) for each in designs),
        Cell(Design(20, 4, (1.5,)), kept=0.7),
        Cell(Design(15, 6, (2.0,)), prewhiten=False, colour=10),
        Cell(Design(100, 6, (2.5,)), prewhiten=False, colour=10),
        Cell(Design(8, 8, (1.0, 2.0, 2.5), twins=0.5), sharing=1.0),
        Cell(Design(20, 1, (0.0,))),
        *(Cell(Design(10, 6, (d,)), apart=True) for d in (0.0, 2.0)),
        Cell(Design(4, 6, (1.0,), 10, clustering=0.3), apart=True),
        Cell(Design(5, 5, (1.5,), 6, twins=0.7)),
    ]


def _fixed() -> list[Cell]:
    shapes = [
        *(Design(cases, 1) for cases in (4, 10, 50, 200)),
        *(Design(cases, 1, twins=0.8) for cases in (4, 10, 50)),
        Design(4, 1, images=20),
        Design(4, 1, images=20, clustering=0.5),
        Design(10, 1, images=5, twins=0.4, clustering=0.3),
        Design(40, 1, present=0.25, variance_ratio=3),
        Design(20, 1, tails=4),
    ]
    designs = [replace(each, d_primes=(d,)) for each in shapes for d in (0.0, 1.5, 3.3)]
    designs.append(Design(10, 2, (0.5, 1.0, 2.0), twins=0.5, shared_absent=True))
    partly_paired = Cell(Design(20, 1), fixed=True, kept=0.7)
    independent = [
        Cell(Design(cases, 1, (d,), correlation=0.5), fixed=True, apart=True)
        for cases in (4, 10, 30)
        for d in (0.0, 1.5)
    ]
    return [*(Cell(each, fixed=True) for each in designs), partly_paired, *independent]


def main() -> None:
    cells = families()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--families", nargs="+", choices=cells, default=["tuned", "new", "fixed"])
    parser.add_argument("--trials", type=int, default=250)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    for family in args.families:
        tables = joblib.Parallel(args.jobs)(
            joblib.delayed(judge)(cell, args.trials, args.seed) for cell in cells[family]
        )
        table = pd.concat(tables, keys=map(repr, cells[family]))
        table["misses"] = misses(table)
        print(table.round(2).to_string())
        print(f"{family}: {(table['misses'] != '').sum()} of {len(table)} rows miss\n")


if __name__ == "__main__":
    main()
