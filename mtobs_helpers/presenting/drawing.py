"""Draw the trials for the training and the test, and each reader's way through them.

`images` is as `trials` describes it, with each picture's `joined` case and the model's `score`.
"""

import numpy as np
import pandas as pd

from ..validation import Ints
from .formats import Picture, Reading, Trial
from .trials import balanced_order, balanced_places, first_batches


def _order(images: pd.DataFrame, trials: Ints, rng: np.random.Generator) -> Ints:
    """Return a balanced order of some trials."""
    first = images.loc[trials[:, 0]]
    return balanced_order(first["group"].to_numpy(), first["joined"].to_numpy(), rng)


def training_and_test(
    images: pd.DataFrame,
    dealt: Ints,
    batch: Ints,
    counts: tuple[int, int],
    rng: np.random.Generator,
) -> list[Ints]:
    """Take so many trials for the training and then for the test, from different batches."""
    parts = []
    for count in (counts[0], counts[1] or len(dealt)):
        taken = first_batches(batch, count)
        chosen = dealt[taken[_order(images, dealt[taken], rng)[:count]]]
        parts.append(chosen[np.argsort(images["group"].to_numpy()[chosen[:, 0]])])
        dealt, batch = np.delete(dealt, taken, axis=0), np.delete(batch, taken)
    return parts


def described_trials(
    images: pd.DataFrame, dealt: Ints, training: int, rng: np.random.Generator
) -> list[Trial]:
    """Describe the trials for the key. The model settles a tie by a guess."""
    rows, trials = list(images.itertuples()), []
    for k, shown in enumerate([rows[row] for row in trial] for trial in dealt):
        first, scores = shown[0], np.array([each.score for each in shown])
        trial = Trial(
            condition=first.condition,
            subensemble=str(first.subensemble),
            case=str(first.label if len(shown) == 1 else first.joined + 1),
            training=k < training,
            truth=first.truth,
            pictures=[Picture(row=p.row, image=p.image + 1, case=str(p.label)) for p in shown],
            scores=scores.tolist(),
            model_correct=bool(rng.choice(np.flatnonzero(scores == scores.max())) == 0),
        )
        trials.append(trial)
    return trials


def draw_reading(images: pd.DataFrame, parts: list[Ints], rng: np.random.Generator) -> Reading:
    """Draw one reader's order and places, for the training and then for the test."""
    order: list[int] = []
    places: list[int] = []
    for trials in parts:
        own, group = _order(images, trials, rng), images["group"].to_numpy()[trials[:, 0]]
        places += (balanced_places(group, trials.shape[1], rng)[own] + 1).tolist()
        order += (own + len(order)).tolist()
    return Reading(order=order, places=places)
