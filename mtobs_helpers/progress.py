"""Progress bars, for work that takes over two seconds.

A long loop goes through `tracked`. A function that takes the argument `progress` does its work
within `showing(progress)`, so that the argument need not be handed down to every loop. Between
the loops, and during a long step of one, a clock shows that the work goes on.
"""

import os
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager, nullcontext
from typing import Any, TypeVar

Item = TypeVar("Item")

#: Seconds of work before a bar appears.
PATIENCE = 2.0
#: If this environment variable is set, only `progress=True` shows a bar.
NO_PROGRESS = "MTOBS_NO_PROGRESS"
#: The wish and the starting time of each call that is under way. Worker threads see them too.
_calls: list[tuple[bool | None, float]] = []
#: The bars that are open, the innermost last.
_bars: dict[int, Any] = {}


@contextmanager
def showing(progress: bool | None) -> Iterator[None]:
    """Turn the bars on or off within a block. None leaves them on in a terminal or a notebook."""
    call = progress, time.monotonic()
    _calls.append(call)
    try:
        with _clock() if len(_calls) == 1 and _wanted() else nullcontext():
            yield
    finally:
        _calls.remove(call)


def tracked(items: Iterable[Item], title: str, unit: str, **style: Any) -> Iterable[Item]:
    """Return the items, with a bar once the loop, or the call that it is part of, is slow.

    `style` goes to `tqdm`. Items that have no length need their `total`.
    """
    if not _wanted():
        return items
    total = len(items) if isinstance(items, Sized) else None
    return _counted(items, {"desc": title, "unit": unit, "total": total} | style)


def _counted(items: Iterable[Item], style: dict[str, Any]) -> Iterator[Item]:
    """Yield the items, and count them on a bar."""
    with _bar(**style) as bar:
        for item in items:
            yield item
            bar.update()


@contextmanager
def _bar(**style: Any) -> Iterator[Any]:
    """Open a bar. All share one line, and one that is closed at once draws nothing."""
    from tqdm import tqdm

    waited = max((time.monotonic() - start for _, start in _calls.copy()), default=0.0)
    delay = max(PATIENCE - waited, PATIENCE / 10)
    with tqdm(**{"delay": delay, "leave": False, "position": 0, "miniters": 0} | style) as bar:
        _bars[id(bar)] = bar
        try:
            yield bar
        finally:
            del _bars[id(bar)]


@contextmanager
def _clock() -> Iterator[None]:
    """Redraw the innermost bar twice a second, or the time so far if no loop has one."""
    over = threading.Event()

    def tick() -> None:
        while not over.wait(0.5):
            [*_bars.values()][-1].update(0)

    with _bar(bar_format="Working [{elapsed}]"):
        thread = threading.Thread(target=tick, daemon=True)
        thread.start()
        try:
            yield
        finally:
            over.set()
            thread.join()


def _wanted() -> bool:
    """Say whether bars were asked for, or else standard error goes to a terminal or a notebook."""
    if wishes := [wish for wish, _ in _calls.copy() if wish is not None]:
        return wishes[-1]
    if os.environ.get(NO_PROGRESS) or sys.stderr is None:
        return False
    return sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")
