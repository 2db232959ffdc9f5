"""A study's systems along its dose factor."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..stats.dose import DoseCurve, DoseReduction, dose_curve, dose_reduction
from .conditions import find_label
from .results import Results

#: Stands for the infinite d' of an AUC of 0 or 1.
_FAR = 1e6


@dataclass(frozen=True, eq=False)
class Doses:
    """Dose curves and reductions in the measure that is quoted, each computed once."""

    aucs: Results
    _curves: dict[Hashable, dict[str, DoseCurve]] = field(default_factory=dict)
    _reductions: dict[tuple[str, str, Hashable], DoseReduction] = field(default_factory=dict)

    @cached_property
    def systems(self) -> dict[str, dict[float, str]]:
        """Each system's condition at each dose, the strongest system first."""
        systems = self.aucs.conditions.systems()
        shared = set.intersection(*(set(doses) for doses in systems.values()))

        def strength(system: str) -> tuple[float, float]:
            # The AUCs at the shared doses decide. If there are none, or all are 1, d' does, once
            # its usual rise with the root of the dose is taken out.
            own, measure = systems[system], self.aucs.quoted_auc
            aucs = [self.aucs.estimate(own[dose], measure).value for dose in sorted(shared)]
            at_unit_dose = [self.aucs.d_prime(own[k], measure)[0] / np.sqrt(k) for k in own]
            return sum(aucs), float(np.mean(np.clip(at_unit_dose, -_FAR, _FAR)))

        return {name: systems[name] for name in sorted(systems, key=strength, reverse=True)}

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """Each other system with the reference. There are none without a dose."""
        conditions = self.aucs.conditions
        if not conditions.dose:
            return []
        reference = conditions.reference or next(iter(conditions.systems()))
        return [(system, reference) for system in self.systems if system != reference]

    def _at_doses(self, system: str) -> dict[float, Any]:
        fully_trained = self.aucs.quoted == "fully_trained"
        results = self.aucs.trained if fully_trained else self.aucs.sweep.results
        return {dose: results[name] for dose, name in self.systems[system].items()}

    def _label(self, subensemble: Hashable) -> Any:
        if subensemble is None:
            return None
        labels = next(iter(self.aucs.designs.values())).subensemble_labels.tolist()
        return find_label(subensemble, labels, "sub-ensemble")

    def curves(self, subensemble: Hashable = None) -> dict[str, DoseCurve]:
        """Return each system's curve."""
        label = self._label(subensemble)
        if label not in self._curves:
            self._curves[label] = {
                name: dose_curve(self._at_doses(name), subensemble=label) for name in self.systems
            }
        return dict(self._curves[label])

    def reduction(self, new: str, reference: str, subensemble: Hashable = None) -> DoseReduction:
        """Return what one system saves against another."""
        new, reference = (find_label(n, list(self.systems), "system") for n in (new, reference))
        key = new, reference, self._label(subensemble)
        if key not in self._reductions:
            results = self._at_doses(new), self._at_doses(reference)
            self._reductions[key] = dose_reduction(*results, subensemble=key[2])
        return self._reductions[key]

    def _records(self, new: str, reference: str) -> list[dict[str, Any]]:
        return [
            {"system": new, "against": reference, "subensemble": None if k is None else str(k)}
            | self.reduction(new, reference, k).record()
            for k in [None, *self.aucs.subensembles]
        ]

    def table(self) -> pd.DataFrame:
        """Return a row for each of `pairs`, pooled and in each sub-ensemble."""
        return pd.DataFrame([row for pair in self.pairs for row in self._records(*pair)])

    def records_of(self, condition: str) -> list[dict[str, Any]]:
        """Return the rows of `table` for the system that a condition belongs to."""
        pairs = [pair for pair in self.pairs if condition in self.systems[pair[0]].values()]
        return [row for pair in pairs for row in self._records(*pair)]
