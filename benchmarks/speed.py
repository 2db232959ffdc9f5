"""Time this clone beside release 0.2.0, and print the tables of the manual's benchmarks page.

    python -m benchmarks.speed [commands] [studies] [spect] [growth]

Every figure is the CPU time of a process of its own, with one thread for linear algebra. Both
versions' imports are timed with the call; the input is made beforehand, by another process. (The
SPECT study's estimates time its steps alone.) The two versions run back to back. MTOBS_REFERENCE
names the folder with the Van Dyke and the FDA's data; without it, their rows are left out.
"""

import compileall
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import cloudpickle

from mtobs_helpers.examples import write_example_study

from . import workloads

CLONE = Path(__file__).parents[1]
RELEASE = "6860ac3"
#: The CPU time of this program is one unit.
UNIT = ["-c", "import numpy, scipy.special, pandas"]
#: This makes the call that a workload has saved, and prints the MB of its process.
CALL = [
    "-c",
    "import pickle, benchmarks.measure as m; "
    "pickle.load(open('call.pickle', 'rb'))(); print(m.process_megabytes())",
]
FDA = (
    "--factors recon dose --dose dose --reference fbp --sites fbp/ground_truth.mhd "
    "--channels laguerre-gauss --channel-count 3"
)
#: The work, its function in `workloads`, its size, and how many times as fast it should be.
STUDIES = [
    ("18 images of 2048 × 2048, each with its own centre", "large_images", 18, 10),
    ("100 images read at 170 centres", "centres", 170, 5),
    ("129,600 rows of features", "features", 129_600, 4),
    ("12,960 image files", "image_files", 12_960, 3),
    ("a folder of 3,000 DICOM files", "dicom_folder", 3000, 2),
]
SPECT = [
    ("intervals for the 133 SPECT settings", "sweep_seconds(every=5)", 2),
    ("`mtobs simulate`", "sum(simulation_seconds().values())", 1.55),
]
#: The work at its small size, its function in `workloads`, and that size.
GROWTH = [
    ("a search of 100 images", "search", 100),
    ("100 volumes", "volumes", 100),
    ("a logistic regression, 20 cases", "classifier", 20),
    ("a quadratic observer, 30 cases", "quadratic", 30),
    ("internal noise, 30 cases", "internal_noise", 30),
    ("a dose reduction, 30 cases", "doses", 30),
    ("two plans from pilots of 30 cases", "plans", 30),
    ("10 readers, 4 conditions, 100 cases", "ratings", 100),
    ("three classes, 5 readers, 150 cases", "three_classes", 150),
    ("free response, 5 readers, 100 cases", "free_response", 100),
    ("lesions inserted and evaluated, 200 arrays", "arrays", 200),
    ("a phantom's scan, 40 slices", "phantom", 40),
    ("a plan for readers, 50 cases", "reader_plan", 50),
    ("readers' pages, 100 images", "reader_pages", 100),
    ("handouts for 3 students", "handouts", 3),
    ("`mtobs run 1`, 200 pairs", "chapter", 200),
]


def export_release(folder: Path) -> Path:
    """Copy release 0.2.0 out of the repository, and return its folder."""
    archive = folder / "release.tar"
    subprocess.run(["git", "archive", "-o", archive, RELEASE], cwd=CLONE, check=True)
    shutil.unpack_archive(archive, folder / "release")
    shutil.rmtree(folder / "release/benchmarks")  # the clone's are to run
    return folder / "release"


def run(tree: Path, arguments: list, folder: Path | None = None, **variables: str) -> tuple:
    """Run Python on one version. Return its CPU seconds and the last line that it prints."""
    variables |= {"PYTHONPATH": f"{tree}{os.pathsep}{CLONE}", "OPENBLAS_NUM_THREADS": "1"}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=folder or tree,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode and "unrecognized arguments: --chanels" not in done.stderr:
        raise RuntimeError(done.stderr)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return seconds, done.stdout.rstrip().rpartition("\n")[2]


def _make(function: str, size: int, folder: Path) -> list[list[str] | None]:
    """Make a workload's input, and return Python's arguments for its call and for its command."""
    work = getattr(workloads, function)(folder, size)
    (folder / "call.pickle").write_bytes(cloudpickle.dumps(work.call))
    return [work.call and CALL, work.arguments and ["-m", "mtobs_helpers", *work.arguments]]


@contextmanager
def workload(function: str, size: int) -> Iterator[tuple]:
    """Yield the folder of a workload, and Python's arguments for its call and for its command."""
    # A child's peak memory starts at its parent's, so another process makes the input.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as pool:
        yield Path(folder), *pool.submit(_make, function, size, Path(folder)).result()


