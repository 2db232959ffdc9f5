"""From a table of images to a page for each reader, and the key that marks their answers."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..cases.groups import numbered
from ..files import files_in
from ..io.cells import label_key
from ..io.cells.spellings import MISSING
from ..io.design import describe_group
from ..observers.heldout import score_ensemble
from ..presenting.drawing import described_trials, draw_reading, training_and_test
from ..presenting.formats import Key
from ..presenting.marking import ANSWERS, KEY, MODEL, PAGES
from ..presenting.page import Greys, Page, to_greys
from ..presenting.repeats import without_repeats
from ..presenting.trials import deal_trials, joined_cases
from ..presenting.writing import page_file, write_folder
from ..progress import showing
from ..validation import Floats, Ints, finite_array, whole_number
from . import option_types as types
from .conditions import in_condition
from .images.shown import Collector, Group
from .options import PAGE_OPTIONS, ReadOptions, with_keywords
from .study import Study
from .table.layouts import tidy_table
from .tasks.images import IMAGES, read_with_rows
from .tasks.observer import describe_observer

_MOST_READERS = 200


@dataclass(frozen=True, repr=False)
class Presentation:
    """What `present` wrote. Printing it says what to do next.

    Attributes
    ----------
    pages : dict of Path
        Each reader's page.
    key : Path
        The file that holds the truth, and that `evaluate` takes.
    answers : Path
        The folder for the files that the readers return.
    notes : list of str
        What the pages show, and any cautions.
    """

    pages: dict[str, Path]
    key: Path
    answers: Path
    notes: list[str]

    def __repr__(self) -> str:
        steps = [
            f"Send each reader their own page from {self.key.parent / PAGES}, and nothing else.",
            f"Keep {self.key}: it cannot be made again, and it holds the truth.",
            f"Put the files that come back in {self.answers}, and give the key to mtobs evaluate.",
        ]
        return "\n".join([*self.notes, "", *steps])


def present(
    table: str | Path | pd.DataFrame,
    out: str | Path,
    *,
    readers: int | Sequence[str],
    ratings: int = 0,
    training: int = 10,
    trials: int = 0,
    window: Sequence[float] | None = None,
    zoom: int = 0,
    pause: float = 0.3,
    instructions: str = "",
    progress: bool | None = None,
    **keywords: Any,
) -> Presentation:
    """Write a page on which each reader reads a study's images, as ``mtobs present`` does.

    All readers get the same trials, each in an order of their own. There is no seed, since anyone
    who guessed it could work out the answers. The key records all that was drawn.

    Parameters
    ----------
    table : str, Path or pandas.DataFrame
        A table of image files, as for `evaluate`.
    out : str or Path
        A new or empty folder.
    readers : int or sequence of str
        Their number, or their names.
    ratings : int, optional
        Have each image rated from 1 to this number, at most 9. By default the trials are forced
        choices among `alternatives` images, which are 2 unless that option is given.
    training : int, default 10
        The trials with feedback that come first. Their cases are not tested.
    trials : int, optional
        The most trials that count. By default as many as the images allow.
    window : (float, float), optional
        The level and the width, in the images' units. By default it spans 99.8% of all pixels.
    zoom : int, optional
        The screen pixels along the side of an image pixel. By default it suits the screen.
    pause : float, default 0.3
        The seconds without an image before each trial.
    instructions : str, optional
        Plain text for the page's first screen.
    progress : bool, optional
        Whether to show a bar after two seconds. By default only in a terminal or a notebook.
    **keywords
        Those `ReadOptions` that say how to read and crop the images, and choose the model
        observer, such as ``crop=64``, ``sites="mask.nii"`` or ``alternatives=4``.

    Returns
    -------
    Presentation
        Where the pages and the key are.
    """
    out, names = Path(out), _reader_names(readers)
    ratings = types.count(2, 9, or_zero=True).clean(ratings, "ratings")
    training, trials = whole_number(training, "training", 0), whole_number(trials, "trials", 0)
    zoom, pause = types.count(0, 32).clean(zoom, "zoom"), types.number(10).clean(pause, "pause")
    options = _options(keywords, ratings)
    if out.is_file() or files_in(out):
        raise ValueError(f"{out} is not empty, and a key is never replaced; name a new folder")

    rng = np.random.default_rng(secrets.randbits(128))
    with showing(progress):
        study, images, pixels = _read(table, options, rng)
        level, width = _window(window, pixels)
        stated = f"level {level:g} and width {width:g}"
        greys = np.array([to_greys(each.astype(float), level, width) for each in pixels])
        groups = _groups(study, images, greys)
        for group in groups:
            group.require_visible(stated)
        cues = [group.cue(options.observer == "npw") for group in groups]

        alternatives = 0 if ratings else options.alternatives or 2
        shown = images[without_repeats(images, pixels, max(alternatives - 1, 1))]
        dealt, batch = deal_trials(shown, alternatives or 1)
        images["joined"] = joined_cases(images["case"].to_numpy(), dealt)
        practice, tests = training_and_test(images, dealt, batch, (training, trials), rng)
        _require_cases(images, tests, groups, (0, 1) if ratings else (1,))
        dealt, images["score"] = np.vstack([practice, tests]), _held_out(study, images)
        display = f"{greys.shape[1]} x {greys.shape[2]} pixels, in one window of {stated}"
        key = Key(
            study=secrets.token_hex(16),
            alternatives=alternatives,
            ratings=ratings,
            factors=study.conditions.levels.to_dict(),
            methods=_methods(study, len(practice), tests, ratings, display),
            cautions=[*study.doubts, *(each for group in groups for each in group.cautions(width))],
            trials=described_trials(images, dealt, len(practice), rng),
            readers={name: draw_reading(images, [practice, tests], rng) for name in names},
        )
        page = Page(
            study=key.study,
            reader="",
            cues=list(dict.fromkeys(cues)),
            cue_of_trial=(),
            truths=(),
            ratings=ratings,
            zoom=zoom,
            pause=pause,
            instructions=str(instructions),
            window=f"Window: {stated}",
        )
        cue_of_trial = [cues[k] for k in images["group"][dealt[:, 0]]]
        pages = write_folder(out, key, page, greys[dealt], cue_of_trial)
    notes = [
        f"Wrote {len(pages)} page(s), each with {len(practice)} training trials and {len(tests)} "
        f"that count. They show {dealt.size} of the {len(images)} pictures.",
        f"The pictures have {display}.",
    ]
    if len(shown) < len(images):
        notes.append(
            f"{len(images) - len(shown)} pictures are left out because they repeat another's "
            "pixels, as twins and overlapping crops do. A repeat would give the truth away."
        )
    if dealt.size < 0.9 * len(shown) and not trials:
        notes.append("Some pictures found no partner, or belong to cases that the training uses.")
    return Presentation(pages, out / KEY, out / ANSWERS, [*notes, *key.cautions])


def _reader_names(readers: int | Sequence[str]) -> list[str]:
    """Return names that a table and a file system can tell apart."""
    if isinstance(readers, str) or np.iterable(readers):
        given = readers.split(",") if isinstance(readers, str) else readers
        names = [str(name).strip() for name in given]
        types.count(1, _MOST_READERS).clean(len(names), "the number of readers")
    else:
        count = types.count(1, _MOST_READERS).clean(readers, "readers")
        names = [f"R{k + 1}" for k in range(count)]
    taken = {MODEL}
    for name in names:
        forms = {label_key(name), page_file(name).casefold()}
        if name in MISSING or len(name) > 50:
            raise ValueError(f"{name!r} is too long for a reader's name, or reads as an empty cell")
        if forms & taken:
            raise ValueError(f"the reader {name!r} cannot be told from another; use another name")
        taken |= forms
    return names


def _options(keywords: dict[str, Any], ratings: int) -> ReadOptions:
    """Return the options for reading the images, unless a page has no use for one."""
    options = with_keywords(None, keywords)
    if unused := [name for name in keywords if name not in PAGE_OPTIONS]:
        raise ValueError(f"a page has no use for {unused[0]}; leave it out")
    if ratings and options.alternatives:
        raise ValueError("give either ratings or alternatives, not both")
    types.count(0, 9).clean(options.alternatives, "alternatives")
    return options


def _read(
    table: str | Path | pd.DataFrame, options: ReadOptions, rng: np.random.Generator
) -> tuple[Study, pd.DataFrame, Floats]:
    """Read a study as `evaluate` does. Return it with a row for each picture, and their pixels."""
    cells, options = tidy_table(table, options)
    if not IMAGES.recognises(cells, options):
        raise ValueError(f"{cells.name} names no images to show; it needs a column 'image'")
    collector = Collector(len(cells))
    study, rows = read_with_rows(cells, options, collector)
    if study.objection:
        raise ValueError(f"{cells.name}: {study.objection}")
    images = rows.reset_index(drop=True).rename(columns={"case": "label"})
    images["roi"] = [collector.rois[k] for k in images["measured"]]
    images[["top", "left"]] = [
        [side.start for side in roi.window] if roi.window else [0, 0] for roi in images["roi"]
    ]
    images["group"] = numbered(images["condition"], images["subensemble"])
    case = numbered(images["label"])
    images["case"] = rng.permutation(case.max() + 1)[case]
    return study, images, np.array([collector.patches[k] for k in images["measured"]])


def _window(stated: Sequence[float] | None, pixels: Floats) -> tuple[float, float]:
    """Return the level and the width: as stated, or else rounded from all pictures together."""
    if stated is not None:
        window = finite_array(stated, "window")
        if window.shape != (2,) or window[1] <= 0:
            raise ValueError(f"window must be a level and a positive width, not {stated}")
        return float(window[0]), float(window[1])
    low, high = np.quantile(pixels[:: 1 + pixels.size // 2_000_000], [0.001, 0.999]).tolist()
    width = high - low or 1.0
    digits = 2 - int(np.floor(np.log10(width)))
    return round((low + high) / 2, digits), round(width, digits)


def _groups(study: Study, images: pd.DataFrame, greys: Greys) -> list[Group]:
    """Return the pictures of each sub-ensemble in each condition, by the number of their group."""
    assert study.imaging is not None
    levellings, groups = study.imaging.levellings, []
    for _, own in images.groupby("group"):
        condition, label = own["condition"].iloc[0], str(own["subensemble"].iloc[0])
        levelling = levellings.get((condition, label)) or levellings[condition, ""]
        name, truth = describe_group(condition, label), own["truth"].to_numpy()
        groups.append(Group(name, greys[own.index], truth, own["roi"].tolist(), levelling))
    return groups


def _require_cases(
    images: pd.DataFrame, tests: Ints, groups: list[Group], truths: tuple[int, ...]
) -> None:
    """Refuse a study whose answers could not be analysed."""
    cases = images.loc[tests[:, 0]].groupby(["group", "truth"])["joined"].nunique()
    for k, group in enumerate(groups):
        if min(cases.get((k, truth), 0) for truth in truths) < 2:
            raise ValueError(
                f"{group.name} leaves too few cases to test: training uses up cases, and a trial's "
                "images come from different ones. Add cases, lower --training or raise --trials"
            )


def _held_out(study: Study, images: pd.DataFrame) -> Floats:
    """Score each picture with an observer that was trained on no case of the picture's trial."""
    scores = np.empty(len(images))
    for name, own in images.groupby("condition"):
        with in_condition(str(name)):
            ensemble = study.ensembles[str(name)].with_cases(own["joined"].to_numpy())
            scores[own.index] = score_ensemble(ensemble).values
    return scores


def _methods(study: Study, training: int, tests: Ints, ratings: int, display: str) -> list[str]:
    """Say how the images were shown, and what the model observer was."""
    assert study.imaging is not None
    task, joined = f"rated {len(tests)} images from 1 to {ratings}", []
    if not ratings:
        task = f"made {len(tests)} forced choices among {tests.shape[1]} images of different cases"
        joined = ["Cases that met in a trial formed a set, which was analysed as one case."]
    trained = f"Readers first had {training} trials with feedback, on other cases."
    mixed = " in which the conditions were interleaved" if len(study.ensembles) > 1 else ""
    unit, previews = study.options.unit, study.imaging.previews.values()
    channels = "; ".join(dict.fromkeys(each.channel_set.describe(unit) for each in previews))
    return [
        f"Readers {task}, each in a random order of their own{mixed}.",
        *joined,
        *([trained] if training else []),
        f"A web browser showed the images without interpolation, at {display}, with a cue to the "
        "signal's place and shape.",
        describe_observer(study).replace("The observer", "The model observer"),
        f"It used {channels}, on the same images before the window was applied, and no trial's "
        "own cases had a part in its training.",
    ]
