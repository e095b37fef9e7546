"""Which instruction sets this CPU and operating system can run."""

cdef extern from *:
    """
    #if defined(__x86_64__)
    #include <cpuid.h>
    #define cpu_id __get_cpuid_count
    static unsigned saved_registers(void) {
        unsigned low, high;
        __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
        return low;
    }
    #else
    #define cpu_id(leaf, subleaf, a, b, c, d) 0
    #define saved_registers() 0
    #endif
    """
    bint cpu_id(unsigned, unsigned, unsigned*, unsigned*, unsigned*, unsigned*)
    unsigned saved_registers()

# The compilers' own check needs a start-up routine, which a Windows DLL does not run.
_POPCNT, _OSXSAVE, _AVX = 23, 27, 28  # bits of ECX in leaf 1
_BMI, _AVX2, _BMI2, _AVX512F, _AVX512DQ, _AVX512BW, _AVX512VL = 3, 5, 8, 16, 17, 30, 31  # EBX in 7
_AVX_REGISTERS, _AVX512_REGISTERS = (1, 2), (5, 6, 7)  # bits of those that the system saves


def instruction_sets():
    """The usable instruction sets, narrowest first."""
    cdef unsigned a = 0, b = 0, c = 0, d = 0
    names = ["baseline"]
    if not cpu_id(1, 0, &a, &b, &c, &d) or not _has(c, _POPCNT, _OSXSAVE, _AVX):
        return names
    saved = saved_registers()
    if not cpu_id(7, 0, &a, &b, &c, &d):
        return names
    if _has(b, _BMI, _AVX2, _BMI2) and _has(saved, *_AVX_REGISTERS):
        names.append("avx2")
        if _has(b, _AVX512F, _AVX512DQ, _AVX512BW, _AVX512VL) and _has(saved, *_AVX512_REGISTERS):
            names.append("avx512")
    return names


def _has(register, *bits):
    return all([register >> bit & 1 for bit in bits])
