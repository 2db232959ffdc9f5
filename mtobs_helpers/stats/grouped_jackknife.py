"""The delete-a-group jackknife, for a statistic that has no formula for its error."""

from collections.abc import Callable

import numpy as np

from ..metrics.estimate import Estimate, symmetric_estimate
from ..validation import Mask, Seed


def jackknife(statistic: Callable[[Mask], float], cases: int, *, rng: Seed = 0) -> Estimate:
    """Estimate a statistic's error by leaving out each of ten random groups of the cases.

    Parameters
    ----------
    statistic : callable
        Takes a boolean array of shape (cases,), True for the cases to use, and returns a number.
    cases : int
        The number of cases. With fewer than ten, each is a group.
    rng : int or numpy.random.Generator, default 0
        Seeds the groups.

    Returns
    -------
    Estimate
        The statistic of all the cases, with a 95% interval from Student's t.
    """
    groups = min(cases, 10)
    group = np.random.default_rng(rng).permutation(cases) % groups
    value = float(statistic(np.ones(cases, bool)))
    without_one_group = [statistic(group != k) for k in range(groups)]
    se = float(np.sqrt((groups - 1) * np.var(without_one_group)))
    return symmetric_estimate(value, se, dof=groups - 1)
