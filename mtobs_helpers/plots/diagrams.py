"""Diagrams that show a method and no data."""

from itertools import pairwise

from matplotlib.axes import Axes

from .style import COLOURS, GREY


def strategy_diagram(ax: Axes) -> None:
    """Draw how images become one AUC in each of the three strategies.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        Where to draw.
    """
    subensembles = ["sub-ensemble 1", "sub-ensemble 2", "sub-ensemble J"]
    templates = ["template 1", "template 2", "template J"]
    single = [["all images"], ["one template"], ["one ROC curve"], ["AUC"]]
    averaged = [subensembles, templates, ["AUC 1", "AUC 2", "AUC J"], ["mean AUC"]]
    pooled = [subensembles, templates, ["all LD scores,\none ROC curve"], ["AUC"]]
    _flow("single", single, ax, middle=6.6)
    _flow("averaged", averaged, ax, middle=3.6)
    _flow("pooled", pooled, ax, middle=0)
    ax.set(xlim=(-1.05, 3.3), ylim=(-1.6, 7.2))
    ax.set_axis_off()


def _flow(strategy: str, stages: list[list[str]], ax: Axes, middle: float) -> None:
    """Draw a column of boxes for each stage, centred on the height `middle`, joined by arrows."""
    colour = COLOURS[strategy]
    ax.text(-0.55, middle, strategy, color=colour, weight="bold", ha="right", va="center")
    box = {"boxstyle": "round,pad=0.3", "facecolor": "white", "edgecolor": colour}
    heights = []
    for x, stage in enumerate(stages):
        top = middle + (len(stage) - 1) / 2
        heights.append([top - k for k in range(len(stage))])
        for text, y in zip(stage, heights[-1]):
            ax.text(x, y, text, bbox=box, ha="center", va="center", fontsize=8)
    arrow = {"arrowstyle": "->", "color": GREY}
    for x, (starts, ends) in enumerate(pairwise(heights)):
        for k, start in enumerate(starts):
            end = ends[k] if len(ends) > 1 else ends[0]
            ax.annotate("", xy=(x + 0.62, end), xytext=(x + 0.4, start), arrowprops=arrow)
