"""The `mtobs` command. Each subcommand imports what it needs, which keeps the others quick."""

import argparse
import atexit
import gc
import io
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path

from .studies import command as evaluate
from .studies import phantom_command as phantom
from .studies import present_command as present


def _book(args: argparse.Namespace) -> None:
    """Build the book, and say where it is."""
    from .publishing.site import build_book

    print(f"Open {build_book(args.out, pdf=args.pdf, address=args.repository)}")
    if args.pdf:
        print(f"Wrote {args.out / 'mtobs.pdf'}")


def _run(args: argparse.Namespace) -> None:
    """Run one chapter, and list the files written."""
    from .publishing.chapters import find_chapter
    from .publishing.site import run_chapter

    for path in run_chapter(find_chapter(args.chapter), args.parameter, args.out):
        print(f"Wrote {path}")


def _simulate(args: argparse.Namespace) -> None:
    """Simulate the SPECT study, or resume it."""
    from .spect import Parameters, read_parameters
    from .spect.simulation import simulate

    if args.physics:
        parameters = read_parameters(args.physics, population=args.population)
    else:
        parameters = Parameters.for_population(args.population)
    study = simulate(
        args.out,
        parameters,
        anatomy_count=args.anatomies,
        uptakes=args.uptakes,
        seed=args.seed,
        keep_images=args.keep_images,
        workers=args.workers,
        scheduler=args.scheduler,
        progress=True,
    )
    print(f"Wrote {study} to {args.out}")


def _handouts(args: argparse.Namespace) -> None:
    """Write each student's notebooks."""
    from .publishing.chapters import all_chapters, find_chapter
    from .publishing.handouts import write_handouts

    chapters = [find_chapter(name) for name in args.chapters] or all_chapters()
    write_handouts(args.students, chapters, args.out, args.course)
    print(f"Wrote {len(chapters)} notebook(s) for {len(args.students)} student(s) to {args.out}")


def _simulate_options(parser: argparse.ArgumentParser) -> None:
    """Declare the options of `mtobs simulate`."""
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="the same DIR resumes a run")
    add("--population", default="clinical", metavar="NAME", help="clinical (the default) or paper")
    add("--anatomies", type=int, metavar="N", help="default: all 54")
    add("--uptakes", type=int, default=20, metavar="N", help="draws per anatomy; default: 20")
    add("--keep-images", action="store_true", help="store the short-axis images too")
    add("--physics", type=Path, metavar="FILE", help="a TOML file of changed parameters")
    add("--seed", type=int, default=0, help="default: 0")
    add("--workers", type=int, metavar="N", help="default: all cores")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler")


def _book_options(parser: argparse.ArgumentParser) -> None:
    """Declare the options of `mtobs book`."""
    add = parser.add_argument
    add("--out", type=Path, default=Path("_build"), metavar="DIR", help="the book goes to DIR/html")
    add("--pdf", action="store_true", help="also write DIR/mtobs.pdf")
    add("--repository", default="", metavar="URL", help="its git address, for Colab and Binder")


def _run_options(parser: argparse.ArgumentParser) -> None:
    """Declare the options of `mtobs run`."""
    add = parser.add_argument
    add("chapter", help="its number or name, or the path of a notebook")
    add(
        "-p",
        "--parameter",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="a list such as [1,2,3] runs each value",
    )
    add("--out", type=Path, default=Path("_build/runs"), metavar="DIR", help="default: %(default)s")


def _handouts_options(parser: argparse.ArgumentParser) -> None:
    """Declare the options of `mtobs handouts`."""
    parser.epilog = (
        "Each student gets other numbers. The solutions are not secret, since mtobs carries the "
        "book and can run it with any seed: use handouts for practice, not for an examination."
    )
    add = parser.add_argument
    add("students", nargs="+", metavar="STUDENT", help="a name or an identifier")
    add("--out", type=Path, required=True, metavar="DIR", help="a new folder")
    add("--chapters", nargs="+", default=[], metavar="CHAPTER", help="default: all")
    add("--course", default="", help="any text; another course gets other seeds")


def _parser() -> argparse.ArgumentParser:
    """Return the parser of all the subcommands."""
    parser = argparse.ArgumentParser("mtobs", description="Task-based image quality.")
    parser.add_argument("--version", action="version", version=version("mtobs"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, action: Callable[[argparse.Namespace], None], purpose: str
    ) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=purpose, description=purpose)
        subparser.set_defaults(action=action)
        return subparser

    _book_options(command("book", _book, "run the chapters that need it, and render the book"))
    _run_options(command("run", _run, "run one chapter with other parameters"))
    evaluate.add_options(command("evaluate", evaluate.run, "analyse a study of your own"))
    phantom.add_options(command("phantom", phantom.run, "compare CT protocols from phantom scans"))
    present.add_options(command("present", present.run, "write pages on which people read images"))
    _simulate_options(command("simulate", _simulate, "simulate the SPECT study"))
    _handouts_options(
        command("handouts", _handouts, "write notebooks without solutions, seeded per student")
    )
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. Bad input gives one message on standard error."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name that it cannot encode is spelt out.
        sys.stdout.reconfigure(errors="backslashreplace")
    if arguments is None:  # The process is ours, and the collector would slow it by a tenth.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    args = _parser().parse_args(arguments)
    try:
        args.action(args)
    except (ValueError, OSError) as error:
        print(f"mtobs: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("mtobs: stopped", file=sys.stderr)
        return 130
    return 0
