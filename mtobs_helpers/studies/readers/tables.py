"""A reader study's results as tables to read, for the console, the report and the book."""

import pandas as pd

from ...metrics.estimate import Difference, Estimate
from ...report.phrases import interval, number, p_value
from ..tables import Shown
from .results import ReaderResults


def _shown(estimate: Estimate | None, digits: int = 3) -> Shown | str:
    if estimate is None:
        return "none"
    signed = isinstance(estimate, Difference)
    ends = interval(estimate.low, estimate.high, digits, signed=signed)
    return Shown(number(estimate.value, digits, signed=signed), ends)


def _heading(results: ReaderResults, measure: str) -> str:
    name = results.name(measure)
    return name[0].upper() + name[1:]


def conditions(results: ReaderResults) -> pd.DataFrame:
    """Return each condition's means, and the quoted one as d'."""
    rows = []
    for name in results.ranking(results.quoted):
        row: dict[str, object] = {"Condition": name or "all"}
        for measure in results.shown_measures:
            panel = results.panels[measure][name]
            row[_heading(results, measure)] = _shown(panel.mean)
            if measure == results.d_prime_measure and panel.alternatives:
                value, low, high = panel.d_prime
                row["As d'"] = Shown(number(value, 2), interval(low, high, 2))
        rows.append(row)
    return pd.DataFrame(rows)


def differences(results: ReaderResults) -> pd.DataFrame:
    """Return the differences in the quoted measure."""
    return pd.DataFrame(
        {
            "Higher": row.condition,
            "Lower": row.against,
            "Difference": _shown(Difference(row.value, row.se, row.low, row.high, row.p_value)),
            "df": number(row.dof, 1),
            "p": p_value(row.p_value),
            "Adjusted p": p_value(row.p_adjusted),
        }
        for row in results.differences(results.quoted).itertuples()
    )


def readers(results: ReaderResults) -> pd.DataFrame:
    """Return a row for each reader in each condition. A lone reader needs none."""
    measures = dict.fromkeys([results.quoted, results.d_prime_measure])
    return pd.DataFrame(
        {"Condition": name or "all", "Reader": reader}
        | {_heading(results, m): _shown(results.panels[m][name].readers[reader]) for m in measures}
        for name in (results.ranking(results.quoted) if results.several_readers else [])
        for reader in results.conditions[name].merits
    )


def subensembles(results: ReaderResults) -> pd.DataFrame:
    """Return a row for each sub-ensemble of each condition."""
    heading = _heading(results, results.quoted)
    return pd.DataFrame(
        {"Sub-ensemble": label, "Condition": name or "all"}
        | {heading: _shown(results.conditions[name].subensembles[label].mean)}
        for label in results.subensembles
        for name in results.ranking(results.quoted)
    )


def model(results: ReaderResults) -> pd.DataFrame:
    """Return the model's figures, and their differences from the readers'."""
    measures = dict.fromkeys(
        [results.quoted, results.d_prime_measure] if results.agreements else []
    )
    return pd.DataFrame(
        {
            "Condition": name or "all",
            "Measure": results.name(measure),
            "Model": _shown(results.model_panels[measure][name].mean),
            "Model minus readers": _shown(results.agreements[measure].differences[name]),
            "p": p_value(results.agreements[measure].differences[name].p_value),
        }
        for measure in measures
        for name in results.ranking(results.quoted)
    )


def internal_noise(results: ReaderResults) -> pd.DataFrame:
    """Return the efficiencies, and the predictions for conditions that the noise did not see."""
    agreement = results.agreements.get(results.d_prime_measure)
    if agreement is None or not agreement.efficiency:
        return pd.DataFrame()
    rows = []
    for name in results.ranking(results.quoted):
        row = {"Condition": name or "all", "Efficiency": _shown(agreement.efficiency.get(name), 2)}
        if prediction := agreement.predictions.get(name):
            row["Noise of the others"] = number(prediction.internal_noise, 2)
            row["Prediction"] = number(prediction.value)
            row["Prediction minus readers"] = _shown(prediction.error)
        rows.append(row)
    return pd.DataFrame(rows).fillna("none")


def decisions(results: ReaderResults) -> pd.DataFrame:
    """Return how often each class was the most probable one, for each true class."""
    classes = results.read.classes
    return pd.DataFrame(
        {"Condition": name or "all", "True class": true_class}
        | {f"Decided {decided}": _shown(row[k]) for decided, row in zip(classes, point)}
        for name, point in results.operating_points.items()
        for k, true_class in enumerate(classes)
    )


def counts(results: ReaderResults) -> pd.DataFrame:
    """Return what was supplied."""
    return results.read.counts().reset_index().rename(columns=str.capitalize)
