"""Forced choice: the proportion that readers got right, and the one that scores predict."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...scores import Scores
from ...validation import Floats, Ints, finite_array, positive_array, whole_number
from .panel import Panel, placed_panel, weighted_panel
from .ratings import group_rows, require_two_cases, rows_by_reader


def forced_choice(
    correct: ArrayLike,
    case: ArrayLike,
    *,
    reader: ArrayLike | None = None,
    alternatives: int = 0,
    subensemble: ArrayLike | None = None,
    shares: Mapping[Any, float] | None = None,
    fixed_readers: bool = False,
) -> Panel:
    """Estimate the proportion correct in one condition of a forced-choice experiment.

    The answers of one reader are not independent, and nor are those to one trial. The interval
    allows for both, as that of `reader_aucs` does.

    Parameters
    ----------
    correct : array_like of shape (answers,)
        1 for a right answer and 0 for a wrong one.
    case : array_like of shape (answers,)
        A label that is the same wherever the same images or background were shown, in this
        condition and in any that it is to be compared with.
    reader : array_like of shape (answers,), optional
        Who answered. By default one reader gave all the answers.
    alternatives : int, optional
        The number of images or places in a trial. Without it there is no d'.
    subensemble : array_like of shape (answers,), optional
        The kind of trial, such as the lesion's size.
    shares : mapping, optional
        A positive weight for each sub-ensemble's label. By default its number of answers.
    fixed_readers : bool, default False
        Draw conclusions about these readers only. That is always so with two readers.

    Returns
    -------
    Panel
        Its `mean` is that of the readers' proportions, and its `d_prime` the same as a d'.

    Examples
    --------
    >>> import mtobs_helpers as mt
    >>> panel = mt.forced_choice([1] * 30 + [0] * 10, case=range(40), alternatives=4)
    >>> panel.mean
    0.750 (95% CI 0.596 to 0.859)
    >>> print(f"{panel.d_prime[0]:.2f}")
    1.68
    """
    right = finite_array(correct, "correct", 1)
    if not len(right) or not np.isin(right, (0, 1)).all():
        raise ValueError("correct needs a 1 for each right answer and a 0 for each wrong one")
    alternatives = whole_number(alternatives, "alternatives", 2) if alternatives else 0
    cases, readers = _labels(case, "case", len(right)), _labels(reader, "reader", len(right))
    kinds = group_rows(_labels(subensemble, "subensemble", len(right), "all"))
    everyone, parts = pd.unique(readers).tolist(), {}
    for label, rows in kinds.items():
        rows_of, placed = group_rows(readers[rows]), {}
        for name in everyone:
            own = rows[rows_of.get(name, slice(0))]
            require_two_cases(len(set(cases[own])), "case", name, label if len(kinds) > 1 else None)
            placed[name] = right[own], np.zeros(len(own), np.int64), cases[own]
        panel = placed_panel("proportion_correct", placed, fixed_readers, alternatives)
        parts[label] = replace(panel, trials={name: len(own) for name, own in rows_of.items()})
    if shares is not None and set(kinds) - set(shares):
        raise ValueError(f"shares needs a weight for each of the sub-ensembles {list(kinds)}")
    weights = [len(rows) if shares is None else shares[label] for label, rows in kinds.items()]
    return _averaged(parts, positive_array(weights, "shares", 1))


def _labels(values: ArrayLike | None, name: str, count: int, default: str = "") -> np.ndarray:
    """Return a label for each answer, or the default if none are given."""
    if values is None and name != "case":
        return np.full(count, default, dtype=object)
    if np.shape(np.asarray(values)) != (count,) or pd.Series(values).isna().any():
        raise ValueError(f"{name} needs one label for each of the {count} answers")
    return pd.Series(values).to_numpy()


def _averaged(parts: dict[Hashable, Panel], weights: Floats) -> Panel:
    """Return the weighted mean of the sub-ensembles' panels, which it keeps."""
    whole = weighted_panel(list(parts.values()), weights / weights.sum())
    return replace(whole, subensembles=parts)


