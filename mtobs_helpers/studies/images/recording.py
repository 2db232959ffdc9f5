"""Keep the features and the mean images at one kind of site: the lesions, or the sham sites."""

from collections import defaultdict
from functools import cache

import numpy as np
import pandas as pd

from ...imaging.channel_sets import ChannelSet
from ...imaging.features import Measurer
from ...imaging.regions import Region
from ...io import limits
from ...progress import tracked
from ...validation import Floats, Ints
from .levelling import Levelling
from .places import Group
from .rois import Roi
from .site_means import Fields, SiteMeans
from .uses import Slab, Use


class FeatureList:
    """Measures patches, and keeps their features in the order in which they came."""

    def __init__(self) -> None:
        self.measurer = Measurer()
        self._groups: list[Group] = []
        self._kinds: dict[Group, dict[Region, ChannelSet]] = defaultdict(dict)

    def add(self, group: Group, roi: Roi, patch: Floats) -> None:
        """Hand a patch to the measurer, whole or slice by slice."""
        layers = np.split(patch, len(patch)) if roi.slice_by_slice and len(patch) > 1 else [patch]
        if len(layers) * len(roi.channels) > limits.CHANNELS:
            raise ValueError(
                f"{len(layers)} slices of {len(roi.channels)} channels are more than the limit of "
                f"{limits.CHANNELS} features; use fewer, or --slice-model volumetric"
            )
        for layer in layers:
            self.measurer.add(roi.channels, roi.layer, layer)
        self._groups.append(group)
        self._kinds[group].setdefault(roi.centred_layer, roi.channels)

    def flat_responses(self) -> dict[Group, Floats]:
        """Return what each sub-ensemble's median channels give for an image of ones."""
        responses, flat_response = {}, cache(self.measurer.flat_response)
        for group, kinds in self._kinds.items():
            regions = sorted(
                kinds, key=lambda region: (region.size or 0, region.step, region.shape)
            )
            usual = regions[len(regions) // 2]
            responses[group] = flat_response(kinds[usual], usual)
        return responses

    def values(self, flat_responses: dict[Group, Floats]) -> Floats:
        """Return the features, from channels with these responses to a flat image."""
        responses = self.measurer.responses()
        number, groups = pd.factorize(pd.Series(self._groups))
        targets = np.array([flat_responses[group] for group in groups])
        number = number.repeat(len(responses.raw) // len(number))
        features = responses.with_flat_response(targets[number])
        features -= _zeros(groups, targets, number, responses.level)
        return features.reshape(len(self._groups), -1)


def _zeros(groups: pd.Index, targets: Floats, number: Ints, level: Floats) -> Floats:
    """Return the constants that take the grey scale's zero out of the gaps between sub-ensembles.

    Channels of different widths answer that zero differently. Only the single template notices.
    """
    condition, _ = pd.factorize(pd.Series([name for name, _ in groups]))
    usual = pd.DataFrame(targets).groupby(condition).transform("median").to_numpy()
    mean_level = pd.Series(level).groupby(condition[number]).transform("mean").to_numpy()
    return mean_level[:, None] * (targets - usual)[number]


class Recorder:
    """Keeps the features of each use of an image, and the means at each sub-ensemble's site."""

    def __init__(self, fields: Fields, *, sees_all: bool) -> None:
        self.features = FeatureList()
        self.sites: dict[Group, SiteMeans] = {}
        self._fields, self._sees_all = fields, sees_all
        self._uses: list[Use] = []

    def open_site(self, group: Group, roi: Roi, size: float | None) -> None:
        """Start a sub-ensemble's means, for a lesion of this diameter in pixels."""
        self.sites[group] = SiteMeans(self._fields, group, roi, size, sees_all=self._sees_all)

    def add(self, use: Use, slab: Slab, roi: Roi) -> Floats:
        """Measure one use of an image, and return the patch that was cut out."""
        patch, plane = roi.cut(slab.values), slab.values[len(slab.values) // 2]
        self.features.add(use.place.group, roi, patch)
        self.sites[use.place.group].add(use.truth, plane, roi.centre, slab.number)
        self._uses.append(use)
        return patch

    def corrections(
        self, levellings: dict[Group, Levelling], flat_responses: dict[Group, Floats]
    ) -> Floats:
        """Return what levelling adds to each use's features; NaN where a site has no levelling."""
        by_group = {
            group: self._correction(levelling, flat_responses[group])
            for group, levelling in tracked(levellings.items(), "Levelling", "site")
        }
        unknown = np.nan * next(iter(by_group.values()))
        absent = np.array([1 - use.truth for use in self._uses])[:, None]
        return absent * [by_group.get(use.place.group, unknown) for use in self._uses]

    def _correction(self, levelling: Levelling, flat_response: Floats) -> Floats:
        """Return the features of a site's offsets, which are the same in every slice."""
        roi, offsets = levelling.site.roi, levelling.offsets
        features = offsets.at_lesion * flat_response
        if (offsets.image != offsets.at_lesion).any():
            plane = levelling.image(roi.target.shape[1:], roi.centre)
            layer = roi.cut(np.broadcast_to(plane, (roi.layer.shape[0], *plane.shape)))
            (responses,) = self.features.measurer.measure([(roi.channels, roi.layer)], [layer])
            features = responses.with_flat_response(flat_response)[0]
        return np.tile(features, roi.region.shape[0] // roi.layer.shape[0])
