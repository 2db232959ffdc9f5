"""A user's study from end to end: read the table, run the strategies, compare the conditions."""

from dataclasses import asdict, dataclass
from importlib.metadata import version
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..ensemble import Ensemble
from ..inference.strategies import STRATEGIES
from ..inference.sweep import Sweep, sweep
from ..observers.heldout import held_out_scores
from ..observers.human import with_internal_noise
from ..observers.templates import fit_template
from ..validation import Floats, whole_number
from .options import ReadOptions
from .reading import Reading, read_table

_OBSERVERS = {
    "ld": "linear discriminant (Hotelling template)",
    "npw": "non-prewhitening observer",
    "npwe": "non-prewhitening observer with an eye filter",
}
_RESAMPLES = 200


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """The three strategies in each condition of a table."""

    reading: Reading
    #: What the observer saw: the reading's ensembles, with any internal noise.
    ensembles: dict[str, Ensemble]
    sweep: Sweep
    internal_noise: float
    seed: int

    def __repr__(self) -> str:
        tables = [self.reading.counts().reset_index(), self.summary()]
        texts = [table.to_string(index=False, float_format="{:.3f}".format) for table in tables]
        if len(self.ensembles) > 1:
            lines = [
                f"{a} minus {b}: {d}, {design}" for a, b, d, design in self.comparisons().values
            ]
            texts.append("\n".join(["Differences in pooled AUC:", *lines]))
        return "\n\n".join([repr(self.reading), *texts])

    @property
    def prewhiten(self) -> bool:
        """Whether the observer uses the covariance."""
        return self.reading.options.observer == "ld"

    def ranking(self, strategy: str = "pooled") -> list[str]:
        """Return the conditions from the highest AUC to the lowest."""
        return sorted(self.ensembles, key=lambda name: -self.sweep.results[name][strategy].value)

    def summary(self) -> pd.DataFrame:
        """Return a row for each condition and strategy, the best condition first."""
        tables = {name or "all": self.sweep.results[name].table() for name in self.ranking()}
        return pd.concat(tables, names=["condition"]).reset_index()

    def comparisons(self, strategy: str = "pooled") -> pd.DataFrame:
        """Return the difference of every two conditions. P-values are not adjusted."""
        rows = []
        for a, b in combinations(self.ranking(strategy), 2):
            first, second = (set(self.ensembles[name].case_labels) for name in (a, b))
            design = "partly paired" if first & second else "unpaired"
            difference = self.sweep.difference(strategy, a, b)
            rows.append((a, b, difference, "paired" if first == second else design))
        return pd.DataFrame(rows, columns=["higher", "lower", "difference", "design"])

    def records(self) -> list[dict[str, Any]]:
        """Return what `mtobs evaluate --json` prints. An infinite d' is None."""
        return [
            {"condition": name or None}
            | {strategy: asdict(result[strategy]) for strategy in STRATEGIES}
            | {
                "d_prime": {
                    s: d if np.isfinite(d) else None for s, d in result.table()["d_prime"].items()
                }
            }
            for name, result in self.sweep.results.items()
        ]

    def scores(self) -> pd.DataFrame:
        """Return every image's held-out scores, with the row of the table that it came from."""
        tables = {
            name: self.reading.origins[name].assign(
                subensemble=e.subensemble,
                case=e.case,
                truth=e.truth,
                weight=e.weights,
                single_score=held_out_scores(e, single=True, prewhiten=self.prewhiten),
                multi_score=held_out_scores(e, prewhiten=self.prewhiten),
            )
            for name, e in self.ensembles.items()
        }
        return pd.concat(tables, names=["condition", None]).reset_index(0).reset_index(drop=True)

    def pictures(self, condition: str, subensemble: Any) -> tuple[Floats, Floats, Floats]:
        """Return the mean present image, the smoothed difference and the template, for images."""
        ensemble, previews = self.ensembles[condition], self.reading.previews
        part = ensemble.select(ensemble.subensemble == subensemble)
        preview = previews.get((condition, str(subensemble))) or previews[condition, ""]
        absent, present = (part.features[part.truth == t].mean(axis=0) for t in (0, 1))
        weights = fit_template(part).weights if self.prewhiten else present - absent
        return preview.means[1], preview.difference, np.tensordot(weights, preview.channels, 1)

    def methods(self) -> str:
        """Describe the analysis in a paragraph that can go into a paper."""
        options, count = self.reading.options, len(self.reading.features)
        features = f"Each image was described by {count} given features."
        if self.reading.previews:
            region = (
                "a {} x {} crop".format(*options.window) if options.window else "the whole image"
            )
            features = (
                f"Each image was reduced to {count} features by channels "
                f"({Path(options.channels).name}) centred on the signal, over {region}."
            )
        observer = _OBSERVERS[options.observer]
        if options.observer == "npwe":
            observer += f" peaking at {options.eye_peak:g} cycles per pixel"
        if self.internal_noise:
            observer += f", with internal noise of {self.internal_noise:g} times each variance"
        versions = ", ".join(f"{name} {version(name)}" for name in ("mtobs", "numpy", "scipy"))
        return (
            f"{features} The observer was the {observer}. Each case was scored by templates "
            "trained on all other cases. AUCs are Wilcoxon estimates in which a sub-ensemble has "
            "the same weight in both classes, for one template, for one template per sub-ensemble "
            "with averaged AUCs, and for the same with pooled scores (Li et al. 2017). The 95% "
            f"intervals come from {_RESAMPLES} multiplier-bootstrap resamples of cases, each with "
            f"new training. Software: {versions}; seed {self.seed}."
        )


def evaluate(
    table: str | Path,
    options: ReadOptions | None = None,
    *,
    internal_noise: float = 0.0,
    seed: int = 0,
    progress: bool = False,
) -> Evaluation:
    """Run the three strategies on every condition of a table, as `mtobs evaluate` does."""
    noise = np.random.default_rng([whole_number(seed, "seed", 0), 1])
    reading = read_table(table, options, progress=progress)
    ensembles = {
        name: with_internal_noise(ensemble, internal_noise, rng=noise)
        for name, ensemble in reading.ensembles.items()
    }
    try:
        result = sweep(
            ensembles, names=["condition"], resamples=_RESAMPLES,
            prewhiten=reading.options.observer == "ld", rng=seed, progress=progress,
        )  # fmt: skip
    except ValueError as error:
        message = str(error).removeprefix("condition '': ")
        raise ValueError(f"{table}: {message}") from None
    return Evaluation(reading, ensembles, result, internal_noise, seed)
