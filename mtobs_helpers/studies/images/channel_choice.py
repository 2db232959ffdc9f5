"""The channels, or the known signal, that a study's options ask for."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from math import ceil
from pathlib import Path

import numpy as np
from scipy import ndimage

from ...imaging.channel_sets import ChannelSet, Family, OwnChannels
from ...imaging.regions import Triple
from ...imaging.signals import Disc, SignalImage, ThroughEye
from ...io import limits
from ...validation import Floats, finite_array
from ..options import CHANNEL_FAMILIES, ReadOptions
from .headers import Orientations, Spacing, axes_of
from .sources import read_whole

#: The eye filter's usual peak, over the top frequency.
_EYE_PEAK = 0.2


@dataclass(frozen=True)
class Target:
    """What decides the channels for one use of an image.

    Attributes
    ----------
    signal : str
        A file, "bright", "dark" or "".
    has_size : bool
    centre : (float, float, float)
        In the whole image, whose (slices, rows, columns) are `shape`.
    step : (float, float, float)
        The length of its pixels.
    others : tuple of (float, float)
        The centres of the other sub-ensembles that name the same signal.
    """

    signal: str
    has_size: bool
    centre: Triple
    shape: tuple[int, ...]
    step: Triple
    others: tuple[tuple[float, float], ...]


def read_own_channels(options: ReadOptions) -> OwnChannels | None:
    """Return the user's array of channels, if the options name one."""
    if options.channels in CHANNEL_FAMILIES:
        return None
    try:
        array = np.asarray(np.lib.format.open_memmap(options.channels, mode="r"))
    except (OSError, ValueError) as error:
        raise ValueError(f"{options.channels} is not a readable .npy array: {error}") from None
    array = array[None] if array.ndim == 2 else array
    values = array[:, None] if array.ndim == 3 else array
    if values.ndim != 4 or len(values) > limits.CHANNELS or values.size > limits.VALUES:
        raise ValueError(
            f"{options.channels} has shape {array.shape}; it needs (channels, rows, columns), "
            f"with at most {limits.CHANNELS} channels"
        )
    if values.shape[1] not in (1, options.slices):
        raise ValueError(f"{options.channels} has {values.shape[1]} slices; give as many --slices")
    if options.slice_model == ("scores" if values.shape[1] > 1 else "volumetric"):
        raise ValueError(
            f"{options.channels} has shape {array.shape}, which does not suit the slice model "
            f"{options.slice_model!r}: 'scores' takes 2-D channels, and 'volumetric' 3-D ones"
        )
    return OwnChannels(finite_array(values, options.channels), Path(options.channels).name)


