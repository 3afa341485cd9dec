"""128 bands up to 8 kHz, and 16 more up to 24 kHz.

Bands are single bins up to 2 kHz, where harmonics matter most, pairs up to 4 kHz, and fours up to 8 kHz.
Those above are 1 kHz wide.
"""

import numpy as np

from speechenh.arrays import Complexes, Floats
from speechenh.dsp.stft import power_of

RATE, BINS, BANDS = 16000, 257, 128
FULL_RATE, FULL_BINS, FULL_BANDS = 48000, 769, 144
FIRST_BIN = np.r_[0:64, 64:128:2, 128:256:4, 257:769:32]
BAND_OF_BIN = np.searchsorted(FIRST_BIN, np.arange(FULL_BINS), side="right") - 1
POOLING = np.eye(FULL_BANDS, dtype=np.float32)[BAND_OF_BIN]


def pool(values: Floats, bands: int = BANDS) -> Floats:
    """(frames, bins) to (frames, bands) by summing. Bands above the input's limit are empty."""
    bins = values.shape[1]
    pooled = values[:, :BINS] @ POOLING[: min(bins, BINS), :BANDS]
    if bands > BANDS and bins > BINS:
        return np.concatenate([pooled, values[:, BINS:] @ POOLING[BINS:bins, BANDS:]], axis=1)
    return widened(pooled, bands)


def widened(values: Floats, bands: int) -> Floats:
    """(frames, fewer bands) to (frames, bands) by adding zeros."""
    missing = bands - values.shape[1]
    return np.concatenate([values, np.zeros((len(values), missing), np.float32)], axis=1) if missing else values


def band_power(spectrum: Complexes, bands: int = BANDS) -> Floats:
    return pool(power_of(spectrum), bands)


def spread(values: Floats, bins: int) -> Floats:
    """(frames, bands) to (frames, bins) by repeating."""
    return values.take(BAND_OF_BIN[:bins], axis=1)
