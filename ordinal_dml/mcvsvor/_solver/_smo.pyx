"""Second-order sequential minimal optimisation over a working set of terms.

A step adds to the signed multiplier of one term and takes from another's. With
explicit constraints the two may belong to different thresholds, which moves the
multipliers of the order constraints between them.
"""

from libc.math cimport INFINITY
from libcpp.vector cimport vector

cdef double SMALLEST_CURVATURE = 1e-12


cdef inline Py_ssize_t last_partner(const double* order, Py_ssize_t threshold,
                                    Py_ssize_t n_thresholds) noexcept nogil:
    """Return the highest threshold from which this one may take."""
    while threshold + 1 < n_thresholds and order[threshold] > 0:
        threshold += 1
    return threshold


cdef double worst_pair(const double* lowest, const double* highest, const double* order,
                       Py_ssize_t n_thresholds, bint explicit,
                       Py_ssize_t* receiver) noexcept nogil:
    """Return the largest violation, and the threshold of its receiving term."""
    cdef Py_ssize_t j, reached = -1
    cdef double available = -INFINITY, worst = -INFINITY
    for j in range(n_thresholds):
        if not explicit:
            available = highest[j]
        elif reached < j:
            for reached in range(j, last_partner(order, j, n_thresholds) + 1):
                available = max(available, highest[reached])
        if available - lowest[j] > worst:
            worst, receiver[0] = available - lowest[j], j
    return worst


def optimize_terms(const double[:, ::1] gram, const Py_ssize_t[::1] edges,
                   const double[::1] lower, const double[::1] upper, double[::1] gradients,
                   double[::1] multipliers, double[::1] order, bint explicit,
                   double tol, Py_ssize_t max_steps):
    """Step until no pair is violated by more than `tol`; return the number of steps.

    Terms `edges[j]:edges[j + 1]` belong to threshold j. `order` has one multiplier
    per threshold, the last of them always zero.
    """
    cdef Py_ssize_t n_terms = gram.shape[0], n_thresholds = edges.shape[0] - 1
    cdef Py_ssize_t i, j = 0, k, taker = 0, giver = 0, n_steps = 0, first, stop
    cdef double step = 0, value, low, high, gain, best_gain, best_curvature, curvature
    cdef vector[double] lowest = vector[double](n_thresholds)
    cdef vector[double] highest = vector[double](n_thresholds)
    cdef vector[double] diagonal = vector[double](n_terms)
    # Infinite where a term is at that bound, which keeps branches out of the scans.
    cdef vector[double] full = vector[double](n_terms), empty = vector[double](n_terms)
    cdef const double* taker_row = &gram[0, 0]
    cdef const double* giver_row = taker_row
    cdef double* slopes = &gradients[0]

    with nogil:
        for i in range(n_terms):
            diagonal[i] = gram[i, i]
            full[i] = INFINITY if multipliers[i] >= upper[i] else 0
            empty[i] = INFINITY if multipliers[i] <= lower[i] else 0
        while True:
            for j in range(n_thresholds):
                low, high = INFINITY, -INFINITY
                for i in range(edges[j], edges[j + 1]):
                    value = slopes[i] + step * (taker_row[i] - giver_row[i])
                    slopes[i] = value
                    low, high = min(low, value + full[i]), max(high, value - empty[i])
                lowest[j], highest[j] = low, high
            value = worst_pair(lowest.data(), highest.data(), &order[0], n_thresholds,
                               explicit, &j)
            if not value > tol or n_steps == max_steps:
                break
            n_steps += 1
            taker, low = edges[j], lowest[j]
            while slopes[taker] + full[taker] != low:
                taker += 1

            taker_row = &gram[taker, 0]
            first = 0 if explicit else edges[j]
            stop = edges[(last_partner(&order[0], j, n_thresholds) if explicit else j) + 1]
            best_gain, best_curvature = 0, 1
            for i in range(first, stop):
                gain = max(slopes[i] - empty[i] - low, 0.0)
                curvature = max(
                    diagonal[taker] + diagonal[i] - 2 * taker_row[i], SMALLEST_CURVATURE
                )
                if gain * gain * best_curvature > best_gain * curvature:
                    giver, best_gain, best_curvature = i, gain * gain, curvature
            giver_row = &gram[giver, 0]
            k = 0
            while edges[k + 1] <= giver:
                k += 1

            step = min(
                (slopes[giver] - low) / best_curvature,
                upper[taker] - multipliers[taker],
                multipliers[giver] - lower[giver],
            )
            for i in range(j, k):
                step = min(step, order[i])
            for i in range(min(j, k), max(j, k)):
                order[i] += step if k < j else -step
            # Land on a bound exactly.
            if step == upper[taker] - multipliers[taker]:
                multipliers[taker], full[taker] = upper[taker], INFINITY
            else:
                multipliers[taker] += step
            if step == multipliers[giver] - lower[giver]:
                multipliers[giver], empty[giver] = lower[giver], INFINITY
            else:
                multipliers[giver] -= step
            empty[taker] = full[giver] = 0
    return n_steps


def add_stored_rows(const double[:, ::1] store, const Py_ssize_t[::1] slots,
                    const double[::1] weights, double[::1] out):
    """Add `weights @ store[slots]` to `out`, without copying the rows."""
    cdef Py_ssize_t i, column
    cdef const double* row
    cdef double* total = &out[0]
    cdef double weight
    with nogil:
        for i in range(slots.shape[0]):
            row, weight = &store[slots[i], 0], weights[i]
            for column in range(out.shape[0]):
                total[column] += weight * row[column]


def stored_square(const double[:, ::1] store, const Py_ssize_t[::1] rows, double[:, ::1] out):
    """Copy the entries among these rows, several times as fast as NumPy indexes them."""
    cdef Py_ssize_t i, j
    cdef const double* line
    with nogil:
        for i in range(rows.shape[0]):
            line = &store[rows[i], 0]
            for j in range(rows.shape[0]):
                out[i, j] = line[rows[j]]
