/* The exponential of many values. Valid C99 and C++.
 *
 * It is plain C that compilers vectorise, built for any processor, for AVX2, on which
 * numpy's own float64 exp is not vectorised, and for AVX-512.
 */
#ifndef ORDINAL_DML_EXPONENTIAL_H
#define ORDINAL_DML_EXPONENTIAL_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <processor.h>

/* A body's first argument tells whether its vectors hold eight doubles. */
#ifdef HAVE_X86_PATHS
#define BODY static inline __attribute__((always_inline)) void
#define FOR_EACH_PROCESSOR(name, parameters, ...)                                         \
    __attribute__((target("avx512f,avx2,fma"))) static inline void name##_wide parameters \
        { name##_body(1, __VA_ARGS__); }                                                  \
    __attribute__((target("avx2,fma"))) static inline void name##_avx2 parameters         \
        { name##_body(0, __VA_ARGS__); }                                                  \
    static inline void name parameters {                                                  \
        if (widest_vectors() == WITH_AVX512)                                              \
            name##_wide(__VA_ARGS__);                                                     \
        else if (widest_vectors() == WITH_AVX2)                                           \
            name##_avx2(__VA_ARGS__);                                                     \
        else                                                                              \
            name##_body(0, __VA_ARGS__);                                                  \
    }
#else
#define BODY static inline void
#define FOR_EACH_PROCESSOR(name, parameters, ...) \
    static inline void name parameters { name##_body(0, __VA_ARGS__); }
#endif

/* Replace each value by exp(factor * value), to within two units in the last place.
 * Exponents are held in [-300, 0], which spares later sums their denormals. */
BODY exponentiate_body(int is_wide, double *values, ptrdiff_t size, double factor) {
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
                   values, size, factor)

#endif
