import numpy as np
import pytest

import mtobs_helpers as mt


def test_scores_keep_their_ensembles_labels_and_stated_weights():
    e = mt.ring_mixture([1, 2]).sample(10).with_shares({1: 3, 2: 1})
    table = mt.Scores.of(e, e.features[:, 0]).table()
    assert table.columns.tolist() == ["subensemble", "case", "truth", "weight", "score"]
    assert table["case"].tolist() == e.case.tolist()
    totals = table.groupby(["subensemble", "truth"])["weight"].sum()
    np.testing.assert_allclose(totals, [0.75, 0.75, 0.25, 0.25])
    assert e.select(e.case < 5).with_cases(np.arange(20)).shares.tolist() == [0.75, 0.25]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reader": ["a"]}, "one label for each of 2 rows"),
        ({"localized": [0, 2]}, "only 0 and 1"),
        ({"noise": [1, -1]}, "cannot be negative"),
        ({"noise": [1]}, "1 entries for 2 scores"),
        ({"shares": {"other": 1}}, "no weight for the sub-ensemble 'all'"),
    ],
)
def test_bad_columns_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        mt.Scores([0.2, 0.7], [0, 1], **options)
