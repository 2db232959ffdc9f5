"""Resample whole cases, by reweighting them, to see how much a trained observer's AUC varies.

This is a multiplier bootstrap. Resamples come in mirrored pairs: in the first about half of the
cases count 1 + STEP times and the rest 1 - STEP times, and in the second the reverse. No case is
ever lost, so every resample can be trained on, and it keeps the design.

Drawing cases with replacement would count the training noise about three times over, and its
intervals are far too wide for weak signals. Half the difference within a pair cancels most of
that excess.
"""

import hashlib
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from ..labels import reading_key
from ..validation import Floats, Seed, whole_number

STEP = 0.8

Signs = NDArray[np.int8]


@dataclass(frozen=True, eq=False)
class Resamples:
    """The weights that a study's cases get in each resample.

    Attributes
    ----------
    signs : ndarray of shape (pairs, cases)
        1 where a case goes up in the first resample of a pair, and -1 where it goes down.
    identity : str
        Tells this draw from any other. Results can be paired only on one that both have.
    """

    signs: Signs
    identity: str


@dataclass(frozen=True, eq=False)
class Replicates:
    """A statistic as it might have come out in repeats of a study.

    Attributes
    ----------
    values : ndarray of shape (pairs, 2)
        The statistic plus and minus `STEP` times a simulated error, for each pair of resamples.
    """

    values: Floats

    def __sub__(self, other: "Replicates") -> "Replicates":
        return Replicates(self.values - other.values)

    @property
    def errors(self) -> Floats:
        """Simulated sampling errors of the statistic, one for each resample."""
        return ((self.values - self.values[:, ::-1]) / (2 * STEP)).ravel()

    @property
    def se(self) -> float:
        """The standard deviation of the errors."""
        return float(self.errors.std())


def draw_resamples(
    studies: Sequence[np.ndarray], resamples: int, rng: Seed
) -> list[list[Resamples]]:
    """Draw the resamples of several studies, so that any two that share cases can be paired.

    A study's own draw depends on nothing but its cases and the seed. Studies that share only
    some of their cases get a second draw, which is made for all their cases together.

    Parameters
    ----------
    studies : sequence of ndarray
        Each study's distinct case labels.
    resamples : int
        How many to draw, at least 20. Where there are no more ways to split the cases in two,
        each way is taken once.
    rng : int or numpy.random.Generator
        The seed.

    Returns
    -------
    list of list of Resamples
        One or two draws for each study, its own first.
    """
    pairs = whole_number(resamples, "resamples", 20) // 2
    seed = int(np.random.default_rng(rng).integers(2**63))
    case_sets = [frozenset(labels.tolist()) for labels in studies]
    unions = _linked_unions(set(case_sets))
    draws = {cases: _draw(cases, pairs, seed) for cases in {*case_sets, *unions.values()}}

    def of(labels: np.ndarray, cases: frozenset[Hashable]) -> Resamples:
        columns, whole = draws[cases]
        chosen = [columns[label] for label in labels.tolist()]
        return Resamples(whole.signs[:, chosen], whole.identity)

    return [
        [of(labels, cases) for cases in dict.fromkeys([own, unions[own]])]
        for labels, own in zip(studies, case_sets)
    ]


def _linked_unions(
    case_sets: set[frozenset[Hashable]],
) -> dict[frozenset[Hashable], frozenset[Hashable]]:
    """Map each set to its union with all that it overlaps, directly or through others."""
    unions: list[frozenset[Hashable]] = []
    for cases in case_sets:
        linked = [union for union in unions if not union.isdisjoint(cases)]
        unions = [union for union in unions if union not in linked] + [cases.union(*linked)]
    return {cases: next(union for union in unions if cases <= union) for cases in case_sets}


def _draw(
    cases: frozenset[Hashable], pairs: int, seed: int
) -> tuple[dict[Hashable, int], Resamples]:
    """Return each case's column, and the signs."""
    labels = sorted(cases, key=reading_key)
    signs = balanced_signs(pairs, len(labels), np.random.default_rng(seed))
    # 1 and 1.0 are one label.
    names = [
        int(each) if isinstance(each, float) and each.is_integer() else each for each in labels
    ]
    identity = hashlib.sha256(repr(names).encode() + signs.tobytes()).hexdigest()
    return {label: column for column, label in enumerate(labels)}, Resamples(signs, identity)


def balanced_signs(pairs: int, cases: int, rng: np.random.Generator) -> Signs:
    """Choose which cases go up in each pair of resamples, so that no two cases move together.

    With independent signs, two cases would agree more often than not by chance, and that is most
    of a bootstrap's Monte Carlo error. These are columns of Paley's orthogonal matrix, in which
    the sign at row r and column c says whether r - c is a square modulo a prime.

    Parameters
    ----------
    pairs, cases : int
        The shape that is wanted.
    rng : numpy.random.Generator
        Shuffles the matrix. Cases beyond its size get further shuffled copies of it.

    Returns
    -------
    ndarray of int8, shape (pairs, cases)
        1 or -1. If `pairs` is enough for all 2^(cases - 1) splits, those are the rows.
    """
    if cases - 1 <= math.log2(pairs):
        bits = np.arange(2 ** (cases - 1))[:, None] // 2 ** np.arange(cases) % 2
        return (1 - 2 * bits).astype(np.int8)
    prime = next(q for q in count(pairs - 1) if q % 4 == 3 and _is_prime(q))
    is_square = np.zeros(prime, bool)
    is_square[np.arange(1, prime) ** 2 % prime] = True
    blocks = []
    for start in range(0, cases, prime):
        rows = rng.permutation(prime + 1)[:pairs, None]
        columns = rng.permutation(prime)[: cases - start]
        up = is_square[(rows - columns) % prime] | (rows == prime)
        blocks.append(up ^ (rng.random(len(columns)) < 0.5))
    return 2 * np.hstack(blocks).astype(np.int8) - 1


def _is_prime(number: int) -> bool:
    return all(number % divisor for divisor in range(2, math.isqrt(number) + 1))
