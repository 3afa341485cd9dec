"""From the network's outputs to the enhanced spectrum. Files, live use and training all share this.

A bin's gain is sigmoid(logit + slopes . details). Below 2 kHz, complex taps first add in some of the bin's neighbours
in time and frequency, which mends its phase and cancels noise between harmonics.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from speechenh.arrays import Complexes, Floats
from speechenh.neural.architecture import NetworkSettings
from speechenh.neural.timeline import WHOLE_BLOCK, Time

TAPPED_BINS, TAP_SCALE = 64, 0.25
REAL_TAPS, IMAGINARY_TAPS = slice(3, 8), slice(8, 13)  # after the logit and the two slopes
Array = Any  # NumPy's, PyTorch's, or a traced one


def sigmoid(logit: Floats) -> Floats:
    return 1 / (1 + np.exp(-np.maximum(logit, -30)))


def by_band(outputs: Array, size: NetworkSettings) -> Array:
    """The network's (frames, groups, outputs * bands_per_group) as (outputs, frames, bands)."""
    split = outputs.reshape(len(outputs), size.groups, -1, size.bands_per_group)
    return split.swapaxes(1, 2).swapaxes(0, 1).reshape(-1, len(outputs), size.bands)


def bin_logits(outputs: Array, details: Sequence[Array], bins: int, spread: Callable[[Array, int], Array]) -> Array:
    """(frames, bins), from `by_band` outputs and `Features.details`."""
    logit, *slopes = (spread(outputs[row], bins) for row in range(1 + len(details)))
    return sum((slope * detail for slope, detail in zip(slopes, details, strict=True)), logit)


def neighbours(spectrum: Floats, causal: bool, time: Time = WHOLE_BLOCK) -> Floats:
    """Each low bin, the bins below and above it, and the same bin in two other frames.

    (2, frames, bins), real and imaginary, to (2, 5, frames, TAPPED_BINS).
    """
    own, above = spectrum[..., :TAPPED_BINS], spectrum[..., 1 : TAPPED_BINS + 1]
    below = np.concatenate([np.zeros((*own.shape[:2], 1), np.float32), own[..., :-1]], axis=2)
    return np.stack([own, below, above, time.shifted(own, -1), time.shifted(own, -2 if causal else 1)], axis=1)


def correction(outputs: Array, gain: Array, around: Array) -> list[Array]:
    """The real and imaginary (frames, TAPPED_BINS) to add before the gain, from `by_band` outputs and `neighbours`.

    It fades as the gain nears 1: clean speech then passes exactly, and does not swamp the taps' gradient.
    """
    low, fade = outputs[..., :TAPPED_BINS], TAP_SCALE * (1 - gain[:, :TAPPED_BINS])
    a, b, (x, y) = low[REAL_TAPS], low[IMAGINARY_TAPS], around
    return [sum(others, first) * fade for first, *others in (a * x - b * y, a * y + b * x)]


def corrected(outputs: Floats, gain: Floats, causal: bool, spectrum: Complexes) -> Complexes:
    out, low = spectrum.copy(), spectrum[:, : TAPPED_BINS + 1]
    real, imaginary = correction(outputs, gain, neighbours(np.stack([low.real, low.imag]), causal))
    out.real[:, :TAPPED_BINS] += real
    out.imag[:, :TAPPED_BINS] += imaginary
    return out
