"""The table of every image's score, as scores.csv has it."""

from collections.abc import Callable

import pandas as pd

from ...scores import Scores
from ..study import Study


def by_origin(
    study: Study, table_of: Callable[[str, Scores], pd.DataFrame], scores: dict[str, Scores]
) -> pd.DataFrame:
    """Join the table of each condition's scores to the rows that its images came from."""
    tables = {name: study.origins[name].join(table_of(name, each)) for name, each in scores.items()}
    table = pd.concat(tables, names=["condition", None]).reset_index(0).reset_index(drop=True)
    return table.astype({"localized": int}) if "localized" in table else table
