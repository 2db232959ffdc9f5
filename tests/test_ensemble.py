import numpy as np
import pandas as pd
import pytest

import mtobs_helpers as mt

FEATURES, TRUTH = np.arange(12.0).reshape(6, 2), [0, 0, 1, 1, 0, 1]


def test_default_cases_are_the_positions_within_each_cell():
    ensemble = mt.Ensemble(FEATURES, TRUTH, list("aaaabb"))
    assert ensemble.case.tolist() == [0, 1, 0, 1, 0, 0]


def test_it_keeps_its_own_read_only_copy():
    features = FEATURES.copy()
    ensemble = mt.Ensemble(features, pd.Series(TRUTH, index=list("uvwxyz")) == 1)
    features[0, 0] = np.nan
    assert ensemble.features[0, 0] == 0
    with pytest.raises(ValueError, match="read-only"):
        ensemble.features[0, 0] = 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((FEATURES[:, 0], TRUTH), "2 dimension"),
        ((np.where(FEATURES == 5, np.nan, FEATURES), TRUTH), r"features\[2, 1\] is nan"),
        ((FEATURES + 1j, TRUTH), "complex"),
        ((FEATURES, TRUTH[1:]), "5 entries for 6 rows"),
        ((FEATURES, [0, 1, 2, 0, 1, 0]), "holds 2"),
        ((FEATURES, [1] * 6), "no row of class 0"),
        ((FEATURES, TRUTH, list("aabbaa")), "'b' has no signal-absent"),
        ((FEATURES, TRUTH, None, [1, 2, 3]), "case needs one label"),
        ((FEATURES, TRUTH, None, [1, 2, None, 1, 2, 3]), r"case\[2\] is missing"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        mt.Ensemble(*arguments)
