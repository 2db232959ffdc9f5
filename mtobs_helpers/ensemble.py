"""The labelled feature vectors that every observer works on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .validation import Floats, Ints, class_labels, finite_array

CLASS_NAMES = ("absent", "present")


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Ensemble:
    """Feature vectors with their truth, sub-ensemble and case. It is validated once, read-only.

    Parameters
    ----------
    features
        Shape (images, channels).
    truth
        0 where the signal is absent and 1 where it is present.
    subensemble
        A label per image. By default all images form one sub-ensemble.
    case
        A label per image. Images of one case, such as twins on one background, are held out and
        resampled together. By default the i-th row of each (sub-ensemble, class) cell is case i.
    """

    features: Floats
    truth: Ints
    subensemble: NDArray[Any]
    case: NDArray[Any]
    #: The distinct sub-ensemble labels, sorted.
    subensemble_labels: NDArray[Any]
    #: Each row's position in `subensemble_labels`.
    subensemble_index: Ints
    #: The distinct case labels, sorted.
    case_labels: NDArray[Any]
    #: Each row's position in `case_labels`.
    case_index: Ints

    def __init__(
        self,
        features: ArrayLike,
        truth: ArrayLike,
        subensemble: ArrayLike | None = None,
        case: ArrayLike | None = None,
    ) -> None:
        self._store(features=finite_array(features, "features", 2))
        n = len(self.features)
        if self.features.size == 0:
            raise ValueError(f"features is empty: its shape is {self.features.shape}")
        self._store(truth=class_labels(truth, "truth", n, (0, 1)))
        self._store_labels("subensemble", np.full(n, "all") if subensemble is None else subensemble)
        for position, absent_class in np.argwhere(self.counts == 0):
            raise ValueError(
                f"sub-ensemble '{self.subensemble_labels[position]}' has no signal-"
                f"{CLASS_NAMES[absent_class]} image; each sub-ensemble needs both classes"
            )
        if case is None:
            case = pd.Series(self.cell).groupby(self.cell).cumcount()
        self._store_labels("case", case)

    def _store(self, **arrays: NDArray[Any]) -> None:
        for name, array in arrays.items():
            array.flags.writeable = False
            object.__setattr__(self, name, array)

    def _store_labels(self, name: str, values: Any) -> None:
        if np.ndim(values) != 1 or len(values) != len(self):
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
        return len(self.features)

    def __repr__(self) -> str:
        return (
            f"Ensemble(images={len(self)}, channels={self.features.shape[1]}, "
            f"subensembles={len(self.subensemble_labels)}, cases={len(self.case_labels)})"
        )

    @cached_property
    def cell(self) -> Ints:
        """Each row's (sub-ensemble, class) cell, numbered 2 * sub-ensemble + truth."""
        return 2 * self.subensemble_index + self.truth

    @cached_property
    def counts(self) -> Ints:
        """Images in each cell, shape (sub-ensembles, 2)."""
        return np.bincount(self.cell, minlength=2 * len(self.subensemble_labels)).reshape(-1, 2)

    @cached_property
    def shares(self) -> Floats:
        """Each sub-ensemble's share of all images: its weight in both classes."""
        return self.counts.sum(axis=1) / len(self)

    @property
    def weights(self) -> Floats:
        """Row weights that sum to one in each class and give every sub-ensemble its share."""
        return self.weights_for(np.ones(len(self.case_labels)))

    def weights_for(self, copies: Floats) -> Floats:
        """Return `weights` for a resample in which case c counts copies[c] times."""
        weights = copies[self.case_index]
        return weights * (np.repeat(self.shares, 2) / np.bincount(self.cell, weights))[self.cell]

    @property
    def cases_per_class(self) -> tuple[int, int]:
        """The number of cases with an absent image, and the number with a present one."""
        absent, present = (len(np.unique(self.case_index[self.truth == t])) for t in (0, 1))
        return absent, present

    def select(self, rows: Any) -> "Ensemble":
        """Keep the rows picked by a mask or by indices."""
        return Ensemble(
            self.features[rows], self.truth[rows], self.subensemble[rows], self.case[rows]
        )

    def split(self) -> dict[Any, "Ensemble"]:
        """Return each sub-ensemble by its label."""
        return {
            label: self.select(self.subensemble_index == j)
            for j, label in enumerate(self.subensemble_labels.tolist())
        }

    def with_features(self, features: ArrayLike) -> "Ensemble":
        """Describe the same images by other features."""
        return Ensemble(features, self.truth, self.subensemble, self.case)

    def with_subensembles(self, subensemble: ArrayLike | None) -> "Ensemble":
        """Partition the same images in another way, or not at all. The cases stay."""
        return Ensemble(self.features, self.truth, subensemble, self.case)

    def with_cases(self, case: ArrayLike) -> "Ensemble":
        """Hold the same images out in other groups."""
        return Ensemble(self.features, self.truth, self.subensemble, case)
