"""The command ``mtobs evaluate``: its options, and what it prints."""

import argparse
import json
import sys
from dataclasses import fields
from pathlib import Path

from ..io.imagefile import LAYOUTS
from ..report.files import PAGE
from .options import CHANNEL_FAMILIES, OBSERVERS, SLICE_MODELS, UNITS, ReadOptions
from .pipeline import evaluate


def run(args: argparse.Namespace) -> None:
    """Evaluate a table, and print the outcome."""
    given = {field.name: getattr(args, field.name) for field in fields(ReadOptions)}
    for name in ("features", "factors"):
        given[name] = ",".join(given[name] or ())
    study = evaluate(
        args.table,
        internal_noise=args.internal_noise,
        sharing=args.sharing,
        seed=args.seed,
        report=args.report,
        progress=sys.stderr.isatty(),
        **{name: value for name, value in given.items() if value is not None},
    )
    if args.json:
        print(study.reading, *study.cautions(), sep="\n", file=sys.stderr)
        print(json.dumps(study.records(), indent=1, allow_nan=False))
    else:
        print(study)
    if args.report:
        print(f"Wrote {args.report / PAGE}", file=sys.stderr)


def add_options(parser: argparse.ArgumentParser) -> None:
    """Declare the options. One that is not given is None, and keeps `ReadOptions`' default."""
    parser.add_argument("table", type=Path, help="a table of images, features or scores")
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print the results as JSON")
    add("--report", type=Path, metavar="DIR", help="write a page, figures and CSV files here")
    add("--seed", type=int, default=0, help="for the resamples; default: 0")

    add = parser.add_argument_group("the table").add_argument
    add("--factors", nargs="+", metavar="COLUMN", help="the columns that define the conditions")
    add("--dose", metavar="COLUMN", help="the factor that is a dose")
    add("--reference", metavar="SYSTEM", help="against which doses are saved; default: the first")
    add("--score", metavar="COLUMN", help="ratings or a classifier's output, used as they are")
    add("--features", nargs="+", metavar="COLUMN", help="measurements to train an observer on")
    add("--train", action="store_true", help="train even on features that look like ratings")
    add("--present", metavar="LABEL", help="the truth that means present, as in a 1/2 coding")
    add("--encoding", help="of a text table that is neither Unicode nor Western European")

    add = parser.add_argument_group("readers, forced choices and three classes").add_argument
    add("--model", metavar="READER", help="the reader who is a model, to set against the others")
    add("--fixed-readers", action="store_true", help="conclude about these readers only")
    add("--alternatives", type=int, metavar="M", help="the images in a forced choice")
    add("--classes", nargs="+", metavar="LABEL", help="the three truths, from lowest to highest")
    add("--probabilities", nargs="+", metavar="COLUMN", help="one for each of those classes")

    add = parser.add_argument_group("image files").add_argument
    add("--layout", choices=LAYOUTS, help="what a file with several slices holds")
    add("--axes", help="the axis order of plain arrays, such as zyx, yxz or nzyx")
    add("--array-name", metavar="NAME", help="which array or series to read")
    add("--raw-shape", metavar="SHAPE", help="of files without a header, such as 100x64x64")
    add("--raw-type", metavar="TYPE", help="of their values, such as float32")
    add("--orientation", metavar="CODE", help="in which centres are counted: LPS, RAS, ..., stored")
    add("--pixel-size", nargs="+", type=float, metavar="MM", help="for files that give none")

    add = parser.add_argument_group("signals and channels").add_argument
    add("--sites", metavar="FILE", help="a mask or noise-free image in which to find the lesions")
    add("--units", choices=UNITS, help="of sizes, crops and frequencies; default: pixels")
    add("--crop", type=float, metavar="SIDE", help="use a square around the signal")
    add("--channels", help=f"{', '.join(CHANNEL_FAMILIES)} or a .npy file; default: square")
    add("--channel-count", type=int, metavar="N", help="channels, or Gabor orientations")
    add("--top-frequency", type=float, metavar="F", help="the highest band edge")
    add("--slices", type=int, metavar="N", help="use N slices around the signal; default: 1")
    add("--slice-model", choices=SLICE_MODELS, help="how slices are combined; default: features")

    add = parser.add_argument_group("a search for the lesion").add_argument
    add("--search", metavar="RADIUS|MASK", help="look within this distance, or at a mask's places")
    add("--mark-radius", type=float, metavar="R", help="a mark counts within R of the lesion")

    add = parser.add_argument_group("the observer").add_argument
    add("--observer", choices=OBSERVERS, help="default: ld, the linear discriminant")
    add("--signal", metavar="FILE", help="for npw and npwe: the known signal, or bright or dark")
    add("--eye-peak", type=float, metavar="F", help="default: 0.1 cycles per pixel")
    add("--internal-noise", type=float, default=0.0, metavar="X", help="times a feature's variance")
    add("--sharing", type=float, default=0.0, metavar="X", help="of the covariances, from 0 to 1")
