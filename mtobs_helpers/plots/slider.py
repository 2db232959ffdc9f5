"""Sliders over frames that are drawn in advance, so they work offline and without a kernel."""

import html
import io
from collections.abc import Callable, Mapping, Sequence
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from .widget import Widget, data_url

_ON_INPUT = (
    "let k = 0; for (const s of this.querySelectorAll('input')) {"
    " k = k * (+s.max + 1) + +s.value;"
    " const value = s.dataset.values.split('|')[s.value];"
    " s.nextElementSibling.textContent = value; s.setAttribute('aria-valuetext', value); }"
    " this.querySelectorAll('img').forEach((f, i) => f.style.display = i == k ? '' : 'none');"
)


def _png(figure: Figure) -> bytes:
    """Close a figure, and return it as a small PNG file of 128 colours."""
    raw, small = io.BytesIO(), io.BytesIO()
    figure.savefig(raw, format="png", pil_kwargs={"compress_level": 0})
    plt.close(figure)
    Image.open(raw).convert("RGB").quantize(128).save(small, "png")
    return small.getvalue()


def slider(
    draw: Callable[..., Figure],
    controls: Mapping[str, Sequence[float]],
    alt: str,
    start: Sequence[int] = (),
) -> Widget:
    """Draw a frame for every combination of the controls' values, and add sliders to choose one.

    Parameters
    ----------
    draw : callable
        Takes one value of each control, in their order, and returns a Matplotlib figure.
    controls : mapping of str to sequence of float
        Each slider's label and values.
    alt : str
        What the frames show, for a reader who cannot see them.
    start : sequence of int, optional
        The position at which each slider begins. By default, the middle.

    Returns
    -------
    Widget
        An object that a notebook shows when it is a cell's last value. In print it shows the
        frame at which the sliders begin.
    """
    sizes = [len(values) for values in controls.values()]
    start = start or [size // 2 for size in sizes]
    first = int(np.ravel_multi_index(start, sizes))
    frames = [_png(draw(*values)) for values in product(*controls.values())]
    parts = [f'<div class="mtobs-slider" oninput="{html.escape(_ON_INPUT)}">']
    for (name, values), position in zip(controls.items(), start):
        texts = [f"{value:g}" for value in values]
        parts.append(
            f'<label style="display:block">{html.escape(name)} <input type="range" min="0" '
            f'max="{len(values) - 1}" value="{position}" data-values="{"|".join(texts)}" '
            f'aria-label="{html.escape(name)}" aria-valuetext="{texts[position]}" '
            f'autocomplete="off"> <output aria-hidden="true">{texts[position]}</output></label>'
        )
    for k, frame in enumerate(frames):
        style = "max-width:100%" if k == first else "max-width:100%;display:none"
        parts.append(f'<img alt="{html.escape(alt)}" style="{style}" src="{data_url(frame)}">')
    return Widget("\n".join([*parts, "</div>"]), frames[first])
