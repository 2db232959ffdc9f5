"""Every `mtobs run` command that a chapter suggests runs as written, and its pages are whole."""

import pandas as pd
import pytest
from page_checks import dead_links, raw_labels
from suggested import suggested_commands

from mtobs_helpers.cli import main
from mtobs_helpers.publishing.chapters import all_chapters

COMMANDS = {tuple(each): None for chapter in all_chapters() for each in suggested_commands(chapter)}


@pytest.mark.parametrize("arguments", COMMANDS, ids=" ".join)
def test_a_suggested_command_runs(arguments, tmp_path, monkeypatch, capsys, write_first_study):
    monkeypatch.chdir(tmp_path)
    if "data_path" in arguments:
        write_first_study(tmp_path / arguments[arguments.index("data_path") + 1])
    status = main(arguments)
    printed = capsys.readouterr()
    assert status == 0, printed.err
    files = [tmp_path / line.removeprefix("Wrote ") for line in printed.out.splitlines()]
    pages = [file for file in files if file.suffix == ".html"]
    assert len(pages) == len(pd.read_csv(files[-1]))
    for page in pages:
        assert not raw_labels(page)
        assert not dead_links(page)
