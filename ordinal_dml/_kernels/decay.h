/* The loops of a kernel that decays with distance. Valid C99 and C++. */
#ifndef ORDINAL_DML_DECAY_H
#define ORDINAL_DML_DECAY_H

#include <math.h>

#include <exponential.h>

#define PANEL 16 /* landmarks whose running sums stay in registers */

/* Left to itself, a compiler vectorises the gaps along the axes, and then must shuffle. */
#if defined(__GNUC__)
#define LANES 4
typedef double Doubles __attribute__((vector_size(8 * LANES)));
typedef int64_t Bits __attribute__((vector_size(8 * LANES)));
#define MAGNITUDE(x) ((Doubles)((Bits)(x) & INT64_MAX))
#else
#define LANES 1
typedef double Doubles;
#define MAGNITUDE fabs
#endif

/* Sum a point's absolute or squared gaps to landmarks stored as [panel][axis][landmark]. */
BODY sum_gaps_body(const double *point, const double *panels, ptrdiff_t n_dims,
                   ptrdiff_t n_landmarks, int squared, double *out) {
    for (ptrdiff_t first = 0; first < n_landmarks; first += PANEL) {
        Doubles sums[PANEL / LANES], gaps, zeros = {0};
        for (int i = 0; i < PANEL / LANES; i++) sums[i] = zeros;
        const double *row = panels + first * n_dims;
        for (ptrdiff_t axis = 0; axis < n_dims; axis++, row += PANEL)
            for (int i = 0; i < PANEL / LANES; i++) {
                memcpy(&gaps, row + i * LANES, sizeof gaps);
                gaps -= point[axis];
                sums[i] += squared ? gaps * gaps : MAGNITUDE(gaps);
            }
        if (first + PANEL <= n_landmarks)
            for (int i = 0; i < PANEL / LANES; i++) {
                gaps = sums[i];
                memcpy(out + first + i * LANES, &gaps, sizeof gaps);
            }
        else {
            Doubles rest[PANEL / LANES];
            for (int i = 0; i < PANEL / LANES; i++) rest[i] = sums[i];
            memcpy(out + first, rest, (size_t)(n_landmarks - first) * sizeof(double));
        }
    }
}
FOR_EACH_PROCESSOR(sum_gaps,
                   (const double *point, const double *panels, ptrdiff_t n_dims,
                    ptrdiff_t n_landmarks, int squared, double *out),
                   (point, panels, n_dims, n_landmarks, squared, out))

/* Return the sum of coefficient * exp(factor * distance) over whole panels of landmarks.
 * `work` has room for them all, and stays in the fastest cache. */
BODY kernel_sum_body(const double *point, const double *panels, ptrdiff_t n_dims,
                     ptrdiff_t n_padded, int euclidean, double factor,
                     const double *coefficients, double *work, double *out) {
    if (euclidean) {
        sum_gaps_body(point, panels, n_dims, n_padded, 1, work);
        for (ptrdiff_t i = 0; i < n_padded; i++) work[i] = sqrt(work[i]);
    } else
        sum_gaps_body(point, panels, n_dims, n_padded, 0, work);
    exponentiate_body(work, n_padded, factor);
    Doubles sums = {0}, values, weights;
    for (ptrdiff_t i = 0; i < n_padded; i += LANES) {
        memcpy(&values, work + i, sizeof values);
        memcpy(&weights, coefficients + i, sizeof weights);
        sums += values * weights;
    }
    memcpy(work, &sums, sizeof sums);
    *out = 0;
    for (int i = 0; i < LANES; i++) *out += work[i];
}
FOR_EACH_PROCESSOR(kernel_sum,
                   (const double *point, const double *panels, ptrdiff_t n_dims,
                    ptrdiff_t n_padded, int euclidean, double factor,
                    const double *coefficients, double *work, double *out),
                   (point, panels, n_dims, n_padded, euclidean, factor, coefficients, work, out))

#endif
