"""Compiled loops that score each case with the template trained on all the others.

Averages over all rows are formed once. If a cell of total weight n has the average A of some
quantity a, then without k rows that each weigh c the average is

    A + c / (n - k c) * (the sum of A - a over those rows).

With a = x this gives a fold's means, and with a = x x' its covariance. A fold reads only its own
rows, so the cost is linear in the number of images, however many sub-ensembles there are.

`cell` is 2 * sub-ensemble + truth. Fold f holds out the rows starts[f]:starts[f + 1], which count
copies[f] times. `peers` is each row's k: the rows of its case in its cell. A symmetric matrix is
kept as its lower triangle, row after row.

All resamples go through the same steps with other numbers. So the resample, r, is the last axis of
the arrays and the innermost loop, which lets the processor do several at once. To follow the
algebra, ignore that axis.
"""

import numpy as np

from ..compiling import kernel
from ..validation import Floats, Ints

#: In whitened coordinates, a variance below this means that a fold has no noise along an axis.
_EMPTY_AXIS = 1e-10
#: "contract" lets the processor multiply and add in one step. It reorders no sum.
_loop = kernel(error_model="numpy", fastmath={"contract"}, forceinline=True)


@_loop
def _add(targets: Floats, weight: float, sources: Floats) -> None:
    """Add weight * sources to targets."""
    for k in range(len(targets)):
        for r in range(targets.shape[1]):
            targets[k, r] += weight * sources[k, r]


@_loop
def _add_outer(matrix: Floats, weights: Floats, vector: Floats) -> None:
    """Add weight * v v' to a matrix."""
    k = 0
    for a in range(len(vector)):
        for b in range(a + 1):
            for r in range(len(weights)):
                matrix[k, r] += weights[r] * vector[a, r] * vector[b, r]
            k += 1


@_loop
def _cell_averages(
    residuals: Floats, cell: Ints, starts: Ints, copies: Floats, cells: int, packed: int
) -> tuple[Floats, Floats, Floats]:
    """Return each cell's total weight, its average of x and its average of x x'."""
    size, resamples = residuals.shape[1], copies.shape[1]
    counts = np.zeros((cells, resamples))
    means = np.zeros((cells, size, resamples))
    products = np.zeros((cells, packed, resamples))
    for fold in range(len(copies)):
        for row in range(starts[fold], starts[fold + 1]):
            c, k = cell[row], 0
            for r in range(resamples):
                counts[c, r] += copies[fold, r]
            for a in range(size):
                x = residuals[row, a]
                for r in range(resamples):
                    means[c, a, r] += copies[fold, r] * x
                for b in range(a + 1 if packed else 0):
                    product = x * residuals[row, b]
                    for r in range(resamples):
                        products[c, k, r] += copies[fold, r] * product
                    k += 1
    _divide(means, counts)
    _divide(products, counts)
    return counts, means, products


@_loop
def _divide(sums: Floats, counts: Floats) -> None:
    """Turn each cell's sums into averages."""
    for c in range(len(sums)):
        for k in range(sums.shape[1]):
            for r in range(sums.shape[2]):
                sums[c, k, r] /= counts[c, r]


