"""Float32 copies of points: a plain one, and a k-d tree cheap enough to build per map."""

cimport cython
from libc.math cimport INFINITY, fabs, frexp, ldexp
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy

from ._lanes cimport LEAF_SIZE

cdef enum:
    MAX_BOX_DIMS = 16     # later principal axes prune too little to pay for their test
    SPREAD_SAMPLE = 16
    UNSCREENED = 400      # among so few points, nearly all would pass a screen
    TOP_EXPONENT = 20     # keeps fourth powers of distances inside float32

# A screen rules points out by the leading axes alone. With a higher share of the spread it
# sums more axes for all points, and with a lower one it lets more of them through.
cdef double LEADING_SHARE = 0.95


cdef inline uint64_t sortable(float value) noexcept nogil:
    """Put the value, as an integer with the same order, in the high half."""
    cdef uint32_t bits
    memcpy(&bits, &value, sizeof(bits))
    return <uint64_t>(bits ^ (<uint32_t>(<int32_t>bits >> 31) | 0x80000000U)) << 32


cdef double largest_magnitude(const double* values, size_t size) noexcept nogil:
    """Keep eight maxima, so that no comparison waits for the last."""
    cdef double parts[8]
    cdef double largest = 0
    cdef size_t i, run
    parts[:] = [0, 0, 0, 0, 0, 0, 0, 0]
    for run in range(size // 8):
        for i in range(8):
            parts[i] = max(parts[i], fabs(values[8 * run + i]))
    for i in range(size - size % 8, size):
        largest = max(largest, fabs(values[i]))
    for i in range(8):
        largest = max(largest, parts[i])
    return largest


cdef void split_at(uint64_t* items, int size, int cut, uint64_t* spare) noexcept nogil:
    """Move the `cut` smallest of these distinct items to the front.

    Unlike std::nth_element it has no data-dependent branch, which on short arrays
    is most of the cost.
    """
    cdef uint64_t a, b, c, pivot, item
    cdef Py_ssize_t i, n_low, n_high
    while 0 < cut < size:
        a, b, c = items[size // 4], items[size // 2], items[size - 1 - size // 4]
        if size < 4:
            a, b, c = items[0], items[size - 1], items[size - 1]
        pivot = max(min(a, b), min(max(a, b), c))
        if pivot == min(a, b, c):
            pivot += 1
        n_low = n_high = 0
        for i in range(size):
            item = items[i]
            items[n_low] = item
            spare[n_high] = item
            n_low += item < pivot
            n_high += item >= pivot
        memcpy(items + n_low, spare, n_high * sizeof(uint64_t))
        if cut < n_low:
            size = n_low
        else:
            items, size, cut = items + n_low, n_high, cut - n_low


cdef class Sketch:
    """Room for `n_points` points in float32; `build` fills it."""

    def __cinit__(self, int n_points, int n_dims):
        self.n_points, self.n_dims = n_points, n_dims
        # The spare values let the tree read MAX_BOX_DIMS from any row, as whole vectors.
        self.rows.resize(<size_t>n_points * n_dims + MAX_BOX_DIMS)
        self.order.resize(n_points)

    cdef int position_of(self, const float* query) noexcept nogil:
        """Return a position whose points lie near the query, where that is known."""
        return 0

    cdef void build(self, const double* points, const int32_t* ranks) noexcept nogil:
        cdef size_t i, n_values = <size_t>self.n_points * self.n_dims
        cdef float* rows = self.rows.data()
        cdef int exponent
        frexp(largest_magnitude(points, n_values), &exponent)
        cdef double scale = ldexp(1, min(TOP_EXPONENT - exponent, 1000))
        self.scale = scale
        for i in range(n_values):
            rows[i] = <float>(points[i] * scale)
        for i in range(self.order.size()):
            self.order[i] = i


@cython.final
cdef class BoxTree(Sketch):
    """A sketch in the order of a tree with bounding boxes."""

    def __cinit__(self, int n_points, int n_dims):
        cdef size_t n_leaves = (n_points + LEAF_SIZE - 1) // LEAF_SIZE
        self.n_box_dims = min(n_dims, <int>MAX_BOX_DIMS)
        self.spare.resize(n_points)
        self.nodes.resize(2 * n_leaves)
        self.boxes.resize(4 * n_leaves * self.n_box_dims)
        self.leaves.resize(n_leaves * LEAF_SIZE * n_dims)
        self.leaf_ranks.resize(n_leaves * LEAF_SIZE)
        self.leading_squares.resize(n_leaves * LEAF_SIZE)
        self.screen_error = 4 * (n_dims + 4) * 2.0 ** -24

    cdef void build(self, const double* points, const int32_t* ranks) noexcept nogil:
        Sketch.build(self, points, ranks)
        self.n_leading_axes = self._count_leading_axes() if self.n_points > UNSCREENED else 0
        self._grow(0, 0, self.n_points, ranks)

    cdef int _count_leading_axes(self) noexcept nogil:
        """Count the first axes that hold most of the spread of these centred points.

        The very first is left out of the sums: a learned map stretches it so far that
        it would hold that share alone, though near points differ along the others.
        """
        cdef Py_ssize_t i, axis, n_dims = self.n_dims, step = self.n_points // SPREAD_SAMPLE
        cdef const float* rows = self.rows.data()
        cdef double total = 0, held = 0
        for i in range(SPREAD_SAMPLE):
            for axis in range(1, n_dims):
                total += rows[i * step * n_dims + axis] ** 2
        for axis in range(1, n_dims):
            for i in range(SPREAD_SAMPLE):
                held += rows[i * step * n_dims + axis] ** 2
            if held >= LEADING_SHARE * total:
                return axis + 1
        return n_dims

    cdef int position_of(self, const float* query) noexcept nogil:
        cdef Node* node = &self.nodes[0]
        while node.stop - node.first > LEAF_SIZE:
            node = &self.nodes[node.right] if query[node.axis] >= node.split else node + 1
        return node.first

    cdef int _grow(self, int node, int first, int stop, const int32_t* ranks) noexcept nogil:
        """Build the subtree over these positions; return the next free node."""
        self.nodes[node].first, self.nodes[node].stop = first, stop
        if stop - first <= LEAF_SIZE:
            self._fill_leaf(node, first, stop, ranks)
            return node + 1

        cdef int i, axis = self._widest_axis(first, stop), width = self.n_box_dims
        cdef int middle = first + (stop - first + LEAF_SIZE - 1) // LEAF_SIZE // 2 * LEAF_SIZE
        cdef uint64_t* order = self.order.data()
        cdef const float* column = self.rows.data() + axis
        cdef size_t row
        for i in range(first, stop):
            row = <uint32_t>order[i]
            order[i] = sortable(column[row * self.n_dims]) | row
        split_at(order + first, stop - first, middle - first, self.spare.data())

        cdef int right = self._grow(node + 1, first, middle, ranks)
        cdef int next_free = self._grow(right, middle, stop, ranks)
        cdef float* box = &self.boxes[<size_t>node * 2 * width]
        cdef const float* left_box = box + 2 * width
        cdef const float* right_box = &self.boxes[<size_t>right * 2 * width]
        for i in range(width):
            box[i] = min(left_box[i], right_box[i])
            box[width + i] = max(left_box[width + i], right_box[width + i])
        self.nodes[node].right = right
        self.nodes[node].axis = axis
        self.nodes[node].split = right_box[axis]
        return next_free

    cdef int _widest_axis(self, int first, int stop) noexcept nogil:
        """Estimate the axis of largest variance from a sample."""
        cdef float sums[MAX_BOX_DIMS]
        cdef float squares[MAX_BOX_DIMS]
        cdef const float* origin = &self.rows[<size_t><uint32_t>self.order[first] * self.n_dims]
        cdef const float* point
        cdef int i, axis, widest = 0, width = self.n_box_dims
        cdef int n_sampled = min(stop - first, SPREAD_SAMPLE + (stop - first) // 16)
        cdef int step = (stop - first) // n_sampled
        cdef float offset
        for axis in range(MAX_BOX_DIMS):
            sums[axis] = squares[axis] = 0
        for i in range(n_sampled):
            point = &self.rows[<size_t><uint32_t>self.order[first + i * step] * self.n_dims]
            for axis in range(MAX_BOX_DIMS):
                offset = point[axis] - origin[axis]
                sums[axis] += offset
                squares[axis] += offset * offset
        for axis in range(width):
            squares[axis] -= sums[axis] * sums[axis] / n_sampled
            if squares[axis] > squares[widest]:
                widest = axis
        return widest

    cdef void _fill_leaf(self, int node, int first, int stop,
                         const int32_t* ranks) noexcept nogil:
        cdef Py_ssize_t i, axis, n_dims = self.n_dims, width = self.n_box_dims
        cdef float* leaf = &self.leaves[<size_t>first * n_dims]
        cdef float* box = &self.boxes[<size_t>node * 2 * width]
        cdef const float* point
        cdef size_t row
        cdef float lows[MAX_BOX_DIMS]
        cdef float highs[MAX_BOX_DIMS]
        for axis in range(MAX_BOX_DIMS):
            lows[axis], highs[axis] = INFINITY, -INFINITY
        for i in range(stop - first):
            row = <uint32_t>self.order[first + i]
            point = &self.rows[row * n_dims]
            self.leaf_ranks[first + i] = ranks[row]
            for axis in range(n_dims):
                leaf[axis * LEAF_SIZE + i] = point[axis]
            for axis in range(MAX_BOX_DIMS):
                lows[axis] = min(lows[axis], point[axis])
                highs[axis] = max(highs[axis], point[axis])
        memcpy(box, lows, width * sizeof(float))
        memcpy(box + width, highs, width * sizeof(float))

        cdef float squares[LEAF_SIZE]
        cdef float kept = 1 - self.screen_error
        for i in range(LEAF_SIZE):
            squares[i] = 0 if i < stop - first else INFINITY    # no screen passes padding
        for axis in range(self.n_leading_axes):
            for i in range(LEAF_SIZE):
                squares[i] += kept * leaf[axis * LEAF_SIZE + i] ** 2
        memcpy(&self.leading_squares[first], squares, sizeof(squares))
