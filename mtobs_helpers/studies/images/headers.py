"""Check that the orientations, pixel sizes and units of a study's images agree."""

from collections.abc import Hashable, Sequence
from typing import TypeAlias

import numpy as np

from ...imaging.image import Image
from ...imaging.orientation import Turn, orientation_code, orientation_from_code, turn_between
from ...imaging.regions import Triple
from ...io.images import INVERTED
from ...validation import Floats
from ..options import ReadOptions

#: Lengths within this fraction of each other are the same.
_TOLERANCE = 0.01

#: The distances between slices, rows and columns, in mm.
Spacing: TypeAlias = tuple[float | None, float, float]
#: `Image.orientation` in a form that can be looked up. It is empty if the file gives none.
Axes: TypeAlias = tuple[tuple[float, ...], ...]


def axes_of(image: Image) -> Axes:
    """Return an image's orientation."""
    if image.orientation is None:
        return ()
    return tuple(map(tuple, image.orientation.round(3).tolist()))


class Orientations:
    """Turns every image the same way round, and refuses centres that could be counted two ways."""

    def __init__(self, options: ReadOptions) -> None:
        self._option = options.orientation
        #: Whether the table counts in the turned images, and not in the stored ones.
        self.counted_after_turn = options.orientation not in ("", "stored")
        self._planes = [orientation_from_code(self._option)] if self.counted_after_turn else []
        self._turns: dict[Axes, Turn] = {(): Turn()}
        self._places: dict[Hashable, tuple[tuple, Axes]] = {}

    def turn(self, axes: Axes) -> Turn:
        """Return the turn that brings an image in line with the first one in its plane."""
        if axes not in self._turns:
            self._turns[axes] = self._find_turn(np.array(axes))
        return self._turns[axes]

    def _find_turn(self, axes: Floats) -> Turn:
        """Find the flips and swaps that bring an image to the study's orientation."""
        for wanted in self._planes:
            if turn := turn_between(axes, wanted):
                return turn
        if self.counted_after_turn:
            raise ValueError(
                f"it is stored as {orientation_code(axes)}, in a plane that cannot be turned to "
                f"{self._option}; give --orientation stored, and each centre as its file has it"
            )
        self._planes.append(axes)
        return Turn()

    def centre(self, axes: Axes, shape: tuple[int, ...], stated: tuple, label: str) -> tuple:
        """Return where the table's (slice, row, column) lies in the turned image."""
        if self.counted_after_turn or not axes:
            return stated
        turned = self.turn(axes).point(stated, shape)
        earlier, first = self._places.setdefault((label, stated), (turned, axes))
        if self._option or first == axes or np.allclose(turned, earlier, rtol=0, atol=0.01):
            return turned
        if turn_between(np.array(axes), np.array(first)) in (None, Turn()):
            return turned
        ours, theirs = orientation_code(np.array(axes)), orientation_code(np.array(first))
        raise ValueError(
            f"it is stored as {ours} and an earlier image as {theirs}, so the same centre is a "
            f"different place in each; give --orientation {theirs} or --orientation {ours} for the "
            "way in which the centres were counted, or --orientation stored if each is right for "
            "its own file"
        )