@dataclass(eq=False)
class ChannelChoice:
    """Hands out the channels for each use of an image, reading any file only once."""

    options: ReadOptions
    #: The highest band edge, in cycles per unit.
    top: float
    #: The number of a family's channels or, for Gabor channels, of orientations.
    count: int
    orientations: Orientations
    own: OwnChannels | None
    _signals: dict[str, SignalImage] = field(default_factory=dict)
    _placed: dict[Target, SignalImage] = field(default_factory=dict)
    #: For each signal file, its header's pixel size, and that of the first image that it served.
    _spacings: dict[str, tuple] = field(default_factory=dict)
    _first_steps: dict[str, Triple] = field(default_factory=dict)

    @property
    def slice_by_slice(self) -> bool:
        """Whether the same 2-D channels are laid on each slice."""
        if self.own is not None:
            return self.own.values.shape[1] == 1 and not self.options.known_signal
        return not self.options.known_signal and self.options.slice_model != "volumetric"

    @cached_property
    def _own_middle(self) -> tuple[float, ...]:
        if self.own is None or not self.own.values.any():
            return 0.5, 0.5
        return _middle(np.linalg.norm(self.own.values, axis=0))[1:]

    def window_centre(self, y: float, x: float) -> tuple[float, float]:
        """Return the crop's centre. Own channels that peak on a pixel go on the nearest pixel."""
        y, x = (at if own % 1 else ceil(at - 0.5) for at, own in zip((y, x), self._own_middle))
        return y, x

    def refuse_other_pixels(self, spacings: list[Spacing]) -> None:
        """Stop if lengths are in pixels, and those of a signal file are not the images'."""
        for name, own in self._spacings.items() if self.options.units != "mm" else ():
            if spacings and not np.allclose(own, spacings[0][1:], rtol=0.01):
                raise ValueError(
                    f"{name} has pixels of {own[0]:.4g} mm and the images of {spacings[0][1]:.4g} "
                    "mm; give --units mm, with sizes and the crop in mm"
                )

    def channels(self, target: Target) -> ChannelSet:
        """Return the channels, which for a non-prewhitening observer are its one template."""
        options = self.options
        if options.known_signal:
            signal = self._known_signal(target)
            if options.observer == "npw":
                return signal
            return ThroughEye(signal, options.eye_peak or _EYE_PEAK * self.top)
        if self.own is not None:
            return self.own
        if options.channels == "laguerre-gauss" and not target.has_size:
            raise ValueError(
                "Laguerre-Gauss channels need the signal's diameter in a column 'size'"
            )
        return Family(options.channels, self.count, self.top)

    def _known_signal(self, target: Target) -> ChannelSet:
        if self.own is not None:
            if len(self.own) > 1 or target.signal or self.own.values.shape[1] < self.options.slices:
                raise ValueError(
                    f"the template of {self.options.observer} is the known signal, not channels; "
                    "give --signal in place of --channels"
                )
            return self.own
        if target.signal not in ("", "bright", "dark"):
            return self._signal_file(target)
        if not target.has_size:
            raise ValueError(
                f"the template of {self.options.observer} is the known signal; give its diameter "
                "in a column 'size', or an image of it with --signal"
            )
        return Disc(-1 if target.signal == "dark" else 1)

    def _signal_file(self, target: Target) -> SignalImage:
        if target.signal not in self._signals:
            self._signals[target.signal] = self._read_signal(Path(target.signal))
        signal = self._signals[target.signal]
        first_step = self._first_steps.setdefault(target.signal, target.step)
        if signal.step is None and not np.allclose(target.step[1:], first_step[1:], rtol=0.01):
            raise ValueError(
                f"its pixels differ from an earlier image's, and {signal.name} gives no pixel "
                "size; name a file for each size in a column 'signal', or use one with a header"
            )
        if signal.values.shape[1:] != target.shape[1:]:
            return _centred(signal)
        if _is_in_the_middle(signal) and not _fits_in_place(signal, target):
            return signal
        if target not in self._placed:
            self._placed[target] = _in_place(signal, target)
        return self._placed[target]

    def _read_signal(self, path: Path) -> SignalImage:
        image = read_whole(path, self.options)
        turn = self.orientations.turn(axes_of(image))
        values = turn.values(image.values.reshape(-1, *image.values.shape[-2:]))
        border = np.concatenate([values[:, [0, -1]].ravel(), values[:, :, [0, -1]].ravel()])
        # A signal that was cut out tightly is still fading at its border, which is no background.
        if np.ptp(border) <= 1e-3 * np.ptp(values) and np.ptp(values) > 0:
            values = values - np.median(border)
        elif 0 < np.ptp(values) < 4 * abs(np.median(values[:, [0, -1]][:, :, [0, -1]])):
            raise ValueError(
                f"{path} is far from zero in its corners, and shows no uniform background to take "
                "off; subtract the background, or cut the signal out more widely"
            )
        if not values.any():
            raise ValueError(f"{path} is blank, and should show the signal")
        if len(values) == 1 < self.options.slices:
            raise ValueError(f"{path} has one slice; give the signal as a volume, or no --slices")
        step = None
        if image.spacing and image.spacing[-2:] != (1, 1):
            spacing = turn.order(tuple(length or 0.0 for length in (None, *image.spacing)[-3:]))
            self._spacings[str(path)] = spacing[1:]
            step = spacing if self.options.units == "mm" else None
        return SignalImage(values, _middle(values), step, path.name)


