"""Read a condition's images again, and keep their features at every candidate place."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from ...ensemble import Ensemble
from ...imaging.scanning import ImageScanner
from ...io.imagefile import ImageFile
from ...io.images import OpenImages, open_images
from ...observers.search.maps import MapsInFile
from ...observers.whitening import whiten
from ...validation import Floats, Ints
from .candidates import Candidates
from .previews import Preview
from .searched_images import SearchedImage


def scan_images(
    ensemble: Ensemble,
    uses: pd.DataFrame,
    candidates: list[Candidates],
    maps: MapsInFile,
    *,
    trained: bool,
) -> Iterator[None]:
    """Write each row's features to `maps`, and yield after each. `uses` is of `Reading.looks`."""
    scanner, looks = ImageScanner(), uses["searched"].tolist()
    indices = [look.index for look in looks]
    for part, (rows, places) in enumerate(zip(ensemble.members, candidates)):
        mixing = _mixing(ensemble, rows) if trained else np.ones((1, 1))
        flat_target, preview = looks[rows[0]].flat_response, looks[rows[0]].preview
        by_file: dict[ImageFile, list[int]] = defaultdict(list)
        for row in rows.tolist():
            by_file[looks[row].file].append(row)
        for file, own in by_file.items():
            with open_images(file) as images:
                for row in sorted(own, key=indices.__getitem__):
                    look = looks[row]
                    lift = 0.0 if ensemble.truth[row] else _lift(preview, look)
                    read = partial(_read, images, indices[row], look, lift)
                    anchor, shifts = places.anchor(look), places.shifts[look.geometry.region.step]
                    features = scanner.features(read, look.geometry, anchor, shifts, flat_target)
                    maps.write(row, part, mixing @ features)
                    yield


def _mixing(ensemble: Ensemble, rows: Ints) -> Floats:
    """Return a map to uncorrelated channels, which lose nothing in single precision.

    No linear map changes a linear discriminant's scores, so this one may come from all the cases.
    """
    white = whiten(ensemble.features[rows], ensemble.truth[rows])
    name = f"sub-ensemble '{ensemble.subensemble[rows[0]]}'"
    white.require_training_rows(len(rows) - 1, name)
    if white.rank == 0:
        raise ValueError(f"in {name}, no feature varies; use images with noise")
    return white.matrix.T


def _lift(preview: Preview, look: SearchedImage) -> Floats:
    return preview.lift_over(look.geometry.shape[1:], look.geometry.centre[1:])


def _read(
    images: OpenImages, index: int, look: SearchedImage, lift: Floats | float, slices: range
) -> Floats:
    """Return some slices of an image, levelled and turned as the observer sees it."""
    if look.turn.reverse[0]:
        slices = range(images.shape[0] - slices.stop, images.shape[0] - slices.start)
    values = images.read(index, slices if len(images.shape) == 3 else None).values
    return look.turn.values(values.reshape(-1, *images.shape[-2:])) + lift
