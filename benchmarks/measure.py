"""Time and memory of a call."""

import resource
import timeit
import tracemalloc
from collections.abc import Callable


def seconds(call: Callable[[], object], repeats: int = 5) -> float:
    """Return the best of several timings."""
    return min(timeit.repeat(call, number=1, repeat=repeats))


def megabytes(call: Callable[[], object]) -> float:
    """Return the peak of what Python and NumPy allocate during a call."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def process_megabytes() -> float:
    """Return this process's peak resident memory so far, on Linux."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
