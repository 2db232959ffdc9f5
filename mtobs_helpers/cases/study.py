"""A study's images, arranged for the checks on their independence."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..validation import Floats, Ints, Mask
from .coordinates import standardised, whitened
from .groups import group_means, members, numbered
from .repeats import is_coarse
from .sorting import in_the_order_of, is_sorted, is_sorted_by_a_score, sorted_together

#: A site is a fixed one if it has this share of its cell, and at least so many images.
_SITE_SHARE, _FEWEST_AT_SITE = 0.25, 4
#: Whether images tie is judged by so many values of their sketches, which even small ones fill.
_FIRST_COSINES = 8


@dataclass(frozen=True, eq=False)
class View:
    """The features, or the sketches, of some images, in units of their noise."""

    #: Less the mean of the image's class and site.
    residuals: Floats
    #: Less the mean of all, so that the classes still differ.
    centred: Floats


@dataclass(frozen=True, eq=False)
class Part:
    """The distinct images of one sub-ensemble in one condition."""

    rows: Ints
    views: list[View]
    #: Those views in which the distances between images mean something.
    searchable: list[View]
    #: Positions in `rows` of each class's images at each site, in the order of their slices.
    tracks: list[Ints]

    def only(self, kept: Mask) -> "Part":
        """Return the part with some of its rows left out of the tracks."""
        return replace(self, tracks=[track[kept[track]] for track in self.tracks])

    def series(self, view: View, track: Ints, cases: Ints) -> Floats:
        """Return the mean residual of each case along one of the tracks."""
        return group_means(view.residuals[track], numbered(cases[self.rows[track]]))


@dataclass(frozen=True, eq=False)
class Study:
    """The arguments of `settle_cases`, and what the checks derive from them."""

    images: pd.DataFrame
    features: Floats
    sketches: Floats | None
    trained: bool

    def __len__(self) -> int:
        return len(self.images)

    @cached_property
    def truth(self) -> Ints:
        """Each row's class."""
        return self.images["truth"].to_numpy(np.int64)

    @cached_property
    def condition(self) -> Ints:
        """Each row's condition, numbered."""
        return numbered(self.images["condition"])

    @cached_property
    def stratum(self) -> Ints:
        """Each row's pair of condition and sub-ensemble, numbered."""
        return numbered(self.condition, self.images["subensemble"])

    @cached_property
    def cell(self) -> Ints:
        """Each row's condition, sub-ensemble and class, numbered."""
        return numbered(self.stratum, self.truth)

    @cached_property
    def stated(self) -> Ints | None:
        """Each row's stated case, numbered, if the table has a case column."""
        return numbered(self.images["case"]) if (self.images["case"] != "").all() else None

    @cached_property
    def track(self) -> Ints:
        """Each row's cell, divided by site where many images are measured at the same sites.

        What all images of a track have in common, such as a phantom's structure, is no
        dependence. A site that only a few images share may be one patient's lesion, and that is.
        """
        site = numbered(self.stratum, self.images["y"], self.images["x"])
        track = numbered(self.cell, site)
        size = np.bincount(track)[track]
        image = numbered(self.cell, self.images["source"], self.images["slice"])
        one_of_several_sites = np.bincount(image)[image] > 1
        in_both_classes = np.bincount(site)[site] > size
        common = size >= np.bincount(self.cell)[self.cell] * _SITE_SHARE
        usual = common | (in_both_classes & (size >= 2 * _FEWEST_AT_SITE))
        fixed = (size >= _FEWEST_AT_SITE) & (one_of_several_sites | usual)
        return numbered(self.cell, np.where(fixed, site, -1))

    @cached_property
    def order(self) -> Ints:
        """The rows in the table's order, except that a volume's slices are in theirs."""
        volume = numbered(self.images["source"])
        if self.images["slice"].isna().all():
            return np.arange(len(self))
        return np.lexsort((self.images["slice"], volume))

    @cached_property
    def sorted_cells(self) -> Mask:
        """Whether each cell is sorted by a feature, its own or that of the same cases elsewhere.

        The order of its rows then says nothing.
        """
        if self.sketches is not None:
            return np.zeros(self.cell.max() + 1, bool)
        cells = members(self.cell)
        by_own = np.array([is_sorted(self.features[rows]) for rows in cells])
        if self.stated is None:
            return by_own
        return by_own | self._sorted_elsewhere(cells, 2 * self.stated + self.truth)

    def _sorted_elsewhere(self, cells: list[Ints], case_and_class: Ints) -> Mask:
        """Whether each cell follows a condition sorted in both classes, or a sum of conditions."""
        cases = [case_and_class[rows] for rows in cells]
        leaders = [
            case_and_class[rows]
            for rows in members(self.stratum)
            if is_sorted(*(self.features[rows[self.truth[rows] == t]] for t in (0, 1)))
        ]
        if not self.trained:
            leaders += sorted_together(cases, [self.features[rows] for rows in cells])
        return in_the_order_of(leaders, cases)

    @cached_property
    def unpaired_cells(self) -> Mask:
        """Whether each cell is sorted by a feature or a score, so that its places pair nothing."""
        if self.sketches is not None:
            return self.sorted_cells
        by_score = [is_sorted_by_a_score(self.features[rows]) for rows in members(self.cell)]
        return self.sorted_cells | by_score

    def parts(self, distinct: Mask) -> list[Part]:
        """Prepare each sub-ensemble of each condition, from the rows that are not copies."""
        rows = self.order[distinct[self.order]]
        return [self._part(rows[at]) for at in members(self.stratum[rows])]

    def _part(self, rows: Ints) -> Part:
        """Return some rows, with the views of them that the checks can use."""
        track = numbered(self.track[rows])
        views = [View(*whitened(self.features[rows], track))]
        # With nearly as many features as images, whitening makes all distances alike.
        roomy = views[0].residuals.shape[1] <= len(rows) / 2
        usable = [self.trained and roomy and not is_coarse(self.features[rows])]
        if self.sketches is not None:
            views.append(View(*standardised(self.sketches[rows], track)))
            usable.append(not is_coarse(self.sketches[rows, :_FIRST_COSINES]))
        return Part(
            rows=rows,
            views=[view for view in views if view.residuals.size],
            searchable=[view for view, ok in zip(views, usable) if ok and view.residuals.size],
            tracks=members(track),
        )

    def name(self, row: int) -> str:
        """Name an image as its user would find it."""
        number, image = self.images["row"].iloc[row], self.images["image"].iloc[row]
        is_stack = self.images.loc[self.images["row"] == number, "image"].any()
        return f"image {image + 1} of row {number}" if is_stack else f"row {number}"

    def where(self, rows: Ints) -> str:
        """Name the span of the table that some images come from."""
        numbers = self.images["row"].to_numpy()[rows]
        first, last = numbers.min(), numbers.max()
        return f"row {first}" if first == last else f"rows {first} to {last}"