class PixelSizes:
    """Finds each image's pixel size, and refuses to count in pixels that differ."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._seen: dict[Spacing, None] = {}
        #: Whether any spacing was more than a program's default of 1.
        self.any_real = False

    @property
    def spacings(self) -> list[Spacing]:
        """The spacings that were met, unless all were a program's default."""
        return list(self._seen) if self.any_real else []

    def spacing(self, image: Image, stated: float, default: bool) -> Spacing | None:
        """Return the spacing in mm, from the row's own cell, the option or the header.

        `default` says that the header holds only the 1 that programs write when given nothing.
        """
        header = (None, *image.spacing)[-3:] if image.spacing else (None, None, None)
        self.any_real |= bool(image.spacing or self._options.pixel_size or stated > 0)
        option = self._options.pixel_size
        if not np.isnan(stated):
            deep = option[0] if isinstance(option, tuple) and len(option) == 3 else header[0]
            return deep, stated, stated
        if not isinstance(option, tuple):
            if header[1] is None or header[2] is None:
                return (1.0, 1.0, 1.0) if default else None
            return header[0], header[1], header[2]
        axes = 3 if len(option) == 3 and header[0] not in (None, 1) else 2
        if header[1:] not in ((None, None), (1, 1)) and not same_lengths(
            header[-axes:], option[-axes:]
        ):
            raise ValueError(
                f"its header gives pixels of {_text(header[-axes:])} mm and --pixel-size "
                f"{_text(option[-axes:])} mm; leave the option out, or overrule the header in a "
                "column 'pixel_size'"
            )
        return option[0] if len(option) == 3 else header[0], option[-2], option[-1]

    def step(self, image: Image, stated: float, default: bool, turn: Turn) -> Triple:
        """Return the length of the turned image's pixels, in the study's unit."""
        spacing = self.spacing(image, stated, default)
        if spacing is None:
            if self._options.units == "mm":
                raise ValueError(
                    "it gives no pixel size, which millimetres need; give --pixel-size"
                )
            return 1.0, 1.0, 1.0
        spacing = turn.order(spacing)
        if spacing not in self._seen:
            self._admit(spacing)
        deep, down, across = spacing
        if self._options.units == "mm":
            return deep or down, down, across
        return (deep or down) / down, 1.0, 1.0

    def _admit(self, spacing: Spacing) -> None:
        """Record a pixel size, unless it is at odds with the options or with the others."""
        options, first = self._options, next(iter(self._seen), spacing)
        self._seen[spacing] = None
        in_depth = options.slices > 1 and (
            options.known_signal or options.slice_model == "volumetric"
        )
        if options.units == "mm":
            if in_depth and spacing[0] is None:
                raise ValueError("it gives no slice distance; give --pixel-size three lengths")
            return
        skip = 0 if in_depth and spacing[0] and first[0] else 1
        if not same_lengths(spacing[skip:], first[skip:]):
            raise ValueError(
                f"its pixels are {_text(spacing[skip:])} mm but an earlier image's are "
                f"{_text(first[skip:])} mm, so channels in pixels would not be the same channels; "
                "give --units mm, with sizes and the crop in mm"
            )


class GreyScales:
    """Refuses a condition whose images are on different scales."""

    def __init__(self) -> None:
        #: The unit of each condition that names one.
        self.units: dict[str, str] = {}
        self._inverted: dict[str, bool] = {}
        self._first_levels: dict[tuple[str, bool], tuple[float, float]] = {}

    def admit(self, image: Image, condition: str, turned_over: bool) -> None:
        """Note an image's unit, and whether its values were turned over for their polarity."""
        one_polarity = "export the images of a condition with one polarity"
        inverted = image.unit.endswith(INVERTED)
        if self._inverted.setdefault(condition, inverted) != inverted:
            raise ValueError(
                "its polarity differs from an earlier image's, and its values cannot be turned "
                f"over exactly; {one_polarity}"
            )
        if image.unit and self.units.setdefault(condition, image.unit) != image.unit:
            raise ValueError(
                f"its values are in {image.unit} but an earlier image's are in "
                f"{self.units[condition]}; export the images of a condition in one unit"
            )
        if (condition, turned_over) not in self._first_levels:
            low, high = image.values.min(), image.values.max()
            self._first_levels[condition, turned_over] = low, high
            # A writer may have turned the values over in fewer bits than the header states.
            lowest, highest = self._first_levels.get((condition, not turned_over), (low, high))
            if low > highest or high < lowest:
                raise ValueError(
                    "it shares no grey level with an earlier image of the other polarity; "
                    f"{one_polarity}"
                )


def same_lengths(lengths: Sequence, others: Sequence) -> bool:
    """Say whether some pixel sizes agree with others, to the accuracy of a header."""
    return bool(np.allclose(lengths, others, rtol=_TOLERANCE, atol=0))


def _text(lengths: tuple) -> str:
    """Write some lengths as "0.5 x 0.5"."""
    return " x ".join(f"{length:.4g}" for length in lengths)
