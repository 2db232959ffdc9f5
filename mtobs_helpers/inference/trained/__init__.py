"""The AUC that the linear discriminant would reach with unlimited training.

`law` is the sampling distribution of one sub-ensemble's squared distance between the classes, and
`separation` fits it, helped by `departures`, `strata` and `shape`. `curves` turns it into intervals
and differences, `combining` joins the sub-ensembles, and `result` is what a user calls.
"""
