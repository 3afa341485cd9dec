"""Multiplicative updates for the KL divergence: equations 4 and 5 of Fakhry et al. (2018).

Arrays are stored a frame to a row, zero-padded to whole vectors. One pass over the spectrogram updates the activations
and gathers the numerator of the bases' update, a tile of frames at a time. The caller scales the input to a mean of 1.
"""

from libc.string cimport memcpy, memset

import math

import numpy as np


cdef extern from "nmf_product.h" nogil:
    enum finish:
        STORE, ADD, DIVIDE
    struct product:
        long rows, columns, depth
        const float *a
        long a_row, a_step
        const float *b
        const float *numerator
        float *out
        finish finish
    int widest_lanes()
    void multiply(int lanes, product p)

cdef extern from * nogil:
    """
    #include "simd.h"
    #define FLOOR 1e-12f /* products of two factors stay clear of denormals, and no entry locks at zero */

    /* x *= numerator * scale, where mask is 1; 0 elsewhere */
    VECTORISED static void rescale(long rows, long n, float *x, const float *numerator, const float *scale,
                                   const float *mask) {
        for (long row = 0; row < rows; row++, x += n, numerator += n)
            #pragma omp simd
            for (long i = 0; i < n; i++) {
                float value = x[i] * numerator[i] * scale[i];
                x[i] = (value > FLOOR ? value : FLOOR) * mask[i];
            }
    }
    /* x, before = x * clip(x / before, 0.5, 2) ** a, x; the power by its (1, 1) Pade approximant */
    VECTORISED static void extrapolate(long n, float *x, float *before, float a) {
        #pragma omp simd
        for (long i = 0; i < n; i++) {
            float now = x[i], old = before[i] > 0.5f * now ? before[i] : 0.5f * now;
            old = old < 2 * now ? old : 2 * now;
            x[i] = now * (((1 + a) * now + (1 - a) * old) / ((1 - a) * now + (1 + a) * old + 1e-30f));
            before[i] = now;
        }
    }
    VECTORISED static void add_rows(long rows, long n, const float *x, float *total) {
        for (long row = 0; row < rows; row++, x += n)
            #pragma omp simd
            for (long i = 0; i < n; i++) total[i] += x[i];
    }
    VECTORISED static float sum_of(long n, const float *x) {
        float total = 0;
        #pragma omp simd reduction(+:total)
        for (long i = 0; i < n; i++) total += x[i];
        return total;
    }
    /* sum(v * log(v / model) - v + model); log by the exponent's bits and the series of artanh, good to 1e-7 */
    VECTORISED static float sum_kl(long n, const float *v, const float *model) {
        float total = 0;
        #pragma omp simd reduction(+:total)
        for (long i = 0; i < n; i++) {
            union { float real; int bits; } x = {(v[i] + 1e-25f) / (model[i] + 1e-25f)};
            int exponent = (x.bits - 0x3f3504f3) >> 23;
            x.bits -= exponent * (1 << 23);
            float z = (x.real - 1) / (x.real + 1), s = z * z;
            float log = 0.69314718f * exponent + 2 * z * (1 + s * (1 / 3.f + s * (1 / 5.f + s * (1 / 7.f))));
            total += v[i] * log + (model[i] - v[i]);
        }
        return total;
    }
    """
    void rescale(long rows, long n, float *x, const float *numerator, const float *scale, const float *mask)
    void extrapolate(long n, float *x, float *before, float a)
    void add_rows(long rows, long n, const float *x, float *total)
    float sum_of(long n, const float *x)
    float sum_kl(long n, const float *v, const float *model)

cdef enum:
    TILE = 32  # frames: their ratios fill most of a first-level cache
    CHUNK = 1024  # frames a task; each has its own sums, so that the result is the same on any number of threads

WIDEST_LANES = widest_lanes()


cdef long round_up(long n, long step) noexcept nogil:
    return (n + step - 1) // step * step


def aligned_zeros(*shape):
    """A float32 array that starts on a cache line."""
    size = math.prod(shape)
    memory = np.zeros(size + 16, np.float32)
    start = -memory.ctypes.data % 64 // 4
    return memory[start:start + size].reshape(shape)


