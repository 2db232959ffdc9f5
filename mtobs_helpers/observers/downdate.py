"""Loops that score each case with the template trained on all the others.

The `moments` of all rows are formed once, and each fold takes its own rows out of them. So the
cost is linear in the number of images, however many sub-ensembles there are.

Case c counts copies[c, r] times in resample r. Several resamples go through the algebra at once:
see `compiling`. To follow it, think of one fold and one resample. Only the upper triangle of the
moments is used. Its indices 0 and 1 are the classes, and the channels follow from 2.
"""

from typing import Any, NamedTuple, TypeAlias

from ..compiling import at_least, each, following, in_lanes, loop, scratch, together
from ..validation import Floats, Ints
from .moments import Runs

#: A number for each of several resamples, or a table of such values.
Value: TypeAlias = Any
Table: TypeAlias = Any
#: In whitened coordinates, a variance below this means that a fold has no noise along an axis.
_EMPTY_AXIS = 1e-10


class Scoring(NamedTuple):
    """The rows that are scored, and where their results go. The resample is the last axis."""

    vectors: Floats
    #: The row of `scores` for each vector.
    places: Ints
    #: For each group, the difference of the class means from which the features are measured.
    gaps: Floats
    prewhiten: bool
    #: What each row's template adds to the diagonal of its covariance. It may be empty.
    noise: Floats
    scores: Floats
    #: Gets each row's template, unless it is empty.
    templates: Floats


@loop
def _class_means(moments: Table, means: Table, size: int) -> None:
    """Fill in the mean features of each class."""
    for t in range(2):
        reciprocal = 1.0 / moments[t, t]
        for a in range(2, size):
            means[t, a] = moments[t, a] * reciprocal


@loop
def _scatter(moments: Table, means: Table, a: int, b: int) -> Value:
    """Return one entry of the weighted sum of (x - its class's mean)(x - that mean)'."""
    return moments[a, b] - moments[0, a] * means[0, b] - moments[1, a] * means[1, b]


@loop
def _per_degree_of_freedom(moments: Table) -> Value:
    """Return the factor from a scatter to a covariance. A resample may weigh less than 2."""
    return 1.0 / at_least(moments[0, 0] + moments[1, 1] - 2.0, 1.0)


@loop
def _to_covariance(moments: Table, means: Table, rows: int, size: int) -> None:
    """Fill in the class means, and turn the channels' products, if any, into their covariance."""
    _class_means(moments, means, size)
    factor = _per_degree_of_freedom(moments)
    for a in range(2, rows):
        for b in range(a, size):
            moments[a, b] = factor * _scatter(moments, means, a, b)


@loop
def solve(matrix: Table, vector: Table, first: int, size: int) -> None:
    """Solve in place from the index `first` on, by the factors L D L', ignoring empty axes.

    The upper triangle becomes D L', the lower one L, and the diagonal 1 / D.
    """
    for a in range(first, size):
        variance, rest = matrix[a, a], vector[0, a]
        for k in range(first, a):
            variance = variance - matrix[a, k] * matrix[k, a]
            rest = rest - matrix[a, k] * vector[0, k]
        reciprocal = (variance > _EMPTY_AXIS) / at_least(variance, _EMPTY_AXIS)
        matrix[a, a], vector[0, a] = reciprocal, rest
        for b in range(a + 1, size):
            entry = matrix[a, b]
            for k in range(first, a):
                entry = entry - matrix[a, k] * matrix[k, b]
            matrix[a, b], matrix[b, a] = entry, entry * reciprocal
    for a in range(size - 1, first - 1, -1):
        rest = vector[0, a] * matrix[a, a]
        for b in range(a + 1, size):
            rest = rest - matrix[b, a] * vector[0, b]
        vector[0, a] = rest


@loop
def _score(
    task: Scoring, folds: Runs, fold: int, r: int, covariance: Table, means: Table, template: Table
) -> None:
    """Find a fold's template, and score its rows from midway between its class means."""
    vectors, gaps, size = task.vectors, task.gaps, task.vectors.shape[1]
    start, group = folds.starts[fold], folds.groups[fold]
    for a in range(2, size):
        template[0, a] = means[1, a] - means[0, a] + gaps[group, a - 2]
    if task.prewhiten:
        for a in range(2, 2 + task.noise.shape[1]):
            covariance[a, a] = covariance[a, a] + in_lanes(task.noise)[start, a - 2, r]
        solve(covariance, template, 2, size)
    middle = across = 0.0 * covariance[0, 0]
    for a in range(2, size):
        middle = middle + template[0, a] * (means[0, a] + means[1, a])
        across = across + template[0, a] * gaps[group, a - 2]
    for row in following(start, folds.sizes[fold]):
        score = (vectors[row, 1] - 0.5) * across - 0.5 * middle
        for a in range(2, size):
            score = score + template[0, a] * vectors[row, a]
        in_lanes(task.scores)[task.places[row], r] = score
        for a in range(task.templates.shape[1]):
            in_lanes(task.templates)[row, a, r] = template[0, a + 2]


@loop
def _without(
    moments: Table, totals: Table, own: Floats, group: int, fold: int, r: int, times: Value
) -> None:
    """Set `moments` to a group's `totals`, less those of a fold that counts so many `times`."""
    for a in range(own.shape[1]):
        for b in range(a, own.shape[2]):
            moments[a, b] = totals[group, a, b, r] - times * own[fold, a, b]


