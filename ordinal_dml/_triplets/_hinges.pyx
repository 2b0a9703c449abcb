"""The triplets' hinge loss, and its subgradient from one weight per pair."""

from libcpp.vector cimport vector


def add_up_hinges(const double[:, ::1] X, const double[:, ::1] Z,
                  const Py_ssize_t[:, ::1] neighbors, const Py_ssize_t[::1] ranks,
                  Py_ssize_t first, Py_ssize_t stop, double[:, ::1] pulls):
    """Return these rows' summed loss, and their number of triplets.

    Z is the mapped X. A row's `neighbors` are its targets and impostors, padded at
    the end with -1. One must be nearer than another if its rank is the row's own, or
    lies strictly between. Adds to `pulls`; `X.T @ pulls` is the subgradient in M.
    """
    cdef Py_ssize_t i, j, near, far, axis, size, own, middle, other
    cdef Py_ssize_t width = neighbors.shape[1], n_triplets = 0
    cdef double gap, square, hinge, weight, loss = 0
    cdef vector[double] squares = vector[double](width)
    cdef vector[Py_ssize_t] weights = vector[Py_ssize_t](width)
    cdef vector[Py_ssize_t] their_ranks = vector[Py_ssize_t](width)
    cdef Py_ssize_t asked, violated, n_violated
    with nogil:
        for i in range(first, stop):
            size, own = 0, ranks[i]
            while size < width and neighbors[i, size] >= 0:
                j, square = neighbors[i, size], 0
                for axis in range(Z.shape[1]):
                    gap = Z[i, axis] - Z[j, axis]
                    square += gap * gap
                squares[size], their_ranks[size], weights[size] = square, ranks[j], 0
                size += 1
            for near in range(size):
                middle, n_violated = their_ranks[near], 0
                for far in range(size):
                    other = their_ranks[far]
                    asked = ((own <= middle) & (middle < other)) | ((own >= middle) & (middle > other))
                    hinge = 1 + squares[near] - squares[far]
                    violated = asked & (hinge > 0)
                    loss += violated * hinge
                    n_triplets += asked
                    n_violated += violated
                    weights[far] -= violated
                weights[near] += n_violated
            for near in range(size):
                j, weight = neighbors[i, near], weights[near]
                if weight:
                    for axis in range(X.shape[1]):
                        gap = weight * (X[i, axis] - X[j, axis])
                        pulls[i, axis] += gap
                        pulls[j, axis] -= gap
    return loss, n_triplets
