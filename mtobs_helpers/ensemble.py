"""The labelled feature vectors that every observer works on."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .design import Design
from .validation import Floats, finite_array


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Ensemble(Design):
    """Feature vectors with their truth, sub-ensemble and case. It is validated once, read-only.

    The parameters are kept in attributes of the same names. `Design` has the others.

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
    shares : mapping, optional
        A positive weight for each sub-ensemble's label. By default its number of images.
    observer : classifier, optional
        The observer that the features were made for, which is then used unless another is asked
        for. By default that is the linear discriminant.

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
    observer: Any

    def __init__(
        self,
        features: ArrayLike,
        truth: ArrayLike,
        subensemble: ArrayLike | None = None,
        case: ArrayLike | None = None,
        *,
        shares: Mapping[Any, float] | None = None,
        observer: Any = None,
    ) -> None:
        self._store(features=finite_array(features, "features", 2))
        if self.features.size == 0:
            raise ValueError(f"features is empty: its shape is {self.features.shape}")
        self._store_design(len(self.features), truth, subensemble, case, shares)
        object.__setattr__(self, "observer", observer)

    def __repr__(self) -> str:
        return (
            f"Ensemble(images={len(self)}, channels={self.features.shape[1]}, "
            f"subensembles={len(self.subensemble_labels)}, cases={len(self.case_labels)})"
        )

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
        return self._changed(
            features=self.features[rows],
            truth=self.truth[rows],
            subensemble=self.subensemble[rows],
            case=self.case[rows],
        )

    def split(self) -> dict[Any, "Ensemble"]:
        """Separate the sub-ensembles.

        Returns
        -------
        dict
            An `Ensemble` for each label, in the order of `subensemble_labels`.
        """
        labels = self.subensemble_labels.tolist()
        return {label: self.select(rows) for label, rows in zip(labels, self.members)}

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
        return self._changed(features=features)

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
        return self._changed(subensemble=subensemble, shares=None)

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
        return self._changed(case=case)

    def with_shares(self, shares: Mapping[Any, float]) -> "Ensemble":
        """Give the sub-ensembles other weights than their numbers of images.

        Parameters
        ----------
        shares : mapping
            A positive weight for each sub-ensemble's label. They are divided by their sum.

        Returns
        -------
        Ensemble
            A copy with those weights.
        """
        return self._changed(shares=shares)

    def with_observer(self, observer: Any) -> "Ensemble":
        """Have the same images read by another observer.

        Parameters
        ----------
        observer : classifier or None
            The one to use unless another is asked for. None is the linear discriminant.

        Returns
        -------
        Ensemble
            A copy with that observer.
        """
        return self._changed(observer=observer)

    def _changed(self, **changes: Any) -> "Ensemble":
        """Return a copy with some arguments replaced, and validate it anew."""
        kept = {
            "features": self.features,
            "truth": self.truth,
            "subensemble": self.subensemble,
            "case": self.case,
            "shares": self.stated_shares,
            "observer": self.observer,
        }
        changed = Ensemble(**(kept | changes))
        if "case" not in changes:
            object.__setattr__(changed, "has_stated_cases", self.has_stated_cases)
        return changed
