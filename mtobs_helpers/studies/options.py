"""The options that say how a table and its images are to be read."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from difflib import get_close_matches
from typing import Any

import numpy as np

from ..imaging.channel_sets import USUAL_COUNTS
from ..imaging.orientation import orientation_from_code
from ..io import limits
from ..io.cells import label_key
from ..observers.interface import Observer, check_observer
from ..validation import finite_array, positive_array, require_type, whole_number

CHANNEL_FAMILIES = tuple(USUAL_COUNTS)
OBSERVERS = ("ld", "npw", "npwe")
UNITS = ("pixels", "mm")
SLICE_MODELS = ("features", "scores", "volumetric")
#: The options that mean nothing for a table without images.
IMAGE_OPTIONS = (
    *("channels", "channel_count", "crop", "layout", "axes", "top_frequency", "sites", "signal"),
    *("units", "pixel_size", "slices", "slice_model", "orientation"),
    *("array_name", "raw_shape", "raw_type", "search", "mark_radius"),
)


@dataclass(frozen=True)
class ReadOptions:
    """The options of `evaluate`, `read_table` and `read_ensemble`, which take them as keywords too.

    Each is also an option of ``mtobs evaluate``, with hyphens for underscores.

    Parameters
    ----------
    features : sequence of str, optional
        The columns that hold features. By default those named ch, channel or feature and a number.
    channels : str or path, default "square"
        "square", "laguerre-gauss", "dog", "gabor", or a .npy array of shape (channels, rows,
        columns) or (channels, slices, rows, columns).
    channel_count : int, optional
        How many channels or, for Gabor channels, orientations. By default 6, 6, 10 and 4, with
        more square ones if the lesions' sizes differ widely or are unknown.
    crop : float, optional
        The side of the square cut out around the signal, in `units`. By default the whole image.
    layout : {"stack", "volume", "volumes"}, optional
        What a file with several slices holds, for rows that do not say.
    axes : str, optional
        The axis order of plain arrays, such as "zyx", for rows that do not say.
    observer : {"ld", "npw", "npwe"} or classifier, default "ld"
        The linear discriminant, the non-prewhitening observer without or with an eye filter, or
        anything with scikit-learn's `fit` and `decision_function` or `predict_proba`.
    eye_peak : float, optional
        Where the eye filter peaks, in cycles per unit. By default at a fifth of `top_frequency`,
        which is 0.1 cycles per pixel.
    score : str, optional
        The column of fixed scores or ratings. By default "score", if there is nothing else.
    train : bool, default False
        Train on the features even if they look like scores or ratings.
    factors : sequence of str, optional
        The columns whose combinations are the conditions. By default the column "condition".
    dose : str, optional
        The factor that is a dose.
    reference : str, optional
        The system against which doses are saved. By default the table's first.
    sites : str or path, optional
        A mask or a noise-free image, whose lesions become the sub-ensembles.
    signal : str or path, optional
        For "npw" and "npwe": an image of the signal alone, or "bright" or "dark" for a disc of
        each row's size. By default a disc that is bright, or as `sites` shows it.
    units : {"pixels", "mm"}, default "pixels"
        The unit of sizes, crops and frequencies. Centres are always in pixels.
    pixel_size : float or sequence of float, optional
        In mm, for files that give none: one number, (row, column), or (slice, row, column).
    top_frequency : float, optional
        The highest band edge, in cycles per unit; all channels but the Laguerre-Gauss ones scale
        with it. By default half a cycle per pixel, for the study's coarsest pixels, and less
        for square channels if the lesions are large.
    slices : int, default 1
        How many slices around the signal the observer sees in a volume.
    slice_model : {"features", "scores", "volumetric"}, default "features"
        A template over the features of all slices, one over the slices' scores, or 3-D channels.
    search : float, str or path, optional
        The observer looks for the lesion within this radius of the stated centre, in `units`, or
        at the places that this mask marks. By default it is told the place.
    mark_radius : float, optional
        The distance from the lesion's centre within which a search's mark counts, in `units`. By
        default the largest lesion's radius, stated or measured, and at least three pixels.
    orientation : str, optional
        For images that are stored in different orientations: a code such as "LPS" for the one in
        which the centres are counted, or "stored" if each is counted in its own file.
    array_name, raw_shape, raw_type : str, optional
        The array within a file, and the shape and type of a raw file, for rows that do not say.
    present : str, optional
        The value of the column "truth" that means present, for a coding such as 1/2.
    model : str, optional
        The reader who is a model observer, and is to be set against the others.
    fixed_readers : bool, default False
        Draw conclusions about the table's readers only, and not about readers in general.
    alternatives : int, optional
        The number of images in a forced choice. With it, a table of forced choices gets a d', and
        any other a predicted proportion correct.
    classes : sequence of str, optional
        The three values of "truth", from the lowest class to the highest. By default 1, 2 and 3.
    probabilities : sequence of str, optional
        The columns of those classes' probabilities. By default p1, p2 and p3, if they are there.
    encoding : str, optional
        That of a text table, if it is neither Unicode nor Western European.
    """

    features: Sequence[str] = ()
    channels: str = "square"
    channel_count: int = 0
    crop: float = 0
    layout: str = ""
    axes: str = ""
    observer: str | Observer = "ld"
    eye_peak: float | None = None
    _: KW_ONLY
    score: str = ""
    train: bool = False
    factors: Sequence[str] = ()
    dose: str = ""
    reference: str = ""
    sites: str = ""
    signal: str = ""
    units: str = "pixels"
    pixel_size: float | Sequence[float] | None = None
    top_frequency: float | None = None
    slices: int = 1
    slice_model: str = "features"
    search: float | str | None = None
    mark_radius: float | None = None
    orientation: str = ""
    array_name: str = ""
    raw_shape: str = ""
    raw_type: str = ""
    present: str = ""
    model: str = ""
    fixed_readers: bool = False
    alternatives: int = 0
    classes: Sequence[str] = ()
    probabilities: Sequence[str] = ()
    encoding: str = ""

    def __post_init__(self) -> None:
        self._tidy_reader_options()
        self._tidy_texts()
        self._tidy_numbers()
        self._check_choices()
        self._check_combinations()
        self._tidy_search()

    @property
    def known_signal(self) -> bool:
        """Whether the observer is one of the non-prewhitening ones."""
        return isinstance(self.observer, str) and self.observer != "ld"

    @property
    def unit(self) -> str:
        """The name of one unit of length."""
        return "mm" if self.units == "mm" else "pixel"

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def _tidy_reader_options(self) -> None:
        self._set("model", "" if self.model is None else str(self.model))
        if self.alternatives:
            self._set("alternatives", whole_number(self.alternatives, "alternatives", 2))
        for name in ("classes", "probabilities"):
            given = getattr(self, name)
            if isinstance(given, str) or not np.iterable(given):
                given = str(given).split(",") if given else []
            if len(given) == 1:
                given = str(given[0]).split(",")
            labels = tuple(str(each).strip() for each in given)
            if labels and not len(labels) == len(set(map(label_key, labels))) == 3:
                raise ValueError(f"{name} needs three different names, not {list(labels)}")
            self._set(name, labels)
        if self.score and self.probabilities:
            raise ValueError("give either score or probabilities, not both")

    def _tidy_texts(self) -> None:
        self._set("present", str(self.present))
        self._set("reference", str(self.reference or ""))
        if isinstance(self.raw_shape, tuple):
            self._set("raw_shape", str(self.raw_shape))
        for field in fields(self):
            value = getattr(self, field.name)
            if field.type is str:
                value = field.default if value is None else value
                self._set(field.name, os.fspath(value) if isinstance(value, os.PathLike) else value)
                require_type(getattr(self, field.name), str, field.name)
        for name in ("features", "factors"):
            given = getattr(self, name)
            if isinstance(given, str):
                given = [part.strip() for part in given.split(",") if part.strip()]
            if not np.iterable(given) or not all(isinstance(each, str) for each in given):
                raise ValueError(f"{name} must be a list of column names, not {given!r}")
            self._set(name, tuple(given))

    def _tidy_numbers(self) -> None:
        self._set("channel_count", whole_number(self.channel_count, "channel_count", 0))
        self._set("slices", whole_number(self.slices, "slices"))
        if self.units == "mm" and self.crop:
            self._set("crop", float(positive_array(self.crop, "crop", 0)))
        else:
            self._set("crop", whole_number(self.crop, "crop", 0))
        for name in ("eye_peak", "top_frequency"):
            if getattr(self, name) is not None:
                self._set(name, float(positive_array(getattr(self, name), name, 0)))
        if self.pixel_size is not None:
            lengths = positive_array(self.pixel_size, "pixel_size").ravel().tolist()
            if not 1 <= len(lengths) <= 3:
                raise ValueError(f"pixel_size needs one, two or three lengths, not {len(lengths)}")
            self._set("pixel_size", tuple(lengths * 2 if len(lengths) == 1 else lengths))
        for name, most in (("channel_count", limits.CHANNELS), ("crop", limits.SIDE)):
            if getattr(self, name) > most:
                raise ValueError(f"{name} is {getattr(self, name)}, and the limit is {most}")

    def _tidy_search(self) -> None:
        if self.search is None or self.search == "":
            self._set("search", None)
            if self.mark_radius is not None:
                raise ValueError("a mark_radius is for a search; give the option search too")
            return
        if isinstance(self.search, bool):
            raise ValueError(f"search must be a radius or the file of a mask, not {self.search}")
        lengths = ["search"] if self.mark_radius is None else ["search", "mark_radius"]
        if isinstance(self.search, str | os.PathLike):
            try:
                self._set("search", float(os.fspath(self.search)))
            except ValueError:
                self._set(lengths.pop(0), os.fspath(self.search))
        for name in lengths:
            self._set(name, float(finite_array(getattr(self, name), name, 0)))
            if getattr(self, name) < 0:
                raise ValueError(f"{name} is a radius, and cannot be {getattr(self, name):g}")
        if not isinstance(self.observer, str) or self.slice_model == "scores":
            raise ValueError(
                "a search scans with one linear template; use the observer ld, npw or npwe, and "
                "the slice_model 'features' or 'volumetric'"
            )
        if self.alternatives:
            raise ValueError("a forced choice is predicted for a known place; leave out search")

    def _check_choices(self) -> None:
        choices: dict[str, tuple[str, ...]] = {"units": UNITS, "slice_model": SLICE_MODELS}
        if isinstance(self.observer, str):
            choices["observer"] = OBSERVERS
        else:
            check_observer(self.observer)
        for name, allowed in choices.items():
            if getattr(self, name) not in allowed:
                raise ValueError(f"{name} must be one of {allowed}, not {getattr(self, name)!r}")
        if self.channels not in CHANNEL_FAMILIES and not self.channels.lower().endswith(".npy"):
            raise ValueError(
                f"channels must be one of {CHANNEL_FAMILIES} or a .npy file, not {self.channels!r}"
            )
        if self.orientation not in ("", "stored"):
            orientation_from_code(self.orientation)

    def _check_combinations(self) -> None:
        if self.score and self.features:
            raise ValueError("give either score or features, not both")
        if self.reference and not self.dose:
            raise ValueError("a reference is for dose reductions; name the dose's column too")
        if self.signal and not self.known_signal:
            raise ValueError("a signal is the template of the observers npw and npwe; choose one")
        if self.slice_model != "features" and self.slices == 1:
            raise ValueError(f"the slice_model {self.slice_model!r} needs several slices")
        if self.slice_model == "scores" and self.observer != "ld":
            raise ValueError("the slice_model 'scores' is an observer itself; leave out observer")
        if self.slice_model == "volumetric" and self.channels == "gabor":
            raise ValueError("Gabor channels have no 3-D form; choose another family")


def with_keywords(options: ReadOptions | None, keywords: dict[str, Any]) -> ReadOptions:
    """Return the options, changed by those given as keywords."""
    options = ReadOptions() if options is None else options
    require_type(options, ReadOptions, "options")
    known = [field.name for field in fields(ReadOptions)]
    for name in keywords:
        if name not in known:
            close = get_close_matches(name, known, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known)}"
            raise ValueError(f"there is no option {name!r}; {hint}")
    return replace(options, **keywords)
