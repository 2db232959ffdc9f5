"""Sections as plain lists and dicts, for JSON."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import fields, is_dataclass
from typing import Any

from .section import Section


def records(sections: Sequence[Section], conditions: Iterable[str]) -> list[dict[str, Any]]:
    """Return an object for each condition, with the keys of all sections."""
    return [
        _plain({key: value for each in sections for key, value in each.record(name).items()})
        for name in conditions
    ]


def as_record(result: Any) -> dict[str, Any]:
    """Return a dataclass's fields, apart from those that it hides from its repr."""
    return {each.name: getattr(result, each.name) for each in fields(result) if each.repr}


def _plain(value: Any) -> Any:
    """Turn dataclasses into dicts, keys into text, and numbers that JSON lacks into null."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, dict):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    if is_dataclass(value):
        return _plain(as_record(value))
    return value
