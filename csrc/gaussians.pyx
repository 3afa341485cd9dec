"""Likelihoods and statistics of diagonal Gaussian mixtures.

Gaussian g scores `constants[g] - sum((x * scales[g] - shifts[g]) ** 2)`; mixture p owns Gaussians
`offsets[p]:offsets[p + 1]`.
"""

import numpy as np

from libc.math cimport expf, logf

cdef extern from *:
    """
    #include <stdint.h>
    #include <string.h>
    #include "simd.h"
    #define BLOCK 64

    /* libm's exp and log do not vectorise. These are good to 1e-5: exp(-|x|), and log(x) for x >= 1. */
    static inline float exp_negative(float x) {
        int32_t size; /* |x| capped at 32, on its bits: a float comparison would become a branch */
        memcpy(&size, &x, 4);
        size = (size & 0x7fffffff) < 0x42000000 ? size & 0x7fffffff : 0x42000000;
        memcpy(&x, &size, 4);
        x *= -1.44269504f;
        int32_t whole = (int32_t)(x - .5f), bits = (whole + 127) << 23;
        float r = (x - (float)whole) * .69314718f, power;
        memcpy(&power, &bits, 4);
        return power * (1.f + r * (1.f + r * (.5f + r * (1.f / 6 + r * (1.f / 24 + r * (1.f / 120))))));
    }
    static inline float log_above_one(float x) {
        int32_t bits;
        memcpy(&bits, &x, 4);
        int32_t whole = (bits - 0x3f3504f3) >> 23;
        bits -= whole << 23;
        memcpy(&x, &bits, 4);
        float s = (x - 1.f) / (x + 1.f), q = s * s;
        return (float)whole * .69314718f + 2.f * s * (1.f + q * (1.f / 3 + q * .2f));
    }

    /* One mixture on BLOCK frames, held as (dims, BLOCK) so that the vectors run across frames. */
    VECTORISED static void score_block(const float *restrict x, const float *scales, const float *shifts,
                                       const float *constants, int count, int dims, float *restrict out) {
        float top[BLOCK], sum[BLOCK];
        for (int t = 0; t < BLOCK; t++) top[t] = -1e30f, sum[t] = 0.f;
        for (int g = 0; g < count; g++, scales += dims, shifts += dims) {
            float score[BLOCK];
            for (int t = 0; t < BLOCK; t++) score[t] = constants[g];
            for (int d = 0; d < dims; d++) {
                const float *row = x + (size_t)d * BLOCK;
                #pragma omp simd
                for (int t = 0; t < BLOCK; t++) {
                    float z = row[t] * scales[d] - shifts[d];
                    score[t] -= z * z;
                }
            }
            #pragma omp simd
            for (int t = 0; t < BLOCK; t++) {
                float gap = score[t] - top[t], ratio = exp_negative(gap);
                float lowered = sum[t] * ratio + 1.f, raised = sum[t] + ratio;
                sum[t] = gap > 0 ? lowered : raised;
                top[t] = score[t] > top[t] ? score[t] : top[t];
            }
        }
        #pragma omp simd
        for (int t = 0; t < BLOCK; t++) out[t] = top[t] + log_above_one(sum[t]);
    }

    VECTORISED static void score_frame(const float *x, const float *scales, const float *shifts,
                                       const float *constants, int count, int dims, float *restrict out) {
        for (int g = 0; g < count; g++, scales += dims, shifts += dims) {
            float distance = 0.f;
            #pragma omp simd reduction(+ : distance) simdlen(8)
            for (int d = 0; d < dims; d++) {
                float z = x[d] * scales[d] - shifts[d];
                distance += z * z;
            }
            out[g] = constants[g] - distance;
        }
    }

    VECTORISED static void add_moments(const float *x, double weight, int dims, double *restrict sums,
                                       double *restrict squares) {
        for (int d = 0; d < dims; d++) sums[d] += weight * x[d], squares[d] += weight * x[d] * x[d];
    }
    """
    enum: BLOCK
    void score_block(const float *, const float *, const float *, const float *, int, int, float *) noexcept nogil
    void score_frame(const float *, const float *, const float *, const float *, int, int, float *) noexcept nogil
    void add_moments(const float *, double, int, double *, double *) noexcept nogil

