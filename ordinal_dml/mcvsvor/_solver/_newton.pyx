"""Newton's method on the smoothed linear problem, in its d + r - 1 unknowns.

Each hinge is rounded over a band of half-width `band`, and the order of the
thresholds becomes a quadratic penalty.
"""

cimport cython
from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memset
from libcpp.vector cimport vector

import numpy as np

from ._dense cimport (
    add_gram, add_rows, allow_interrupt, factorize, multiply, solve_factorized
)

cdef enum:
    BLOCK_ROWS = 128
    MAX_LINE_STEPS = 40


cdef inline double slope_share(double margin, double per_band) noexcept nogil:
    """The rounded hinge's slope, from 0 to 1. Written without a branch, to vectorise."""
    cdef double x = margin * per_band
    return 0.5 + 0.25 * (fabs(x + 1) - fabs(x - 1))


@cython.final
cdef class SmoothedProblem:
    """Moves `point`, the direction followed by the thresholds, in place."""

    cdef const double[:, ::1] Z
    cdef const double[::1] costs
    cdef const Py_ssize_t[::1] first, split, stop
    cdef double[::1] point
    cdef vector[double] scores, score_steps, pulls, curvatures, direction, hessian, block
    cdef int n_rows, n_dims, n_thresholds, size
    cdef double mean_cost, order_stiffness
    cdef readonly Py_ssize_t n_inside

    def __cinit__(self, const double[:, ::1] Z, hinges, double[::1] point):
        self.Z, self.point, self.costs = Z, point, hinges.costs
        self.first, self.split, self.stop = hinges.first, hinges.split, hinges.stop
        self.n_rows, self.n_dims, self.size = Z.shape[0], Z.shape[1], point.shape[0]
        self.n_thresholds = self.size - self.n_dims
        self.mean_cost = np.mean(hinges.costs)
        self.order_stiffness = hinges.explicit * self.mean_cost * self.n_rows
        self.scores.resize(self.n_rows)
        self.score_steps.resize(self.n_rows)
        self.pulls.resize(self.n_rows)
        self.curvatures.resize(self.n_rows)
        self.direction.resize(self.size)
        self.hessian.resize(<size_t>self.size * self.size)
        self.block.resize(<size_t>BLOCK_ROWS * self.size)
        multiply(&Z[0, 0], self.n_rows, self.n_dims, &point[0], self.scores.data())

    def step(self, double band):
        """Take one step; return the fall that it promised, in units of one term's band."""
        cdef double fall
        with nogil:
            fall = self._step(band)
        return fall / (band * self.mean_cost)

    cdef double _step(self, double band) except? -1 nogil:
        cdef Py_ssize_t i
        cdef double* direction = self.direction.data()
        self._differentiate(band)
        if not factorize(self.hessian.data(), self.size):
            return 0
        solve_factorized(self.hessian.data(), self.size, direction)
        multiply(&self.Z[0, 0], self.n_rows, self.n_dims, direction, self.score_steps.data())
        cdef double fall = -self._slope(0, band)
        if not fall > 0:
            return 0
        cdef double length = self._search_line(fall, band)
        for i in range(self.size):
            self.point[i] += length * direction[i]
        for i in range(self.n_rows):
            self.scores[i] += length * self.score_steps[i]
        return fall

    cdef int _differentiate(self, double band) except -1 nogil:
        """Put the negative gradient in `direction`, and the Hessian in `hessian`."""
        cdef Py_ssize_t i, j, size = self.size, n_dims = self.n_dims
        cdef double* descent = self.direction.data()
        cdef double* hessian = self.hessian.data()
        cdef double overlap, stiffness = self.order_stiffness / band
        memset(hessian, 0, size * size * sizeof(double))
        memset(self.pulls.data(), 0, self.n_rows * sizeof(double))
        memset(self.curvatures.data(), 0, self.n_rows * sizeof(double))
        self.n_inside = 0
        for i in range(n_dims):
            descent[i] = -self.point[i]
            hessian[i * size + i] = 1
        for j in range(self.n_thresholds):
            descent[n_dims + j] = -(
                self._add_terms(j, self.first[j], self.split[j], -1, band)
                + self._add_terms(j, self.split[j], self.stop[j], 1, band)
            )
        self._add_curved_rows()
        add_rows(&self.Z[0, 0], self.n_rows, n_dims, self.pulls.data(), descent)
        for i in range(n_dims, size):
            # A threshold with no term in its band has no curvature of its own.
            hessian[i * size + i] += 0.05 * self.mean_cost / band
            if i + 1 < size and self.point[i] > self.point[i + 1]:
                overlap = self.point[i] - self.point[i + 1]
                descent[i] -= stiffness * overlap
                descent[i + 1] += stiffness * overlap
                hessian[i * size + i] += stiffness
                hessian[i * size + i + 1] -= stiffness
                hessian[(i + 1) * size + i + 1] += stiffness
        return 0

    cdef double _add_terms(self, Py_ssize_t j, Py_ssize_t first, Py_ssize_t stop,
                           double sign, double band) noexcept nogil:
        """Add one side of a threshold to the derivatives; return its signed pull."""
        cdef Py_ssize_t i, axis, n_dims = self.n_dims
        cdef double margin, pull, curvature, total = 0, per_band = 1 / band
        cdef double offset = 1 + sign * self.point[n_dims + j]
        cdef const double* scores = self.scores.data()
        cdef const double* costs = &self.costs[0]
        cdef const double* z
        cdef double* pulls = self.pulls.data()
        cdef double* column = self.block.data()  # the threshold's, in the Hessian
        memset(column, 0, self.size * sizeof(double))
        for i in range(first, stop):
            margin = offset - sign * scores[i]
            pull = sign * costs[i] * slope_share(margin, per_band)
            pulls[i] += pull
            total += pull
            if fabs(margin) < band:
                curvature, z = 0.5 * costs[i] * per_band, &self.Z[i, 0]
                for axis in range(n_dims):
                    column[axis] -= curvature * z[axis]
                column[n_dims + j] += curvature
                self.curvatures[i] += curvature
                self.n_inside += 1
        for axis in range(n_dims + j + 1):
            self.hessian[axis * self.size + n_dims + j] += column[axis]
        return total

    cdef int _add_curved_rows(self) except -1 nogil:
        """Add each row's outer product once, however many of its terms are in the band."""
        cdef Py_ssize_t i, axis, count = 0
        cdef double root
        cdef double* row
        for i in range(self.n_rows):
            if self.curvatures[i] == 0:
                continue
            root, row = sqrt(self.curvatures[i]), &self.block[count % BLOCK_ROWS * self.size]
            for axis in range(self.n_dims):
                row[axis] = root * self.Z[i, axis]
            memset(row + self.n_dims, 0, self.n_thresholds * sizeof(double))
            count += 1
            if count % BLOCK_ROWS == 0:
                add_gram(self.block.data(), BLOCK_ROWS, self.size, self.hessian.data())
                allow_interrupt(count // BLOCK_ROWS, self.size)
        add_gram(self.block.data(), count % BLOCK_ROWS, self.size, self.hessian.data())
        return 0

    cdef double _slope(self, double length, double band) noexcept nogil:
        """Return the objective's derivative this far along the direction."""
        cdef Py_ssize_t i, j
        cdef const double* direction = self.direction.data()
        cdef double moved, overlap, total = 0
        for i in range(self.n_dims):
            total += (self.point[i] + length * direction[i]) * direction[i]
        for j in range(self.n_thresholds):
            i = self.n_dims + j
            total += self._side_slope(i, self.first[j], self.split[j], -1, length, band)
            total += self._side_slope(i, self.split[j], self.stop[j], 1, length, band)
            if i + 1 < self.size:
                moved = direction[i] - direction[i + 1]
                overlap = self.point[i] - self.point[i + 1] + length * moved
                total += self.order_stiffness / band * max(overlap, 0.0) * moved
        return total

    cdef inline double _side_slope(self, Py_ssize_t unknown, Py_ssize_t first,
                                   Py_ssize_t stop, double sign, double length,
                                   double band) noexcept nogil:
        cdef Py_ssize_t i
        cdef const double* scores = self.scores.data()
        cdef const double* steps = self.score_steps.data()
        cdef const double* costs = &self.costs[0]
        cdef double threshold_step = self.direction[unknown], per_band = 1 / band
        cdef double offset = 1 + sign * self.point[unknown], moved, total = 0
        for i in range(first, stop):
            moved = sign * (threshold_step - steps[i])
            total += costs[i] * moved * slope_share(
                offset - sign * scores[i] + length * moved, per_band
            )
        return total

    cdef double _search_line(self, double fall, double band) noexcept nogil:
        """Find a length where the slope has nearly vanished, by safeguarded secants."""
        cdef double low = 0, low_slope = -fall, high = 0, high_slope = 0, length = 1
        cdef double slope, share
        for _ in range(MAX_LINE_STEPS):
            slope = self._slope(length, band)
            if fabs(slope) < 0.2 * fall:
                return length
            if slope < 0:
                low, low_slope = length, slope
            else:
                high, high_slope = length, slope
            if high == 0:
                length *= 2
            else:
                share = low_slope / (low_slope - high_slope)
                # Far past the minimum the slope is level, and secants would only creep.
                length = low + (high - low) * min(max(share, 0.1), 0.9 if low else 0.5)
        return low


cdef double enclosing_band(const double* scores, double threshold, Py_ssize_t first,
                           Py_ssize_t split, Py_ssize_t stop) noexcept nogil:
    """Return the narrowest band that holds a hinge's knot on each side of a threshold.

    Without one, nothing would hold the threshold on that side.
    """
    cdef Py_ssize_t i
    cdef double offset, above = INFINITY, below = INFINITY
    for i in range(first, stop):
        offset = scores[i] + (1 if i < split else -1) - threshold
        above = min(above, offset if offset >= 0 else INFINITY)
        below = min(below, -offset if offset <= 0 else INFINITY)
    return max(above if above < INFINITY else 0, below if below < INFINITY else 0)


def sort_terms(const double[::1] scores, const double[::1] thresholds, hinges,
               double band, signed char[::1] states):
    """Keep each term's state in step with its margin; return how many were released.

    A state is 1 (fixed at its cost), -1 (fixed at zero) or 0 (free). With a positive
    `band` the states are set afresh, free within it. With 0, the fixed terms on the
    wrong side of their margin are released.
    """
    cdef const Py_ssize_t[::1] first = hinges.first, split = hinges.split, stop = hinges.stop
    cdef Py_ssize_t i, j, term = 0, n_released = 0
    cdef double margin, width = 0
    with nogil:
        for j in range(thresholds.shape[0]):
            if band > 0:
                width = max(band, 1.01 * enclosing_band(&scores[0], thresholds[j], first[j], split[j], stop[j]))
            for i in range(first[j], stop[j]):
                margin = scores[i] - thresholds[j]
                margin = 1 + margin if i < split[j] else 1 - margin
                if band > 0:
                    states[term] = (margin >= width) - (margin <= -width)
                elif states[term] * margin < 0:
                    states[term] = 0
                    n_released += 1
                term += 1
    return n_released


def fixed_pulls(const signed char[::1] states, hinges):
    """Sum the signed costs of the terms fixed at their cost, by row and by threshold."""
    cdef const Py_ssize_t[::1] first = hinges.first, split = hinges.split, stop = hinges.stop
    cdef const double[::1] costs = hinges.costs
    by_row, by_threshold = np.zeros(costs.shape[0]), np.zeros(first.shape[0])
    cdef double[::1] rows = by_row, thresholds = by_threshold
    cdef Py_ssize_t i, j, term = 0
    cdef double cost, below, above, total = 0
    with nogil:
        for j in range(first.shape[0]):
            below = above = 0
            for i in range(first[j], stop[j]):
                cost = costs[i] * (states[term] > 0)
                term += 1
                if i < split[j]:
                    rows[i] -= cost
                    below += cost
                else:
                    rows[i] += cost
                    above += cost
            thresholds[j] = above - below
            total += above + below
    return by_row, by_threshold, total
