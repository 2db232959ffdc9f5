"""From scores to conclusions: strategies, intervals, comparisons, checks and plans.

Every interval of scores takes one path. A `Metric` gives each image a placement, `placements`
turns those into a `SamplingError` with a term for each case, and the metric makes that an interval.
`fixed` does no more. `strategies` and `search` add the training, by `resampling` the cases, and
`readers` adds how readers differ. `trained` has methods of its own, for the fully trained AUC.
"""