cdef enum:
    TILE = 16  # mixtures whose scores fill one cache line of a frame's row

cdef float NEGLIGIBLE = 1e-3


def log_likelihoods(
    const float[:, ::1] features, const float[:, ::1] scales, const float[:, ::1] shifts, const float[::1] constants,
    const int[::1] offsets, const int[::1] pdfs,
):
    """(frames, len(pdfs)): logsumexp of each listed mixture's Gaussian scores."""
    cdef Py_ssize_t frames = features.shape[0], start = 0, length, t, column, width, i
    cdef int dims = features.shape[1], d, first
    result = np.empty((frames, pdfs.shape[0]), np.float32)
    cdef float[:, ::1] out = result
    # A block that straddles cache lines would double the loads.
    storage = np.zeros(dims * BLOCK + 16, np.float32)
    cdef float[::1] block = storage[-storage.ctypes.data % 64 // 4:]
    cdef float tile[TILE][BLOCK]
    with nogil:
        while start < frames:
            length = min(<Py_ssize_t>BLOCK, frames - start)
            for t in range(length):
                for d in range(dims):
                    block[d * BLOCK + t] = features[start + t, d]
            column = 0
            while column < pdfs.shape[0]:
                width = min(<Py_ssize_t>TILE, pdfs.shape[0] - column)
                for i in range(width):
                    first = offsets[pdfs[column + i]]
                    score_block(
                        &block[0], &scales[first, 0], &shifts[first, 0], &constants[first],
                        offsets[pdfs[column + i] + 1] - first, dims, tile[i],
                    )
                for t in range(length):
                    for i in range(width):
                        out[start + t, column + i] = tile[i][t]
                column += TILE
            start += BLOCK
    return result


def component_posteriors(
    const float[:, ::1] features, const float[:, ::1] scales, const float[:, ::1] shifts, const float[::1] constants,
    const int[::1] offsets, const int[::1] pdfs, float sharpness,
):
    """softmax(sharpness * scores) within mixture pdfs[t], as (frames, Gaussians, weights), and the log-likelihood."""
    cdef Py_ssize_t t, room = 0, kept = 0
    cdef int g, first, count
    cdef float top, total, significant
    cdef double log_likelihood = 0
    for t in range(pdfs.shape[0]):
        room += offsets[pdfs[t] + 1] - offsets[pdfs[t]]
    arrays = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.float32)
    cdef int[::1] frames = arrays[0], gaussians = arrays[1]
    cdef float[::1] weights = arrays[2], scores = np.empty(constants.shape[0], np.float32)
    with nogil:
        for t in range(pdfs.shape[0]):
            first = offsets[pdfs[t]]
            count = offsets[pdfs[t] + 1] - first
            score_frame(
                &features[t, 0], &scales[first, 0], &shifts[first, 0], &constants[first], count, features.shape[1],
                &scores[0],
            )
            top = scores[0]
            for g in range(count):
                top = max(top, scores[g])
            total = significant = 0
            for g in range(count):
                scores[g] = expf(max(sharpness * (scores[g] - top), <float>-30))
                total += scores[g]
                significant += scores[g] if scores[g] > NEGLIGIBLE else 0
            log_likelihood += top + logf(total) / sharpness
            for g in range(count):
                if scores[g] > NEGLIGIBLE:
                    frames[kept], gaussians[kept], weights[kept] = t, first + g, scores[g] / significant
                    kept += 1
    return arrays[0][:kept], arrays[1][:kept], arrays[2][:kept], log_likelihood


def accumulate(
    const float[:, ::1] values, const int[::1] rows, const int[::1] bins, const float[::1] weights,
    double[::1] counts, double[:, ::1] sums, double[:, ::1] squares,
):
    """np.add.at(sums, bins, weights[:, None] * values[rows]), and likewise the zeroth and second moments."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(rows.shape[0]):
            counts[bins[i]] += weights[i]
            add_moments(&values[rows[i], 0], weights[i], values.shape[1], &sums[bins[i], 0], &squares[bins[i], 0])
