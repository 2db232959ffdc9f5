"""Turn what a caller passes into arrays, or say what is wrong with it."""

from numbers import Integral
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
Seed: TypeAlias = int | np.random.Generator

#: Cases needed in each class: fewer show too little of how cases differ.
FEWEST_CASES = 4


def require_type(value: object, kind: type | tuple[type, ...], name: str) -> None:
    """Refuse an argument of the wrong kind, such as an array where an `Ensemble` is needed.

    Parameters
    ----------
    value : object
        What the caller passed.
    kind : type or tuple of type
        The class that it must be an instance of, or several to choose from.
    name : str
        The argument's name, for the message.

    Raises
    ------
    ValueError
        If `value` is of another kind.
    """
    if isinstance(value, kind):
        return
    kinds = kind if isinstance(kind, tuple) else (kind,)
    names = [each.__name__ for each in kinds]
    message = f"{name} must be of type {' or '.join(names)}, not {type(value).__name__}"
    if "Ensemble" in names:
        message += "; make one with Ensemble(features, truth), or read one with read_ensemble"
    raise ValueError(message)


def finite_array(values: ArrayLike, name: str, ndim: int | None = None) -> Floats:
    """Return a float copy of `values`, which must be real, finite and have `ndim` axes.

    Parameters
    ----------
    values : array_like
        What the caller passed.
    name : str
        The argument's name, for the message.
    ndim : int, optional
        The number of axes that it must have. By default any number will do.

    Returns
    -------
    ndarray of float
        A C-ordered copy, of the same shape.
    """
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
    """Return `values` as finite floats with `length` entries along the last axis.

    Parameters
    ----------
    values : array_like of shape (..., length)
        What the caller passed.
    name : str
        The argument's name, for the message.
    length : int
        The size of the last axis.

    Returns
    -------
    ndarray of shape (..., length)
        A float copy.
    """
    array = finite_array(values, name)
    if array.shape[-1:] != (length,):
        raise ValueError(f"{name} needs {length} values per row, but has shape {array.shape}")
    return array


def positive_array(values: ArrayLike, name: str, ndim: int | None = None) -> Floats:
    """Return `values` as finite floats that are all above zero.

    Parameters
    ----------
    values : array_like
        What the caller passed.
    name : str
        The argument's name, for the message.
    ndim : int, optional
        The number of axes that it must have. By default any number will do.

    Returns
    -------
    ndarray of float
        A copy, of the same shape.
    """
    array = finite_array(values, name, ndim)
    if (array <= 0).any():
        raise ValueError(f"{name} must be positive, but holds {array[array <= 0][0]:g}")
    return array


def whole_number(value: object, name: str, least: int = 1) -> int:
    """Return `value`, which must be a whole number no smaller than `least`.

    Parameters
    ----------
    value : object
        What the caller passed. 3.0 is accepted, and True is not.
    name : str
        The argument's name, for the message.
    least : int, default 1
        The smallest value allowed.

    Returns
    -------
    int
        The value.
    """
    if isinstance(value, Integral | float) and not isinstance(value, bool):
        whole = not isinstance(value, float) or value.is_integer()
        if whole and int(value) >= least:
            return int(value)
    raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")


def class_labels(values: ArrayLike, name: str, n: int, allowed: tuple[int, ...]) -> Ints:
    """Return `n` labels in which each of the `allowed` classes, and no other, occurs.

    Parameters
    ----------
    values : array_like of shape (n,)
        What the caller passed.
    name : str
        The argument's name, for the message.
    n : int
        The number of rows that the labels describe.
    allowed : tuple of int
        The classes.

    Returns
    -------
    ndarray of int, shape (n,)
        The labels.
    """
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
    """Return one finite score and one 0/1 truth per image.

    Parameters
    ----------
    scores : array_like of shape (images,)
        What the caller passed as scores.
    truth : array_like of shape (images,)
        What the caller passed as truth. Both classes must occur.

    Returns
    -------
    scores : ndarray of float, shape (images,)
        A copy of the scores.
    truth : ndarray of int, shape (images,)
        A copy of the truth.
    """
    checked = finite_array(scores, "scores", 1)
    return checked, class_labels(truth, "truth", len(checked), (0, 1))
