/* What the compiler and the processor offer to the vector code. Valid C99 and C++. */
#ifndef ORDINAL_DML_PROCESSOR_H
#define ORDINAL_DML_PROCESSOR_H

/* clang-cl has GCC's vector extensions, but does not define __GNUC__. MSVC has none, and
 * ORDINAL_DML_ONE_LANE makes any compiler build the code that MSVC would. */
#if (defined(__GNUC__) || defined(__clang__)) && !defined(ORDINAL_DML_ONE_LANE)
#define HAVE_VECTORS
#ifdef __x86_64__
#define HAVE_X86_PATHS
#endif
#endif

#ifdef HAVE_X86_PATHS
#include <cpuid.h>

enum { ONLY_SSE2 = 1, WITH_AVX2, WITH_AVX512 };

/* __builtin_cpu_supports would need a runtime library that clang-cl does not link. */
static inline int ask_processor(void) {
    const unsigned needed = bit_OSXSAVE | bit_AVX | bit_FMA;
    unsigned a, b, c, d, saved;
    if (!__get_cpuid(1, &a, &b, &c, &d) || (c & needed) != needed) return ONLY_SSE2;
    if (!__get_cpuid_count(7, 0, &a, &b, &c, &d)) return ONLY_SSE2;
    /* The operating system must save the wide registers, too. */
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    if (!(b & bit_AVX2) || (saved & 0x6) != 0x6) return ONLY_SSE2;
    return (b & bit_AVX512F) && (saved & 0xe0) == 0xe0 ? WITH_AVX512 : WITH_AVX2;
}

/* The answer is kept, since asking is slow in a virtual machine. */
static inline int widest_vectors(void) {
    static int known;
    int answer = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (!answer) __atomic_store_n(&known, answer = ask_processor(), __ATOMIC_RELAXED);
    return answer;
}
#endif

#endif
