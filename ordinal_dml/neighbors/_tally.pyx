"""Add up the indications of adjusted cases."""

import numpy as np

from libc.math cimport fabs

# Scores this close are those of copies, and differ only by rounding.
cdef double ROUNDING = 1e-10


def tally_indications(
    const double[:, :, ::1] quantiles,
    const double[::1] scores,
    const Py_ssize_t[:, :] rows,
    const double[:, :] weights,
    const double[:, ::1] spans,
    const double[::1] case_scores,
    const Py_ssize_t[::1] codes,
):
    """Return each sample's weighted sum of its cases' probabilities of each class.

    ``quantiles[i, 0]`` is P(y <= c) for sample i, and ``quantiles[i, 1]`` is that less
    one. ``spans`` are where each case's class starts and ends, in either form. A case
    whose score equals ``scores[i]`` keeps its class.
    """
    cdef Py_ssize_t n_cuts = quantiles.shape[2], i, j, c, row
    result = np.zeros((rows.shape[0], n_cuts + 1))
    cdef double[:, ::1] totals = result
    cdef double low, high, weight, below, before
    cdef const double *passed
    with nogil:
        for i in range(rows.shape[0]):
            for j in range(rows.shape[1]):
                row, weight = rows[i, j], weights[i, j]
                low, high = spans[row, 0], spans[row, 1]
                if fabs(case_scores[row] - scores[i]) <= ROUNDING or not high > low:
                    totals[i, codes[row]] += weight
                    continue
                passed = &quantiles[i, 1 if low < 0 else 0, 0]
                c, before = 0, 0.0
                while c < n_cuts and passed[c] < high:
                    if passed[c] > low:
                        below = (passed[c] - low) / (high - low)
                        totals[i, c] += weight * (below - before)
                        before = below
                    c += 1
                totals[i, c] += weight * (1 - before)
    return result
