"""Asks the processor which vector instructions it runs."""

cdef extern from *:
    """
    #if defined(__x86_64__)
    #define HAS(feature) (__builtin_cpu_supports(feature) != 0)
    #else
    #define HAS(feature) 0
    #endif
    #define RUNS_V3 (HAS("avx2") && HAS("fma") && HAS("bmi") && HAS("bmi2"))
    #define RUNS_V4 (HAS("avx512f") && HAS("avx512bw") && HAS("avx512cd") && HAS("avx512dq") \\
                     && HAS("avx512vl"))
    """
    bint RUNS_V3
    bint RUNS_V4


def vector_level():
    """0 for the baseline, 1 for x86-64-v3, 2 for x86-64-v4."""
    if not RUNS_V3:
        return 0
    return 2 if RUNS_V4 else 1
