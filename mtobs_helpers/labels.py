"""The order of labels, whatever their spelling."""

import re
from collections.abc import Hashable
from numbers import Real

import numpy as np

from .validation import Ints


def natural_order(labels: np.ndarray) -> Ints:
    """Return the indices that put distinct labels in natural sort order.

    As a person would have it, 2, 2.0, "2", "P2" and "P02" all come before the tenth.
    """
    if labels.dtype.kind in "iuf":
        return labels.argsort()
    keys = [natural_key(label) for label in labels.tolist()]
    return np.array(sorted(range(len(keys)), key=keys.__getitem__))


def natural_key(label: Hashable) -> tuple[list[object], str]:
    """Return a label's natural sort key: its text and numbers by turns, then its spelling."""
    if isinstance(label, Real):
        return ["", label], ""
    text = str(label)
    if re.fullmatch(r"\s*[-+]?\d+(\.\d*)?([eE][-+]?\d+)?\s*", text):
        return ["", float(text)], text
    pieces = re.split(r"(\d+)", text.casefold())
    return [float(piece) if k % 2 else piece for k, piece in enumerate(pieces)], text
