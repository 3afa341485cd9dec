"""Window, FFT and filterbank in one pass. Each vector runs across eight frames, so nothing is shuffled."""

import numpy as np

from simd cimport floats8, inlined, vectorised

cdef enum:
    SIZE = 512
    HALF = SIZE // 2  # the even and odd samples go through one complex FFT of this size

LANES = 8
cdef float[SIZE] COSINES = np.cos(2 * np.pi * np.arange(SIZE) / SIZE).tolist()
cdef float[SIZE] SINES = np.sin(2 * np.pi * np.arange(SIZE) / SIZE).tolist()
cdef int[HALF + 1] REVERSED = [int(f"{k % HALF:08b}"[::-1], 2) for k in range(HALF + 1)]


cdef inlined store_turned(floats8 *z, floats8 *value, int angle) noexcept nogil:
    z[0] = value[0] * COSINES[angle] + value[1] * SINES[angle]
    z[1] = value[1] * COSINES[angle] - value[0] * SINES[angle]


cdef inlined transform(floats8 *z) noexcept nogil:
    # In place, by radix 4 and decimation in frequency, on (real, imaginary) pairs. Bin k ends up at REVERSED[k].
    cdef int gap = SIZE // 4, step = 2, k, part, group
    cdef floats8 *a
    cdef floats8[2] even, odd, near, far, value
    while gap > 1:
        for k in range(gap // 2):
            for group in range(step // 2):
                a = z + 4 * gap * group + 2 * k
                for part in range(2):
                    even[part], near[part] = a[part] + a[2 * gap + part], a[part] - a[2 * gap + part]
                    odd[part], far[part] = a[gap + part] + a[3 * gap + part], a[gap + part] - a[3 * gap + part]
                a[0], a[1] = even[0] + odd[0], even[1] + odd[1]
                value[0], value[1] = even[0] - odd[0], even[1] - odd[1]
                store_turned(a + gap, value, 2 * k * step)
                value[0], value[1] = near[0] + far[1], near[1] - far[0]
                store_turned(a + 2 * gap, value, k * step)
                value[0], value[1] = near[0] - far[1], near[1] + far[0]
                store_turned(a + 3 * gap, value, 3 * k * step)
        gap, step = gap // 4, step * 4


cdef inlined four_times_power(const floats8 *z, floats8 *out) noexcept nogil:
    cdef int k
    cdef const floats8 *a
    cdef const floats8 *b
    cdef floats8 x, y, real, imaginary
    for k in range(HALF + 1):
        a, b = z + 2 * REVERSED[k], z + 2 * REVERSED[HALF - k]
        x, y = a[1] + b[1], b[0] - a[0]
        real = a[0] + b[0] + x * COSINES[k] + y * SINES[k]
        imaginary = a[1] - b[1] + y * COSINES[k] - x * SINES[k]
        out[k] = real * real + imaginary * imaginary


cpdef vectorised energies(const float[:, ::1] hops, const float[:, ::1] windows, const float[:, ::1] filters,
                          const int[:, ::1] spans, float[:, ::1] out) noexcept nogil:
    """out = filters @ abs(np.fft.rfft(frames * windows, axis=0)) ** 2, for frames (512, a multiple of LANES).

    Sample n of frame t is `hops[n % hop, t + n // hop]`. The columns of `windows` repeat. Filter b is zero outside the
    bins `spans[b]`.
    """
    cdef float[(SIZE + HALF + 3) * 8] storage
    cdef floats8 *z = <floats8 *>((<size_t>storage + 31) // 32 * 32)
    cdef floats8 *power = z + SIZE
    cdef floats8 total
    cdef float quarter = 0.25
    cdef Py_ssize_t group, t, n, row, column, band, k, window
    with nogil:
        for group in range(out.shape[1] // 8):
            t = 8 * group
            row, column, window = 0, t, t % windows.shape[1]
            for n in range(SIZE):
                z[n] = (<const floats8 *>&hops[row, column])[0] * (<const floats8 *>&windows[n, window])[0]
                row += 1
                if row == hops.shape[0]:
                    row, column = 0, column + 1
            transform(z)
            four_times_power(z, power)
            for band in range(filters.shape[0]):
                total = power[spans[band, 0]] * filters[band, spans[band, 0]]
                for k in range(spans[band, 0] + 1, spans[band, 1]):
                    total += power[k] * filters[band, k]
                (<floats8 *>&out[band, t])[0] = total * quarter
