"""Filters that find, in float32, every point that may be among a query's nearest.

Queries come in groups, one per vector lane. A filter gives each a reach within which
its neighbours surely lie, and lists the points that may be within it. Those few are
then measured in float64. Distances here are on the sketch's scale.
"""

cimport cython
from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport int32_t, uint32_t, uintptr_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy
from libcpp.algorithm cimport fill, is_sorted, sort
from libcpp.pair cimport pair
from libcpp.vector cimport vector
from scipy.linalg.cython_blas cimport sgemm

from ._lanes cimport FAR_KEY, LEAF_SIZE, MAX_LANES, MERGE_BATCH, Screen, find_lane_paths, prefetch
from ._tree cimport Node

cdef enum:
    # More queries to a product keep the BLAS busier, which pays on wide points. With
    # fewer, the product is still in the cache when it is sifted.
    PRODUCT_POINTS = 1024
    QUERIES_PER_AXIS = 2
    MOST_QUERIES = 1024
    # Exact points lie scattered in memory, so this many values are asked for ahead.
    PREFETCHED_VALUES = 768
    # Among so few, sifting a product costs more than the product saves.
    FEW_POINTS = 2000
    # A query's products are laid out in this many columns, and each is skipped by its least.
    SIFT_COLUMNS = 64
    MOST_BUCKET_LEAVES = 16

cdef double FLOAT32_ROUNDING = 1.1 * 2.0 ** -24
# Along one axis, a gap above this share of the values is not rounding.
cdef double AXIS_ROUNDING = 1e-12

cdef const LanePath* PATHS[3]
cdef int N_PATHS = find_lane_paths(PATHS)


def vector_paths():
    """Return the names of the paths that this processor can run, fastest first."""
    return [PATHS[i].name.decode() for i in range(N_PATHS)]


def uses_tree(int n_points, int n_dims, int path):
    """Tell whether the tree beats a matrix product, as it does on narrow data."""
    return n_dims <= PATHS[path].most_tree_dims * (2 if n_points <= FEW_POINTS else 1)


cdef Sketch new_sketch(int n_points, int n_dims, int path):
    return (BoxTree if uses_tree(n_points, n_dims, path) else Sketch)(n_points, n_dims)


cdef Finder new_finder(Sketch sketch, int path, int most_kept, int32_t rank_mask):
    kind = TreeFinder if isinstance(sketch, BoxTree) else ProductFinder
    return kind(sketch, path, most_kept, rank_mask)


cdef inline void* cache_aligned(void* address) noexcept nogil:
    return <void*>((<uintptr_t>address + 63) & ~<uintptr_t>63)


cdef inline int lowest_bit(uint32_t bits) noexcept nogil:
    cdef float isolated = bits & (0U - bits)
    memcpy(&bits, &isolated, sizeof(bits))
    return (bits >> 23) - 127


cdef inline double squared_norm(const float* point, int n_dims) noexcept nogil:
    cdef double even = 0, odd = 0    # two sums, so that additions overlap
    cdef Py_ssize_t axis
    for axis in range(0, n_dims - 1, 2):
        even += <double>point[axis] * point[axis]
        odd += <double>point[axis + 1] * point[axis + 1]
    return even + odd + (n_dims % 2) * <double>point[n_dims - 1] * point[n_dims - 1]


cdef inline double squared_gap(const double* a, const double* b, Py_ssize_t n_dims,
                               double scale) noexcept nogil:
    """Sum in four parts, so that no addition waits for the last."""
    cdef double parts[4]
    cdef double gap
    cdef Py_ssize_t axis = 0, i
    parts[:] = [0, 0, 0, 0]
    while axis + 4 <= n_dims:
        for i in range(4):
            gap = (a[axis + i] - b[axis + i]) * scale
            parts[i] += gap * gap
        axis += 4
    cdef double total = (parts[0] + parts[2]) + (parts[1] + parts[3])
    for i in range(axis, n_dims):
        gap = (a[i] - b[i]) * scale
        total += gap * gap
    return total


cdef inline void keep_lowest(float* values, Py_ssize_t size, float value) noexcept nogil:
    """Insert into descending values that end in -inf, and drop the highest."""
    cdef Py_ssize_t i
    for i in range(size):
        values[i] = max(values[i + 1], min(values[i], value))


