"""Run the search in every condition of a study."""

import tempfile
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd
from tqdm import tqdm

from ...ensemble import Ensemble
from ...observers.search.maps import MapsInFile
from ...observers.search.task import Search
from ...stats.resampling import Resamples, draw_resamples
from ...stats.search import search_on_resamples
from ...stats.sweep import Sweep
from ...validation import Floats, Ints
from ..images.candidates import Candidates, find_candidates
from ..images.scanning import scan_images
from ..images.searched_images import SearchedImage
from ..results import Results
from ..searches import Searched, Searches
from ..study import Reading

#: By default a mark counts within the largest lesion's radius, and at least this many pixels.
LEAST_MARK_RADIUS = 3
#: A condition with more features than this, over all its images and places, is a large one.
_LARGE = 10_000_000
_RESAMPLES, _RESAMPLES_IF_LARGE = 200, 40
#: The features go to a temporary file once they take more memory than this.
_SPOOLED_BYTES = 64_000_000


def search_results(reading: Reading, seed: int, progress: bool) -> Results:
    """Return the ROC and LROC areas of the observer who searches."""
    options = reading.options
    assert options.search is not None
    _require_slice_distance(reading)
    conditions = {name: _Condition.of(reading, name) for name in reading.ensembles}
    stated, radii = max(each.usual_radius for each in conditions.values()), _measured_radii(reading)
    usual = max([stated, *filter(None, radii)])
    mark_radius = usual if options.mark_radius is None else options.mark_radius
    for condition in conditions.values():
        condition.refuse_unreachable_lesions(mark_radius)
        condition.refuse_other_lesions()

    large = max(each.values for each in conditions.values()) > _LARGE
    cases = [each.ensemble.case_labels for each in conditions.values()]
    draws = draw_resamples(cases, _RESAMPLES_IF_LARGE if large else _RESAMPLES, seed)
    found = {}
    for (name, condition), drawn in zip(conditions.items(), draws):
        try:
            found[name] = condition.search(mark_radius, drawn, options.known_signal, progress)
        except ValueError as error:
            raise ValueError(f"condition {name!r}: {error}") from None
    return Results(
        designs=reading.designs,
        conditions=reading.conditions,
        sweep=Sweep({name: each.result.auc for name, each in found.items()}, ("condition",)),
        trained={},
        why_not_trained={},
        scored=True,
        untrained=False,
        lroc={name: each.result.lroc for name, each in found.items()},
        searches=Searches(
            found,
            options.search,
            mark_radius,
            usual,
            options.units,
            measured=options.mark_radius is None and usual > stated,
            guessed=options.mark_radius is None and None in radii,
        ),
    )


def _measured_radii(reading: Reading) -> list[float | None]:
    """Return the radius of each lesion with no stated size; None if the mean images do not show it.

    It is rounded to whole pixels. It decides which marks count, and has no part in any score.
    """
    assert reading.imaging is not None
    radii: dict[str, float | None] = {}
    for group, each in reading.previews.items():
        if each.region.size is None:
            size, known = (
                each.size or reading.imaging.centre_checks[group].size,
                radii.get(group[1]),
            )
            radii[group[1]] = (
                max(round(size / 2) * each.region.step[1], known or 0) if size else known
            )
    return list(radii.values())


def _require_slice_distance(reading: Reading) -> None:
    assert reading.imaging is not None
    looks = (look for uses in reading.looks.values() for look in uses["searched"])
    unknown = any(spacing[0] is None for spacing in reading.imaging.spacings)
    if reading.options.units == "mm" and unknown and any(k.geometry.shape[0] > 1 for k in looks):
        raise ValueError(
            "a search through a volume needs its slice distance; give --pixel-size three lengths"
        )


