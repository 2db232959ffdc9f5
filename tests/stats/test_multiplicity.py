"""Holm's adjustment and the winner's optimism, against hand calculations and closed forms."""

import numpy as np
import pytest
from scipy import special

from mtobs_helpers.stats.multiplicity import holm, optimism, win_shares


def test_holms_adjustment_never_reverses_the_order():
    """In rising order the products are 0.05, 0.044, 0.09, 1.2 and 0.7."""
    adjusted = holm([0.7, 0.011, 0.6, 0.01, 0.03])
    assert adjusted == pytest.approx([1, 0.05, 1, 0.05, 0.09])
    assert len(holm([])) == 0


@pytest.mark.parametrize("correlation", [0, 0.8])
@pytest.mark.parametrize("gap", [0, 0.03])
def test_the_better_of_two_has_the_closed_form_optimism_and_wins(gap, correlation):
    covariance = 0.03**2 * np.array([[1, correlation], [correlation, 1]])
    se = 0.03 * np.sqrt(2 - 2 * correlation)
    expected = se * np.exp(-((gap / se) ** 2) / 2) / np.sqrt(2 * np.pi)
    values = [0.8, 0.8 + gap]
    assert optimism(values, covariance) == pytest.approx(expected, abs=0.02 * se)
    assert win_shares(values, covariance)[1] == pytest.approx(special.ndtr(gap / se), abs=0.02)


def test_copies_of_one_estimate_share_the_wins_and_have_no_optimism():
    covariance = np.full((3, 3), 0.001)
    assert optimism([0.8] * 3, covariance) == pytest.approx(0, abs=1e-7)
    assert win_shares([0.8] * 3, covariance) == pytest.approx([1 / 3] * 3)