cdef class Finder:
    """One thread's filter. Before `find`, set each lane's `noise`.

    That is the distance which rounding alone could put between a query and its equal.
    """

    def __cinit__(self, Sketch sketch, int path, int most_kept, int32_t rank_mask):
        self.sketch, self.path, self.rank_mask = sketch, PATHS[path], rank_mask
        self.width = self.path.width
        self.key_memory.resize((<size_t>most_kept + 1) * MAX_LANES)
        self.nearest = <int32_t*>cache_aligned(self.key_memory.data())
        self.gathered.resize(self.width)

    cdef int find(self, const float* queries, const int* rows, int n_left,
                  int n_kept) except -1 nogil:
        """Search for the next of `n_left` queries; spare lanes repeat the last."""
        with gil:
            raise NotImplementedError

    cdef bint orders_keys(self) noexcept nogil:
        """Tell whether `find` leaves each lane's `n_kept` lowest keys in `nearest`."""
        return False

    cdef double reach_of(self, int lane, int place) noexcept nogil:
        """Return a distance that the neighbour at this place surely lies within."""
        return INFINITY

    cdef int gather(self, const double* reach) except -1 nogil:
        """List the rows that may be within each lane's reach; skip a negative one."""
        with gil:
            raise NotImplementedError

    cdef int measure(self, int lane, const double* query, const double* points,
                     const double* typical) except -1 nogil:
        """Sort a lane's gathered rows into `neighbors`, by exact squared distance.

        A distance within the noise becomes zero. Given the `typical` size of each axis,
        every gap must be rounding too, or one vast column would hide all the others.
        """
        cdef Py_ssize_t i, axis, n_asked = 0, n_dims = self.sketch.n_dims
        cdef const vector[int]* rows = &self.gathered[lane]
        cdef const double* point
        cdef double square, noise = self.noise[lane] ** 2
        cdef bint is_rounding
        self.neighbors.resize(rows.size())
        for i in range(<Py_ssize_t>rows.size()):
            while n_asked < min(i + 1 + PREFETCHED_VALUES // n_dims, <Py_ssize_t>rows.size()):
                prefetch(points + rows[0][n_asked] * n_dims, n_dims)
                n_asked += 1
            point = points + rows[0][i] * n_dims
            square = squared_gap(query, point, n_dims, self.sketch.scale)
            is_rounding = square <= noise
            if is_rounding and typical != NULL:
                for axis in range(n_dims):
                    is_rounding &= fabs(query[axis] - point[axis]) <= AXIS_ROUNDING * (
                        fabs(query[axis]) + typical[axis]
                    )
            self.neighbors[i] = Neighbor(0 if is_rounding else square, rows[0][i])
        if not is_sorted(self.neighbors.begin(), self.neighbors.end()):
            sort(self.neighbors.begin(), self.neighbors.end())
        return 0


@cython.final
cdef class TreeFinder(Finder):
    """Descends the tree, and logs every point that beat some lane's limit."""

    cdef BoxTree tree
    cdef int bucket_size, n_logged, n_merged
    cdef int32_t limits[MAX_LANES]
    cdef vector[float] coordinate_memory
    cdef float* coordinates     # [axis][lane]
    cdef Screen screen
    cdef void* log_memory
    cdef int32_t* log           # [entry][lane]
    cdef int32_t* log_positions

    def __cinit__(self, BoxTree tree, int path, int most_kept, int32_t rank_mask):
        cdef size_t n_entries = tree.n_points + (MOST_BUCKET_LEAVES + 1) * LEAF_SIZE
        self.tree = tree
        # The more dimensions, the less a small box prunes, so scanning starts higher up.
        self.bucket_size = LEAF_SIZE * min(
            max(tree.n_dims * min(self.width, 8) // 8, 4), <int>MOST_BUCKET_LEAVES
        )
        self.relative_error = FLOAT32_ROUNDING * (tree.n_dims / 2.0 + 5 + rank_mask)
        self.coordinate_memory.resize((2 * <size_t>tree.n_dims + 2) * MAX_LANES)
        self.coordinates = <float*>cache_aligned(self.coordinate_memory.data())
        # Unlike a vector, this touches only the pages that the log comes to use.
        self.log_memory = malloc(n_entries * (self.width + 1) * sizeof(int32_t) + 64)
        if self.log_memory == NULL:
            raise MemoryError
        self.log = <int32_t*>cache_aligned(self.log_memory)
        self.log_positions = self.log + n_entries * self.width

    def __dealloc__(self):
        free(self.log_memory)

    cdef bint orders_keys(self) noexcept nogil:
        return True

    cdef int find(self, const float* queries, const int* rows, int n_left,
                  int n_kept) except -1 nogil:
        cdef int lane, axis, n_dims = self.tree.n_dims, width = self.width
        cdef Py_ssize_t i
        cdef const float* point
        for lane in range(width):
            point = queries + <size_t>rows[min(lane, n_left - 1)] * n_dims
            for axis in range(n_dims):
                self.coordinates[axis * width + lane] = point[axis]
            self.absolute_errors[lane] = (
                2 * FLOAT32_ROUNDING * sqrt(squared_norm(point, n_dims))
                + min(self.noise[lane], 1e12) + 1e-15
            )
        self._prepare_screen()
        for i in range(<Py_ssize_t>n_kept * width):
            self.nearest[i] = FAR_KEY
        self.n_kept, self.n_logged, self.n_merged = n_kept, 0, 0
        self._descend(0, self.nearest + <size_t>(n_kept - 1) * width)
        if self.n_merged < self.n_logged:
            for i in range(MERGE_BATCH * width):
                self.log[<size_t>self.n_logged * width + i] = FAR_KEY
            self.path.merge_keys(self.nearest, n_kept, self.log + <size_t>self.n_merged * width)
        return 0

    cdef void _prepare_screen(self) noexcept nogil:
        cdef int lane, axis, width = self.width, n_axes = self.tree.n_leading_axes
        cdef float* doubled = self.coordinates + self.tree.n_dims * width
        cdef float* squares = doubled + n_axes * width
        cdef float value, kept = 1 - self.tree.screen_error
        for lane in range(width):
            squares[lane] = 0
        for axis in range(n_axes):
            for lane in range(width):
                value = self.coordinates[axis * width + lane]
                doubled[axis * width + lane] = -2 * value
                squares[lane] += kept * value * value
        self.screen = Screen(
            doubled, squares, self.tree.leaves.data(), self.tree.leading_squares.data(),
            self.tree.n_dims, n_axes, self.tree.screen_error,
        )

    cdef inline bint _reaches(self, size_t node, const int32_t* limits) noexcept nogil:
        cdef int n_dims = self.tree.n_box_dims
        return self.path.reaches_box(
            self.coordinates, &self.tree.boxes[node * 2 * n_dims], n_dims, self.rank_mask, limits
        )

    cdef void _descend(self, int index, const int32_t* limits) noexcept nogil:
        if not self._reaches(index, limits):
            return
        cdef const Node* node = &self.tree.nodes[index]
        cdef int near = index + 1, far = node.right
        # A scan cannot tighten its own limits, so the first scans are short.
        if node.stop - node.first <= min(self.bucket_size, max(self.n_logged, 2 * LEAF_SIZE)):
            self._scan(node.first, node.stop, limits)
            return
        if self.coordinates[node.axis * self.width + self.width // 2] >= node.split:
            near, far = far, near
        self._descend(near, limits)
        self._descend(far, limits)

    cdef inline int _log(self, int first, int stop, const int32_t* limits) noexcept nogil:
        """Write, past the end of the log, these points' keys that beat a limit."""
        cdef int32_t* positions = self.log_positions + self.n_logged
        cdef int count = self.path.screen_points(
            &self.screen, first, stop, self.rank_mask, limits, positions
        )
        return count and self.path.collect_keys(
            self.coordinates, self.tree.leaves.data(), self.tree.leaf_ranks.data(), count,
            self.tree.n_dims, self.rank_mask, limits,
            self.log + <size_t>self.n_logged * self.width, positions,
        )

    cdef void _scan(self, int first, int stop, const int32_t* limits) noexcept nogil:
        cdef size_t width = self.width
        self.n_logged += self._log(first, stop, limits)
        while self.n_logged - self.n_merged >= MERGE_BATCH:
            self.path.merge_keys(self.nearest, self.n_kept, self.log + self.n_merged * width)
            self.n_merged += MERGE_BATCH

    cdef double reach_of(self, int lane, int place) noexcept nogil:
        cdef float square
        memcpy(&square, self.nearest + <size_t>place * self.width + lane, sizeof(square))
        return (sqrt(square) + self.absolute_errors[lane]) * (1 + 2 * self.relative_error)

    cdef int gather(self, const double* reach) except -1 nogil:
        cdef int32_t log_limits[MAX_LANES]
        cdef const int32_t* last = self.nearest + <size_t>(self.n_kept - 1) * self.width
        cdef int lane
        cdef int32_t limit
        cdef float square
        cdef bint from_log = False, from_tree = False
        for lane in range(self.width):
            log_limits[lane] = self.limits[lane] = 0
            if reach[lane] < 0:
                continue
            self.gathered[lane].clear()
            square = min(
                ((reach[lane] + self.absolute_errors[lane]) * (1 + 2 * self.relative_error)) ** 2,
                3e38,
            )
            memcpy(&limit, &square, sizeof(limit))
            limit = min((limit | self.rank_mask) + 1, <int32_t>FAR_KEY)
            # The log holds every key below the last one kept.
            if limit <= last[lane]:
                log_limits[lane], from_log = limit, True
            else:
                self.limits[lane], from_tree = limit, True
        if from_log:
            self._gather_from_log(log_limits)
        if from_tree:
            self._gather_from_tree(0)
        return 0

    cdef int _gather_from_log(self, const int32_t* limits) except -1 nogil:
        """Put each row at its key's place, which leaves little to sort."""
        cdef int32_t places[MAX_LANES]
        cdef int* slots[MAX_LANES]
        cdef int lane, entry, row, place
        cdef uint32_t lanes
        self.path.count_below(self.nearest, self.n_kept, limits, places)
        for lane in range(self.width):
            if limits[lane]:
                self.gathered[lane].assign(places[lane], -1)
                slots[lane] = self.gathered[lane].data()
        for entry in range(self.n_logged):
            lanes = self.path.place_keys(
                self.nearest, self.n_kept, self.log + <size_t>entry * self.width, limits, places
            )
            row = <uint32_t>self.tree.order[self.log_positions[entry]]
            while lanes:
                lane = lowest_bit(lanes)
                place = places[lane]
                while slots[lane][place] >= 0:    # equal keys
                    place += 1
                slots[lane][place] = row
                lanes &= lanes - 1
        return 0

    cdef int _gather_from_tree(self, int index) except -1 nogil:
        if not self._reaches(index, self.limits):
            return 0
        cdef const Node* node = &self.tree.nodes[index]
        if node.stop - node.first > self.bucket_size:
            self._gather_from_tree(index + 1)
            return self._gather_from_tree(node.right)
        cdef uint32_t lanes
        cdef size_t entry, stop = self.n_logged + self._log(node.first, node.stop, self.limits)
        for entry in range(self.n_logged, stop):
            lanes = self.path.lanes_below(self.log + entry * self.width, self.limits)
            while lanes:
                self.gathered[lowest_bit(lanes)].push_back(
                    <uint32_t>self.tree.order[self.log_positions[entry]]
                )
                lanes &= lanes - 1
        return 0


@cython.final
cdef class ProductFinder(Finder):
    """Bounds all squared distances |q|² + |p|² - 2 q.p through one matrix product.

    Each is off by at most `relative_error` times |q|² + |p|². The queries of many
    groups are multiplied at once, so the rows that `find` is given must keep their order.
    """

    cdef vector[float] point_squares, lowered_squares, batch, products
    cdef vector[double] query_squares
    cdef vector[vector[float]] upper_bounds    # [query]: the lowest, descending, then -inf
    cdef vector[vector[pair[float, int]]] candidates    # [query]: lower bound, row
    cdef float largest_square
    cdef int room, batch_size, offset, n_queries, most_kept
    cdef bint within_stretch    # between stretches, the sketch may be rebuilt

    def __cinit__(self, Sketch sketch, int path, int most_kept, int32_t rank_mask):
        self.relative_error = 2 * FLOAT32_ROUNDING * (sketch.n_dims + 8)
        self.point_squares.resize(sketch.n_points)
        self.lowered_squares.assign(sketch.n_points + SIFT_COLUMNS, INFINITY)
        self.room = min(QUERIES_PER_AXIS * sketch.n_dims, <int>MOST_QUERIES)
        self.room += MAX_LANES - self.room % MAX_LANES
        self.batch.resize(<size_t>self.room * sketch.n_dims)
        self.products.resize(self.room * PRODUCT_POINTS)
        self.query_squares.resize(self.room)
        self.upper_bounds.resize(self.room)
        self.candidates.resize(self.room)
        self.most_kept = most_kept

    cdef int find(self, const float* queries, const int* rows, int n_left,
                  int n_kept) except -1 nogil:
        self.offset += self.width
        if self.offset >= self.batch_size:
            self._multiply(queries, rows, n_left)
        self.n_queries = min(self.width, n_left)
        return 0

    cdef int _multiply(self, const float* queries, const int* rows, int n_left) except -1 nogil:
        cdef int i, n_points, first = 0, n_dims = self.sketch.n_dims, stride = PRODUCT_POINTS
        cdef float minus_two = -2, zero = 0
        cdef float* points = self.sketch.rows.data()
        if not self.within_stretch:
            self.largest_square = 0
            for i in range(self.sketch.n_points):
                self.point_squares[i] = squared_norm(points + <size_t>i * n_dims, n_dims)
                self.lowered_squares[i] = self.point_squares[i] * (1 - self.relative_error)
                self.largest_square = max(self.largest_square, self.point_squares[i])
        self.offset, self.batch_size = 0, min(n_left, self.room)
        self.within_stretch = n_left > self.batch_size
        for i in range(self.batch_size):
            memcpy(&self.batch[<size_t>i * n_dims], queries + <size_t>rows[i] * n_dims,
                   n_dims * sizeof(float))
            self.query_squares[i] = squared_norm(&self.batch[<size_t>i * n_dims], n_dims)
            self.candidates[i].clear()
        while first < self.sketch.n_points:
            n_points = min(<int>PRODUCT_POINTS, self.sketch.n_points - first)
            sgemm("T", "N", &n_points, &self.batch_size, &n_dims, &minus_two,
                  points + <size_t>first * n_dims, &n_dims, self.batch.data(), &n_dims,
                  &zero, self.products.data(), &stride)
            for i in range(self.batch_size):
                self._sift(i, first, n_points)
            first += n_points
        return 0

    cdef inline double _slack(self, int query) noexcept nogil:
        """Return the query's part of the error, with a floor for underflow."""
        return self.relative_error * self.query_squares[query] + 1e-30

    cdef int _sift(self, int query, int first, int n_points) except -1 nogil:
        """Keep the points that may be near. Both bounds here leave out |q|²."""
        cdef const float* products = &self.products[query * PRODUCT_POINTS]
        cdef const float* lowered = &self.lowered_squares[first]
        cdef float least[SIFT_COLUMNS]
        cdef float lower, upper, margin = 4 * self._slack(query)
        cdef Py_ssize_t i, column, row    # with int indices, nothing is vectorised
        cdef Py_ssize_t n_rows = (n_points + SIFT_COLUMNS - 1) // SIFT_COLUMNS
        for column in range(SIFT_COLUMNS):
            least[column] = INFINITY
        for row in range(n_rows):
            for column in range(SIFT_COLUMNS):
                i = row * SIFT_COLUMNS + column
                least[column] = min(least[column], lowered[i] + products[i])
        if first == 0:
            self._start_bounds(query, least)

        cdef float* bounds = self.upper_bounds[query].data()
        cdef int near[PRODUCT_POINTS + 1]
        cdef int columns[SIFT_COLUMNS + 1]
        cdef Py_ssize_t n_near = 0, n_columns = 0
        cdef float limit = bounds[0] + margin
        # Listed without a branch, since none of these could be predicted.
        for column in range(SIFT_COLUMNS):
            columns[n_columns] = column
            n_columns += least[column] <= limit
        for column in range(n_columns):
            for row in range(n_rows):
                i = near[n_near] = row * SIFT_COLUMNS + columns[column]
                n_near += (lowered[i] + products[i] <= limit) & (i < n_points)
        for i in near[:n_near]:
            lower = lowered[i] + products[i]
            self.candidates[query].push_back(pair[float, int](lower, first + i))
            upper = lower + 2 * self.relative_error * self.point_squares[first + i]
            keep_lowest(bounds, self.most_kept, upper)
        return 0

    cdef int _start_bounds(self, int query, const float* least) except -1 nogil:
        """Each column holds a point as near as its least, which spares most insertions."""
        cdef vector[float]* bounds = &self.upper_bounds[query]
        cdef int column
        bounds.assign(self.most_kept, INFINITY)
        bounds.push_back(-INFINITY)
        for column in range(SIFT_COLUMNS):
            keep_lowest(bounds.data(), self.most_kept, least[column])
        fill(bounds.begin(), bounds.end() - 1,
             <float>(bounds.front() + 2 * self.relative_error * self.largest_square))
        return 0

    cdef double reach_of(self, int lane, int place) noexcept nogil:
        cdef int query = self.offset + lane
        cdef double square = self.upper_bounds[query].front() + self.query_squares[query]
        return max(sqrt(max(square + self._slack(query), 0.0)), self.noise[lane]) * (1 + 1e-8)

    cdef int gather(self, const double* reach) except -1 nogil:
        cdef int lane, query, row
        cdef double limit
        cdef pair[float, int] candidate
        for lane in range(self.n_queries):
            if reach[lane] < 0:
                continue
            query = self.offset + lane
            limit = reach[lane] ** 2 - self.query_squares[query] + self._slack(query)
            self.gathered[lane].clear()
            if limit <= self.upper_bounds[query].front() + 3 * self._slack(query):
                for candidate in self.candidates[query]:
                    if candidate.first <= limit:
                        self.gathered[lane].push_back(candidate.second)
            else:
                for row in range(self.sketch.n_points):
                    self.gathered[lane].push_back(row)
        return 0
