"""Write a study's key, and a page for each of its readers."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..files import atomic_path, make_writable_folder
from ..progress import tracked
from .formats import Key
from .marking import ANSWERS, KEY, PAGES
from .page import Cue, Greys, Page


def page_file(reader: str) -> str:
    """Return the name of a reader's page."""
    return "reader-" + re.sub(r"\W+", "_", reader) + ".html"


def write_folder(
    out: Path, key: Key, page: Page, trials: Greys, cues: list[Cue]
) -> dict[str, Path]:
    """Write the key, unless there is one, and then each reader's page."""
    for folder in (PAGES, ANSWERS):
        make_writable_folder(out / folder)
    with (out / KEY).open("x", encoding="utf-8") as file:
        file.write(key.model_dump_json())
    pages, count = {}, trials.shape[1]
    for name, own in tracked(key.readers.items(), "Writing", "page"):
        shown = [(key.trials[k], place) for k, place in zip(own.order, own.places)]
        own_page = replace(
            page,
            reader=name,
            cue_of_trial=[page.cues.index(cues[k]) for k in own.order],
            truths=[each.truth if key.ratings else place for each, place in shown if each.training],
        )
        at_place = (np.arange(count) + 1 - np.array(own.places)[:, None]) % count
        pages[name] = out / PAGES / page_file(name)
        with atomic_path(pages[name]) as scratch:
            text = own_page.html(trials[np.array(own.order)[:, None], at_place])
            scratch.write_text(text, encoding="utf-8")
    return pages
