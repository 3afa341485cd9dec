"""What kernels need in order to use each processor's vectors without -march."""

cdef extern from "simd.h":
    # Return types. A `vectorised` function is built for each x86-64 vector width, and the loader picks one.
    ctypedef void vectorised "VECTORISED void"
    ctypedef void inlined "INLINED void"
    ctypedef void for_avx2 "FOR_AVX2 void"
    ctypedef void for_avx512 "FOR_AVX512 void"
    const bint HAS_AVX2, HAS_AVX512

    ctypedef float* unshared "float* __restrict"

    # Vectors of floats. Cython computes with them as with numbers, and needs three kinds to tell them apart.
    ctypedef float floats4
    ctypedef double floats8
    ctypedef long double floats16

cdef union Bits:
    float real
    int whole


cdef inline float fast_log(float x) noexcept nogil:
    # libm's does not vectorise. From the exponent's bits and the series of artanh; good to 1e-7.
    cdef Bits bits
    bits.real = x
    cdef int exponent = (bits.whole - 0x3f3504f3) >> 23
    bits.whole -= exponent * (1 << 23)
    cdef float one = 1, z = (bits.real - one) / (bits.real + one), s = z * z
    cdef float third = 1 / 3.0, fifth = 1 / 5.0, seventh = 1 / 7.0  # as literals they would be doubles
    return <float>0.69314718 * <float>exponent + (z + z) * (one + s * (third + s * (fifth + s * seventh)))


cdef inline float fast_decay(float x) noexcept nogil:
    # exp(-min(abs(x), 32)), good to 1e-5. The cap is taken on the bits: a comparison of floats would become a branch.
    cdef Bits bits
    bits.real = x
    bits.whole = min(bits.whole & 0x7fffffff, 0x42000000)
    cdef float one = 1, half = 0.5, third = 1 / 6.0, fourth = 1 / 24.0, fifth = 1 / 120.0  # the series' terms
    cdef float power = bits.real * <float>-1.44269504
    cdef int whole = <int>(power - half)
    cdef float r = (power - <float>whole) * <float>0.69314718
    bits.whole = (whole + 127) << 23
    return bits.real * (one + r * (one + r * (half + r * (third + r * (fourth + r * fifth)))))
