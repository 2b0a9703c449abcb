"""Find repeated rows, which would otherwise make ties quadratic in their number."""

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcmp, memcpy
from libcpp.vector cimport vector

import numpy as np

cdef uint64_t GOLDEN_RATIO = 0x9E3779B97F4A7C15ULL


def find_copies(const double[:, ::1] X, const int64_t[::1] tags):
    """Return each row's first twin (same values and tag) and its earlier copies."""
    cdef Py_ssize_t row, column, twin, n_rows = X.shape[0], n_columns = X.shape[1]
    cdef int n_bits = (2 * <object>n_rows).bit_length()
    cdef vector[int] table = vector[int](<size_t>1 << n_bits, -1)
    cdef vector[int] n_seen = vector[int](n_rows)
    cdef uint64_t digest, bits
    found = np.empty((2, n_rows), dtype=np.intp)
    cdef Py_ssize_t[:, ::1] out = found
    with nogil:
        for row in range(n_rows):
            digest = tags[row]
            for column in range(n_columns):
                memcpy(&bits, &X[row, column], sizeof(bits))
                digest = (digest ^ bits ^ (digest >> 29) ^ (bits >> 32)) * GOLDEN_RATIO
            digest >>= 64 - n_bits
            while True:
                if table[digest] < 0:
                    table[digest] = row
                twin = table[digest]
                if twin == row or (
                    tags[twin] == tags[row]
                    and memcmp(&X[twin, 0], &X[row, 0], n_columns * sizeof(double)) == 0
                ):
                    break
                digest = (digest + 1) & (table.size() - 1)
            out[0, row], out[1, row] = twin, n_seen[twin]
            n_seen[twin] += 1
    return found[0], found[1]
