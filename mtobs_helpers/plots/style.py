"""One look for every figure. The colours are Okabe and Ito's and Paul Tol's, safe for most eyes."""

from typing import Any

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

#: A class or a strategy keeps its colour through the book.
COLOURS = {
    "absent": "#0072B2",
    "present": "#D55E00",
    "single": "#CC79A7",
    "averaged": "#E69F00",
    "pooled": "#009E73",
}
#: Classes 1, 2 and 3. The reference class has the colour of "absent".
CLASS_COLOURS = (COLOURS["present"], "#DDCC77", COLOURS["absent"])
#: For anything else.
PALETTE = ("#332288", "#56B4E9", "#882255", "#999933", "#000000", "#AAAAAA")
GREY = "#666666"
STYLE: dict[Any, Any] = {
    "axes.prop_cycle": plt.cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "errorbar.capsize": 2,
    "figure.constrained_layout.use": True,
    "figure.dpi": 110,
    "figure.facecolor": "white",
    "font.size": 10,
    "legend.fontsize": "small",
    "legend.frameon": False,
    "lines.markersize": 4,
}


def use_style() -> None:
    """Apply the book's style to all later figures."""
    plt.rcParams.update(STYLE)


def panels(
    rows: int = 1, columns: int = 1, height: float = 3.2, **options: Any
) -> tuple[Figure, Any]:
    """Return a figure as wide as the page, and its Axes.

    Parameters
    ----------
    rows, columns : int, default 1
        The number of panels down and across.
    height : float, default 3.2
        The figure's height, in inches.
    **options
        Passed to Matplotlib's `subplots`, such as `sharex`.

    Returns
    -------
    figure : matplotlib.figure.Figure
        The new figure.
    axes : matplotlib.axes.Axes or ndarray of them
        Its panel, or an array of its panels.
    """
    width = 7.5 if columns > 1 else 6
    return plt.subplots(rows, columns, figsize=(width, height), **options)


def literal(label: object) -> str:
    """Return a user's label in a form that matplotlib does not read as mathematics.

    Parameters
    ----------
    label : object
        Anything that can be printed.

    Returns
    -------
    str
        Its text, with each dollar sign escaped.
    """
    return str(label).replace("$", r"\$")
