"""A kernel whose port was taken while it started is started again."""

import socket

import nbformat
import pytest

from mtobs_helpers.publishing import execution
from mtobs_helpers.publishing.chapters import find_chapter


@pytest.fixture
def run_with_a_taken_port(tmp_path, monkeypatch):
    """Return a function that runs a tiny chapter, whose first kernels get a port that is in use."""
    cell = nbformat.v4.new_code_cell("seed: int = 0  # unused", metadata={"tags": ["parameters"]})
    notebook = nbformat.v4.new_notebook(cells=[cell, nbformat.v4.new_code_cell("print(6 * 7)")])
    notebook.metadata["kernelspec"] = {"name": "python3", "display_name": "", "language": "python"}
    nbformat.write(notebook, tmp_path / "tiny.ipynb")

    def run(unlucky):
        class Unlucky(execution._OwnKernelManager):
            def __init__(self, **options):
                super().__init__(**options)
                started.append(self)
                if len(started) <= unlucky:
                    self.cache_ports, self.shell_port = False, taken.getsockname()[1]

        started = []
        monkeypatch.setattr(execution, "_OwnKernelManager", Unlucky)
        with socket.create_server(("127.0.0.1", 0)) as taken:
            return execution.execute(find_chapter(str(tmp_path / "tiny.ipynb")), {}), len(started)

    return run


def test_a_kernel_that_lost_its_port_is_started_again(run_with_a_taken_port):
    notebook, starts = run_with_a_taken_port(1)
    assert (notebook.cells[-1].outputs[0].text, starts) == ("42\n", 2)


def test_a_kernel_that_never_starts_gets_a_message(run_with_a_taken_port):
    with pytest.raises(execution.ChapterError, match="died each time"):
        run_with_a_taken_port(3)
