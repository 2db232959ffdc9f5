import errno
import tempfile

import pandas as pd
import pytest

from mtobs_helpers.files import RECORD, OutputFolder


def write(folder, name, text):
    with folder.writing(name) as scratch:
        scratch.write_text(text)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_file_is_replaced_until_somebody_changes_it(tmp_path):
    for text in ("first", "second"):
        write(OutputFolder.claim(tmp_path / "out", ["pages/a.html"]), "pages/a.html", text)
        assert (tmp_path / "out/pages/a.html").read_text() == text
    (tmp_path / "out/pages/a.html").write_text("secont")
    for name in ("pages/a.html", "pages/"):
        with pytest.raises(ValueError, match=r"holds pages/a\.html, which"):
            OutputFolder.claim(tmp_path / "out", [name])


def test_one_message_names_all_that_is_in_the_way_and_nothing_is_touched(tmp_path):
    for name in ("scores.csv", "pages", "assets", "unrelated.txt"):
        (tmp_path / name).write_text("mine")
    (tmp_path / "report.html").mkdir()
    (tmp_path / "link.csv").symlink_to(tmp_path / "nowhere")
    before = contents(tmp_path)
    names = ["new/a.csv", "scores.csv", "report.html", "link.csv", "pages/a.html", "assets/"]
    with pytest.raises(
        ValueError, match=r"holds scores.csv, report.html, link.csv, pages, assets,"
    ):
        OutputFolder.claim(tmp_path, names)
    assert contents(tmp_path) == before


def test_a_copy_of_our_file_under_another_name_is_the_users(tmp_path):
    write(OutputFolder.claim(tmp_path, ["a"]), "a", "text")
    (tmp_path / "b").write_text("text")
    with pytest.raises(ValueError, match="holds b,"):
        OutputFolder.claim(tmp_path, ["a", "b"])


def test_a_file_that_appears_during_the_work_is_kept(tmp_path):
    folder = OutputFolder.claim(tmp_path, ["a"])
    (tmp_path / "a").write_text("mine")
    with pytest.raises(ValueError, match="holds a,"):
        write(folder, "a", "ours")
    folder.discard("a")
    assert contents(tmp_path) == {tmp_path / "a": b"mine"}


def test_a_failed_write_keeps_the_earlier_file_replaceable(tmp_path):
    folder = OutputFolder.claim(tmp_path, ["a"])
    write(folder, "a", "whole")
    with pytest.raises(OSError, match="full"), folder.writing("a") as scratch:
        scratch.write_text("ha")
        raise OSError("the disk is full")
    assert {path.name for path in tmp_path.iterdir()} == {"a", RECORD}
    assert (tmp_path / "a").read_text() == "whole"
    write(folder, "a", "again")


def test_two_commands_can_share_a_folder_that_is_later_moved(tmp_path):
    first, second = (OutputFolder.claim(tmp_path / "out", [name]) for name in "ab")
    write(first, "a", "1")
    write(second, "b", "2")
    moved = OutputFolder.claim((tmp_path / "out").rename(tmp_path / "moved"), ["a", "b"])
    moved.discard("a")
    assert {path.name for path in moved.path.iterdir()} == {"b", RECORD}


@pytest.mark.parametrize("path", ["file", "file/out", "new/" + "x" * 300])
def test_an_impossible_folder_is_refused_and_leaves_nothing(tmp_path, path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(ValueError, match="cannot write in"):
        OutputFolder.claim(tmp_path / path, ["a"])
    assert contents(tmp_path) == {tmp_path / "file": b"mine"}


def test_a_folder_that_takes_no_files_is_refused_and_leaves_nothing(tmp_path, monkeypatch):
    def over_quota(**_):
        raise OSError(errno.EDQUOT, "Disk quota exceeded")

    monkeypatch.setattr(tempfile, "TemporaryFile", over_quota)
    with pytest.raises(ValueError, match=r"cannot write in .*Disk quota exceeded"):
        OutputFolder.claim(tmp_path / "new" / "out", ["a"])
    assert contents(tmp_path) == {}


def test_text_stays_text_in_cells_and_in_the_header(tmp_path):
    table = pd.DataFrame({"=1+1": ["@a", " =b", "-2", "-2+3"], "x": [-1.5, 0, 1, 2]})
    OutputFolder.claim(tmp_path, ["t.csv"]).write_csv("t.csv", table)
    lines = (tmp_path / "t.csv").read_text().splitlines()
    assert lines == ["'=1+1,x", "'@a,-1.5", "' =b,0.0", "-2,1.0", "'-2+3,2.0"]
