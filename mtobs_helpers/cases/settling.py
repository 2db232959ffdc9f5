"""Form a study's cases from what its table states and what its data show."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..validation import FEWEST_CASES, Floats, Ints, Mask
from .blocks import form_blocks
from .copies import find_copies
from .finding_runs import WANTED_BLOCKS, Likeness, find_runs
from .groups import first_rows, joined, numbered
from .labels import case_labels, cases_per_cell, form_cases, plain_cases, same_images, split_pair
from .pairing import pair_conditions
from .relatives import group_relatives, refuse_hidden_twins, refuse_relatives, suspects
from .study import Study


@dataclass(frozen=True, eq=False)
class Cases:
    """The groups of images that are held out and resampled together."""

    #: Each row's case. Conditions are paired through equal labels.
    labels: np.ndarray
    #: False for the rows that lie in a gap between blocks, and are left out.
    keep: Mask
    #: Sentences on how the cases were formed. The first gives the rule, any others the findings.
    notes: tuple[str, ...]
    #: Why the images can be looked at but not analysed, with the remedy; or nothing.
    objection: str = ""
    #: Why the cases may still not be independent.
    doubts: tuple[str, ...] = ()


class _Findings:
    """The groups of related rows that have been found so far, and the cases that follow."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.groups = np.arange(len(study))
        self.cases = plain_cases(study)
        self.notes = [_rule(study)]
        self.objection = ""

    def add(self, groups: Ints, finding: str, action: str) -> None:
        """Keep each of some groups within one case, and say so if that changes the cases."""
        study = self.study
        self.groups = joined(self.groups, groups)
        pair = split_pair(self.cases, groups)
        if pair is None:
            return
        finding += f", such as {study.name(pair[0])} and {study.name(pair[1])}"
        before = cases_per_cell(study, self.cases)
        self.cases = form_cases(study, self.groups)
        if (cases_per_cell(study, self.cases) < np.minimum(before, FEWEST_CASES)).any():
            self.objection = self.objection or (
                f"{finding}, and keeping those together leaves fewer than {FEWEST_CASES} "
                "independent cases; check the rows and any column 'case', or add images"
            )
        self.notes.append(f"{finding[0].upper()}{finding[1:]}; {action}.")


def _rule(study: Study) -> str:
    if study.stated is not None:
        return "The cases are those of the case column."
    if not study.trained:
        return "Each row is a case of its own."
    if study.unpaired_cells.any():
        return (
            "Rows that are sorted by their values are each a case of their own; of any others, the "
            "i-th images of each group form case i."
        )
    return "The i-th images of each group form case i."


def settle_cases(
    images: pd.DataFrame, features: Floats, sketches: Floats | None, *, trained: bool = True
) -> Cases:
    """Give every image a case, such that different cases are independent as far as the data show.

    Parameters
    ----------
    images : DataFrame
        A row for each use of an image in a sub-ensemble, in the table's order. Its columns are
        `row` (in the user's file), `image` (within that row, from 0), `condition`, `subensemble`,
        `truth`, `case` (empty if not stated), `source` (equal for the same image of the same
        file), and the place: `slice`, `y` and `x` (NaN where they do not apply).
    features : ndarray of shape (rows, channels)
        The features, or one column of fixed scores.
    sketches : ndarray of shape (rows, 256), or None
        The `sketch` of each measured region, if there are pixels.
    trained : bool, default True
        False for fixed scores, whose ties are natural and whose order pairs nothing.

    Returns
    -------
    Cases
        The labels, the rows to keep, and what was found. Stated cases are merged, never split.

    Raises
    ------
    ValueError
        If related images cannot be grouped, or a scan leaves too few blocks.
    """
    study = Study(images, features, sketches, trained)
    found = _Findings(study)
    together = "they are held out together"
    found.add(same_images(study), "some rows measure the same image", together)
    copies, in_both_classes = find_copies(study)
    found.add(copies, "some images are identical", together)
    if objection := in_both_classes or found.objection:
        everything = np.ones(len(study), bool)
        return Cases(case_labels(study, found.cases), everything, tuple(found.notes), objection)

    distinct = first_rows(numbered(study.cell, copies)) == np.arange(len(study))
    parts = study.parts(distinct)
    if related := suspects(parts, found.cases):
        finding = "some images are as alike as twins or images of one patient"
        found.add(group_relatives(study, related), finding, together)
    finding = "some conditions show the same objects in the same order"
    found.add(pair_conditions(study, found.cases), finding, "those conditions are paired")

    runs = find_runs(study, parts, found.cases)
    if runs and (stacks := _stacks_as_cases(found, runs)) is not None:
        finding = "the images of a stack are alike, as adjacent slices are"
        found.add(stacks, finding, "each stack is held out whole")
        runs = find_runs(study, parts, found.cases)
    blocks = form_blocks(study, parts, found.cases, runs)
    if not blocks.keep.all():
        parts = study.parts(distinct & blocks.keep)
    if related or any(each.clear for each in runs.values()):
        refuse_relatives(study, parts, blocks.cases)
    refuse_hidden_twins(study, parts, blocks.cases, suspect=bool(related) and not runs)
    notes = (*found.notes, *blocks.notes)
    labels = case_labels(study, blocks.cases)
    return Cases(labels, blocks.keep, notes, found.objection, tuple(blocks.doubts))


def _stacks_as_cases(found: _Findings, runs: dict[int, Likeness]) -> Ints | None:
    """Return the stacks as groups, if they make as many cases as blocks would. They need no gap."""
    study = found.study
    stacks = numbered(study.images["row"])
    if not study.images["image"].any():
        return None
    reach = max(len(each.correlations) for each in runs.values())
    blocks = np.clip(cases_per_cell(study, found.cases) // (2 * reach), FEWEST_CASES, WANTED_BLOCKS)
    cases = form_cases(study, joined(found.groups, stacks))
    return stacks if (cases_per_cell(study, cases) >= blocks).all() else None
