"""Turn executed notebooks into pages with Jupyter Book, in a scratch folder."""

import copy
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import yaml
from nbformat import NotebookNode

from ..files import SOURCES
from ..progress import showing
from .api import api_reference
from .chapters import Chapter, tagged
from .launch import Repository, add_buttons, for_download
from .markup import for_book
from .standalone import for_page

#: The garbage collector runs less often, since it takes long to search all that Sphinx holds.
_JUPYTER_BOOK = (
    "import atexit, gc; gc.set_threshold(50_000); atexit.register(gc.freeze); "
    "from jupyter_book.cli.main import main; main()"
)


@showing(None)
def render(stage: Path, builder: str = "html") -> Path:
    """Build the book in `stage` as "html" or "latex", and return the folder. A warning fails it."""
    print(f"Rendering {builder}", file=sys.stderr)
    command = [sys.executable, "-c", _JUPYTER_BOOK]
    command += ["build", str(stage), "--toc", str(stage / "book" / "_toc.yml")]
    command += ["--builder", builder, "-W", "--keep-going", "-q"]
    _run(command, stage, trouble=r"WARNING|ERROR|Error")
    return stage / "_build" / builder


def render_site(
    stage: Path, notebooks: dict[Chapter, NotebookNode], repository: Repository | None
) -> Path:
    """Render executed notebooks and prose as web pages within `stage`, and return their folder."""
    if repository:
        notebooks = copy.deepcopy(notebooks)
        for chapter, notebook in notebooks.items():
            add_buttons(notebook, chapter, repository)
    _copy_book(stage, notebooks)
    downloads = stage / "downloads"  # the download button is to serve the clean notebook
    downloads.mkdir()
    for chapter in notebooks:
        nbformat.write(for_download(chapter, repository), downloads / chapter.path.name)
    rendered = render(stage)
    shutil.copytree(downloads, rendered / "_sources" / "notebooks", dirs_exist_ok=True)
    return rendered


def render_pdf(stage: Path, notebooks: dict[Chapter, NotebookNode]) -> Path:
    """Typeset the book within `stage`, without the code that is folded away, and return the PDF."""
    notebooks = copy.deepcopy(notebooks)
    for notebook in notebooks.values():
        for cell in notebook.cells:
            if tagged(cell, "hide-input"):
                cell.metadata.tags = ["remove-input"]
    _copy_book(stage, notebooks)
    latex = render(stage, "latex")
    _run(["latexmk", "-xelatex", "-interaction=nonstopmode", "mtobs.tex"], latex, trouble="^!")
    return latex / "mtobs.pdf"


def render_alone(stage: Path, name: str, notebook: NotebookNode) -> Path:
    """Render one executed notebook without the rest of the book, and return the page's folder."""
    config = yaml.safe_load((SOURCES / "_config.yml").read_text(encoding="utf-8"))
    sphinx = config["sphinx"]["config"]
    sphinx["html_theme_options"] |= {"use_download_button": False, "primary_sidebar_end": []}
    sphinx |= {"html_sidebars": {"**": []}, "html_copy_source": False, "nb_output_stderr": "show"}
    sphinx["html_css_files"].append("alone.css")
    _copy_prose(stage)
    (stage / "_config.yml").write_text(yaml.safe_dump(config), encoding="utf-8")
    (stage / "book/_toc.yml").write_text(yaml.safe_dump({"root": name}), encoding="utf-8")
    nbformat.write(for_page(notebook), stage / f"{name}.ipynb")
    return render(stage)


def _copy_book(stage: Path, notebooks: dict[Chapter, NotebookNode]) -> None:
    """Put the prose pages and the executed notebooks where Jupyter Book wants them."""
    from .generated import parameter_reference, write_front_figure  # these load most of the package

    _copy_prose(stage)
    shutil.copyfile(SOURCES / "_config.yml", stage / "_config.yml")
    (stage / "book/manual/parameters.md").write_text(parameter_reference(), encoding="utf-8")
    (stage / "book/manual/api.md").write_text(api_reference(), encoding="utf-8")
    write_front_figure(stage / "book/front.png")
    (stage / "notebooks").mkdir()
    for chapter, notebook in notebooks.items():
        nbformat.write(for_book(notebook), stage / "notebooks" / chapter.path.name)


def _copy_prose(stage: Path) -> None:
    """Copy contents only: the permissions of an installed package may forbid writing."""
    for source in (SOURCES / "book").rglob("*"):
        if source.is_file():
            target = stage / source.relative_to(SOURCES)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)


def _run(command: list[str], folder: Path, trouble: str) -> None:
    """Run a program. If it fails, report the lines of its output that match `trouble`."""
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        without_colours = re.sub(r"\x1b\[[0-9;]*m", "", done.stdout + done.stderr)
        lines = without_colours.replace(str(folder), "").splitlines()
        problems = [line for line in lines if re.search(trouble, line)] or lines[-10:]
        raise ValueError("\n".join(["rendering failed:", *problems[:20]]))
