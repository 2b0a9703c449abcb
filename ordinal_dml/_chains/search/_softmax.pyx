"""The error of softmax-weighted near neighbours, and its gradient."""

from libc.math cimport INFINITY
from libcpp.vector cimport vector

import numpy as np


cdef extern from "<exponential.h>" nogil:
    void exponentiate(double* values, Py_ssize_t size, double factor)


def softmax_error(const double[:, ::1] Z, const Py_ssize_t[:, ::1] neighbors,
                  const Py_ssize_t[::1] levels, const double[::1] weights,
                  Py_ssize_t first, Py_ssize_t stop):
    """Return these rows' weighted squared error on the indicators [level > c], and its gradient.

    Each row is predicted by its `neighbors`, which vote with their weight times
    exp(-squared distance).
    """
    cdef Py_ssize_t n_dims = Z.shape[1], k = neighbors.shape[1], n_levels = np.max(levels) + 1
    cdef Py_ssize_t i, j, place, axis, level
    cdef double least, square, total, above, residual, shared, pull, error = 0
    cdef vector[double] votes = vector[double](k), gaps = vector[double](k * n_dims)
    cdef vector[double] tallies = vector[double](n_levels), pulls = vector[double](n_levels)
    cdef double* gap
    cdef double* own
    cdef double* other
    result = np.zeros((Z.shape[0], n_dims))
    cdef double[:, ::1] gradient = result
    with nogil:
        for i in range(first, stop):
            least = INFINITY
            for place in range(k):
                j, gap, square = neighbors[i, place], &gaps[place * n_dims], 0
                for axis in range(n_dims):
                    gap[axis] = Z[i, axis] - Z[j, axis]
                    square += gap[axis] * gap[axis]
                votes[place], least = square, min(least, square)
            for place in range(k):
                votes[place] -= least
            exponentiate(votes.data(), k, -1)

            total = 0
            tallies.assign(n_levels, 0)
            for place in range(k):
                votes[place] *= weights[neighbors[i, place]]
                tallies[levels[neighbors[i, place]]] += votes[place]
                total += votes[place]
            # A vote for a level raises the predictions of all cuts below it.
            above, shared, pulls[0] = 1, 0, 0
            for level in range(n_levels - 1):
                above -= tallies[level] / total
                residual = above - (levels[i] > level)
                error += weights[i] * residual * residual
                pulls[level + 1] = pulls[level] + residual
                shared += residual * above

            own = &gradient[i, 0]
            for place in range(k):
                j, gap = neighbors[i, place], &gaps[place * n_dims]
                pull = 4 * weights[i] * votes[place] / total * (pulls[levels[j]] - shared)
                other = &gradient[j, 0]
                for axis in range(n_dims):
                    own[axis] -= pull * gap[axis]
                    other[axis] += pull * gap[axis]
    return error, result
