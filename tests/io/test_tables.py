import json

import numpy as np
import pandas as pd
import pytest

import mtobs_helpers as mt
from mtobs_helpers.cli import main
from mtobs_helpers.io import limits

SOURCE = mt.ring_mixture([1, 2]).sample(12)
TABLE = pd.DataFrame(SOURCE.features.round(4), columns=["ch1", "ch2"]).assign(
    truth=SOURCE.truth,
    subensemble=np.array(["apex", "côté"])[SOURCE.subensemble - 1],
    case=SOURCE.case,
)
CLEAN = TABLE.to_csv(index=False, lineterminator="\n")


def read(tmp_path, text, **options):
    (tmp_path / "t.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return mt.read_ensemble(tmp_path / "t.csv", **options)


def assert_clean(e):
    np.testing.assert_array_equal(e.features, TABLE[["ch1", "ch2"]])
    for name in ("truth", "subensemble", "case"):
        assert getattr(e, name).tolist() == TABLE[name].tolist()


def with_truth(absent, present):
    return TABLE.assign(truth=np.where(TABLE["truth"], present, absent)).to_csv(index=False)


def with_cell(column, value, row=3):
    table = TABLE.astype(object)
    table.loc[row, column] = value
    return table.to_csv(index=False)


SAVED = {
    "clean": CLEAN,
    "Windows-1252": CLEAN.encode("cp1252"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "decimal commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "header spellings": "Channel 1,FEATURE_2,Truth,Sub-Ensemble,CASE" + CLEAN[CLEAN.index("\n") :],
    "spaces": CLEAN.replace(",", " , "),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n"),
    "title": "Truth\nStudy 4, run 2; final\n\n" + CLEAN,
    "index": TABLE.to_csv(),
    "columns reordered": TABLE[TABLE.columns[::-1]].to_csv(index=False),
    "words": with_truth("Absent", "PRESENT"),
    "booleans": with_truth("FALSE", "True"),
    "floats": with_truth("0.0", "1.0"),
    "one case spelt as a float": with_cell("case", "3.0", 15),
    "one label in other letters": with_cell("subensemble", "CO\u0302TÉ", 30),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_as_people_save_it(tmp_path, name):
    assert_clean(read(tmp_path, SAVED[name]))


def test_a_workbook_with_a_title_and_a_sheet_of_notes(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"notes": ["none"]}).to_excel(book, sheet_name="notes")
        TABLE.to_excel(book, sheet_name="data", startrow=2, startcol=1)
    assert_clean(mt.read_ensemble(tmp_path / "t.xlsx"))
    with pd.ExcelWriter(tmp_path / "t.xlsx", mode="a") as book:
        TABLE.to_excel(book, sheet_name="again")
    with pytest.raises(ValueError, match="'data' and 'again'"):
        mt.read_ensemble(tmp_path / "t.xlsx")


REFUSED = {
    "row 5, column 'ch2': the cell is empty": with_cell("ch2", ""),
    "row 5, column 'ch1': 'n/a' is not a plain number": with_cell("ch1", "n/a"),
    "row 5, column 'ch1': '1e999'": with_cell("ch1", "1e999"),
    "row 5, column 'ch1': '1,5' has a comma": with_cell("ch1", "1,5"),
    "row 5, column 'truth': '2'": with_cell("truth", "2"),
    "row 5, column 'truth': '0.5'": with_cell("truth", "0.5"),
    "row 5, column 'case': the cell is empty": with_cell("case", ""),
    "row 22, column 'subensemble': the cell is empty": with_cell("subensemble", "", 20),
    "row 5, column 'truth': sub-ensemble 'typo' has no signal-present": with_cell(
        "subensemble", "typo"
    ),
    "row 2, column 'ch1': '1.234' could be in thousands": "truth;ch1\n0;1.234\n1;999\n",
    "row 50 has 6 cells": CLEAN + "1,2,0,apex,1,extra\n",
    "row 50 has 4 cells": CLEAN + "1,2,0,apex",
    "row 3, column 'ch1': '1.034' could be in thousands": "truth\tch1\n0\t987\n1\t1.034\n",
    "row 5, column 'subensemble': 'apex' has absent rows of its own": with_cell(
        "subensemble", ""
    ).replace(",case", ",id"),
    "row 3: a quote is never closed": 'truth,ch1,note\n0,1,\n1,2,"open\n0,3,\n1,4,\n',
    "'ch3' differs between the classes but has no noise": TABLE.assign(ch3=TABLE["truth"]).to_csv(),
    "2 columns 'ch1'": CLEAN.replace("ch2", "ch1"),
    "no header with a column 'truth'": CLEAN.replace("truth", "label"),
    "neither a column 'image'": CLEAN.replace("ch", "x"),
    "0 rows of data": "truth,ch1\n",
    "choose one with condition=": TABLE.assign(condition=TABLE["case"] % 2).to_csv(),
    "257 features; the limit is 256": "truth,"
    + ",".join(f"ch{k}" for k in range(257))
    + "\n0"
    + ",1" * 257,
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_bad_table_gets_one_message_that_says_where(tmp_path, message):
    with pytest.raises(ValueError, match=rf"t\.csv.*{message}"):
        read(tmp_path, REFUSED[message])


def test_too_many_rows_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 10)
    with pytest.raises(ValueError, match="1 to 10"):
        read(tmp_path, CLEAN)


def test_named_features_and_labels_that_only_look_alike(tmp_path):
    table = TABLE.assign(case=[f"1.{k}" for k in range(48)]).rename(columns={"ch2": "Contrast"})
    e = read(tmp_path, table.to_csv(), features=("contrast",))
    np.testing.assert_array_equal(e.features[:, 0], TABLE["ch2"])
    assert len(e.case_labels) == 48  # 1.1 is not 1.10


def test_shared_absent_rows_serve_every_subensemble_and_are_held_out_together(tmp_path):
    table = TABLE.drop(columns="case", index=range(12))
    table.loc[24:35, "subensemble"] = ""
    e = read(tmp_path, table.to_csv())
    assert e.counts.tolist() == [[12, 12], [12, 12]]
    for row in range(24, 36):
        copies = e.features[:, 0] == table.loc[row, "ch1"]
        assert sorted(e.subensemble[copies]) == ["apex", "côté"]
        assert len(set(e.case[copies])) == 1


@pytest.mark.parametrize("design", ["paired", "unpaired"])
def test_conditions_are_ranked_and_compared(tmp_path, design):
    weaker = TABLE.assign(ch1=TABLE["ch1"] - 0.3 * TABLE["truth"], condition="B")
    table = pd.concat([weaker, TABLE.assign(condition="A").sample(frac=1, random_state=0)])
    if design == "unpaired":
        table = table.drop(columns="case")
        others = mt.ring_mixture([0.5, 1]).sample(12, rng=1)  # twins would be found
        table.loc[table["condition"] == "B", ["ch1", "ch2"]] = others.features
    table.to_csv(tmp_path / "t.csv")
    result = mt.evaluate(tmp_path / "t.csv")
    (row,) = result.comparisons().itertuples()
    assert (row.higher, row.lower, row.design) == ("A", "B", design)
    independent = np.hypot(*(r.pooled.se for r in result.sweep.results.values()))
    low, high = (0, 0.5) if design == "paired" else (0.8, 1.2)
    assert low < row.difference.se / independent < high


def test_the_command_prints_what_the_library_computes(tmp_path, capsys):
    e = read(tmp_path, TABLE.assign(note="x").to_csv())
    assert main(["evaluate", str(tmp_path / "t.csv"), "--json"]) == 0
    (record,) = json.loads(capsys.readouterr().out)
    assert record["pooled"] == vars(mt.compare_strategies(e).pooled)
    assert main(["evaluate", str(tmp_path / "t.csv")]) == 0
    assert "Ignored columns: 'unnamed column 1', 'note'" in capsys.readouterr().out
    assert main(["evaluate", str(tmp_path / "missing.csv")]) == 1
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)


def test_what_may_be_an_oversight_is_pointed_out(tmp_path):
    TABLE.drop(index=0).assign(case="").to_csv(tmp_path / "t.csv", index=False)
    told = repr(mt.read_table(tmp_path / "t.csv"))
    assert "Ignored columns: 'case'" in told
    assert "i-th images of each group form case i" in told
