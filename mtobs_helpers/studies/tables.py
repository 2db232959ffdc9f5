"""The tables to read that the chapters show as well as the console and the report."""

from collections.abc import Hashable, Iterable
from typing import Any

import pandas as pd

from ..report.phrases import Shown, number, p_value, shown
from .results import Measure, Results
from .study import Study


def from_rows(rows: Iterable[dict[str, Any]]) -> pd.DataFrame:
    """Make a table, in which a study's only condition is "all" if it has no name."""
    return pd.DataFrame(rows).replace({"Condition": {"": "all"}, "condition": {"": "all"}})


def d_prime(results: Results, condition: str) -> Shown:
    """Write one condition's quoted estimate as a d'."""
    value, low, high = results.d_prime(condition)
    return Shown.of(value, low, high, 2)


def heading(measure: Measure) -> str:
    """Return a measure's name as the heading of a column."""
    return measure.name[0].upper() + measure.name[1:]


def estimates(
    results: Results, measures: Iterable[Measure], condition: str, subensemble: Hashable = None
) -> dict[str, Shown | str]:
    """Return one condition's cell under each measure's heading."""
    return {
        heading(each): shown(results.estimate(condition, each.key, subensemble))
        if condition in each.conditions
        else "none"
        for each in measures
    }


def conditions(results: Results) -> pd.DataFrame:
    """Return each condition's main results, the quoted one first and also as d'."""
    quoted, main, rows = results.quoted, [each for each in results.measures if each.main], []
    for name in results.in_order():
        row = {"Condition": name} | estimates(results, [quoted], name)
        if quoted.has_d_prime:
            row["As d'"] = d_prime(results, name)
        rows.append(row | estimates(results, main, name))
    return from_rows(rows)


def subensembles(results: Results) -> pd.DataFrame:
    """Return a row for each sub-ensemble of each condition."""
    main, names = [each for each in results.measures if each.main], results.in_order()
    return from_rows(
        {"Sub-ensemble": label, "Condition": name} | estimates(results, main, name, label)
        for label in results.subensembles
        for name in names
    )


def differences(results: Results) -> pd.DataFrame:
    """Return the differences in the quoted measure. A panel's design is stated elsewhere."""
    rows = []
    for row in results.differences.to_dict("records"):
        difference = Shown.of(row["value"], row["low"], row["high"], signed=True)
        named = {"Higher": row["condition"], "Lower": row["against"], "Difference": difference}
        tested = {"p": p_value(row["p_value"]), "Adjusted p": p_value(row["p_adjusted"])}
        if "dof" in row:
            rows.append(named | {"df": number(row["dof"], 1)} | tested)
        else:
            rows.append(named | tested | {"Design": row["design"]})
    return pd.DataFrame(rows)


def counts(study: Study) -> pd.DataFrame:
    """Return what was supplied."""
    table = study.counts().reset_index().rename(columns=str.capitalize)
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
    stated = [key for key in headings if key in ("row", "column") or checks[key].notna().any()]
    rows = []
    for (label, *values), group in checks.groupby(
        ["subensemble", *stated], dropna=False, sort=False
    ):
        row = {"Sub-ensemble": label}
        for key, value in zip(stated, values):
            row[headings[key]] = f"{value:.3g}" if key == "contrast" else number(value, 1)
        counts = group["verdict"].value_counts().sort_index()
        verdicts = ", ".join(f"{verdict} in {count}" for verdict, count in counts.items())
        row["Signal"] = counts.index[0] if len(counts) == 1 else f"{verdicts} of the conditions"
        rows.append(row)
    return pd.DataFrame(rows).replace("nan", "varies")


def shams(checks: pd.DataFrame) -> pd.DataFrame:
    """Sum up `Evaluation.sham_checks`."""
    return from_rows(
        {
            "Condition": row.condition,
            "Row, column": "varies" if pd.isna(row.row) else f"{row.row:.0f}, {row.column:.0f}",
            "AUC": Shown.of(row.value, row.low, row.high),
            "Control": "passed" if row.passed else "failed",
        }
        for row in checks.itertuples()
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
