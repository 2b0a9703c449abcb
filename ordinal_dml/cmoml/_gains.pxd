"""What a neighbourhood would gain in chains if two successive entries traded places."""

from libc.stdint cimport int32_t
from libc.string cimport memset


cdef inline bint may_precede(int32_t own, int32_t first, int32_t second) noexcept nogil:
    """Tell whether a chain that leads away from rank `own` can hold these in turn."""
    return (min(own, second) <= first) & (first <= max(own, second))


cdef inline double swap_gains(const int32_t* ranks, int size, bint has_next, int32_t own,
                              int chain_size, double* work, double* gains) noexcept nogil:
    """Return the chains among `size` ranks, nearest first, and write each swap's gain.

    `gains[p]` is that of the entries p and p + 1. The last is at the edge: if the
    neighbourhood `has_next`, `ranks[size]` is the first entry outside it. `work` is room
    for `(2 * size + the number of ranks) * chain_size` values.
    """
    cdef Py_ssize_t place, length, rank, near, far, last = size - 1, n = chain_size
    cdef Py_ssize_t lowest = own, highest = own
    cdef double total = 0
    for place in range(size):
        lowest, highest = min(lowest, ranks[place]), max(highest, ranks[place])
    # By [place][length - 1]: the chains that end there, and those that start there.
    cdef double* ending = work
    cdef double* starting = ending + size * n
    cdef double* by_rank = starting + size * n
    memset(work, 0, (2 * size + highest - lowest + 1) * n * sizeof(double))
    for place in range(size):
        ending[place * n] = 1
        for rank in range(min(own, ranks[place]), max(own, ranks[place]) + 1):
            for length in range(1, n):
                ending[place * n + length] += by_rank[(rank - lowest) * n + length - 1]
        for length in range(n):
            by_rank[(ranks[place] - lowest) * n + length] += ending[place * n + length]
        total += ending[place * n + n - 1]
    memset(by_rank, 0, (highest - lowest + 1) * n * sizeof(double))
    for place in range(last, -1, -1):
        starting[place * n] = 1
        for length in range(1, n):
            starting[place * n + length] = by_rank[(ranks[place] - lowest) * n + length - 1]
        for rank in range(min(own, ranks[place]), max(own, ranks[place]) + 1):
            for length in range(n):
                by_rank[(rank - lowest) * n + length] += starting[place * n + length]

    # A swap changes only the chains that hold both entries, the nearer rank first.
    for place in range(last):
        near = place + may_precede(own, ranks[place + 1], ranks[place])
        far, gains[place] = 2 * place + 1 - near, 0
        if ranks[near] != ranks[far] and may_precede(own, ranks[near], ranks[far]):
            for length in range(n - 1):
                gains[place] += ending[near * n + length] * starting[far * n + n - 2 - length]
            gains[place] *= near - far
    gains[last] = 0
    for place in range(last if has_next and n > 1 else 0):
        gains[last] += ending[place * n + n - 2] * (
            <int>may_precede(own, ranks[place], ranks[size])
            - <int>may_precede(own, ranks[place], ranks[last])
        )
    return total
