"""Compiled loops that score each case with the template trained on all the others.

Averages over all rows are formed once. If a cell of total weight n has the average A of some
quantity a, then without k rows that each weigh c the average is

    A + c / (n - k c) * (the sum of A - a over those rows).

With a = x this gives a fold's means, and with a = x x' its covariance. A fold reads only its own
rows, so the cost is linear in the number of images, however many sub-ensembles there are.

`cell` is 2 * sub-ensemble + truth. Fold f holds out the rows starts[f]:starts[f + 1], which count
copies[f] times. `peers` is each row's k: the rows of its case in its cell. A symmetric matrix is
kept as its lower triangle, row after row.
"""

import numpy as np

from ..compiling import kernel
from ..validation import Floats, Ints

#: In whitened coordinates, a variance below this means that a fold has no noise along an axis.
_EMPTY_AXIS = 1e-10
#: Woodbury's identity is left to the direct solve if a fold keeps less of some axis's variance.
_LEAST_KEPT = 1e-4


@kernel(inline="always")
def _add_outer(matrices: Floats, i: int, weight: float, vectors: Floats, j: int) -> None:
    """Add weight * v v' to matrices[i], where v is vectors[j]."""
    k = 0
    for a in range(vectors.shape[1] if matrices.shape[1] else 0):
        scaled = weight * vectors[j, a]
        for b in range(a + 1):
            matrices[i, k] += scaled * vectors[j, b]
            k += 1


@kernel(inline="always")
def _add(targets: Floats, i: int, weight: float, sources: Floats, j: int) -> None:
    """Add weight * sources[j] to targets[i]."""
    for k in range(targets.shape[1]):
        targets[i, k] += weight * sources[j, k]


@kernel(inline="always")
def _solve(matrix: Floats, vector: Floats) -> None:
    """Solve in place, by Cholesky's method, ignoring empty axes."""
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
def _cell_averages(
    residuals: Floats, cell: Ints, starts: Ints, copies: Floats, cells: int, packed: int
) -> tuple[Floats, Floats, Floats]:
    """Return each cell's total weight, its average of x and its average of x x'."""
    counts = np.zeros(cells)
    means, products = np.zeros((cells, residuals.shape[1])), np.zeros((cells, packed))
    for fold in range(len(copies)):
        for row in range(starts[fold], starts[fold + 1]):
            counts[cell[row]] += copies[fold]
    for fold in range(len(copies)):
        for row in range(starts[fold], starts[fold + 1]):
            weight = copies[fold] / counts[cell[row]]
            _add(means, cell[row], weight, residuals, row)
            _add_outer(products, cell[row], weight, residuals, row)
    return counts, means, products


