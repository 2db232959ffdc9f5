"""What ends every study: which figure to quote, and what was read."""

from importlib.metadata import version
from typing import Any

import pandas as pd

from ...stats.readers.designs import design_name
from .. import tables
from .analysis import Analysis


class AdviceAndCounts(Analysis):
    """The task's last words, what each condition was given, and how the table was understood."""

    title = "Supplied"

    def findings(self) -> list[str]:
        return [self.results.advice]

    def cautions(self) -> list[str]:
        return [*self.results.cautions, *self.study.doubts]

    def table(self) -> pd.DataFrame:
        return tables.counts(self.study)

    def notes(self) -> list[str]:
        lines = repr(self.study).splitlines()
        if self.results.several_readers:
            lines.append(f"Design: {design_name(list(self.results.panels.values()))}.")
        return lines

    def methods(self) -> list[str]:
        versions = ", ".join(f"{name} {version(name)}" for name in ("mtobs", "numpy", "scipy"))
        return [f"Software: {versions}; seed {self.study.options.seed}."]

    def record(self, condition: str) -> dict[str, Any]:
        return {"quote": {"measure": self.results.quoted.key, "why": self.results.advice}}
