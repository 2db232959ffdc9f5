"""A forced-choice test to take in the page. It works offline and without a kernel."""

import html
import io
from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image

from ..metrics.estimate import Estimate
from ..validation import Floats, Ints
from .widget import Widget, data_url

#: The side of a picture on the page, in CSS pixels. Two fit beside each other on a phone.
_SIDE = 144
#: The grey scale spans this many SDs of the pixels on each side of their mean.
_WINDOW = 3.5
_ON_CLICK = """
const button = event.target.closest('button');
if (!button) return;
const trials = [...this.querySelectorAll('[data-signal]')];
const given = 'again' in button.dataset ? '' : this.dataset.given + button.dataset.choice;
const right = [...given].map((choice, k) => choice == trials[k].dataset.signal);
const count = right.filter(Boolean).length, done = given.length == trials.length;
this.dataset.given = given;
trials.forEach((trial, k) => trial.hidden = k != given.length);
this.querySelector('[data-results]').hidden = !done;
this.querySelectorAll('[data-count]').forEach(row => row.hidden = row.dataset.count != count);
this.querySelector('code').textContent = given;
this.querySelector('output').textContent = given ? (right.at(-1) ? 'Right.' : 'Wrong.') : '';
const next = trials[given.length]?.querySelectorAll('button')[given.at(-1) - 1 || 0];
next?.focus({preventScroll: true});
"""


def quiz(
    trials: Floats, signal: Ints, outcomes: Sequence[Estimate], observers: Mapping[str, Estimate]
) -> Widget:
    """Show forced-choice trials one at a time, and then the result beside some observers'.

    Parameters
    ----------
    trials : ndarray of shape (trials, alternatives, rows, columns)
        The images, with up to nine alternatives. All are shown on one grey scale.
    signal : ndarray of int, shape (trials,)
        The alternative that holds the signal, counted from 0.
    outcomes : sequence of Estimate
        The proportion correct to show for 0, 1, 2 and up to all right answers.
    observers : mapping of str to Estimate
        The proportions correct to show beside it.

    Returns
    -------
    Widget
        An object that a notebook shows when it is a cell's last value. At the end it lists the
        choices that were made, counted from 1. In print it shows the first trial.
    """
    if len(signal) != len(trials) or len(outcomes) != len(trials) + 1 or trials.shape[1] > 9:
        raise ValueError(
            "give a signal for each trial, one outcome more than trials, and at most 9 alternatives"
        )
    levels = (trials - trials.mean()) / (2 * _WINDOW * trials.std()) + 0.5
    greys = np.round(255 * np.clip(levels, 0, 1)).astype(np.uint8)
    handler = html.escape(" ".join(_ON_CLICK.split()))
    parts = [f'<div class="mtobs-quiz" data-given="" onclick="{handler}">']
    for k, (images, answer) in enumerate(zip(greys, signal)):
        parts.append(
            f'<div data-signal="{answer + 1}"{" hidden" if k else ""}>'
            f"<p>Trial {k + 1} of {len(trials)}. Choose the image that holds the signal.</p>"
            f"{''.join(_button(image, choice + 1) for choice, image in enumerate(images))}</div>"
        )
    parts.append('<p style="min-height:1.6em"><output></output></p><div data-results hidden>')
    parts.append("<table><tr><th>Observer</th><th>Proportion correct, with 95% interval</th></tr>")
    for count, estimate in enumerate(outcomes):
        parts.append(f'<tr data-count="{count}" hidden>{_cells("You", estimate)}</tr>')
    parts += [f"<tr>{_cells(name, estimate)}</tr>" for name, estimate in observers.items()]
    parts.append(
        '</table><p>Your choices: <code style="overflow-wrap:anywhere"></code></p>'
        '<button type="button" data-again>Start again</button></div></div>'
    )
    first = np.hstack([np.pad(image, 1, constant_values=255) for image in greys[0]])
    return Widget("\n".join(parts), _png(first.repeat(3, axis=0).repeat(3, axis=1)))


def _png(greys: np.ndarray) -> bytes:
    """Return 8-bit grey levels as a PNG file."""
    file = io.BytesIO()
    Image.fromarray(greys).save(file, "png")
    return file.getvalue()


def _button(greys: np.ndarray, choice: int) -> str:
    """Return the HTML of an image that is clicked to choose it."""
    source = data_url(_png(greys))
    return (
        f'<button type="button" data-choice="{choice}" style="padding:0;margin:2px;border:0">'
        f'<img alt="Noisy image number {choice} of this trial" src="{source}" width="{_SIDE}" '
        'style="display:block;image-rendering:pixelated;filter:none"></button>'
    )


def _cells(name: str, estimate: Estimate) -> str:
    """Return a row's cells: the name, and the estimate above a bar on a scale from 0 to 1."""
    low, value, high = (f"{100 * x:.1f}%" for x in (estimate.low, estimate.value, estimate.high))
    return (
        f'<td style="text-align:left">{html.escape(name)}</td><td style="text-align:left">'
        f"{estimate.value:.2f} ({estimate.low:.2f} to {estimate.high:.2f})"
        '<svg width="100%" height="12" style="display:block;overflow:visible" aria-hidden="true">'
        '<g stroke="currentColor"><line x1="0" x2="100%" y1="6" y2="6" opacity="0.25"/>'
        f'<line x1="{low}" x2="{high}" y1="6" y2="6" stroke-width="3"/></g>'
        f'<circle cx="{value}" cy="6" r="5" fill="currentColor"/></svg></td>'
    )