@_loop
def _mix(averages: Floats, shares: Floats) -> Floats:
    """Return each class's average, in which the sub-ensembles count by their shares."""
    cells, size, resamples = averages.shape
    mixed = np.zeros((2, size, resamples))
    for c in range(cells):
        _add(mixed[c % 2], shares[c // 2], averages[c])
    return mixed


@_loop
def cholesky_solve(matrix: Floats, vector: Floats) -> None:
    """Solve in place, by Cholesky's method, ignoring empty axes."""
    size, resamples = vector.shape
    for a in range(size):
        row = a * (a + 1) // 2
        for b in range(a + 1):
            other = b * (b + 1) // 2
            for k in range(b):
                for r in range(resamples):
                    matrix[row + b, r] -= matrix[row + k, r] * matrix[other + k, r]
            if b < a:
                for r in range(resamples):
                    matrix[row + b, r] *= matrix[other + b, r]
                    vector[a, r] -= matrix[row + b, r] * vector[b, r]
        for r in range(resamples):  # the diagonal holds reciprocals
            variance = matrix[row + a, r]
            matrix[row + a, r] = 1 / np.sqrt(variance) if variance > _EMPTY_AXIS else 0.0
            vector[a, r] *= matrix[row + a, r]
    for a in range(size - 1, -1, -1):
        row = a * (a + 1) // 2
        for r in range(resamples):
            vector[a, r] *= matrix[row + a, r]
        for b in range(a):
            for r in range(resamples):
                vector[b, r] -= matrix[row + b, r] * vector[a, r]


@_loop
def _set_to_gap(template: Floats, gap: Floats, means: Floats) -> None:
    """Start a template as the difference of a fold's class means, given those of its residuals."""
    for a in range(len(gap)):
        whole = gap[a]
        for r in range(template.shape[1]):
            template[a, r] = whole + means[1, a, r] - means[0, a, r]


@_loop
def _score(
    score: Floats, template: Floats, residual: Floats, truth: int, gap: Floats, means: Floats
) -> None:
    """Add to `score` the template times an image, measured from midway between the fold's means."""
    for a in range(len(gap)):
        position = residual[a] + (truth - 0.5) * gap[a]
        for r in range(len(score)):
            score[r] += template[a, r] * (position - (means[0, a, r] + means[1, a, r]) / 2)


@_loop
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
    templates: Floats,
) -> Floats:
    """Return the rows' held-out LD scores, which are 0 in folds not `wanted`.

    `residuals` are rows minus their class mean, and `gap` is the difference of those means. In
    class t, with the total weight n_t, the cells' averages are mixed by their `shares` into m_t
    and M_t. The covariance is the sum of n_t (M_t - m_t m_t') / (n_0 + n_1 - 2), plus noise[fold]
    on the diagonal. Without `prewhiten` it is the identity. The folds' templates are added to
    `templates`, unless that is empty.
    """
    size, resamples, cells = residuals.shape[1], copies.shape[1], 2 * len(shares)
    packed = size * (size + 1) // 2 if prewhiten else 0
    counts, cell_means, products = _cell_averages(residuals, cell, starts, copies, cells, packed)
    all_means, all_products = _mix(cell_means, shares), _mix(products, shares)
    all_sizes = np.zeros((2, resamples))
    for c in range(cells):
        for r in range(resamples):
            all_sizes[c % 2, r] += counts[c, r]

    scores, score = np.zeros((resamples, len(residuals))), np.zeros(resamples)
    means, covariance = np.zeros((2, size, resamples)), np.zeros((packed, resamples))
    template = np.zeros((size, resamples))
    factor, step, weight = np.zeros((2, resamples)), np.zeros(resamples), np.zeros(resamples)
    for fold in wanted:
        rows = range(starts[fold], starts[fold + 1])
        present = 0
        for row in rows:
            present += cell[row] % 2
        absent = starts[fold + 1] - starts[fold] - present
        for r in range(resamples):
            n0 = all_sizes[0, r] - absent * copies[fold, r]
            n1 = all_sizes[1, r] - present * copies[fold, r]
            divisor = max(n0 + n1 - 2, 1.0)  # a small resample may weigh less than 2
            factor[0, r] = n0 / divisor
            factor[1, r] = n1 / divisor

        # Start from the averages of all rows, and take the fold's rows out of them.
        for t in range(2):
            for a in range(size):
                for r in range(resamples):
                    means[t, a, r] = all_means[t, a, r]
        for k in range(packed):
            for r in range(resamples):
                covariance[k, r] = (
                    factor[0, r] * all_products[0, k, r] + factor[1, r] * all_products[1, k, r]
                )
        for row in rows:
            c, t, k = cell[row], cell[row] % 2, 0
            share, together = shares[c // 2], peers[row]
            for r in range(resamples):
                step[r] = share * copies[fold, r] / (counts[c, r] - together * copies[fold, r])
                weight[r] = factor[t, r] * step[r]
            for a in range(size):
                x = residuals[row, a]
                for r in range(resamples):
                    means[t, a, r] += step[r] * (cell_means[c, a, r] - x)
                for b in range(a + 1 if prewhiten else 0):
                    product = x * residuals[row, b]
                    for r in range(resamples):
                        covariance[k, r] += weight[r] * (products[c, k, r] - product)
                    k += 1

        _set_to_gap(template, gap, means)
        if prewhiten:
            k = 0
            for a in range(size):
                for b in range(a + 1):
                    for r in range(resamples):
                        covariance[k, r] -= (
                            factor[0, r] * means[0, a, r] * means[0, b, r]
                            + factor[1, r] * means[1, a, r] * means[1, b, r]
                        )
                    k += 1
                for r in range(noise.shape[2]):
                    covariance[k - 1, r] += noise[fold, a, r]
            cholesky_solve(covariance, template)
        for row in rows:
            _score(score, template, residuals[row], cell[row] % 2, gap, means)
            for r in range(resamples):
                scores[r, row], score[r] = score[r], 0.0
        if len(templates):
            _add(templates[fold], 1.0, template)
    return scores.T


@_loop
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
    templates: Floats,
) -> Floats:
    """Return each row's held-out LD score, with a shared covariance.

    A fold is one case in one sub-ensemble, and case i has the folds case_starts[i] and on.
    `residuals` are rows minus their cell's mean, and gaps[j] is the difference of sub-ensemble
    j's means. Its scatter S_j is the sum of n (M - m m') over its two cells. The covariance is
    (1 - sharing) S_j / (n_j - 2) + sharing S / dof, where S sums all scatters without the case.
    `noise` and `templates` are as in `score_cases`.
    """
    (parts, size), resamples = gaps.shape, copies.shape[1]
    packed = size * (size + 1) // 2
    counts, means, products = _cell_averages(residuals, cell, starts, copies, 2 * parts, packed)
    scatters, all_scatter = np.zeros((parts, packed, resamples)), np.zeros((packed, resamples))
    all_weight, negative = np.zeros(resamples), np.zeros(resamples)
    for c in range(2 * parts):
        for r in range(resamples):
            all_weight[r] += counts[c, r]
            negative[r] = -counts[c, r]
        for k in range(packed):
            for r in range(resamples):
                scatters[c // 2, k, r] += counts[c, r] * products[c, k, r]
        _add_outer(scatters[c // 2], negative, means[c])
    for j in range(parts):
        _add(all_scatter, 1.0, scatters[j])

    scores = np.zeros((len(residuals), resamples))
    losses, shifts = np.zeros((parts, packed, resamples)), np.zeros((2 * parts, size, resamples))
    pooled, covariance = np.zeros((packed, resamples)), np.zeros((packed, resamples))
    deviation, template = np.zeros((size, resamples)), np.zeros((size, resamples))
    left, own, shared = np.zeros((2, resamples)), np.zeros(resamples), np.zeros(resamples)
    for case in range(len(case_starts) - 1):
        first, last = case_starts[case], case_starts[case + 1]
        pooled[:] = 0.0
        _add(pooled, 1.0, all_scatter)
        for fold in range(first, last):
            # A scatter loses its rows' deviations, and the shift of the means that they leave.
            j = cell[starts[fold]] // 2
            losses[j], shifts[2 * j], shifts[2 * j + 1], left[:] = 0.0, 0.0, 0.0, 0.0
            for row in range(starts[fold], starts[fold + 1]):
                c, together = cell[row], peers[row]
                for r in range(resamples):
                    left[c % 2, r] = counts[c, r] - together * copies[fold, r]
                for a in range(size):
                    x = residuals[row, a]
                    for r in range(resamples):
                        deviation[a, r] = x - means[c, a, r]
                    for r in range(resamples):
                        shifts[c, a, r] -= copies[fold, r] / left[c % 2, r] * deviation[a, r]
                _add_outer(losses[j], copies[fold], deviation)
            for t in range(2):
                _add_outer(losses[j], left[t], shifts[2 * j + t])
            _add(pooled, -1.0, losses[j])

        # Each cell's mean uses up one image, of the average weight.
        held_out = starts[last] - starts[first]
        free = 1 - 2 * parts / (len(residuals) - held_out)
        for r in range(resamples):
            shared[r] = sharing / ((all_weight[r] - held_out * copies[first, r]) * free)
        for fold in range(first, last):
            j, images = cell[starts[fold]] // 2, starts[fold + 1] - starts[fold]
            for r in range(resamples):
                weight = counts[2 * j, r] + counts[2 * j + 1, r] - images * copies[fold, r]
                own[r] = (1 - sharing) / max(weight - 2, 1.0)
            for k in range(packed):
                for r in range(resamples):
                    scatter = scatters[j, k, r] - losses[j, k, r]
                    covariance[k, r] = own[r] * scatter + shared[r] * pooled[k, r]
            for a in range(noise.shape[1]):
                for r in range(resamples):
                    covariance[a * (a + 3) // 2, r] += noise[fold, a, r]

            fold_means = shifts[2 * j : 2 * j + 2]
            for t in range(2):
                _add(fold_means[t], 1.0, means[2 * j + t])
            _set_to_gap(template, gaps[j], fold_means)
            cholesky_solve(covariance, template)
            for row in range(starts[fold], starts[fold + 1]):
                _score(scores[row], template, residuals[row], cell[row] % 2, gaps[j], fold_means)
            if len(templates):
                _add(templates[fold], 1.0, template)
    return scores
