"""Which instruction sets this CPU and operating system can run."""

cdef extern from *:
    """
    #if defined(__x86_64__)
    #define cpu_has_avx2() (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") \
        && __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt"))
    #define cpu_has_avx512() (__builtin_cpu_supports("avx512f") \
        && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") \
        && __builtin_cpu_supports("avx512vl"))
    #else
    #define cpu_has_avx2() 0
    #define cpu_has_avx512() 0
    #endif
    """
    bint cpu_has_avx2()
    bint cpu_has_avx512()


def instruction_sets():
    """The usable instruction sets, narrowest first."""
    names = ["baseline"]
    if cpu_has_avx2():
        names.append("avx2")
        if cpu_has_avx512():
            names.append("avx512")
    return names
