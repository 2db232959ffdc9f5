"""Figures of a study's scores: ROC and LROC curves. Each function draws on an empty Figure."""

from collections.abc import Callable
from math import ceil

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy import special

from .. import plots
from ..metrics.empirical import roc_curve
from ..metrics.lroc import lroc_curve
from ..scores import Scores
from ..validation import Floats
from .figures import MODEL, MOST_CURVES, READERS, WIDTH, panels, short
from .results import Results
from .searches import Searches

_Points = Callable[[Scores], tuple[Floats, Floats]]


def roc(results: Results, figure: Figure) -> None:
    """Draw the ROC curves of the best few conditions."""
    _curves(results, _roc_points, "true-positive fraction", figure)
    for ax in figure.axes:
        ax.plot([0, 1], [0, 1], ":", color=plots.GREY, linewidth=1)


def lroc(results: Results, figure: Figure) -> None:
    """Draw the LROC curves of the best few conditions."""
    _curves(results, _lroc_points, "fraction found and localised", figure)


def _curves(results: Results, points: _Points, y_label: str, figure: Figure) -> None:
    """Draw one observer's conditions together, or each condition's readers in a panel."""
    scores = {name: results.held_out[name] for name in results.ranking()[:MOST_CURVES]}
    if results.panels:
        figure.set_size_inches(WIDTH if len(scores) > 1 else 3.6, 0.9 + 2.5 * ceil(len(scores) / 2))
        for ax, (name, everyone) in zip(panels(figure, len(scores)), scores.items()):
            ax.set_title(plots.literal(short(name)) if name else "")
            for reader, own in _by_reader(everyone).items():
                if reader == results.study.options.model:
                    ax.plot(*points(own), color=MODEL, linewidth=2, zorder=3)
                else:
                    ax.plot(*points(own), color=READERS, linewidth=1, alpha=0.6)
    else:
        figure.set_size_inches(3.6, 3.2 + 0.18 * len(scores))
        ax = figure.subplots()
        _legend(figure, {name: ax.plot(*points(each))[0] for name, each in scores.items()})
    for ax in figure.axes:
        ax.set(xlabel="false-positive fraction", ylabel=y_label, ylim=(-0.05, 1.05), aspect="equal")
        ax.set(xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    for ax in figure.axes[1::2]:
        ax.set_ylabel("")


def _by_reader(scores: Scores) -> dict[str, Scores]:
    """Split scores by their reader, keeping the sub-ensembles' weights."""
    shares = dict(zip(scores.subensemble_labels.tolist(), scores.shares))
    return {
        reader: Scores(
            own["score"],
            own["truth"],
            own["subensemble"],
            shares=shares,
            localized=own.get("localized"),
        )
        for reader, own in scores.table().groupby("reader")
    }


def _legend(figure: Figure, lines: dict[str, Line2D]) -> None:
    """Name each condition's line below the figure."""
    labels = [plots.literal(short(name)) for name in lines]
    figure.legend(list(lines.values()), labels, loc="outside lower center")


def _roc_points(scores: Scores) -> tuple[Floats, Floats]:
    """Return the false-positive and true-positive fractions, averaged over any internal noise."""
    if scores.noise is None:
        curve = roc_curve(scores.values, scores.truth, weights=scores.weights)
        return curve.fpf, curve.tpf
    margin = 4 * scores.noise.max()
    thresholds = np.linspace(scores.values.max() + margin, scores.values.min() - margin, 200)
    sds, weights = np.maximum(scores.noise, 1e-100), scores.weights
    fractions = [
        np.bincount(scores.truth, weights * special.ndtr((scores.values - threshold) / sds))
        for threshold in thresholds
    ]
    fpf, tpf = np.transpose(fractions)
    return fpf, tpf


def _lroc_points(scores: Scores) -> tuple[Floats, Floats]:
    """Return the false-positive fractions, and the fractions found and localised."""
    assert scores.localized is not None
    curve = lroc_curve(scores.values, scores.truth, scores.localized, weights=scores.weights)
    return curve.fpf, curve.pcl


def mark_radius(searches: Searches, ranking: list[str], figure: Figure) -> None:
    """Draw the LROC area against the radius within which a mark counts."""
    names = ranking[:MOST_CURVES]
    figure.set_size_inches(WIDTH, 2.8 + 0.18 * len(names))
    ax, table, lines = figure.subplots(), searches.by_radius, {}
    for name in names:
        rows = table[table["condition"] == (name or "all")]
        (lines[name],) = ax.plot(rows["mark_radius"], rows["value"], "o-", markersize=4)
        band = rows["mark_radius"], rows["low"], rows["high"]
        ax.fill_between(*band, color=lines[name].get_color(), alpha=0.15, linewidth=0)
    ax.axvline(searches.mark_radius, color=plots.GREY, linestyle=":")
    ax.set(xlabel=f"radius within which a mark counts ({searches.units})", ylabel="LROC area")
    ax.set(xlim=(0, None), ylim=(0, 1.02))
    _legend(figure, lines)
