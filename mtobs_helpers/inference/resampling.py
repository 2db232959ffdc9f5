"""Resample whole cases, by reweighting them, to see how much a trained observer's AUC varies.

This is a multiplier bootstrap. Resamples come in mirrored pairs: in the first a random half of
the cases counts 1 + STEP times and the rest 1 - STEP times, and in the second the reverse. No case
is ever lost, so every resample can be trained on, and it keeps the design.

Drawing cases with replacement would count the training noise about three times over, and its
intervals are far too wide for weak signals. Half the difference within a pair cancels most of
that excess.
"""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..design import Design
from ..validation import Floats, Seed, whole_number

STEP = 0.8
#: Reweighting fewer cases than this shows too little of their spread.
FEWEST_CASES = 4


@dataclass(frozen=True, eq=False)
class Resamples:
    """The weights that an ensemble's cases get in each resample."""

    #: The cases' labels.
    cases: np.ndarray
    #: Whether a case goes up or down in the first resample of a pair, shape (pairs, cases).
    signs: NDArray[np.int8]
    #: Tells this draw from any other. Results can be paired only if they have the same.
    identity: str

    def of(self, statistic: Callable[[Floats], ArrayLike]) -> Floats:
        """Return a statistic of the cases' weights in every resample, shape (pairs, 2, ...)."""
        steps = (STEP, -STEP)
        return np.array([[statistic(1 + step * row) for step in steps] for row in self.signs])


def draw_resamples(ensembles: Sequence[Design], resamples: int, rng: Seed) -> list[Resamples]:
    """Draw once for several ensembles. A case that they share gets one weight, which pairs them."""
    pairs = whole_number(resamples, "resamples", 20) // 2
    numbers, labels = pd.factorize(np.concatenate([e.case_labels for e in ensembles]), sort=True)
    signs = 2 * np.random.default_rng(rng).integers(2, size=(pairs, len(labels)), dtype=np.int8) - 1
    identity = hashlib.sha256(repr(labels.tolist()).encode() + signs.tobytes()).hexdigest()
    ends = np.cumsum([len(e.case_labels) for e in ensembles])
    return [
        Resamples(ensemble.case_labels, signs[:, cases], identity)
        for ensemble, cases in zip(ensembles, np.split(numbers, ends[:-1]))
    ]


@dataclass(frozen=True, eq=False)
class Replicates:
    """A statistic in every resample, shape (pairs, 2)."""

    values: Floats

    def __sub__(self, other: "Replicates") -> "Replicates":
        return Replicates(self.values - other.values)

    @property
    def errors(self) -> Floats:
        """Simulated sampling errors of the statistic, one for each resample."""
        return ((self.values - self.values[:, ::-1]) / (2 * STEP)).ravel()

    @property
    def se(self) -> float:
        """The standard error.

        Where the estimated signal is almost nil, both members of a pair move the same way and
        their difference hides the spread. The spread of the pairs' means is a floor for that.
        """
        return float(max(self.errors.std(), self.values.mean(axis=1).std()))
