"""What the network reads in each band."""

import numpy as np

from speechenh.arrays import Complexes, Floats
from speechenh.dsp.bands import BANDS, FIRST_BIN, pool
from speechenh.dsp.stft import power_of

FEATURES = 8
FLOOR = 1e-7  # of the mean power
FLOOR_SPAN = 6  # frames


def band_features(spectrum: Complexes) -> Floats:
    """(frames, bins) to (frames, BANDS, FEATURES), independent of the level."""
    frames, bins = spectrum.shape
    power = pool(power_of(spectrum))
    power *= 1 / (power.mean() + 1e-30)
    power += FLOOR
    level = 0.25 * np.log(power)
    features = np.zeros((FEATURES, frames, BANDS), np.float32)
    features[0] = 0.7 * level + 0.7
    features[1] = 1.5 * (level - level.mean(axis=0))
    # Height above the band's quietest tenth of a second, which in steady noise is the SNR.
    span = min(FLOOR_SPAN, frames)
    quietest = power[: frames - frames % span].reshape(-1, span, BANDS).mean(axis=1).min(axis=0)
    features[2] = level - 0.25 * np.log(quietest) - 0.5
    features[3] = 0.5 * np.exp(level) - 0.3
    # Phase steps place energy within its cell: from frame to frame in frequency, from bin to bin in time.
    first = FIRST_BIN[: np.searchsorted(FIRST_BIN, bins - 1)]
    own = spectrum.take(first, axis=1)
    along_time = own[1:] * own[:-1].conj() * (1 - 2 * (first % 2)).astype(np.float32)
    along_frequency = own * spectrum.take(first + 1, axis=1).conj()
    for row, step in ((4, along_time), (6, along_frequency)):
        scale = 0.5 / (np.abs(step) + 1e-30)
        features[row : row + 2, frames - len(step) :, : len(first)] = step.real * scale, step.imag * scale
    return np.ascontiguousarray(features.transpose(1, 2, 0))
