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
from .location import SearchedImage


def scan_images(
    ensemble: Ensemble,
    uses: pd.DataFrame,
    candidates: list[Candidates],
    maps: MapsInFile,
    *,
    trained: bool,
) -> Iterator[None]:
    """Write each row's features to `maps`, and yield after each. `uses` has a column searched."""
    scanner, searched = ImageScanner(), uses["searched"].tolist()
    for part, (rows, places) in enumerate(zip(ensemble.members, candidates)):
        mixing = _mixing(ensemble, rows) if trained else np.ones((1, 1))
        by_file: dict[ImageFile, list[int]] = defaultdict(list)
        for row in rows.tolist():
            by_file[searched[row].file].append(row)
        for file, own in by_file.items():
            with open_images(file) as images:
                for row in sorted(own, key=lambda row: searched[row].index):
                    image, geometry = searched[row], searched[row].geometry
                    read = partial(_read, images, image, ensemble.truth[row])
                    anchor, shifts = places.anchor(image), places.shifts[geometry.region.step]
                    features = scanner.features(read, geometry, anchor, shifts, image.flat_response)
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


def _read(images: OpenImages, image: SearchedImage, truth: int, slices: range) -> Floats:
    """Return some slices of an image, levelled and turned as the observer sees it."""
    (_, y, x), shape = image.geometry.centre, image.geometry.shape
    stored = image.turn.stored_slices(slices, shape[0]) if len(images.shape) == 3 else None
    values = image.turn.values(images.read(image.index, stored).values)
    return values if truth else values + image.levelling.image(shape[1:], (y, x))
