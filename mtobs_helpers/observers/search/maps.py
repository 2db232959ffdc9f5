"""Where the features of every place in every image are kept: in memory, or in a file."""

from collections.abc import Hashable
from typing import IO, Protocol

import numpy as np

from ...validation import Floats, Ints


class Maps(Protocol):
    """Each image's features at all places, less anything that its whole sub-ensemble shares."""

    def read(self, rows: Ints) -> Floats:
        """Return those of some images of one sub-ensemble, shape (images, channels, places)."""


class MapsInMemory:
    """Features of shape (images, places, channels), in sub-ensembles with the given rows."""

    def __init__(self, features: Floats, members: list[Ints]) -> None:
        self._values = features.transpose(0, 2, 1).copy()
        for rows in members:
            self._values[rows] -= self._values[rows[0]]

    def read(self, rows: Ints) -> Floats:
        """Return the features of some images, shape (images, channels, places)."""
        return self._values[rows]


class MapsInFile:
    """Features that are written to an open scratch file as they come, in single precision."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._end = file, 0
        self._first: dict[Hashable, Floats] = {}
        self._stored: dict[int, tuple[int, tuple[int, ...]]] = {}

    def write(self, row: int, subensemble: Hashable, features: Floats) -> None:
        """Keep one image's features, of shape (channels, places)."""
        # Measured from the first image's, they lose no precision to a high grey level.
        first = self._first.setdefault(subensemble, features)
        self._stored[row] = self._end, features.shape
        self._file.seek(self._end)
        self._end += self._file.write((features - first).astype(np.float32).tobytes())

    def read(self, rows: Ints) -> Floats:
        """Return the features of some images, shape (images, channels, places)."""
        maps = np.empty((len(rows), *self._stored[rows[0]][1]), np.float32)
        for row, features in zip(rows, maps):
            self._file.seek(self._stored[row][0])
            self._file.readinto(features)  # type: ignore[attr-defined]
        return maps  # type: ignore[return-value]
