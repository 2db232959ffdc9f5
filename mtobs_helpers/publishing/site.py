"""Render executed notebooks with Jupyter Book: the whole book, or single chapters."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import nbformat
import pandas as pd
import yaml

from ..files import SOURCES, atomic_path, write_csv
from .chapters import Chapter, Parameter, all_chapters, find_parameter, parse_list, tagged
from .execution import execute_all, headline_numbers
from .generated import parameter_reference, write_front_figure

#: Marks the notebooks that a later run may replace.
_RUN_MARK = "mtobs_run"


def _render(stage: Path, builder: str = "html") -> Path:
    """Build a staged book, in which any warning is a failure, and return the output's folder."""
    print(f"Rendering {builder}", file=sys.stderr)
    program = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
    options = [
        "--toc",
        str(stage / "book" / "_toc.yml"),
        "--builder",
        builder,
        "-W",
        "--keep-going",
    ]
    _check([*program, str(stage), *options, "-q"], stage, r"WARNING|ERROR|Error")
    return stage / "_build" / builder


def _check(command: list[str], folder: Path, trouble: str) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        output = re.sub(r"\x1b\[[0-9;]*m", "", done.stdout + done.stderr)
        lines = output.replace(str(folder), "").splitlines()
        problems = [line for line in lines if re.search(trouble, line)] or lines[-10:]
        raise ValueError("\n".join(["rendering failed:", *problems[:20]]))


def build_book(out: Path, *, pdf: bool = False) -> Path:
    """Run every notebook, render out/html (and out/mtobs.pdf), and return the front page."""
    site = out / "html"
    if site.exists() and any(site.iterdir()) and not (site / "headlines.json").exists():
        raise ValueError(f"{site} holds something other than this book; choose another --out")
    if pdf and not (shutil.which("xelatex") and shutil.which("latexmk")):
        raise ValueError("a PDF needs xelatex and latexmk; see 'Re-running the book' in the manual")
    out.mkdir(parents=True, exist_ok=True)
    chapters = all_chapters()
    executed = dict(zip(chapters, execute_all([(chapter, {}) for chapter in chapters])))
    with tempfile.TemporaryDirectory(dir=out, prefix=".staging-") as folder:
        stage = Path(folder).resolve()
        stage_book(stage, executed)
        rendered = _render(stage)
        for chapter in chapters:  # the download button is to serve the clean notebook
            shutil.copyfile(chapter.path, rendered / "_sources" / "notebooks" / chapter.path.name)
        numbers = {c.name: headline_numbers(notebook) for c, notebook in executed.items()}
        (rendered / "headlines.json").write_text(json.dumps(numbers, indent=1), encoding="utf-8")
        if site.exists():
            site.rename(stage / "previous")
        rendered.rename(site)
        if pdf:
            typeset(stage / "print", executed).replace(out / "mtobs.pdf")
    return site / "index.html"


def stage_book(stage: Path, notebooks: dict[Chapter, Any]) -> None:
    """Lay the prose pages and the executed notebooks out as Jupyter Book wants them."""
    shutil.copytree(SOURCES / "book", stage / "book", copy_function=shutil.copyfile)
    shutil.copyfile(SOURCES / "_config.yml", stage / "_config.yml")
    (stage / "book/manual/parameters.md").write_text(parameter_reference(), encoding="utf-8")
    write_front_figure(stage / "book/front.png")
    (stage / "notebooks").mkdir()
    for chapter, notebook in notebooks.items():
        nbformat.write(notebook, stage / "notebooks" / chapter.path.name)


def typeset(stage: Path, notebooks: dict[Chapter, Any]) -> Path:
    """Make the PDF. Code that the web pages fold away is left out."""
    for cell in (cell for notebook in notebooks.values() for cell in notebook.cells):
        if tagged(cell, "hide-input"):
            cell.metadata.tags = ["remove-input"]
    stage_book(stage, notebooks)
    latex = _render(stage, "latex")
    _check(["latexmk", "-xelatex", "-interaction=nonstopmode", "mtobs.tex"], latex, "^!")
    return latex / "mtobs.pdf"


