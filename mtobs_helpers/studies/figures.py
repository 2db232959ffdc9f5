"""Figures of a study's results. Each function draws an `Evaluation` on an empty Figure."""

import textwrap
from math import ceil
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import special

from .. import plots
from ..metrics.empirical import roc_curve
from ..scores import Scores
from ..validation import Floats
from .evaluation import Evaluation
from .tables import in_order

#: Narrow enough to be read on a phone.
WIDTH = 5.2
MOST_CONDITIONS = 40
MOST_PANELS = 12
MOST_CURVES = 6


def short(label: object) -> str:
    """Return a label that fits beside an axis."""
    text = str(label) or "all"
    return text if len(text) <= 34 else f"{text[:16]}…{text[-16:]}"


def _title(label: object) -> str:
    """Return the title of a sub-ensemble's panel, which is half as wide as the figure."""
    text = f"sub-ensemble {label}" if isinstance(label, int) else short(label)
    return plots.literal(textwrap.fill(text, 20))


def ranking(study: Evaluation, figure: Figure) -> None:
    """Draw each condition's AUC with its interval, beside the held-out one if that differs."""
    aucs, names = study.aucs, _shown_conditions(study)
    figure.set_size_inches(WIDTH, 1.1 + 0.28 * len(names))
    ax = figure.subplots()
    _intervals(study, names, None, ax)
    ax.set_xlabel(f"{aucs.name(aucs.quoted)}, with 95% interval")
    if aucs.quoted == "fully_trained":
        held_out = [aucs.estimate(name, "pooled").value for name in names]
        ax.plot(held_out, np.arange(len(names)) + 0.25, "^", color=plots.GREY, markersize=4)


def by_subensemble(study: Evaluation, figure: Figure) -> None:
    """Draw the same for each sub-ensemble, on one scale."""
    aucs, names = study.aucs, _shown_conditions(study)
    labels = aucs.subensembles[:MOST_PANELS]
    rows = ceil(len(labels) / 2)
    figure.set_size_inches(WIDTH + 0.6, 0.5 + rows * (0.5 + 0.2 * len(names)))
    for ax, label in zip(_panels(figure, len(labels)), labels):
        _intervals(study, names, label, ax)
        ax.set(title=_title(label), xlabel="")
    figure.supxlabel(f"{aucs.name(aucs.quoted)}, with 95% interval", fontsize="medium")


def _shown_conditions(study: Evaluation) -> list[str]:
    best = set(study.ranking()[:MOST_CONDITIONS])
    return [name for name in in_order(study.aucs) if name in best]


def _intervals(study: Evaluation, names: list[str], label: object, ax: Axes) -> None:
    estimates = {name: study.aucs.estimate(name, study.measure, label) for name in names}
    plots.intervals(estimates, ax, [plots.COLOURS["pooled"]] * len(names))
    shown = [short(name) for name in names]
    if len(set(shown)) < len(shown):  # they differ only in what was cut out
        shown = [textwrap.fill(name, 45) for name in names]
    ax.set_yticklabels(map(plots.literal, shown), fontsize="small" if len(names) > 8 else "medium")


def _panels(figure: Figure, count: int, *, sharey: bool = True) -> list[Axes]:
    """Return Axes two abreast, which share their scales."""
    rows = ceil(count / 2)
    axes = list(figure.subplots(rows, 2, sharex=True, sharey=sharey, squeeze=False).flat)
    if count % 2:
        axes.pop().remove()
        axes[-2].tick_params(labelbottom=True)
    return axes


def dose(study: Evaluation, figure: Figure) -> None:
    """Draw d' and the AUC against dose, for the pooled sub-ensembles."""
    figure.set_size_inches(WIDTH + 0.6, 3.1)
    left, right = figure.subplots(1, 2)
    savings = {pair[0]: study.dose_reduction(*pair) for pair in study.doses.pairs}
    curves, name = study.dose_curves(), study.reading.conditions.dose
    plots.dose_curves(curves, left, measure="d_prime", reductions=savings, dose_label=name)
    plots.dose_curves(curves, right, measure="auc", reductions=savings, dose_label=name)
    _one_legend(figure)


