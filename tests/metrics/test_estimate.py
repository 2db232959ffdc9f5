"""Intervals of proportions and of their differences."""

import pytest
from scipy import stats

from mtobs_helpers.metrics.estimate import Estimate, auc_difference, wilson_estimate


def test_combined_intervals_are_newcombes_for_independent_proportions():
    """The first example of Newcombe (1998), Stat. Med. 17, 873-890: 56/70 minus 48/80."""
    a, b = (
        Estimate(right / n, 0.0, *stats.binomtest(right, n).proportion_ci(method="wilson"))
        for right, n in ((56, 70), (48, 80))
    )
    found = auc_difference(a, b, se=0.0, combine=True)
    assert (found.low, found.high) == pytest.approx((0.0524, 0.3339), abs=5e-5)


def test_a_precise_proportion_gets_the_t_interval():
    found = wilson_estimate(0.5, 0.001, (1000,), dof=4)
    assert (found.low, found.high) == pytest.approx(stats.t.interval(0.95, 4, 0.5, 0.001))
