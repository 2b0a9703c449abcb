"""The triplets' hinge loss, and its subgradient from one weight per pair."""

from libcpp.vector cimport vector


def add_up_hinges(const double[:, ::1] X, const double[:, ::1] Z,
                  const Py_ssize_t[:, ::1] neighbors, const Py_ssize_t[::1] ranks,
                  const double[::1] row_weights, Py_ssize_t first, Py_ssize_t stop,
                  double[:, ::1] pulls):
    """Return these rows' weighted loss, their triplets' total weight, and how many.

    Z is the mapped X. A row's `neighbors` are its targets and impostors, padded at
    the end with -1. One must be nearer than another if its rank is the row's own, or
    lies strictly between. Adds to `pulls`; `X.T @ pulls` is the subgradient in M.
    """
    cdef Py_ssize_t i, j, near, far, axis, size, own, middle, other
    cdef Py_ssize_t width = neighbors.shape[1], n_triplets = 0
    cdef double gap, square, hinge, weight, pair_weight, violated, pull
    cdef double loss = 0, total_weight = 0
    cdef vector[double] squares = vector[double](width), their_weights = vector[double](width)
    cdef vector[double] pair_pulls = vector[double](width)
    cdef vector[Py_ssize_t] their_ranks = vector[Py_ssize_t](width)
    cdef Py_ssize_t asked
    with nogil:
        for i in range(first, stop):
            size, own = 0, ranks[i]
            while size < width and neighbors[i, size] >= 0:
                j, square = neighbors[i, size], 0
                for axis in range(Z.shape[1]):
                    gap = Z[i, axis] - Z[j, axis]
                    square += gap * gap
                squares[size], their_ranks[size], pair_pulls[size] = square, ranks[j], 0
                their_weights[size] = row_weights[j]
                size += 1
            for near in range(size):
                middle, pull = their_ranks[near], 0
                pair_weight = row_weights[i] * their_weights[near]
                for far in range(size):
                    other = their_ranks[far]
                    asked = ((own <= middle) & (middle < other)) | ((own >= middle) & (middle > other))
                    weight = asked * pair_weight * their_weights[far]
                    hinge = 1 + squares[near] - squares[far]
                    violated = weight * (hinge > 0)
                    loss += violated * hinge
                    total_weight += weight
                    n_triplets += asked
                    pull += violated
                    pair_pulls[far] -= violated
                pair_pulls[near] += pull
            for near in range(size):
                j, pull = neighbors[i, near], pair_pulls[near]
                if pull:
                    for axis in range(X.shape[1]):
                        gap = pull * (X[i, axis] - X[j, axis])
                        pulls[i, axis] += gap
                        pulls[j, axis] -= gap
    return loss, total_weight, n_triplets
