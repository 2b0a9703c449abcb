"""A predictor-corrector interior point method for hinge losses.

It minimises  |x[:n_dims]|^2 / 2 - pull . x + sum(costs * max(0, 1 - A[:m] x))
subject to A[m:] x >= 0, where m = len(costs). Each row has a multiplier and a
surplus; each hinge also has room (its cost less its multiplier) and a shortfall.
"""

cimport cython
from libc.math cimport fabs, sqrt
from libc.string cimport memset
from libcpp.vector cimport vector

import numpy as np

from ._dense cimport (
    add_gram, add_rows, allow_interrupt, factorize, multiply, solve_factorized
)

cdef enum:
    BLOCK_ROWS = 128

cdef double FRACTION_TO_BOUNDARY = 0.995

cdef struct Row:
    double multiplier, surplus, room, shortfall


@cython.final
cdef class InteriorPoint:
    """Moves `x` in place, and keeps `multipliers` for the hinges and the constraints."""

    cdef const double[:, ::1] A
    cdef const double[::1] pull
    cdef double[::1] x, multiplier_view
    cdef int n_rows, n_hinges, n_dims, size
    cdef vector[Row] rows, steps
    cdef vector[double] values, weights, work, moves
    cdef vector[double] residual, x_step, x_change, normal, block
    cdef double damping
    cdef readonly object multipliers
    cdef readonly double complementarity, infeasibility

    def __cinit__(self, const double[:, ::1] A, const double[::1] costs,
                  const double[::1] pull, double[::1] x, int n_dims, double band):
        cdef Py_ssize_t i
        cdef double slack, mean_cost = np.mean(costs)
        self.A, self.pull, self.x, self.n_dims = A, pull, x, n_dims
        self.n_rows, self.size, self.n_hinges = A.shape[0], A.shape[1], costs.shape[0]
        # Bounds the weights, beside which rounding would wipe out the penalty on x.
        self.damping = 1e-12 * np.vdot(A, A) / self.n_rows
        self.multiplier_view = self.multipliers = np.empty(self.n_rows)
        self.rows.resize(self.n_rows)
        self.steps.resize(self.n_rows)
        self.values.resize(self.n_rows)
        self.weights.resize(self.n_rows)
        self.work.resize(self.n_rows)
        self.moves.resize(self.n_rows)
        self.residual.resize(self.size)
        self.x_step.resize(self.size)
        self.x_change.resize(self.size)
        self.normal.resize(<size_t>self.size * self.size)
        self.block.resize(<size_t>BLOCK_ROWS * self.size)
        multiply(&A[0, 0], self.n_rows, self.size, &x[0], self.values.data())
        for i in range(self.n_hinges):
            slack = self.values[i] - 1
            self.rows[i] = Row(
                costs[i] / 2, max(slack, 0.0) + band, costs[i] / 2, max(-slack, 0.0) + band
            )
        for i in range(self.n_hinges, self.n_rows):
            slack = max(self.values[i], 0.0) + band
            self.rows[i] = Row(mean_cost * band / slack, slack, 1, 0)
        self._measure()

    def step(self):
        """Take one step; return False if rounding has put an end to progress."""
        cdef bint moved
        with nogil:
            moved = self._step()
        return moved

    cdef bint _step(self) except -1 nogil:
        cdef Py_ssize_t i
        if not self._factorize():
            return False
        memset(self.steps.data(), 0, self.n_rows * sizeof(Row))
        self._find_direction(0)
        cdef double ratio = self._products(self._longest_step()) / self.complementarity
        cdef double mean = self.complementarity / (self.n_rows + self.n_hinges)
        self._find_direction(ratio * ratio * ratio * mean)
        cdef double length = FRACTION_TO_BOUNDARY * self._longest_step()
        if self._products(length) >= self.complementarity:
            # The corrector can go round in circles; a plain centring step cannot.
            memset(self.steps.data(), 0, self.n_rows * sizeof(Row))
            self._find_direction(0.3 * mean)
            length = 0.9 * self._longest_step()
        for i in range(self.size):
            self.x[i] += length * self.x_step[i]
        for i in range(self.n_rows):
            self.rows[i].multiplier += length * self.steps[i].multiplier
            self.rows[i].surplus += length * self.steps[i].surplus
            self.rows[i].room += length * self.steps[i].room
            self.rows[i].shortfall += length * self.steps[i].shortfall
        self._measure()
        return length > 1e-10 and self.complementarity > 0

    cdef void _measure(self) noexcept nogil:
        """Update the residuals, and their size relative to the forces at work."""
        cdef Py_ssize_t i
        cdef double worst = 0, forces = 1e-300
        multiply(&self.A[0, 0], self.n_rows, self.size, &self.x[0], self.values.data())
        for i in range(self.n_rows):
            self.multiplier_view[i] = self.rows[i].multiplier
            forces += self.rows[i].multiplier
        for i in range(self.size):
            self.residual[i] = self.pull[i] - (self.x[i] if i < self.n_dims else 0)
        add_rows(&self.A[0, 0], self.n_rows, self.size, &self.multiplier_view[0],
                 self.residual.data())
        for i in range(self.n_dims, self.size):
            worst = max(worst, fabs(self.residual[i]))
        self.infeasibility = worst / forces
        self.complementarity = self._products(0)

    cdef double _products(self, double length) noexcept nogil:
        cdef Py_ssize_t i
        cdef double total = 0
        cdef Row row, step
        for i in range(self.n_rows):
            row, step = self.rows[i], self.steps[i]
            total += (
                (row.multiplier + length * step.multiplier) * (row.surplus + length * step.surplus)
                + (row.room + length * step.room) * (row.shortfall + length * step.shortfall)
            )
        return total

    cdef bint _factorize(self) except -1 nogil:
        """Form and factorise the one positive definite system of an iteration."""
        cdef Py_ssize_t i, axis, size = self.size
        cdef double root
        cdef double* normal = self.normal.data()
        cdef Row row
        memset(normal, 0, size * size * sizeof(double))
        for i in range(self.n_rows):
            row = self.rows[i]
            self.weights[i] = 1 / (
                row.surplus / row.multiplier + row.shortfall / row.room + self.damping
            )
            root = sqrt(self.weights[i])
            for axis in range(size):
                self.block[i % BLOCK_ROWS * size + axis] = root * self.A[i, axis]
            if (i + 1) % BLOCK_ROWS == 0 or i + 1 == self.n_rows:
                add_gram(self.block.data(), i % BLOCK_ROWS + 1, size, normal)
                allow_interrupt(i // BLOCK_ROWS + 1, size)
        for i in range(size):
            normal[i * size + i] *= 1 + 1e-14
            normal[i * size + i] += 1 if i < self.n_dims else 1e-30
        return factorize(normal, size)

    cdef void _find_direction(self, double target) noexcept nogil:
        """Aim every product at `target`, correcting for the direction now in `steps`."""
        cdef Py_ssize_t i
        cdef Row row
        cdef Row* step
        for i in range(self.n_rows):
            row, step = self.rows[i], &self.steps[i]
            # First the parts that do not depend on the multiplier's step.
            step.surplus = (target - step.multiplier * step.surplus) / row.multiplier - row.surplus
            if i < self.n_hinges:
                step.shortfall = (target - step.room * step.shortfall) / row.room - row.shortfall
            self.work[i] = self.weights[i] * (
                (i < self.n_hinges) - self.values[i]
                + row.surplus + step.surplus - row.shortfall - step.shortfall
            )
        memset(self.x_step.data(), 0, self.size * sizeof(double))
        self._balance()
        if target:
            # Near the optimum the system is so ill-conditioned that once is not enough.
            self._balance()
        for i in range(self.n_rows):
            row, step = self.rows[i], &self.steps[i]
            step.multiplier = self.work[i]
            step.surplus -= row.surplus * step.multiplier / row.multiplier
            if i < self.n_hinges:
                step.room = -step.multiplier
                step.shortfall -= row.shortfall * step.room / row.room

    cdef void _balance(self) noexcept nogil:
        """Adjust the steps of x and of the multipliers (`work`) to cancel the residual."""
        cdef Py_ssize_t i
        cdef double* change = self.x_change.data()
        for i in range(self.size):
            change[i] = self.residual[i] - (self.x_step[i] if i < self.n_dims else 0)
        add_rows(&self.A[0, 0], self.n_rows, self.size, self.work.data(), change)
        solve_factorized(self.normal.data(), self.size, change)
        multiply(&self.A[0, 0], self.n_rows, self.size, change, self.moves.data())
        for i in range(self.size):
            self.x_step[i] += change[i]
        for i in range(self.n_rows):
            self.work[i] -= self.weights[i] * self.moves[i]

    cdef double _longest_step(self) noexcept nogil:
        """Return the longest step, up to 1, that leaves everything non-negative."""
        cdef Py_ssize_t i
        cdef double rate = 1
        cdef Row row, step
        for i in range(self.n_rows):
            row, step = self.rows[i], self.steps[i]
            rate = max(rate, -step.multiplier / row.multiplier, -step.surplus / row.surplus)
            if i < self.n_hinges:
                rate = max(rate, -step.room / row.room, -step.shortfall / row.shortfall)
        return 1 / rate
