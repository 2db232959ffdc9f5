"""A study's report: one page that needs nothing else, with its figures and numbers as files."""

import base64
import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import jinja2
import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from ..files import OutputFolder, as_csv
from ..plots.style import STYLE
from ..report.files import FILES, PAGE, TABLES, claim_report_folder, figure_file
from . import curves as search_figures
from . import figures, pictures, tables
from .checks import assumption_checks
from .evaluation import Evaluation
from .search import words

Study = TypeVar("Study")

#: The assumptions are checked in at most this many sub-ensembles, which takes about a second.
_MOST_CHECKED = 60
#: Text stays text, for a drawing program to edit, and the same figure gives the same file.
_SVG: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "mtobs", "text.usetex": False}


@dataclass(frozen=True)
class Drawn:
    """A figure as SVG, and the name of its file."""

    svg: bytes
    file: str

    @property
    def address(self) -> str:
        """The figure in a form that can stand inside the page."""
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg).decode()


def write_report(study: Evaluation, folder: str | Path) -> Path:
    """Write the page, the figures and the tables, and return the page's path."""
    output = claim_report_folder(folder, study.reading.path)
    drawn = {name: draw_svg(study, name, draw) for name, draw in _figures_for(study).items()}
    numbers = [study.results(), study.differences(), study.dose_reductions(), study.scores()]
    numbers.append(study.mark_radii())
    saved = {name: table for name, table in zip(TABLES, numbers) if len(table.columns)}
    return write_files(output, _page(study, drawn, list(saved)), drawn, saved)


def write_files(
    output: OutputFolder, page: str, drawn: dict[str, Drawn], saved: dict[str, pd.DataFrame]
) -> Path:
    """Write a report's files in place of those of any earlier report."""
    contents = {PAGE: page.encode()} | {name: as_csv(table) for name, table in saved.items()}
    output.replace_all(contents | {each.file: each.svg for each in drawn.values()}, FILES)
    return output.path / PAGE


def _figures_for(study: Evaluation) -> dict[str, Callable[[Evaluation, Figure], None]]:
    reading, several = study.reading, bool(study.aucs.subensembles)
    dose = bool(reading.conditions.dose)
    wanted = {
        "dose": dose and figures.dose,
        "map": figures.has_map(study) and figures.setting_map,
        "ranking": not dose and figures.ranking,
        "lesions": several and not dose and figures.by_subensemble,
        "lesions-d-prime": several and dose and figures.dose_by_subensemble,
        "lesions-auc": several and dose and partial(figures.dose_by_subensemble, measure="auc"),
        "sites": bool(pictures.fixed_signals(study, study.ranking()[0])) and pictures.whole_image,
        "signals": reading.kind == "images" and pictures.differences,
        "gaps": reading.kind == "features" and figures.feature_gaps,
        "roc": figures.roc_curves,
        "lroc": bool(study.aucs.lroc) and search_figures.lroc_curves,
        "mark-radius": bool(study.aucs.searches) and search_figures.mark_radius,
    }
    return {name: draw for name, draw in wanted.items() if callable(draw)}


def draw_svg(study: Study, name: str, draw: Callable[[Study, Figure], None]) -> Drawn:
    """Draw one of `FIGURES` in the book's style."""
    with matplotlib.rc_context(STYLE | _SVG):
        figure, svg = Figure(), io.BytesIO()
        draw(study, figure)
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return Drawn(svg.getvalue(), figure_file(name))


def template(name: str) -> jinja2.Template:
    """Return a page's template, which escapes all that is put into it."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(name)


def _page(study: Evaluation, drawn: dict[str, Drawn], files: list[str]) -> str:
    aucs, reading = study.aucs, study.reading
    linear = reading.kind != "scores" and not reading.options.known_signal
    best_first = {name: study.ensembles[name] for name in study.ranking() if linear}
    checked = assumption_checks(best_first, study.seed, most=_MOST_CHECKED)
    return template("report.html.j2").render(
        title=reading.path.name,
        answer=study.answer(),
        cautions=study.cautions(),
        measure=aucs.name(aucs.quoted),
        dose_measure=aucs.name(aucs.quoted_auc),
        by_radius=words.by_radius(aucs),
        fully_trained=aucs.quoted == "fully_trained",
        untrained=aucs.untrained,
        best=study.ranking()[0] if len(aucs.designs) > 1 else "",
        figures=drawn,
        limits={"conditions": figures.MOST_CONDITIONS, "panels": figures.MOST_PANELS},
        conditions=tables.conditions(aucs),
        differences=tables.differences(aucs),
        dose_reductions=tables.dose_reductions(study.doses),
        subensembles=tables.subensembles(aucs),
        strategies=tables.strategies(aucs),
        read=repr(reading).splitlines(),
        counts=tables.counts(reading),
        signals=tables.signals(study.signal_checks(), reading.options.units),
        offsets=tables.offsets(reading),
        shams=tables.shams(study.sham_checks()),
        assumptions=tables.assumptions(checked) if linear else [],
        all_checked=len(checked) == len(aucs.designs) * max(len(aucs.subensembles), 1),
        methods=study.methods(),
        files=files,
    )
