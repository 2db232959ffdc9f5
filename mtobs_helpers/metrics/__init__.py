"""Figures of merit. A new one is a file here, and an entry in `METRICS`."""

from .empirical import AUC
from .lroc import LROC

#: Scores and ratings are measured by each of these that applies. The first of those is quoted.
METRICS = (LROC, AUC)
