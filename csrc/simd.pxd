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
    return <float>0.69314718 * exponent + (z + z) * (one + s * (one / 3 + s * (one / 5 + s * (one / 7))))


cdef inline float fast_decay(float x) noexcept nogil:
    # exp(-min(abs(x), 32)), good to 1e-5. The cap is taken on the bits: a comparison of floats would become a branch.
    cdef Bits bits
    bits.real = x
    bits.whole = min(bits.whole & 0x7fffffff, 0x42000000)
    cdef float one = 1, power = bits.real * <float>-1.44269504
    cdef int whole = <int>(power - one / 2)
    cdef float r = (power - whole) * <float>0.69314718
    bits.whole = (whole + 127) << 23
    return bits.real * (one + r * (one + r * (one / 2 + r * (one / 6 + r * (one / 24 + r * (one / 120))))))
