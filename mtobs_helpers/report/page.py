"""Sections as one page that needs nothing else, with its figures and numbers as files."""

import base64
import io
import re
from collections.abc import Sequence
from datetime import date
from importlib.metadata import version
from typing import Any

import jinja2
import matplotlib
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from ..files import as_csv
from ..plots.style import STYLE
from ..progress import tracked
from . import paper, text
from .bibliography import cited_in
from .files import LATEX, PAGE, WORD, figure_file, numbers
from .section import Section

#: Text stays text, for a drawing program to edit, and the same figure gives the same file.
_SVG: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "mtobs", "text.usetex": False}
#: No figure has labels above its panels, so Matplotlib need not measure them to place a title.
_TITLES: dict[Any, Any] = {"axes.titley": 1.0}
#: What a browser would break in the middle: "low-dose" or "--seed", "dose 100", and "5 mm".
#: A longer name than fits a phone has to break somewhere.
_UNBROKEN = re.compile(
    r"((?<!\S)(?=\S{,24}(?!\S))(?:\S*[-/]\w\S*|[^\W\d]+ \d[\d.]*\b|\d[\d.]* mm\b))"
)


def report_files(sections: Sequence[Section], title: str, command: str) -> dict[str, bytes]:
    """Return the contents of a report's files by name, the page first."""
    files = dict.fromkeys(each.file for each in sections if each.file)
    tables = {file: numbers(sections, file) for file in files}
    saved = {name: as_csv(table) for name, table in tables.items() if len(table.columns)}
    with matplotlib.rc_context(STYLE | _SVG | _TITLES):
        drawings = {each: each.drawings() for each in tracked(sections, "Drawing", "section")}
        drawn = [pair for own in drawings.values() for pair in own.items()]
        figures = {
            figure_file(name): _as_svg(drawing.figure)
            for name, drawing in tracked(drawn, "Saving", "figure")
        }
    methods = text.methods(sections)
    references = cited_in(methods)
    for_a_paper = {
        LATEX: paper.as_latex(sections),
        WORD: paper.as_word(sections, title, methods, references),
    }
    page = _template().render(
        title=title,
        date=date.today().isoformat(),
        version=version("mtobs"),
        command=command,
        findings=text.findings(sections),
        limit=text.limit(sections),
        advice=text.advice(sections),
        cautions=text.cautions(sections),
        sections=sections,
        drawings=drawings,
        methods=methods,
        references=references,
        figure_file=figure_file,
        encoded={name: base64.b64encode(svg).decode() for name, svg in figures.items()},
        files=list(saved),
        latex=LATEX,
        word=WORD,
    )
    return {PAGE: page.encode()} | saved | for_a_paper | figures


def _as_svg(figure: Figure) -> bytes:
    """Return the contents of a figure's file."""
    svg = io.BytesIO()
    FigureCanvasSVG(figure).print_svg(svg, metadata={"Date": None})  # savefig would draw it twice
    return svg.getvalue()


def _template() -> jinja2.Template:
    """Load the page's template, which escapes all that is put into it."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["split_at_names"] = _UNBROKEN.split
    return environment.get_template("page.html.j2")
