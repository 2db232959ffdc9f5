"""Every way to write one table gives the same cells."""

import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from mtobs_helpers.io.cells import label_key, read_cells
from mtobs_helpers.io.cells.spellings import MISSING

TABLE = pd.DataFrame(
    {
        "case": [1, 1, 2, 10],
        "truth": [0, 1, 0, 1],
        "dose": [0.1, 0.1, 2.5, np.nan],
        "ch1": [-1 / 3, 2e-7, 1234.5, 4.0],
    }
)
CLEAN = TABLE.to_csv(index=False, lineterminator="\n")
R_TABLE = """\
"case" "truth" "dose" "ch1"
"1" 1 FALSE 0.1 -0.333333333333333
"2" 1 TRUE 0.1 2e-07
"3" 2 FALSE 2.5 1234.5
"7" 10 TRUE NA 4
"""


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "t.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return read_cells(tmp_path / "t.csv", **options)

    return read


@pytest.fixture
def column(read):
    def column(name, cells, delimiter=","):
        table = pd.DataFrame({"truth": 0, "ch1": 1.5, name: cells})
        return read(table.to_csv(index=False, sep=delimiter))

    return column


def savetxt(header=None, delimiter=" ", **options):
    file = io.StringIO()
    np.savetxt(file, TABLE, header=header or delimiter.join(TABLE), delimiter=delimiter, **options)
    return file.getvalue()


def assert_is_the_table(cells):
    assert cells.labels("case").tolist() == ["1", "1", "2", "10"]
    assert cells.labels("dose").tolist() == ["0.1", "0.1", "2.5", ""]
    assert cells.truths().tolist() == [0, 1, 0, 1]
    found = cells.floats(["dose", "ch1"], optional=True)
    np.testing.assert_allclose(found, TABLE[["dose", "ch1"]], rtol=1e-14)


WRITTEN = {
    "savetxt": savetxt(),
    "savetxt, commas": savetxt(delimiter=","),
    "savetxt, commas in the header only": savetxt(", ".join(TABLE)),
    "savetxt, spaces in the header only": savetxt(" ".join(TABLE), "\t"),
    "savetxt, remarks": savetxt("the truth is known\n" + " ".join(TABLE), footer="all done"),
    "savetxt, no comment mark": savetxt(comments="", fmt="%24.16e"),
    "R, write.table": R_TABLE,
    "R, write.table with commas": R_TABLE.replace(" ", ","),
    "R, write.table with tabs and no quotes": R_TABLE.replace(" ", "\t").replace('"', ""),
    "R, write.csv": '"",' + R_TABLE.replace(" ", ","),
    "R, write.csv2": '"";' + R_TABLE.replace(" ", ";").replace(".", ","),
    "MATLAB, writetable": TABLE.to_csv(index=False, na_rep="NaN").replace("ch1", "ch_1"),
    "MATLAB, fprintf": savetxt(comments="% ", fmt="%.17g").replace("nan", "NaN"),
    "Excel, sep=": "sep=|\r\n" + TABLE.to_csv(index=False, sep="|"),
    "Excel, Unicode text": TABLE.to_csv(index=False, sep="\t").encode("utf-16"),
    "Excel, Macintosh": CLEAN.replace("\n", "\r"),
    "a title that lists columns": "Here are case, truth, and more\n" + CLEAN,
    "a name on two lines": CLEAN.replace("ch1", '"ch\n1"'),
    "two tables joined": CLEAN.replace("\n2,", "\n" + ",".join(TABLE) + "\n2,"),
}


@pytest.mark.parametrize("name", WRITTEN)
def test_a_table_as_programs_write_it(read, name):
    assert_is_the_table(read(WRITTEN[name]))


def test_a_decimal_comma_is_not_taken_for_row_names(read):
    with pytest.raises(ValueError, match="row 2 has 4 cells"):
        read("case,truth,ch1\n1,0,0,5\n2,1,1,5\n")


