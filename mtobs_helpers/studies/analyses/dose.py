"""The dose that each system saves against the reference."""

from typing import Any

import pandas as pd

from .analysis import Analysis
from .differences import MOST_RIVALS, factor_summaries


class DoseSaved(Analysis):
    """Dose reductions at equal detectability, pooled and in each sub-ensemble."""

    title = "Dose saved at equal detectability"
    file = "dose_reductions.csv"

    def applies(self) -> bool:
        return bool(self.study.conditions.dose)

    def findings(self) -> list[str]:
        results, found = self.results, []
        if self.study.conditions.several_doses:
            found += self._savings()
            if len(results.doses.pairs) == 1:
                found += factor_summaries(results)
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
            f"({max(doses.systems[reference]):g}) is {doses.savings[new, reference, None]}."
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
                "Dose saved": str(saved),
            }
            for (new, reference, label), saved in self.results.doses.savings.items()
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

    def _rows(self) -> list[dict[str, Any]]:
        """List what each system saves, pooled and in each sub-ensemble."""
        return [
            {"system": new, "against": reference, "subensemble": None if k is None else str(k)}
            | saved.record()
            for (new, reference, k), saved in self.results.doses.savings.items()
        ]

    def record(self, condition: str) -> dict[str, Any]:
        systems = self.results.doses.systems
        own = [row for row in self._rows() if condition in systems[row["system"]].values()]
        return {"dose_reductions": own}

    def numbers(self) -> pd.DataFrame:
        return pd.DataFrame(self._rows())
