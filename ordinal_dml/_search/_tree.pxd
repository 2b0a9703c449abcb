from libc.stdint cimport int32_t, uint64_t
from libcpp.vector cimport vector


cdef struct Node:
    int first, stop    # its positions
    int right          # the left child comes next in the array
    int axis
    float split


cdef class Sketch:
    cdef readonly int n_points, n_dims
    cdef double scale             # float32 coordinates are the points times this
    cdef vector[float] rows       # [row][axis]
    cdef vector[uint64_t] order   # low half: the row at each position

    cdef void build(self, const double* points, const int32_t* ranks) noexcept nogil
    cdef int position_of(self, const float* query) noexcept nogil


cdef class BoxTree(Sketch):
    cdef int n_box_dims, n_leading_axes
    cdef vector[Node] nodes
    cdef vector[float] boxes      # [node][low, high][axis]
    cdef vector[float] leaves     # [leaf][axis][point]
    cdef vector[int32_t] leaf_ranks
    cdef vector[float] leading_squares    # [position], lowered by `screen_error`
    cdef float screen_error
    cdef vector[uint64_t] spare

    cdef int _count_leading_axes(self) noexcept nogil
    cdef int _grow(self, int node, int first, int stop, const int32_t* ranks) noexcept nogil
    cdef int _widest_axis(self, int first, int stop) noexcept nogil
    cdef void _fill_leaf(self, int node, int first, int stop,
                         const int32_t* ranks) noexcept nogil