def test_rows_above_a_repeated_header_are_not_taken_for_titles(read):
    assert read("truth,ch1\n0,1,,\ntruth,ch1\n1,2\n").numbers == [2, 4]


def test_forced_choices_need_no_truth(read):
    assert read("correct\ncorrect\nno\n").truths(column="correct").tolist() == [1, 0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_labels_survive_the_usual_encodings(read, encoding):
    labels = ["10 µGy", "côté – 5°"]
    text = pd.DataFrame({"truth": [0, 1], "condition": labels}).to_csv()
    assert read(text.encode(encoding)).labels("condition").tolist() == labels


def test_other_encodings_can_be_named_and_a_mixture_is_refused(read):
    data = "truth,case\n0,Łódź\n".encode("cp1250")
    assert read(data, encoding="cp1250").text("case") == ["Łódź"]
    with pytest.raises(ValueError, match="is not utf-8 text"):
        read(data, encoding="utf-8")
    with pytest.raises(ValueError, match="is not polish text; give another --encoding"):
        read(data, encoding="polish")
    with pytest.raises(ValueError, match=r"row 2.*garbled"):
        read("truth,case\n0,µ\n".encode() + "1,µ\n".encode("cp1252")).labels("case")


def test_an_encoding_is_asked_for_and_never_guessed(read):
    data = "Étude sur le modèle\ntruth,ch1,case\n0,1.5,crème\n".encode("mac-roman")
    assert read(data).floats(["ch1"]).tolist() == [[1.5]]
    with pytest.raises(ValueError, match=r"row 3.*give the table's --encoding"):
        read(data).labels("case")
    assert read(data, encoding="macintosh").labels("case").tolist() == ["crème"]


@pytest.mark.parametrize(
    ("written", "labels"),
    [
        ("1 1.0 1e0 01 +1 1.000000000000000000e+00 １", "1 1 1 1 1 1 1"),
        ("0,5 0.50 .5 5e-1 -0.0 −2", "0.5 0.5 0.5 0.5 0 -2"),
        ("0.1 0.10 0.9 1.1 1.10 1.9 1.90", "0.1 0.1 0.9 1.1 1.1 1.9 1.9"),
        ("1.1 1.9 1.10 2.1 2.10", "1.1 1.9 1.10 2.1 2.10"),
        ("12345678901234567890 12345678901234567891", None),
        ("20240101.1234567890123 20240101.1234567890124 1.2.840.10 12e345", None),
        ("500 1,000 10,000", None),
        ("fbp FBP FBP fb\u200bp FBP", "FBP FBP FBP FBP FBP"),
        ("Na none None none", "Na none none none"),
    ],
)
def test_one_thing_is_one_label_in_any_order(column, written, labels):
    cells, expected = written.split(), (labels or written).split()
    assert column("dose", cells).labels("dose").tolist() == expected
    assert column("dose", cells[::-1]).labels("dose").tolist() == expected[::-1]


def test_any_float_in_any_exact_format_is_one_label():
    rng = np.random.default_rng(0)
    values = (rng.normal(size=200) * 10.0 ** rng.integers(-9, 9, 200)).round(9).tolist()
    for value in values:
        (key,) = {label_key(form % value) for form in ("%r", "%.17g", "%.18e", "%.25E")}
        assert float(key) == value


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.1", "1.10"], "row 3.*one number or two names"),
        (["1", "1,000"], "row 3.*may or may not be the label 1;"),
        (["1000", "1,000"], "row 3.*may or may not be the label 1000;"),
        (["a", "#REF!"], "row 3.*spreadsheet's error"),
        (["1.23457E+15"], "row 2.*lost digits"),
    ],
)
def test_an_ambiguous_label_is_refused(column, cells, message):
    with pytest.raises(ValueError, match=message):
        column("case", cells).labels("case")


