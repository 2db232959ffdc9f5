"""Figures of searches and marks. Each function draws an `Evaluation` on an empty Figure."""

from matplotlib.figure import Figure

from .. import plots
from ..metrics.lroc import lroc_curve
from .evaluation import Evaluation
from .figures import MOST_CURVES, WIDTH, short


def lroc_curves(study: Evaluation, figure: Figure) -> None:
    """Draw the pooled LROC curves of the best few conditions."""
    ax, names, lines = figure.subplots(), study.ranking()[:MOST_CURVES], []
    figure.set_size_inches(3.6, 3.2 + 0.18 * len(names))
    for name in names:
        scores = study.held_out[name]
        assert scores.localized is not None
        curve = lroc_curve(scores.values, scores.truth, scores.localized, weights=scores.weights)
        lines += ax.plot(curve.fpf, curve.pcl)
    ax.set(xlabel="false-positive fraction", ylabel="fraction found and localised")
    ax.set(ylim=(-0.05, 1.05), aspect="equal")
    figure.legend(lines, [plots.literal(short(name)) for name in names], loc="outside lower center")


def mark_radius(study: Evaluation, figure: Figure) -> None:
    """Draw the LROC area against the radius within which a mark counts."""
    searches, names = study.aucs.searches, study.ranking()[:MOST_CURVES]
    assert searches is not None
    figure.set_size_inches(WIDTH, 2.8 + 0.18 * len(names))
    ax, table, lines = figure.subplots(), searches.by_radius, []
    for name in names:
        rows = table[table["condition"] == (name or "all")]
        (line,) = ax.plot(rows["mark_radius"], rows["value"], "o-", markersize=4)
        band = rows["mark_radius"], rows["low"], rows["high"]
        ax.fill_between(*band, color=line.get_color(), alpha=0.15, linewidth=0)
        lines.append(line)
    ax.axvline(searches.mark_radius, color=plots.GREY, linestyle=":")
    ax.set(xlabel=f"radius within which a mark counts ({searches.units})", ylabel="LROC area")
    ax.set(xlim=(0, None), ylim=(0, 1.02))
    figure.legend(lines, [plots.literal(short(name)) for name in names], loc="outside lower center")
