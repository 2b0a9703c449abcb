"""List the nearest rows exactly, where many rows may share one point.

Rows are known by their *seat*, their place when sorted by class. Equally distant rows
are lined up by seat and dealt out from the middle in golden-section steps, so that
however many of them fit, they are an even sample of the tie.
"""

cimport cython
from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport int32_t
from libcpp.algorithm cimport sort, upper_bound
from libcpp.vector cimport vector

import numpy as np

from ._finder cimport Finder, end_of_tie, new_finder, new_sketch
from ._lanes cimport MAX_LANES
from ._tree cimport Sketch

# Of squares, and so a relative 1e-9 in the distance.
cdef double TIE_TOLERANCE = 2e-9
cdef double ROUNDING = 64 * 2.0 ** -52
# On the sketch's scale. Beyond it float32 would overflow, so all points are measured.
cdef double FARTHEST = 2.0 ** 50
# Up to this many rows per tied point, lining them up is cheaper than bisection.
cdef int LISTED_COPIES = 32


@cython.final
cdef class PointSearch:
    """Distinct points; `seats[starts[p]:starts[p + 1]]` are those at point p, ascending.

    `sketch` is a centred, perhaps rotated, copy of the points that guides the search,
    and `typical` is the size of the values along each axis.
    """

    cdef const double[:, ::1] points
    cdef const double[::1] typical
    cdef const int32_t[::1] starts, seats
    cdef Sketch sketch
    cdef int path

    def __cinit__(self, const double[:, ::1] points, const double[:, ::1] sketch,
                  const double[::1] typical, const int32_t[::1] starts,
                  const int32_t[::1] seats, int path):
        cdef vector[int32_t] no_ranks = vector[int32_t](points.shape[0])
        self.points, self.typical, self.starts, self.seats = points, typical, starts, seats
        self.sketch, self.path = new_sketch(points.shape[0], points.shape[1], path), path
        with nogil:
            self.sketch.build(&sketch[0, 0], no_ranks.data())

    def prepare(self, const double[:, ::1] sketch):
        """Return the queries in float32, and a key that sorts near ones together."""
        rounded = np.empty((sketch.shape[0], sketch.shape[1]), np.float32)
        positions = np.empty(sketch.shape[0], np.int32)
        cdef float[:, ::1] out = rounded
        cdef int32_t[::1] keys = positions
        cdef Py_ssize_t i, axis
        with nogil:
            for i in range(sketch.shape[0]):
                for axis in range(sketch.shape[1]):
                    out[i, axis] = max(min(sketch[i, axis] * self.sketch.scale, FARTHEST), -FARTHEST)
                keys[i] = self.sketch.position_of(&out[i, 0])
        return rounded, positions

    def search(self, const double[:, ::1] queries, const float[:, ::1] rounded,
               const int[::1] order, const int32_t[:, ::1] own,
               double[:, ::1] distances, int32_t[:, ::1] seats):
        """Fill the lines of the queries in `order`; threads may share the work.

        `own` has each query's point and seat, which is passed over, or -1 twice.
        """
        cdef int k = distances.shape[1], n_queries = order.shape[0]
        cdef int lane, query, n_lanes, n_open, first = 0
        cdef double reach[MAX_LANES]
        # One place for the query itself, and one to show where a tie ends.
        cdef int n_kept = min(k + (np.max(own[:, 0]) >= 0), self.sketch.n_points) + 1
        cdef Finder finder = new_finder(self.sketch, self.path, n_kept, 0)
        cdef Dealer dealer = Dealer(self, finder)
        with nogil:
            while first < n_queries:
                n_open = n_lanes = min(finder.width, n_queries - first)
                for lane in range(finder.width):
                    query = order[first + min(lane, n_lanes - 1)]
                    finder.noise[lane] = self._noise(&queries[query, 0])
                finder.find(&rounded[0, 0], &order[first], n_queries - first, n_kept)
                for lane in range(finder.width):
                    reach[lane] = -1
                    if lane < n_lanes:
                        reach[lane] = finder.reach_of(lane, n_kept - 2)
                        if self._is_far(&rounded[order[first + lane], 0]):
                            reach[lane] = INFINITY
                while n_open:
                    finder.gather(reach)
                    for lane in range(n_lanes):
                        if reach[lane] < 0:
                            continue
                        query = order[first + lane]
                        finder.measure(lane, &queries[query, 0], &self.points[0, 0], &self.typical[0])
                        if dealer.deal(k, own[query, 0], own[query, 1], reach[lane],
                                       &distances[query, 0], &seats[query, 0]):
                            reach[lane] = -1
                            n_open -= 1
                        else:
                            reach[lane] *= 1.1
                first += n_lanes

    cdef inline double _noise(self, const double* query) noexcept nogil:
        cdef double square = 0
        cdef int axis
        for axis in range(self.sketch.n_dims):
            square += (query[axis] * self.sketch.scale) ** 2
        return ROUNDING * sqrt(square)

    cdef inline bint _is_far(self, const float* query) noexcept nogil:
        cdef int axis, far = 0
        for axis in range(self.sketch.n_dims):
            far |= fabs(query[axis]) >= FARTHEST
        return far


