"""The one way in which this package's inner loops are compiled."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from typing import Any

from numba import njit


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Return a decorator that compiles a function with `numba.njit(**options)` at its first call.

    The function releases Python's lock, so that threads can run it side by side. Its machine code
    is kept in ``NUMBA_CACHE_DIR``, beside the source, or in the user's own cache folder. Where none
    of these is writable, as in a cluster's container, each process compiles afresh. A shared
    temporary folder is no substitute: loading a cache runs whatever was put in it.
    """

    def compile_lazily(function: Callable[..., Any]) -> Callable[..., Any]:
        function.__qualname__ += _callees_hash(function)
        try:
            return njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # numba found nowhere to write
            return njit(nogil=True, **options)(function)

    return compile_lazily


def _callees_hash(function: Callable[..., Any]) -> str:
    """Return a hash of the modules from which a function's module imports compiled code.

    numba keeps machine code under the function's name, and renews it only when the function's own
    file changes. But that code includes whatever the function calls.
    """
    compiled = [
        value
        for value in function.__globals__.values()
        if type(value).__module__.startswith("numba.") and hasattr(value, "__wrapped__")
    ]
    modules = sorted({value.__module__ for value in compiled} - {function.__module__})
    source = "".join(inspect.getsource(sys.modules[name]) for name in modules)
    return f"_{hashlib.sha256(source.encode()).hexdigest()[:8]}" if source else ""
