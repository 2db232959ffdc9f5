"""Check that each signal is where the table says, on the evidence of all conditions together."""

from collections import defaultdict
from dataclasses import replace
from functools import cache

import numpy as np

from ...imaging.matched_filter import SEEN_AT_CENTRE, CentreCheck, MatchedFilter
from ...imaging.regions import Triple
from ...validation import Floats
from .levelling import Levelling
from .places import Group
from .site_means import Field


def check_centres(levellings: dict[Group, Levelling]) -> dict[Group, CentreCheck]:
    """Judge the centre of each (condition, sub-ensemble). Shifts and sizes are in pixels."""
    sites: dict[object, list[Group]] = defaultdict(list)
    for group, each in levellings.items():
        place = np.round(each.site.place, 1).tolist() if each.site.fixed else ()
        sites[group[1], each.site.field.grid, each.site.size, *place].append(group)
    checker = _Checker(levellings)
    for groups in sites.values():
        checker.note_if_seen(groups)
    return {key: found for groups in sites.values() for key, found in checker.site(groups).items()}


class _Checker:
    """Smooths each set of mean images once, however many sites lie in it."""

    def __init__(self, levellings: dict[Group, Levelling]) -> None:
        self._levellings = levellings
        self._sites = {group: each.site for group, each in levellings.items()}
        self._filters: dict[object, MatchedFilter] = {}
        self._fluctuations = cache(_summed_fluctuations)
        #: For each condition and grid, the lesions that do show at their fixed centres.
        self._seen: dict[object, set[Triple]] = defaultdict(set)

    def _together(self, groups: list[Group]) -> MatchedFilter:
        """Add up some conditions' differences, each in units of its own noise."""
        first, fields = self._sites[groups[0]], [self._sites[group].field for group in groups]
        key = first.size, *fields
        if key not in self._filters:
            total = np.sum([self._levellings[group].standardised for group in groups], axis=0)
            background = first.noisy_background
            if first.places_differ:
                background = background & first.seen
            size = first.size and first.size / first.field.block
            self._filters[key] = MatchedFilter(total, background, size, self._fluctuations(*fields))
        return self._filters[key]

    def _disc(self, group: Group) -> Triple:
        """Return the row, column and radius of the disc around a group's lesion."""
        return self._sites[group].disc(self._levellings[group].excluded)

    def note_if_seen(self, groups: list[Group]) -> None:
        """Remember a site that shows a lesion, which then cannot be another site's."""
        first = self._sites[groups[0]]
        if first.fixed and self._together(groups).strength_at(first.place) >= SEEN_AT_CENTRE:
            for condition, _ in groups:
                self._seen[condition, first.field.grid].add(self._disc(groups[0]))

    def site(self, groups: list[Group]) -> dict[Group, CentreCheck]:
        """Give all conditions one verdict, unless one alone shows more than all together."""
        together = self._check(groups)
        found = dict.fromkeys(groups, together)
        for group in groups if len(groups) > 1 and together.shift is None else ():
            own = self._check([group])
            if own.verdict == "found" and together.verdict == "too faint":
                found[group] = own  # A lesion can be bright in one condition and dark in another.
            elif own.shift is not None:
                peak = np.add(self._sites[group].place, own.shift).tolist()
                alone, in_all = (self._together(k).strength_at(peak) for k in ([group], groups))
                found[group] = own if alone > in_all else together
        block = self._sites[groups[0]].field.block
        return {group: _in_pixels(each, block) for group, each in found.items()}

    def _check(self, groups: list[Group]) -> CentreCheck:
        """Judge one stated centre on the evidence of some groups together."""
        first = self._sites[groups[0]]
        y, x, own = self._disc(groups[0])
        seen = self._seen[groups[0][0], first.field.grid] if first.fixed else set()
        apart = [(a, b, radius) for a, b, radius in seen if np.hypot(a - y, b - x) > radius + own]
        return self._together(groups).check_centre((y, x), list({*first.masked, *apart}))


def _summed_fluctuations(first: Field, *others: Field) -> Floats:
    """Add up some fields' fluctuations. Those with more images than the rest have some to spare."""
    summed = first.means.standard_fluctuations
    for more in (field.means.standard_fluctuations for field in others):
        summed = summed[: len(more)] + more[: len(summed)]
    return summed


def _in_pixels(found: CentreCheck, block: int) -> CentreCheck:
    """Convert a check's shift and size from blocks to pixels."""
    shift = found.shift and (found.shift[0] * block, found.shift[1] * block)
    return replace(found, shift=shift, size=found.size and found.size * block)
