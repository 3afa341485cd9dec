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
FFT_SIZE = 1024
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
    power = np.square(np.abs(spectra))
    # Y' = Y L / smoothed(Y) removes the level, the channel and the colour of the noise.
    smoothed = power.mean(axis=0) @ tables.smoother
    power *= tables.speech_spectrum / (smoothed + 1e-6 * smoothed.max() + 1e-20)
    return Candidates(*_highest_peaks(power @ tables.combs, tables.pitches), power @ tables.mean_over_octaves)


def _highest_peaks(salience: Floats, pitches: Floats) -> tuple[Floats, Floats]:
    """Local maxima of each row, placed between the grid's points by a parabola. Missing ones have height 0."""
    below, centre, above = salience[:, :-2], salience[:, 1:-1], salience[:, 2:]
    peaks = np.where((centre > below) & (centre >= above), np.maximum(centre, 0), 0)
    rows, left, columns = np.arange(len(peaks)), peaks.copy(), []
    for _ in range(PEAKS):  # faster than sorting
        columns.append(left.argmax(axis=1))
        left[rows, columns[-1]] = -1
    best = rows[:, None], np.stack(columns, axis=1)
    curvature = np.minimum(below[best] - 2 * centre[best] + above[best], -1e-12)
    offset = np.clip(0.5 * (below[best] - above[best]) / curvature, -0.5, 0.5)
    return pitches[1:-1][best[1]] * 2 ** (offset / STEPS_PER_OCTAVE), peaks[best]


class _Tables(NamedTuple):
    """Each step on the log-frequency axis is linear, so it is folded into a table on the FFT's own bins."""

    window: Floats
    smoother: Floats  # (bins, bins)
    speech_spectrum: Floats  # (bins,)
    mean_over_octaves: Floats  # (bins,)
    combs: Floats  # (bins, pitches)
    pitches: Floats


@cache
def _tables() -> _Tables:
    axis = _log_grid(LOWEST_HZ / 2, RATE / 2)
    pitches = _log_grid(LOWEST_HZ * 0.99, HIGHEST_HZ * 1.02)
    bins = np.fft.rfftfreq(FFT_SIZE, 1 / RATE)
    spacing = axis * np.log(2) / STEPS_PER_OCTAVE
    to_log_axis = _triangles((bins[:, None] - axis) / np.maximum(spacing, bins[1]))
    bins = np.maximum(bins, axis[0])
    smoother = _triangles(np.log2(axis[:, None] / bins) / SMOOTHING_OCTAVES)
    # The long-term average of speech, per Hz: flat from 100 to 500 Hz and falling on both sides.
    speech = 1 / ((1 + (80 / bins) ** 6) * (1 + (bins / 600) ** 3))
    ratio = axis[:, None] / pitches
    teeth = 1 / (COMB_WIDTH - np.cos(2 * np.pi * ratio))
    # Zero mean over hertz, so that white noise adds nothing to any pitch.
    weights = ((ratio > 0.5) & (ratio < HARMONICS + 0.5)) * spacing[:, None]
    combs = weights * (teeth - np.average(teeth, axis=0, weights=weights))
    tables = (
        np.hamming(WINDOW_SAMPLES),
        to_log_axis @ smoother,
        speech,
        to_log_axis.mean(axis=1),
        to_log_axis @ combs,
        pitches,
    )
    return _Tables(*(table.astype(np.float32) for table in tables))


def _triangles(distances: Floats) -> Floats:
    """Columns of weights that sum to 1, and fall to 0 at a distance of 1."""
    weights = np.maximum(1 - np.abs(distances), 0)
    return weights / weights.sum(axis=0)


def _log_grid(low: float, high: float) -> Floats:
    return 2 ** np.arange(np.log2(low), np.log2(high), 1 / STEPS_PER_OCTAVE)
