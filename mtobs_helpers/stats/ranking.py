"""Sort many rows of scores, several times faster than `numpy.argsort` does.

NumPy sorts numbers much faster than it finds their order. So each score is turned into an integer
that sorts in the same way, and its last few bits are replaced by its position. After sorting, those
bits are the order. Where two scores differ only in the bits that were lost, the order may be wrong,
so such a row is sorted again in the usual way.
"""

import numpy as np

from ..compiling import kernel
from ..validation import Floats, Ints, Mask

_ALL_BUT_THE_SIGN = 2**63 - 1


def rising_order(scores: Floats) -> tuple[Ints, Mask]:
    """Return the positions that sort each row of scores. Ties come in any order.

    The scores may be infinite. The second result says for each row whether two of its scores are
    equal or very nearly so. The other rows have no tie.
    """
    last_bits = 2 ** scores.shape[1].bit_length() - 1
    order = _numbered(scores.view(np.int64), last_bits)
    order.sort()
    close = _keep_positions(order, last_bits)
    order[close] = scores[close].argsort()
    return order, close


@kernel()
def _numbered(bits: Ints, last_bits: int) -> Ints:
    """Return integers that rise with the scores, and end in their positions."""
    keys = np.empty(bits.shape, np.int64)
    for r in range(len(bits)):
        for position in range(bits.shape[1]):
            key = bits[r, position]
            if key < 0:  # a float is a sign and a size, so the negative ones run backwards
                key = -(key & _ALL_BUT_THE_SIGN)
            keys[r, position] = (key & ~last_bits) | position
    return keys


@kernel()
def _keep_positions(keys: Ints, last_bits: int) -> Mask:
    """Cut sorted keys down to their positions, and say in which rows two differed in no more."""
    close = np.zeros(len(keys), np.bool_)
    for r in range(len(keys)):
        alike = 0
        for k in range(keys.shape[1] - 1):
            alike += (keys[r, k] & ~last_bits) == (keys[r, k + 1] & ~last_bits)
        close[r] = alike > 0
        for k in range(keys.shape[1]):
            keys[r, k] &= last_bits
    return close


@kernel()
def reverse_ties(scores: Floats, order: Ints) -> Ints:
    """Return the other rising order, in which each run of equal scores is taken backwards."""
    reverse, images = np.empty(order.shape, np.int64), order.shape[1]
    for r in range(len(order)):
        start = 0
        for end in range(1, images + 1):
            if end == images or scores[r, order[r, end]] != scores[r, order[r, start]]:
                for k in range(start, end):
                    reverse[r, k] = order[r, start + end - 1 - k]
                start = end
    return reverse
