"""The exact chain count, and its gradient.

The neighbour filter gives each query its nearest keys in float32. Where an error bound
cannot vouch for their order, its surroundings are ordered in float64 by the tie rules.
"""

cimport cython
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.stdlib cimport abs
from libcpp.algorithm cimport sort
from libcpp.vector cimport vector

from .._search._finder cimport Finder, Neighbor, end_of_tie, new_finder, new_sketch
from .._search._lanes cimport MAX_LANES
from .._search._tree cimport Sketch
from ._gains cimport swap_gains
from ._tally cimport count_one

cdef double TIE_TOLERANCE = 1e-9
cdef int TYPICAL_PULLS = 20    # of one query; room for them spares copying a growing list


cdef struct Pull:
    int query, anchor, neighbor    # the last two are rows
    double strength                # the slope in the log distance, over the squared distance


@cython.final
cdef class Pulls:
    """How strongly each neighbour of some queries should move away from its query.

    Threads list these apart, so that the sum has one order for any number of threads.
    """

    cdef vector[Pull] pulls
    cdef double scale    # of the sketch, on which the distances were measured

    def add_to(self, double[:, ::1] gradient, const double[:, ::1] points,
               const double[::1] weights):
        """Add the gradient in the points, with a weight for each query."""
        cdef Pull pull
        cdef Py_ssize_t axis
        cdef double step, strength
        with nogil:
            for pull in self.pulls:
                strength = weights[pull.query] * pull.strength * self.scale
                for axis in range(points.shape[1] if strength else 0):
                    step = (points[pull.neighbor, axis] - points[pull.anchor, axis]) * self.scale * strength
                    gradient[pull.neighbor, axis] += step
                    gradient[pull.anchor, axis] -= step


