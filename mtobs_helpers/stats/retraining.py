"""Train and score an observer again for every resample of the cases."""

from collections.abc import Sequence

import numpy as np

from ..compiling import LANES, expect
from ..ensemble import Ensemble
from ..labels import natural_order
from ..metrics.noisy import noisy_auc
from ..observers.heldout import make_scorer
from ..observers.interface import HeldOut, Observer
from ..progress import tracked
from ..scores import Scores
from ..validation import Floats
from .areas import Areas
from .resampling import Resamples

#: Resamples are scored in batches of about this many scores, which stay in the processor's cache.
_BATCH = 850_000
#: The least that NumPy's loops take for one image in one resample, in seconds.
_NUMPY_SECONDS = 3e-7


def expect_retraining(images: int, draws: Sequence[Resamples]) -> None:
    """Have the loops compiled from the start, if so many images are sure to need that."""
    expect(_NUMPY_SECONDS * images * sum(map(len, draws)))


class Retrainer:
    """An observer with a template for each sub-ensemble, or with a single one, ready to train.

    The cases are held out in `folds` groups, or by default one at a time.
    """

    def __init__(
        self, ensemble: Ensemble, observer: Observer, *, single: bool, folds: int | None
    ) -> None:
        self.ensemble, self._single = ensemble, single
        # The folds belong to the estimate, which neither a seed nor the labels' spelling may move.
        self._order = natural_order(ensemble.case_labels)
        if (np.diff(self._order) < 0).any():
            ensemble = ensemble.with_cases(np.argsort(self._order)[ensemble.case_index])
        self._scorer = make_scorer(ensemble, observer, single=single, folds=folds, rng=0)

    def scores(self) -> Scores:
        """Return the held-out scores of the study as it is."""
        held_out = self._scorer.score(np.ones(len(self._order)))
        return Scores.of(self.ensemble, held_out.values, noise=held_out.noise)

    def resampled(self, drawn: Resamples) -> Floats:
        """Return the averaged, pooled and each sub-ensemble's AUC, shape (AUCs, resamples).

        A single template has only the pooled one.
        """
        areas = Areas(self.ensemble, parts=not self._single)
        size = LANES * max(_BATCH // LANES // len(self.ensemble), 1)
        starts = tracked(range(0, len(drawn), size), "Retraining", "batch")
        aucs = np.vstack([self._aucs(areas, drawn.copies(slice(k, k + size))) for k in starts]).T
        return aucs if self._single else np.vstack([self.ensemble.shares @ aucs[1:], aucs])

    def _aucs(self, areas: Areas, copies: Floats) -> Floats:
        """Return the AUCs of a batch of resamples, shape (resamples, AUCs)."""
        scores = self._scorer.score_resamples(copies.take(self._order, axis=1))
        if scores.noise is None:
            return areas.of(scores.values, copies)
        return np.array([self._noisy_aucs(scores.resample(r), row) for r, row in enumerate(copies)])

    def _noisy_aucs(self, scores: HeldOut, copies: Floats) -> list[float]:
        """Return the AUCs of one resample, averaged over the internal noise."""
        assert scores.noise is not None
        values, noise, truth = scores.values, scores.noise, self.ensemble.truth
        weights = self.ensemble.weights_for(copies)
        if self._single:
            return [noisy_auc(values, noise, truth, weights)]
        parts = [
            noisy_auc(values[rows], noise[rows], truth[rows], weights[rows])
            for rows in self.ensemble.members
        ]
        pooled = parts[0] if len(parts) == 1 else noisy_auc(values, noise, truth, weights)
        return [pooled, *parts]
