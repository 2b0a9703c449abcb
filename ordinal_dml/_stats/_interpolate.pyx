"""Piecewise linear functions of many columns at once."""

import numpy as np

cdef enum:
    TILE = 64  # columns whose knots stay in the cache while all rows pass


def interpolate(const double[:, :] X, const double[::1] knots, const double[::1] heights,
                const Py_ssize_t[::1] starts):
    """Apply to column j the function through the points `starts[j]:starts[j + 1]`.

    Beyond its knots a function stays at its ends.
    """
    if starts.shape[0] != X.shape[1] + 1:
        raise ValueError("There must be one function for each column.")
    result = np.empty((X.shape[0], X.shape[1]))
    cdef double[:, ::1] out = result
    cdef Py_ssize_t task, first, row, column, low, last, size, half
    cdef double x, share
    with nogil:
        for task in range(X.shape[0] * ((X.shape[1] + TILE - 1) // TILE)):
            row, first = task % X.shape[0], task // X.shape[0] * TILE
            for column in range(first, min(first + TILE, X.shape[1])):
                x, low, last = X[row, column], starts[column], starts[column + 1] - 1
                if x >= knots[last] or low == last:
                    out[row, column] = heights[last]
                    continue
                x, size = max(x, knots[low]), last - low
                while size > 1:  # without a branch, which would mostly be mispredicted
                    half = size >> 1
                    low += half * (knots[low + half] <= x)
                    size -= half
                share = (x - knots[low]) / (knots[low + 1] - knots[low])
                out[row, column] = heights[low] + share * (heights[low + 1] - heights[low])
    return result
