"""Figures of a reader study. Each function draws its results on an empty Figure."""

import numpy as np
from matplotlib.figure import Figure

from ... import plots
from ...metrics.empirical import roc_curve
from ...metrics.lroc import lroc_curve
from ...scores import Scores
from ...validation import Floats
from ..figures import MOST_CONDITIONS, MOST_CURVES, WIDTH, short
from ..tasks.panels import scores_of
from .results import ReaderResults

READERS, MODEL, NOISY_MODEL = plots.PALETTE[0], plots.PALETTE[2], plots.PALETTE[3]


def ranking(results: ReaderResults, figure: Figure) -> None:
    """Draw each condition's mean with its interval, with each reader and the model beside it."""
    names = results.ranking(results.quoted)[:MOST_CONDITIONS]
    figure.set_size_inches(WIDTH, 1.3 + 0.42 * len(names))
    ax = figure.subplots()
    plots.intervals({k: results.conditions[k].mean for k in names}, ax, [READERS] * len(names))
    ax.set_yticklabels([plots.literal(short(name)) for name in names])
    ax.set_xlabel(f"{results.name(results.quoted)}, with 95% interval")
    if results.several_readers:
        values, heights = np.transpose(
            [
                (merit.value, y + 0.24)
                for y, name in enumerate(names)
                for merit in results.conditions[name].merits.values()
            ]
        )
        ax.plot(values, heights, "|", color=plots.GREY, markersize=7, label="each reader")
    if results.model_panels:
        own = [results.model_panels[results.quoted][name].mean.value for name in names]
        ax.plot(own, np.arange(len(names)) - 0.24, "D", color=MODEL, label="the model")
    if results.several_readers or results.model_panels:
        figure.legend(loc="outside upper center", ncols=2)


def model(results: ReaderResults, figure: Figure) -> None:
    """Draw the readers' figure against the model's, without and with internal noise."""
    agreement = results.agreements[results.d_prime_measure]
    figure.set_size_inches(3.9, 4.3)
    ax = figure.subplots()
    means = [panel.mean for panel in agreement.readers.values()]
    value, low, high = np.transpose([(each.value, each.low, each.high) for each in means])
    own = [panel.mean.value for panel in agreement.model.values()]
    ax.errorbar(own, value, [value - low, high - value], fmt="D", color=MODEL, label="as it is")
    if agreement.predictions:
        ax.plot(
            [each.value for each in agreement.predictions.values()],
            [agreement.readers[name].mean.value for name in agreement.predictions],
            "o",
            color=NOISY_MODEL,
            markersize=6,
            label="with the other conditions' noise",
        )
    ends = min(*ax.get_xlim(), *ax.get_ylim()), max(*ax.get_xlim(), *ax.get_ylim())
    ax.plot(ends, ends, ":", color=plots.GREY, linewidth=1)
    name = results.name(results.d_prime_measure)
    ax.set(xlabel=f"the model's {name}", ylabel=f"the readers' {name}", xlim=ends, ylim=ends)
    ax.set_aspect("equal")
    figure.legend(loc="outside lower center")


def curves(results: ReaderResults, figure: Figure) -> None:
    """Draw each reader's ROC curve, or LROC curve, in the best few conditions."""
    names, answers = results.ranking(results.quoted)[:MOST_CURVES], results.read.answers
    columns = min(len(names), 2)
    rows = -(-len(names) // columns)
    figure.set_size_inches(WIDTH if columns > 1 else 3.6, 0.9 + 2.5 * rows)
    axes = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()
    for ax, name in zip(axes, names):
        for reader, own in answers[answers["condition"] == name].groupby("reader"):
            is_model = bool(results.read.model) and reader == results.read.model
            points = _operating_points(scores_of(own, results.shares))
            if is_model:
                ax.plot(*points, color=MODEL, linewidth=2, zorder=3)
            else:
                ax.plot(*points, color=READERS, linewidth=1, alpha=0.6)
        ax.set(title=plots.literal(short(name)) if name else "", aspect="equal", ylim=(-0.03, 1.03))
    axes[0].set(xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    for ax in axes[len(names) :]:
        ax.remove()
    found = "found and localised" if "localized" in answers else "true-positive fraction"
    figure.supxlabel("false-positive fraction", fontsize="medium")
    figure.supylabel(found, fontsize="medium")


def _operating_points(scores: Scores) -> tuple[Floats, Floats]:
    if scores.localized is None:
        curve = roc_curve(scores.values, scores.truth, weights=scores.weights)
        return curve.fpf, curve.tpf
    marked = lroc_curve(scores.values, scores.truth, scores.localized, weights=scores.weights)
    return marked.fpf, marked.pcl
