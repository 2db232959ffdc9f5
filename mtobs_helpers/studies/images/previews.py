"""What a report shows of each signal: the mean images around it, and the channels."""

from dataclasses import dataclass

import numpy as np
import scipy

from ...ensemble import Ensemble
from ...imaging.channel_sets import ChannelSet
from ...imaging.matched_filter import smoothing_for
from ...imaging.regions import Region, overlap
from ...observers.templates import fit_template
from ...validation import Floats
from .levelling import Levelling
from .site_means import PREVIEW_SHAPE, Centre, Field, corner_around

#: The side of the pictures that show what lies around a signal.
PREVIEW_SIDE = PREVIEW_SHAPE[0]


@dataclass(frozen=True, eq=False)
class Preview:
    """One sub-ensemble's signal. Its centre, size and channels are those of the first image."""

    #: The means of the whole images. Sub-ensembles on the same images share them.
    field: Field
    #: Whether the signal is at one place.
    fixed: bool
    centre: Centre
    #: The signal's diameter in pixels, if it is known.
    size: float | None
    #: Where the channels were laid, which is one slice if they go on each in turn.
    region: Region
    channel_set: ChannelSet
    #: The mean absent and present surroundings; NaN beyond the images' edges.
    means: Floats
    #: The present images' grey level less the absent ones', around the signal.
    offset: float

    @classmethod
    def of(cls, levelling: Levelling) -> "Preview":
        """Return the preview of a site that has been levelled."""
        site, roi = levelling.site, levelling.site.roi
        return cls(
            site.field,
            site.fixed,
            roi.centre,
            site.size,
            roi.layer,
            roi.channels,
            site.surroundings(),
            levelling.offsets.at_lesion,
        )

    @property
    def difference(self) -> Floats:
        """The mean present surroundings minus the mean absent ones, levelled and smoothed."""
        gaps = self.means[1] - self.means[0] - self.offset
        smooth = scipy.ndimage.gaussian_filter(np.nan_to_num(gaps), smoothing_for(self.size))
        return np.where(np.isnan(gaps), np.nan, smooth)

    @property
    def channels(self) -> Floats:
        """The channels in the middle slice, on the pixels of the surroundings."""
        region = self.region
        source, inside = overlap(region.shape[1:], PREVIEW_SHAPE, corner_around(region.centre[1:]))
        rows = range(source[0].start, source[0].stop)
        values = self.channel_set.over(region, rows) * region.visible(rows)
        channels = np.zeros((len(values), *PREVIEW_SHAPE))
        channels[:, *inside] = values[:, region.shape[0] // 2, :, source[1]]
        return channels

    def template(self, part: Ensemble, prewhiten: bool) -> Floats:
        """Return the linear template of the signal's sub-ensemble, on the same pixels."""
        weights, channels = _linear_template(part) if prewhiten else np.ones(1), self.channels
        by_slice = weights.reshape(-1, len(channels))
        return np.tensordot(by_slice[len(by_slice) // 2], channels, 1)


def _linear_template(part: Ensemble) -> Floats:
    """Return the Hotelling weights or, with too few images for them, the mean difference."""
    if len(part) >= part.features.shape[1] + 2:
        return fit_template(part).weights
    absent, present = (part.features[part.truth == truth].mean(axis=0) for truth in (0, 1))
    return present - absent
