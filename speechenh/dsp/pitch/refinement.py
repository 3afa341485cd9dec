"""Sharpens a pitch found on 90 ms windows, from the instantaneous frequency of its harmonics on short ones."""

import numpy as np
import scipy.fft

from speechenh.arrays import Floats
from speechenh.dsp.pitch.candidates import RATE, frames_at

PERIODS = 4.0
SHORTEST_WINDOW = 0.028  # seconds: shorter ones let in too much noise
FFT_SIZE = 512  # holds four periods of 62.5 Hz
HARMONICS = (3, 6)  # the low ones first: their correction puts the higher ones within reach
BATCH = 256


def refine(signal: Floats, times: Floats, f0: Floats) -> tuple[Floats, Floats, Floats]:
    """At `times` in an 8 kHz signal: the corrected pitch, the log ratio of harmonics to valleys, and their power."""
    results = np.empty((3, len(times)))
    for start in range(0, len(times), BATCH):
        batch = slice(start, start + BATCH)
        results[:, batch] = _refine_frames(frames_at(signal, times[batch], FFT_SIZE), f0[batch])
    return results[0], results[1], results[2]


def _refine_frames(frames: Floats, f0: Floats) -> tuple[Floats, Floats, Floats]:
    window_hz = np.clip(f0 / PERIODS, RATE / FFT_SIZE, 1 / SHORTEST_WINDOW).astype(np.float32)[:, None]
    lags = np.arange(-FFT_SIZE // 2, FFT_SIZE // 2, dtype=np.float32) * np.float32(2 * np.pi / RATE)
    phase = np.clip(lags * window_hz, -np.pi, np.pi)
    # A Hann window and its derivative: their spectra's ratio gives each bin's distance from its sinusoid.
    plain = scipy.fft.rfft(frames * (1 + np.cos(phase)))
    derived = scipy.fft.rfft(frames * np.sin(phase))
    rows, bin_hz = np.arange(len(frames))[:, None], RATE / FFT_SIZE
    for count in HARMONICS:
        numbers = np.arange(1, count + 1)
        bins = np.minimum(np.rint(f0[:, None] * numbers / bin_hz).astype(int), FFT_SIZE // 2)
        power = np.square(np.abs(plain[rows, bins]), dtype=np.float64) + 1e-20
        hertz = bins * bin_hz + window_hz * (derived[rows, bins] * plain[rows, bins].conj()).imag / power
        errors = np.clip(hertz - f0[:, None] * numbers, -f0[:, None] / 4, f0[:, None] / 4)
        f0 = f0 + (power * numbers * errors).sum(axis=1) / (power * numbers**2).sum(axis=1)
    between = np.minimum(np.rint(f0[:, None] * (numbers + 0.5) / bin_hz).astype(int), FFT_SIZE // 2)
    peaks, valleys = power.sum(axis=1), np.square(np.abs(plain[rows, between])).sum(axis=1) + 1e-19
    return f0, np.log(peaks / valleys), peaks * np.square(window_hz[:, 0] / RATE)
