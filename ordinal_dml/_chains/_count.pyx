"""The exact chain count.

Queries go through the tree in groups, one per vector lane, and keep their nearest
keys in float32. Where an error bound cannot vouch for that order, the query's
surroundings are gathered again and ordered in float64 by the tie rules.
"""

cimport cython
from libc.math cimport sqrt
from libc.stdint cimport int32_t, uint32_t, uint64_t, uintptr_t
from libc.stdlib cimport abs
from libc.string cimport memcpy, memset
from libcpp.algorithm cimport sort
from libcpp.pair cimport pair
from libcpp.vector cimport vector

from .._neighbors._lanes cimport (
    FAR_KEY, LEAF_SIZE, MAX_LANES, MERGE_BATCH, LanePath, find_lane_paths
)
from .._neighbors._tree cimport BoxTree, Node

ctypedef pair[double, int32_t] Neighbor    # squared distance, rank
ctypedef fused tally_t:
    double
    uint64_t

cdef double TIE_TOLERANCE = 1e-9
cdef double FLOAT32_ROUNDING = 1.1 * 2.0 ** -24

cdef const LanePath* PATHS[3]
cdef int N_PATHS = find_lane_paths(PATHS)


def vector_paths():
    """Return the names of the paths that this processor can run, fastest first."""
    return [PATHS[i].name.decode() for i in range(N_PATHS)]


cdef inline void* cache_aligned(void* address) noexcept nogil:
    return <void*>((<uintptr_t>address + 63) & ~<uintptr_t>63)


cdef inline int lowest_bit(uint32_t bits) noexcept nogil:
    cdef float isolated = bits & (0U - bits)
    memcpy(&bits, &isolated, sizeof(bits))
    return (bits >> 23) - 127


