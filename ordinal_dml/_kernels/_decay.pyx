"""Distances to landmarks, and their exponentials."""

import numpy as np


cdef extern from "<decay.h>" nogil:
    enum:
        PANEL
    void sum_gaps(const double* point, const double* panels, Py_ssize_t n_dims,
                  Py_ssize_t n_landmarks, int squared, double* out)
    void exponentiate(double* values, Py_ssize_t size, double factor)
    void kernel_sum(const double* point, const double* panels, Py_ssize_t n_dims,
                    Py_ssize_t n_padded, int euclidean, double factor,
                    const double* coefficients, double* work, double* out)


cdef class Landmarks:
    """Points laid out for measuring many samples against them."""

    cdef const double[:, :, ::1] panels
    cdef Py_ssize_t size

    def __cinit__(self, points):
        self.size, n_dims = points.shape
        padded = np.zeros(((self.size + PANEL - 1) // PANEL * PANEL, n_dims))
        padded[: self.size] = points
        self.panels = np.ascontiguousarray(padded.reshape(-1, PANEL, n_dims).transpose(0, 2, 1))

    def gaps(self, X, bint squared):
        """Return the sums of absolute or squared gaps, one row per sample."""
        cdef const double[:, ::1] samples = np.ascontiguousarray(X)
        if samples.shape[1] != self.panels.shape[1]:
            raise ValueError("The samples and the landmarks differ in width.")
        result = np.empty((samples.shape[0], self.size))
        cdef double[:, ::1] out = result
        cdef Py_ssize_t row
        with nogil:
            for row in range(samples.shape[0]):
                sum_gaps(&samples[row, 0], &self.panels[0, 0, 0], samples.shape[1], self.size,
                         squared, &out[row, 0])
        return result

    def kernel_sums(self, X, bint euclidean, double factor, coefficients):
        """Return `exp(factor * distances) @ coefficients`, without forming that matrix."""
        cdef const double[:, ::1] samples = np.ascontiguousarray(X)
        if samples.shape[1] != self.panels.shape[1]:
            raise ValueError("The samples and the landmarks differ in width.")
        padded, result = np.zeros((2, self.panels.shape[0] * PANEL)), np.empty(samples.shape[0])
        padded[0, : self.size] = coefficients
        cdef double[:, ::1] room = padded
        cdef double[::1] out = result
        cdef Py_ssize_t row
        with nogil:
            for row in range(samples.shape[0]):
                kernel_sum(&samples[row, 0], &self.panels[0, 0, 0], samples.shape[1], room.shape[1],
                           euclidean, factor, &room[0, 0], &room[1, 0], &out[row])
        return result


def decayed(values, double factor):
    """Overwrite a matrix with exp(factor * values), the exponents held at or below 0."""
    cdef double[:, ::1] rows = values
    cdef Py_ssize_t row
    with nogil:
        for row in range(rows.shape[0]):
            exponentiate(&rows[row, 0], rows.shape[1], factor)
    return values
