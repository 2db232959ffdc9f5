"""The test of the chapters can see each way to ignore a parameter."""

import nbformat
import pytest
from stepping import run_and_vary

from mtobs_helpers.publishing.chapters import Chapter

PARAMETERS = "seed: int = 0  # a seed\npairs: int = 20  # pairs\nshift: float = 1.0  # a shift"
CELLS = """\
import matplotlib.pyplot as plt
import numpy as np
from mtobs_helpers.publishing import lesson
lesson.start()
rng = np.random.default_rng(seed)
def moved(values, by): return values + by

noise = rng.normal(size=pairs)
lesson.say(f"{pairs} pairs, shifted by {shift}")

plt.plot(moved(noise + rng.normal(), shift))
plt.title(f"shift {shift}")

lesson.headlines(mean=noise.mean())"""


@pytest.mark.parametrize(
    ("right", "wrong", "ignored"),
    [
        ("", "", []),
        ("size=pairs", "size=20", ["pairs"]),
        ("default_rng(seed)", "default_rng(0)", ["seed"]),
        ("values + by", "values + 1", ["shift"]),
        ("lesson.start()", "pairs = 20", ["pairs"]),
        ("noise = rng", "pairs = 20\nnoise = rng", ["pairs"]),
    ],
)
def test_an_ignored_parameter_is_named(tmp_path, right, wrong, ignored):
    cells = [nbformat.v4.new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]})]
    cells += map(nbformat.v4.new_code_cell, CELLS.replace(right, wrong).split("\n\n"))
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "a.ipynb")
    numbers, found = run_and_vary(Chapter(tmp_path / "a.ipynb"), {"pairs": 10})
    assert (list(numbers), found) == (["mean"], ignored)
