"""Let the observer mark every image without having seen its case, in bounded memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import cycle
from operator import add

import numpy as np

from ...progress import tracked
from ...validation import Floats, Ints
from .task import Search
from .training import Scanner, Sums, known_signal_scanner, sampled_places, trained_scanner

#: Images and runs are taken in batches of about this many values.
_BATCH = 4_000_000


@dataclass(frozen=True, eq=False)
class Marks:
    """Each image's highest score and the number of its place, both of shape (runs, images)."""

    values: Floats
    places: Ints


def held_out_marks(search: Search, rank: Ints, copies: Floats, folds: int | None = None) -> Marks:
    """Train without some cases and scan their images, in turn, once for each row of `copies`.

    Case c counts copies[run, c] times in the training. Cases are dealt into halves and folds in the
    order of their `rank`, and are held out one at a time or in an odd number of `folds`. Each class
    of each sub-ensemble needs four cases.
    """
    values = np.empty((len(copies), len(search)))
    marks = np.empty(values.shape, np.int64)
    nearest = search.nearest_places()
    for label, rows in zip(search.subensemble_labels, search.members):
        part = _Subensemble(search, rows, rank, nearest)
        part.require_training_rows(label)
        size = max(_BATCH // (part.channels * part.places), 1)
        for start in tracked(range(0, len(copies), size), "Searching", "batch"):
            runs = slice(start, start + size)
            weights = copies[runs, search.case_index[rows]]
            values[runs, rows], marks[runs, rows] = part.held_out(weights, folds)
        if search.known_signal:
            values[:, rows] = _on_one_scale(values[:, rows], search.truth[rows])
    return Marks(values, marks)


def _on_one_scale(values: Floats, truth: Ints) -> Floats:
    """Measure scores from the classes' midpoint in their SD, as `KnownSignalObserver` does."""
    absent, present = values[:, truth == 0], values[:, truth == 1]
    midpoint = (absent.mean(axis=1) + present.mean(axis=1)) / 2
    sd = np.sqrt((absent.var(axis=1) + present.var(axis=1)) / 2)
    return (values - midpoint[:, None]) / np.where(sd > 0, sd, 1)[:, None]


class _Subensemble:
    """Trains on and scans the images of one sub-ensemble, which are numbered from 0."""

    def __init__(self, search: Search, rows: Ints, rank: Ints, nearest: Ints) -> None:
        self.search, self.rows = search, rows
        self.present = search.truth[rows] == 1
        self.case_order = _dealing_order(rank[search.case_index[rows]], self.present)
        self.site = np.zeros(len(rows), np.int64)
        self.sites, self.site[self.present] = np.unique(
            nearest[rows[self.present]], return_inverse=True
        )
        _, self.channels, self.places = search.maps.read(rows[:1]).shape

        # Each image's share of the small sums is found once, and not in every run.
        self.at_lesion = np.zeros((len(rows), self.channels))
        self.squares = np.empty((len(rows), self.channels, self.channels))
        for images, maps in self._batches(np.arange(len(rows)), self.channels):
            sampled = maps[..., sampled_places(self.places)].astype(float)
            self.squares[images] = sampled @ sampled.mT
            self.at_lesion[images] = maps[np.arange(len(images)), :, nearest[rows[images]]]
        lesions = self.at_lesion[self.present]
        self.squares[self.present] = lesions[:, :, None] * lesions[:, None]

    def require_training_rows(self, label: object) -> None:
        """Refuse images that are too few for a covariance once a case is held out."""
        absent, present = (
            chosen.sum() - np.bincount(self.case_order, chosen)
            for chosen in (~self.present, self.present)
        )
        if (self.places * (absent - 1) + present - 1).min() < self.channels:
            raise ValueError(
                f"sub-ensemble '{label}' has too few images to train {self.channels} channels; "
                "add cases or use fewer channels"
            )

    def held_out(self, weights: Floats, folds: int | None) -> tuple[Floats, Ints]:
        """Return the scores and marks when the images have weights of shape (runs, images)."""
        values, marks = np.empty(weights.shape), np.empty(weights.shape, np.int64)
        fold = self.case_order if folds is None else self.case_order % folds
        order = np.argsort(fold, kind="stable")
        everything = self._sums(order, weights)
        groups = np.split(order, np.flatnonzero(np.diff(fold[order])) + 1)
        without = self._with_both_classes(groups)
        for held, left_out in zip(tracked(groups, "Searching", "fold"), without):
            scanner = self._train(everything - self._sums(left_out, weights))
            for images, maps in self._batches(held, max(len(weights), self.channels)):
                values[:, images], marks[:, images] = scanner.best(maps)
        return values, marks

    def _with_both_classes(self, groups: list[Ints]) -> Iterator[Ints]:
        """Yield each held-out group, with another group's images of any class that it lacks.

        Fewer training images make the constants noisier, and the highest of several scores grows
        with that noise. Both classes must therefore be scored with equally many.
        """
        by_class = [[each[self.present[each] == t] for each in groups] for t in (0, 1)]
        spare = [cycle([images for images in each if len(images)]) for each in by_class]
        for group, *own in zip(groups, *by_class):
            lacking = [next(spare[t]) for t in (0, 1) if not len(own[t]) and self.places > 1]
            yield np.concatenate([group, *lacking])

    def _train(self, sums: Sums) -> Scanner:
        """Return the scanning observer that these training sums give."""
        if self.search.known_signal:
            return known_signal_scanner(sums)
        return trained_scanner(sums, self.sites)

    def _batches(self, images: Ints, layers: int) -> Iterator[tuple[Ints, Floats]]:
        """Yield a few images at a time with their features, for work on so many maps of each."""
        size = max(_BATCH // (layers * self.places), 1)
        for start in range(0, len(images), size):
            batch = images[start : start + size]
            yield batch, self.search.maps.read(self.rows[batch])

    def _sums(self, images: Ints, weights: Floats) -> Sums:
        """Add up what training needs from some images, for each set of weights."""
        runs, absent, present = len(weights), *(images[self.present[images] == t] for t in (0, 1))

        def by_half(chosen: Ints) -> Floats:
            return weights[:, chosen] * (self.case_order[chosen] % 2 == np.arange(2)[:, None, None])

        parts = (
            by_half(batch).reshape(2 * runs, -1).astype(maps.dtype) @ maps.reshape(len(batch), -1)
            for batch, maps in self._batches(absent, self.channels)
        )
        shape = 2, runs, self.channels, self.places
        background = reduce(add, parts).reshape(shape) if len(absent) else np.zeros(shape, "f4")
        at_sites = np.zeros((len(self.sites), 2, runs, 1 + self.channels))
        for site in np.unique(self.site[present]):
            here = present[self.site[present] == site]
            one_and_features = np.column_stack([np.ones(len(here)), self.at_lesion[here]])
            at_sites[site] = by_half(here) @ one_and_features
        at_sites = np.moveaxis(at_sites, 0, -1)
        return Sums(
            absent_count=by_half(absent).sum(axis=2),
            absent=background,
            present_count=at_sites[:, :, 0],
            present=at_sites[:, :, 1:],
            squares=np.tensordot(weights[:, images], self.squares[images], 1),
        )


def _dealing_order(rank: Ints, present: np.ndarray) -> Ints:
    """Number each image's case so that dealing them out in turn divides both classes evenly."""
    _, case = np.unique(rank, return_inverse=True)
    has_absent, has_present = np.bincount(case, ~present) > 0, np.bincount(case, present) > 0
    kind = has_present.astype(int) - has_absent
    return np.argsort(np.argsort(kind, kind="stable"))[case]