@loop
def score_cases(task: Scoring, folds: Runs, own: Floats, totals: Floats, copies: Floats) -> None:
    """Score folds, given their `own` moments, if the rows weigh the same in every fold."""
    whole, weights, (_, rows, size) = in_lanes(totals), in_lanes(copies), own.shape
    moments, means, template = scratch(rows, size), scratch(2, size), scratch(1, size)
    for fold in each(folds.sizes):
        for r in together(weights.shape[1]):
            _without(moments, whole, own, 0, fold, r, weights[folds.cases[fold], r])
            _to_covariance(moments, means, rows, size)
            _score(task, folds, fold, r, moments, means, template)


class Cells(NamedTuple):
    """The moments of an unbalanced design. A cell is 2 * sub-ensemble + truth."""

    #: Each sub-ensemble's weight in both classes.
    shares: Floats
    #: Each cell's weight, and its average of u u'.
    counts: Floats
    averages: Floats
    #: Each class's weight, and the mixture of its cells' averages by their shares.
    class_counts: Floats
    mixtures: Floats


class Parts(NamedTuple):
    """The rows of some folds in each cell. Fold f has counts[f] parts, from firsts[f] on."""

    firsts: Ints
    counts: Ints
    #: For each part: its cell, its number of rows, and its moments.
    cells: Ints
    sizes: Ints
    moments: Floats


@loop
def score_unbalanced(
    task: Scoring, folds: Runs, parts: Parts, cells: Cells, copies: Floats
) -> None:
    """Score folds whose absence changes the weights of the other rows.

    A class's moments are its weight times its mixture. If a cell of weight n has the average A,
    then without a part of k rows that each count w times the average is

        A + w / (n - k w) * (k A - the part's own moments).
    """
    counts, class_counts = in_lanes(cells.counts), in_lanes(cells.class_counts)
    averages, mixtures = in_lanes(cells.averages), in_lanes(cells.mixtures)
    weights, own, (_, rows, size) = in_lanes(copies), parts.moments, parts.moments.shape
    moments, means, template = scratch(rows, size), scratch(2, size), scratch(1, size)
    for fold in each(folds.sizes * len(counts) + parts.counts):
        for r in together(weights.shape[1]):
            times, present = weights[folds.cases[fold], r], 0
            for part in following(parts.firsts[fold], parts.counts[fold]):
                present = present + parts.cells[part] % 2 * parts.sizes[part]
            n0 = class_counts[0, r] - times * (folds.sizes[fold] - present)
            n1 = class_counts[1, r] - times * present
            for a in range(rows):
                for b in range(a, size):
                    moments[a, b] = n0 * mixtures[0, a, b, r] + n1 * mixtures[1, a, b, r]
            for part in following(parts.firsts[fold], parts.counts[fold]):
                cell, k = parts.cells[part], parts.sizes[part]
                weight = cells.shares[cell // 2] * (n1 * (cell % 2) + n0 * (1 - cell % 2))
                step = weight * times / (counts[cell, r] - times * k)
                for a in range(rows):
                    for b in range(a, size):
                        change = averages[cell, a, b, r] * k - own[part, a, b]
                        moments[a, b] = moments[a, b] + step * change
            _to_covariance(moments, means, rows, size)
            _score(task, folds, fold, r, moments, means, template)


class Pool(NamedTuple):
    """What the sub-ensembles share, for the cases from `first` on."""

    sharing: float
    first: int
    #: Each sub-ensemble's scatter.
    scatters: Floats
    #: For each case, the sum of those scatters, from which the loop takes the case out.
    sums: Floats
    #: For each case, the degrees of freedom of that sum.
    dofs: Floats


@loop
def score_sharing(
    task: Scoring, folds: Runs, own: Floats, totals: Floats, copies: Floats, pool: Pool
) -> None:
    """Score folds of one case in one sub-ensemble, with a covariance that is partly shared.

    If the sub-ensemble's scatter is S_j and their sum is S, both without the case, that covariance
    is (1 - sharing) S_j / (n_j - 2) + sharing S / dof.
    """
    whole, weights, size = in_lanes(totals), in_lanes(copies), own.shape[2]
    scatters, sums, dofs = in_lanes(pool.scatters), in_lanes(pool.sums), in_lanes(pool.dofs)
    moments, means, template = scratch(size, size), scratch(2, size), scratch(1, size)
    kinds = folds.groups * len(task.places) + folds.sizes
    for scoring in (False, True):  # a case must first have left all its sub-ensembles
        for fold in each(kinds):
            j, case = folds.groups[fold], folds.cases[fold] - pool.first
            for r in together(weights.shape[1]):
                _without(moments, whole, own, j, fold, r, weights[folds.cases[fold], r])
                _class_means(moments, means, size)
                apart = (1 - pool.sharing) * _per_degree_of_freedom(moments)
                shared = pool.sharing / dofs[case, r]
                for a in range(2, size):
                    for b in range(a, size):
                        left, pooled = _scatter(moments, means, a, b), sums[case, a - 2, b - 2, r]
                        if scoring:
                            moments[a, b] = apart * left + shared * pooled
                        else:
                            lost = scatters[j, a - 2, b - 2, r] - left
                            sums[case, a - 2, b - 2, r] = pooled - lost
                if scoring:
                    _score(task, folds, fold, r, moments, means, template)
