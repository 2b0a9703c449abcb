/* The loops of a kernel that decays with distance. Valid C99 and C++. */
#ifndef ORDINAL_DML_DECAY_H
#define ORDINAL_DML_DECAY_H

#include <math.h>

#include <exponential.h>

#define PANEL 32 /* landmarks whose running sums stay in registers */

/* Left to itself, a compiler vectorises the gaps along the axes, and then must shuffle. */
#ifdef HAVE_VECTORS
#define LANES 4
#define WIDE_LANES 8
#define VECTOR(type, lanes) type __attribute__((vector_size(8 * (lanes))))
#define MAGNITUDE(x) ((Doubles)((Bits)(x) & INT64_MAX))
#else
#define LANES 1
#define WIDE_LANES 1
#define VECTOR(type, lanes) type
#define MAGNITUDE fabs
#endif

#define SUM_PANEL(lanes)                                                 \
    {                                                                    \
        typedef VECTOR(double, lanes) Doubles;                           \
        typedef VECTOR(int64_t, lanes) Bits;                             \
        Doubles sums[PANEL / lanes], gaps, zeros = {0};                  \
        for (int i = 0; i < PANEL / lanes; i++) sums[i] = zeros;         \
        for (ptrdiff_t axis = 0; axis < n_dims; axis++, panels += PANEL) \
            for (int i = 0; i < PANEL / lanes; i++) {                    \
                memcpy(&gaps, panels + i * lanes, sizeof gaps);          \
                gaps -= point[axis];                                     \
                sums[i] += squared ? gaps * gaps : MAGNITUDE(gaps);      \
            }                                                            \
        for (int i = 0; i < PANEL / lanes; i++) {                        \
            gaps = sums[i];                                              \
            memcpy(out + first + i * lanes, &gaps, sizeof gaps);         \
        }                                                                \
    }

/* Sum a point's absolute or squared gaps to whole panels of landmarks, which are stored
 * as [panel][axis][landmark]. */
BODY sum_gaps_body(int is_wide, const double *point, const double *panels, ptrdiff_t n_dims,
                   ptrdiff_t n_padded, int squared, double *out) {
    for (ptrdiff_t first = 0; first < n_padded; first += PANEL) {
        if (is_wide)
            SUM_PANEL(WIDE_LANES)
        else
            SUM_PANEL(LANES)
    }
}

/* Leave in `work`, which stays in the fastest cache, the distances to those landmarks. */
BODY measure_body(int is_wide, const double *point, const double *panels, ptrdiff_t n_dims,
                  ptrdiff_t n_padded, int euclidean, double *work) {
    if (euclidean) {
        sum_gaps_body(is_wide, point, panels, n_dims, n_padded, 1, work);
        for (ptrdiff_t i = 0; i < n_padded; i++) work[i] = sqrt(work[i]);
    } else
        sum_gaps_body(is_wide, point, panels, n_dims, n_padded, 0, work);
}
FOR_EACH_PROCESSOR(measure,
                   (const double *point, const double *panels, ptrdiff_t n_dims,
                    ptrdiff_t n_padded, int euclidean, double *work),
                   point, panels, n_dims, n_padded, euclidean, work)

/* Add share * exp(factor * distance) to `out`, for the distances in `work`. */
BODY add_decayed_body(int is_wide, double *work, ptrdiff_t size, double factor, double share,
                      double *out) {
    exponentiate_body(is_wide, work, size, factor);
    for (ptrdiff_t i = 0; i < size; i++) out[i] += share * work[i];
}
FOR_EACH_PROCESSOR(add_decayed,
                   (double *work, ptrdiff_t size, double factor, double share, double *out),
                   work, size, factor, share, out)

/* Sum coefficient * exp(factor * distance) over the whole panels of distances in `work`. */
BODY sum_decayed_body(int is_wide, double *work, ptrdiff_t n_padded, double factor,
                      const double *coefficients, double *out) {
    double sums[PANEL] = {0};
    exponentiate_body(is_wide, work, n_padded, factor);
    for (ptrdiff_t first = 0; first < n_padded; first += PANEL)
        for (int i = 0; i < PANEL; i++) sums[i] += work[first + i] * coefficients[first + i];
    *out = 0;
    for (int i = 0; i < PANEL; i++) *out += sums[i];
}
FOR_EACH_PROCESSOR(sum_decayed,
                   (double *work, ptrdiff_t n_padded, double factor,
                    const double *coefficients, double *out),
                   work, n_padded, factor, coefficients, out)

#endif