@cython.final
cdef class Dealer:
    """One thread's workspace, which turns measured points into a list of neighbours."""

    cdef Finder finder
    cdef const int32_t* starts
    cdef const int32_t* seats
    cdef int n_seats
    cdef vector[int32_t] line

    def __cinit__(self, PointSearch search, Finder finder):
        self.finder, self.n_seats = finder, search.seats.shape[0]
        self.starts, self.seats = &search.starts[0], &search.seats[0]

    cdef int deal(self, int k, int own_point, int own_seat, double reach,
                  double* distances, int32_t* seats) except -1 nogil:
        """Fill k places; return 0 if the last tie may run on past `reach`."""
        cdef Py_ssize_t i, first = 0, stop = 0, n_found = self.finder.neighbors.size()
        cdef int point, size, n_dealt, n_filled = 0, passed_over
        cdef double distance, unscale = 1 / self.finder.sketch.scale
        while n_filled < k:
            if first == n_found:
                return 0
            stop = end_of_tie(self.finder.neighbors, first, TIE_TOLERANCE)
            distance = sqrt(self.finder.neighbors[first].first) * unscale
            if stop == first + 1 and self.n_seats == self.finder.sketch.n_points:
                # Without copies a point is its seat, and nothing need be looked up.
                seats[n_filled], distances[n_filled] = self.finder.neighbors[first].second, distance
                n_filled += seats[n_filled] != own_seat
                first = stop
                continue
            size, passed_over = 0, -1
            for i in range(first, stop):
                point = self.finder.neighbors[i].second
                size += self.starts[point + 1] - self.starts[point]
                if point == own_point:
                    size, passed_over = size - 1, own_seat
            n_dealt = min(size, k - n_filled)
            if size == 1 and passed_over < 0:
                seats[n_filled] = self.seats[self.starts[point]]
            elif size:
                self._deal_tie(first, stop, size, passed_over, n_dealt, seats + n_filled)
            for i in range(n_dealt):
                distances[n_filled + i] = distance
            n_filled += n_dealt
            first = stop
        return n_found == self.finder.sketch.n_points or (
            self.finder.neighbors[stop - 1].first * (1 + 2 * TIE_TOLERANCE) <= reach * reach
        )

    cdef int _deal_tie(self, Py_ssize_t first, Py_ssize_t stop, int size, int passed_over,
                       int n_dealt, int32_t* out) except -1 nogil:
        """Deal places in the order of (place - middle) times the golden section, mod 1.

        By the three-distance theorem, the next place is one of three Fibonacci steps away.
        """
        cdef Py_ssize_t i, j, ahead = 1, back = 1, place = (size - 1) // 2
        cdef int point
        cdef bint listed = size <= LISTED_COPIES * (stop - first)
        while ahead + back < size:
            if ahead <= back:
                ahead += back
            else:
                back += ahead
        if listed:
            self.line.clear()
            for i in range(first, stop):
                point = self.finder.neighbors[i].second
                for j in range(self.starts[point], self.starts[point + 1]):
                    if self.seats[j] != passed_over:
                        self.line.push_back(self.seats[j])
            sort(self.line.begin(), self.line.end())
        for i in range(n_dealt):
            out[i] = self.line[place] if listed else self._seat_at(place, first, stop, passed_over)
            if place + ahead < size:
                place += ahead
            elif place >= back:
                place -= back
            else:
                place += ahead - back
        return 0

    cdef int32_t _seat_at(self, Py_ssize_t place, Py_ssize_t first, Py_ssize_t stop,
                          int passed_over) noexcept nogil:
        """Find the seat at a place in the tie's line, without lining it up."""
        cdef Py_ssize_t i, n_up_to
        cdef int point = self.finder.neighbors[first].second
        cdef int32_t middle, low = 0, high = self.n_seats - 1
        cdef const int32_t* mine = self.seats + self.starts[point]
        if stop - first == 1:
            return mine[place + (0 <= passed_over <= mine[place])]
        while low < high:
            middle = low + (high - low) // 2
            n_up_to = -<Py_ssize_t>(0 <= passed_over <= middle)
            for i in range(first, stop):
                point = self.finder.neighbors[i].second
                mine = self.seats + self.starts[point]
                n_up_to += upper_bound(mine, self.seats + self.starts[point + 1], middle) - mine
            if n_up_to > place:
                high = middle
            else:
                low = middle + 1
        return low
