"""The decoding stream: 23 untruncated MFCCs and their deltas, every 5 ms. Frame i is centred at i * 5 ms."""

from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from speechenh.arrays import Complexes, Floats
from speechenh.dsp.mel import dct_matrix, mel_filters
from speechenh.dsp.stft import windowed_spectra

RATE = 16000
HOP = 80
BANDS = 23
FFT_SIZE = 512
FLOOR = 1e-7  # of a band's power, with speech at level 1: digital silence must have a finite log
DELTA_REACH = 4  # frames on each side
PIECE = 256  # frames transformed at a time, to stay in cache

Window = Literal["fixed", "gaussian", "pitch"]
"""`fixed` is 25 ms. The others last 1.2 pitch periods, or 2.5 ms where unvoiced, as in the paper: that is the
equivalent length of `gaussian`, and the whole length of the Hann window `pitch`, which has half its effect."""


def speech_level(samples: Floats) -> float:
    """The RMS of the loud parts above the background. It does not depend on how much of the file is silence."""
    blocks = np.resize(samples, max(len(samples) // (2 * HOP), 4) * 2 * HOP).reshape(-1, 2 * HOP).astype(np.float64)
    power = np.convolve(np.einsum("ij,ij->i", blocks, blocks), np.full(4, 1 / (8 * HOP)), "valid")
    excess = np.maximum(power - np.sort(power)[len(power) // 5], 1e-3 * power.mean() + 1e-30)
    return float(np.sqrt(excess @ excess / excess.sum()))


def normalised(samples: Floats) -> tuple[Floats, float]:
    """Samples at `RATE` with no DC and a speech level of 1, as all analysis expects them; and the level they had."""
    centred = samples - samples.mean()
    level = speech_level(centred)
    return (centred / level).astype(np.float32), level


def decoding_features(samples: Floats, f0: Floats | None = None, window: Window = "fixed") -> Floats:
    """float32 (len(samples) // HOP + 1, 2 * BANDS) for normalised samples. Only `fixed` needs no `f0`."""
    filters = np.repeat(band_averages(FFT_SIZE // 2 + 1).T, 2, axis=0)  # sums the real and imaginary squares too
    frames = _frames(samples)
    energies = np.empty((len(frames), BANDS), np.float32)
    for start in range(0, len(frames), PIECE):
        piece = slice(start, start + PIECE)
        parts = _spectra(frames[piece], None if f0 is None else f0[piece], window).view(np.float32)
        energies[piece] = np.square(parts, out=parts) @ filters
    return with_deltas(np.log(energies + FLOOR) @ dct_matrix(BANDS).T.astype(np.float32), DELTA_REACH)


def with_deltas(statics: Floats, reach: int) -> Floats:
    """Append the regression slope over `reach` frames on each side, repeating the end frames (equations 2 and 3)."""
    padded = statics[np.clip(np.arange(-reach, len(statics) + reach), 0, len(statics) - 1)]
    slopes = sum(lag * padded[reach + lag :][: len(statics)] for lag in range(-reach, reach + 1) if lag)
    return np.hstack([statics, slopes / (2 * sum(lag**2 for lag in range(reach + 1)))]).astype(np.float32)


def band_averages(bins: int) -> Floats:
    """Mel filters (BANDS, bins) that sum to 1, so that their growing width adds no spectral tilt."""
    filters = mel_filters(BANDS, bins, RATE)
    return filters / filters.sum(axis=1, keepdims=True)


def phase_factors(window: Window, draws: int = 2000) -> Floats:
    """Samples (draws, BANDS) of equation 6's phase term, from pairs of independent noises through this front end."""
    rng = np.random.default_rng(0)
    f0 = rng.uniform(80, 250, draws) * rng.integers(2, size=draws) if window != "fixed" else None
    speech, noise = (_spectra(rng.standard_normal((draws, FFT_SIZE), np.float32), f0, window) for _ in range(2))
    filters = band_averages(FFT_SIZE // 2 + 1).T
    return (speech * noise.conj()).real @ filters / np.sqrt((abs(speech) ** 2 @ filters) * (abs(noise) ** 2 @ filters))


def _frames(samples: Floats) -> Floats:
    padded = np.pad(samples.astype(np.float32, copy=False), FFT_SIZE // 2, "reflect")
    return sliding_window_view(padded, FFT_SIZE)[::HOP]


def _spectra(frames: Floats, f0: Floats | None, window: Window) -> Complexes:
    """Windows of unit energy: white noise of variance 1 has power 1 in every bin."""
    if window == "fixed":
        return windowed_spectra(frames, _FIXED_WINDOW)
    assert f0 is not None
    return windowed_spectra(frames, _windows(np.where(f0 > 0, 1.2 / np.maximum(f0, 40), 0.0025), window))


def _windows(seconds: Floats, window: Window) -> Floats:
    phase = ((np.arange(FFT_SIZE) - FFT_SIZE // 2) / (RATE * seconds[:, None])).astype(np.float32)
    if window == "gaussian":
        windows = np.exp(-np.pi * np.minimum(phase**2, 9))  # the limit keeps denormals out
    else:
        windows = np.cos(np.pi * np.clip(phase, -0.5, 0.5)) ** 2
    return windows / np.linalg.norm(windows, axis=1, keepdims=True)


_FIXED_WINDOW = _windows(np.array([0.025]), "fixed")