@cython.final
cdef class Neighborhoods:
    """The labelled points of a count, and the queries among them.

    `narrow` promises that every count, also of shorter chains, fits 31 bits.
    """

    cdef const int32_t[::1] ranks, sizes
    cdef const double[:, ::1] points
    cdef const double[::1] noise, typical
    cdef Sketch sketch
    cdef vector[int] query_at_row, tree_ordered_rows
    cdef int path, chain_size, largest_size, top_rank
    cdef int32_t rank_mask
    cdef bint narrow
    cdef const double* current_points
    cdef const double* current_noise
    cdef const double* current_typical

    def __cinit__(self, const int32_t[::1] ranks, int chain_size, int n_dims, bint narrow,
                  int path):
        cdef Py_ssize_t i
        self.ranks, self.chain_size, self.narrow = ranks, chain_size, narrow
        self.sketch, self.path = new_sketch(ranks.shape[0], n_dims, path), path
        for i in range(ranks.shape[0]):
            self.top_rank = max(self.top_rank, ranks[i])
        while self.rank_mask < self.top_rank:
            self.rank_mask = 2 * self.rank_mask + 1

    def ask(self, const Py_ssize_t[::1] queries, const int32_t[::1] sizes):
        """Set the queries: distinct rows, with sizes of at most the number of points."""
        cdef Py_ssize_t i
        self.sizes, self.largest_size = sizes, 0
        self.query_at_row.assign(self.ranks.shape[0], -1)
        self.tree_ordered_rows.resize(queries.shape[0])
        for i in range(queries.shape[0]):
            self.query_at_row[queries[i]] = i
            self.largest_size = max(self.largest_size, sizes[i])

    cdef void _place(self, const double* points, const double* sketch,
                     const double* noise) noexcept nogil:
        cdef int position, row, n_found = 0
        self.current_points, self.current_noise = points, noise
        self.sketch.build(sketch, &self.ranks[0])
        for position in range(self.sketch.n_points):
            row = <uint32_t>self.sketch.order[position]
            if self.query_at_row[row] >= 0:
                self.tree_ordered_rows[n_found] = row
                n_found += 1

    def place(self, const double[:, ::1] points, const double[:, ::1] sketch,
              const double[::1] noise, const double[::1] typical):
        """Index the points for `count`.

        `sketch` is a centred, perhaps rotated, copy that guides the search. `noise`
        is, per query, the distance that rounding alone could have produced. `typical` is
        the size of each axis's values, or None if a map has mixed their rounding.
        """
        self.points, self.noise, self.typical = points, noise, typical
        self.current_typical = NULL
        if typical is not None:
            self.current_typical = &typical[0]
        with nogil:
            self._place(&points[0, 0], &sketch[0, 0], &noise[0])

    def count(self, int first, int stop, double[::1] counts, uint64_t[::1] residues):
        """Count one stretch of the queries, in tree order; threads may share the work.

        Unless the counts are narrow, `residues` gets them exactly modulo 2**64.
        """
        cdef QueryGroup group = QueryGroup(self)
        with nogil:
            group.count_stretch(first, stop, &counts[0], &residues[0])

    def pulls(self, int first, int stop, const int32_t[::1] sizes, double[::1] counts):
        """Count one stretch of the queries, and return the pulls on their neighbours.

        `ask` must have been given these `sizes` plus one, where there is a further point.
        """
        cdef QueryGroup group = QueryGroup(self)
        cdef Pulls found = Pulls()
        found.scale = self.sketch.scale
        with nogil:
            group.pull_stretch(first, stop, &sizes[0], &counts[0], found.pulls)
        return found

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
    cdef Finder finder
    cdef int width, largest_size
    cdef int32_t rank_mask
    cdef int rows[MAX_LANES]
    cdef int32_t sizes[MAX_LANES]
    cdef int32_t own_ranks[MAX_LANES]
    cdef vector[int32_t] work, exact_ranks
    cdef vector[double] real_table
    cdef vector[uint64_t] integer_table
    cdef vector[vector[Neighbor]] ordered    # [lane]
    cdef vector[vector[double]] gains        # [lane]

    def __cinit__(self, Neighborhoods problem):
        cdef size_t n_places = problem.largest_size + 1
        self.problem, self.rank_mask = problem, problem.rank_mask
        self.finder = new_finder(problem.sketch, problem.path, n_places, problem.rank_mask)
        self.width = self.finder.width
        self.work.resize(2 * n_places * MAX_LANES)
        self.exact_ranks.resize(n_places * MAX_LANES)
        if not problem.narrow:
            self.real_table.resize(<size_t>(problem.top_rank + 1) * problem.chain_size)
            self.integer_table.resize(self.real_table.size())

    cdef int count_stretch(self, int first, int stop, double* counts,
                           uint64_t* residues) except -1 nogil:
        cdef int n_queries
        while first < stop:
            n_queries = self._find(first, stop)
            self._settle_close_calls(n_queries)
            self._count(n_queries, counts, residues)
            first += n_queries
        return 0

    cdef int pull_stretch(self, int first, int stop, const int32_t* sizes, double* counts,
                          vector[Pull]& pulls) except -1 nogil:
        cdef double reach[MAX_LANES]
        cdef int lane, n_queries, n_open
        cdef size_t n_places = self.problem.largest_size + 1, n = self.problem.chain_size
        self.real_table.resize((2 * n_places + self.problem.top_rank + 1) * n)
        self.work.resize((2 * n + 1 if self.problem.narrow else 1) * n_places * MAX_LANES)
        self.gains.assign(self.width, vector[double](n_places))
        self.ordered.resize(self.width)
        pulls.reserve((stop - first) * min(n_places, <size_t>TYPICAL_PULLS))
        while first < stop:
            n_open = n_queries = self._find(first, stop)
            for lane in range(self.width):
                reach[lane] = self.finder.reach_of(lane, self.sizes[lane] - 1) if lane < n_queries else -1
            while n_open:
                self.finder.gather(reach)
                for lane in range(n_queries):
                    if self._order_exactly(lane, reach):
                        self.ordered[lane].swap(self.finder.neighbors)
                        n_open -= 1
            self._find_gains(n_queries, sizes, counts)
            for lane in range(n_queries):
                self._pull(lane, sizes, pulls)
            first += n_queries
        return 0

    cdef int _find(self, int first, int stop) except -1 nogil:
        """Search for the next queries, and return how many; spare lanes repeat the last."""
        cdef const int* rows = &self.problem.tree_ordered_rows[first]
        cdef int lane, row, query, n_queries = min(self.width, stop - first)
        self.largest_size = 0
        for lane in range(self.width):
            row = self.rows[lane] = rows[min(lane, n_queries - 1)]
            query = self.problem.query_at_row[row]
            self.own_ranks[lane] = self.problem.ranks[row]
            self.sizes[lane] = self.problem.sizes[query]
            self.finder.noise[lane] = self.problem.current_noise[query] * self.problem.sketch.scale
            self.largest_size = max(self.largest_size, self.sizes[lane])
        self.finder.find(self.problem.sketch.rows.data(), rows, stop - first, self.largest_size + 1)
        return n_queries

    cdef int _settle_close_calls(self, int n_queries) except -1 nogil:
        """Rewrite, in exact order, the ranks of the lanes that float32 left in doubt."""
        cdef double reach[MAX_LANES]
        cdef int32_t doubtful[MAX_LANES]
        cdef int lane, place, n_open = 0
        if self.finder.orders_keys():
            self.finder.path.find_close_calls(
                self.finder.nearest, self.largest_size, self.sizes, self.rank_mask,
                self.finder.relative_error, self.finder.absolute_errors, doubtful,
            )
        for lane in range(self.width):
            doubtful[lane] = lane < n_queries and (not self.finder.orders_keys() or doubtful[lane])
            reach[lane] = self.finder.reach_of(lane, self.sizes[lane] - 1) if doubtful[lane] else -1
            n_open += doubtful[lane]
        if not n_open:
            return 0

        while n_open:
            self.finder.gather(reach)
            for lane in range(n_queries):
                n_open -= self._order_exactly(lane, reach)
        # Only now, because gathering reads the keys.
        for lane in range(n_queries):
            for place in range(self.sizes[lane] if doubtful[lane] else 0):
                self.finder.nearest[<size_t>place * self.width + lane] = (
                    self.exact_ranks[<size_t>place * self.width + lane]
                )
        return 0

    cdef int _order_exactly(self, int lane, double* reach) except -1 nogil:
        """Apply the tie rules to an open lane, and close it with a negative reach.

        If the last tie may run on past the reach, widen that instead, and return 0.
        """
        if reach[lane] < 0:
            return 0
        cdef Py_ssize_t i, first = 0, stop, n_dims = self.problem.sketch.n_dims
        cdef const double* points = self.problem.current_points
        cdef double square = 0
        cdef int32_t offset
        self.finder.measure(lane, points + self.rows[lane] * n_dims, points,
                            self.problem.current_typical)
        cdef Neighbor* neighbors = self.finder.neighbors.data()
        while first < self.sizes[lane]:
            stop = end_of_tie(self.finder.neighbors, first, TIE_TOLERANCE)
            square = neighbors[stop - 1].first
            if stop - first > 1:
                # The farther class goes first, then the lower one.
                for i in range(first, stop):
                    offset = self.problem.ranks[neighbors[i].second] - self.own_ranks[lane]
                    neighbors[i].first = (offset > 0) - 2 * abs(offset)
                sort(neighbors + first, neighbors + stop)
                for i in range(first, stop):
                    neighbors[i].first = square
            first = stop
        for i in range(self.sizes[lane]):
            self.exact_ranks[i * self.width + lane] = self.problem.ranks[neighbors[i].second]
        if square * (1 + 2 * TIE_TOLERANCE) > reach[lane] * reach[lane]:
            reach[lane] *= 1.1
            return 0
        reach[lane] = -1
        self.finder.neighbors.resize(first)
        return 1

    cdef void _find_gains(self, int n_queries, const int32_t* sizes, double* counts) noexcept nogil:
        """Count the chains of the ordered lanes, and fill their `gains`."""
        cdef int32_t inner_sizes[MAX_LANES]
        cdef int32_t narrow_counts[MAX_LANES]
        cdef int32_t* work = self.work.data()
        cdef int lane, query, n_places = 0
        cdef Py_ssize_t i
        for lane in range(self.width):
            inner_sizes[lane] = sizes[self.problem.query_at_row[self.rows[lane]]]
            n_places = max(n_places, inner_sizes[lane] + 1)
        if self.problem.narrow:
            self.finder.path.swap_gains(
                self.exact_ranks.data(), n_places, inner_sizes, self.own_ranks,
                self.problem.chain_size, work + n_places * MAX_LANES, work, narrow_counts,
            )
        for lane in range(n_queries):
            query = self.problem.query_at_row[self.rows[lane]]
            if self.problem.narrow:
                counts[query] = narrow_counts[lane]
                for i in range(inner_sizes[lane]):
                    self.gains[lane][i] = work[i * self.width + lane]
                continue
            for i in range(self.sizes[lane]):
                work[i] = self.exact_ranks[i * self.width + lane]
            counts[query] = swap_gains(
                work, inner_sizes[lane], self.sizes[lane] > inner_sizes[lane], self.own_ranks[lane],
                self.problem.chain_size, self.real_table.data(), self.gains[lane].data(),
            )

    cdef int _pull(self, int lane, const int32_t* sizes, vector[Pull]& pulls) except -1 nogil:
        """Turn the gains into slopes. Tied rows of one class share theirs equally."""
        cdef const Neighbor* neighbors = self.ordered[lane].data()
        cdef const double* gains = self.gains[lane].data()
        cdef int i, first = 0, stop, query = self.problem.query_at_row[self.rows[lane]]
        cdef int size = min(sizes[query], self.sizes[lane] - 1), n_ordered = self.ordered[lane].size()
        cdef int32_t rank
        cdef double square, gain, previous_gain = 0
        while first < self.sizes[lane]:
            square, rank, stop = neighbors[first].first, self.exact_ranks[first * self.width + lane], first + 1
            while stop < n_ordered and neighbors[stop].first == square and (
                self.problem.ranks[neighbors[stop].second] == rank
            ):
                stop += 1
            # No map can move a row past one at distance 0.
            gain = gains[stop - 1] if square and stop <= size else 0
            if gain != previous_gain:
                for i in range(first, stop):
                    pulls.push_back(Pull(query, self.rows[lane], neighbors[i].second,
                                         (gain - previous_gain) / (stop - first) / square))
            first, previous_gain = stop, gain
        return 0

    cdef void _count(self, int n_queries, double* counts, uint64_t* residues) noexcept nogil:
        cdef int32_t narrow_counts[MAX_LANES]
        cdef int lane, query, chain_size = self.problem.chain_size
        if self.problem.narrow:
            self.finder.path.count_chains(
                self.finder.nearest, self.largest_size, self.sizes, self.own_ranks,
                self.rank_mask, chain_size, self.work.data(), narrow_counts,
            )
        for lane in range(n_queries):
            query = self.problem.query_at_row[self.rows[lane]]
            if self.problem.narrow:
                counts[query] = narrow_counts[lane]
                continue
            counts[query] = count_one(
                self.finder.nearest + lane, self.width, self.sizes[lane], self.rank_mask,
                self.own_ranks[lane], chain_size, self.real_table.data(),
            )
            if residues != NULL:
                residues[query] = count_one(
                    self.finder.nearest + lane, self.width, self.sizes[lane], self.rank_mask,
                    self.own_ranks[lane], chain_size, self.integer_table.data(),
                )
