"""How a table is to be read, and the channels that follow from that."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..imaging import channels as families
from ..observers.human import non_prewhitening_channels
from ..readers import limits
from ..validation import Floats, finite_array, whole_number

CHANNEL_FAMILIES = ("square", "laguerre-gauss", "dog", "gabor")
OBSERVERS = ("ld", "npw", "npwe")
#: The width of Laguerre-Gauss channels over the signal's diameter.
WIDTH_PER_SIZE = 1.5


@dataclass(frozen=True)
class ReadOptions:
    """The options of `mtobs evaluate` that turn a table into features."""

    #: The columns that hold features; by default those named ch, channel or feature and a number.
    features: tuple[str, ...] = ()
    #: One of `CHANNEL_FAMILIES`, or the path of a .npy array of shape (channels, rows, columns).
    channels: str = "square"
    #: How many channels (for Gabor channels, orientations); 0 gives the family's usual number.
    channel_count: int = 0
    #: The side of the square cut out around the signal; 0 uses the whole image.
    crop: int = 0
    #: "stack" or "volume", for rows that do not say.
    layout: str = ""
    #: The axis order of .npy and .mat arrays, for rows that do not say.
    axes: str = ""
    #: The linear discriminant, or the non-prewhitening observer without or with an eye filter.
    observer: str = "ld"
    #: Where the eye filter peaks, in cycles per pixel.
    eye_peak: float = 0.1

    def __post_init__(self) -> None:
        object.__setattr__(self, "channels", str(self.channels))
        if self.observer not in OBSERVERS:
            raise ValueError(f"observer must be one of {OBSERVERS}, not {self.observer!r}")
        if self.channels not in CHANNEL_FAMILIES and not self.channels.lower().endswith(".npy"):
            raise ValueError(
                f"channels must be one of {CHANNEL_FAMILIES} or a .npy file, not {self.channels!r}"
            )
        for name, most in (("channel_count", limits.CHANNELS), ("crop", limits.SIDE)):
            object.__setattr__(self, name, whole_number(getattr(self, name), name, 0))
            if getattr(self, name) > most:
                raise ValueError(f"{name} is {getattr(self, name)}, and the limit is {most}")

    @cached_property
    def own_channels(self) -> Floats | None:
        """The user's array of channels, if `channels` names one."""
        if self.channels in CHANNEL_FAMILIES:
            return None
        try:
            array = np.asarray(np.lib.format.open_memmap(self.channels, mode="r"))
        except (OSError, ValueError) as error:
            raise ValueError(f"{self.channels} is not a readable .npy array: {error}") from None
        array = array[None] if array.ndim == 2 else array
        if len(array) > limits.CHANNELS or array.size > limits.VALUES:
            raise ValueError(
                f"{self.channels} has shape {array.shape}; it needs (channels, rows, columns), "
                f"with at most {limits.CHANNELS} channels"
            )
        return finite_array(array, self.channels, 3)

    @property
    def window(self) -> tuple[int, int] | None:
        """The shape that is cut out around the signal, if any. The user's channels set theirs."""
        if self.own_channels is not None:
            return self.own_channels.shape[1], self.own_channels.shape[2]
        return (self.crop, self.crop) if self.crop else None

    def channels_for(
        self, shape: tuple[int, int], centre: tuple[float, float], size: float
    ) -> Floats:
        """Return the observer's channels for a signal of diameter `size` (NaN if unknown)."""
        if max(self.channel_count, 12) * np.prod(shape) > limits.VALUES:
            raise ValueError(f"channels of {shape} pixels are past the limit; give a crop")
        channels = self.own_channels
        if channels is None:
            channels = self._family(shape, centre, size)
        if self.observer == "ld":
            return channels
        eye_peak = self.eye_peak if self.observer == "npwe" else None
        return non_prewhitening_channels(channels, eye_peak=eye_peak)

    def _family(self, shape: tuple[int, int], centre: tuple[float, float], size: float) -> Floats:
        count = self.channel_count
        given: dict[str, Any] = {"count": count} if count else {}
        if self.channels == "square":
            edges = 0.5 ** np.arange((count or 6) + 1, 0, -1)
            return families.square_channels(shape, centre=centre, edges=edges.tolist())
        if self.channels == "dog":
            return families.difference_of_gaussians_channels(shape, centre=centre, **given)
        if self.channels == "gabor":
            return families.gabor_channels(shape, centre=centre, orientations=count or 4)
        if np.isnan(size):
            raise ValueError(
                "Laguerre-Gauss channels need the signal's diameter in a column 'size'"
            )
        width = WIDTH_PER_SIZE * size
        return families.laguerre_gauss_channels(shape, centre=centre, width=width, **given)
