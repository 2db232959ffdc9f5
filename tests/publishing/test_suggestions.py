import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from suggested import suggested_commands

from mtobs_helpers.publishing.chapters import Chapter
from mtobs_helpers.publishing.suggestions import without_commands

PARAMETERS = 'pairs: int = 9\nsds: list[float] = [1.0]\nisotope: str = "Tc"'
PROSE = """\
Try `mtobs run mine
-p isotope Tl`, or `mtobs run` as it is.

```bash
mtobs simulate --out study
mtobs run mine -p pairs "[1, 2]" \\
    -p sds "[1, 2]"  # two runs
```

```bash
mtobs run 1 -p seed 3
```"""


@pytest.fixture
def chapter(tmp_path):
    cells = [new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]}), new_markdown_cell(PROSE)]
    nbformat.write(new_notebook(cells=cells), tmp_path / "mine.ipynb")
    return Chapter(tmp_path / "mine.ipynb")


def test_commands_are_found_in_blocks_and_in_sentences(chapter):
    assert suggested_commands(chapter) == [
        ["run", "mine", "-p", "pairs", "[1, 2]", "-p", "sds", "[1, 2]"],
        ["run", "1", "-p", "seed", "3"],
        ["run", "mine", "-p", "isotope", "Tl"],
    ]


def test_commands_become_edits_of_the_parameters(chapter):
    assert without_commands(PROSE, chapter).split("\n\n") == [
        "Try a run with `isotope = 'Tl'`, or a run as it is.",
        "```bash\nmtobs simulate --out study\n```",
        "> Edit the parameters cell for a run with `pairs` at each of `1`, `2` in turn "
        "and `sds = [1.0, 2.0]`, and run all the cells.",
        "> Edit the parameters cell for a run of the notebook 01-roc with `seed = 3`, "
        "and run all the cells.",
    ]
