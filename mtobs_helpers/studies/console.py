"""What ``mtobs evaluate`` prints."""

import textwrap

import pandas as pd

from . import tables
from .doses import Doses
from .results import Results
from .search import words
from .study import Reading

_WIDTH = 100
_MOST_ROWS = 200


def text(
    reading: Reading,
    aucs: Results,
    answer: list[str],
    signals: pd.DataFrame,
    shams: pd.DataFrame,
    doses: Doses,
) -> str:
    """Return the answer, then the results, then what was read."""
    parts = {
        "Conditions, with 95% intervals": tables.conditions(aucs),
        f"Differences in {aucs.name(aucs.quoted)}": tables.differences(aucs),
        "Dose saved at equal detectability": tables.dose_reductions(doses),
        "Each sub-ensemble": tables.subensembles(aucs),
        "Other ways to combine the sub-ensembles": tables.strategies(aucs),
        "LROC area by the radius within which a mark counts": words.by_radius(aucs),
        "Signals": tables.signals(signals, reading.options.units),
        "Control at a sham site, where the AUC should be 0.5": tables.shams(shams),
        "Supplied": tables.counts(reading),
    }
    return laid_out(answer, parts, repr(reading))


def laid_out(answer: list[str], parts: dict[str, pd.DataFrame], read: str) -> str:
    """Wrap the answer, and put each table that has rows under its title."""
    opening = "\n".join(textwrap.fill(each, _WIDTH, break_on_hyphens=False) for each in answer)
    shown = [f"{title}:\n{_aligned(table)}" for title, table in parts.items() if len(table)]
    return "\n\n".join([opening, *shown, read])


def _aligned(table: pd.DataFrame) -> str:
    rows = [list(table), *table.head(_MOST_ROWS).map(str).to_numpy().tolist()]
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    if len(table) > _MOST_ROWS:
        lines.append(f"  and {len(table) - _MOST_ROWS} more, which --json and --report give")
    return "\n".join(lines)