def test_a_missing_value_is_never_a_label(column):
    markers = ["NA", "N/A", "nan", "NaN", "#N/A", "<NA>", "<undefined>", "<missing>", "NULL", "."]
    cells = column("size", markers)
    assert set(cells.labels("size")) == set(cells.text("size")) == {""}
    assert np.isnan(cells.floats(["size"], optional=True)).all()
    assert set(column("case", ["None", "unknown", "-"]).labels("case")) == {""}


@pytest.mark.parametrize(
    "pair", ["F/T", "n/Y", "-1/+1", "Signal absent/signal_present", "H0/H1", "FALSCH/WAHR", "0/yes"]
)
def test_truths_that_speak_for_themselves(column, pair):
    assert column("truth", pair.split("/")).truths().tolist() == [0, 1]


def test_an_ambiguous_truth_is_asked_for(column):
    for pair in (["1", "2"], ["A", "N"], ["-1", "0"]):
        with pytest.raises(ValueError, match="say which with --present"):
            column("truth", pair).truths()
    cells = column("truth", ["1", "2", "2.0"])
    assert cells.truths("2").tolist() == [0, 1, 1]
    assert cells.truths("1.0").tolist() == [1, 0, 0]
    with pytest.raises(ValueError, match="no row is '3'"):
        cells.truths("3")
    with pytest.raises(ValueError, match=r"row 6.*'3' is one of 3 values"):
        column("truth", [1, 2, 1, 2, 3]).truths("2")
    with pytest.raises(ValueError, match=r"row 3.*missing"):
        column("truth", ["2", "NA"]).truths("2")


@pytest.mark.parametrize(
    "frame",
    [
        TABLE,
        TABLE.convert_dtypes(),
        TABLE.astype(object),
        TABLE.set_index(["case", "truth"]),
        TABLE.astype({"case": "category", "truth": bool}),
    ],
)
def test_a_dataframe_keeps_every_bit(frame):
    cells = read_cells(frame)
    assert_is_the_table(cells)
    assert cells.floats(["ch1"])[:, 0].tolist() == TABLE["ch1"].tolist()
    with pytest.raises(ValueError, match="the table, row 3, column 'dose': the cell is empty"):
        cells.floats(["dose"])


def test_a_float32_label_is_the_number_that_was_meant():
    cells = read_cells(TABLE.astype(np.float32))
    assert cells.labels("dose").tolist() == ["0.1", "0.1", "2.5", ""]


def workbook(path, stored, calculated):
    """Write a case that is a formula, followed by `stored` in the sheet's XML."""
    book = openpyxl.Workbook()
    book.calculation.fullCalcOnLoad = not calculated
    book.active.append(["truth", "case"])
    book.active.append([1, "=1-1"])
    plain = io.BytesIO()
    book.save(plain)
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            xml = source.read(name).decode().replace("<v />", "<v></v>").replace("<v/>", "<v></v>")
            target.writestr(name, xml.replace("><f>1-1</f><v></v>", stored))
    return read_cells(path)


@pytest.mark.parametrize(
    ("stored", "label"), [("><f>1-1</f><v>0</v>", "0"), (' t="str"><f>""</f><v></v>', "")]
)
def test_a_calculated_formula_gives_its_value(tmp_path, stored, label):
    assert workbook(tmp_path / "t.xlsx", stored, True).labels("case").tolist() == [label]


@pytest.mark.parametrize("stored", ["><f>1-1</f><v></v>", "><f>1+1</f><v>0</v>"])
def test_a_formula_never_calculated_is_refused_if_its_column_is_used(tmp_path, stored):
    cells = workbook(tmp_path / "t.xlsx", stored, False)
    assert cells.truths().tolist() == [1]
    with pytest.raises(ValueError, match="row 2, column 'case': the formula has no stored value"):
        cells.labels("case")


@pytest.mark.parametrize("missing", sorted(MISSING))
def test_a_missing_value_is_no_decimal_point_and_no_whole_number(read, missing):
    cells = read(f"truth;dose\n0;1,250\n1;{missing}\n0;2,500\n")
    np.testing.assert_array_equal(cells.floats(["dose"], optional=True)[:, 0], [1.25, np.nan, 2.5])
