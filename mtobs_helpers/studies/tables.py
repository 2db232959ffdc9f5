"""A study's results as tables to read, for the console, the report and the book."""

from dataclasses import dataclass

import pandas as pd

from ..report.phrases import interval, number, p_value, spanning
from .doses import Doses
from .results import Results
from .study import Reading


@dataclass(frozen=True)
class Shown:
    """A value as text, with its interval."""

    value: str
    interval: str

    def __str__(self) -> str:
        return f"{self.value} ({self.interval})"


def _auc(aucs: Results, condition: str, measure: str, label: object = None) -> Shown | str:
    if not aucs.has(condition, measure):
        return "none"
    estimate = aucs.estimate(condition, measure, label)
    return Shown(number(estimate.value), interval(estimate.low, estimate.high))


def _heading(aucs: Results, measure: str) -> str:
    name = aucs.name(measure)
    return name[0].upper() + name[1:]


def in_order(aucs: Results) -> list[str]:
    """Return the conditions along the dose if there is one, and otherwise the best first."""
    if not aucs.conditions.dose:
        return aucs.ranking(aucs.quoted)
    systems = Doses(aucs).systems.values()
    return [doses[dose] for doses in systems for dose in sorted(doses)]


def conditions(aucs: Results) -> pd.DataFrame:
    """Return each condition's pooled AUCs, and the quoted one as d'."""
    rows = []
    for name in in_order(aucs):
        value, low, high = aucs.d_prime(name, aucs.quoted)
        row: dict[str, object] = {"Condition": name or "all"}
        row[_heading(aucs, aucs.quoted)] = _auc(aucs, name, aucs.quoted)
        if not aucs.lroc:
            row["As d'"] = Shown(number(value, 2), interval(low, high, 2))
        rows.append(row | {_heading(aucs, m): _auc(aucs, name, m) for m in aucs.pooled_measures})
    return pd.DataFrame(rows)


def strategies(aucs: Results) -> pd.DataFrame:
    """Return the other ways to combine the sub-ensembles. With only one there are none."""
    measures = [measure for measure in aucs.measures if measure not in aucs.pooled_measures]
    if aucs.untrained:
        measures = ["averaged"]
    return pd.DataFrame(
        {"Condition": name or "all"} | {_heading(aucs, m): _auc(aucs, name, m) for m in measures}
        for name in (in_order(aucs) if aucs.subensembles else [])
    )


def subensembles(aucs: Results) -> pd.DataFrame:
    """Return a row for each sub-ensemble of each condition."""
    return pd.DataFrame(
        {"Sub-ensemble": label, "Condition": name or "all"}
        | {_heading(aucs, m): _auc(aucs, name, m, label) for m in aucs.pooled_measures}
        for label in aucs.subensembles
        for name in in_order(aucs)
    )


def differences(aucs: Results) -> pd.DataFrame:
    """Return the differences in the quoted measure."""
    return pd.DataFrame(
        {
            "Higher": row.condition,
            "Lower": row.against,
            "Difference": Shown(
                number(row.value, signed=True), interval(row.low, row.high, signed=True)
            ),
            "p": p_value(row.p_value),
            "Adjusted p": p_value(row.p_adjusted),
            "Design": row.design,
        }
        for row in aucs.differences(aucs.quoted).itertuples()
    )


def dose_reductions(doses: Doses) -> pd.DataFrame:
    """Return the dose that each system saves, pooled and in each sub-ensemble."""
    return pd.DataFrame(
        {
            "System": new,
            "Against": reference,
            "Sub-ensemble": "pooled" if label is None else label,
            "Dose saved": str(doses.reduction(new, reference, label)),
        }
        for new, reference in doses.pairs
        for label in [None, *doses.aucs.subensembles]
    )


def counts(reading: Reading) -> pd.DataFrame:
    """Return the images that were supplied."""
    table = reading.counts().reset_index().rename(columns=str.capitalize)
    return table.rename(columns={"Absent": "Absent images", "Present": "Present images"})


def signals(checks: pd.DataFrame, units: str) -> pd.DataFrame:
    """Sum up `Evaluation.signal_checks` for each signal, over the conditions."""
    headings = {
        "row": "Row",
        "column": "Column",
        "slice": "Slice",
        "size": f"Size ({units})",
        "contrast": "Contrast",
    }
    shown = [key for key in headings if key in ("row", "column") or checks[key].notna().any()]
    rows = []
    for (label, *values), group in checks.groupby(
        ["subensemble", *shown], dropna=False, sort=False
    ):
        row = {"Sub-ensemble": label}
        for key, value in zip(shown, values):
            row[headings[key]] = f"{value:.3g}" if key == "contrast" else number(value, 1)
        counts = group["verdict"].value_counts().sort_index()
        verdicts = ", ".join(f"{verdict} in {count}" for verdict, count in counts.items())
        row["Signal"] = counts.index[0] if len(counts) == 1 else f"{verdicts} of the conditions"
        rows.append(row)
    return pd.DataFrame(rows).replace("nan", "varies")


def shams(checks: pd.DataFrame) -> pd.DataFrame:
    """Sum up `Evaluation.sham_checks`."""
    return pd.DataFrame(
        {
            "Condition": row.condition or "all",
            "Row, column": "varies" if pd.isna(row.row) else f"{row.row:.0f}, {row.column:.0f}",
            "AUC": Shown(number(row.value), interval(row.low, row.high)),
            "Control": "passed" if row.passed else "failed",
        }
        for row in checks.itertuples()
    )


def offsets(reading: Reading) -> pd.DataFrame:
    """Return the offset that was taken out of each condition, over its sub-ensembles."""
    found: dict[str, list[float]] = {}
    for (condition, _), preview in reading.previews.items():
        found.setdefault(condition or "all", []).append(preview.offset)
    return pd.DataFrame(
        {"Condition": name, "Present minus absent": spanning(values, "+z.2g")}
        for name, values in found.items()
    )


def assumptions(checks: pd.DataFrame) -> pd.DataFrame:
    """Sum up `Evaluation.assumption_checks`: each verdict, and where it was given."""
    names = (checks["condition"] + ": " + checks["subensemble"].astype(str)).str.lstrip(": ")
    verdicts = checks["verdict"].str.replace(r"^Not checked.*", "Too few images.", regex=True)
    return pd.DataFrame(
        {
            "Verdict": verdict,
            "Sub-ensembles": f"{len(where)} of {len(checks)}",
            "Which": "; ".join(where) if len(where) <= 6 else "",
        }
        for verdict, where in sorted(names.groupby(verdicts), key=lambda pair: -len(pair[1]))
    )
