"""The network layers that are not matrix products, each with its gradient."""

from libc.math cimport sqrtf
from simd cimport unshared, vectorised

# Fixed widths, so that the compiler turns each inner loop into a few vector instructions.
cdef enum:
    STENCIL = 32
    SCAN = 16

STENCIL_LANES = STENCIL
SCAN_LANES = SCAN
cdef float[STENCIL] ZEROS


cdef inline void find_neighbours(const float** taps, const float* centre, Py_ssize_t t, Py_ssize_t f,
                                 Py_ssize_t frames, Py_ssize_t places, Py_ssize_t channels) noexcept nogil:
    cdef Py_ssize_t dt, df
    for dt in range(-1, 2):
        for df in range(-1, 2):
            if 0 <= t + dt < frames and 0 <= f + df < places:
                taps[3 * dt + df + 4] = centre + (dt * places + df) * channels
            else:
                taps[3 * dt + df + 4] = ZEROS


cdef inline void weigh(unshared out, const float** taps, const float* weights, const float* bias,
                       float floor) noexcept nogil:
    cdef Py_ssize_t lane, tap
    cdef float total
    for lane in range(STENCIL):
        total = bias[lane]
        for tap in range(9):
            total += weights[tap * STENCIL + lane] * taps[tap][lane]
        out[lane] = max(total, floor)


cpdef vectorised stencil(const float[:, :, ::1] x, const float[:, :, ::1] weights, const float[:, ::1] bias,
                         float floor, float[:, :, ::1] out) noexcept nogil:
    """np.maximum(bias + each channel of x, (frames, places, channels), correlated with its 3 x 3 weights, floor).

    `weights` is (channels / STENCIL_LANES, 9, STENCIL_LANES) and `bias` is (places, channels).
    """
    cdef Py_ssize_t t, f, group, c
    cdef const float* taps[9]
    with nogil:
        for t in range(x.shape[0]):
            for f in range(x.shape[1]):
                for group in range(weights.shape[0]):
                    c = group * STENCIL
                    find_neighbours(taps, &x[t, f, c], t, f, x.shape[0], x.shape[1], x.shape[2])
                    weigh(&out[t, f, c], taps, &weights[group, 0, 0], &bias[f, c], floor)


cdef inline void weigh_gradient(unshared slope, const float* out, const float** taps, unshared weights,
                                unshared bias) noexcept nogil:
    cdef Py_ssize_t lane, tap
    cdef float passed, zero = 0
    for lane in range(STENCIL):
        passed = slope[lane]
        passed = passed if out[lane] > zero else zero
        slope[lane] = passed
        bias[lane] += passed
        for tap in range(9):
            weights[tap * STENCIL + lane] += passed * taps[tap][lane]


cpdef vectorised stencil_gradient(const float[:, :, ::1] x, const float[:, :, ::1] out, float[:, :, ::1] slope,
                                  float[:, :, ::1] weights, float[:, ::1] bias) noexcept nogil:
    """For a floor of 0: zero `slope` where `out` is floored, and add the gradients to `weights` and `bias`."""
    cdef Py_ssize_t t, f, group, c
    cdef const float* taps[9]
    with nogil:
        for t in range(x.shape[0]):
            for f in range(x.shape[1]):
                for group in range(weights.shape[0]):
                    c = group * STENCIL
                    find_neighbours(taps, &x[t, f, c], t, f, x.shape[0], x.shape[1], x.shape[2])
                    weigh_gradient(&slope[t, f, c], &out[t, f, c], taps, &weights[group, 0, 0], &bias[f, c])


cdef inline void advance(unshared state, const float* before, const float* x, const float* bias) noexcept nogil:
    cdef Py_ssize_t lane
    cdef float gate, one = 1, half = 0.5
    for lane in range(SCAN):
        gate = x[lane] + bias[lane]
        gate = half + half * gate / sqrtf(one + gate * gate)
        state[lane] = before[lane] + gate * (x[SCAN + lane] - before[lane])


cpdef vectorised scan(const float[:, :, ::1] x, const float[:, ::1] bias, float[:, :, ::1] state) noexcept nogil:
    """state[t] = state[t - 1] + sigmoid(gate[t] + bias) * (value[t] - state[t - 1]); odd groups run backwards.

    `x` is (frames, groups, 2 * SCAN_LANES), gates then values. The sigmoid is (1 + z / sqrt(1 + z^2)) / 2.
    """
    cdef Py_ssize_t step, t, group, direction, frames = x.shape[0]
    cdef const float* before
    with nogil:
        for step in range(frames):
            for group in range(x.shape[1]):
                direction = -1 if group & 1 else 1
                t = frames - 1 - step if group & 1 else step
                before = &state[t - direction, group, 0] if step else ZEROS
                advance(&state[t, group, 0], before, &x[t, group, 0], &bias[group, 0])


cdef inline void retreat(unshared x, const float* before, const float* bias, const float* slope, unshared carried,
                         unshared bias_gradient) noexcept nogil:
    cdef Py_ssize_t lane
    cdef float z, scale, gate, total, one = 1, half = 0.5
    for lane in range(SCAN):
        z = x[lane] + bias[lane]
        scale = one / sqrtf(one + z * z)
        gate = half + half * z * scale
        total = slope[lane] + carried[lane]
        x[lane] = total * (x[SCAN + lane] - before[lane]) * half * scale * scale * scale
        x[SCAN + lane] = total * gate
        bias_gradient[lane] += x[lane]
        carried[lane] = total - total * gate


cpdef vectorised scan_gradient(float[:, :, ::1] x, const float[:, ::1] bias, const float[:, :, ::1] state,
                               const float[:, :, ::1] slope, float[:, ::1] carried,
                               float[:, ::1] bias_gradient) noexcept nogil:
    """Replace `x` by its gradient and add to `bias_gradient`. `carried` is scratch: zeros shaped like `bias`."""
    cdef Py_ssize_t step, t, group, direction, frames = x.shape[0]
    cdef const float* before
    with nogil:
        for step in range(frames - 1, -1, -1):
            for group in range(x.shape[1]):
                direction = -1 if group & 1 else 1
                t = frames - 1 - step if group & 1 else step
                before = &state[t - direction, group, 0] if step else ZEROS
                retreat(&x[t, group, 0], before, &bias[group, 0], &slope[t, group, 0], &carried[group, 0],
                        &bias_gradient[group, 0])