cdef inline void sort_neighbors(Neighbor* items, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef Neighbor item
    if size > 64:
        sort(items, items + size)
        return
    for i in range(1, size):
        item, j = items[i], i
        while j > 0 and items[j - 1].first > item.first:
            items[j] = items[j - 1]
            j -= 1
        items[j] = item


cdef tally_t count_one(const int32_t* keys, int stride, int size, int32_t rank_mask,
                       int32_t own, int chain_size, tally_t* table) noexcept nogil:
    """Count one query's chains in a wide type; `table` is [last rank][length - 1]."""
    cdef int place, length
    cdef Py_ssize_t rank, last, lowest = own, highest = own
    cdef tally_t extended, total = 0
    for place in range(size):
        rank = keys[<size_t>place * stride] & rank_mask
        lowest, highest = min(lowest, rank), max(highest, rank)
    memset(table, 0, (highest - lowest + 1) * chain_size * sizeof(tally_t))
    for place in range(size):
        rank = keys[<size_t>place * stride] & rank_mask
        for length in range(min(place, chain_size - 1), 0, -1):
            extended = 0
            for last in range(min(own, rank) - lowest, max(own, rank) - lowest + 1):
                extended += table[last * chain_size + length - 1]
            table[(rank - lowest) * chain_size + length] += extended
        table[(rank - lowest) * chain_size] += 1
    for last in range(highest - lowest + 1):
        total += table[last * chain_size + chain_size - 1]
    return total


@cython.final
cdef class Neighborhoods:
    """The labelled points of a count, and the queries among them.

    `queries` holds distinct rows and `sizes` their neighbourhood sizes, none above
    the number of points. `narrow` promises that every count fits 31 bits.
    """

    cdef const int32_t[::1] ranks, sizes
    cdef const double[:, ::1] points
    cdef const double[::1] noise
    cdef BoxTree tree
    cdef const LanePath* path
    cdef vector[int] query_at_row, tree_ordered_rows
    cdef int chain_size, largest_size, top_rank
    cdef int32_t rank_mask
    cdef bint narrow
    cdef const double* current_points
    cdef const double* current_noise

    def __cinit__(self, const int32_t[::1] ranks, const Py_ssize_t[::1] queries,
                  const int32_t[::1] sizes, int chain_size, int n_dims, bint narrow,
                  int path):
        cdef Py_ssize_t i
        self.ranks, self.sizes, self.chain_size, self.narrow = ranks, sizes, chain_size, narrow
        self.path = PATHS[path]
        self.tree = BoxTree(ranks.shape[0], n_dims)
        self.query_at_row.assign(ranks.shape[0], -1)
        self.tree_ordered_rows.resize(queries.shape[0])
        for i in range(queries.shape[0]):
            self.query_at_row[queries[i]] = i
            self.largest_size = max(self.largest_size, sizes[i])
        for i in range(ranks.shape[0]):
            self.top_rank = max(self.top_rank, ranks[i])
        while self.rank_mask < self.top_rank:
            self.rank_mask = 2 * self.rank_mask + 1

    cdef void _place(self, const double* points, const double* sketch,
                     const double* noise) noexcept nogil:
        cdef int position, row, n_found = 0
        self.current_points, self.current_noise = points, noise
        self.tree.build(sketch, &self.ranks[0])
        for position in range(self.tree.n_points):
            row = <uint32_t>self.tree.order[position]
            if self.query_at_row[row] >= 0:
                self.tree_ordered_rows[n_found] = row
                n_found += 1

    def place(self, const double[:, ::1] points, const double[:, ::1] sketch,
              const double[::1] noise):
        """Index the points for `count`.

        `sketch` is a centred, perhaps rotated, copy that guides the search. `noise`
        is, per query, the distance that rounding alone could have produced.
        """
        self.points, self.noise = points, noise
        with nogil:
            self._place(&points[0, 0], &sketch[0, 0], &noise[0])

    def count(self, int first, int stop, double[::1] counts, uint64_t[::1] residues):
        """Count one stretch of the queries, in tree order; threads may share the work.

        Unless the counts are narrow, `residues` gets them exactly modulo 2**64.
        """
        cdef QueryGroup group = QueryGroup(self)
        with nogil:
            group.count_stretch(first, stop, &counts[0], &residues[0])

    def count_each(self, const double[:, :, ::1] embeddings, const double[:, ::1] noise,
                   double[:, ::1] counts):
        """Count all queries in each of several centred embeddings of the points."""
        cdef QueryGroup group = QueryGroup(self)
        cdef Py_ssize_t i
        with nogil:
            for i in range(embeddings.shape[0]):
                self._place(&embeddings[i, 0, 0], &embeddings[i, 0, 0], &noise[i, 0])
                group.count_stretch(0, counts.shape[1], &counts[i, 0], NULL)


@cython.final
cdef class QueryGroup:
    """One thread's working memory, for as many queries as the vectors have lanes."""

    cdef Neighborhoods problem
    cdef BoxTree tree
    cdef const LanePath* path
    cdef int width, n_kept, n_pending, bucket_size
    cdef int32_t rank_mask
    cdef double relative_error
    cdef int rows[MAX_LANES]
    cdef int32_t sizes[MAX_LANES]
    cdef int32_t own_ranks[MAX_LANES]
    cdef int32_t unsettled[MAX_LANES]
    cdef int32_t limits[MAX_LANES]
    cdef float absolute_errors[MAX_LANES]
    cdef double noise[MAX_LANES]
    cdef vector[float] coordinate_memory
    cdef vector[int32_t] key_memory
    cdef float* coordinates
    cdef int32_t* nearest
    cdef int32_t* pending
    cdef int32_t* work
    cdef vector[vector[int]] gathered
    cdef vector[Neighbor] neighbors
    cdef vector[double] real_table
    cdef vector[uint64_t] integer_table

    def __cinit__(self, Neighborhoods problem):
        cdef size_t n_places = problem.largest_size + 1
        self.problem, self.tree, self.path = problem, problem.tree, problem.path
        self.width, self.rank_mask = self.path.width, problem.rank_mask
        # The more dimensions, the less a small box prunes, so scanning starts higher up.
        self.bucket_size = LEAF_SIZE * min(max(self.tree.n_dims * self.width // 16, 2), 16)
        self.relative_error = FLOAT32_ROUNDING * (self.tree.n_dims / 2.0 + 5 + self.rank_mask)
        self.coordinate_memory.resize((<size_t>self.tree.n_dims + 1) * MAX_LANES)
        self.coordinates = <float*>cache_aligned(self.coordinate_memory.data())
        self.key_memory.resize((3 * n_places + self.bucket_size + MERGE_BATCH + 1) * MAX_LANES)
        self.nearest = <int32_t*>cache_aligned(self.key_memory.data())
        self.work = self.nearest + n_places * MAX_LANES
        self.pending = self.work + 2 * n_places * MAX_LANES
        self.gathered.resize(self.width)
        if not problem.narrow:
            self.real_table.resize(<size_t>(problem.top_rank + 1) * problem.chain_size)
            self.integer_table.resize(self.real_table.size())

    cdef int count_stretch(self, int first, int stop, double* counts,
                           uint64_t* residues) except -1 nogil:
        cdef int n_queries
        while first < stop:
            n_queries = min(self.width, stop - first)
            self._load(&self.problem.tree_ordered_rows[first], n_queries)
            self._find_nearest()
            self._settle_close_calls(n_queries)
            self._count(n_queries, counts, residues)
            first += n_queries
        return 0

    cdef void _load(self, const int* rows, int n_queries) noexcept nogil:
        """Fill the lanes; spare ones repeat the last query."""
        cdef int lane, axis, row, query, n_dims = self.tree.n_dims
        cdef const float* point
        cdef double norm
        self.n_kept = 0
        for lane in range(self.width):
            row = self.rows[lane] = rows[min(lane, n_queries - 1)]
            query = self.problem.query_at_row[row]
            point = &self.tree.rows[<size_t>row * n_dims]
            norm = 0
            for axis in range(n_dims):
                self.coordinates[axis * self.width + lane] = point[axis]
                norm += <double>point[axis] * point[axis]
            self.own_ranks[lane] = self.problem.ranks[row]
            self.sizes[lane] = self.problem.sizes[query]
            self.noise[lane] = min(self.problem.current_noise[query] * self.tree.scale, 1e12)
            self.absolute_errors[lane] = (
                2 * FLOAT32_ROUNDING * sqrt(norm) + self.noise[lane] + 1e-15
            )
            self.n_kept = max(self.n_kept, self.sizes[lane] + 1)

    cdef void _find_nearest(self) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(<Py_ssize_t>self.n_kept * self.width):
            self.nearest[i] = FAR_KEY
        self.n_pending = 0
        self._descend(0, self.nearest + <size_t>(self.n_kept - 1) * self.width)
        for i in range(self.n_pending * self.width, MERGE_BATCH * self.width):
            self.pending[i] = FAR_KEY
        self.path.merge_keys(self.nearest, self.n_kept, self.pending)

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
        if node.stop - node.first <= self.bucket_size:
            self._scan(node.first, node.stop, limits)
            return
        if self.coordinates[node.axis * self.width + self.width // 2] >= node.split:
            near, far = far, near
        self._descend(near, limits)
        self._descend(far, limits)

    cdef void _scan(self, size_t first, size_t stop, const int32_t* limits) noexcept nogil:
        cdef int n_pending = self.n_pending
        while first < stop:
            n_pending += self.path.collect_keys(
                self.coordinates, &self.tree.leaves[first * self.tree.n_dims],
                &self.tree.leaf_ranks[first], self.tree.n_dims, self.rank_mask, limits,
                self.pending + n_pending * self.width,
            )
            first += LEAF_SIZE
        while n_pending >= MERGE_BATCH:
            n_pending -= MERGE_BATCH
            self.path.merge_keys(self.nearest, self.n_kept, self.pending + n_pending * self.width)
        self.n_pending = n_pending

    cdef int _settle_close_calls(self, int n_queries) except -1 nogil:
        """Rewrite, in exact order, the ranks of the lanes that float32 left in doubt."""
        cdef double reach[MAX_LANES]
        cdef double stretch = 1 + 2 * self.relative_error
        cdef float square
        cdef int lane, n_unsettled = 0
        self.path.find_close_calls(
            self.nearest, self.n_kept - 1, self.sizes, self.rank_mask,
            self.relative_error, self.absolute_errors, self.unsettled,
        )
        for lane in range(self.width):
            if self.unsettled[lane] and lane < n_queries:
                n_unsettled += 1
                memcpy(&square, self.nearest + <size_t>(self.sizes[lane] - 1) * self.width + lane, 4)
                reach[lane] = (sqrt(square) + self.absolute_errors[lane]) * stretch
            else:
                self.unsettled[lane] = False

        while n_unsettled:
            for lane in range(self.width):
                self.limits[lane] = 0
                if self.unsettled[lane]:
                    self.gathered[lane].clear()
                    square = ((reach[lane] + self.absolute_errors[lane]) * stretch) ** 2
                    memcpy(&self.limits[lane], &square, 4)
            self._gather(0)
            for lane in range(self.width):
                if not self.unsettled[lane]:
                    continue
                if self._order_exactly(lane, reach[lane]):
                    self.unsettled[lane] = False
                    n_unsettled -= 1
                else:
                    reach[lane] *= 1.1
        return 0

    cdef int _gather(self, int index) except -1 nogil:
        """List, per lane, the rows within its limit."""
        if not self._reaches(index, self.limits):
            return 0
        cdef const Node* node = &self.tree.nodes[index]
        if node.stop - node.first > self.bucket_size:
            self._gather(index + 1)
            return self._gather(node.right)
        cdef uint32_t marks[LEAF_SIZE]
        cdef uint32_t lanes
        cdef int i
        cdef size_t first = node.first
        while first < <size_t>node.stop:
            self.path.mark_within(
                self.coordinates, &self.tree.leaves[first * self.tree.n_dims],
                self.tree.n_dims, self.limits, marks,
            )
            for i in range(LEAF_SIZE):
                lanes = marks[i]
                while lanes:
                    self.gathered[lowest_bit(lanes)].push_back(
                        <uint32_t>self.tree.order[first + i]
                    )
                    lanes &= lanes - 1
            first += LEAF_SIZE
        return 0

    cdef int _order_exactly(self, int lane, double reach) except -1 nogil:
        """Apply the tie rules; return 0 if the last tie may run on past `reach`."""
        cdef Py_ssize_t i, axis, first = 0, stop, n_dims = self.tree.n_dims
        cdef Py_ssize_t n_found = self.gathered[lane].size(), size = self.sizes[lane]
        cdef const double* query = self.problem.current_points + self.rows[lane] * n_dims
        cdef const double* point
        cdef double gap, square = 0, scale = self.tree.scale, noise = self.noise[lane] ** 2
        cdef int32_t own = self.own_ranks[lane], offset
        self.neighbors.resize(n_found)
        cdef Neighbor* neighbors = self.neighbors.data()
        for i in range(n_found):
            point = self.problem.current_points + self.gathered[lane][i] * n_dims
            square = 0
            for axis in range(n_dims):
                gap = (query[axis] - point[axis]) * scale
                square += gap * gap
            neighbors[i].first = square
            neighbors[i].second = self.problem.ranks[self.gathered[lane][i]]
        sort_neighbors(neighbors, n_found)

        while first < size:
            stop = first + 1
            while stop < n_found and (
                neighbors[stop].first * (1 - TIE_TOLERANCE) <= neighbors[stop - 1].first
                or neighbors[stop].first <= noise
            ):
                stop += 1
            square = neighbors[stop - 1].first
            if stop - first > 1:
                # The farther class goes first, then the lower one.
                for i in range(first, stop):
                    offset = neighbors[i].second - own
                    neighbors[i].first = (offset > 0) - 2 * abs(offset)
                sort_neighbors(neighbors + first, stop - first)
            first = stop
        if square * (1 + 2 * TIE_TOLERANCE) > reach * reach:
            return 0
        for i in range(size):
            self.nearest[i * self.width + lane] = neighbors[i].second
        return 1

    cdef void _count(self, int n_queries, double* counts, uint64_t* residues) noexcept nogil:
        cdef int32_t narrow_counts[MAX_LANES]
        cdef int lane, query, chain_size = self.problem.chain_size
        if self.problem.narrow:
            self.path.count_chains(
                self.nearest, self.n_kept - 1, self.sizes, self.own_ranks, self.rank_mask,
                chain_size, self.work, narrow_counts,
            )
        for lane in range(n_queries):
            query = self.problem.query_at_row[self.rows[lane]]
            if self.problem.narrow:
                counts[query] = narrow_counts[lane]
                continue
            counts[query] = count_one(
                self.nearest + lane, self.width, self.sizes[lane], self.rank_mask,
                self.own_ranks[lane], chain_size, self.real_table.data(),
            )
            if residues != NULL:
                residues[query] = count_one(
                    self.nearest + lane, self.width, self.sizes[lane], self.rank_mask,
                    self.own_ranks[lane], chain_size, self.integer_table.data(),
                )
