"""The ROC and LROC areas of the scanning observer, with intervals that include its training."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from ..design import CLASS_NAMES
from ..labels import reading_order
from ..metrics.estimate import Estimate, auc_estimate
from ..metrics.lroc import lroc_estimate
from ..observers.search.heldout import held_out_marks
from ..observers.search.task import Search
from ..scores import Scores
from ..validation import FEWEST_CASES, Floats, Ints, Mask, Seed, finite_array, require_type
from .comparison import StrategyComparison
from .fixed import score_aucs
from .localization import LrocComparison, lroc_scores
from .placements import influences
from .resampling import STEP, Resamples, draw_resamples
from .sampling_error import Errors, Spread

#: Within a resample the cases are held out in this many groups.
_RESAMPLED_FOLDS = 5
#: A mark at exactly the radius counts, however the distance was rounded.
_SLACK = 1 + 1e-9


class _JumpyErrors(Errors):
    """The errors of areas that jump when a mark moves to another place.

    Chance jumps add as much variance to a mirrored pair's half difference as to its mean, and the
    testing part has counted the luck of the marks already. The means also hold real variance from
    the training, so half of theirs is taken off; benchmarks/search.py checks the outcome.

    With no signal a resample learns quite another template, whose marks have little to do with the
    study's own, and the resamples then lose most of the testing part. That part is known exactly,
    so it is a floor.
    """

    def __sub__(self, other: Errors) -> Errors:
        return _JumpyErrors(**vars(super().__sub__(other)))

    def se(self, testing_variance: float) -> float:
        variance = Errors(self.testing, self.training, 0 * self.mirrored).se(testing_variance) ** 2
        variance -= min(self.mirrored.var(), variance) / 2
        return float(np.sqrt(max(variance, testing_variance)))


@dataclass(frozen=True, eq=False)
class _Retrained:
    """The scores and the marks' distances in one draw of resamples, shape (resamples, images)."""

    drawn: Resamples
    values: Floats
    distances: Floats
    several_places: bool

    def areas(self, design: Scores, radius: float | None) -> Floats:
        """The averaged, the pooled and each sub-ensemble's area, shape (areas, pairs, 2)."""
        from .areas import grouped_aucs  # numba loads on first use

        values = self.values
        if radius is not None:
            counts = _within(self.distances, radius) | (design.truth == 0)
            values = np.where(counts, values, -np.inf)
        areas = grouped_aucs(values, design, _copies(self.drawn)).T
        return np.vstack([design.shares @ areas[1:], areas]).reshape(len(areas) + 1, -1, 2)


@dataclass(frozen=True, eq=False, repr=False)
class SearchResult:
    """What the scanning observer marked, and how well it did. `compare_search` makes it.

    Attributes
    ----------
    scores : Scores
        Each image's highest held-out score, and whether its mark is within `mark_radius`.
    marks : ndarray of int, shape (images,)
        The number of the place that has that score.
    distances : ndarray of shape (images,)
        From that place to the lesion. It is infinite in an absent image.
    mark_radius : float
        The distance within which a mark counts.
    """

    scores: Scores
    marks: Ints
    distances: Floats
    mark_radius: float
    _retrained: list[_Retrained] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"ROC area  {self.auc.pooled}\nLROC area {self.lroc.pooled}"

    @cached_property
    def auc(self) -> StrategyComparison:
        """The ROC areas, for which it does not matter where the mark is."""
        measures = self._measures(self.scores, None, auc_estimate)
        return StrategyComparison.of(self._labels, measures, self._resamples)

    @cached_property
    def lroc(self) -> LrocComparison:
        """The LROC areas, for marks within `mark_radius`."""
        return self.lroc_within(self.mark_radius)

    def lroc_within(self, radius: float) -> LrocComparison:
        """Judge the same marks by another radius.

        Parameters
        ----------
        radius : float
            The distance from the lesion within which a mark counts.

        Returns
        -------
        LrocComparison
            The LROC areas with their 95% intervals.
        """
        ranked = lroc_scores(_marked(self.scores, self.scores.values, self.distances, radius))
        measures = self._measures(ranked, radius, lroc_estimate)
        return LrocComparison.of(self._labels, measures, self._resamples)

    def localized_within(self, radius: float) -> float:
        """Return the weighted share of the lesions that have the mark within some distance.

        Parameters
        ----------
        radius : float
            The distance.

        Returns
        -------
        float
            The height at which that radius's LROC curve ends.
        """
        return min(float(self.scores.weights @ _within(self.distances, radius)), 1.0)

    @property
    def _labels(self) -> list[object]:
        return self.scores.subensemble_labels.tolist()

    @property
    def _resamples(self) -> int:
        return len(self._retrained[0].values)

    def _measures(
        self,
        ranked: Scores,
        radius: float | None,
        interval: Callable[[float, float, tuple[float, float], float], Estimate],
    ) -> list[tuple[Estimate, Spread]]:
        """The three strategies' areas, of which "single" is "pooled", and the sub-ensembles'."""
        labels, measures = pd.Index(ranked.case_labels), []
        resampled = [each.areas(ranked, radius) for each in self._retrained]
        for k, (value, influence) in enumerate(zip(score_aucs(ranked), influences(ranked))):
            draws = {}
            for retrained, areas in zip(self._retrained, resampled):
                scaled = influence.inflation * areas[k] / STEP
                testing = retrained.drawn.signs[:, influence.cases] @ influence.values
                training = (scaled[:, 0] - scaled[:, 1]) / 2 - testing
                kind = _JumpyErrors if retrained.several_places else Errors
                draws[retrained.drawn.identity] = kind(testing, training, scaled.mean(axis=1))
            spread = Spread(labels[influence.cases], influence.values, influence.dof, draws)
            measures.append((interval(value, spread.se, influence.sizes, spread.dof), spread))
        return [measures[1], *measures]


