# cython: boundscheck=False, wraparound=False
"""
The count of ordered chains, which is the objective of CMOML.

"""

from math import comb

import numpy as np
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_X_y

from .ordered_labels import rank_labels

from libc.stdint cimport int32_t, uint64_t
from libc.stdlib cimport abs
from libcpp.algorithm cimport sort
from libcpp.pair cimport pair
from libcpp.vector cimport vector

from .ordinal._chains._tally cimport count_one, tally_t

# Squared distances that differ by less than this share are equal.
cdef double TIE_TOLERANCE = 1e-9
# How many neighbors are listed at a time. More would only take memory.
BATCH_NEIGHBORS = 2 ** 20


def count_chains(X, y, chain_size=7, neighborhood_size=20, n_jobs=None):
    """
    Counts the chains of ordered labels in the neighborhoods of all samples.

    A chain is a choice of neighbors whose labels, from the nearest to the farthest, never
    turn back towards the sample's own label. Among neighbors at the same distance, the
    label farther in rank goes first, and then the lower one, so the order of the samples
    does not matter.

    Parameters
    ----------
    X : array-like, shape (N x d)

        The samples.

    y : array-like, shape (N)

        Their labels: numbers, or an ordered Categorical. Only their order is used.

    chain_size : int, default=7

        The length of a chain. It shrinks to N.

    neighborhood_size : int, default=20

        The size of a neighborhood, which includes its own sample. It shrinks to N.

    n_jobs : int, default=None

        The number of jobs for the neighbor search, as in scikit-learn.

    Returns
    -------
    count : int or float

        The number of chains. It is an exact int, unless it could exceed 64 bits.
    """
    X, y = check_X_y(X, rank_labels(y)[1], dtype=float, order="C")
    if chain_size < 1 or neighborhood_size < 1:
        raise ValueError("chain_size and neighborhood_size must be at least 1.")
    n = len(X)
    chain_size, size = min(chain_size, n), min(neighborhood_size, n)
    ranks = y.astype(np.int32)
    counts = np.zeros(n, np.uint64 if n * comb(size, chain_size) < 2 ** 64 else float)
    # Below this squared distance, two samples differ by rounding alone.
    noise = (16 * np.finfo(float).eps * np.abs(X).sum(axis=1)) ** 2

    centered = X - np.median(X, axis=0)
    search = NearestNeighbors(n_jobs=n_jobs).fit(centered)
    # A tie may run past the neighbors listed. Those samples get a longer list.
    waiting, n_listed = np.arange(n), min(size + 2, n)
    while len(waiting):
        done = np.zeros(len(waiting), np.uint8)
        for batch in gen_batches(len(waiting), max(BATCH_NEIGHBORS // n_listed, 1)):
            rows = waiting[batch]
            listed = search.kneighbors(centered[rows], n_listed, return_distance=False)
            _count(X, ranks, noise, rows, listed, size, chain_size, counts, done[batch])
        waiting, n_listed = waiting[done == 0], min(4 * n_listed, n)
    return counts.sum().item()


def _count(const double[:, ::1] X, const int32_t[::1] ranks, const double[::1] noise,
           const Py_ssize_t[::1] rows, const Py_ssize_t[:, :] listed, int size,
           int chain_size, tally_t[::1] counts, unsigned char[::1] done):
    """Counts around each of the rows whose list holds its whole last tie."""
    cdef Py_ssize_t i, j, axis, row, first, stop, n_listed = listed.shape[1]
    cdef int32_t offset
    cdef double square, gap
    cdef vector[pair[double, int32_t]] neighbors = vector[pair[double, int32_t]](n_listed)
    cdef vector[int32_t] sequence = vector[int32_t](size)
    cdef Py_ssize_t n_classes = np.max(ranks) + 1
    cdef vector[tally_t] table
    table.resize(n_classes * chain_size)

    for i in range(rows.shape[0]):
        row = rows[i]
        # The search's own distances are too coarse to tell ties by.
        for j in range(n_listed):
            square = 0
            for axis in range(X.shape[1]):
                gap = X[row, axis] - X[listed[i, j], axis]
                square += gap * gap
            neighbors[j].first = square if square > noise[row] else 0
            neighbors[j].second = ranks[listed[i, j]]
        sort(neighbors.begin(), neighbors.end())

        first = 0
        while first < size:
            stop = first + 1
            while stop < n_listed and (
                neighbors[stop].first * (1 - TIE_TOLERANCE) <= neighbors[stop - 1].first
            ):
                stop += 1
            for j in range(first, stop):
                offset = neighbors[j].second - ranks[row]
                neighbors[j].first = (offset > 0) - 2 * abs(offset)
            sort(neighbors.begin() + first, neighbors.begin() + stop)
            first = stop

        done[i] = first < n_listed or n_listed == X.shape[0]
        if done[i]:
            for j in range(size):
                sequence[j] = neighbors[j].second
            counts[row] = count_one(sequence.data(), 1, size, -1, ranks[row], chain_size, table.data())
