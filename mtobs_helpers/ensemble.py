"""The labelled feature vectors that every observer works on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .validation import Floats, Ints, class_labels, finite_array

CLASS_NAMES = ("absent", "present")


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Ensemble:
    """Feature vectors with their truth, sub-ensemble and case. It is validated once, read-only.

    The four parameters are kept, as arrays, in attributes of the same names.

    Parameters
    ----------
    features : array_like of shape (images, channels)
        One feature vector for each image, such as the result of `apply_channels`.
    truth : array_like of shape (images,)
        0 where the signal is absent and 1 where it is present.
    subensemble : array_like of shape (images,), optional
        A label per image. Each sub-ensemble needs both classes. By default all images form one
        sub-ensemble, called "all".
    case : array_like of shape (images,), optional
        A label per image. Images of one case, such as twins on one background, are held out and
        resampled together. By default the i-th row of each (sub-ensemble, class) cell is case i.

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

    Examples
    --------
    >>> import mtobs_helpers as mt
    >>> features = [[0.1], [1.2], [-0.3], [0.8], [5.0], [6.1]]
    >>> truth = [0, 1, 0, 1, 0, 1]
    >>> organ = ["lung", "lung", "lung", "lung", "liver", "liver"]
    >>> ensemble = mt.Ensemble(features, truth, organ, case=[1, 1, 2, 2, 3, 3])
    >>> ensemble
    Ensemble(images=6, channels=1, subensembles=2, cases=3)
    >>> ensemble.split()["lung"].truth
    array([0, 1, 0, 1])
    """

    features: Floats
    truth: Ints
    subensemble: np.ndarray
    case: np.ndarray
    subensemble_labels: np.ndarray
    subensemble_index: Ints
    case_labels: np.ndarray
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
        if subensemble is None:
            subensemble = np.full(n, "all")
        self._store_labels("subensemble", subensemble)
        if (self.counts == 0).any():
            position, missing_class = np.argwhere(self.counts == 0)[0]
            raise ValueError(
                f"sub-ensemble '{self.subensemble_labels[position]}' has no signal-"
                f"{CLASS_NAMES[missing_class]} image; each sub-ensemble needs both classes"
            )
        if case is None:
            case = pd.Series(self.cell).groupby(self.cell).cumcount()
        self._store_labels("case", case)

    def _store(self, **arrays: np.ndarray) -> None:
        for name, array in arrays.items():
            array.flags.writeable = False
            object.__setattr__(self, name, array)

    def _store_labels(self, name: str, values: ArrayLike) -> None:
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
        return len(self.features)

    def __repr__(self) -> str:
        return (
            f"Ensemble(images={len(self)}, channels={self.features.shape[1]}, "
            f"subensembles={len(self.subensemble_labels)}, cases={len(self.case_labels)})"
        )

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
        """Each sub-ensemble's share of all images, and its weight in both classes."""
        return self.counts.sum(axis=1) / len(self)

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

    def select(self, rows: np.ndarray | list[int] | slice) -> "Ensemble":
        """Keep some of the images.

        Parameters
        ----------
        rows : array_like or slice
            A mask of shape (images,), or the indices of the rows to keep.

        Returns
        -------
        Ensemble
            Those rows, with their truth, sub-ensemble and case.
        """
        return Ensemble(
            self.features[rows], self.truth[rows], self.subensemble[rows], self.case[rows]
        )

    def split(self) -> dict[Any, "Ensemble"]:
        """Separate the sub-ensembles.

        Returns
        -------
        dict
            An `Ensemble` for each label, in the order of `subensemble_labels`.
        """
        return {
            label: self.select(self.subensemble_index == j)
            for j, label in enumerate(self.subensemble_labels.tolist())
        }

    def with_features(self, features: ArrayLike) -> "Ensemble":
        """Describe the same images by other features.

        Parameters
        ----------
        features : array_like of shape (images, channels)
            The new features. The number of channels may differ.

        Returns
        -------
        Ensemble
            A copy with those features.
        """
        return Ensemble(features, self.truth, self.subensemble, self.case)

    def with_subensembles(self, subensemble: ArrayLike | None) -> "Ensemble":
        """Partition the same images in another way, or not at all. The cases stay.

        Parameters
        ----------
        subensemble : array_like of shape (images,) or None
            The new labels. None makes one sub-ensemble of all images.

        Returns
        -------
        Ensemble
            A copy with that partition.
        """
        return Ensemble(self.features, self.truth, subensemble, self.case)

    def with_cases(self, case: ArrayLike) -> "Ensemble":
        """Hold the same images out in other groups.

        Parameters
        ----------
        case : array_like of shape (images,)
            The new case labels.

        Returns
        -------
        Ensemble
            A copy with those cases.
        """
        return Ensemble(self.features, self.truth, self.subensemble, case)
