"""Turn what a caller passes into arrays, or say what is wrong with it."""

from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Seed: TypeAlias = int | np.random.Generator


def finite_array(values: ArrayLike, name: str, ndim: int | None = None) -> Floats:
    """Return a float copy of `values`, which must be real, finite and have `ndim` axes."""
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries; remove or fill them")
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        array = np.array(values, dtype=float, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from None
    if ndim is not None and array.ndim != ndim:
        raise ValueError(f"{name} must have {ndim} dimension(s), but has shape {array.shape}")
    if not np.isfinite(array).all():
        index = tuple(np.argwhere(~np.isfinite(array))[0].tolist())
        where = f"{name}{list(index)}" if index else name
        raise ValueError(f"{where} is {array[index]}; it must be finite")
    return array


def vectors(values: ArrayLike, name: str, length: int) -> Floats:
    """Return `values` as finite floats with `length` entries along the last axis."""
    array = finite_array(values, name)
    if array.shape[-1:] != (length,):
        raise ValueError(f"{name} needs {length} values per row, but has shape {array.shape}")
    return array


def positive_array(values: ArrayLike, name: str, ndim: int | None = None) -> Floats:
    """Return `values` as finite floats that are all above zero."""
    array = finite_array(values, name, ndim)
    if (array <= 0).any():
        raise ValueError(f"{name} must be positive, but holds {array[array <= 0][0]:g}")
    return array


def whole_number(value: Any, name: str, least: int = 1) -> int:
    """Return `value`, which must be a whole number no smaller than `least`."""
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not whole or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def class_labels(values: ArrayLike, name: str, n: int, allowed: tuple[int, ...]) -> Ints:
    """Return `n` labels in which each of the `allowed` classes, and no other, occurs."""
    labels = finite_array(values, name, 1)
    if len(labels) != n:
        raise ValueError(f"{name} has {len(labels)} entries for {n} rows")
    stray = labels[~np.isin(labels, allowed)]
    if len(stray):
        raise ValueError(f"{name} may hold only {list(allowed)}, but holds {stray[0]:g}")
    for label in allowed:
        if not (labels == label).any():
            raise ValueError(f"{name} has no row of class {label}; every class is needed")
    return labels.astype(np.int64)


def scores_and_truth(scores: ArrayLike, truth: ArrayLike) -> tuple[Floats, Ints]:
    """Return one finite score and one 0/1 truth per image."""
    checked = finite_array(scores, "scores", 1)
    return checked, class_labels(truth, "truth", len(checked), (0, 1))
