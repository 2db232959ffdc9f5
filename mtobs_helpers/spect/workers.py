"""Spread tasks over this machine's cores, or over the workers of a Dask scheduler."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

import joblib
from tqdm import tqdm

if TYPE_CHECKING:
    from distributed import Client, Future

Task = TypeVar("Task")
Result = TypeVar("Result")
#: How often, in seconds, to ask a scheduler for results, and whether it has workers.
_POLL = 0.5
_RESUME = "finished anatomies are kept, and the same command carries on"


@dataclass(frozen=True)
class Workers:
    """Where tasks run: in `count` processes here (None for all cores), or on a Dask scheduler."""

    count: int | None
    scheduler: str | None

    @property
    def uses_other_processes(self) -> bool:
        """Whether tasks may be sent to other processes."""
        return bool(self.scheduler) or (self.count or joblib.cpu_count()) > 1

    def map(self, function: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[Result]:
        """Apply a function to each task, and yield the results as they are finished."""
        if not tasks:
            return
        if self.scheduler:
            yield from _on_dask(function, tasks, self.scheduler)
        else:
            jobs = min(len(tasks), self.count or joblib.cpu_count())
            pool = joblib.Parallel(jobs, return_as="generator_unordered", batch_size=1)
            yield from pool(joblib.delayed(function)(task) for task in tasks)


def _connect(address: str) -> "Client":
    """Connect to a Dask scheduler, or say why that fails."""
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("a scheduler needs Dask: pip install distributed") from None
    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"cannot reach a Dask scheduler at {address} ({error}); check that it is running and "
            "that the address is the tcp://HOST:PORT that it printed, or leave the scheduler out "
            "to run on this machine"
        ) from None


def _on_dask(
    function: Callable[[Task], Result], tasks: Sequence[Task], address: str
) -> Iterator[Result]:
    """Run tasks on a Dask cluster, and yield their results as they finish."""
    with _connect(address) as client:
        from distributed import KilledWorker
        from distributed.client import FutureCancelledError

        pending = {client.submit(function, task, pure=False) for task in tasks}
        try:
            for future in _as_finished(client, pending, address):
                yield future.result()
                future.release()
        except KilledWorker:
            raise ValueError(
                f"the workers of {address} keep dying on one anatomy; give each more memory or "
                f"time, and see their logs; {_RESUME}"
            ) from None
        except (FutureCancelledError, OSError):
            raise ValueError(f"lost the Dask scheduler at {address}; {_RESUME}") from None


def _as_finished(client: "Client", pending: set["Future"], address: str) -> Iterator["Future"]:
    """Yield futures as they finish, and say whenever there is nobody to work on the rest."""
    idle = False
    while pending:
        finished = {future for future in pending if future.done()}
        pending = pending - finished
        # Failures come last, so that the results which arrived with them are stored.
        yield from sorted(finished, key=lambda future: future.status != "finished")
        if not finished:
            if client.status != "running":
                raise ConnectionError
            was_idle, idle = idle, not client.nthreads()
            if idle != was_idle:
                tqdm.write(_idle_notice(address) if idle else "A worker has joined.", sys.stderr)
            time.sleep(_POLL)


def _idle_notice(address: str) -> str:
    """Write the message for a scheduler that has no worker."""
    return (
        f"The Dask scheduler at {address} has no worker, so nothing is running. Waiting for one, "
        f"which may take a while in a cluster's queue. Start one with `dask worker {address}`, or "
        f"stop with Ctrl-C: {_RESUME}."
    )
