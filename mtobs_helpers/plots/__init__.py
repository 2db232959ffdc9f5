"""Drawing. Each function takes a result and an Axes, and computes no statistics."""

from .charts import class_histograms, intervals, picture, roc, scatter_classes
from .decisions import decision_bands, decision_map
from .diagrams import strategy_diagram
from .dose import dose_curves
from .maps import auc_map, setting_map
from .quiz import quiz
from .slider import slider
from .style import CLASS_COLOURS, COLOURS, GREY, PALETTE, literal, panels

__all__ = [
    "CLASS_COLOURS",
    "COLOURS",
    "GREY",
    "PALETTE",
    "auc_map",
    "class_histograms",
    "decision_bands",
    "decision_map",
    "dose_curves",
    "intervals",
    "literal",
    "panels",
    "picture",
    "quiz",
    "roc",
    "scatter_classes",
    "setting_map",
    "slider",
    "strategy_diagram",
]
