"""What a chapter calls: to check its parameters, and to put computed values into its prose."""

import ast
import os
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from IPython import get_ipython
from IPython.display import Markdown, display
from threadpoolctl import threadpool_limits

from ..metrics.digits import places
from ..metrics.digits import plus_minus as plus_minus
from ..metrics.estimate import Difference, Estimate, p_clause
from ..plots.style import use_style
from .chapters import HEADLINES, ParameterError, declared_parameters, find_parameter
from .folding import NO_FOLDING, fold_this_cell

#: A longer table is shown in parts, since in print it would not wrap its cells.
_MAX_TABLE_ROWS = 22


def start() -> None:
    """Check and convert the chapter's parameters, in place, and set the style of its figures.

    papermill passes lists and some numbers as text, and lets a misspelt name through.
    """
    namespace = get_ipython().user_ns
    history = namespace["In"]
    parameters = next(filter(None, map(declared_parameters, reversed(history))), {})
    if history[-2].startswith("# Parameters\n"):  # the cell that papermill adds
        for node in ast.walk(ast.parse(history[-2])):
            if isinstance(node, ast.Assign):
                find_parameter(parameters, ast.unparse(node.targets[0]))
    for name, parameter in parameters.items():
        namespace[name] = parameter.convert(namespace[name])
    threadpool_limits(1)  # the matrices are small, and threads only slow them down
    use_style()


def require(condition: object, name: str, rule: str) -> None:
    """Refuse a parameter's value, by name, unless a condition holds.

    Parameters
    ----------
    condition : bool
        True if the value is legal.
    name : str
        The parameter.
    rule : str
        What a legal value is, such as "must be at least 10".
    """
    if not condition:
        raise ParameterError(f"{name} {rule}, not {get_ipython().user_ns[name]!r}")


def say(text: str) -> None:
    """Show prose.

    Parameters
    ----------
    text : str
        Markdown. Pass any text of the user's through `plain` first.
    """
    display(Markdown(text))


def solution() -> None:
    """Fold what the rest of this cell displays, so that running it gives no answer away."""
    if NO_FOLDING not in os.environ:
        fold_this_cell("Show the solution")


def estimate(result: Estimate, digits: int = 3) -> str:
    """Write an estimate with its 95% interval, and a difference with its sign as well.

    Parameters
    ----------
    result : Estimate or Difference
        What to write.
    digits : int
        Decimal places. More are shown where an end of the interval would round to zero.

    Returns
    -------
    str
        The value, followed by the interval in brackets.

    Examples
    --------
    >>> estimate(Estimate(0.8123, 0.02, 0.77, 0.85))
    '0.812 (95% CI 0.770 to 0.850)'
    >>> estimate(Difference(0.044, 0.02, -0.0004, 0.088, 0.052))
    '+0.0440 (95% CI -0.0004 to +0.0880)'
    """
    if _words_itself(result):
        return str(result)
    return "{} (95% CI {} to {})".format(*_value_and_ends(result, digits))


def _words_itself(result: Estimate) -> bool:
    """Say whether an estimate is of a special kind, such as a dose reduction with its bounds."""
    return type(result) not in (Estimate, Difference)


def _value_and_ends(result: Estimate, digits: int) -> list[str]:
    """Write an estimate and the two ends of its interval, to the same number of places."""
    digits = places(digits, result.low, result.high, (result.high - result.low) / 2)
    sign = "+" if isinstance(result, Difference) else ""
    return [f"{each:{sign}z.{digits}f}" for each in (result.value, result.low, result.high)]


def p_value(p: float) -> str:
    """Write a p-value.

    Parameters
    ----------
    p : float
        From 0 to 1.

    Returns
    -------
    str
        Such as "p = 0.031" or "p < 0.001".
    """
    return p_clause(p)


def plain(value: object) -> str:
    """Keep a value from being read as markup.

    Parameters
    ----------
    value : object
        Anything, with any characters.

    Returns
    -------
    str
        Markdown that shows it literally.
    """
    return re.sub(r"[\\`*_{}\[\]<>#|$&~:@!\n]|^[-+=]", lambda m: f"&#{ord(m[0])};", str(value))


def table(frame: pd.DataFrame, digits: int = 3) -> None:
    """Show a table.

    Parameters
    ----------
    frame : pandas.DataFrame
        Its index is shown if it has a name. An `Estimate` is shown with its interval in brackets.
    digits : int
        Decimal places.
    """
    say(markdown_table(frame, digits))


def markdown_table(frame: pd.DataFrame, digits: int = 3) -> str:
    """Return a table as Markdown, with its index if that has a name. A long one comes in parts."""
    frame = frame.reset_index() if any(frame.index.names) else frame

    def cell(value: object) -> str:
        if isinstance(value, Estimate) and not _words_itself(value):
            return "{} ({} to {})".format(*_value_and_ends(value, digits))
        return f"{value:z.{digits}f}" if isinstance(value, float) else plain(value)

    def lines(*rows: Iterable[str]) -> list[str]:
        return [f"| {' | '.join(row)} |" for row in rows]

    header = lines(map(plain, frame.columns), ["---"] * frame.shape[1])
    body = lines(*(map(cell, row) for row in frame.itertuples(index=False)))
    parts = np.array_split(body, 1 + len(body) // _MAX_TABLE_ROWS)
    return "\n\n".join("\n".join([*header, *part]) for part in parts)


def headlines(**numbers: float) -> None:
    """Record the chapter's main results, which `mtobs run` gathers in a CSV file. Show nothing.

    Parameters
    ----------
    **numbers : float
        Each becomes a column.
    """
    values = {name: float(value) for name, value in numbers.items()}
    display({"text/plain": ""}, metadata={HEADLINES: values}, raw=True)