def dose_by_subensemble(
    study: Evaluation, figure: Figure, measure: Literal["d_prime", "auc"] = "d_prime"
) -> None:
    """Draw d' or the AUC against dose for each sub-ensemble."""
    labels, name = study.aucs.subensembles[:MOST_PANELS], study.reading.conditions.dose
    figure.set_size_inches(WIDTH + 0.6, 0.8 + 1.9 * ceil(len(labels) / 2))
    axes = _panels(figure, len(labels), sharey=False)
    for ax, label in zip(axes, labels):
        plots.dose_curves(study.dose_curves(label), ax, measure=measure, dose_label=name)
        ax.set_title(_title(label))
    for ax in axes[:-2]:
        ax.set_xlabel("")
    for ax in axes[1::2]:
        ax.set_ylabel("")
    _one_legend(figure)


def _one_legend(figure: Figure) -> None:
    """Replace the panels' legends, which are all alike, by one above them."""
    legends = [legend for ax in figure.axes if (legend := ax.get_legend())]
    handles = [handle for handle in legends[0].legend_handles if handle]
    names = [text.get_text() for text in legends[0].get_texts()]
    figure.legend(handles, names, loc="outside upper center", ncols=2)
    for legend in legends:
        legend.remove()


def has_map(study: Evaluation) -> bool:
    """Say whether the conditions are a grid of two numeric factors."""
    conditions = study.reading.conditions
    return len(conditions.numeric) == len(conditions.levels.columns) == 2


def setting_map(study: Evaluation, figure: Figure) -> None:
    """Draw the AUC over two numeric factors, with the best setting and those near it."""
    aucs, levels = study.aucs, study.reading.conditions.levels
    index = pd.MultiIndex.from_frame(levels)
    values = [aucs.estimate(name, aucs.quoted).value for name in levels.index]
    figure.set_size_inches(WIDTH, 3.6)
    plots.setting_map(
        pd.Series(values, index),
        figure.subplots(),
        near_optimal=pd.Series(levels.index.isin(aucs.near_optimal()), index),
        best=index[levels.index.get_loc(study.ranking()[0])],
        colour_label=aucs.name(aucs.quoted),
    )


def roc_curves(study: Evaluation, figure: Figure) -> None:
    """Draw the pooled ROC curves of the best few conditions."""
    ax, names = figure.subplots(), study.ranking()[:MOST_CURVES]
    figure.set_size_inches(3.6, 3.2 + 0.18 * len(names))
    ax.plot([0, 1], [0, 1], ":", color=plots.GREY, linewidth=1)
    lines = [ax.plot(*_operating_points(study.held_out[name]))[0] for name in names]
    ax.set(xlabel="false-positive fraction", ylabel="true-positive fraction", aspect="equal")
    labels = [plots.literal(short(name)) for name in names]
    figure.legend(lines, labels, loc="outside lower center")


def _operating_points(scores: Scores) -> tuple[Floats, Floats]:
    if scores.noise is None:
        curve = roc_curve(scores.values, scores.truth, weights=scores.weights)
        return curve.fpf, curve.tpf
    reach = 4 * scores.noise.max()
    thresholds = np.linspace(scores.values.max() + reach, scores.values.min() - reach, 200)
    sds, weights = np.maximum(scores.noise, 1e-100), scores.weights
    fractions = [
        np.bincount(scores.truth, weights * special.ndtr((scores.values - threshold) / sds))
        for threshold in thresholds
    ]
    fpf, tpf = np.transpose(fractions)
    return fpf, tpf


def feature_gaps(study: Evaluation, figure: Figure) -> None:
    """Draw how far apart the classes are in each feature, in the best condition."""
    parts = list(study.ensembles[study.ranking()[0]].split().items())[:MOST_CURVES]
    figure.set_size_inches(WIDTH, 2.4)
    ax, width, bars = figure.subplots(), 0.8 / len(parts), []
    for k, (_, part) in enumerate(parts):
        absent, present = (part.features[part.truth == truth] for truth in (0, 1))
        sd = np.sqrt((absent.var(axis=0) + present.var(axis=0)) / 2)
        gap = (present.mean(axis=0) - absent.mean(axis=0)) / np.where(sd > 0, sd, np.inf)
        bars.append(ax.bar(np.arange(len(gap)) + 0.6 + (k + 0.5) * width, gap, width))
    ax.set(xlabel="feature", ylabel="present minus absent (SDs)")
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    if len(parts) > 1:
        labels = [plots.literal(short(label)) for label, _ in parts]
        ax.legend(bars, labels, loc="center left", bbox_to_anchor=(1, 0.5))
