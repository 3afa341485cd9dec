"""Gain rules. Each takes (frames, bins) of noisy power and of positive noise power."""

import numpy as np

from speechenh._kernels import spectral
from speechenh.arrays import Floats


def _ratio(power: Floats, noise: Floats) -> Floats:
    return np.clip(power / noise, 1e-10, 1e20, dtype=np.float32, order="C")


def log_spectral_gain(power: Floats, noise: Floats, speech: Floats) -> Floats:
    """Ephraim and Malah's (1985) log-spectral amplitude gain, given the power that is expected of the speech."""
    gain = np.empty(power.shape, np.float32)
    spectral.log_spectral(_ratio(np.broadcast_to(speech, power.shape), noise), _ratio(power, noise), gain)
    return gain


def logmmse_gain(power: Floats, noise: Floats, memory: float = 0.96, min_prior_db: float = -22) -> Floats:
    """The log-spectral gain with the decision-directed prior SNR."""
    posterior = _ratio(power, noise)
    gain = np.empty_like(posterior)
    spectral.decision_directed(posterior, np.ones_like(posterior[0]), gain, memory, 10 ** (min_prior_db / 10))
    return gain


def subtraction_gain(power: Floats, noise: Floats, floor: float = 0.02) -> Floats:
    """Power subtraction after Berouti et al. (1979): the lower a frame's SNR, the more is subtracted."""
    snr_db = 10 * np.log10(power.sum(axis=1, keepdims=True) / noise.sum(axis=1, keepdims=True) + 1e-10)
    excess = 4 - 0.15 * np.clip(snr_db, -5, 20)
    remainder = np.maximum(power - excess * noise, floor * noise)
    return np.sqrt(remainder / np.maximum(power, remainder))