@dataclass(frozen=True, eq=False)
class _Condition:
    """A condition's images, with the candidate places of each of its sub-ensembles."""

    ensemble: Ensemble
    uses: pd.DataFrame
    looks: list[SearchedImage]
    candidates: list[Candidates]

    @classmethod
    def of(cls, reading: Reading, name: str) -> "_Condition":
        ensemble, uses, region = (
            reading.ensembles[name],
            reading.looks[name],
            reading.options.search,
        )
        assert region is not None
        looks, features = uses["searched"].tolist(), ensemble.features.shape[1]
        candidates = [
            find_candidates([looks[row] for row in rows], region, features)
            for rows in ensemble.members
        ]
        return cls(ensemble, uses, looks, candidates)

    @property
    def values(self) -> int:
        """The number of features over all images and places."""
        places = [len(each.positions) for each in self.candidates]
        return int(self.ensemble.counts.sum(axis=1) @ places) * self.ensemble.features.shape[1]

    @property
    def usual_radius(self) -> float:
        regions = [look.geometry.region for look in self.looks]
        pixel = max(max(region.step[1:]) for region in regions)
        return max(LEAST_MARK_RADIUS * pixel, max(region.size or 0 for region in regions) / 2)

    def _places(self, row: int) -> Candidates:
        return self.candidates[self.ensemble.subensemble_index[row]]

    def _lesions(self) -> Floats:
        return np.array(
            [
                self._places(k).position(look, look.geometry.centre)
                for k, look in enumerate(self.looks)
            ]
        )

    def refuse_unreachable_lesions(self, mark_radius: float) -> None:
        lesions = self._lesions()
        for rows, places in zip(self.ensemble.members, self.candidates):
            present = rows[self.ensemble.truth[rows] == 1]
            gaps, _ = places.tree.query(lesions[present])
            if gaps.max() > mark_radius * (1 + 1e-9):
                raise ValueError(
                    f"the lesion of row {self.uses['row'].iloc[present[gaps.argmax()]]} is "
                    f"{gaps.max():.3g} from the nearest candidate place, and a mark counts only "
                    f"within {mark_radius:g}; check its centre and the mask, or raise --mark-radius"
                )

    def refuse_other_lesions(self) -> None:
        """A mark on another lesion would be called a false one."""
        sources, in_image = self.uses["source"].tolist(), defaultdict(list)
        for row in np.flatnonzero(self.ensemble.truth).tolist():
            in_image[sources[row]].append(row)
        checked = set()
        for row, look in enumerate(self.looks):
            places, geometry = self._places(row), look.geometry
            others = {self.looks[k].geometry.centre: k for k in in_image[sources[row]]}
            if self.ensemble.truth[row] == 1:
                del others[geometry.centre]
            key = places, geometry.centre, tuple(others)
            if key in checked or len(places.positions) == 1:
                continue
            checked.add(key)
            for centre, other in others.items():
                sizes = [each.region.size or 0 for each in (geometry, self.looks[other].geometry)]
                gap, _ = places.tree.query(places.position(look, centre))
                if gap <= max(sum(sizes) / 2, max(geometry.region.step)):
                    _, y, x = look.as_counted(np.array(centre))
                    raise ValueError(
                        f"the search of row {self.uses['row'].iloc[row]} reaches another lesion of "
                        f"the same image, at ({y:g}, {x:g}), but an LROC curve allows only one in "
                        "the region; search a smaller region"
                    )

    def search(
        self, mark_radius: float, drawn: list[Resamples], known_signal: bool, progress: bool
    ) -> Searched:
        ensemble, lesions = self.ensemble, self._lesions()
        with tempfile.SpooledTemporaryFile(_SPOOLED_BYTES) as file:
            maps = MapsInFile(file)
            steps = scan_images(
                ensemble, self.uses, self.candidates, maps, trained=not known_signal
            )
            for _ in tqdm(steps, "Scanning", len(ensemble), leave=False, disable=not progress):
                pass
            positions = [each.positions for each in self.candidates]
            search = Search.of(ensemble, maps, positions, lesions, known_signal)
            result = search_on_resamples(search, mark_radius, drawn)
        return Searched(
            result=result,
            marks=self._marks(result.marks, result.distances),
            places=dict(zip(ensemble.subensemble_labels.tolist(), map(len, positions))),
            clipped=any(each.clipped for each in self.candidates),
            guessing=self._guessing(lesions, mark_radius),
        )

    def _marks(self, marks: Ints, distances: Floats) -> pd.DataFrame:
        points = [
            look.as_counted(self._places(row).point(look, mark))
            for row, (look, mark) in enumerate(zip(self.looks, marks))
        ]
        table = pd.DataFrame(points, columns=["mark_slice", "mark_row", "mark_column"])
        if all(look.geometry.shape[0] == 1 for look in self.looks):
            del table["mark_slice"]
        return table.assign(distance=np.where(self.ensemble.truth == 1, distances, np.nan))

    def _guessing(self, lesions: Floats, mark_radius: float) -> float:
        shares = []
        for rows, places in zip(self.ensemble.members, self.candidates):
            centres = lesions[rows[self.ensemble.truth[rows] == 1]]
            hits = places.tree.query_ball_point(centres, mark_radius + 1e-9, return_length=True)
            shares.append(np.mean(hits) / len(places.positions))
        return float(self.ensemble.shares @ shares)
