"""A study's results as plain lists and dicts, for JSON."""

from dataclasses import asdict
from typing import Any

import numpy as np

from ..metrics.estimate import Estimate
from ..stats.comparison import STRATEGIES
from ..stats.trained.result import TrainedEstimates
from .results import Results


def condition_records(results: Results) -> dict[str, dict[str, Any]]:
    """Return each condition's estimates, and its differences from the others."""
    records = {name: _record(results, name) for name in results.designs}
    for row in results.all_differences().to_dict("records"):
        label, first = row.pop("subensemble"), row.pop("condition")
        key = "differences"
        if label is not None:
            key, row["subensemble"] = "subensemble_differences", str(label)
        turned = {"value": -row["value"], "low": -row["high"], "high": -row["low"]}
        records[first][key].append(row)
        records[row["against"]][key].append(row | turned | {"against": first})
    return records


def _record(results: Results, name: str) -> dict[str, Any]:
    measures = results.measures if results.scored else STRATEGIES
    d_primes = {measure: float(results.d_prime(name, measure)[0]) for measure in measures}
    levels = results.conditions.levels.astype(object).loc[name]
    record: dict[str, Any] = {"condition": name or None, "factors": levels.to_dict()}
    record |= {measure: asdict(results.estimate(name, measure)) for measure in measures}
    record["d_prime"] = {key: d if np.isfinite(d) else None for key, d in d_primes.items()}
    record["subensembles"] = _by_label(results.sweep.results[name].subensembles)
    if results.lroc:
        del record["d_prime"]["lroc"]
        record["lroc_subensembles"] = _by_label(results.lroc[name].subensembles)
    if results.searches:
        record["search"] = results.searches.record(name)
    record["fully_trained"] = None
    if name in results.trained:
        trained = results.trained[name]
        record["fully_trained"] = _trained(trained) | {"d_prime": _trained(trained.d_prime)}
    return record | {"differences": [], "subensemble_differences": []}


def _trained(estimates: TrainedEstimates) -> dict[str, Any]:
    return {
        "averaged": asdict(estimates.averaged),
        "pooled": asdict(estimates.pooled),
        "subensembles": _by_label(estimates.subensembles),
    }


def _by_label(estimates: dict[Any, Estimate]) -> dict[str, dict[str, float]]:
    return {str(label): asdict(estimate) for label, estimate in estimates.items()}
