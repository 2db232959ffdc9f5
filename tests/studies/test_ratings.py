"""Tables of fixed scores, which are never trained on or flipped."""

import numpy as np
import pandas as pd
import pytest
from study_files import pair_count, pooled

import mtobs_helpers as mt

TRUTH = np.repeat([0, 1], 60)
NOISE = np.random.default_rng(0).normal(size=(2, 120))
RATINGS = np.clip(np.round(2.5 + NOISE[0] + 1.4 * TRUTH), 1, 5)
INVERTED = NOISE[1] - 1.3 * TRUTH


@pytest.mark.parametrize("values", [RATINGS, INVERTED], ids=["ratings", "inverted"])
def test_a_score_gets_delongs_auc(values):
    (record,) = mt.evaluate(pd.DataFrame({"truth": TRUTH, "score": values})).records()
    assert record["auc"]["value"] == pytest.approx(pair_count(values[:60], values[60:]))
    assert record["auc"]["se"] == pytest.approx(mt.auc(values, TRUTH).se)
    assert record["fully_trained"] is None


def test_conditions_of_scores_are_paired_by_case():
    table = pd.DataFrame({"truth": TRUTH, "case": range(120)})
    both = [
        table.assign(condition="A", net=RATINGS),
        table.assign(condition="B", net=RATINGS + NOISE[1]),
    ]
    study = mt.evaluate(pd.concat(both), score="net")
    difference = next(d for d in study.records()[0]["differences"] if d["measure"] == "auc")
    expected = mt.compare_aucs(RATINGS, RATINGS + NOISE[1], TRUTH)
    assert difference["value"] == pytest.approx(expected.value)
    assert difference["se"] == pytest.approx(expected.se)
    assert study.scores()["score"].tolist() == pd.concat(both)["net"].tolist()


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("rating", RATINGS + NOISE[1] / 10),
        ("ch1", RATINGS),
        ("ch1", np.clip(np.round(40 + 15 * NOISE[0] + 20 * TRUTH), 0, 100)),
        ("ch1", 1 / (1 + np.exp(-INVERTED))),
        ("net", INVERTED),
    ],
)
def test_scores_given_as_a_feature_are_led_to_the_score_column(column, values):
    table = pd.DataFrame({"truth": TRUTH, column: values})
    with pytest.raises(ValueError, match=f"give --score {column} to use them as they are"):
        mt.evaluate(table, features=[column])
    assert pooled(mt.evaluate(table, features=[column], train=True)) > 0.7


def test_a_channel_in_which_the_signal_is_dark_is_still_trained_on():
    assert pooled(mt.evaluate(pd.DataFrame({"truth": TRUTH, "ch1": INVERTED}))) > 0.7


def test_a_table_without_known_columns_is_led_to_score_first():
    with pytest.raises(ValueError, match=r"name it with --score.*--features"):
        mt.evaluate(pd.DataFrame({"truth": TRUTH, "opinion": RATINGS}))


@pytest.mark.parametrize("options", [{"observer": "npw"}, {"crop": 8}, {"internal_noise": 1}])
def test_scores_take_no_observer(options):
    with pytest.raises(ValueError, match="leave"):
        mt.evaluate(pd.DataFrame({"truth": TRUTH, "score": RATINGS}), **options)


def test_several_readers_are_not_pooled():
    table = pd.DataFrame({"truth": TRUTH, "case": range(120)})
    table = pd.concat(
        [table.assign(reader=1, score=RATINGS), table.assign(reader=2, score=-INVERTED)]
    )
    with pytest.raises(ValueError, match="2 readers"):
        mt.compare_scores(mt.read_table(table).scores[""])
    assert mt.evaluate(table, factors=["reader"]).comparisons()["design"].tolist() == ["paired"]
