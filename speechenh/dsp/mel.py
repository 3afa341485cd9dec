"""Mel filter banks and the cepstral transform."""

from functools import cache

import numpy as np

from speechenh.arrays import Floats


def _mel_edges(bands: int, low: float, high: float) -> Floats:
    return 700 * np.expm1(np.linspace(np.log1p(low / 700), np.log1p(high / 700), bands + 2))


def mel_centres(bands: int, rate: int, low: float = 0, high: float | None = None) -> Floats:
    """The bands' centres in Hz."""
    return _mel_edges(bands, low, high or rate / 2)[1:-1]


@cache
def mel_filters(bands: int, bins: int, rate: int, low: float = 0, high: float | None = None) -> Floats:
    """Triangles of height 1 over bins from 0 Hz to rate / 2: read-only float32 (bands, bins)."""
    edges, hertz = _mel_edges(bands, low, high or rate / 2), np.linspace(0, rate / 2, bins)
    filters = np.array([np.interp(hertz, edges[band : band + 3], [0, 1, 0]) for band in range(bands)], np.float32)
    filters.flags.writeable = False
    return filters


def dct_matrix(size: int) -> Floats:
    """The orthonormal DCT-II: cepstrum = matrix @ log_mel, and its transpose inverts it."""
    matrix = np.sqrt(2 / size) * np.cos(np.pi * np.outer(np.arange(size), np.arange(size) + 0.5) / size)
    matrix[0] /= np.sqrt(2)
    return matrix
