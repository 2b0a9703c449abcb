/* Vector primitives of the neighbour search and the chain count,
 * chosen at run time. Valid C99 and C++.
 *
 * A vector holds one query per lane, so no primitive needs a shuffle. This file
 * defines a dozen operations per instruction set; lanes_body.h builds the
 * primitives from them.
 *
 * A key is a float32 squared distance whose lowest bits are replaced by the
 * neighbour's rank. Keys are never negative, so they order like integers.
 */
#ifndef ORDINAL_DML_LANES_H
#define ORDINAL_DML_LANES_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <processor.h>

#define LEAF_SIZE 16
#define MAX_LANES 16
#define MERGE_BATCH 4
#define FAR_KEY 0x7f800000 /* +infinity */
/* Sums start here, far below any error bound, so that no key is a denormal float. */
#define LEAST_SQUARE 1e-36f

static inline void prefetch(const double *values, ptrdiff_t size) {
#ifdef HAVE_VECTORS
    for (ptrdiff_t i = 0; i < size; i += 8) __builtin_prefetch(values + i);
    __builtin_prefetch(values + size - 1);
#endif
}

/* What rules out most points cheaply. Squared lengths are along the first `n_axes` axes,
 * and lowered by the share `error`, which covers all rounding. */
typedef struct {
    const float *queries; /* times -2 */
    const float *query_squares, *leaves, *point_squares;
    int n_dims, n_axes;
    float error;
} Screen;

typedef struct {
    const char *name;
    int width;
    int most_tree_dims; /* on wider points, the BLAS's matrix product is faster */
    int (*reaches_box)(const float *, const float *, int, int32_t, const int32_t *);
    int (*screen_points)(const Screen *, int, int, int32_t, const int32_t *, int32_t *);
    int (*collect_keys)(const float *, const float *, const int32_t *, int, int, int32_t,
                        const int32_t *, int32_t *, int32_t *);
    uint32_t (*lanes_below)(const int32_t *, const int32_t *);
    void (*count_below)(const int32_t *, int, const int32_t *, int32_t *);
    uint32_t (*place_keys)(const int32_t *, int, const int32_t *, const int32_t *, int32_t *);
    void (*merge_keys)(int32_t *, int, const int32_t *);
    void (*find_close_calls)(const int32_t *, int, const int32_t *, int32_t, float,
                             const float *, int32_t *);
    void (*count_chains)(const int32_t *, int, const int32_t *, const int32_t *,
                         int32_t, int, int32_t *, int32_t *);
    void (*swap_gains)(const int32_t *, int, const int32_t *, const int32_t *, int, int32_t *,
                       int32_t *, int32_t *);
} LanePath;

#define portable_add_product(s, a, b) ((s) + (a) * (b))
#define portable_add_squared_gap(s, a, b) ((s) + ((b) - (a)) * ((b) - (a)))
#define portable_clamp(x, low, high) \
    portable_min(portable_max(x, portable_fill(low)), portable_fill(high))

/* Portable: generic vectors, which become SSE2 or NEON, or else a single lane. */
#if defined(HAVE_VECTORS) && defined(__cplusplus)
#if defined(__SSE2__)
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif
#define WIDTH 4
typedef float PortableReals __attribute__((vector_size(16)));
typedef int32_t PortableInts __attribute__((vector_size(16)));
#define all_ones_if(condition) (condition)
#else
#define WIDTH 1
typedef float PortableReals;
typedef int32_t PortableInts;
#define all_ones_if(condition) (-(int32_t)(condition))
#endif

#define portable_below(a, b) portable_bits(all_ones_if((a) < (b)))
#define portable_any_less(a, b) (portable_below(a, b) != 0)
#define portable_count_if_below(s, a, b) ((s) - all_ones_if((a) < (b)))
#define portable_add_if_between(s, x, low, v, high) \
    ((s) + ((x) & ~all_ones_if(((low) > (v)) | ((v) > (high)))))

static inline PortableReals portable_load(const void *p) {
    PortableReals x;
    memcpy(&x, p, sizeof x);
    return x;
}
static inline PortableInts portable_iload(const void *p) {
    PortableInts x;
    memcpy(&x, p, sizeof x);
    return x;
}
static inline void portable_istore(void *p, PortableInts x) { memcpy(p, &x, sizeof x); }
static inline PortableReals portable_fill(float x) {
    PortableReals zero = {0};
    return x - zero;
}
static inline PortableInts portable_ifill(int32_t x) {
    PortableInts zero = {0};
    return x - zero;
}
static inline PortableReals portable_min(PortableReals a, PortableReals b) { return a < b ? a : b; }
static inline PortableReals portable_max(PortableReals a, PortableReals b) { return a > b ? a : b; }
static inline PortableInts portable_imin(PortableInts a, PortableInts b) { return a < b ? a : b; }
static inline PortableInts portable_imax(PortableInts a, PortableInts b) { return a < b ? b : a; }
static inline PortableInts portable_key(PortableReals x, int32_t mask, int32_t rank) {
    return (portable_iload(&x) & ~mask) | rank;
}
/* Keys order like floats too, and SSE2 has a minimum only for those. */
static inline PortableInts portable_key_min(PortableInts a, PortableInts b) {
    return portable_key(portable_min(portable_load(&a), portable_load(&b)), 0, 0);
}
static inline PortableInts portable_key_max(PortableInts a, PortableInts b) {
    return portable_key(portable_max(portable_load(&a), portable_load(&b)), 0, 0);
}
/* Generic vectors have no way to gather one bit of each lane. */
static inline uint32_t portable_bits(PortableInts mask) {
#if WIDTH == 4 && defined(__SSE2__)
    return (uint32_t)_mm_movemask_ps((__m128)mask);
#elif WIDTH == 4 && defined(__aarch64__)
    const PortableInts bits = {1, 2, 4, 8};
    return (uint32_t)vaddvq_s32((int32x4_t)(mask & bits));
#else
    int32_t below[WIDTH];
    uint32_t lanes = 0;
    portable_istore(below, mask);
    for (int i = 0; i < WIDTH; i++) lanes |= below[i] & (1 << i);
    return lanes;
#endif
}

