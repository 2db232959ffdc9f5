"""Run notebooks through papermill."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import joblib
import papermill
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from papermill.exceptions import PapermillExecutionError
from tqdm import tqdm

from ..progress import NO_PROGRESS
from .chapters import HEADLINES, Chapter, ParameterError, Value, tagged
from .folding import NO_FOLDING

#: A chapter, and the values that replace its defaults.
Run: TypeAlias = tuple[Chapter, dict[str, Value]]
_Outcome = TypeVar("_Outcome")
_MAX_KERNELS = 4
_KERNEL_STARTS = 3
PACKAGE = Path(__file__).parents[1]
#: A kernel would otherwise prefer any copy of the package that lies in the current folder. The
#: garbage collector runs less often, since it takes long to search all that is imported.
_START = (
    "import gc, sys; gc.set_threshold(20_000); "
    f"sys.path.insert(0, {str(PACKAGE.parent)!r}); __import__({PACKAGE.name!r}); del sys.path[0]; "
    "del gc, sys"
)
#: At exit, ipykernel closes sockets that its control thread may still be using. That aborts the
#: kernel, with a line of ZeroMQ's on the user's terminal, so the kernel first waits for the thread.
_END = "__import__('atexit').register(get_ipython().kernel.control_thread.join, 5)"
_KERNEL_OPTIONS = [
    "--IPKernelApp.log_level=CRITICAL",
    f"--IPKernelApp.exec_lines={_START}; {_END}",
    "--HistoryManager.enabled=False",  # the cells do not belong in the user's IPython history
]


class ChapterError(ValueError):
    """A cell of a chapter failed."""


class _OwnKernelManager(AsyncKernelManager):
    """Starts the interpreter that mtobs is installed in, whatever other kernels the user has."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options, kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
        if self.has_trait("transport_encryption"):  # older Jupyter clients cannot encrypt
            self.transport_encryption = "auto"
        if self.kernel_spec:
            self.kernel_spec.env[NO_FOLDING] = self.kernel_spec.env[NO_PROGRESS] = "1"
            # ipykernel 6 would print a warning about its debugger.
            self.kernel_spec.env["PYDEVD_DISABLE_FILE_VALIDATION"] = "1"


def execute(chapter: Chapter, values: dict[str, Value], *, progress: bool = False) -> NotebookNode:
    """Run a notebook with some parameters changed, and return it with its outputs.

    Relative paths start in the current folder. If a cell fails, a `ChapterError` names the cell and
    the cause.
    """
    try:
        notebook = _run_in_a_kernel(chapter, values, progress)
    except PapermillExecutionError as error:
        if error.ename == ParameterError.__name__:
            raise ChapterError(f"in chapter {chapter.name}, {error.evalue}") from None
        added_cells = 1 if values else 0  # papermill puts the values in a cell of their own
        number = error.cell_index + 1 - added_cells
        first_line = error.source.partition("\n")[0]
        cause = "\n".join(f"{error.ename}: {error.evalue}".strip().splitlines()[:4])
        raise ChapterError(
            f"chapter {chapter.name} failed in cell {number}:\n    {first_line} ...\n{cause}"
        ) from None
    except DeadKernelError:
        raise ChapterError(
            f"chapter {chapter.name} was killed, perhaps for lack of memory"
        ) from None
    del notebook.metadata["papermill"]  # it holds this computer's paths
    for cell in notebook.cells:
        if tagged(cell, "injected-parameters"):
            cell.source = cell.source.replace("# Parameters", "# The values used in this run", 1)
    return notebook


def _run_in_a_kernel(chapter: Chapter, values: dict[str, Value], progress: bool) -> NotebookNode:
    """Run a notebook with papermill, and try again if its kernel dies while starting.

    Jupyter picks a kernel's ports before the kernel opens them. Another kernel that starts in
    between can take one, and no cell has run by then.
    """
    bar = {"desc": chapter.name, "leave": False, "disable": None}  # shown on a terminal only
    for _ in range(_KERNEL_STARTS):
        try:
            return papermill.execute_notebook(
                chapter.read(),
                output_path=None,
                parameters=values,
                kernel_name="python3",
                kernel_manager_class=_OwnKernelManager,
                progress_bar=bar if progress else False,
                request_save_on_cell_execute=False,
                start_timeout=300,
                extra_arguments=list(_KERNEL_OPTIONS),
            )
        except RuntimeError as error:
            if "died before replying" not in str(error):
                raise
    raise ChapterError(f"the kernel of chapter {chapter.name} died each time that it was started")


def execute_each(runs: Sequence[Run]) -> list[NotebookNode | ChapterError]:
    """Run notebooks in parallel, and return for each either its outputs or its error."""
    return run_in_parallel(_notebook_or_error, runs)


def headline_numbers(notebook: NotebookNode) -> dict[str, float]:
    """Collect the numbers that an executed notebook passed to `lesson.headlines`."""
    numbers: dict[str, float] = {}
    for cell in notebook.cells:
        for output in cell.get("outputs", ()):
            numbers |= output.get("metadata", {}).get(HEADLINES, {})
    return numbers


def _notebook_or_error(
    chapter: Chapter, values: dict[str, Value], *, progress: bool = False
) -> NotebookNode | ChapterError:
    """Run a notebook as `execute` does, but return its error in place of raising it."""
    try:
        return execute(chapter, values, progress=progress)
    except ChapterError as error:
        return error


def run_in_parallel(work: Callable[..., _Outcome], runs: Sequence[Run]) -> list[_Outcome]:
    """Call `work` as one would `execute` for each run, one to a core, until one fails."""
    if len(runs) <= 1:
        return [work(*run, progress=True) for run in runs]
    pool = ThreadPoolExecutor(min(joblib.cpu_count(), _MAX_KERNELS))
    chapter_of = {pool.submit(work, *run, progress=False): run[0] for run in runs}
    try:
        with tqdm(as_completed(chapter_of), "Running", len(runs), unit="notebook") as bar:
            for future in bar:
                future.result()
                bar.set_postfix_str(chapter_of[future].name)
    finally:
        pool.shutdown(cancel_futures=True)
    return [future.result() for future in chapter_of]