def _commands(scratch: Path) -> Iterator[tuple[str, list, float]]:
    """Yield each command's name, its arguments and its aim in units. It runs in `scratch`."""
    yield "`mtobs --help`", ["--help"], 0.4
    yield "a mistyped option", ["evaluate", "study.csv", "--chanels", "dog"], 0.4
    if reference := os.environ.get("MTOBS_REFERENCE"):
        ratings = [Path(reference).resolve() / "ratings/van_dyke.csv", "--score", "rating"]
        yield "the Van Dyke study", ["evaluate", *ratings, "--factors", "treatment"], 1.6
        shutil.copytree(Path(reference, "lcd_ct/small_dataset"), scratch, dirs_exist_ok=True)
        page = (CLONE / "book/manual/fda-ct.md").read_text(encoding="utf-8")
        (scratch / "study.csv").write_text(re.findall(r"(?ms)^recon,.*?(?=^```)", page)[0])
        fda = ["evaluate", "study.csv", *FDA.split()]
        yield "the FDA command", fda, 2.7
        yield "the same with `--report`", [*fda, "--report", "report"], 5.5


def commands(release: Path, scratch: Path) -> Iterator[tuple]:
    """Time whole commands: the better of two runs, but a single one for the first after install."""
    yield "command", "0.2.0, s", "now, s", "0.2.0, units", "now, units", "aim, units"

    def row(name: str, rounds: list[list[float]], aim: object) -> tuple:
        unit, old, new = map(min, zip(*rounds))
        return name, f"{old:.2f}", f"{new:.2f}", f"{old / unit:.1f}", f"{new / unit:.1f}", aim

    def one_round(arguments: list, **variables: str) -> list[float]:
        times = [run(CLONE, UNIT)[0]]
        for tree in (release, CLONE):
            shutil.rmtree(scratch / "report", ignore_errors=True)
            times.append(run(tree, ["-m", "mtobs_helpers", *arguments], scratch, **variables)[0])
        return times

    example = ["evaluate", write_example_study(scratch / "example")]
    first = one_round(example, NUMBA_CACHE_DIR=str(scratch / "empty"))
    for name, arguments, aim in _commands(scratch):
        yield row(name, [one_round(arguments) for _ in range(2)], aim)
    yield row("the example study, first after installing", [first], "")


def _ratio_row(name: str, old: float, new: float, aim: float) -> tuple:
    return name, f"{old:,.1f}", f"{new:,.1f}", f"{old / new:.1f}", aim


def studies(release: Path, _: Path) -> Iterator[tuple]:
    """Time large studies from Python, once the inner loops have been compiled."""
    yield "work", "0.2.0, s", "now, s", "times as fast", "aim", "now, MB"

    def both(function: str, size: int) -> list[tuple]:
        with workload(function, size) as (folder, call, _):
            return [run(tree, call, folder) for tree in (release, CLONE)]

    both("features", 12_960)
    for name, function, size, aim in STUDIES:
        (old, _), (new, megabytes) = both(function, size)
        yield *_ratio_row(name, old, new, aim), f"{float(megabytes):.0f}"


def spect(release: Path, _: Path) -> Iterator[tuple]:
    """Estimate the SPECT study's times from a part of it."""
    yield "work", "0.2.0, s", "now, s", "times as fast", "aim"
    for name, expression, aim in SPECT:
        program = ["-c", f"from benchmarks.spect import *; print({expression})"]
        old, new = (float(run(tree, program)[1]) for tree in (release, CLONE))
        yield _ratio_row(name, old, new, aim)


def growth(*_: Path) -> Iterator[tuple]:
    """Time the other kinds of work in this clone alone, from Python and from the command."""
    yield "work", "Python, s", "command, s", "ten times as many: Python, s", "command, s"

    def both(function: str, size: int) -> list[str]:
        with workload(function, size) as (folder, *programs):
            return [f"{run(CLONE, each, folder)[0]:.1f}" if each else "" for each in programs]

    for name, function, size in GROWTH:
        yield name, *both(function, size), *both(function, 10 * size)


def main() -> None:
    parts = {part.__name__: part for part in (commands, studies, spect, growth)}
    with tempfile.TemporaryDirectory() as folder:
        release, scratch = export_release(Path(folder)), Path(folder, "scratch")
        scratch.mkdir()
        for tree in (release, CLONE):  # as pip does when it installs
            compileall.compile_dir(tree / "mtobs_helpers", quiet=1)
        for name in sys.argv[1:] or parts:
            for number, cells in enumerate(parts[name](release, scratch)):
                print("|", " | ".join(map(str, cells)), "|", flush=True)
                if number == 0:
                    print("|---" * len(cells) + "|")
            print()


if __name__ == "__main__":
    main()
