"""Partitions of rows, each written as an array of group numbers."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ...validation import Floats, Ints


def numbered(*keys: ArrayLike) -> Ints:
    """Number the distinct combinations of some keys from 0, in the order of their first rows."""
    numbers = np.zeros(np.shape(keys[0]), np.int64)
    for key in keys:
        codes, distinct = pd.factorize(np.asarray(key), use_na_sentinel=False)
        numbers = pd.factorize(numbers * len(distinct) + codes)[0]
    return numbers


def first_rows(groups: Ints) -> Ints:
    """Return, for every row, the first row of its group."""
    _, first, inverse = np.unique(groups, return_index=True, return_inverse=True)
    return first[inverse]


def members(groups: Ints) -> list[Ints]:
    """Return the rows of each group."""
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)


def linked(count: int, these: Ints, those: Ints) -> Ints:
    """Return the groups that `count` rows fall into when these[i] is joined to those[i]."""
    graph = sparse.coo_array((np.ones(len(these)), (these, those)), shape=(count, count))
    return numbered(connected_components(graph, directed=False)[1])


def joined(*partitions: Ints) -> Ints:
    """Return the smallest groups that split no group of any of the partitions."""
    rows = np.arange(len(partitions[0]))
    leaders = np.concatenate([first_rows(each) for each in partitions])
    return linked(len(rows), np.tile(rows, len(partitions)), leaders)


def ranks_within(outer: Ints, inner: Ints) -> Ints:
    """Count the `inner` groups of each `outer` group from 0, and return every row's count."""
    pairs = numbered(outer, inner)
    owners = outer[np.unique(pairs, return_index=True)[1]]
    return pd.Series(owners).groupby(owners).cumcount().to_numpy()[pairs]


def group_sums(values: Floats, groups: Ints) -> Floats:
    """Add up the rows of each group. The groups are numbered from 0."""
    rows = np.arange(len(groups))
    return sparse.csr_array((np.ones(len(rows)), (groups, rows))) @ values


def group_means(values: Floats, groups: Ints) -> Floats:
    """Average the rows of each group. The groups are numbered from 0 with none left out."""
    sizes = np.bincount(groups)
    if len(sizes) == len(groups):
        return values[np.argsort(groups)]
    return group_sums(values, groups) / sizes[:, None]
