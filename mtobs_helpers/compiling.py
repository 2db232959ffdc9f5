"""The one way in which this package's inner loops are compiled, or spared that.

Loading numba takes half a second, and compiling takes a few the first time. A small study should
wait for neither. So a `Loop` is written once and runs in two ways, with the same results to the
last bit. Where it says ``for r in together(n)`` or ``for fold in each(kinds)``, NumPy gets an array
of indices and takes them all in one step, and compiled code takes them in turn.
"""

import hashlib
import inspect
import sys
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

#: Compiled code computes this many images, or resamples, with each instruction.
LANES = 16
#: The seconds that a process may spend on loops in NumPy. Then it is time to compile them.
_patience = 0.6
#: NumPy takes up to this many folds in one step, which bounds its memory.
FOLDS_AT_ONCE = 128


class Kernel:
    """A function that `numba.njit(**options)` compiles at its first call.

    It releases Python's lock, so that threads can run it side by side. Its machine code is kept in
    ``NUMBA_CACHE_DIR``, beside the source, or in the user's own cache folder. Where none of these
    is writable, as in a cluster's container, each process compiles afresh. A shared temporary
    folder is no substitute: loading a cache runs whatever was put in it.
    """

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        self.function = function
        self.options: dict[str, Any] = {"nogil": True, "no_cfunc_wrapper": True, **options}

    def __call__(self, *arguments: Any) -> Any:
        return self.compiled(*arguments)

    @cached_property
    def compiled(self) -> Any:
        """The function as numba runs it."""
        from numba import njit

        from . import lanes

        lanes.define(sys.modules[__name__])
        self.function.__qualname__ = self.function.__name__ + _callees_hash(self.function)
        try:
            return njit(cache=True, **self.options)(self.function)
        except RuntimeError:  # numba found nowhere to write
            return njit(**self.options)(self.function)

    @cached_property
    def _callee(self) -> Any:
        """The function as other kernels call it. That takes less compiling, and they keep it."""
        from numba import njit

        options: dict[str, Any] = {"no_cpython_wrapper": True, **self.options}
        return njit(**options)(self.function)

    @property
    def _numba_type_(self) -> Any:
        """What numba asks for when another kernel calls this one."""
        return self._callee._numba_type_


class Loop(Kernel):
    """A kernel that NumPy can run too, as it does when the loop is called directly."""

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)

    def run(self, seconds: float, *arguments: Any) -> Any:
        """Run in NumPy, which would take about so many `seconds`, or else compiled."""
        global _patience
        _patience -= seconds
        if _patience < 0:
            return self.compiled(*arguments)
        with np.errstate(all="ignore"):  # compiled code does not warn either
            return self.function(*arguments)


def expect(seconds: float) -> None:
    """Announce loops that would take NumPy so long. If that is too long, it starts on none."""
    global _patience
    if seconds > _patience:
        _patience = 0.0


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Kernel]:
    """Return a decorator that makes a `Kernel`."""
    return partial(Kernel, **options)


def loop(function: Callable[..., Any]) -> Loop:
    """Make a `Loop` of a function."""
    return Loop(function, error_model="numpy", forceinline=True)


def _callees_hash(function: Callable[..., Any]) -> str:
    """Return a hash of `lanes`, and of the modules from which a function's module imports kernels.

    numba keeps machine code under the function's name, and renews it only when the function's own
    file changes. But that code includes whatever the function calls.
    """
    kernels = [value for value in function.__globals__.values() if isinstance(value, Kernel)]
    files = {inspect.getfile(each.function) for each in kernels} - {inspect.getfile(function)}
    paths = [*map(Path, sorted(files)), Path(__file__), Path(__file__).with_name("lanes.py")]
    return f"_{hashlib.sha256(b''.join(path.read_bytes() for path in paths)).hexdigest()[:8]}"


# What follows is how NumPy understands a loop. `lanes` says what it means in compiled code.


def together(count: int) -> Any:
    """Go through range(count), as one row of indices."""
    return [np.arange(count)]


def downwards(count: int) -> Any:
    """Go through range(count), as one column of indices."""
    return [np.arange(count)[:, None]]


def each(kinds: Any) -> Iterator[Any]:
    """Go through range(len(kinds)), as columns of indices of one kind, the lowest kind first."""
    for kind in np.unique(kinds):
        indices = np.flatnonzero(kinds == kind)[:, None]
        for start in range(0, len(indices), FOLDS_AT_ONCE):
            yield indices[start : start + FOLDS_AT_ONCE]


def following(start: Any, count: Any) -> Any:
    """Go through range(start, start + count). All the folds of one kind have the same count."""
    return [start + k for k in range(count.flat[0])]


def in_lanes(array: Any) -> Any:
    """Let compiled code take the last axis of a contiguous array `LANES` numbers at a time."""
    return array


def scratch(rows: int, columns: int) -> Any:
    """Return a table for values that differ between resamples. It is empty at first."""
    return {}


def at_least(values: Any, floor: float) -> Any:
    """Return the values, or `floor` where that is higher."""
    return np.where(values > floor, values, floor)
