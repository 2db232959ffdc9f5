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
import pandas as pd
from numpy.typing import NDArray

from ..labels import natural_key
from ..validation import Floats, Seed, whole_number
from .sampling_error import RetrainingErrors, SamplingError

STEP = 0.8

Signs = NDArray[np.int8]


@dataclass(frozen=True, eq=False)
class Resamples:
    """The weights that a study's cases get in each resample.

    `signs` has a row for each pair of resamples and a column for each of `cases`. It is 1 where a
    case goes up in the first of the pair, and -1 where it goes down. `identity` tells this draw
    from any other: results can be paired only on a draw that both have.
    """

    cases: pd.Index
    signs: Signs
    identity: str

    def __len__(self) -> int:
        return 2 * len(self.signs)

    def copies(self, resamples: slice = slice(None)) -> Floats:
        """Return how many times each case counts, shape (resamples, cases), pair after pair."""
        pairs, second = np.divmod(np.arange(len(self))[resamples], 2)
        return 1 + STEP * (1 - 2 * second[:, None]) * self.signs[pairs]

    def errors(
        self, fixed: SamplingError, areas: Floats, *, discontinuous: bool = False
    ) -> RetrainingErrors:
        """Turn an area's value in each resample into simulated errors.

        `fixed` is the area's sampling error if the scores stayed as they are.
        """
        first, second = (fixed.small_sample_factor * areas / STEP).reshape(-1, 2).T
        testing = self.signs[:, self.cases.get_indexer(fixed.cases)] @ fixed.terms
        training = (first - second) / 2 - testing
        return RetrainingErrors(testing, training, (first + second) / 2, discontinuous)


def draw_resamples(
    studies: Sequence[np.ndarray], resamples: int, rng: Seed
) -> list[list[Resamples]]:
    """Draw the resamples of several studies, so that any two that share cases can be paired.

    A study's own draw depends on nothing but its cases and the seed. Studies that share only
    some of their cases get a second draw, which is made for all their cases together. Each study is
    given as its distinct case labels, and gets a list of one or two draws, its own first.
    """
    pairs = whole_number(resamples, "resamples", 20) // 2
    seed = int(np.random.default_rng(rng).integers(2**63))
    case_sets = [frozenset(labels.tolist()) for labels in studies]
    unions = _linked_unions(set(case_sets))
    draws = {cases: _draw(cases, pairs, seed) for cases in {*case_sets, *unions.values()}}

    def of(labels: np.ndarray, cases: frozenset[Hashable]) -> Resamples:
        columns, signs, identity = draws[cases]
        chosen = [columns[label] for label in labels.tolist()]
        return Resamples(pd.Index(labels), signs[:, chosen], identity)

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
) -> tuple[dict[Hashable, int], Signs, str]:
    """Return each case's column, the signs, and their identity."""
    labels = sorted(cases, key=natural_key)
    signs = balanced_signs(pairs, len(labels), np.random.default_rng(seed))
    # 1 and 1.0 are one label.
    names = [
        int(each) if isinstance(each, float) and each.is_integer() else each for each in labels
    ]
    identity = hashlib.sha256(repr(names).encode() + signs.tobytes()).hexdigest()
    return {label: column for column, label in enumerate(labels)}, signs, identity


def balanced_signs(pairs: int, cases: int, rng: np.random.Generator) -> Signs:
    """Choose which cases go up in each pair of resamples, so that no two cases move together.

    With independent signs, two cases would agree more often than not by chance, and that is most
    of a bootstrap's Monte Carlo error. These are columns of Paley's orthogonal matrix, in which
    the sign at row r and column c says whether r - c is a square modulo a prime.

    The result has the shape (pairs, cases). Cases beyond the matrix's size get further shuffled
    copies of it. If `pairs` is enough for all 2^(cases - 1) splits, those are the rows.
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
    """Say whether a number above 1 is prime."""
    return all(number % divisor for divisor in range(2, math.isqrt(number) + 1))
