"""128 bands up to 8 kHz.

Bands are single bins up to 2 kHz, where harmonics matter most, pairs up to 4 kHz, and fours above.
"""

import numpy as np

from speechenh.arrays import Floats

RATE, BINS, BANDS = 16000, 257, 128
FIRST_BIN = np.r_[0:64, 64:128:2, 128:256:4]
BAND_OF_BIN = np.searchsorted(FIRST_BIN, np.arange(BINS), side="right") - 1
POOLING = np.eye(BANDS, dtype=np.float32)[BAND_OF_BIN]


def pool(power: Floats) -> Floats:
    """(frames, bins) to (frames, BANDS) by summing. Bands above a narrowband input's limit are empty."""
    return power @ POOLING[: power.shape[1]]


def spread(gain: Floats, bins: int) -> Floats:
    """(frames, BANDS) to (frames, bins) by repeating."""
    return gain.take(BAND_OF_BIN[:bins], axis=1)
