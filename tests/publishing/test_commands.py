import json

import nbformat
import pandas as pd
import papermill
import pytest

from mtobs_helpers import spect
from mtobs_helpers.cli import main
from mtobs_helpers.publishing.chapters import all_chapters, find_chapter, tagged
from mtobs_helpers.publishing.execution import execute, headline_numbers
from mtobs_helpers.publishing.generated import physics_file
from mtobs_helpers.publishing.site import _render

PARAMETERS = """\
seed: int = 0  # a seed
rate: float = 0.5  # a rate
sizes: list[int] = [1]  # sizes
quick: bool = True  # a switch"""


@pytest.fixture
def tiny(tmp_path):
    cells = [
        nbformat.v4.new_markdown_cell("# Tiny\n\nSee [chapter 1](01-roc.ipynb) and {eq}`eq-auc`."),
        nbformat.v4.new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]}),
        nbformat.v4.new_code_cell("from mtobs_helpers.publishing import lesson\nlesson.start()"),
        nbformat.v4.new_code_cell("lesson.headlines(total=sum(sizes) / rate + seed + 100 * quick)"),
    ]
    metadata = find_chapter("1").read().metadata
    nbformat.write(
        nbformat.v4.new_notebook(cells=cells, metadata=metadata), tmp_path / "tiny.ipynb"
    )
    return str(tmp_path / "tiny.ipynb")


def test_a_list_of_values_runs_each_and_gathers_the_headlines(tiny, tmp_path):
    settings = [
        "-p",
        "seed",
        "[1,2]",
        "-p",
        "sizes",
        "[2, 3]",
        "-p",
        "rate",
        "1e-1",
        "-p",
        "quick",
        "false",
    ]
    assert main(["run", tiny, *settings, "--out", str(tmp_path / "out")]) == 0
    table = pd.read_csv(tmp_path / "out" / "tiny.csv")
    assert table[["seed", "total"]].values.tolist() == [[1, 51], [2, 52]]
    assert "total = 52" in (tmp_path / "out" / "tiny-2.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("1 -p piars 5", "no parameter piars (did you mean pairs?)"),
        ("1 -p pairs many", "pairs must be of type int"),
        ("1 -p pairs 2.5", "pairs must be of type int"),
        ("1 -p d_prime nan", "d_prime must be of type float"),
        ("1 -p seed -1", "seed cannot be -1"),
        ("4 -p sds 3", "sds must be of type list[float]"),
        ("99", "there is no chapter '99'"),
    ],
)
def test_bad_parameters_are_named_before_anything_runs(tmp_path, capsys, arguments, message):
    assert main(["run", *arguments.split(), "--out", str(tmp_path / "out")]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_failing_cell_gives_the_chapter_the_cell_and_the_cause(tiny):
    with pytest.raises(
        ValueError, match=r"tiny failed in cell 4:\n.*headlines.*\nZeroDivisionError.*$"
    ):
        execute(find_chapter(tiny), {"rate": 0})


def test_plain_papermill_converts_text_and_catches_misspellings(tiny):
    notebook = papermill.execute_notebook(tiny, None, {"sizes": "[1,2]", "quick": "false"})
    assert headline_numbers(notebook) == {"total": 6}
    with pytest.raises(papermill.PapermillExecutionError, match="no parameter sede"):
        papermill.execute_notebook(tiny, None, {"sede": 1})


def test_a_warning_fails_the_build(tmp_path):
    (tmp_path / "book").mkdir()
    (tmp_path / "book" / "_toc.yml").write_text("root: page")
    (tmp_path / "page.md").write_text("# Page\n\n[nothing](missing.md)")
    with pytest.raises(ValueError, match="missing"):
        _render(tmp_path)


def test_the_book_does_not_replace_somebody_elses_folder(tmp_path, capsys):
    (tmp_path / "html").mkdir()
    (tmp_path / "html" / "thesis.html").write_text("mine")
    assert main(["book", "--out", str(tmp_path)]) == 1
    assert "something other than this book" in capsys.readouterr().err


def test_handouts_have_no_solutions_and_their_own_seeds(tmp_path):
    assert main(["handouts", "student 1", "../=2", "--out", str(tmp_path / "out")]) == 0
    seeds = pd.read_csv(tmp_path / "out" / "seeds.csv")
    assert seeds["folder"].tolist() == ["student-1", "2"]
    assert seeds["seed"].is_unique
    for row in seeds.itertuples():
        for chapter in all_chapters():
            handout = find_chapter(str(tmp_path / "out" / row.folder / chapter.path.name))
            assert handout.parameters["seed"].default == row.seed
            solutions = {c.source for c in chapter.read().cells if tagged(c, "solution")}
            assert not solutions & {cell.source for cell in handout.read().cells}
    assert main(["handouts", "student 3", "--out", str(tmp_path / "out")]) == 1


@pytest.mark.parametrize("chapter", all_chapters(), ids=lambda chapter: chapter.name)
def test_every_notebook_is_clean_and_complete(chapter):
    cells = chapter.read().cells
    assert not any(cell.get("outputs") for cell in cells)
    assert set(papermill.inspect_notebook(chapter.path)) == set(chapter.parameters)
    assert all(parameter.meaning for parameter in chapter.parameters.values())
    if chapter.name != "scorecard":
        assert 2 <= sum(tagged(cell, "solution") for cell in cells) <= 4
        for part in ("**You will learn**", "**Time:**", "## What to remember", "## Run it again"):
            assert part in json.dumps(cells)


def test_a_run_does_not_replace_a_users_notebook(tiny, tmp_path, capsys):
    (tmp_path / "01-roc.ipynb").write_bytes((tmp_path / "tiny.ipynb").read_bytes())
    assert main(["run", "1", "--out", str(tmp_path)]) == 1
    assert "is not from an earlier run" in capsys.readouterr().err


def test_the_manuals_physics_listing_reads_back_as_the_same_parameters(tmp_path):
    changes = {
        "Tl": {"uptake": {"lung": 0.3}},
        "processing": {"cutoffs": [0.1, 0.3]},
        "defects": [{"location": "inferior", "extent": 0.2, "severity": 0.4}],
    }
    parameters = spect.Parameters().updated(changes)
    (tmp_path / "physics.toml").write_text(physics_file(parameters), encoding="utf-8")
    assert spect.read_parameters(tmp_path / "physics.toml") == parameters
