"""What a chapter calls: to check its parameters, and to put computed values into its prose."""

import ast
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from IPython import get_ipython
from IPython.display import Markdown, display
from threadpoolctl import threadpool_limits

from ..plots.style import use_style
from .chapters import declared_parameters, find_parameter

HEADLINES = "mtobs_headlines"
#: A longer table is shown in parts, since in print it would not wrap its cells.
_MAX_TABLE_ROWS = 22


class ParameterError(ValueError):
    """A chapter refuses the value of one of its parameters."""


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
        Its index is shown if it has a name.
    digits : int
        Decimal places.
    """
    say(markdown_table(frame, digits))


def markdown_table(frame: pd.DataFrame, digits: int = 3) -> str:
    """Return a table as Markdown, with its index if that has a name. A long one comes in parts."""
    frame = frame.reset_index() if any(frame.index.names) else frame

    def cell(value: object) -> str:
        return f"{value:z.{digits}f}" if isinstance(value, float) else plain(value)

    def lines(*rows: Iterable[str]) -> list[str]:
        return [f"| {' | '.join(row)} |" for row in rows]

    header = lines(map(plain, frame.columns), ["---"] * frame.shape[1])
    body = lines(*(map(cell, row) for row in frame.itertuples(index=False)))
    parts = np.array_split(body, 1 + len(body) // _MAX_TABLE_ROWS)
    return "\n\n".join("\n".join([*header, *part]) for part in parts)


def headlines(**numbers: float) -> None:
    """Record the chapter's main results, which `mtobs run` gathers in a CSV file.

    Parameters
    ----------
    **numbers : float
        Each becomes a column.
    """
    values = {name: float(value) for name, value in numbers.items()}
    text = ", ".join(f"{name} = {value:.4g}" for name, value in values.items())
    display({"text/plain": text}, metadata={HEADLINES: values}, raw=True)
