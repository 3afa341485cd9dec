"""The decoding stream: 23 untruncated MFCCs and their deltas, every 5 ms. Frame i is centred at i * 5 ms."""

from typing import Literal

import numpy as np

from speechenh._kernels import filterbank
from speechenh._kernels.filterbank import LANES
from speechenh.arrays import Floats
from speechenh.dsp.mel import dct_matrix, mel_filters
from speechenh.dsp.stft import windowed_spectra

RATE = 16000
HOP = 80
BANDS = 23
FFT_SIZE = 512
FLOOR = 1e-7  # of a band's power, with speech at level 1: digital silence must have a finite log
DELTA_REACH = 4  # frames on each side
PIECE = 1024  # frames transformed at a time, to stay in cache

Window = Literal["fixed", "gaussian", "pitch"]
"""`fixed` is 25 ms. The others last 1.2 pitch periods, or 2.5 ms where unvoiced, as in the paper: that is the
equivalent length of `gaussian`, and the whole length of the Hann window `pitch`, which has half its effect."""


def speech_level(samples: Floats) -> float:
    """The RMS of the loud parts above the background. It does not depend on how much of the file is silence."""
    enough = samples if len(samples) >= 8 * HOP else np.resize(samples, 8 * HOP)
    blocks = enough[: len(enough) // (2 * HOP) * 2 * HOP].reshape(-1, 2 * HOP).astype(np.float64)
    power = np.convolve(np.vecdot(blocks, blocks), np.full(4, 1 / (8 * HOP)), "valid")
    excess = np.maximum(power - np.sort(power)[len(power) // 5], 1e-3 * power.mean() + 1e-30)
    return float(np.sqrt(excess @ excess / excess.sum()))


def normalised(samples: Floats) -> tuple[Floats, float]:
    """Samples at `RATE` with no DC and a speech level of 1, as all analysis expects them; and the level they had."""
    centred = samples - samples.mean()
    level = speech_level(centred)
    return (centred / level).astype(np.float32, copy=False), level


def decoding_features(samples: Floats, f0: Floats | None = None, window: Window = "fixed") -> Floats:
    """float32 (len(samples) // HOP + 1, 2 * BANDS) for normalised samples. Only `fixed` needs no `f0`."""
    frames = len(samples) // HOP + 1
    padded = np.zeros((frames + LANES + FFT_SIZE // HOP) * HOP, np.float32)
    padded[: len(samples) + FFT_SIZE] = np.pad(samples, FFT_SIZE // 2, "reflect")
    statics = np.empty((frames, BANDS), np.float32)
    for start in range(0, frames, PIECE):
        count = min(PIECE, frames - start)
        energies = np.empty((BANDS, count + -count % LANES), np.float32)
        hops = padded.reshape(-1, HOP)[start : start + energies.shape[1] + FFT_SIZE // HOP].T.copy()
        windows = _FIXED_WINDOWS
        if window != "fixed":
            assert f0 is not None
            windows = _windows(np.resize(f0[start : start + count], energies.shape[1]), window).T.copy()
        filterbank.energies(hops, windows, _FILTERS, _SPANS, energies)
        np.matmul(np.log(energies + FLOOR).T[:count], _DCT, out=statics[start : start + count])
    return with_deltas(statics, DELTA_REACH)


def with_deltas(statics: Floats, reach: int) -> Floats:
    """Append the regression slope over `reach` frames on each side, repeating the end frames (equations 2 and 3)."""
    frames, lags = len(statics), range(1, reach + 1)
    padded = statics.take(np.arange(-reach, frames + reach), axis=0, mode="clip")
    slopes = sum(lag * (padded[reach + lag :][:frames] - padded[reach - lag :][:frames]) for lag in lags)
    return np.concatenate([statics, slopes / (2 * sum(lag**2 for lag in lags))], axis=1, dtype=np.float32)


def band_averages(bins: int) -> Floats:
    """Mel filters (BANDS, bins) that sum to 1, so that their growing width adds no spectral tilt."""
    filters = mel_filters(BANDS, bins, RATE)
    return filters / filters.sum(axis=1, keepdims=True)


def phase_factors(window: Window, draws: int = 2000) -> Floats:
    """Samples (draws, BANDS) of equation 6's phase term, from pairs of independent noises through this front end."""
    rng = np.random.default_rng(0)
    f0 = rng.uniform(80, 250, draws) * rng.integers(2, size=draws) if window != "fixed" else np.zeros(1)
    windows, filters = _windows(f0, window), _FILTERS.T
    speech, noise = (windowed_spectra(rng.standard_normal((draws, FFT_SIZE), np.float32), windows) for _ in range(2))
    return (speech * noise.conj()).real @ filters / np.sqrt((abs(speech) ** 2 @ filters) * (abs(noise) ** 2 @ filters))


def _windows(f0: Floats, window: Window) -> Floats:
    """(len(f0), FFT_SIZE), of unit energy: white noise of variance 1 has power 1 in every bin."""
    seconds = np.full(len(f0), 0.025) if window == "fixed" else np.where(f0 > 0, 1.2 / np.maximum(f0, 40), 0.0025)
    phase = ((np.arange(FFT_SIZE) - FFT_SIZE // 2) / (RATE * seconds[:, None])).astype(np.float32)
    if window == "gaussian":
        windows = np.exp(-np.pi * np.minimum(phase**2, 9))  # the limit keeps denormals out
    else:
        windows = np.cos(np.pi * np.clip(phase, -0.5, 0.5)) ** 2
    return windows / np.linalg.norm(windows, axis=1, keepdims=True)


_FIXED_WINDOWS = _windows(np.zeros(LANES), "fixed").T.copy()
_FILTERS = band_averages(FFT_SIZE // 2 + 1).astype(np.float32, order="C")
_SPANS = np.array([np.flatnonzero(row)[[0, -1]] + (0, 1) for row in _FILTERS], np.int32)
_DCT = dct_matrix(BANDS).T.astype(np.float32, order="C")
