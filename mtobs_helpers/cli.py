"""The `mtobs` command. Each subcommand imports what it needs, which keeps the others quick."""

import argparse
import json
import sys
from collections.abc import Sequence
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

from .studies.evaluation import evaluate
from .studies.options import CHANNEL_FAMILIES, OBSERVERS, ReadOptions


def _book(args: argparse.Namespace) -> None:
    from .publishing.site import build_book

    print(f"Open {build_book(args.out, pdf=args.pdf)}")
    if args.pdf:
        print(f"Wrote {args.out / 'mtobs.pdf'}")


def _run(args: argparse.Namespace) -> None:
    from .publishing.chapters import find_chapter
    from .publishing.site import run_chapter

    for path in run_chapter(find_chapter(args.chapter), args.parameter, args.out):
        print(f"Wrote {path}")


def _evaluate(args: argparse.Namespace) -> None:
    args.features = tuple(name.strip() for given in args.features for name in given.split(","))
    options = ReadOptions(
        **{field.name: getattr(args, field.name) for field in fields(ReadOptions)}
    )
    result = evaluate(
        args.table, options, internal_noise=args.internal_noise, seed=args.seed,
        progress=sys.stderr.isatty(),
    )  # fmt: skip
    if args.report:
        from .publishing.report import write_report

        print(f"Wrote {write_report(result, args.report)}", file=sys.stderr)
    if args.json:
        print(result.reading, file=sys.stderr)
    print(json.dumps(result.records(), indent=1) if args.json else result)


def _simulate(args: argparse.Namespace) -> None:
    from .spect import read_parameters
    from .spect.simulation import simulate

    study = simulate(
        args.out, read_parameters(args.physics) if args.physics else None,
        anatomy_count=args.anatomies, uptakes=args.uptakes, seed=args.seed,
        keep_images=args.keep_images, workers=args.workers, scheduler=args.scheduler, progress=True,
    )  # fmt: skip
    print(f"Wrote {study} to {args.out}")


def _handouts(args: argparse.Namespace) -> None:
    from .publishing.chapters import all_chapters, find_chapter
    from .publishing.handouts import write_handouts

    chapters = [find_chapter(name) for name in args.chapters] or all_chapters()
    write_handouts(args.students, chapters, args.out, args.course)
    print(f"Wrote {len(chapters)} notebook(s) for {len(args.students)} student(s) to {args.out}")


def _evaluate_options(add: Any) -> None:
    usual = ReadOptions()
    add("table", type=Path, help="a CSV, TSV or xlsx table of features or of image files")
    add("--json", action="store_true", help="print the AUCs as JSON")
    add("--report", type=Path, metavar="DIR", help="write report.html and scores.csv here")
    add("--features", nargs="+", default=[], metavar="COLUMN", help="the columns with features")
    add("--channels", default=usual.channels, help=f"{', '.join(CHANNEL_FAMILIES)} or a .npy file")
    add("--channel-count", type=int, default=0, metavar="N", help="channels, or Gabor orientations")
    add("--crop", type=int, default=0, metavar="PIXELS", help="use a square around the signal")
    add("--layout", choices=("stack", "volume"), default="", help="what a 3-D file holds")
    add("--axes", default="", help="axis order of .npy and .mat arrays, such as zyx or yxz")
    add("--observer", choices=OBSERVERS, default=usual.observer, help="default: %(default)s")
    add("--eye-peak", type=float, default=usual.eye_peak, metavar="F", help="in cycles per pixel")
    add("--internal-noise", type=float, default=0.0, metavar="X", help="times a channel's variance")
    add("--seed", type=int, default=0, help="for the resamples and the internal noise")


def _simulate_options(add: Any) -> None:
    add("--out", type=Path, required=True, metavar="DIR", help="the same DIR resumes a run")
    add("--anatomies", type=int, metavar="N", help="default: all 54")
    add("--uptakes", type=int, default=20, metavar="N", help="draws per anatomy; default: 20")
    add("--keep-images", action="store_true", help="store the short-axis images too")
    add("--physics", type=Path, metavar="FILE", help="a TOML file of changed parameters")
    add("--seed", type=int, default=0, help="default: 0")
    add("--workers", type=int, metavar="N", help="default: all cores")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("mtobs", description="Task-based image quality.")
    parser.add_argument("--version", action="version", version=version("mtobs"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, action: Any, purpose: str) -> Any:
        subparser = commands.add_parser(name, help=purpose, description=purpose)
        subparser.set_defaults(action=action)
        return subparser.add_argument

    add = command("book", _book, "run every notebook and render the book")
    add("--out", type=Path, default=Path("_build"), metavar="DIR", help="the book goes to DIR/html")
    add("--pdf", action="store_true", help="also write DIR/mtobs.pdf")
    add = command("run", _run, "run one chapter with other parameters")
    add("chapter", help="its number or name, or the path of a notebook")
    add("-p", "--parameter", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"),
        help="a list such as [1,2,3] runs each value")  # fmt: skip
    add("--out", type=Path, default=Path("_build/runs"), metavar="DIR", help="default: %(default)s")
    _evaluate_options(command("evaluate", _evaluate, "run the three strategies on your own data"))
    _simulate_options(command("simulate", _simulate, "simulate the SPECT study"))
    add = command("handouts", _handouts, "write notebooks without solutions, seeded per student")
    add("students", nargs="+", metavar="STUDENT", help="a name or an identifier")
    add("--out", type=Path, required=True, metavar="DIR", help="a new folder")
    add("--chapters", nargs="+", default=[], metavar="CHAPTER", help="default: all")
    add("--course", default="", help="any text; another course gets other seeds")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. Bad input gives one message on standard error."""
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