cdef class Updates:
    """The state of one factorisation. Fill the views `power`, `bases` and `activations`, then call `restart`."""

    cdef readonly object power, bases, activations  # (bins, frames), (bins, rank), (rank, frames)
    cdef readonly long chunks
    cdef long bins, frames, rank, width, depth
    cdef int lanes
    cdef float[:, ::1] v, h, h_before, w, w_ahead, w_before, w_transposed, h_sums
    cdef float[:, :, ::1] w_numerators, ratios, h_numerators
    cdef float[::1] is_bin, is_part, inverse_norms

    def __init__(self, long bins, long frames, long rank, int lanes=WIDEST_LANES):
        self.bins, self.frames, self.rank, self.lanes = bins, frames, rank, lanes
        self.width, self.depth = round_up(bins, lanes), round_up(rank, lanes)
        self.chunks = round_up(frames, CHUNK) // CHUNK
        rows, width, depth = round_up(frames, 4), self.width, self.depth
        v, h, w = aligned_zeros(rows, width), aligned_zeros(rows, depth), aligned_zeros(depth, width)
        self.v, self.h, self.w = v, h, w
        self.power, self.activations, self.bases = v[:frames, :bins].T, h[:frames, :rank].T, w[:rank, :bins].T
        self.h_before, self.w_before = aligned_zeros(rows, depth), aligned_zeros(depth, width)
        self.w_ahead = aligned_zeros(depth, width)  # W carried on by its momentum: where its next update starts
        self.w_transposed = aligned_zeros(bins, depth)
        self.h_sums = aligned_zeros(self.chunks, depth)
        self.w_numerators = aligned_zeros(self.chunks, depth, width)
        self.ratios = aligned_zeros(self.chunks, TILE, width)
        self.h_numerators = aligned_zeros(self.chunks, TILE, depth)
        self.is_bin = (np.arange(width) < bins).astype(np.float32)
        self.is_part = (np.arange(depth) < rank).astype(np.float32)
        self.inverse_norms = aligned_zeros(depth)

    def restart(self):
        """Take up the factors as they stand, with no momentum."""
        self.h_before[...] = self.h
        self.w_before[...] = self.w
        self.take_up_bases()

    def take_up_bases(self):
        """Go on from `bases` after the caller has changed them."""
        self.w_ahead[...] = self.w
        self.prepare_bases()

    cdef void prepare_bases(self) noexcept nogil:
        cdef long f, k
        for k in range(self.rank):
            self.inverse_norms[k] = 1 / sum_of(self.width, &self.w[k, 0])
        for f in range(self.bins):
            for k in range(self.rank):
                self.w_transposed[f, k] = self.w[k, f]

    cdef void model(self, const float *w, long frame, long rows, float *out, finish how) noexcept nogil:
        # W @ H, or V / (W @ H)
        multiply(self.lanes, product(
            rows, self.width, self.rank, &self.h[frame, 0], self.depth, 1, w, &self.v[frame, 0], out, how
        ))

    cdef void sweep_chunk(self, long chunk, float momentum, bint gather) noexcept nogil:
        cdef long frame = chunk * CHUNK, end = min(frame + CHUNK, self.frames), count, rows
        cdef float *ratio = &self.ratios[chunk, 0, 0]
        cdef float *numerator = &self.h_numerators[chunk, 0, 0]
        cdef float *h
        memset(&self.h_sums[chunk, 0], 0, self.depth * sizeof(float))
        while frame < end:
            count = min(TILE, end - frame)
            rows, h = round_up(count, 4), &self.h[frame, 0]
            if momentum:
                extrapolate(count * self.depth, h, &self.h_before[frame, 0], momentum)
            # H *= W.T @ (V / (W @ H)) / W.sum(0)
            self.model(&self.w[0, 0], frame, rows, ratio, DIVIDE)
            multiply(self.lanes, product(
                rows, self.depth, self.bins, ratio, self.width, 1, &self.w_transposed[0, 0], NULL, numerator, STORE
            ))
            rescale(count, self.depth, h, numerator, &self.inverse_norms[0], &self.is_part[0])
            if gather:  # (V / (W @ H)) @ H.T and H.sum(1)
                self.model(&self.w_ahead[0, 0], frame, rows, ratio, DIVIDE)
                multiply(self.lanes, product(
                    round_up(self.rank, 4), self.width, count, h, 1, self.depth, ratio, NULL,
                    &self.w_numerators[chunk, 0, 0], STORE if frame == chunk * CHUNK else ADD
                ))
                add_rows(count, self.depth, h, &self.h_sums[chunk, 0])
            frame += TILE

    def update_activations(self, long chunk, float momentum, bint gather):
        """Equation 5 on one chunk of frames; with `gather`, also that chunk's sums for `update_bases`."""
        with nogil:
            self.sweep_chunk(chunk, momentum, gather)

    def update_bases(self, float momentum):
        """Equation 4, from the sums that every chunk has gathered."""
        cdef long chunk, f, k
        cdef float *scale = &self.ratios[0, 0, 0]
        cdef float inverse
        with nogil:
            for chunk in range(1, self.chunks):
                add_rows(1, self.rank * self.width, &self.w_numerators[chunk, 0, 0], &self.w_numerators[0, 0, 0])
                add_rows(1, self.depth, &self.h_sums[chunk, 0], &self.h_sums[0, 0])
            for k in range(self.rank):
                inverse = 1 / self.h_sums[0, k]
                for f in range(self.width):
                    scale[f] = inverse
                rescale(1, self.width, &self.w_ahead[k, 0], &self.w_numerators[0, k, 0], scale, &self.is_bin[0])
            memcpy(&self.w[0, 0], &self.w_ahead[0, 0], self.rank * self.width * sizeof(float))
            if momentum:
                extrapolate(self.rank * self.width, &self.w_ahead[0, 0], &self.w_before[0, 0], momentum)
            self.prepare_bases()

    def divergence(self, long chunk):
        """The KL divergence of one chunk of frames from its model."""
        cdef long frame = chunk * CHUNK, end = min(frame + CHUNK, self.frames), rows
        cdef double total = 0
        with nogil:
            while frame < end:
                rows = round_up(min(TILE, end - frame), 4)
                self.model(&self.w[0, 0], frame, rows, &self.ratios[chunk, 0, 0], STORE)
                total += sum_kl(rows * self.width, &self.v[frame, 0], &self.ratios[chunk, 0, 0])
                frame += TILE
        return total