def compare_search(
    search: Search, *, mark_radius: float = 0.0, resamples: int = 200, rng: Seed = 0
) -> SearchResult:
    """Let an observer search each image, and estimate its ROC and LROC areas.

    The observer scores every place with the linear discriminant, and reports the best place and
    its score. It has one template for all places of a sub-ensemble, and a constant for each place.
    Both are learnt without the case that is scored. The intervals come from resampling the cases,
    training again and searching again, and are for an observer trained on this many cases.

    Parameters
    ----------
    search : Search
        The images. Each class of each sub-ensemble needs four cases.
    mark_radius : float, default 0
        A mark counts within this distance of the lesion, in the units of the places' positions.
    resamples : int, default 200
        How many times to train again, at least 20.
    rng : int or numpy.random.Generator, default 0
        Draws the resamples. Results with the same cases, `resamples` and seed can be subtracted.

    Returns
    -------
    SearchResult
        The marks, their scores, and the areas with 95% intervals.

    References
    ----------
    Swensson (1996), Unified measurement of observer performance in detecting and localizing
    target objects on images, Med. Phys. 23, 1709-1725.

    Examples
    --------
    A lesion with d' = 2 lies at one of eight independent places.

    >>> import numpy as np
    >>> import mtobs_helpers as mt
    >>> rng = np.random.default_rng(0)
    >>> truth, lesions = np.arange(2000) % 2, rng.integers(8, size=2000)
    >>> features = rng.normal(size=(2000, 8, 1))
    >>> features[np.arange(2000), lesions, 0] += 2 * truth
    >>> result = mt.compare_search(mt.Search(features, truth, lesions))
    >>> result.lroc.pooled.covers(mt.independent_places(2, 8).lroc)
    True
    """
    require_type(search, Search, "search")
    (draws,) = draw_resamples([search.case_labels], resamples, rng)
    return search_on_resamples(search, mark_radius, draws)


def search_on_resamples(
    search: Search, mark_radius: float, draws: Sequence[Resamples]
) -> SearchResult:
    """Run the observer on the images as they are, and on resamples that have been drawn.

    Parameters
    ----------
    search, mark_radius
        As in `compare_search`.
    draws : sequence of Resamples
        This search's part of the result of `draw_resamples`.

    Returns
    -------
    SearchResult
        As in `compare_search`.
    """
    _require_cases(search)
    _require_reachable_lesions(search, mark_radius)
    rank = np.argsort(reading_order(search.case_labels))
    found = held_out_marks(search, rank, np.ones((1, len(rank))))
    distances = search.distances(found.places[0])
    retrained, several = [], max(map(len, search.places)) > 1
    for drawn in draws:
        again = held_out_marks(search, rank, _copies(drawn), _RESAMPLED_FOLDS)
        retrained.append(_Retrained(drawn, again.values, search.distances(again.places), several))
    scores = _marked(search, found.values[0], distances, mark_radius)
    return SearchResult(scores, found.places[0], distances, mark_radius, retrained)


def _copies(drawn: Resamples) -> Floats:
    """How many times each case counts in each resample. Mirrored ones follow each other."""
    signs = np.stack([drawn.signs, -drawn.signs], axis=1)
    return 1 + STEP * signs.reshape(-1, drawn.signs.shape[1])


def _within(distances: Floats, radius: float) -> Mask:
    if finite_array(radius, "the radius within which a mark counts", 0) < 0:
        raise ValueError(f"the radius within which a mark counts cannot be {radius}")
    return distances <= radius * _SLACK


def _marked(design: Search | Scores, values: Floats, distances: Floats, radius: float) -> Scores:
    labels = design.truth, design.subensemble, design.case
    localized = _within(distances, radius)
    return Scores(values, *labels, shares=design.stated_shares, localized=localized)


def _require_cases(search: Search) -> None:
    cases = search.cases_per_cell.ravel()
    cell = int(cases.argmin())
    if cases[cell] < FEWEST_CASES:
        raise ValueError(
            f"sub-ensemble '{search.subensemble_labels[cell // 2]}' has signal-"
            f"{CLASS_NAMES[cell % 2]} images from {cases[cell]} case(s), and a search needs at "
            f"least {FEWEST_CASES}. Add cases or merge sub-ensembles"
        )


def _require_reachable_lesions(search: Search, mark_radius: float) -> None:
    gaps = np.where(search.truth == 1, search.distances(search.nearest_places()), 0)
    if not _within(gaps, mark_radius).all():
        raise ValueError(
            f"the lesion of image {gaps.argmax()} is {gaps.max():.3g} from the nearest place, so "
            f"no mark could count within {mark_radius:g}; check it, or raise the mark_radius"
        )
