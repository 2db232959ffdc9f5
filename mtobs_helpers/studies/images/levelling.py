"""Level the two classes at a site, by their offset away from the lesion."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...imaging.matched_filter import MatchedFilter
from ...imaging.offsets import Offsets, measure_offsets
from ...imaging.regions import cut_out
from ...validation import Floats, Mask
from .site_means import Centre, SiteMeans

#: The diameter in pixels that is kept out of the offset, for a lesion too faint to be measured.
_SMALL = 6.0


@dataclass(frozen=True, eq=False)
class Levelling:
    """The offset between the classes at a site, all of whose images have been counted."""

    site: SiteMeans

    @cached_property
    def lesion_size(self) -> float:
        """The lesion's diameter in pixels: as stated, or else as the mean images show it."""
        site, means = self.site, self.site.field.means
        if site.size:
            return site.size
        difference = means.standardised(self._offsets(_SMALL).image)
        smoothed = MatchedFilter(
            difference, site.noisy_background, None, means.standard_fluctuations
        )
        measured = smoothed.size_at(site.place)
        return site.field.block * measured if measured else _SMALL

    @property
    def excluded(self) -> float:
        """The diameter that is kept out of the offset. Neighbours bound one that is not stated."""
        return self.site.widest_lesion if self.site.masked else self.lesion_size

    def _offsets(self, diameter: float, seen: Mask | None = None) -> Offsets:
        """Measure the offsets between the classes, away from a lesion of this diameter."""
        site, field = self.site, self.site.field
        area, background = np.pi / 4 * (diameter / field.block) ** 2, site.background(diameter)
        seen = background if seen is None else seen
        return measure_offsets(field.means, site.place, area, background, seen, field.fits)

    @cached_property
    def offsets(self) -> Offsets:
        """The offsets, measured as far as possible where the observer looks."""
        return self._offsets(self.excluded, self.site.seen)

    def image(self, shape: tuple[int, ...], centre: Centre) -> Floats:
        """Return what to add to an absent image of this shape, whose site has this centre."""
        block, (top, left) = self.site.field.block, self.site.corner(centre)
        pixels = self.offsets.image.repeat(block, axis=0).repeat(block, axis=1)
        return cut_out(pixels, shape, (-top, -left), beyond=self.offsets.at_lesion)

    @property
    def standardised(self) -> Floats:
        """The levelled difference of the means, in SDs of each pixel's noise."""
        means, seen = self.site.field.means, self.site.seen
        if self.site.places_differ or seen.all():
            return means.standardised(self.offsets.image) * seen
        return means.standardised(self._offsets(self.excluded).image)
