"""The dose that each system saves against the reference."""

from typing import Any

import pandas as pd

from .analysis import Analysis
from .differences import MOST_RIVALS, factor_summaries


class DoseSaved(Analysis):
    """Dose reductions at equal detectability, pooled and in each sub-ensemble."""

    file = "dose_reductions.csv"

    def applies(self) -> bool:
        return bool(self.study.conditions.dose)

    def title(self) -> str:
        return "Dose saved at equal detectability"

    def findings(self) -> list[str]:
        results, found = self.results, []
        if self.study.conditions.several_doses:
            found = self._savings() + (
                factor_summaries(results) if len(results.doses.pairs) == 1 else []
            )
        if results.d_prime_measure is not results.quoted:
            found.append(
                f"Doses are compared on the {results.d_prime_measure.name}, since the "
                f"{results.quoted.name} has no d'."
            )
        return found

    def _savings(self) -> list[str]:
        """Say what the strongest systems save, or how a lone system's d' follows the dose."""
        doses, conditions = self.results.doses, self.study.conditions
        if not doses.pairs:
            return [f"In this study {curve}." for curve in doses.curves().values()]
        found = [
            f"The dose that {conditions.called(new)} saves while matching "
            f"{conditions.called(reference)} at its highest dose "
            f"({max(doses.systems[reference]):g}) is {doses.reduction(new, reference)}."
            for new, reference in doses.pairs[:MOST_RIVALS]
        ]
        if len(doses.pairs) > MOST_RIVALS:
            found.append(
                f"The other {len(doses.pairs) - MOST_RIVALS} are weaker, and listed below."
            )
        if not conditions.reference:
            first = conditions.called(doses.pairs[0][1])
            found.append(f"The reference is {first}, the table's first; --reference names another.")
        return found

    def explanation(self) -> list[str]:
        text = (
            "The share of the reference's highest dose that the other system can do without. Where "
            "the match lies beyond the measured doses there is only a bound, such as “at least”."
        )
        return [text] if self.results.doses.pairs else []

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "System": new,
                "Against": reference,
                "Sub-ensemble": "pooled" if label is None else label,
                "Dose saved": str(self.results.doses.reduction(new, reference, label)),
            }
            for new, reference in self.results.doses.pairs
            for label in [None, *self.results.subensembles]
        )

    def methods(self) -> list[str]:
        systems = self.study.conditions.systems()
        if not any(len(doses) > 1 for doses in systems.values()):
            return []
        fit = "log d' was fitted by a smooth curve in log dose, with no slope assumed"
        if len(systems) == 1:
            return [f"Over the doses, {fit}."]
        return [
            f"For each system, {fit}; a dose reduction is where the curve reaches the reference's "
            "d' at its highest dose, and was never extrapolated."
        ]

    def _rows(self, pairs: list[tuple[str, str]]) -> list[dict[str, Any]]:
        """List what each (new, reference) saves, pooled and in each sub-ensemble."""
        return [
            {"system": new, "against": reference, "subensemble": None if k is None else str(k)}
            | self.results.doses.reduction(new, reference, k).record()
            for new, reference in pairs
            for k in [None, *self.results.subensembles]
        ]

    def record(self, condition: str) -> dict[str, Any]:
        doses = self.results.doses
        own = [pair for pair in doses.pairs if condition in doses.systems[pair[0]].values()]
        return {"dose_reductions": self._rows(own)}

    def numbers(self) -> pd.DataFrame:
        return pd.DataFrame(self._rows(self.results.doses.pairs))
