"""The proportion correct that a model observer would reach in a forced choice."""

from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import optimize

from ...metrics.estimate import Estimate, auc_from_detectability, detectability
from ...metrics.forced_choice import proportion_correct
from ...report.phrases import listing
from ...stats.readers.choices import predict_forced_choice
from ..results import Results, with_levels
from ..study import Reading

#: AUCs are kept this far from 0 and 1, so that every d' is finite.
_MARGIN = 1e-12


@dataclass(frozen=True, eq=False)
class PredictedChoices:
    """Each condition's prediction. There are none unless the option `alternatives` was given."""

    reading: Reading
    aucs: Results

    @property
    def alternatives(self) -> int:
        """The number of images in a trial, or 0."""
        return self.reading.options.alternatives

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """The proportions correct, averaged over the sub-ensembles."""
        if not self.alternatives:
            return {}
        if self.reading.scores:
            scores = self.reading.scores.items()
            return {k: predict_forced_choice(each, self.alternatives).mean for k, each in scores}
        return {name: self._from_d_primes(name) for name in self.aucs.designs}

    def _from_d_primes(self, name: str) -> Estimate:
        """Shift all sub-ensembles alike in d', until their mean AUC is at each end in turn."""
        design, trained = self.aucs.designs[name], self.aucs.quoted == "fully_trained"
        labels = design.subensemble_labels.tolist()
        parts = [self.aucs.estimate(name, self.aucs.quoted, label).value for label in labels]
        d_primes = detectability(np.clip(parts, _MARGIN, 1 - _MARGIN))
        mean = self.aucs.estimate(name, "fully_trained_averaged" if trained else "averaged")

        def proportion(auc: float) -> float:
            if min(auc, 1 - auc) < _MARGIN:
                return float(round(auc))
            shift = optimize.brentq(
                lambda by: design.shares @ auc_from_detectability(d_primes + by) - auc, -40, 40
            )
            return float(design.shares @ proportion_correct(d_primes + shift, self.alternatives))

        value, low, high = map(proportion, (mean.value, mean.low, mean.high))
        stretch = (high - low) / (mean.high - mean.low) if mean.high > mean.low else 1.0
        return Estimate(value, mean.se * stretch, low, high)

    def sentences(self) -> list[str]:
        """Return the sentence for the answer, if there is one."""
        if not self.estimates:
            return []
        names = self.aucs.ranking(self.aucs.quoted)
        found = [f"{self.estimates[name]}{f' for {name}' if name else ''}" for name in names]
        return [
            f"With {self.alternatives} alternatives, the predicted proportion correct is "
            f"{listing(found, 4)}."
        ]

    def methods(self) -> list[str]:
        """Return the sentence for the methods paragraph, if there is one."""
        source = "all trials that could be made of the scored images"
        if not self.reading.scores:
            source = (
                f"each sub-ensemble's {self.aucs.name(self.aucs.quoted)}, for independent normal "
                "scores of equal variance"
            )
        opening = f"The proportion correct for {self.alternatives} alternatives was predicted"
        return [f"{opening} from {source}."] if self.alternatives else []

    def added_to(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return a table of results, with a row for each prediction."""
        rows = [
            with_levels(
                {"condition": name or "all", "measure": "proportion_correct", "subensemble": None}
                | asdict(estimate),
                self.reading.conditions.levels.loc[name].to_dict(),
            )
            for name, estimate in self.estimates.items()
        ]
        return pd.concat([table, pd.DataFrame(rows)], ignore_index=True) if rows else table
