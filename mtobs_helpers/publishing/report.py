"""The report on a user's study: the last chapter's results as one self-contained page."""

import html
from dataclasses import asdict
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt

from ..files import atomic_path, write_csv
from ..studies.evaluation import Evaluation
from .chapters import find_chapter, tagged
from .execution import execute

_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><title>{title}</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body {{ font: 16px/1.5 system-ui, sans-serif; max-width: 56rem; margin: auto; padding: 1rem;
  overflow-wrap: break-word }}
table {{ display: block; overflow-x: auto; border-collapse: collapse; margin: 1rem 0 }}
th, td {{ padding: .25rem .7rem; border-bottom: 1px solid #ccc; text-align: left }}
figure {{ margin: 1rem 0 }} img {{ max-width: 100% }} figcaption {{ color: #555 }}
</style></head><body><h1>{title}</h1>
{body}
<p>Every image's held-out scores are in <a href="scores.csv">scores.csv</a>.</p>
</body></html>
"""


def _cell_html(cell: Any, markdown: MarkdownIt) -> str:
    if cell.cell_type == "markdown":
        return markdown.render(cell.source)
    parts = []
    for data in (output.get("data", {}) for output in cell.outputs):
        if "image/png" in data:
            about = cell.metadata.mystnb
            parts.append(
                f'<figure><img alt="{html.escape(about.image.alt)}" '
                f'src="data:image/png;base64,{data["image/png"]}">'
                f"<figcaption>{html.escape(about.figure.caption)}</figcaption></figure>"
            )
        elif "text/markdown" in data:
            parts.append(markdown.render(data["text/markdown"]))
    return "\n".join(parts)


def write_report(evaluation: Evaluation, folder: Path) -> Path:
    """Write report.html and scores.csv into `folder`, and return the page.

    The cells of the chapter "Your own study" that are tagged "report" make up the page.
    """
    page, scores, table = folder / "report.html", folder / "scores.csv", evaluation.reading.path
    if any(path.exists() and path.samefile(table) for path in (page, scores)):
        raise ValueError(f"the report would overwrite {table}; choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    options = asdict(evaluation.reading.options)
    values = options | {"features": ",".join(options["features"]), "table_path": str(table)}
    values |= {"internal_noise": evaluation.internal_noise, "seed": evaluation.seed}
    notebook = execute(find_chapter("your-study"), values, progress=True)
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    body = "\n".join(
        _cell_html(cell, markdown) for cell in notebook.cells if tagged(cell, "report")
    )
    title = html.escape(f"Detection performance: {table.name}")
    with atomic_path(page) as scratch:
        scratch.write_text(_PAGE.format(title=title, body=body), encoding="utf-8")
        write_csv(evaluation.scores(), scores)
    return page
