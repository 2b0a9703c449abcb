"""Count the chains in one neighbourhood, whose ranks are given nearest first."""

from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memset

ctypedef fused tally_t:
    double
    uint64_t


cdef inline tally_t count_one(const int32_t* keys, int stride, int size, int32_t rank_mask,
                              int32_t own, int chain_size, tally_t* table) noexcept nogil:
    """Count the chains that move steadily away from rank `own`.

    The rank at a place is `keys[place * stride] & rank_mask`. `table` is room for the
    counts by [last rank][length - 1].
    """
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