#define OP(name) portable_##name
#define PATH_NAME "portable"
#define MOST_TREE_DIMS (WIDTH > 1 ? 24 : 16)
#define TARGET
#define Reals PortableReals
#define Ints PortableInts
#include "lanes_body.h"

#ifdef HAVE_X86_PATHS
#ifndef __clang__ /* GCC 12 warns about its own AVX-512 header. */
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#ifdef _MSC_VER /* clang-cl leaves out these headers unless all code may use them. */
#include <smmintrin.h>
#include <avxintrin.h>
#include <avx2intrin.h>
#include <fmaintrin.h>
#include <avx512fintrin.h>
#endif

#define avx2_load _mm256_loadu_ps
#define avx2_fill _mm256_set1_ps
#define avx2_min _mm256_min_ps
#define avx2_any_less(a, b) (_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LT_OQ)) != 0)
#define avx2_add_product(s, a, b) _mm256_fmadd_ps(a, b, s)
#define avx2_add_squared_gap(s, a, b) \
    _mm256_fmadd_ps(_mm256_sub_ps(a, b), _mm256_sub_ps(a, b), s)
#define avx2_clamp(x, low, high) \
    _mm256_min_ps(_mm256_max_ps(x, avx2_fill(low)), avx2_fill(high))
#define avx2_iload(p) _mm256_loadu_si256((const __m256i *)(p))
#define avx2_istore(p, x) _mm256_storeu_si256((__m256i *)(p), x)
#define avx2_ifill _mm256_set1_epi32
#define avx2_imin _mm256_min_epi32
#define avx2_imax _mm256_max_epi32
#define avx2_key_min avx2_imin
#define avx2_key_max avx2_imax
#define avx2_key(x, mask, rank) \
    ((_mm256_castps_si256(x) & avx2_ifill(~(mask))) | avx2_ifill(rank))
#define avx2_below(a, b) \
    (uint32_t) _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpgt_epi32(b, a)))
#define avx2_count_if_below(s, a, b) _mm256_sub_epi32(s, _mm256_cmpgt_epi32(b, a))
#define avx2_add_if_between(s, x, low, v, high) \
    _mm256_add_epi32(s, (x) & ~(_mm256_cmpgt_epi32(low, v) | _mm256_cmpgt_epi32(v, high)))

#define OP(name) avx2_##name
#define PATH_NAME "avx2"
#define MOST_TREE_DIMS 64
#define TARGET __attribute__((target("avx2,fma")))
#define WIDTH 8
#define Reals __m256
#define Ints __m256i
#include "lanes_body.h"

#define avx512_load _mm512_loadu_ps
#define avx512_fill _mm512_set1_ps
#define avx512_min _mm512_min_ps
#define avx512_any_less(a, b) (_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ) != 0)
#define avx512_add_product(s, a, b) _mm512_fmadd_ps(a, b, s)
#define avx512_add_squared_gap(s, a, b) \
    _mm512_fmadd_ps(_mm512_sub_ps(a, b), _mm512_sub_ps(a, b), s)
#define avx512_clamp(x, low, high) \
    _mm512_min_ps(_mm512_max_ps(x, avx512_fill(low)), avx512_fill(high))
#define avx512_iload _mm512_loadu_si512
#define avx512_istore _mm512_storeu_si512
#define avx512_ifill _mm512_set1_epi32
#define avx512_imin _mm512_min_epi32
#define avx512_imax _mm512_max_epi32
#define avx512_key_min avx512_imin
#define avx512_key_max avx512_imax
#define avx512_key(x, mask, rank) \
    ((_mm512_castps_si512(x) & avx512_ifill(~(mask))) | avx512_ifill(rank))
#define avx512_below(a, b) (uint32_t) _mm512_cmplt_epi32_mask(a, b)
#define avx512_count_if_below(s, a, b) \
    _mm512_mask_add_epi32(s, _mm512_cmplt_epi32_mask(a, b), s, avx512_ifill(1))
#define avx512_add_if_between(s, x, low, v, high) \
    _mm512_mask_add_epi32(s, _mm512_mask_cmple_epi32_mask(_mm512_cmple_epi32_mask(low, v), v, high), s, x)

#define OP(name) avx512_##name
#define PATH_NAME "avx512"
#define MOST_TREE_DIMS 64
#define TARGET __attribute__((target("avx512f")))
#define WIDTH 16
#define Reals __m512
#define Ints __m512i
#include "lanes_body.h"
#endif

/* Write the paths that this processor can run, fastest first; return how many. */
static inline int find_lane_paths(const LanePath **paths) {
    int found = 0;
#ifdef HAVE_X86_PATHS
    if (widest_vectors() >= WITH_AVX512) paths[found++] = &avx512_path;
    if (widest_vectors() >= WITH_AVX2) paths[found++] = &avx2_path;
#endif
    paths[found++] = &portable_path;
    return found;
}

#endif
