"""Posteriors and statistics of diagonal Gaussian mixtures.

Gaussian g scores `constants[g] - sum((x * scales[g] - shifts[g]) ** 2)`; mixture p owns Gaussians
`offsets[p]:offsets[p + 1]`.
"""

import numpy as np

from libc.math cimport expf, logf
from simd cimport unshared, vectorised

cdef enum:
    PARTIAL_SUMS = 8

cdef float NEGLIGIBLE = 1e-3


cdef vectorised score_frame(const float *x, const float *scales, const float *shifts, const float *constants,
                            long count, long dims, unshared out) noexcept nogil:
    cdef float[PARTIAL_SUMS] sums  # the compiler may not reorder one sum into a vector of them
    cdef float z, distance
    cdef long g, group, d, i, whole = dims - dims % PARTIAL_SUMS
    for g in range(count):
        for i in range(PARTIAL_SUMS):
            sums[i] = 0
        for group in range(dims // PARTIAL_SUMS):
            d = group * PARTIAL_SUMS
            for i in range(PARTIAL_SUMS):
                z = x[d + i] * scales[g * dims + d + i] - shifts[g * dims + d + i]
                sums[i] += z * z
        distance = 0
        for d in range(whole, dims):
            z = x[d] * scales[g * dims + d] - shifts[g * dims + d]
            distance += z * z
        for i in range(PARTIAL_SUMS):
            distance += sums[i]
        out[g] = constants[g] - distance


cdef vectorised add_moments(const float *x, double weight, long dims, double *sums, double *squares) noexcept nogil:
    cdef long d
    for d in range(dims):
        sums[d] += weight * x[d]
        squares[d] += weight * x[d] * x[d]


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