def _middle(values: Floats) -> Triple:
    """Return the middle of an array. For an even side, the signal tells which of two is meant."""
    shape = np.array(values.shape)
    centroid = np.array(ndimage.center_of_mass(values**2))
    between_pixels = np.abs(centroid - (shape - 1) / 2) < 0.25
    z, y, x = np.where(between_pixels, (shape - 1) / 2, shape // 2).tolist()
    return z, y, x


@lru_cache(maxsize=16)
def _centred(signal: SignalImage) -> SignalImage:
    """Return a file that is not of the images' size, if the signal is in its middle."""
    weights = signal.values.ravel() ** 2
    points = np.indices(signal.values.shape).reshape(3, -1)
    centroid = np.average(points, axis=1, weights=weights)
    radius = np.sqrt(np.average(((points.T - centroid) ** 2).sum(axis=1), weights=weights))
    if np.linalg.norm(centroid - signal.centre) > max(radius / 2, 0.6):
        raise ValueError(
            f"the signal in {signal.name} is not in the middle, at {signal.centre}, but at "
            f"{tuple(centroid.round(1).tolist())} (slice, row, column); move it to the middle, or "
            "to its place in a file of the images' size"
        )
    return signal


def _fits_in_place(signal: SignalImage, target: Target) -> bool:
    """Say whether signals that balance around a file's middle lie where the table has them."""
    strength = np.abs(signal.values).max(axis=0)
    if target.others:
        spots, _ = ndimage.label(strength > 0.05 * strength.max())
        centres = np.transpose([target.centre[1:], *target.others])
        found = ndimage.map_coordinates(spots, centres, order=0)
        if found.all() and len(set(found)) > 1:
            return True
    first = 0 if len(signal.values) == target.shape[0] else 1
    centroid = np.array(ndimage.center_of_mass(signal.values**2))
    to_place, to_middle = (
        np.linalg.norm((centroid - at)[first:]) for at in (target.centre, signal.centre)
    )
    return bool(to_place < to_middle)


def _is_in_the_middle(signal: SignalImage) -> bool:
    """Say whether a file as large as the images shows one signal, around its own middle."""
    strength = np.abs(signal.values) / np.abs(signal.values).max()
    if (strength > 0.5).mean() > 0.3:
        raise ValueError(
            f"{signal.name} looks like a whole object; --signal takes the signal alone, such as "
            "a noise-free present image minus the absent one"
        )
    centroid = ndimage.center_of_mass(signal.values**2)
    middle = tuple(slice(3 * side // 8, 5 * side // 8 + 1) for side in strength.shape)
    return bool(
        np.abs(np.subtract(centroid, signal.centre)).max() < 0.6 and strength[middle].max() > 0.1
    )


def _in_place(signal: SignalImage, target: Target) -> SignalImage:
    """Take a signal that lies where it does in the images, without those of other sub-ensembles."""
    z, y, x = target.centre
    down, across = np.indices(signal.values.shape[1:])
    distance = np.hypot(down - y, across - x)
    own = np.ones(distance.shape, dtype=bool)
    for other_y, other_x in target.others:
        own &= distance <= np.hypot(down - other_y, across - other_x)
    values = signal.values * own
    strength = np.abs(values).max(axis=0)
    strong = strength > strength.max() / 2
    if not strong.any() or distance[strong].min() > 1 + np.sqrt(strong.sum()):
        raise ValueError(
            f"{signal.name} shows no signal at ({y:g}, {x:g}), nor one in its middle; put it in "
            "either place"
        )
    depth = z if len(values) == target.shape[0] else signal.centre[0]
    return SignalImage(values, (depth, y, x), signal.step, signal.name)
