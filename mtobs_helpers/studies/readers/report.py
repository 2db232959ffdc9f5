"""The report of a reader study: the same page and files as any other study's."""

from pathlib import Path

import pandas as pd

from ...report.files import claim_report_folder
from ..report import draw_svg, template, write_files
from . import answer, figures, methods, tables
from .results import ReaderResults


def write_report(
    results: ReaderResults, numbers: dict[str, pd.DataFrame], folder: str | Path
) -> Path:
    """Write the page, the figures and the tables of numbers, and return the page's path."""
    read = results.read
    output = claim_report_folder(folder, read.path)
    wanted = {"ranking": figures.ranking}
    if results.agreements and len(results.conditions) > 1:
        wanted["model"] = figures.model
    if read.kind == "ratings":
        wanted["roc"] = figures.curves
    drawn = {name: draw_svg(results, name, draw) for name, draw in wanted.items()}
    saved = {name: table for name, table in numbers.items() if len(table.columns)}
    page = template("readers/report.html.j2").render(
        title=read.path.name,
        answer=answer.sentences(results),
        cautions=answer.cautions(results),
        quoted=results.quoted,
        measure=results.name(results.quoted),
        several_readers=results.several_readers,
        design=results.design,
        model_name=read.model,
        figures=drawn,
        conditions=tables.conditions(results),
        differences=tables.differences(results),
        readers=tables.readers(results),
        subensembles=tables.subensembles(results),
        model=tables.model(results),
        internal_noise=tables.internal_noise(results),
        decisions=tables.decisions(results),
        read=repr(read).splitlines(),
        counts=tables.counts(results),
        methods=methods.paragraph(results),
        files=list(saved),
    )
    return write_files(output, page, drawn, saved)
