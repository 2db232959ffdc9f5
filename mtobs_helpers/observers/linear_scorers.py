"""The linear discriminant's fast path: every case held out, for little more than one training."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..ensemble import Ensemble
from ..validation import Floats
from .interface import HeldOut
from .internal_noise import HeldOutNoise
from .low_rank import LowRankSet
from .training_sets import SharingSet, TrainingSet, training_sets


@dataclass(frozen=True, eq=False)
class LinearScorer:
    """Scores an ensemble's training sets."""

    sets: Sequence[TrainingSet | LowRankSet | SharingSet]

    def score(self, copies: Floats) -> HeldOut:
        """Return the scores of all sets in the ensemble's row order."""
        scores = np.empty(sum(len(each.folds.rows) for each in self.sets))
        for each in self.sets:
            scores[each.folds.rows] = each.score(copies)
        return HeldOut(scores)


@dataclass(frozen=True, eq=False)
class NoisyLinearScorer:
    """Scores an ensemble's training sets for an observer with internal noise."""

    sets: Sequence[TrainingSet | SharingSet]
    noise: HeldOutNoise
    #: The noise that a template expects lies this far from its own sub-ensemble's to the average.
    sharing: float

    def score(self, copies: Floats) -> HeldOut:
        """Return the scores before the noise is added, and the SD that it has in each."""
        own, average = self.noise.variances(copies)
        scores, sds = np.empty(len(own)), np.empty(len(own))
        for each in self.sets:
            rows, first = each.folds.rows, each.folds.rows[each.folds.starts[:-1]]
            actual = own[rows]
            expected = (1 - self.sharing) * own[first] + self.sharing * average[first]
            if each.matrix is not None:  # it only rescales the channels
                actual, expected = actual @ each.matrix**2, expected @ each.matrix**2
            scores[rows], templates = each.solve(copies, expected)
            squares = np.repeat(templates**2, each.folds.sizes, axis=0)
            sds[rows] = np.sqrt(np.einsum("ij,ij->i", squares, actual))
        return HeldOut(scores, sds)


def hotelling_scores(ensemble: Ensemble, *, single: bool, prewhiten: bool) -> Floats:
    """Return held-out scores without the discriminant's constant."""
    scores = np.empty(len(ensemble))
    for each in training_sets(ensemble, single=single, prewhiten=prewhiten):
        _, templates = each.solve(np.ones(len(ensemble.case_labels)))
        features = ensemble.features[each.folds.rows]
        if each.matrix is not None:
            features = features @ each.matrix
        templates = templates.repeat(each.folds.sizes, axis=0)
        scores[each.folds.rows] = np.einsum("ij,ij->i", templates, features)
    return scores
