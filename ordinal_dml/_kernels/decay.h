/* The loops of a kernel that decays with distance. Valid C99 and C++.
 *
 * They are plain C that compilers vectorise, built once for any processor and once for
 * AVX2, on which numpy's own float64 exp is not vectorised.
 */
#ifndef ORDINAL_DML_DECAY_H
#define ORDINAL_DML_DECAY_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define PANEL 16 /* landmarks whose running sums stay in registers */

#if defined(__x86_64__) && defined(__GNUC__)
#define BODY static inline __attribute__((always_inline)) void
#define FOR_EACH_PROCESSOR(name, parameters, arguments)                                   \
    __attribute__((target("avx2,fma"))) static inline void name##_avx2 parameters {       \
        name##_body arguments;                                                            \
    }                                                                                     \
    static inline void name parameters {                                                  \
        if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))              \
            name##_avx2 arguments;                                                        \
        else                                                                              \
            name##_body arguments;                                                        \
    }
#else
#define BODY static inline void
#define FOR_EACH_PROCESSOR(name, parameters, arguments) \
    static inline void name parameters { name##_body arguments; }
#endif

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

/* Replace each value by exp(factor * value), to within two units in the last place.
 * Exponents are held in [-300, 0], which spares later sums their denormals. */
BODY exponentiate_body(double *values, ptrdiff_t size, double factor) {
    const double rounder = 6755399441055744.0; /* adding it leaves an integer in the low bits */
    for (ptrdiff_t i = 0; i < size; i++) {
        double x = factor * values[i];
        x = x < 0.0 ? x : 0.0;
        values[i] = x > -300.0 ? x : -300.0;
    }
    for (ptrdiff_t i = 0; i < size; i++) {
        /* exp(x) = 2^n exp(r), with r small enough for a short Taylor series. */
        double rounded = values[i] * 1.4426950408889634 + rounder, n = rounded - rounder;
        double r = values[i] - n * 0.6931471803691238 - n * 1.9082149292705877e-10;
        double s = r * r, power;
        double even = 1 / 2. + s * (1 / 24. + s * (1 / 720. + s * (1 / 40320. + s * (1 / 3628800. + s * (1 / 479001600.)))));
        double odd = 1 / 6. + s * (1 / 120. + s * (1 / 5040. + s * (1 / 362880. + s * (1 / 39916800. + s * (1 / 6227020800.)))));
        uint64_t bits;
        memcpy(&bits, &rounded, sizeof bits);
        bits = (bits + 1023) << 52;
        memcpy(&power, &bits, sizeof bits);
        values[i] = (1 + (r + s * (even + r * odd))) * power;
    }
}
FOR_EACH_PROCESSOR(exponentiate, (double *values, ptrdiff_t size, double factor),
                   (values, size, factor))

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