def predict_forced_choice(
    scores: Scores, alternatives: int, *, fixed_readers: bool = False
) -> Panel:
    """Predict the proportion correct from the scores that an observer gave to single images.

    It is the share of all trials that could be made, from one present image and M - 1 absent ones
    of its sub-ensemble, in which the present image scores highest. A tie is settled by a guess.
    Nothing is assumed about the scores' distribution, and with two alternatives this is the AUC.

    Parameters
    ----------
    scores : Scores
        A model observer's, as from `score_ensemble`, or the ratings of some readers. They are
        taken as fixed, so the interval leaves out any training.
    alternatives : int
        M, the number of images in a trial. Each sub-ensemble needs that many absent images.
    fixed_readers : bool, default False
        Draw conclusions about these readers only. That is always so with two readers.

    Returns
    -------
    Panel
        Its `mean` is the prediction, and its `minus` compares that with a `forced_choice`.

    Examples
    --------
    A present score of 4 beats one of the three pairs of absent scores, and 6 beats them all.

    >>> import mtobs_helpers as mt
    >>> scores = mt.Scores([1, 3, 5, 4, 6], truth=[0, 0, 0, 1, 1])
    >>> print(f"{mt.predict_forced_choice(scores, alternatives=3).mean.value:.3f}")
    0.667
    """
    alternatives = whole_number(alternatives, "alternatives", 2)
    rows_of, parts = rows_by_reader(scores), {}
    for k, label in enumerate(scores.subensemble_labels.tolist()):
        placed = {
            reader: _predicted(scores, rows[scores.subensemble_index[rows] == k], alternatives)
            for reader, rows in rows_of.items()
        }
        parts[label] = placed_panel("proportion_correct", placed, fixed_readers, alternatives)
    return _averaged(parts, scores.shares)


def _predicted(scores: Scores, rows: Ints, alternatives: int) -> tuple[Floats, Ints, np.ndarray]:
    """The placements of some rows, which are jackknife pseudovalues, with their truth and case."""
    values, truth = scores.values[rows], scores.truth[rows]
    absent, present = values[truth == 0], values[truth == 1]
    count = len(absent)
    if count < alternatives:
        raise ValueError(
            f"a prediction for {alternatives} alternatives needs as many signal-absent images in "
            f"each sub-ensemble, but one has {count}; add images"
        )
    order = np.argsort(present)
    ranked = present[order]
    below, up_to = (np.searchsorted(np.sort(absent), ranked, side) for side in ("left", "right"))
    wins = _chance_to_win(below, up_to, count, alternatives)

    # Leaving out an absent image changes the wins in one of three ways, according to whether it
    # lay above the present score, was tied with it, or lay below it.
    above, tied, under = (
        np.append(0, np.cumsum(_chance_to_win(first, last, count - 1, alternatives)))
        for first, last in ((below, up_to), (below, up_to - 1), (below - 1, up_to - 1))
    )
    left, right = (np.searchsorted(ranked, absent, side) for side in ("left", "right"))
    without = (above[left] + tied[right] - tied[left] + under[-1] - under[right]) / len(present)

    placements = np.empty(len(rows))
    placements[np.flatnonzero(truth == 1)[order]] = wins
    placements[truth == 0] = count * wins.mean() - (count - 1) * without
    return placements, truth, scores.case[rows]


def _chance_to_win(fewest: Ints, most: Ints, count: int, alternatives: int) -> Floats:
    """The chance to beat M - 1 images drawn from `count`, for a score that beats some of them.

    Ties are broken at random, so it beats any number from `fewest` to `most` with equal chance.
    """
    beaten = np.arange(count, 0, -1)
    fall = np.maximum(beaten - (alternatives - 1), 0) / beaten
    chances = np.append(1, np.cumprod(fall))[::-1]  # for beating 0, 1, ..., count images
    running = np.append(0, np.cumsum(chances))
    fewest = np.clip(fewest, 0, count)
    most = np.clip(most, fewest, count)
    return (running[most + 1] - running[fewest]) / (most - fewest + 1)
