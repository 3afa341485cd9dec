"""A recording's length, peak, offset and level, in one pass of bounded memory."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from speechenh.arrays import Floats

Reader = Callable[[int], Iterable[Floats]]  # chunk size -> (frames, channels) chunks, from the start each time


@dataclass(frozen=True)
class Survey:
    """The arrays have one value for each channel."""

    frames: int
    peak: float
    offset: Floats
    level: Floats


def survey(read: Reader) -> Survey:
    """DC offset and RMS about it, leaving out zeros so that digital silence changes neither."""
    frames, peak, sums = 0, 0.0, []
    for chunk in read(2**16):
        channels = np.ascontiguousarray(chunk.T, np.float64)
        frames, peak = frames + len(chunk), max(peak, float(channels.max()), -float(channels.min()))
        sums.append([(channels != 0).sum(axis=1), channels.sum(axis=1), np.einsum("ct,ct->c", channels, channels)])
    count, total, squares = np.sum(sums, axis=0)
    offset, mean_square = total / np.maximum(count, 1), squares / np.maximum(count, 1)
    variance = mean_square - offset**2
    return Survey(frames, peak, offset, np.sqrt(np.where(variance > 1e-12 * mean_square, variance, 0)))
