"""Run notebooks through papermill."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any

import joblib
import papermill
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient.exceptions import DeadKernelError
from papermill.exceptions import PapermillExecutionError
from tqdm import tqdm

from .chapters import Chapter, tagged
from .lesson import HEADLINES


class ChapterError(ValueError):
    """A cell of a chapter failed."""


class _ThisPython(AsyncKernelManager):
    """Starts the interpreter that mtobs is installed in, whatever other kernels the user has."""

    def __init__(self, **options: Any) -> None:
        specs = KernelSpecManager(kernel_dirs=[])
        super().__init__(**options, kernel_spec_manager=specs, transport_encryption="auto")


def execute(chapter: Chapter, values: dict[str, Any], *, progress: bool = False) -> Any:
    """Return the executed notebook. It runs in the current folder, where relative paths start."""
    try:
        notebook = papermill.execute_notebook(
            chapter.read(), None, values, kernel_name="python3", kernel_manager_class=_ThisPython,
            progress_bar={"desc": chapter.name, "leave": False} if progress else False,
            request_save_on_cell_execute=False, start_timeout=300,
            extra_arguments=["--IPKernelApp.log_level=CRITICAL"],
        )  # fmt: skip
    except PapermillExecutionError as error:
        cause = "\n".join(f"{error.ename}: {error.evalue}".strip().splitlines()[:4])
        number, first_line = error.cell_index + 1 - bool(values), error.source.partition("\n")[0]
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


def execute_all(runs: Sequence[tuple[Chapter, dict[str, Any]]]) -> list[Any]:
    """Run several notebooks side by side, and stop at the first failure."""
    if len(runs) == 1:
        return [execute(*runs[0], progress=True)]
    pool = ThreadPoolExecutor(min(joblib.cpu_count(), 4))
    futures = {pool.submit(execute, *run): run[0] for run in runs}
    try:
        with tqdm(as_completed(futures), "Running", len(runs), unit="notebook") as bar:
            for future in bar:
                future.result()
                bar.set_postfix_str(futures[future].name)
    finally:
        pool.shutdown(cancel_futures=True)
    return [future.result() for future in futures]


def headline_numbers(notebook: Any) -> dict[str, float]:
    """Return what an executed notebook passed to `lesson.headlines`."""
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    return {k: v for o in outputs for k, v in o.get("metadata", {}).get(HEADLINES, {}).items()}
