from libc.stdint cimport int32_t, uint32_t


# In brackets, so that no copy left in an old build folder is found first.
cdef extern from "<lanes.h>" nogil:
    enum:
        LEAF_SIZE
        MAX_LANES
        MERGE_BATCH
        FAR_KEY

    ctypedef struct Screen:
        const float* queries
        const float* query_squares
        const float* leaves
        const float* point_squares
        int n_dims, n_axes
        float error

    ctypedef struct LanePath:
        const char* name
        int width, most_tree_dims
        int reaches_box(const float* queries, const float* box, int n_dims,
                        int32_t rank_mask, const int32_t* limits) noexcept nogil
        int screen_points(const Screen* screen, int first, int stop, int32_t rank_mask,
                          const int32_t* limits, int32_t* positions) noexcept nogil
        int collect_keys(const float* queries, const float* leaves, const int32_t* ranks,
                         int count, int n_dims, int32_t rank_mask, const int32_t* limits,
                         int32_t* keys, int32_t* positions) noexcept nogil
        uint32_t lanes_below(const int32_t* keys, const int32_t* limits) noexcept nogil
        void count_below(const int32_t* nearest, int n_kept, const int32_t* keys,
                         int32_t* counts) noexcept nogil
        uint32_t place_keys(const int32_t* nearest, int n_kept, const int32_t* keys,
                            const int32_t* limits, int32_t* places) noexcept nogil
        void merge_keys(int32_t* nearest, int n_kept, const int32_t* keys) noexcept nogil
        void find_close_calls(const int32_t* nearest, int largest_size,
                              const int32_t* sizes, int32_t rank_mask, float relative,
                              const float* absolute, int32_t* flags) noexcept nogil
        void count_chains(const int32_t* nearest, int largest_size, const int32_t* sizes,
                          const int32_t* own_ranks, int32_t rank_mask, int chain_size,
                          int32_t* work, int32_t* counts) noexcept nogil
        void swap_gains(const int32_t* ranks, int n_places, const int32_t* sizes,
                        const int32_t* own_ranks, int chain_size, int32_t* work,
                        int32_t* gains, int32_t* counts) noexcept nogil

    int find_lane_paths(const LanePath** paths)
    void prefetch(const double* values, Py_ssize_t size)
