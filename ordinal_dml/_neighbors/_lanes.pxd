from libc.stdint cimport int32_t, uint32_t


cdef extern from "lanes.h" nogil:
    enum:
        LEAF_SIZE
        MAX_LANES
        MERGE_BATCH
        FAR_KEY

    ctypedef struct LanePath:
        const char* name
        int width
        int reaches_box(const float* queries, const float* box, int n_dims,
                        int32_t rank_mask, const int32_t* limits) noexcept nogil
        int collect_keys(const float* queries, const float* leaf, const int32_t* ranks,
                         int n_dims, int32_t rank_mask, const int32_t* limits,
                         int32_t* keys) noexcept nogil
        void merge_keys(int32_t* nearest, int n_kept, const int32_t* keys) noexcept nogil
        void mark_within(const float* queries, const float* leaf, int n_dims,
                         const int32_t* limits, uint32_t* lanes) noexcept nogil
        void find_close_calls(const int32_t* nearest, int largest_size,
                              const int32_t* sizes, int32_t rank_mask, float relative,
                              const float* absolute, int32_t* flags) noexcept nogil
        void count_chains(const int32_t* nearest, int largest_size, const int32_t* sizes,
                          const int32_t* own_ranks, int32_t rank_mask, int chain_size,
                          int32_t* work, int32_t* counts) noexcept nogil

    int find_lane_paths(const LanePath** paths)
