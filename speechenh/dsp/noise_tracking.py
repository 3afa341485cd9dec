"""The noise tracker of Gerkmann and Hendriks (2012), for a hop of 16 ms."""

import numpy as np

from speechenh._kernels import spectral
from speechenh.arrays import Floats

PRIOR_SNR = 10 ** (15 / 10)
BIAS = 1.3  # the tracker settles about 1 dB under steady noise
RUN_IN_FRAMES = 125
FLOOR = 1e-12  # of the mean power: keeps every ratio to the noise finite


def track_noise(power: Floats) -> Floats:
    """Noise power for (frames, bins) of noisy power: positive, float32, of the same shape.

    The tracker first runs backwards over the opening two seconds, from their quietest frames, so the audio may
    start with speech. It holds its estimate through digital silence.
    """
    audible = power.any(axis=1)
    if not audible.any():
        return np.full(power.shape, FLOOR, np.float32)
    heard = np.ascontiguousarray(power if audible.all() else power[audible], np.float32)
    floor = max(FLOOR * float(heard.mean()), 1e-36)
    opening = heard[RUN_IN_FRAMES::-1].copy()
    quietest = np.argsort(opening.sum(axis=1))[: 1 + len(opening) // 5]
    estimate = opening[quietest].mean(axis=0) + floor
    presence = np.full_like(estimate, 0.5)
    noise = np.empty_like(heard)
    for frames in (opening, heard):
        spectral.track_noise(frames, estimate, presence, noise, PRIOR_SNR, floor)
    return noise if audible.all() else noise[np.maximum(np.cumsum(audible) - 1, 0)]


def noise_from_both_sides(power: Floats) -> Floats:
    """The unbiased mean of tracking forwards and backwards in time, which halves the lag when the noise changes."""
    return BIAS / 2 * (track_noise(power) + track_noise(power[::-1])[::-1])
