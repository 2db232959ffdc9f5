"""Diagrams that show a method and no data."""

from itertools import pairwise

from matplotlib.axes import Axes

from .style import COLOURS, GREY


def strategy_diagram(ax: Axes) -> None:
    """Draw how images become one AUC in each of the three strategies."""
    parts = ["1", "2", "J"]
    split = [[f"{step} {j}" for j in parts] for step in ("sub-ensemble", "template")]
    flows = {
        "single": [["all images"], ["one template"], ["one ROC curve"], ["AUC"]],
        "averaged": [*split, [f"AUC {j}" for j in parts], ["mean AUC"]],
        "pooled": [*split, ["all LD scores,\none ROC curve"], ["AUC"]],
    }
    for middle, (name, stages) in zip((6.6, 3.6, 0), flows.items()):
        box = {"boxstyle": "round,pad=0.3", "facecolor": "white", "edgecolor": COLOURS[name]}
        heights = [[middle + (len(s) - 1) / 2 - k for k in range(len(s))] for s in stages]
        ax.text(-0.55, middle, name, color=COLOURS[name], weight="bold", ha="right", va="center")
        for x, (stage, ys) in enumerate(zip(stages, heights)):
            for text, y in zip(stage, ys):
                ax.text(x, y, text, bbox=box, ha="center", va="center", fontsize=8)
        arrow = {"arrowstyle": "->", "color": GREY}
        for x, (starts, ends) in enumerate(pairwise(heights)):
            for k, y in enumerate(starts):
                ax.annotate("", (x + 0.62, ends[k % len(ends)]), (x + 0.4, y), arrowprops=arrow)
    ax.set(xlim=(-1.05, 3.3), ylim=(-1.6, 7.2))
    ax.set_axis_off()
