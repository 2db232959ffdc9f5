"""A reader study's results as plain lists and dicts, for JSON."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from ...stats.readers.panel import Panel
from .results import ReaderResults


def reader_records(results: ReaderResults, why: str) -> list[dict[str, Any]]:
    """Return each condition's estimates, and its differences from the others."""
    records = {name: _record(results, name, why) for name in results.conditions}
    for row in results.all_differences.to_dict("records"):
        label, first = row.pop("subensemble"), row.pop("condition")
        key = "differences"
        if not pd.isna(label):
            key, row["subensemble"] = "subensemble_differences", label
        turned = {"value": -row["value"], "low": -row["high"], "high": -row["low"]}
        records[first][key].append(row)
        records[row["against"]][key].append(row | turned | {"against": first})
    return [_finite(record) for record in records.values()]


def _record(results: ReaderResults, name: str, why: str) -> dict[str, Any]:
    panels = {measure: each[name] for measure, each in results.panels.items()}
    plain = panels[results.d_prime_measure]
    record: dict[str, Any] = {
        "condition": name or None,
        "factors": results.read.conditions.levels.astype(object).loc[name].to_dict(),
        **{measure: asdict(panel.mean) for measure, panel in panels.items()},
        "d_prime": {measure: _d_prime(panel) for measure, panel in panels.items()},
        "subensembles": _by_label(plain),
        "fully_trained": None,
        "readers": {
            reader: asdict(estimate)
            | {measure: asdict(panel.readers[reader]) for measure, panel in panels.items()}
            for reader, estimate in plain.readers.items()
            if reader != ""
        },
        "reader_design": results.design,
        "fixed_readers": plain.fixed_readers,
        "dof": panels[results.quoted].dof,
        "differences": [],
        "subensemble_differences": [],
        "quote": {"measure": results.quoted, "why": why},
    }
    if "lroc" in panels:
        del record["d_prime"]["lroc"]
        record["lroc_subensembles"] = _by_label(panels["lroc"])
    if "proportion_correct" in panels:
        record["alternatives"] = results.read.options.alternatives or None
    if results.read.classes:
        record["classes"] = results.read.classes
    if name in results.operating_points:
        record["operating_point"] = [list(map(asdict, k)) for k in results.operating_points[name]]
    if results.agreements:
        record["model"] = _model(results, name)
    return record


def _by_label(panel: Panel) -> dict[str, dict[str, float]]:
    return {str(label): asdict(part.mean) for label, part in panel.subensembles.items()}


def _d_prime(panel: Panel) -> float | None:
    return float(panel.d_prime[0]) if panel.alternatives else None


def _model(results: ReaderResults, name: str) -> dict[str, Any]:
    matched = results.agreements[results.d_prime_measure]
    optional = {
        "rank_agreement": results.agreements[results.quoted].ranks,
        "efficiency": matched.efficiency.get(name),
        "internal_noise": matched.internal_noise,
        "held_out": matched.predictions.get(name),
    }
    return {
        "name": results.read.model,
        **{measure: asdict(each[name].mean) for measure, each in results.model_panels.items()},
        "differences": [
            {"against": "readers", "measure": measure} | asdict(agreement.differences[name])
            for measure, agreement in results.agreements.items()
        ],
        **{key: None if each is None else asdict(each) for key, each in optional.items()},
    }


def _finite(value: Any) -> Any:
    """Write infinities as null, since JSON has none."""
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_finite(each) for each in value]
    if isinstance(value, float):
        return float(value) if np.isfinite(value) else None
    return value
