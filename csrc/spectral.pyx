"""Recursions over the frames of a power spectrogram."""

from libc.math cimport sqrtf
from simd cimport fast_decay, vectorised


cpdef vectorised track_noise(const float[:, ::1] power, float[::1] estimate, float[::1] mean_presence,
                             float[:, ::1] noise, float prior_snr, float floor) noexcept nogil:
    """Gerkmann and Hendriks' tracker. `estimate` and `mean_presence` carry its state; `noise` receives each frame's."""
    cdef Py_ssize_t t, k
    cdef float presence, mean, level, slope = prior_snr / (1 + prior_snr)
    cdef float one = 1, noise_rate = 0.2, presence_rate = 0.1, stuck = 0.99
    with nogil:
        for t in range(power.shape[0]):
            for k in range(power.shape[1]):
                level = estimate[k]
                presence = one / (one + (one + prior_snr) * fast_decay(slope * power[t, k] / level))
                mean = mean_presence[k] + presence_rate * (presence - mean_presence[k])
                presence = min(presence, stuck if mean > stuck else one)
                level = max(level + noise_rate * (one - presence) * (power[t, k] - level), floor)
                mean_presence[k], estimate[k], noise[t, k] = mean, level, level


cdef inline float log_spectral_gain(float prior, float posterior) noexcept nogil:
    # wiener * np.exp(scipy.special.exp1(v) / 2), at most 1. The square of the second factor, times v, is smooth.
    cdef float one = 1, wiener = prior / (one + prior), v = wiener * posterior
    cdef float smooth = v + fast_decay(v) * (<float>0.561459 + v * (<float>0.342266 + v * <float>0.070963)) / (
        one + v * (<float>0.390791 + v * <float>0.070963))
    return min(wiener * sqrtf(smooth / v), one)


cpdef vectorised log_spectral(const float[:, ::1] prior, const float[:, ::1] posterior,
                              float[:, ::1] gain) noexcept nogil:
    """The log-spectral gain for given prior and posterior SNRs."""
    cdef Py_ssize_t t, k
    with nogil:
        for t in range(posterior.shape[0]):
            for k in range(posterior.shape[1]):
                gain[t, k] = log_spectral_gain(prior[t, k], posterior[t, k])


cpdef vectorised decision_directed(const float[:, ::1] posterior, float[::1] previous, float[:, ::1] gain,
                                   float memory, float min_prior) noexcept nogil:
    """The log-spectral gain under the decision-directed prior. `previous` carries the last clean-to-noise ratio."""
    cdef Py_ssize_t t, k
    cdef float prior, one = 1, zero = 0
    with nogil:
        for t in range(posterior.shape[0]):
            for k in range(posterior.shape[1]):
                prior = memory * previous[k] + (one - memory) * max(posterior[t, k] - one, zero)
                gain[t, k] = log_spectral_gain(max(prior, min_prior), posterior[t, k])
                previous[k] = gain[t, k] * gain[t, k] * posterior[t, k]
