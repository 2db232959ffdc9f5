"""Is each signal where the table says? The evidence of all conditions is taken together."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from ...imaging.matched_filter import SEEN_AT_CENTRE, CentreCheck, MatchedFilter
from ...imaging.regions import Triple
from .places import Group
from .previews import Preview


def check_centres(previews: dict[Group, Preview]) -> dict[Group, CentreCheck]:
    """Judge the centre of each (condition, sub-ensemble). Shifts and sizes are in pixels."""
    sites: dict[object, list[Group]] = defaultdict(list)
    for group, each in previews.items():
        place = np.round(each.place, 1).tolist() if each.fixed else ()
        sites[group[1], each.field.grid, each.size, *place].append(group)
    judge = _Judge(previews)
    for groups in sites.values():
        judge.note_if_seen(groups)
    return {
        group: found for groups in sites.values() for group, found in judge.site(groups).items()
    }


class _Judge:
    """Smooths each set of mean images once, however many sites lie in it."""

    def __init__(self, previews: dict[Group, Preview]) -> None:
        self._previews = previews
        self._evidence: dict[object, MatchedFilter] = {}
        #: For each condition and grid, the lesions that do show at their fixed centres.
        self._seen: dict[object, set[Triple]] = defaultdict(set)

    def _together(self, groups: list[Group]) -> MatchedFilter:
        """Add up some conditions' differences, each in units of its own noise."""
        previews = [self._previews[group] for group in groups]
        first = previews[0]
        key = first.size, *(each.field for each in previews)
        if key not in self._evidence:
            total = sum(each.standardised for each in previews)
            background = first.noisy_background
            if first.places_differ:
                background = background & first.seen
            size = first.size and first.size / first.field.block
            # Conditions with more images than the others have fluctuations to spare.
            chance = first.fluctuations
            for more in (each.fluctuations for each in previews[1:]):
                chance = chance[: len(more)] + more[: len(chance)]
            self._evidence[key] = MatchedFilter(np.asarray(total), background, size, chance)
        return self._evidence[key]

    def note_if_seen(self, groups: list[Group]) -> None:
        """Remember a site that shows a lesion, which then cannot be another site's."""
        first = self._previews[groups[0]]
        if first.fixed and self._together(groups).strength_at(first.place) >= SEEN_AT_CENTRE:
            for condition, _ in groups:
                self._seen[condition, first.field.grid].add(first.disc(first.extent))

    def site(self, groups: list[Group]) -> dict[Group, CentreCheck]:
        """Give all conditions one verdict, unless one alone shows more than all together."""
        together = self._check(groups)
        found = dict.fromkeys(groups, together)
        for group in groups if len(groups) > 1 and together.shift is None else ():
            own = self._check([group])
            if own.verdict == "found" and together.verdict == "too faint":
                found[group] = own  # A lesion can be bright in one condition and dark in another.
            elif own.shift is not None:
                peak = np.add(self._previews[group].place, own.shift).tolist()
                alone, in_all = (self._together(k).strength_at(peak) for k in ([group], groups))
                found[group] = own if alone > in_all else together
        block = self._previews[groups[0]].field.block
        return {group: _in_pixels(each, block) for group, each in found.items()}

    def _check(self, groups: list[Group]) -> CentreCheck:
        first = self._previews[groups[0]]
        (y, x, reach), masked = first.disc(first.extent), first.masked
        seen = self._seen[groups[0][0], first.field.grid] if first.fixed else set()
        apart = [(a, b, radius) for a, b, radius in seen if np.hypot(a - y, b - x) > radius + reach]
        return self._together(groups).check_centre((y, x), list({*masked, *apart}))


def _in_pixels(found: CentreCheck, block: int) -> CentreCheck:
    shift = found.shift and (found.shift[0] * block, found.shift[1] * block)
    return replace(found, shift=shift, size=found.size and found.size * block)
