"""Detectability against dose, for several systems."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ..metrics.estimate import auc_from_detectability
from ..stats.dose import DoseCurve, DoseReduction
from ..validation import Floats
from .style import GREY, PALETTE, literal

_MARKERS = "osD^vPX"
#: The axis of d' covers at most this factor, so that an estimate near zero does not flatten it.
_MAX_RANGE = 30.0


def dose_curves(
    curves: Mapping[Any, DoseCurve],
    ax: Axes,
    *,
    measure: Literal["d_prime", "auc"] = "d_prime",
    reductions: Mapping[Any, DoseReduction] | None = None,
    dose_label: str = "dose",
    legend: bool = True,
) -> None:
    """Draw each system's estimates with their 95% intervals, and its curve between them.

    An estimate that lies off the axis, such as a d' of zero, is an open triangle at the edge.

    Parameters
    ----------
    curves : mapping of label to DoseCurve
        The systems. They take the palette's colours in this order.
    ax : matplotlib.axes.Axes
        Where to draw. Dose is on a logarithmic axis.
    measure : {"d_prime", "auc"}, default "d_prime"
        What to draw. The axis of d' is logarithmic, so that a power law is a straight line.
    reductions : mapping of label to DoseReduction, optional
        The dose reductions of some of the systems, against one reference. A dotted line is the
        level to reach, and an arrow runs to each equal dose that was found. A bound has no arrow.
        The legend gives each result.
    dose_label : str, default "dose"
        The label of the horizontal axis.
    legend : bool, default True
        Whether to add the legend. It goes below the axes, where it cannot be taken for data.
    """
    if measure not in ("d_prime", "auc"):
        raise ValueError(f"measure must be 'd_prime' or 'auc', not {measure!r}")
    reductions = reductions or {}

    def height(d_prime: Floats | float) -> Floats:
        return auc_from_detectability(d_prime) if measure == "auc" else np.asarray(d_prime)

    _scale_axes(curves, ax, measure, dose_label)
    handles, labels = [], []
    # Systems are drawn a little apart, so that their intervals do not hide one another.
    step = np.log(np.divide(*ax.get_xlim()[::-1])) * min(0.012, 0.05 / len(curves))
    shifts = np.exp(step * (np.arange(len(curves)) - (len(curves) - 1) / 2))
    styles = zip(cycle(PALETTE), cycle(_MARKERS), shifts)
    for (name, curve), (colour, marker, shift) in zip(curves.items(), styles):
        _draw_estimates(curve.table(), shift * curve.doses, ax, measure, colour, marker)
        if curve.has_slope:
            doses = np.geomspace(curve.doses[0], curve.doses[-1], 60)
            ax.plot(doses, height(curve.at(doses)), color=colour, linewidth=1.5)
        label = literal(name)
        if name in reductions:
            level = float(height(reductions[name].reference_d_prime))
            _draw_reduction(reductions[name], level, ax, colour)
            label += f": dose saved {reductions[name].phrase}"
        handles.append(Line2D([], [], color=colour, marker=marker))
        labels.append(label)
    if legend:
        ax.legend(handles, labels, loc="upper center", bbox_to_anchor=(0.5, -0.2))


def _scale_axes(curves: Mapping[Any, DoseCurve], ax: Axes, measure: str, label: str) -> None:
    """Set the scales, limits, ticks and labels of both axes."""
    doses = np.unique(np.concatenate([curve.doses for curve in curves.values()]))
    ax.set(xscale="log", xlim=(doses[0] / 1.15, doses[-1] * 1.15), xlabel=literal(label))
    ticks = [doses[0]]
    for dose in doses:
        if np.log(dose / ticks[-1]) > np.log(doses[-1] / doses[0]) / 9:
            ticks.append(dose)
    ax.set_xticks(ticks, [f"{dose:g}" for dose in ticks])

    columns = [f"{measure}_low", measure, f"{measure}_high"]
    values = np.concatenate([curve.table()[columns] for curve in curves.values()])
    if measure == "auc":
        ax.set(ylim=(min(values.min(), 0.5) - 0.02, 1.02), ylabel="AUC")
    else:
        shown = values[np.isfinite(values) & (values > 0)]
        top = 1.15 * shown.max() if len(shown) else 1.0
        bottom = max(np.clip(values.min(), 0, top / 2) / 1.15, top / _MAX_RANGE)
        ax.set(yscale="log", ylim=(bottom, top), ylabel="detectability d′")
        steps = (1, 2, 5) if top > 8 * bottom else (1, 1.5, 2, 3, 4, 6)
        ax.yaxis.set_major_locator(ticker.LogLocator(subs=steps))
        ax.yaxis.set_major_formatter("{x:g}")
    ax.minorticks_off()


def _draw_estimates(
    table: pd.DataFrame, doses: Floats, ax: Axes, measure: str, colour: str, marker: str
) -> None:
    """Draw one system's estimates and intervals, clipped to the axis."""
    bottom, top = ax.get_ylim()
    low, value, high = (
        table[f"{measure}{end}"].clip(bottom, top).to_numpy() for end in ("_low", "", "_high")
    )
    ax.plot([doses, doses], [low, high], color=colour, linewidth=1.2)
    inside = (bottom < value) & (value < top)
    ax.plot(doses[inside], value[inside], marker, color=colour, markersize=5)
    for edge, triangle in ((bottom, "v"), (top, "^")):
        off = value == edge
        if off.any():
            style: dict[str, Any] = {"color": colour, "markerfacecolor": "white", "clip_on": False}
            ax.plot(doses[off], value[off], triangle, markersize=7, zorder=3, **style)


def _draw_reduction(reduction: DoseReduction, level: float, ax: Axes, colour: str) -> None:
    """Draw the reference's level, and an arrow to the equal dose if one was found."""
    if reduction.value_is == "undetermined":
        return
    ax.axhline(level, color=GREY, linestyle=":", linewidth=1)
    if reduction.equal_dose is not None:
        arrow = {"arrowstyle": "-|>", "color": colour, "shrinkA": 0, "shrinkB": 0}
        ends = (reduction.equal_dose, level), (reduction.reference_dose, level)
        ax.annotate("", *ends, arrowprops=arrow)
