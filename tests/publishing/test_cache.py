from importlib.metadata import distributions
from types import SimpleNamespace

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from mtobs_helpers.files import OutputFolder, files_in
from mtobs_helpers.publishing import cache, execution
from mtobs_helpers.publishing.chapters import Chapter, find_chapter

LIBRARY = ["mtobs_helpers/a.py", "mtobs_helpers/report/page.html.j2", "data/study.nc"]


class Book:
    """Three chapters and a library, in a folder. A run's output is its serial number."""

    def __init__(self, root):
        self.root, self.runs, self.while_running = root, [], lambda chapter: None
        self.chapters = [Chapter(root / f"{name}.ipynb") for name in "abc"]
        for name in LIBRARY:
            self.put(name, "first")
        for name in "abc":
            self.write(name)

    def put(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def write(self, name, prose="# Title", parameters="seed: int = 0", code="seed"):
        declared = new_code_cell(parameters, metadata={"tags": ["parameters"]})
        cells = [new_markdown_cell(prose), declared, new_code_cell(code)]
        nbformat.write(new_notebook(cells=cells), self.root / f"{name}.ipynb")

    def execute(self, chapter, values, progress):
        self.while_running(chapter)
        self.runs.append(chapter.name)
        notebook = chapter.read()
        notebook.cells[-1].outputs = [new_output("stream", text=str(len(self.runs)))]
        return notebook

    def build(self):
        """Return the names of the chapters that ran, in order."""
        before = len(self.runs)
        folder = OutputFolder.claim(self.root / "out", map(cache.file_of, self.chapters))
        self.notebooks = list(cache.executed(self.chapters, folder).values())
        return "".join(self.runs[before:])

    def outputs(self):
        return [notebook.cells[-1].outputs[0].text for notebook in self.notebooks]


@pytest.fixture
def book(tmp_path, monkeypatch):
    book = Book(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cache, "PACKAGE", tmp_path / "mtobs_helpers")
    monkeypatch.setattr(cache, "SOURCES", tmp_path)
    monkeypatch.setattr(cache, "execute", book.execute)
    monkeypatch.setattr(cache, "distributions", list)
    monkeypatch.setattr(execution, "_MAX_KERNELS", 1)
    assert book.build() == "cba"
    return book


def test_new_prose_is_shown_around_the_stored_results(book):
    book.write("b", prose="# Another title")
    book.put("mtobs_helpers/__pycache__/a.pyc", "compiled")
    assert book.build() == ""
    assert book.outputs() == ["3", "2", "1"]
    assert book.notebooks[1].cells[0].source == "# Another title"


@pytest.mark.parametrize("edit", [{"code": "seed + 1"}, {"parameters": "seed: int = 1"}])
def test_an_edit_runs_that_chapter_alone(book, edit):
    book.write("b", **edit)
    assert book.build() == "b"
    assert book.outputs() == ["3", "4", "1"]


@pytest.mark.parametrize("name", [*LIBRARY, "mtobs_helpers/new.txt", "data/more/new.toml"])
def test_a_change_to_the_library_or_the_data_runs_everything(book, name):
    book.put(name, "other")  # as long as "first"
    assert sorted(book.build()) == ["a", "b", "c"]
    (book.root / name).unlink()
    assert sorted(book.build()) == ["a", "b", "c"]


def test_another_version_of_a_dependency_runs_everything(book, monkeypatch):
    monkeypatch.setattr(cache, "distributions", lambda: distributions(path=[str(book.root)]))
    for version in ("1.0", "1.1"):
        book.put("probe.dist-info/METADATA", f"Name: probe\nVersion: {version}\n")
        assert sorted(book.build()) == ["a", "b", "c"]
    assert book.build() == ""


def test_a_chapter_that_reads_a_file_of_the_users_always_runs(book):
    book.put("mine/study.nc", "")
    book.write("a", parameters='data_path: str = "mine"')
    assert book.build() == book.build() == "a"
    (book.root / "mine").rename("moved")
    assert book.build() == "a"


def test_results_from_a_library_that_was_edited_meanwhile_are_not_reused(book):
    book.write("a", code="1")
    book.while_running = lambda chapter: book.put(LIBRARY[0], "edited")
    book.build()
    book.put(LIBRARY[0], "first")
    assert book.build() == "a"


def test_a_failed_build_keeps_what_had_run(book):
    def fail_in_a(chapter):
        if chapter.name == "a":
            raise execution.ChapterError

    book.put(LIBRARY[0], "edited")
    book.while_running = fail_in_a
    with pytest.raises(execution.ChapterError):
        book.build()
    book.while_running = lambda chapter: None
    assert book.build() == "a"


def test_the_slowest_chapter_starts_first(book, monkeypatch):
    clock = [0]
    monkeypatch.setattr(cache, "time", SimpleNamespace(monotonic=lambda: sum(clock)))
    book.while_running = lambda chapter: clock.append({"a": 5, "b": 9, "c": 1}[chapter.name])
    for edit in ("second", "third"):
        book.put(LIBRARY[0], edit)
        order = book.build()
    assert order == "bac"


def test_edited_results_are_refused_and_those_of_a_dropped_chapter_go(book):
    del book.chapters[2]
    book.build()
    assert files_in(book.root / "out" / cache.FOLDER) == ["a.json", "b.json"]
    book.put(f"out/{cache.FOLDER}/a.json", "{}")
    with pytest.raises(ValueError, match=r"a\.json"):
        book.build()


def test_a_kernel_uses_this_library_and_its_results_come_back_whole(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    (tmp_path / "mtobs_helpers").mkdir()
    (tmp_path / "mtobs_helpers/__init__.py").touch()
    cells = [new_code_cell("import mtobs_helpers\nprint(mtobs_helpers.__path__[0])")]
    chapter = Chapter(tmp_path / "a.ipynb")
    metadata = find_chapter("1").read().metadata
    nbformat.write(new_notebook(cells=cells, metadata=metadata), chapter.path)
    folder = OutputFolder.claim("out", [cache.file_of(chapter)])
    fresh = cache.executed([chapter], folder)[chapter].cells[0].outputs
    assert fresh[0].text.strip() == str(execution.PACKAGE)
    monkeypatch.setattr(cache, "execute", None)
    assert cache.executed([chapter], folder)[chapter].cells[0].outputs == fresh
