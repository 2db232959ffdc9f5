"""Sort many rows of scores, three times as fast as `numpy.argsort` does.

NumPy sorts numbers much faster than it finds their order. So the last few bits of each score are
replaced by its position. After sorting, those bits are the order. Where two scores differ only in
the bits that were lost, the order may be wrong, so those few are sorted again in full.
"""

import numpy as np

from ..compiling import downwards, loop, together
from ..observers.moments import batches
from ..validation import Floats, Ints, Mask

#: Scores are sorted in batches of about so many, which stay in the processor's cache.
_BATCH = 40_000


def rising_order(scores: Floats) -> tuple[Ints, Mask]:
    """Return the positions that sort each row of scores. Ties come in any order.

    The scores may be infinite. The second result says for each row whether two of its scores are
    equal, or one is infinite.
    """
    last_bits, order = 2 ** scores.shape[1].bit_length() - 1, np.empty(scores.shape, np.int64)
    _number.run(1e-8 * scores.size, scores.view(np.int64), last_bits, order)
    rows = batches(len(scores), scores.shape[1], _BATCH)
    return order, np.concatenate([_sort(order[each], scores[each], last_bits) for each in rows])


@loop
def _number(bits: Ints, last_bits: int, numbered: Ints) -> None:
    """Put each score's position in its last bits. An image's scores may lie side by side."""
    for k in together(bits.shape[1]):
        for r in downwards(len(bits)):
            numbered[r, k] = bits[r, k] & ~last_bits | k


def _sort(bits: Ints, scores: Floats, last_bits: int) -> Mask:
    """Turn rows of numbered scores into their order, and say which may have ties."""
    bits.view(float).sort()
    infinite = np.isnan(bits.view(float)[:, -1])  # a numbered infinity is a NaN
    rounded = (bits & ~last_bits).view(float)
    close = (rounded[:, 1:] == rounded[:, :-1]) & ~infinite[:, None]
    bits &= last_bits
    if infinite.any():
        bits[infinite] = scores[infinite].argsort()
    return infinite | _settle(bits, scores, close) if close.any() else infinite


def _settle(order: Ints, scores: Floats, close: Mask) -> Mask:
    """Put right the order of the scores that are `close` to the next, and say which rows tie."""
    doubtful = np.zeros(order.shape, bool)
    doubtful[:, 1:] = close
    doubtful[:, :-1] |= close
    rows, places = np.divmod(np.flatnonzero(doubtful), order.shape[1])
    images, same_row = order[rows, places], rows[1:] == rows[:-1]
    values = scores[rows, images]
    if (same_row & (values[1:] < values[:-1])).any():
        rising = np.lexsort((values, rows))
        order[rows, places], values = images[rising], values[rising]
    return np.bincount(rows[1:][same_row & (values[1:] == values[:-1])], minlength=len(order)) > 0


def reverse_ties(scores: Floats, order: Ints) -> Ints:
    """Return the other rising order, in which each run of equal scores is taken backwards."""
    ranked = np.take_along_axis(scores, order, axis=1)
    first = np.ones(ranked.shape, bool)
    first[:, 1:] = ranked[:, 1:] != ranked[:, :-1]
    edges = np.append(np.flatnonzero(first), first.size)
    mirrored = np.repeat(edges[:-1] + edges[1:] - 1, np.diff(edges)) - np.arange(first.size)
    return order.take(mirrored).reshape(order.shape)
