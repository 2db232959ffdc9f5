"""The labels that images carry, whether they are described by features or by scores."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .validation import Floats, Ints, class_labels, positive_array, require_type

CLASS_NAMES = ("absent", "present")


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Design:
    """Each image's truth, sub-ensemble and case: what `Ensemble` and `Scores` have in common.

    Attributes
    ----------
    subensemble_labels : ndarray of shape (subensembles,)
        The distinct sub-ensemble labels, sorted.
    subensemble_index : ndarray of int, shape (images,)
        Each row's position in `subensemble_labels`.
    case_labels : ndarray of shape (cases,)
        The distinct case labels, sorted.
    case_index : ndarray of int, shape (images,)
        Each row's position in `case_labels`.
    has_stated_cases : bool
        Whether the cases were given, not formed by default.
    stated_shares : mapping or None
        The sub-ensembles' weights, if they were given.
    """

    truth: Ints
    subensemble: np.ndarray
    case: np.ndarray
    subensemble_labels: np.ndarray
    subensemble_index: Ints
    case_labels: np.ndarray
    case_index: Ints
    has_stated_cases: bool
    stated_shares: Mapping[Any, float] | None

    def _store_design(
        self,
        n: int,
        truth: ArrayLike,
        subensemble: ArrayLike | None,
        case: ArrayLike | None,
        shares: Mapping[Any, float] | None,
    ) -> None:
        """Validate the labels of `n` images, and fill in the default sub-ensemble and cases."""
        self._store(truth=class_labels(truth, "truth", n, (0, 1)))
        if subensemble is None:
            subensemble = np.full(n, "all")
        self._store_labels("subensemble", subensemble)
        if (self.counts == 0).any():
            position, missing_class = np.argwhere(self.counts == 0)[0]
            raise ValueError(
                f"sub-ensemble '{self.subensemble_labels[position]}' has no signal-"
                f"{CLASS_NAMES[missing_class]} image; each sub-ensemble needs both classes"
            )
        object.__setattr__(self, "has_stated_cases", case is not None)
        if case is None:
            case = pd.Series(self.cell).groupby(self.cell).cumcount()
        self._store_labels("case", case)
        self._store_shares(shares)

    def _store_shares(self, shares: Mapping[Any, float] | None) -> None:
        """Store the stated weights, if any, after checking that each sub-ensemble has one."""
        if shares is not None:
            require_type(shares, Mapping, "shares")
            labels = self.subensemble_labels.tolist()
            missing = [label for label in labels if label not in shares]
            if missing:
                raise ValueError(f"shares has no weight for the sub-ensemble {missing[0]!r}")
            weights = positive_array([shares[label] for label in labels], "shares", 1)
            shares = dict(zip(labels, weights.tolist()))
        object.__setattr__(self, "stated_shares", shares)

    def _store(self, **arrays: np.ndarray) -> None:
        """Set attributes of this frozen object to arrays, and make those read-only."""
        for name, array in arrays.items():
            array.flags.writeable = False
            object.__setattr__(self, name, array)

    def _store_labels(self, name: str, values: ArrayLike) -> None:
        """Store a label for each row, the distinct labels, and each row's index among them."""
        if np.shape(values) != (len(self),):
            raise ValueError(
                f"{name} needs one label for each of {len(self)} rows, "
                f"but has shape {np.shape(values)}"
            )
        labels = pd.Series(values).to_numpy(copy=True)
        index, distinct = pd.factorize(labels, sort=True)
        if (index < 0).any():
            raise ValueError(f"{name}[{np.argmin(index)}] is missing; every row needs a label")
        self._store(
            **{name: labels, f"{name}_labels": distinct, f"{name}_index": index.astype(np.int64)}
        )

    def __len__(self) -> int:
        return len(self.truth)

    @cached_property
    def cell(self) -> Ints:
        """Each row's cell, numbered 2 * sub-ensemble index + truth, shape (images,)."""
        return 2 * self.subensemble_index + self.truth

    @cached_property
    def counts(self) -> Ints:
        """The absent and the present images of each sub-ensemble, shape (subensembles, 2)."""
        return np.bincount(self.cell, minlength=2 * len(self.subensemble_labels)).reshape(-1, 2)

    @cached_property
    def shares(self) -> Floats:
        """Each sub-ensemble's weight in both classes: its share of all images, unless stated."""
        if self.stated_shares is None:
            return self.counts.sum(axis=1) / len(self)
        stated = np.array([self.stated_shares[each] for each in self.subensemble_labels.tolist()])
        return stated / stated.sum()

    @cached_property
    def members(self) -> list[Ints]:
        """The rows of each sub-ensemble."""
        order = np.argsort(self.subensemble_index, kind="stable")
        return np.split(order, np.cumsum(self.counts.sum(axis=1))[:-1])

    @cached_property
    def cases_per_cell(self) -> Ints:
        """The cases behind each sub-ensemble's absent and present images, shaped as `counts`."""
        distinct = pd.unique(self.case_index * self.counts.size + self.cell)
        return np.bincount(distinct % self.counts.size).reshape(-1, 2)

    @property
    def weights(self) -> Floats:
        """Row weights that sum to one in each class and give every sub-ensemble its share."""
        return self.weights_for(np.ones(len(self.case_labels)))

    def weights_for(self, copies: Floats) -> Floats:
        """Return `weights` for a resample of the cases.

        Parameters
        ----------
        copies : ndarray of shape (cases,)
            How many times each of `case_labels` counts. It need not be a whole number.

        Returns
        -------
        ndarray of shape (images,)
            Row weights that sum to one in each class and give every sub-ensemble its share.
        """
        row_copies = copies[self.case_index]
        cell_shares = np.repeat(self.shares, 2)
        cell_copies = np.bincount(self.cell, weights=row_copies)
        return row_copies * (cell_shares / cell_copies)[self.cell]

    @property
    def cases_per_class(self) -> tuple[int, int]:
        """The number of cases with an absent image, and the number with a present one."""
        absent = np.unique(self.case_index[self.truth == 0])
        present = np.unique(self.case_index[self.truth == 1])
        return len(absent), len(present)


def require_cases(
    count: int,
    least: int,
    kind: str,
    purpose: str = "an interval",
    *,
    reader: Hashable = "",
    subensemble: Hashable = None,
) -> None:
    """Raise ValueError for fewer than `least` cases of a kind, such as "signal-absent case"."""
    if count >= least:
        return
    several = f"only {count} {kind.replace('case', 'cases', 1)}"
    cases = {0: f"no {kind}", 1: f"only one {kind}"}.get(count, several)
    who = "the study" if reader == "" else f"reader {reader!r}"
    where = "" if subensemble is None else f" in sub-ensemble {subensemble!r}"
    remedy = "add cases" if subensemble is None else "add cases or merge sub-ensembles"
    raise ValueError(f"{who} has {cases}{where}, and {purpose} needs at least {least}; {remedy}")


def require_cases_per_cell(design: Design, least: int, purpose: str = "an interval") -> None:
    """Raise ValueError unless each class of each sub-ensemble has `least` cases."""
    j, truth = divmod(int(design.cases_per_cell.argmin()), 2)
    label = design.subensemble_labels.tolist()[j] if len(design.counts) > 1 else None
    count = int(design.cases_per_cell.min())
    require_cases(count, least, f"signal-{CLASS_NAMES[truth]} case", purpose, subensemble=label)
