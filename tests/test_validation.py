import numpy as np
import pytest

import mtobs_helpers as mt
from mtobs_helpers.validation import require_type, whole_number


def test_a_wrong_kind_is_named_with_the_right_one():
    require_type(3, (int, str), "size")
    with pytest.raises(ValueError, match=r"^size must be of type int or str, not float$"):
        require_type(3.5, (int, str), "size")
    with pytest.raises(ValueError, match=r"not ndarray; make one with Ensemble\(features, truth\)"):
        require_type(np.eye(2), mt.Ensemble, "ensemble")


@pytest.mark.parametrize("value", [3, 3.0, np.int32(3), np.float64(3)])
def test_whole_numbers_are_accepted(value):
    assert whole_number(value, "n", least=3) == 3


@pytest.mark.parametrize("value", [0, 2.5, True, "3", None, np.nan, np.inf])
def test_other_values_are_not(value):
    with pytest.raises(ValueError, match="n must be a whole number of at least 1"):
        whole_number(value, "n")
