"""Sections as plain text: the answer, the methods paragraph, and what the console shows."""

import textwrap
from collections.abc import Sequence

import pandas as pd

from .section import Section

_WIDTH = 100
_MOST_ROWS = 200


def answer(sections: Sequence[Section]) -> list[str]:
    """Return the findings of all sections."""
    return [sentence for section in sections for sentence in section.findings()]


def cautions(sections: Sequence[Section]) -> list[str]:
    """Return the cautions of all sections."""
    return [sentence for section in sections for sentence in section.cautions()]


def methods(sections: Sequence[Section]) -> str:
    """Return the methods paragraph."""
    return " ".join(sentence for section in sections for sentence in section.methods())


def console(sections: Sequence[Section]) -> str:
    """Return the answer and the cautions, then each section's table and notes."""
    opening = [*answer(sections), *(f"Caution: {each}" for each in cautions(sections))]
    parts = ["\n".join(textwrap.fill(each, _WIDTH, break_on_hyphens=False) for each in opening)]
    for section in (each for each in sections if each.printed):
        if len(table := section.table()):
            parts.append(f"{section.title}:\n{_aligned(table)}")
        if notes := section.notes():
            parts.append("\n".join(notes))
    return "\n\n".join(parts)


def _aligned(table: pd.DataFrame) -> str:
    """Write a table's first rows in columns."""
    rows = [list(table), *table.head(_MOST_ROWS).map(str).to_numpy().tolist()]
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    if len(table) > _MOST_ROWS:
        lines.append(f"  and {len(table) - _MOST_ROWS} more, which --json and --report give")
    return "\n".join(lines)
