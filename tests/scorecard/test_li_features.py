"""Each rule on features passes where its claim is true, and fails where it is false."""

import numpy as np
import pytest

import mtobs_helpers as mt
from mtobs_helpers.scorecard import li_features

CASES = 1080


def images(apart=6.0, present_sd=1.0, noise="normal", seed=0, easy=3.0):
    """An easy and a hard type, whose backgrounds lie `apart` in channels 1 and 4."""
    case, kind, truth = np.indices((CASES, 2, 2)).reshape(3, -1)
    features = getattr(np.random.default_rng(seed), noise)(size=(len(case), 4))
    features[truth == 1] *= present_sd
    features[:, [0, 3]] += apart * kind[:, None]
    features[:, 1] += truth * np.where(kind == 0, easy, 1.0)
    features[:, 2] += 5  # like a real channel, its mean is not zero
    features[:, 3] += 1.5 * truth
    return mt.Ensemble(features, truth, subensemble=kind + 1, case=case)


def holds(claim):
    return {"reproduced": True, "not reproduced": False}[claim.verdict]


def test_humps():
    assert holds(li_features.several_humps(images()))
    assert not holds(li_features.several_humps(images(apart=1.5)))


def test_normality():
    assert holds(li_features.normal_within_a_type(images()))
    assert not holds(li_features.normal_within_a_type(images(noise="exponential")))
    assert not holds(li_features.normal_within_a_type(li_features.shuffled_types(images())))


def test_the_shift_of_channel_4():
    assert holds(li_features.tc_shifts_more(images(apart=6), images(apart=5, seed=1)))
    assert not holds(li_features.tc_shifts_more(images(apart=5), images(apart=6, seed=1)))
    assert not holds(li_features.tc_shifts_more(images(), images()))


@pytest.mark.parametrize(
    "rule", [li_features.hotelling_scores_cross_apart, li_features.ld_scores_line_up]
)
def test_the_rules_on_scores_fail_with_a_random_partition(rule):
    ensemble = images(apart=12)
    assert holds(rule(ensemble))
    swapped = np.random.default_rng(1).integers(2, size=CASES)[ensemble.case_index]
    assert not holds(rule(ensemble.with_subensembles(ensemble.subensemble_index ^ swapped)))


def test_ld_scores_do_not_line_up_with_unequal_variances():
    assert not holds(li_features.ld_scores_line_up(images(apart=12, present_sd=3, easy=6)))


@pytest.mark.parametrize(
    ("cmd", "ratio", "cases", "nearly_equal", "as_printed"),
    [
        (0.029, 1.24, 1080, "reproduced", "reproduced"),
        (0.0, 1.0, 1080, "reproduced", "not reproduced"),
        (0.02, 1.3, 1080, "not reproduced", "reproduced"),
        (0.04, 1.2, 1080, "not reproduced", "reproduced"),
        (0.07, 1.6, 1080, "not reproduced", "not reproduced"),
        (0.029, 1.24, 108, "cannot be tested here", "cannot be tested here"),
    ],
)
def test_covariances(cmd, ratio, cases, nearly_equal, as_printed):
    measured = {"cmd": np.array([cmd]), "determinant_ratio": np.array([ratio])}
    claims = li_features.covariance_claims(lambda kept: measured, cases, "Tc")
    assert [claim.verdict for claim in claims] == [nearly_equal, as_printed, as_printed]
