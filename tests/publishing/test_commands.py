import json
import shutil
from pathlib import Path

import nbformat
import pandas as pd
import papermill
import pytest
from suggested import suggested_commands

from mtobs_helpers import spect
from mtobs_helpers.cli import main
from mtobs_helpers.files import SOURCES, OutputFolder, files_in
from mtobs_helpers.publishing import site
from mtobs_helpers.publishing.chapters import all_chapters, find_chapter, tagged
from mtobs_helpers.publishing.execution import execute, headline_numbers
from mtobs_helpers.publishing.generated import physics_file
from mtobs_helpers.publishing.rendering import render

PARAMETERS = """\
seed: int = 0  # a seed
rate: float = 0.5  # a rate
sizes: list[int] = [1]  # sizes
quick: bool = True  # a switch"""
START = """\
from mtobs_helpers.publishing import lesson
lesson.start()
lesson.require(rate <= 1, "rate", "must be at most 1")"""


@pytest.fixture
def tiny(tmp_path):
    cells = [
        nbformat.v4.new_markdown_cell("# Tiny\n\nSee [chapter 1](01-roc.ipynb) and {eq}`eq-auc`."),
        nbformat.v4.new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]}),
        nbformat.v4.new_code_cell(START),
        nbformat.v4.new_code_cell("total = sum(sizes) / rate + seed + 100 * quick"),
        nbformat.v4.new_code_cell("lesson.headlines(total=total)\nprint(f'{total = :g}')"),
    ]
    metadata = find_chapter("1").read().metadata
    nbformat.write(
        nbformat.v4.new_notebook(cells=cells, metadata=metadata), tmp_path / "tiny.ipynb"
    )
    return str(tmp_path / "tiny.ipynb")


def test_a_list_of_values_runs_each_and_gathers_the_headlines(tiny, tmp_path):
    settings = ["-p", "seed", "[1,2]", "-p", "sizes", "[2, 3]"]
    settings += ["-p", "rate", "1e-1", "-p", "quick", "false"]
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
        ValueError, match=r"tiny failed in cell 4:\n.*total = sum.*\nZeroDivisionError.*$"
    ):
        execute(find_chapter(tiny), {"rate": 0})


def test_a_refused_value_gives_one_line(tiny, tmp_path, capfd):
    assert main(["run", tiny, "-p", "rate", "2", "--out", str(tmp_path / "out")]) == 1
    assert capfd.readouterr().err == "mtobs: in chapter tiny, rate must be at most 1, not 2.0\n"


SLOW_TO_STOP = """
def slow_down():  # a function, since IPython clears the notebook's own names at exit
    import pathlib, sys, threading, time
    app = get_ipython().kernel.parent
    flush, reset_io = sys.stdout.flush, app.reset_io

    def slow_flush():
        time.sleep(0.5 if threading.current_thread() is app.control_thread else 0)
        flush()

    def first_step_of_closing():
        pathlib.Path("busy.txt").write_text(str(app.control_thread.is_alive()))
        reset_io()

    sys.stdout.flush, app.reset_io = slow_flush, first_step_of_closing

slow_down()
"""


def test_a_kernel_closes_its_sockets_only_when_its_control_thread_is_done(tiny, monkeypatch):
    notebook = nbformat.read(tiny, 4)
    notebook.cells.append(nbformat.v4.new_code_cell(SLOW_TO_STOP))
    nbformat.write(notebook, tiny)
    monkeypatch.chdir(Path(tiny).parent)
    execute(find_chapter(tiny), {})
    assert Path("busy.txt").read_text() == "False"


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
        render(tmp_path)


@pytest.fixture
def no_work(monkeypatch):
    """Fail the test if a command gets as far as running a notebook or a simulation."""

    def work(*_):
        pytest.fail("the work started")

    monkeypatch.setattr(site.cache, "executed", work)
    monkeypatch.setattr(site, "execute_each", work)
    monkeypatch.setattr("mtobs_helpers.spect.workers.Workers.map", work)
    monkeypatch.setattr(site.shutil, "which", lambda program: program)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("run 1", "01-roc.csv"),
        ("run 1", "01-roc.html"),
        ("run 1", "01-roc.ipynb"),
        ("run 1", "_static/mtobs.css"),
        ("run 1", "_images"),
        ("run 1 -p seed [1,2]", "01-roc-2.html"),
        ("book", "html/headlines.json"),
        ("book", "html/notebooks/thesis.html"),
        ("book", "chapter-results/01-roc.json"),
        ("book --pdf", "mtobs.pdf"),
        ("simulate", "run.json"),
        ("simulate", "study.nc"),
        ("handouts a", "seeds.csv"),
    ],
)
def test_no_command_replaces_a_file_of_the_users(tmp_path, capsys, no_work, command, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = set(tmp_path.rglob("*"))
    assert main([*command.split(), "--out", str(tmp_path)]) == 1
    assert "choose another" in capsys.readouterr().err
    assert (tmp_path / name).read_text() == "mine"
    assert set(tmp_path.rglob("*")) == before


def test_a_resumed_simulation_keeps_a_study_from_elsewhere(tmp_path, capsys, no_work):
    command = ["simulate", "--seed", "5", "--out", str(tmp_path)]
    with pytest.raises(pytest.fail.Exception, match="the work started"):
        main(command)
    shutil.copyfile(SOURCES / "data" / "study.nc", tmp_path / "study.nc")
    assert main(command) == 1
    assert "study.nc is from another run" in capsys.readouterr().err


def test_a_study_is_not_replaced_by_a_smaller_one(tmp_path, capsys, no_work):
    command = ["simulate", "--anatomies", "2", "--out", str(tmp_path)]
    with pytest.raises(pytest.fail.Exception, match="the work started"):
        main(command)
    shutil.copyfile(SOURCES / "data" / "study.nc", tmp_path / "study.nc")
    assert main(command) == 1
    assert "holds 52 anatomies whose own files are gone" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["run 1", "book", "simulate", "handouts a"])