@kernel(error_model="numpy")
def score_cases(
    residuals: Floats,
    gap: Floats,
    cell: Ints,
    peers: Ints,
    starts: Ints,
    copies: Floats,
    shares: Floats,
    noise: Floats,
    prewhiten: bool,
    wanted: Ints,
) -> tuple[Floats, Floats]:
    """Return the rows' held-out LD scores and the templates, which are 0 in folds not `wanted`.

    `residuals` are rows minus their class mean, and `gap` is the difference of those means. In
    class t, with the total weight n_t, the cells' averages are mixed by their `shares` into m_t
    and M_t. The covariance is the sum of n_t (M_t - m_t m_t') / (n_0 + n_1 - 2), plus noise[fold]
    on the diagonal. Without `prewhiten` it is the identity.
    """
    size, cells = residuals.shape[1], 2 * len(shares)
    packed = size * (size + 1) // 2 if prewhiten else 0
    counts, cell_means, products = _cell_averages(residuals, cell, starts, copies, cells, packed)
    all_sizes, all_means, all_products = np.zeros(2), np.zeros((2, size)), np.zeros((2, packed))
    for c in range(cells):
        all_sizes[c % 2] += counts[c]
        _add(all_means, c % 2, shares[c // 2], cell_means, c)
        _add(all_products, c % 2, shares[c // 2], products, c)

    scores, templates = np.zeros(len(residuals)), np.zeros((len(copies), size))
    sizes, means, covariance = np.zeros(2), np.zeros((2, size)), np.zeros((1, packed))
    for fold in wanted:
        sizes[0], sizes[1] = all_sizes[0], all_sizes[1]
        for row in range(starts[fold], starts[fold + 1]):
            sizes[cell[row] % 2] -= copies[fold]
        divisor = max(sizes[0] + sizes[1] - 2, 1.0)  # a small resample may weigh less than 2

        means[:], covariance[:] = 0.0, 0.0
        for row in range(starts[fold], starts[fold + 1]):
            c, t = cell[row], cell[row] % 2
            step = shares[c // 2] * copies[fold] / (counts[c] - peers[row] * copies[fold])
            _add(means, t, step, cell_means, c)
            _add(means, t, -step, residuals, row)
            _add(covariance, 0, step * sizes[t] / divisor, products, c)
            _add_outer(covariance, 0, -step * sizes[t] / divisor, residuals, row)
        for t in range(2):
            _add(means, t, 1.0, all_means, t)
            _add(covariance, 0, sizes[t] / divisor, all_products, t)
            _add_outer(covariance, 0, -sizes[t] / divisor, means, t)

        for a in range(size):
            templates[fold, a] = gap[a] + means[1, a] - means[0, a]
        if prewhiten:
            for a in range(noise.shape[1]):
                covariance[0, a * (a + 3) // 2] += noise[fold, a]
            _solve(covariance[0], templates[fold])
        for row in range(starts[fold], starts[fold + 1]):
            for a in range(size):
                position = residuals[row, a] + (cell[row] % 2 - 0.5) * gap[a]
                scores[row] += templates[fold, a] * (position - (means[0, a] + means[1, a]) / 2)
    return scores, templates


@kernel(error_model="numpy")
def score_cases_sharing(
    residuals: Floats,
    gaps: Floats,
    cell: Ints,
    peers: Ints,
    starts: Ints,
    case_starts: Ints,
    copies: Floats,
    noise: Floats,
    sharing: float,
) -> tuple[Floats, Floats]:
    """Return each row's held-out LD score and each fold's template, with a shared covariance.

    A fold is one case in one sub-ensemble, and case i has the folds case_starts[i] and on.
    `residuals` are rows minus their cell's mean, and gaps[j] is the difference of sub-ensemble
    j's means. Its scatter S_j is the sum of n (M - m m') over its two cells. The covariance is
    (1 - sharing) S_j / (n_j - 2) + sharing S / dof, where S sums all scatters without the case.
    """
    parts, size = gaps.shape
    packed = size * (size + 1) // 2
    counts, means, products = _cell_averages(residuals, cell, starts, copies, 2 * parts, packed)
    scatters, all_scatter = np.zeros((parts, packed)), np.zeros((1, packed))
    for c in range(2 * parts):
        _add(scatters, c // 2, counts[c], products, c)
        _add_outer(scatters, c // 2, -counts[c], means, c)
    for j in range(parts):
        _add(all_scatter, 0, 1.0, scatters, j)
    all_weight = counts.sum()

    scores, templates = np.zeros(len(residuals)), np.zeros((len(copies), size))
    losses, shifts = np.zeros((parts, packed)), np.zeros((2 * parts, size))
    pooled, covariance = np.zeros((1, packed)), np.zeros((1, packed))
    deviation, left = np.zeros((1, size)), np.zeros(2)
    for case in range(len(case_starts) - 1):
        first, last = case_starts[case], case_starts[case + 1]
        pooled[:] = 0.0
        _add(pooled, 0, 1.0, all_scatter, 0)
        for fold in range(first, last):
            # A scatter loses its rows' deviations, and the shift of the means that they leave.
            j = cell[starts[fold]] // 2
            losses[j], shifts[2 * j], shifts[2 * j + 1], left[:] = 0.0, 0.0, 0.0, 0.0
            for row in range(starts[fold], starts[fold + 1]):
                c = cell[row]
                left[c % 2] = counts[c] - peers[row] * copies[fold]
                for a in range(size):
                    deviation[0, a] = residuals[row, a] - means[c, a]
                _add(shifts, c, -copies[fold] / left[c % 2], deviation, 0)
                _add_outer(losses, j, copies[fold], deviation, 0)
            for t in range(2):
                _add_outer(losses, j, left[t], shifts, 2 * j + t)
            _add(pooled, 0, -1.0, losses, j)

        # Each cell's mean uses up one image, of the average weight.
        held_out = starts[last] - starts[first]
        dof = (all_weight - held_out * copies[first]) * (
            1 - 2 * parts / (len(residuals) - held_out)
        )
        for fold in range(first, last):
            j = cell[starts[fold]] // 2
            weight = (starts[fold + 1] - starts[fold]) * copies[fold]
            own = (1 - sharing) / max(counts[2 * j] + counts[2 * j + 1] - weight - 2, 1.0)
            for k in range(packed):
                covariance[0, k] = own * (scatters[j, k] - losses[j, k])
            _add(covariance, 0, sharing / dof, pooled, 0)
            for a in range(noise.shape[1]):
                covariance[0, a * (a + 3) // 2] += noise[fold, a]

            for c in range(2 * j, 2 * j + 2):
                _add(shifts, c, 1.0, means, c)  # now the fold's means
            for a in range(size):
                templates[fold, a] = gaps[j, a] + shifts[2 * j + 1, a] - shifts[2 * j, a]
            _solve(covariance[0], templates[fold])
            for row in range(starts[fold], starts[fold + 1]):
                for a in range(size):
                    position = residuals[row, a] + (cell[row] % 2 - 0.5) * gaps[j, a]
                    midpoint = (shifts[2 * j, a] + shifts[2 * j + 1, a]) / 2
                    scores[row] += templates[fold, a] * (position - midpoint)
    return scores, templates


@kernel(error_model="numpy")
def centre_and_weigh(rows: Floats, truth: Ints, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the classes' weights and means, and each row's sqrt(weight) (row - class mean)."""
    sizes, means, weighted = np.zeros(2), np.zeros((2, rows.shape[1])), np.empty(rows.shape)
    for row in range(len(rows)):
        sizes[truth[row]] += weights[row]
    for row in range(len(rows)):
        _add(means, truth[row], weights[row] / sizes[truth[row]], rows, row)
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
        _solve(matrix, solved[:r])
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
