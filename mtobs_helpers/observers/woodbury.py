"""The compiled loops of `low_rank`. Fold f holds out the rows starts[f]:starts[f + 1]."""

import numpy as np

from ..compiling import kernel
from ..validation import Floats, Ints
from .downdate import cholesky_solve

#: Woodbury's identity is left to the direct solve if a fold keeps less of some axis's variance.
_LEAST_KEPT = 1e-4


@kernel(error_model="numpy")
def centre_and_weigh(rows: Floats, truth: Ints, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the classes' weights and means, and each row's sqrt(weight) (row - class mean)."""
    sizes, means, weighted = np.zeros(2), np.zeros((2, rows.shape[1])), np.empty(rows.shape)
    for row in range(len(rows)):
        sizes[truth[row]] += weights[row]
    for row in range(len(rows)):
        share = weights[row] / sizes[truth[row]]
        for a in range(rows.shape[1]):
            means[truth[row], a] += share * rows[row, a]
    for row in range(len(rows)):
        root = np.sqrt(weights[row])
        for a in range(rows.shape[1]):
            weighted[row, a] = root * (rows[row, a] - means[truth[row], a])
    return sizes, means, weighted


@kernel(error_model="numpy")
def score_cases_low_rank(
    z: Floats, gap: Floats, truth: Ints, weights: Floats, starts: Ints, sizes: Floats
) -> Floats:
    """Return each row's held-out LD score by Woodbury's identity, or NaN where that is unsafe.

    The rows of `z` are those of `centre_and_weigh`, in coordinates in which their scatter is the
    identity. Class t weighs sizes[t] in all. Without a fold's r rows Z the scatter is I - Z' C Z,
    where C^-1 is the identity less sqrt(w_i w_j) / sizes[t] for two rows of class t. Its inverse,

        I + Z' (C^-1 - Z Z')^-1 Z,

    needs a solve of size r, however many channels there are. The fold's gap is gap + Z' a for
    some r numbers a, and so is its template. Only the rows' inner products are needed.
    """
    most = 0
    for fold in range(len(starts) - 1):
        most = max(most, starts[fold + 1] - starts[fold])
    inner, matrix = np.zeros((most, most)), np.zeros(most * (most + 1) // 2)
    a, roots, solved, along = np.zeros(most), np.zeros(most), np.zeros(most), np.zeros(most)
    scores, left, gap_squared = np.zeros(len(z)), np.zeros(2), 0.0
    for c in range(len(gap)):
        gap_squared += gap[c] * gap[c]

    for fold in range(len(starts) - 1):
        first, r = starts[fold], starts[fold + 1] - starts[fold]
        left[0], left[1] = sizes[0], sizes[1]
        for i in range(r):
            left[truth[first + i]] -= weights[first + i]
            roots[i] = np.sqrt(weights[first + i])

        k = 0
        for i in range(r):  # the matrix C^-1 - Z Z', and Z gap
            row, t, product = first + i, truth[first + i], 0.0
            a[i] = (1 - 2 * t) * roots[i] / left[t]  # the mean moves by -z root / left
            for c in range(len(gap)):
                product += z[row, c] * gap[c]
            along[i] = product
            for j in range(i + 1):
                product = 0.0
                for c in range(len(gap)):
                    product += z[row, c] * z[first + j, c]
                inner[i, j] = inner[j, i] = product
                matrix[k] = -product - (truth[first + j] == t) * roots[i] * roots[j] / sizes[t]
                k += 1
            matrix[k - 1] += 1

        for i in range(r):  # Z times the fold's gap
            solved[i] = along[i]
            for j in range(r):
                solved[i] += inner[i, j] * a[j]
        cholesky_solve(matrix.reshape(-1, 1), solved[:r].reshape(-1, 1))
        divisor, on_gap = max(left[0] + left[1] - 2, 1.0), gap_squared
        for i in range(r):
            reciprocal = matrix[i * (i + 3) // 2]
            if not 0 < reciprocal * reciprocal < 1 / _LEAST_KEPT:
                divisor = np.nan
            a[i] += solved[i]  # now those of the template
            on_gap += a[i] * along[i]

        on_midpoint = 0.0
        for i in range(r):
            for j in range(r):
                along[i] += inner[i, j] * a[j]  # now Z times the template
            on_midpoint -= along[i] * roots[i] / left[truth[first + i]] / 2
        for i in range(r):
            on_row = along[i] / roots[i] + (truth[first + i] - 0.5) * on_gap
            scores[first + i] = divisor * (on_row - on_midpoint)
    return scores
