"""The ROC and LROC areas of the scanning observer, with intervals that include its training."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..design import require_cases_per_cell
from ..labels import natural_order
from ..metrics.empirical import AUC
from ..metrics.lroc import LROC
from ..metrics.metric import Metric
from ..observers.search.heldout import held_out_marks
from ..observers.search.task import Search
from ..progress import showing
from ..scores import Scores
from ..validation import FEWEST_CASES, Floats, Ints, Mask, Seed, finite_array, require_type
from .areas import Areas
from .comparison import StrategyComparison
from .localization import LrocComparison
from .placements import sampling_errors
from .resampling import Resamples, draw_resamples

#: Within a resample the cases are held out in this many groups.
_RESAMPLED_FOLDS = 5
#: A mark at exactly the radius counts, however the distance was rounded.
_RADIUS_TOLERANCE = 1 + 1e-9


@dataclass(frozen=True, eq=False)
class _Retrained:
    """The scores and the marks' distances in one draw of resamples, shape (resamples, images)."""

    drawn: Resamples
    values: Floats
    distances: Floats
    several_places: bool

    def areas(self, design: Scores, radius: float | None) -> Floats:
        """The averaged, the pooled and each sub-ensemble's area, shape (areas, resamples)."""
        values = self.values
        if radius is not None:
            counts = _within(self.distances, radius) | (design.truth == 0)
            values = np.where(counts, values, -np.inf)
        areas = Areas(design).of(values, self.drawn.copies()).T
        return np.vstack([design.shares @ areas[1:], areas])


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
        return self._compare(self.scores, AUC, None)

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
        marked = _marked(self.scores, self.scores.values, self.distances, radius)
        return LrocComparison(**vars(self._compare(marked, LROC, radius)))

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

    def _compare(self, scores: Scores, metric: Metric, radius: float | None) -> StrategyComparison:
        """Estimate the areas, in which a lesion counts only within `radius`, if that is given."""
        measures = []
        resampled = zip(*(each.areas(scores, radius) for each in self._retrained))
        for fixed, areas in zip(sampling_errors(scores, metric, trained=True), resampled):
            draws = {
                each.drawn.identity: each.drawn.errors(
                    fixed, own, discontinuous=each.several_places
                )
                for each, own in zip(self._retrained, areas)
            }
            error = replace(fixed, draws=draws)
            measures.append((error.estimate(metric), error))
        labels, resamples = scores.subensemble_labels.tolist(), len(self._retrained[0].drawn)
        return StrategyComparison.of(labels, [measures[1], *measures], resamples, metric)


@showing(None)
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
    """Do `compare_search` on this search's part of the result of `draw_resamples`."""
    require_cases_per_cell(search, FEWEST_CASES, "a search")
    _require_reachable_lesions(search, mark_radius)
    rank = np.argsort(natural_order(search.case_labels))
    found = held_out_marks(search, rank, np.ones((1, len(rank))))
    distances = search.distances(found.places[0])
    retrained, several = [], max(map(len, search.places)) > 1
    for drawn in draws:
        again = held_out_marks(search, rank, drawn.copies(), _RESAMPLED_FOLDS)
        retrained.append(_Retrained(drawn, again.values, search.distances(again.places), several))
    scores = _marked(search, found.values[0], distances, mark_radius)
    return SearchResult(scores, found.places[0], distances, mark_radius, retrained)


def _within(distances: Floats, radius: float) -> Mask:
    """Say which marks are near enough to count."""
    if finite_array(radius, "the radius within which a mark counts", 0) < 0:
        raise ValueError(f"the radius within which a mark counts cannot be {radius}")
    return distances <= radius * _RADIUS_TOLERANCE


def _marked(design: Search | Scores, values: Floats, distances: Floats, radius: float) -> Scores:
    """Return the scores, with whether each mark counts."""
    labels = design.truth, design.subensemble, design.case
    localized = _within(distances, radius)
    return Scores(values, *labels, shares=design.stated_shares, localized=localized)


def _require_reachable_lesions(search: Search, mark_radius: float) -> None:
    """Refuse a lesion that no mark could be near enough to."""
    gaps = np.where(search.truth == 1, search.distances(search.nearest_places()), 0)
    if not _within(gaps, mark_radius).all():
        raise ValueError(
            f"the lesion of image {gaps.argmax()} is {gaps.max():.3g} from the nearest place, so "
            f"no mark could count within {mark_radius:g}; check it, or raise the mark_radius"
        )