def test_an_unwritable_folder_is_found_before_the_work(tmp_path, capsys, no_work, command):
    (tmp_path / "file").touch()
    assert main([*command.split(), "--out", str(tmp_path / "file" / "out")]) == 1
    assert "cannot write in" in capsys.readouterr().err


@pytest.fixture
def build(tmp_path, monkeypatch):
    """Run the command for a book of the given pages, without Sphinx."""

    def build(*pages):
        def render_site(stage, *_):
            for page in pages:
                (stage / page).write_text(f"one of {len(pages)}")
            return stage

        monkeypatch.setattr(site, "render_site", render_site)
        return main(["book", "--out", str(tmp_path)])

    monkeypatch.setattr(site, "all_chapters", list)
    return build


@pytest.fixture
def quick_pages(monkeypatch):
    def render_alone(stage, name, _):
        (stage / f"{name}.html").write_text("a page")
        return stage

    monkeypatch.setattr(site, "render_alone", render_alone)


def test_a_rebuilt_book_drops_its_old_pages_and_keeps_the_users_files(tmp_path, build):
    assert build("index.html", "old.html") == 0
    (tmp_path / "html" / "CNAME").write_text("mine")
    assert build("index.html") == 0
    assert files_in(tmp_path / "html") == ["CNAME", "headlines.json", "index.html"]
    assert (tmp_path / "html" / "index.html").read_text() == "one of 1"
    assert (tmp_path / "html" / "CNAME").read_text() == "mine"
    (tmp_path / "html" / "index.html").write_text("edited")
    assert build("index.html") == 1
    assert (tmp_path / "html" / "index.html").read_text() == "edited"


def test_a_failing_value_is_named_and_the_other_runs_are_kept(tiny, tmp_path, capsys, quick_pages):
    out = tmp_path / "out"
    with OutputFolder.claim(out, ["tiny-1.html"]).writing("tiny-1.html") as scratch:
        scratch.write_text("the page of an earlier run")
    assert main(["run", tiny, "-p", "rate", "[0, 0.5]", "--out", str(out)]) == 1
    message = capsys.readouterr().err
    assert "1 of 2 runs failed" in message
    assert "tiny-1, with rate = 0.0: chapter tiny failed in cell 4" in message
    assert files_in(out) == ["tiny-2.html", "tiny-2.ipynb", "tiny.csv"]
    assert pd.read_csv(out / "tiny.csv").values.tolist() == [["tiny-2", 0.5, 102]]
    assert main(["run", str(out / "tiny-2.ipynb"), "--out", str(out)]) == 1
    assert "itself" in capsys.readouterr().err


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
            assert "mtobs run" not in handout.path.read_text(encoding="utf-8"), chapter.name
    assert main(["handouts", "student 3", "--out", str(tmp_path / "out")]) == 1


@pytest.mark.parametrize("chapter", all_chapters(), ids=lambda chapter: chapter.name)
def test_every_notebook_is_clean_and_complete(chapter):
    cells = chapter.read().cells
    assert not any(cell.get("outputs") for cell in cells)
    assert set(papermill.inspect_notebook(chapter.path)) == set(chapter.parameters)
    assert all(parameter.meaning for parameter in chapter.parameters.values())
    text = " ".join(" ".join(cell.source for cell in cells).lower().split())
    assert "default parameters" not in text + json.dumps([cell.metadata for cell in cells])
    # JupyterLab shows the first line of a collapsed cell, which should not be half a sentence.
    assert not [cell.source for cell in cells if cell.source.startswith("lesson.say")]
    if chapter.name != "scorecard":
        assert suggested_commands(chapter)
        assert 2 <= sum(tagged(cell, "solution") for cell in cells) <= 4
        for part in ("**You will learn**", "**Time:**", "## What to remember", "## Run it again"):
            assert part in json.dumps(cells)


def test_the_manuals_physics_listing_reads_back_as_the_same_parameters(tmp_path):
    changes = {
        "Tl": {"uptake": {"lung": 0.3}},
        "processing": {"cutoffs": [0.1, 0.3]},
        "defects": [{"location": "inferior", "extent": 0.2, "severity": 0.4}],
    }
    parameters = spect.Parameters().updated(changes)
    (tmp_path / "physics.toml").write_text(physics_file(parameters), encoding="utf-8")
    assert spect.read_parameters(tmp_path / "physics.toml") == parameters
