"""The AUCs of all sub-ensembles and of their pool, from one pass over the sorted scores."""

import numpy as np

from ..compiling import kernel
from ..validation import Floats, Ints


@kernel(error_model="numpy")
def grouped_aucs(scores: Floats, order: Ints, cell: Ints, copies: Floats, shares: Floats) -> Floats:
    """Return the pooled AUC and then each sub-ensemble's, in each of several resamples.

    Parameters
    ----------
    scores : ndarray of shape (resamples, images)
        The scores. A tie counts one half.
    order : ndarray of int, shape (resamples, images)
        The rows in the order of rising scores.
    cell : ndarray of int, shape (images,)
        2 * sub-ensemble + truth.
    copies : ndarray of shape (resamples, images)
        How many times each image counts within its cell.
    shares : ndarray of shape (subensembles,)
        The sub-ensembles' weights, which sum to one.

    Returns
    -------
    ndarray of shape (resamples, 1 + subensembles)
        The AUCs.
    """
    resamples, images = scores.shape
    aucs = np.zeros((resamples, 1 + len(shares)))
    for r in range(resamples):
        totals = np.zeros(2 * len(shares))
        for row in range(images):
            totals[cell[row]] += copies[r, row]
        absent_below = np.zeros(1 + len(shares))
        start = 0
        while start < images:
            end = start + 1
            while end < images and scores[r, order[r, end]] == scores[r, order[r, start]]:
                end += 1
            # Half of the tied absent weight goes below the tied present images, and half above.
            for truth in (0, 1, 0):
                for k in range(start, end):
                    row = order[r, k]
                    if cell[row] % 2 != truth:
                        continue
                    j = cell[row] // 2
                    weight = copies[r, row] / totals[cell[row]]
                    if truth == 0:
                        absent_below[0] += shares[j] * weight / 2
                        absent_below[1 + j] += weight / 2
                    else:
                        aucs[r, 0] += shares[j] * weight * absent_below[0]
                        aucs[r, 1 + j] += weight * absent_below[1 + j]
            start = end
    return aucs
