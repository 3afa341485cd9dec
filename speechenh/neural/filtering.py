"""From the network's outputs to the enhanced spectrum. Training and the engine share this, as they do `network`.

A bin's gain is sigmoid(logit + slopes . details). Below 2 kHz, complex taps first add in some of the bin's neighbours
in time and frequency, which mends its phase and cancels noise between harmonics.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from speechenh.arrays import Complexes, Floats
from speechenh.neural.settings import NetworkSettings

TAPPED_BINS, TAP_SCALE = 64, 0.25
LOGIT, SLOPES, REAL_TAPS, IMAGINARY_TAPS = 0, slice(1, 3), slice(3, 8), slice(8, 13)
Array = Any  # NumPy's or PyTorch's


def sigmoid(logit: Floats) -> Floats:
    return 1 / (1 + np.exp(-np.maximum(logit, -30)))


def by_band(outputs: Array, size: NetworkSettings) -> Array:
    """The network's (frames, groups, outputs * bands_per_group) as (outputs, frames, bands)."""
    split = outputs.reshape(len(outputs), size.groups, -1, size.bands_per_group)
    return split.swapaxes(1, 2).swapaxes(0, 1).reshape(-1, len(outputs), size.bands)


def bin_logits(outputs: Array, details: Array, spread: Callable[[Array, int], Array]) -> Array:
    """(frames, bins), from `by_band` outputs and `Features.details`."""
    logit, now, steadily = (spread(row, details.shape[2]) for row in outputs[: SLOPES.stop])
    return logit + now * details[0] + steadily * details[1]


def neighbours(spectrum: Complexes, causal: bool) -> Complexes:
    """(5, frames, TAPPED_BINS): each bin, the bins below and above it, and the same bin in two other frames."""
    frames = len(spectrum)
    padded = np.zeros((frames + 3, TAPPED_BINS + 2), np.complex64)
    padded[2:-1, 1:] = spectrum[:, : TAPPED_BINS + 1]
    offsets = (0, 0), (0, -1), (0, 1), (-1, 0), (-2 if causal else 1, 0)
    return np.stack([padded[2 + t : 2 + t + frames, 1 + k : 1 + k + TAPPED_BINS] for t, k in offsets])


def correction(outputs: Array, gain: Array, around: Array) -> Array:
    """(frames, TAPPED_BINS) to add to the spectrum before the gain, from `by_band` outputs and `neighbours`.

    It fades as the gain nears 1: clean speech then passes exactly, and does not swamp the taps' gradient.
    """
    low = outputs[..., :TAPPED_BINS]
    return ((low[REAL_TAPS] + 1j * low[IMAGINARY_TAPS]) * around).sum(0) * (TAP_SCALE * (1 - gain[:, :TAPPED_BINS]))


def corrected(outputs: Floats, gain: Floats, causal: bool, spectrum: Complexes) -> Complexes:
    out = spectrum.copy()
    out[:, :TAPPED_BINS] += correction(outputs, gain, neighbours(spectrum, causal))
    return out