def _alternatives(parameter: Parameter, text: str) -> list[Any]:
    """A list for a plain parameter, or a list of lists for a list parameter, is several runs."""
    value = parse_list(text)
    several = isinstance(value, list) and bool(value)
    if several and parameter.is_list:
        several = all(isinstance(each, list) for each in value)
    return [parameter.convert(each) for each in (value if several else [text])]


def run_chapter(chapter: Chapter, settings: Sequence[Sequence[str]], out: Path) -> list[Path]:
    """Run a chapter for every combination of the given values, and return the files written."""
    parameters, choices = chapter.parameters, {}
    for name, text in settings:
        if name in choices:
            raise ValueError(f"parameter {name} is given twice; for several runs write [a,b]")
        choices[name] = _alternatives(find_parameter(parameters, name), text)
    runs = [dict(zip(choices, values)) for values in product(*choices.values())]
    names = [chapter.name + f"-{k + 1}" * (len(runs) > 1) for k in range(len(runs))]
    for path in (out / f"{name}.ipynb" for name in names):
        if path.exists() and (
            path.samefile(chapter.path) or _RUN_MARK not in Chapter(path).read().metadata
        ):
            raise ValueError(
                f"{path} is not from an earlier run, and is kept; choose another --out"
            )
    out.mkdir(parents=True, exist_ok=True)
    notebooks = execute_all([(chapter, values) for values in runs])
    rows = [{"run": n, **v, **headline_numbers(nb)} for n, v, nb in zip(names, runs, notebooks)]
    write_csv(pd.DataFrame(rows), out / f"{chapter.name}.csv")
    for name, notebook in zip(names, notebooks):
        notebook.metadata[_RUN_MARK] = True
        with atomic_path(out / f"{name}.ipynb") as scratch:
            nbformat.write(notebook, scratch)
    _render_alone(dict(zip(names, notebooks)), out)
    pages = [out / f"{name}.{ending}" for name in names for ending in ("ipynb", "html")]
    return [*pages, out / f"{chapter.name}.csv"]


def _render_alone(notebooks: dict[str, Any], out: Path) -> None:
    """Render pages without the rest of the book, so their links into it become plain text."""
    config = yaml.safe_load((SOURCES / "_config.yml").read_text(encoding="utf-8"))
    sphinx = config["sphinx"]["config"]
    sphinx["html_theme_options"] |= {"use_download_button": False, "primary_sidebar_end": []}
    sphinx |= {"html_sidebars": {"**": []}, "html_copy_source": False, "nb_output_stderr": "show"}
    sphinx["html_css_files"].append("alone.css")
    sphinx["suppress_warnings"] = ["ref.eq"]
    for name, notebook in notebooks.items():
        with tempfile.TemporaryDirectory() as folder:
            stage = Path(folder)
            shutil.copytree(SOURCES / "book", stage / "book", copy_function=shutil.copyfile)
            (stage / "_config.yml").write_text(yaml.safe_dump(config), encoding="utf-8")
            (stage / "book/_toc.yml").write_text(yaml.safe_dump({"root": name}), encoding="utf-8")
            for cell in notebook.cells:
                if cell.cell_type == "markdown":
                    cell.source = re.sub(r"\[([^][]*)\]\([^()]*\.(ipynb|md)\)", r"\1", cell.source)
            nbformat.write(notebook, stage / f"{name}.ipynb")
            rendered = _render(stage)
            for assets in ("_static", "_images"):
                if (rendered / assets).exists():
                    shutil.copytree(rendered / assets, out / assets, dirs_exist_ok=True)
            with atomic_path(out / f"{name}.html") as scratch:
                shutil.copyfile(rendered / f"{name}.html", scratch)
