"""The linear discriminant's fast path: every case held out, for little more than one training."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..ensemble import Ensemble
from ..validation import Floats, Ints
from .interface import HeldOut, Scorer
from .internal_noise import HeldOutNoise
from .low_rank import LowRankSet
from .training_sets import SharingSet, TrainingSet, training_sets

#: Fewer resamples are scored together if they would take up more numbers than this.
_MOST_NUMBERS = 4_000_000


def _batches(resamples: int, footprint: int) -> list[slice]:
    """Divide the resamples, of which each takes up `footprint` numbers."""
    size = max(_MOST_NUMBERS // max(footprint, 1), 1)
    return [slice(start, start + size) for start in range(0, resamples, size)]


class _BatchScorer(Scorer):
    """A scorer whose `score_resamples` does the work, since it is faster on many at once."""

    def score(self, copies: Floats) -> HeldOut:
        return self.score_resamples(copies[None]).resample(0)


@dataclass(frozen=True, eq=False)
class LinearScorer(_BatchScorer):
    """Scores an ensemble's training sets."""

    sets: Sequence[TrainingSet | LowRankSet | SharingSet]

    def score_resamples(self, copies: Floats) -> HeldOut:
        """Return each resample's scores of all sets, in the ensemble's row order."""
        # Filling set after set and reordering once is faster than writing to scattered rows.
        scores, start = np.empty((len(copies), len(self._places))), 0
        for each in self.sets:
            own = slice(start, start + len(each.folds.rows))
            for batch in _batches(len(copies), each.footprint):
                scores[batch, own] = each.score(copies[batch].T).T
            start = own.stop
        return HeldOut(scores.take(self._places, axis=1))

    @cached_property
    def _places(self) -> Ints:
        """Where each of the ensemble's rows is, when the sets are put end to end."""
        return np.argsort(np.concatenate([each.folds.rows for each in self.sets]))


@dataclass(frozen=True, eq=False)
class NoisyLinearScorer(_BatchScorer):
    """Scores an ensemble's training sets for an observer with internal noise."""

    sets: Sequence[TrainingSet | SharingSet]
    noise: HeldOutNoise
    #: The noise that a template expects lies this far from its own sub-ensemble's to the average.
    sharing: float

    def score_resamples(self, copies: Floats) -> HeldOut:
        """Return each resample's scores before the noise is added, and the noise's SD in each."""
        scores, sds = np.empty((2, len(copies), sum(len(each.folds.rows) for each in self.sets)))
        footprint = sum(each.footprint + 3 * each.residuals.size for each in self.sets)
        for batch in _batches(len(copies), footprint):
            own, average = zip(*(self.noise.variances(each) for each in copies[batch]))
            for each in self.sets:
                rows = each.folds.rows
                scores[batch, rows], sds[batch, rows] = self._score_set(
                    each, copies[batch], own, average
                )
        return HeldOut(scores, sds)

    def _score_set(
        self,
        training: TrainingSet | SharingSet,
        copies: Floats,
        own: Sequence[Floats],
        average: Sequence[Floats],
    ) -> tuple[Floats, Floats]:
        """Return one set's scores and their SDs, given each resample's variances of the noise."""
        folds = training.folds
        firsts = folds.starts[:-1]  # all rows of a fold expect the same noise
        actual = np.array([each[folds.rows] for each in own])
        mixed = np.array([each[folds.rows[firsts]] for each in average])
        expected = (1 - self.sharing) * actual[:, firsts] + self.sharing * mixed
        if training.matrix is not None:  # it only rescales the channels
            actual, expected = actual @ training.matrix**2, expected @ training.matrix**2
        noise = np.ascontiguousarray(np.moveaxis(expected, 0, -1))
        templates = np.zeros(noise.shape)
        scores = training.score(copies.T, noise=noise, templates=templates)
        squares = np.repeat(np.moveaxis(templates**2, -1, 0), folds.sizes, axis=1)
        return scores.T, np.sqrt(np.einsum("rij,rij->ri", squares, actual))


def hotelling_scores(ensemble: Ensemble, *, single: bool, prewhiten: bool) -> Floats:
    """Return held-out scores without the discriminant's constant."""
    scores = np.empty(len(ensemble))
    for each in training_sets(ensemble, single=single, prewhiten=prewhiten):
        templates = np.zeros((len(each.folds.cases), len(each.gap), 1))
        each.score(np.ones((len(ensemble.case_labels), 1)), templates=templates)
        features = ensemble.features[each.folds.rows]
        if each.matrix is not None:
            features = features @ each.matrix
        row_templates = templates[..., 0].repeat(each.folds.sizes, axis=0)
        scores[each.folds.rows] = np.einsum("ij,ij->i", row_templates, features)
    return scores
