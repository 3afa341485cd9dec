"""PEFAC's front end: a normalised log-frequency spectrum, correlated with a harmonic comb."""

from functools import cache
from typing import NamedTuple

import numpy as np
import scipy.fft

from speechenh.arrays import Floats

RATE = 8000
HOP_SECONDS = 0.01
LOWEST_HZ, HIGHEST_HZ = 60.0, 400.0
WINDOW_SAMPLES = 720  # 90 ms
FFT_SIZE = 2048
STEPS_PER_OCTAVE = 72
SMOOTHING_OCTAVES = 2.0
COMB_WIDTH = 1.8  # the paper's gamma
HARMONICS = 10
PEAKS = 3


class Candidates(NamedTuple):
    hertz: Floats  # (frames, 3), the highest peak first
    heights: Floats  # (frames, 3), the comb's output
    power: Floats  # (frames,), the mean of the normalised spectrum


def frames_at(signal: Floats, times: Floats, length: int) -> Floats:
    """(len(times), length) samples, centred at the ascending `times` in seconds, with zeros past the ends."""
    starts = np.rint(times * RATE).astype(int) - length // 2
    first, end = starts[0], starts[-1] + length
    span = np.zeros(end - first, np.float32)
    present = signal[max(first, 0) : end]
    span[max(-first, 0) :][: len(present)] = present
    return np.lib.stride_tricks.sliding_window_view(span, length)[starts - first]


def find_candidates(signal: Floats, times: Floats) -> Candidates:
    """The three best pitches at each of `times` in a signal at 8 kHz."""
    tables = _tables()
    spectra = scipy.fft.rfft(frames_at(signal, times, WINDOW_SAMPLES) * tables.window, FFT_SIZE)
    power = np.square(np.abs(spectra)) @ tables.to_log_axis
    # Y' = Y L / smoothed(Y): this flattens narrowband noise and removes the level and the channel.
    smoothed = tables.smoother @ power.mean(axis=0)
    normalised = power * (tables.speech_spectrum / (smoothed + 1e-6 * smoothed.max() + 1e-20))
    hertz, heights = _highest_peaks(normalised @ tables.combs, tables.pitches)
    return Candidates(hertz, heights, normalised.mean(axis=1))


def _highest_peaks(salience: Floats, pitches: Floats) -> tuple[Floats, Floats]:
    """Local maxima of each row, placed between the grid's points by a parabola. Missing ones have height 0."""
    below, centre, above = salience[:, :-2], salience[:, 1:-1], salience[:, 2:]
    peaks = np.where((centre > below) & (centre >= above), np.maximum(centre, 0), 0)
    best = np.arange(len(peaks))[:, None], np.argsort(-peaks, axis=1)[:, :PEAKS]
    curvature = np.minimum(below[best] - 2 * centre[best] + above[best], -1e-12)
    offset = np.clip(0.5 * (below[best] - above[best]) / curvature, -0.5, 0.5)
    return pitches[1:-1][best[1]] * 2 ** (offset / STEPS_PER_OCTAVE), peaks[best]


class _Tables(NamedTuple):
    window: Floats
    to_log_axis: Floats  # (FFT bins, axis)
    smoother: Floats  # (axis, axis)
    speech_spectrum: Floats  # (axis,)
    combs: Floats  # (axis, pitches)
    pitches: Floats


@cache
def _tables() -> _Tables:
    axis = _log_grid(LOWEST_HZ / 2, RATE / 2)
    pitches = _log_grid(LOWEST_HZ * 0.99, HIGHEST_HZ * 1.02)
    bins = np.fft.rfftfreq(FFT_SIZE, 1 / RATE)
    spacing = axis * np.log(2) / STEPS_PER_OCTAVE
    triangles = np.maximum(1 - np.abs(bins[:, None] - axis) / np.maximum(spacing, bins[1]), 0)
    smoother = np.maximum(1 - np.abs(np.log2(axis[:, None] / axis)) / SMOOTHING_OCTAVES, 0)
    # The long-term average of speech, per Hz: flat from 100 to 500 Hz and falling on both sides.
    speech = 1 / ((1 + (80 / axis) ** 6) * (1 + (axis / 600) ** 3))
    ratio = axis[:, None] / pitches
    support = (ratio > 0.5) & (ratio < HARMONICS + 0.5)
    teeth = support / (COMB_WIDTH - np.cos(2 * np.pi * ratio))
    weights = support * spacing[:, None]  # zero mean over hertz, so that white noise adds nothing to any pitch
    combs = weights * (teeth - (weights * teeth).sum(axis=0) / weights.sum(axis=0))
    tables = (
        np.hamming(WINDOW_SAMPLES),
        triangles / triangles.sum(axis=0),
        smoother / smoother.sum(axis=1, keepdims=True),
        speech,
        combs,
        pitches,
    )
    return _Tables(*(table.astype(np.float32) for table in tables))


def _log_grid(low: float, high: float) -> Floats:
    return 2 ** np.arange(np.log2(low), np.log2(high), 1 / STEPS_PER_OCTAVE)
