"""The parts of the prose pages that are computed when the book is built."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from .. import plots
from ..metrics.empirical import roc_curve
from ..observers.heldout import held_out_scores
from ..plots.style import use_style
from ..spect import Parameters
from ..synthetic.mixtures import ring_mixture
from .chapters import all_chapters
from .lesson import markdown_table


def parameter_reference() -> str:
    """Return the page that lists every chapter's parameters and those of the simulation."""
    page = ["# Parameters", "Every chapter's parameters, as its notebook declares them."]
    for chapter in all_chapters():
        rows = [
            (p.name, p.type, json.dumps(p.default), p.meaning) for p in chapter.parameters.values()
        ]
        table = pd.DataFrame(rows, columns=["name", "type", "default", "meaning"])
        page += [f"## {chapter.title}", f"`mtobs run {chapter.name}`", markdown_table(table)]
    page += [
        "## The SPECT simulation",
        "Copy the lines that you want to change into a file for `mtobs simulate --physics`. "
        "Lengths are in cm. A value is the paper's, from other literature, assumed by us, derived "
        "from other values, or calibrated to the paper's Table VI.",
        f"```toml\n{physics_file(Parameters())}\n```",
    ]
    return "\n\n".join(page) + "\n"


def physics_file(parameters: Parameters) -> str:
    """Return the parameters as TOML, each under its source and meaning.

    A derived value is a comment, so that a copy of the file goes on deriving it.
    """
    return "\n\n".join(
        f"# {source}: {meaning}\n{'# ' if source == 'derived' else ''}{_assignment(name, value)}"
        for name, value, source, meaning in parameters.table().itertuples()
    )


def _assignment(name: str, value: Any) -> str:
    """Return the TOML that gives a name its value."""
    if isinstance(value, dict):
        return "\n".join(_assignment(f"{name}.{key}", each) for key, each in value.items())
    if isinstance(value, list) and value and isinstance(value[0], dict):
        rows = (", ".join(_assignment(*item) for item in each.items()) for each in value)
        return "\n".join([f"{name} = [", *(f"    {{{row}}}," for row in rows), "]"])
    return f"{name} = {json.dumps(value)}"


def write_front_figure(path: Path) -> None:
    """Draw the running mixture beside the ROC curves of one template and of several."""
    use_style()
    ensemble, figure = ring_mixture((1.5, 2, 2.5), turn=70).sample(1000), Figure((6.6, 2.8))
    left, right = figure.subplots(1, 2)
    plots.scatter_classes(ensemble, left)
    left.legend(markerscale=2.5, loc="upper right", bbox_to_anchor=(1.1, 1))
    for name in ("pooled", "single"):
        curve = roc_curve(held_out_scores(ensemble, single=name == "single"), ensemble.truth)
        plots.roc(curve, right, color=plots.COLOURS[name], label=f"{name}, AUC {curve.area:.2f}")
    right.legend(loc="lower right")
    figure.savefig(path)
