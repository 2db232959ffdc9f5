"""Detectability against dose, and the dose that one system saves at equal detectability.

`points` turns each condition's result into evidence about its d', and `fitting` draws smooth
curves through that evidence and tests claims about them. `curve` and `reduction` are what a user
calls.
"""

from .curve import DoseCurve, dose_curve
from .reduction import DoseReduction, dose_reduction

__all__ = ["DoseCurve", "DoseReduction", "dose_curve", "dose_reduction"]
