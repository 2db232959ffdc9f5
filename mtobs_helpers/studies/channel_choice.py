"""The channels, or the known signal, that a study's options ask for."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy import ndimage

from ..imaging.channel_sets import USUAL_COUNTS, ChannelSet, Family, OwnChannels
from ..imaging.regions import Triple
from ..imaging.signals import Disc, SignalImage, ThroughEye
from ..readers import limits
from ..validation import Floats, finite_array
from .headers import Orientations, axes_of
from .options import CHANNEL_FAMILIES, ReadOptions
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
    others : tuple of (float, float)
        The centres of the other sub-ensembles that name the same signal.
    """

    signal: str
    has_size: bool
    centre: Triple
    shape: tuple[int, ...]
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
    return OwnChannels(finite_array(values, options.channels), Path(options.channels).name)


@dataclass(eq=False)
class ChannelChoice:
    """Hands out the channels for each use of an image, reading any file only once."""

    options: ReadOptions
    #: The highest band edge, in cycles per unit.
    top: float
    orientations: Orientations
    own: OwnChannels | None
    _signals: dict[str, SignalImage] = field(default_factory=dict)
    _placed: dict[Target, SignalImage] = field(default_factory=dict)

    @property
    def slice_by_slice(self) -> bool:
        """Whether the same 2-D channels are laid on each slice."""
        if self.own is not None:
            return self.own.values.shape[1] == 1 and not self.options.known_signal
        return not self.options.known_signal and self.options.slice_model != "volumetric"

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
        count = options.channel_count or USUAL_COUNTS[options.channels]
        return Family(options.channels, count, self.top)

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
        if signal.values.shape[1:] != target.shape[1:] or _is_in_the_middle(signal):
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
        if not values.any():
            raise ValueError(f"{path} is blank, and should show the signal")
        step = None
        if self.options.units == "mm" and image.spacing and image.spacing[-2:] != (1, 1):
            step = turn.order(tuple(length or 1.0 for length in (None, *image.spacing)[-3:]))
        return SignalImage(values, _middle(values), step, path.name)


def _middle(values: Floats) -> Triple:
    """Return the middle of an array. For an even side, the signal tells which of two is meant."""
    shape = np.array(values.shape)
    centroid = np.array(ndimage.center_of_mass(values**2))
    between_pixels = np.abs(centroid - (shape - 1) / 2) < 0.25
    z, y, x = np.where(between_pixels, (shape - 1) / 2, shape // 2).tolist()
    return z, y, x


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
