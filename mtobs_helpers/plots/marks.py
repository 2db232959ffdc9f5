"""The kinds of panel that recur through the book."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from ..design import CLASS_NAMES
from ..ensemble import Ensemble
from ..roc.empirical import RocCurve
from ..roc.estimate import Estimate
from ..validation import Floats, Ints
from .style import COLOURS, GREY, PALETTE, literal


def roc(curve: RocCurve, ax: Axes, **line: Any) -> None:
    """Draw a ROC curve, over the diagonal of guessing."""
    if not ax.lines:
        ax.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1)
    ax.plot(curve.fpf, curve.tpf, **line)
    ax.set(xlabel="false-positive fraction", ylabel="true-positive fraction", aspect="equal")


def class_histograms(values: Floats, truth: Ints, ax: Axes, bins: int | Floats = 40) -> None:
    """Draw the absent and the present values on common bins."""
    edges = np.histogram_bin_edges(values, bins).tolist()
    for t, name in enumerate(CLASS_NAMES):
        ax.hist(values[truth == t], edges, color=COLOURS[name], alpha=0.55, label=name)


def scatter_classes(ensemble: Ensemble, ax: Axes) -> None:
    """Draw the first two features of up to about 1,500 images."""
    for t, name in enumerate(CLASS_NAMES):
        x, y = ensemble.features[ensemble.truth == t][:: len(ensemble) // 1500 + 1, :2].T
        ax.scatter(x, y, s=6, color=COLOURS[name], alpha=0.55, linewidths=0, label=name)
    ax.set(xlabel="feature 1", ylabel="feature 2", aspect="equal")


def intervals(
    estimates: Mapping[Any, Estimate], ax: Axes, colours: Sequence[str] | None = None
) -> None:
    """Draw labelled estimates with their intervals, from the top down."""
    colours = colours or [COLOURS.get(name, PALETTE[0]) for name in estimates]
    for y, (estimate, colour) in enumerate(zip(estimates.values(), colours)):
        ax.plot([estimate.low, estimate.high], [y, y], color=colour, linewidth=2)
        ax.plot(estimate.value, y, "o", color=colour, markersize=6)
    ax.set_yticks(range(len(estimates)), map(literal, estimates))
    ax.set(ylim=(len(estimates) - 0.5, -0.5), xlabel="AUC, with 95% interval")
    ax.grid(axis="x", alpha=0.3)


def picture(
    image: ArrayLike, ax: Axes, title: str = "", *, signed: bool = False, **scale: Any
) -> Any:
    """Draw an image without axes. A `signed` one is red above zero and blue below."""
    if signed:
        reach = np.nanmax(np.abs(image)) or 1
        scale = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach} | scale
    ax.set(title=literal(title), xticks=[], yticks=[])
    ax.spines[:].set_visible(False)
    cmap = colormaps[scale.pop("cmap", "gray")].with_extremes(bad="#BBBBBB")
    return ax.imshow(image, cmap, interpolation="nearest", **scale)


def auc_map(rows: pd.DataFrame, x: str, y: str, ax: Axes, **scale: Any) -> Any:
    """Draw one strategy's rows of `Sweep.table` over two parameters.

    A cross is the optimum, dots are not significantly worse, and the line encloses the settings
    that are near-optimal.
    """
    grid = rows.pivot(index=y, columns=x)
    image = ax.imshow(grid["auc"], origin="lower", aspect="auto", cmap="cividis", **scale)
    near = np.pad(grid["near_optimal"].to_numpy(float), 1).repeat(20, axis=0).repeat(20, axis=1)
    steps = [(np.arange(n) + 0.5) / 20 - 1.5 for n in near.shape[::-1]]
    ax.contour(*steps, near, [0.5], colors="black", linewidths=1.2)
    ax.plot(*np.nonzero(grid["not_worse"] & ~grid["optimum"])[::-1], "o", color="black")
    ax.plot(*np.nonzero(grid["optimum"])[::-1], "x", color="black", markersize=9, mew=2)
    ax.set_xticks(range(grid["auc"].shape[1]), grid["auc"].columns)
    ax.set_yticks(range(len(grid)), grid.index)
    ax.set(xlim=(-0.5, grid["auc"].shape[1] - 0.5), ylim=(-0.5, len(grid) - 0.5))
    return image
