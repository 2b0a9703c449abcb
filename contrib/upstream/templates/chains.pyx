# cython: boundscheck=False, wraparound=False
"""
The count of ordered chains, which is the objective of CMOML.

"""

from math import comb

import numpy as np
from sklearn.metrics import pairwise_distances_chunked
from sklearn.utils.validation import check_X_y

from .ordered_labels import rank_labels

from libc.stdint cimport int32_t
from libcpp.algorithm cimport partial_sort
from libcpp.pair cimport pair
from libcpp.vector cimport vector

from .chain_tally cimport count_one, tally_t


def count_chains(X, y, chain_size=7, neighborhood_size=20, n_jobs=None):
    """
    Counts the chains of ordered labels in the neighborhoods of all samples.

    A chain is a choice of neighbors whose labels, from the nearest to the farthest, never
    turn back towards the sample's own label. Neighbors at the same distance go in the
    order of the data.

    Parameters
    ----------
    X : array-like, shape (N x d)

        The samples.

    y : array-like, shape (N)

        Their labels: numbers, or an ordered Categorical. Only their order is used.

    chain_size : int, default=7

        The length of a chain.

    neighborhood_size : int, default=20

        The size of a neighborhood, which includes its own sample. It shrinks to N.

    n_jobs : int, default=None

        The number of jobs that compute the distances, as in scikit-learn.

    Returns
    -------
    count : int or float

        The number of chains. It is an exact int, unless it could exceed 64 bits.
    """
    X, ranks = check_X_y(X, rank_labels(y)[1].astype(np.int32))
    if chain_size < 1 or neighborhood_size < 1:
        raise ValueError("chain_size and neighborhood_size must be at least 1.")
    n, size = len(X), min(neighborhood_size, len(X))
    counts = np.zeros(n, np.uint64 if n * comb(size, chain_size) < 2 ** 64 else float)
    first = 0
    for distances in pairwise_distances_chunked(X, n_jobs=n_jobs):
        _count(distances.astype(float, copy=False), first, ranks, size, chain_size, counts)
        first += len(distances)
    return counts.sum().item()


def _count(const double[:, :] distances, Py_ssize_t first, const int32_t[::1] ranks,
           int size, int chain_size, tally_t[::1] counts):
    """Counts around the samples from `first` on, given their distances to all samples."""
    cdef Py_ssize_t i, j, n = ranks.shape[0], n_classes = np.max(ranks) + 1
    cdef vector[pair[double, Py_ssize_t]] neighbors = vector[pair[double, Py_ssize_t]](n)
    cdef vector[int32_t] sequence = vector[int32_t](size)
    cdef vector[tally_t] table
    table.resize(n_classes * chain_size)

    for i in range(distances.shape[0]):
        for j in range(n):
            neighbors[j].first, neighbors[j].second = distances[i, j], j
        partial_sort(neighbors.begin(), neighbors.begin() + size, neighbors.end())
        for j in range(size):
            sequence[j] = ranks[neighbors[j].second]
        counts[first + i] = count_one(sequence.data(), 1, size, -1, ranks[first + i], chain_size, table.data())
