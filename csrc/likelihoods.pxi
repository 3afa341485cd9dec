# What the searches read: the likelihoods of mixtures that are packed as gaussians.pyx says.

cimport cython
from simd cimport fast_decay, fast_log, unshared, vectorised

cdef enum:
    BLOCK = 32  # frames scored together


cdef vectorised score_block(const float *x, const float *scales, const float *shifts, const float *constants,
                            long count, long dims, unshared out) noexcept nogil:
    # One mixture on BLOCK frames, held as (dims, BLOCK) so that the vectors run across frames.
    cdef float[BLOCK] top, total, score
    cdef const float *row
    cdef float scale, shift, z, gap, ratio, lowered, raised, one = 1, zero = 0
    cdef long g, d, t
    for t in range(BLOCK):
        top[t], total[t] = -1e30, 0
    for g in range(count):
        for t in range(BLOCK):
            score[t] = constants[g]
        for d in range(dims):
            row, scale, shift = x + d * BLOCK, scales[g * dims + d], shifts[g * dims + d]
            for t in range(BLOCK):
                z = row[t] * scale - shift
                score[t] -= z * z
        for t in range(BLOCK):
            gap = score[t] - top[t]
            ratio = fast_decay(gap)
            lowered, raised = total[t] * ratio + one, total[t] + ratio
            total[t] = lowered if gap > zero else raised
            top[t] = max(top[t], score[t])
    for t in range(BLOCK):
        out[t] = top[t] + fast_log(total[t])


def _aligned(shape):
    """Rows that straddle cache lines would double the loads."""
    storage = np.empty(np.prod(shape) + 16, np.float32)
    return storage[-storage.ctypes.data % 64 // 4:][:np.prod(shape)].reshape(shape)


@cython.final
cdef class Likelihoods:
    """The logsumexp of each mixture's scores in each frame, computed only where a search asks for it, and only once."""

    cdef readonly Py_ssize_t frames, pdfs
    cdef const float[:, ::1] scales, shifts
    cdef const float[::1] constants
    cdef const int[::1] offsets
    cdef const float[:, :, ::1] features  # (blocks, dims, BLOCK)
    cdef float[:, ::1] scores  # (filled, BLOCK), in the order in which they were asked for
    cdef int[:, ::1] rows  # (blocks, pdfs): where in `scores`, or -1
    cdef int filled

    def __init__(self, const float[:, ::1] features, scales, shifts, constants, offsets):
        self.scales, self.shifts, self.constants, self.offsets = scales, shifts, constants, offsets
        self.frames, self.pdfs = features.shape[0], len(offsets) - 1
        cdef Py_ssize_t t, d, blocks = (self.frames + BLOCK - 1) // BLOCK
        cdef float[:, :, ::1] turned = _aligned((blocks, features.shape[1], BLOCK))
        for t in range(blocks * BLOCK):
            for d in range(features.shape[1]):
                turned[t // BLOCK, d, t % BLOCK] = features[min(t, self.frames - 1), d]
        self.features, self.scores = turned, _aligned((blocks * self.pdfs, BLOCK))  # unused pages cost nothing
        self.rows = np.full((blocks, self.pdfs), -1, np.int32)

    cdef void fill(self, Py_ssize_t block, int pdf) noexcept nogil:
        cdef int first = self.offsets[pdf]
        score_block(
            &self.features[block, 0, 0], &self.scales[first, 0], &self.shifts[first, 0], &self.constants[first],
            self.offsets[pdf + 1] - first, self.features.shape[1], &self.scores[self.filled, 0],
        )
        self.rows[block, pdf] = self.filled
        self.filled += 1

    cdef inline float at(self, size_t frame, int pdf) noexcept nogil:
        if self.rows[frame // BLOCK, pdf] < 0:
            self.fill(frame // BLOCK, pdf)
        return self.scores[self.rows[frame // BLOCK, pdf], frame % BLOCK]

    def table(self):
        """All of them, as (frames, pdfs)."""
        cdef Py_ssize_t t, pdf
        cdef float[:, ::1] out = np.empty((self.frames, self.pdfs), np.float32)
        for t in range(self.frames):
            for pdf in range(self.pdfs):
                out[t, pdf] = self.at(t, pdf)
        return np.asarray(out)
