"""Where to look in an image for a control: near the lesion, but where neither class has one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from math import cos, hypot, pi, sin

from ...imaging.regions import Region, outer_radius
from .rois import Roi

#: The distances that are tried in turn, in units of the lesion's reach.
_DISTANCES = (3, 2)
#: With no stated size, room is left for a lesion of at most this many pixels.
_LARGEST_GUESS = 24
_DIRECTIONS = [(sin(k * pi / 4), cos(k * pi / 4)) for k in range(8)]


def room_for(region: Region) -> float:
    """Return the diameter of the lesion that a sham site keeps clear of, and stands in for."""
    return region.size or min(region.widest_lesion / 2, _LARGEST_GUESS * region.step[1])


@lru_cache(maxsize=4096)
def sham_roi(roi: Roi) -> Roi | None:
    """Move a roi off its lesion, which is then masked out. Return None if there is no room."""
    region = roi.region
    reach = outer_radius(room_for(region), region.step[1])
    for rows, columns in _moves(roi, reach):
        down, across = rows * region.step[1], columns * region.step[2]
        others = [(y - down, x - across, radius) for y, x, radius in region.hidden]
        clear = all(hypot(y, x) >= radius + reach for y, x, radius in others)
        if clear and _fits(roi, rows, columns):
            lesion = -down, -across, hypot(down, across) / 2
            masked = replace(roi, region=replace(region, hidden=(*others, lesion)))
            return _moved(masked, rows, columns)
    return None


def sees_a_lesion(sham: Roi, lesions: Sequence[Roi]) -> bool:
    """Say whether one of an image's lesions lies near a sham site, and is not masked out."""
    region = sham.region
    (_, down, across), (_, rows, columns) = region.step, region.shape
    near = hypot(rows * down, columns * across) / 2 if sham.window else region.hidden[-1][2]
    for lesion in lesions:
        y = (lesion.centre[0] - sham.centre[0]) * down
        x = (lesion.centre[1] - sham.centre[1]) * across
        is_near = hypot(y, x) < near + room_for(lesion.region) / 2
        if is_near and all(hypot(y - a, x - b) > down for a, b, _ in region.hidden):
            return True
    return False


def _moves(roi: Roi, reach: float) -> Iterator[tuple[int, int]]:
    """Yield moves by whole pixels: the longest first, and of those the nearest to the middle."""
    (y, x), (_, down, across) = roi.centre, roi.region.step
    middle = [(length - 1) / 2 for length in roi.target.shape[1:]]
    for distance in _DISTANCES:
        length = distance * reach
        moves = [(round(length * a / down), round(length * b / across)) for a, b in _DIRECTIONS]
        yield from sorted(moves, key=lambda k: hypot(y + k[0] - middle[0], x + k[1] - middle[1]))


def _fits(roi: Roi, *move: int) -> bool:
    """Say whether the moved crop, or without one a lesion there, is in the image."""
    for axis, (by, length) in enumerate(zip(move, roi.target.shape[1:])):
        radius = room_for(roi.region) / 2 / roi.region.step[axis + 1]
        first, last = roi.centre[axis] - radius + 0.5, roi.centre[axis] + radius + 0.5
        if roi.window:
            first, last = roi.window[axis].start, roi.window[axis].stop
        if first + by < 0 or last + by > length:
            return False
    return True


def _moved(roi: Roi, rows: int, columns: int) -> Roi:
    roi = replace(roi, centre=(roi.centre[0] + rows, roi.centre[1] + columns))
    if roi.window is None:
        region = replace(roi.region, centre=(roi.region.centre[0], *roi.centre))
        return replace(roi, region=region)
    down, across = (slice(s.start + by, s.stop + by) for s, by in zip(roi.window, (rows, columns)))
    return replace(roi, window=(down, across))
