from libc.stdint cimport int32_t
from libcpp.pair cimport pair
from libcpp.vector cimport vector

from ._lanes cimport MAX_LANES, LanePath
from ._tree cimport BoxTree, Sketch

ctypedef pair[double, int32_t] Neighbor    # squared distance, row


cdef class Finder:
    cdef Sketch sketch
    cdef const LanePath* path
    cdef int width, n_kept
    cdef int32_t rank_mask
    cdef double relative_error
    cdef float absolute_errors[MAX_LANES]
    cdef double noise[MAX_LANES]
    cdef vector[int32_t] key_memory
    cdef int32_t* nearest                  # [place][lane]
    cdef vector[vector[int]] gathered      # [lane]
    cdef vector[Neighbor] neighbors

    cdef int find(self, const float* queries, const int* rows, int n_left,
                  int n_kept) except -1 nogil
    cdef bint orders_keys(self) noexcept nogil
    cdef double reach_of(self, int lane, int place) noexcept nogil
    cdef int gather(self, const double* reach) except -1 nogil
    cdef int measure(self, int lane, const double* query, const double* points,
                     const double* typical) except -1 nogil


cdef Sketch new_sketch(int n_points, int n_dims, int path)
cdef Finder new_finder(Sketch sketch, int path, int most_kept, int32_t rank_mask)


cdef inline Py_ssize_t end_of_tie(const vector[Neighbor]& neighbors, Py_ssize_t first,
                                  double tolerance) noexcept nogil:
    """Return where the run of equal squares that begins at `first` ends."""
    cdef Py_ssize_t stop = first + 1
    while stop < <Py_ssize_t>neighbors.size() and (
        neighbors[stop].first * (1 - tolerance) <= neighbors[stop - 1].first
    ):
        stop += 1
    return stop
