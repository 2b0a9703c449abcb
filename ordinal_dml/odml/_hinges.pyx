"""The triplets' hinge loss, and its subgradient from one weight per pair."""

from libcpp.vector cimport vector


cdef inline double squared_distance(const double* a, const double* b,
                                    Py_ssize_t size) noexcept nogil:
    """Keep four sums, so that no addition waits for the last."""
    cdef double first = 0, second = 0, third = 0, fourth = 0
    cdef Py_ssize_t i, whole = size - size % 4
    for i in range(0, whole, 4):
        first += (a[i] - b[i]) * (a[i] - b[i])
        second += (a[i + 1] - b[i + 1]) * (a[i + 1] - b[i + 1])
        third += (a[i + 2] - b[i + 2]) * (a[i + 2] - b[i + 2])
        fourth += (a[i + 3] - b[i + 3]) * (a[i + 3] - b[i + 3])
    for i in range(whole, size):
        first += (a[i] - b[i]) * (a[i] - b[i])
    return (first + third) + (second + fourth)


cdef inline void add_hinges(double square, double weight, Py_ssize_t first, Py_ssize_t stop,
                            const double* squares, const double* weights, double* pulls,
                            double* loss, double* pull) noexcept nogil:
    """Ask that one neighbour be nearer than those from `first` to `stop`."""
    cdef Py_ssize_t far
    cdef double hinge, violated, losses = 0, total = 0
    for far in range(first, stop):
        hinge = 1 + square - squares[far]
        violated = weight * weights[far] * (hinge > 0)
        losses += violated * hinge
        total += violated
        pulls[far] -= violated
    loss[0] += losses
    pull[0] += total


def add_up_hinges(const double[:, ::1] X, const double[:, ::1] Z,
                  const Py_ssize_t[:, ::1] neighbors, const Py_ssize_t[::1] ranks,
                  const double[::1] row_weights, Py_ssize_t first, Py_ssize_t stop,
                  double[:, ::1] pair_weights, double[:, ::1] pulls, unsigned char[::1] moved):
    """Return these rows' weighted loss, their triplets' total weight, and how many.

    Z is the mapped X. A row's `neighbors` are its targets and impostors, sorted by rank
    and padded at the end with -1. One must be nearer than another if its rank is the
    row's own, or lies strictly between. Updates `pair_weights`, and adds their changes to
    the rows of `pulls` that it marks as `moved`: `X.T @ pulls` is the change of the
    subgradient in M.
    """
    cdef Py_ssize_t i, j, near, axis, size, own, rank, lower = 0, higher
    cdef Py_ssize_t width = neighbors.shape[1], n_triplets = 0
    cdef double gap, square, weight, change, loss = 0, total_weight = 0
    cdef vector[double] squares = vector[double](width), weights = vector[double](width)
    cdef vector[double] found = vector[double](width), before = vector[double](width + 1)
    cdef vector[Py_ssize_t] their_ranks = vector[Py_ssize_t](width)
    with nogil:
        for i in range(first, stop):
            size, own = 0, ranks[i]
            while size < width and neighbors[i, size] >= 0:
                j = neighbors[i, size]
                square = squared_distance(&Z[i, 0], &Z[j, 0], Z.shape[1])
                squares[size], their_ranks[size], found[size] = square, ranks[j], 0
                weights[size] = row_weights[j]
                before[size + 1] = before[size] + weights[size]
                size += 1
            higher = 0
            for near in range(size):
                rank, weight = their_ranks[near], row_weights[i] * weights[near]
                if near == higher:
                    lower = near
                    while higher < size and their_ranks[higher] == rank:
                        higher += 1
                if rank <= own:
                    add_hinges(squares[near], weight, 0, lower, squares.data(), weights.data(),
                               found.data(), &loss, &found[near])
                    total_weight += weight * before[lower]
                    n_triplets += lower
                if rank >= own:
                    add_hinges(squares[near], weight, higher, size, squares.data(), weights.data(),
                               found.data(), &loss, &found[near])
                    total_weight += weight * (before[size] - before[higher])
                    n_triplets += size - higher
            for near in range(size):
                j, change = neighbors[i, near], found[near] - pair_weights[i, near]
                if change:
                    pair_weights[i, near] = found[near]
                    moved[i] = moved[j] = True
                    for axis in range(X.shape[1]):
                        gap = change * (X[i, axis] - X[j, axis])
                        pulls[i, axis] += gap
                        pulls[j, axis] -= gap
    return loss, total_weight, n_triplets
