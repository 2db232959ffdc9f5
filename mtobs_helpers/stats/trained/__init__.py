"""The AUC that the linear discriminant would reach with unlimited training.

For independent normal images the whole method is in two files: `distribution` says how the distance
between two sample means varies, and `curves` turns that into intervals and differences. Read those
first.

`separation` measures a sub-ensemble that meets the `requirements`. If `departures` finds that the
exact distribution does not hold, `strata` and `shape` fit another. `influence` tells how estimates
on the same cases vary together, `combining` and `fit` join the sub-ensembles, `result` is what a
user calls, and `forecast` serves the planning of a study.
"""
