"""A difference is paired rightly, or refused."""

import numpy as np
import pytest

import mtobs_helpers as mt

STRONG, WEAK = (mt.ring_mixture([d]).sample(200) for d in (1.5, 1.45))


def test_results_from_one_seed_are_paired():
    a, b = mt.compare_strategies(STRONG), mt.compare_strategies(WEAK)
    assert a.minus(b, "pooled").se < a.pooled.se / 5


@pytest.mark.parametrize(
    "other",
    [
        lambda: mt.compare_strategies(WEAK, rng=1),
        lambda: mt.compare_strategies(WEAK, resamples=50),
        lambda: mt.compare_strategies(WEAK.select(WEAK.case > 0)),
    ],
    ids=["seed", "resamples", "cases"],
)
def test_results_on_other_resamples_are_refused(other):
    with pytest.raises(ValueError, match="cannot be paired"):
        mt.compare_strategies(STRONG).minus(other(), "pooled")


def test_one_seed_does_not_pair_results_that_share_no_case():
    a, b = mt.compare_strategies(STRONG), mt.compare_strategies(WEAK.with_cases(WEAK.case + 200))
    assert a.minus(b, "pooled").se == pytest.approx(np.hypot(a.pooled.se, b.pooled.se))
