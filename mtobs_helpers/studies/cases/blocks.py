"""Cut runs of similar images into blocks that can serve as cases, with gaps between them."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...inference.dependence.groups import joined, members, numbered
from ...inference.dependence.levels import alarms
from ...inference.dependence.runs import Bundle, fading, largest, tests_for_runs
from ...inference.resampling import FEWEST_CASES
from ...validation import Floats, Ints, Mask
from .study import Part, Study

#: The covariance of a block with its two neighbours may be this share of its variance.
_LEAK = 0.04
#: Blocks are shortened, at the cost of more images in gaps, until there are so many.
WANTED_BLOCKS = 8
#: More blocks than this would lose more in their gaps than they gain.
_AMPLE_BLOCKS = 30


@dataclass(frozen=True, eq=False)
class Blocks:
    """The cases after blocking, the rows that lie in no gap, and what to tell the user."""

    cases: Ints
    keep: Mask
    notes: list[str]


def find_runs(study: Study, parts: list[Part], cases: Ints) -> dict[int, Floats]:
    """Return, for each condition with runs, the correlation at lags 1, 2, ... until it fades."""
    bundles: dict[tuple[int, int], Bundle] = defaultdict(list)
    for part in parts:
        is_sorted = [study.sorted_cells[study.cell[part.rows[track[0]]]] for track in part.tracks]
        for k, view in enumerate(part.views):
            series = [each for each, skip in zip(part.series(view, cases), is_sorted) if not skip]
            if series:
                bundles[int(study.condition[part.rows[0]]), k].append(series)
    tests = [(key, *test) for key, bundle in bundles.items() for test in tests_for_runs(bundle)]
    profiles, measured = defaultdict(list), set()
    for (key, _, bundle, stride), fired in zip(tests, alarms([test[1] for test in tests])):
        # The first test to fire pools the most images, so its correlations are the surest.
        if fired and (key, stride) not in measured:
            measured.add((key, stride))
            profiles[key[0]].append(fading(bundle, stride))
    return {condition: largest(each) for condition, each in profiles.items()}


def gap_for(correlations: Floats, period: int) -> int | None:
    """Return the least gap that makes blocks independent, if one starts every `period` images."""
    lags = np.arange(1, len(correlations) + 1)
    for gap in range(period):
        length = period - gap
        variance = length + 2 * np.maximum(length - lags, 0) @ correlations
        pairs_across = np.maximum(length - np.abs(lags - period), 0)
        if 2 * pairs_across @ correlations <= _LEAK * variance:
            return gap
    return None


def _places(tracks: list[Ints], count: int) -> Ints:
    """Give each case a place along the scan. A track is laid beside those it shares cases with."""
    place = np.zeros(count, np.int64)
    placed = np.zeros(count, bool)
    for track in sorted(tracks, key=len, reverse=True):
        ranks, known = np.arange(len(track)), placed[track]
        offset = int(np.median((place[track] - ranks)[known])) if known.any() else 0
        place[track[~known]] = ranks[~known] + offset
        placed[track] = True
    return place - place.min()


def _cut(tracks: list[Ints], count: int, correlations: Floats) -> tuple[Ints, Mask, int] | None:
    """Return each case's block, whether it is kept, and the gap; or None if too few blocks fit."""
    place = _places(tracks, count)
    span, shortest = place.max() + 1, min(map(len, tracks))
    reach = len(correlations)
    comfortable = max(4 * reach + 2, span // _AMPLE_BLOCKS)
    period = min(comfortable, max(span // WANTED_BLOCKS, 2 * reach), shortest // FEWEST_CASES)
    gap = gap_for(correlations, period)
    # A scan only a few times as long as a long reach shows less than all of it.
    if gap is None or period < max(2, 2 * reach - 5):
        return None
    # The last block needs no gap after it.
    block = place * ((span + gap) // period) // (span + gap)
    kept = np.ones(count, bool)
    for track in tracks:
        for lag in range(1, gap + 1):
            kept[track[:-lag][block[track[:-lag]] != block[track[lag:]]]] = False
    if min(len(np.unique(block[track[kept[track]]])) for track in tracks) < FEWEST_CASES:
        return None
    return block, kept, gap


def form_blocks(study: Study, parts: list[Part], cases: Ints, runs: dict[int, Floats]) -> Blocks:
    """Merge consecutive cases into blocks, in the conditions with runs and those paired to them."""
    family = joined(study.condition, cases)
    merged, keep, notes = cases.copy(), np.ones(len(study), bool), []
    for rows in members(family):
        profiles = [runs[k] for k in np.unique(study.condition[rows]) if k in runs]
        if not profiles:
            continue
        correlations = largest(profiles)
        own = np.zeros(len(study), np.int64)
        own[rows] = numbered(cases[rows])
        tracks = [
            pd.unique(own[part.rows[track]])
            for part in parts
            if family[part.rows[0]] == family[rows[0]]
            for track in part.tracks
        ]
        found = (
            f"in {study.where(rows)}, neighbouring images are correlated by "
            f"{correlations.max():.2f}, like adjacent slices of a scan or images of one patient"
        )
        cut = _cut(tracks, own.max() + 1, correlations)
        if cut is None:
            raise ValueError(
                f"{found}. The likeness reaches over about {len(correlations)} images, which "
                f"leaves fewer than {FEWEST_CASES} independent blocks; add scans or patients, and "
                "name each in a column 'case'. If the rows are only sorted into kinds of image, "
                "name those in a column 'subensemble'"
            )
        block, kept, gap = cut
        merged[rows] = -1 - block[own[rows]] - len(study) * family[rows]
        keep[rows] = kept[own[rows]]
        note = f"I{found[1:]}, so {block.max() + 1} blocks of consecutive images are the cases."
        if gap:
            note += (
                f" A gap of {gap} between blocks keeps them independent, and leaves out "
                f"{np.count_nonzero(~keep[rows])} of {len(rows)} measurements."
            )
        notes.append(note)
    return Blocks(numbered(merged), keep, notes)
