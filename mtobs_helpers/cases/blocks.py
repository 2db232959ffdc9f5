"""Cut runs of similar images into blocks that can serve as cases, with gaps between them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from ..validation import FEWEST_CASES, Floats, Ints, Mask
from .groups import joined, members, numbered
from .levels import LAX_LEVEL, alarms
from .runs import WANTED_BLOCKS, Autocorrelation, runs_by_view
from .study import Part, Study

#: The covariance of a block with its two neighbours may be this share of its variance.
_LEAK = 0.04
#: More blocks than this gain next to nothing (Schmeiser 1982).
_AMPLE_BLOCKS = 30
_REMEDY = (
    "add scans or patients, and name each in a column 'case'. If the rows are only sorted into "
    "kinds of image, name those in a column 'subensemble'"
)


@dataclass(frozen=True, eq=False)
class Blocks:
    """The cases after blocking, the rows that lie in no gap, and what to tell the user."""

    cases: Ints
    keep: Mask
    notes: list[str]
    #: Why the blocks may still not be independent.
    doubts: list[str]


def _variance(correlations: Floats, length: int) -> float:
    """Return the variance of the sum of so many consecutive images."""
    return length + 2 * np.maximum(length - np.arange(1, len(correlations) + 1), 0) @ correlations


def gap_for(correlations: Floats, period: int) -> int | None:
    """Return the least gap that makes blocks independent, if one starts every `period` images."""
    lags = np.arange(1, len(correlations) + 1)
    for gap in range(period):
        pairs_across = np.maximum(period - gap - np.abs(lags - period), 0)
        if 2 * pairs_across @ correlations <= _LEAK * _variance(correlations, period - gap):
            return gap
    return None


def best_spacing(correlations: Floats, span: int, most: int) -> tuple[int, int] | None:
    """Return the number of blocks and the gap that promise the narrowest interval, if any fit."""
    widths = {}
    for count in range(FEWEST_CASES, min(most, span // 2) + 1):
        period = span // count
        gap = gap_for(correlations, period)
        if gap is not None:
            # The interval narrows with the images that are kept, and with its degrees of freedom.
            widths[count, gap] = special.stdtrit(count - 1, 0.975) * period / (period - gap)
    return min(widths, key=widths.__getitem__, default=None)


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


@dataclass(frozen=True, eq=False)
class _Cut:
    """Each case's block, whether it is kept, and the cases that are left out between blocks."""

    block: Ints
    kept: Mask
    gap: int

    @property
    def count(self) -> int:
        """The number of blocks."""
        return int(self.block.max()) + 1


def _cut(tracks: list[Ints], count: int, likeness: Autocorrelation, most: int) -> _Cut | None:
    """Cut the tracks of `count` cases into at most so many blocks; None if too few fit."""
    place = _places(tracks, count)
    span, shortest = place.max() + 1, min(map(len, tracks))
    spacing = best_spacing(likeness.correlations, span, most) if likeness.clear else (most, 0)
    if spacing is None:
        return None
    # The shortest track needs its share of the blocks, and the last block needs no gap after it.
    blocks, gap = max(spacing[0], -(-FEWEST_CASES * span // shortest)), spacing[1]
    block = place * blocks // (span + gap)
    kept = np.ones(count, bool)
    for track in tracks:
        for lag in range(1, gap + 1):
            kept[track[:-lag][block[track[:-lag]] != block[track[lag:]]]] = False
    if min(len(np.unique(block[track[kept[track]]])) for track in tracks) < FEWEST_CASES:
        return None
    return _Cut(block, kept, gap)


def _cut_family(
    study: Study, parts: list[Part], own: Ints, likeness: Autocorrelation
) -> tuple[_Cut | None, bool]:
    """Return the blocks of some paired conditions, and whether they seem independent.

    As in the method of batch means (Fishman 1978), the test for runs is repeated on the blocks, and
    longer ones are tried if they fail it. `own` numbers the conditions' cases from 0.
    """
    tracks = [pd.unique(own[part.rows[track]]) for part in parts for track in part.tracks]
    cut = None
    for most in (_AMPLE_BLOCKS, WANTED_BLOCKS) if likeness.clear else (WANTED_BLOCKS,):
        cut = _cut(tracks, own.max() + 1, likeness, most) or cut
        if cut and likeness.clear and cut.count >= WANTED_BLOCKS:
            kept = [part.only(cut.kept[own[part.rows]]) for part in parts]
            tests = runs_by_view(study, kept, cut.block[own]).values()
            if not alarms([runs.p_value for runs in tests], LAX_LEVEL).any():
                return cut, True
    return cut, False


def form_blocks(
    study: Study, parts: list[Part], cases: Ints, runs: dict[int, Autocorrelation]
) -> Blocks:
    """Merge consecutive cases into blocks, in the conditions with runs and those paired to them."""
    family = joined(study.condition, cases)
    merged, keep, notes, doubts = cases.copy(), np.ones(len(study), bool), [], []
    for rows in members(family):
        found = [runs[k] for k in np.unique(study.condition[rows]) if k in runs]
        if not found:
            continue
        likeness, own = Autocorrelation.strongest(found), np.zeros(len(study), np.int64)
        own[rows] = numbered(cases[rows])
        own_parts = [part for part in parts if family[part.rows[0]] == family[rows[0]]]
        cut, independent = _cut_family(study, own_parts, own, likeness)
        finding = _finding(study.where(rows), likeness)
        if cut is None and likeness.clear:
            raise ValueError(
                f"in {finding}. The likeness reaches over about {len(likeness.correlations)} "
                f"images, which leaves fewer than {FEWEST_CASES} independent blocks; {_REMEDY}"
            )
        if cut is not None:
            merged[rows] = -1 - cut.block[own[rows]] - len(study) * family[rows]
            keep[rows] = cut.kept[own[rows]]
            notes.append(_note(finding, cut, keep[rows]))
        if not independent:
            doubts.append(_doubt(study, rows, likeness))
    return Blocks(numbered(merged), keep, notes, doubts)


def _finding(where: str, likeness: Autocorrelation) -> str:
    """Say how alike neighbouring images are."""
    how = f"are correlated by {likeness.correlations.max():.2f}"
    return (
        f"{where}, neighbouring images {how if likeness.clear else 'seem weakly correlated'}, like "
        "adjacent slices of a scan or images of one patient"
    )


def _note(finding: str, cut: _Cut, keep: Mask) -> str:
    """Say how the images were cut into blocks, and what the gaps left out."""
    note = f"In {finding}, so {cut.count} blocks of consecutive images are the cases."
    if cut.gap:
        note += (
            f" A gap of {cut.gap} between blocks keeps them independent, and leaves out "
            f"{np.count_nonzero(~keep)} of {len(keep)} measurements."
        )
    return note


def _doubt(study: Study, rows: Ints, likeness: Autocorrelation) -> str:
    """Write the caution for a drift that may outlast the blocks."""
    doubt = (
        f"In {study.where(rows)}, the images seem to drift along the table, and the data cannot "
        "show how far that likeness reaches. If it outlasts the blocks, two scans differ by chance "
        "as if by a signal, and the AUC is too high. Name each independent scan or patient in a "
        "column 'case'."
    )
    if study.stated is not None:
        return f"{doubt} If it does that already and the rows are only sorted, shuffle them."
    if likeness.clear:
        return doubt
    return f"{doubt} Sound studies show such a sign at times; if yours is one, number its images."
