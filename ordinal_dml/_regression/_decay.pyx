"""Distances to landmarks, and their exponentials."""

import numpy as np


cdef extern from "<decay.h>" nogil:
    enum:
        PANEL
    void measure(const double* point, const double* panels, Py_ssize_t n_dims,
                 Py_ssize_t n_padded, int euclidean, double* work)
    void exponentiate(double* values, Py_ssize_t size, double factor)
    void add_decayed(double* work, Py_ssize_t size, double factor, double share, double* out)
    void sum_decayed(double* work, Py_ssize_t n_padded, double factor,
                     const double* coefficients, double* out)


cdef class Landmarks:
    """Points laid out for measuring many samples against them, by one distance."""

    cdef const double[:, :, ::1] panels
    cdef Py_ssize_t size, n_padded
    cdef bint euclidean

    def __cinit__(self, points, bint euclidean):
        self.size, n_dims = points.shape
        self.n_padded, self.euclidean = (self.size + PANEL - 1) // PANEL * PANEL, euclidean
        padded = np.zeros((self.n_padded, n_dims))
        padded[: self.size] = points
        self.panels = np.ascontiguousarray(padded.reshape(-1, PANEL, n_dims).transpose(0, 2, 1))

    cdef _checked(self, X):
        if X.shape[1] != self.panels.shape[1]:
            raise ValueError("The samples and the landmarks differ in width.")
        return np.ascontiguousarray(X)

    cdef inline void _measure(self, const double* point, double* work) noexcept nogil:
        measure(point, &self.panels[0, 0, 0], self.panels.shape[1], self.n_padded,
                self.euclidean, work)

    def distances(self, X):
        """Return the distances, one row per sample."""
        cdef const double[:, ::1] samples = self._checked(X)
        result = np.empty((samples.shape[0], self.n_padded))
        cdef double[:, ::1] out = result
        cdef Py_ssize_t row
        with nogil:
            for row in range(samples.shape[0]):
                self._measure(&samples[row, 0], &out[row, 0])
        return np.ascontiguousarray(result[:, : self.size])

    def add_kernel(self, X, double factor, double share, double[:, ::1] out):
        """Add `share * exp(factor * distances)` to `out`, in one pass."""
        cdef const double[:, ::1] samples = self._checked(X)
        if out.shape[0] != samples.shape[0] or out.shape[1] != self.size:
            raise ValueError("The output needs a value for each sample and landmark.")
        cdef double[::1] work = np.empty(self.n_padded)
        cdef Py_ssize_t row
        with nogil:
            for row in range(samples.shape[0]):
                self._measure(&samples[row, 0], &work[0])
                add_decayed(&work[0], self.size, factor, share, &out[row, 0])

    def kernel_sums(self, X, double factor, coefficients):
        """Return `exp(factor * distances) @ coefficients`, without forming that matrix."""
        cdef const double[:, ::1] samples = self._checked(X)
        padded, result = np.zeros((2, self.n_padded)), np.empty(samples.shape[0])
        padded[0, : self.size] = coefficients
        cdef double[:, ::1] room = padded
        cdef double[::1] out = result
        cdef Py_ssize_t row
        with nogil:
            for row in range(samples.shape[0]):
                self._measure(&samples[row, 0], &room[1, 0])
                sum_decayed(&room[1, 0], self.n_padded, factor, &room[0, 0], &out[row])
        return result


def decayed(values, double factor):
    """Overwrite a matrix with exp(factor * values), the exponents held at or below 0."""
    cdef double[:, ::1] rows = values
    cdef Py_ssize_t row
    with nogil:
        for row in range(rows.shape[0]):
            exponentiate(&rows[row, 0], rows.shape[1], factor)
    return values
