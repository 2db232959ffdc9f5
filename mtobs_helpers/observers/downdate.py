"""Compiled loops that score each case with the template trained on all the others.

Sums over all rows are formed once. A fold subtracts its own case from them, so the cost is linear
in the number of images. Rows are sorted by case, and `cell` is 2 * sub-ensemble + truth.
"""

import numpy as np

from ..compiling import kernel
from ..validation import Floats, Ints

#: In whitened coordinates, a variance below this means that a fold has no noise along an axis.
_EMPTY_AXIS = 1e-10


@kernel(inline="always")
def _add_row(
    residuals: Floats, row: int, cell: int, weight: float, sums: Floats, products: Floats
) -> None:
    for a in range(residuals.shape[1]):
        sums[cell, a] += weight * residuals[row, a]
    k = 0
    for a in range(residuals.shape[1] if products.shape[1] else 0):
        for b in range(a + 1):
            products[cell, k] += weight * residuals[row, a] * residuals[row, b]
            k += 1


@kernel(inline="always")
def _solve(matrix: Floats, vector: Floats) -> None:
    """Solve in place, by Cholesky's method on a packed lower triangle, ignoring empty axes."""
    size = len(vector)
    for a in range(size):
        row = a * (a + 1) // 2
        for b in range(a + 1):
            other = b * (b + 1) // 2
            value = matrix[row + b]
            for k in range(b):
                value -= matrix[row + k] * matrix[other + k]
            if b < a:
                matrix[row + b] = value * matrix[other + b]
                vector[a] -= matrix[row + b] * vector[b]
            else:  # the diagonal holds reciprocals
                matrix[row + a] = 1 / np.sqrt(value) if value > _EMPTY_AXIS else 0.0
                vector[a] *= matrix[row + a]
    for a in range(size - 1, -1, -1):
        row = a * (a + 1) // 2
        vector[a] *= matrix[row + a]
        for b in range(a):
            vector[b] -= matrix[row + b] * vector[a]


@kernel(error_model="numpy")
def score_cases(
    residuals: Floats,
    gap: Floats,
    cell: Ints,
    starts: Ints,
    copies: Floats,
    shares: Floats,
    origin: Floats,
    prewhiten: bool,
) -> Floats:
    """Return each row's held-out LD score and, second, its held-out Hotelling score.

    `residuals` are rows minus their class mean, `gap` is the difference of those means and
    `origin` is the features' zero, seen from their midpoint. Case c has the rows
    starts[c]:starts[c + 1] and counts copies[c] times. Without `prewhiten` the covariance is
    taken to be the identity.
    """
    size, cells = residuals.shape[1], 2 * len(shares)
    packed = size * (size + 1) // 2 if prewhiten else 0
    counts, sums, products = np.zeros(cells), np.zeros((cells, size)), np.zeros((cells, packed))
    for case in range(len(copies)):
        for row in range(starts[case], starts[case + 1]):
            counts[cell[row]] += copies[case]
            _add_row(residuals, row, cell[row], copies[case], sums, products)

    scores = np.zeros((2, len(residuals)))
    fold_counts, fold_sums, fold_products = counts.copy(), sums.copy(), products.copy()
    sizes, means = np.zeros(2), np.zeros((2, size))
    covariance, template = np.zeros(packed), np.zeros(size)
    for case in range(len(copies)):
        for row in range(starts[case], starts[case + 1]):
            fold_counts[cell[row]] -= copies[case]
            _add_row(residuals, row, cell[row], -copies[case], fold_sums, fold_products)

        sizes[:], means[:], covariance[:] = 0.0, 0.0, 0.0
        for c in range(cells):
            sizes[c % 2] += fold_counts[c]
        divisor = sizes[0] + sizes[1] - 2
        for c in range(cells):
            weight = shares[c // 2] / fold_counts[c]
            for a in range(size):
                means[c % 2, a] += weight * fold_sums[c, a]
            weight *= sizes[c % 2] / divisor
            for k in range(packed):
                covariance[k] += weight * fold_products[c, k]
        for a in range(size):
            template[a] = gap[a] + means[1, a] - means[0, a]
        if prewhiten:
            for t in range(2):
                k, weight = 0, sizes[t] / divisor
                for a in range(size):
                    for b in range(a + 1):
                        covariance[k] -= weight * means[t, a] * means[t, b]
                        k += 1
            _solve(covariance, template)

        for row in range(starts[case], starts[case + 1]):
            c = cell[row]
            for a in range(size):
                position = residuals[row, a] + (c % 2 - 0.5) * gap[a]
                scores[0, row] += template[a] * (position - (means[0, a] + means[1, a]) / 2)
                scores[1, row] += template[a] * (position - origin[a])
                fold_sums[c, a] = sums[c, a]
            fold_counts[c] = counts[c]
            for k in range(packed):
                fold_products[c, k] = products[c, k]
    return scores
