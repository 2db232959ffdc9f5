"""Where to look in an image for a control: near the lesion, but where neither class has one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from math import cos, hypot, pi, sin

from ...imaging.regions import Region, lesion_reach
from .framing import Frame

#: The distances that are tried in turn, in units of the lesion's reach.
_DISTANCES = (3, 2)
#: With no stated size, room is left for a lesion of at most this many pixels.
_LARGEST_GUESS = 24
_DIRECTIONS = [(sin(k * pi / 4), cos(k * pi / 4)) for k in range(8)]


def room_for(region: Region) -> float:
    """Return the diameter of the lesion that a sham site keeps clear of, and stands in for."""
    return region.size or min(region.widest_lesion / 2, _LARGEST_GUESS * region.step[1])


@lru_cache(maxsize=4096)
def sham_frame(frame: Frame) -> Frame | None:
    """Move a frame off its lesion, which is then masked out. Return None if there is no room."""
    region = frame.region
    reach = lesion_reach(room_for(region), region.step[1])
    for rows, columns in _moves(frame, reach):
        down, across = rows * region.step[1], columns * region.step[2]
        others = [(y - down, x - across, radius) for y, x, radius in region.hidden]
        clear = all(hypot(y, x) >= radius + reach for y, x, radius in others)
        if clear and _fits(frame, rows, columns):
            lesion = -down, -across, hypot(down, across) / 2
            masked = replace(frame, region=replace(region, hidden=(*others, lesion)))
            return _moved(masked, rows, columns)
    return None


def sees_a_lesion(sham: Frame, lesions: Sequence[Frame]) -> bool:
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


def _moves(frame: Frame, reach: float) -> Iterator[tuple[int, int]]:
    """Yield moves by whole pixels: the longest first, and of those the nearest to the middle."""
    (y, x), (_, down, across) = frame.centre, frame.region.step
    middle = [(length - 1) / 2 for length in frame.target.shape[1:]]
    for distance in _DISTANCES:
        length = distance * reach
        moves = [(round(length * a / down), round(length * b / across)) for a, b in _DIRECTIONS]
        yield from sorted(moves, key=lambda k: hypot(y + k[0] - middle[0], x + k[1] - middle[1]))


def _fits(frame: Frame, *move: int) -> bool:
    """Say whether the moved crop, or without one a lesion there, is in the image."""
    for axis, (by, length) in enumerate(zip(move, frame.target.shape[1:])):
        radius = room_for(frame.region) / 2 / frame.region.step[axis + 1]
        first, last = frame.centre[axis] - radius + 0.5, frame.centre[axis] + radius + 0.5
        if frame.window:
            first, last = frame.window[axis].start, frame.window[axis].stop
        if first + by < 0 or last + by > length:
            return False
    return True


def _moved(frame: Frame, rows: int, columns: int) -> Frame:
    frame = replace(frame, centre=(frame.centre[0] + rows, frame.centre[1] + columns))
    if frame.window is None:
        region = replace(frame.region, centre=(frame.region.centre[0], *frame.centre))
        return replace(frame, region=region)
    down, across = (
        slice(s.start + by, s.stop + by) for s, by in zip(frame.window, (rows, columns))
    )
    return replace(frame, window=(down, across))
