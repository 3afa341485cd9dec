"""The short-time Fourier transform: 32 ms frames every 16 ms, at any sample rate."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from speechenh.arrays import Complexes, Floats

HOP_SECONDS = 0.016
BIN_HZ = 1 / (2 * HOP_SECONDS)
Window = Literal["hann", "hamming"]


def windowed_spectra(frames: Floats, window: Floats) -> Complexes:
    """The real FFT of each windowed row."""
    # NumPy stays in single precision, which is much faster, only when it is given a scale to apply.
    return np.fft.rfft(frames * (window * frames.shape[-1]), norm="forward")


def _is_fast_fft_size(size: int) -> bool:
    """Whether all its prime factors are among those that NumPy's FFT has special code for."""
    for prime in (2, 3, 5, 7, 11):
        while size % prime == 0:
            size //= prime
    return size == 1


@dataclass(frozen=True)
class Stft:
    """Half-overlapping frames, frame i centred on sample i * hop.

    A sound has the same spectrum at every rate, so a model reads the low bins of any input without resampling.
    """

    hop: int
    analysis: Floats
    synthesis: Floats

    @staticmethod
    @cache
    def at(rate: int, window: Window = "hann") -> "Stft":
        """`hann` is split as its square root between analysis and synthesis; `hamming` is all in the analysis."""
        exact = rate * HOP_SECONDS
        hop = min(filter(_is_fast_fft_size, range(int(0.9 * exact), int(1.1 * exact))), key=lambda n: abs(n - exact))
        cosine = np.cos(np.pi * np.arange(2 * hop) / hop)
        shape = np.sqrt(0.5 - 0.5 * cosine) if window == "hann" else 0.54 - 0.46 * cosine
        analysis = shape * 256 / hop
        synthesis = analysis / (analysis**2 + np.roll(analysis, hop) ** 2)
        return Stft(hop, analysis.astype(np.float32), synthesis.astype(np.float32))

    @property
    def bins(self) -> int:
        return self.hop + 1

    def forward(self, samples: Floats) -> Complexes:
        """(samples,) to complex64 (frames, bins)."""
        frames = -(-len(samples) // self.hop) + 1
        padded = np.zeros((frames + 1) * self.hop, np.float32)
        padded[self.hop : self.hop + len(samples)] = samples
        return windowed_spectra(sliding_window_view(padded, 2 * self.hop)[:: self.hop], self.analysis)

    def frames_of(self, spectrum: Complexes) -> Floats:
        """(..., bins) to windowed (..., 2 * hop), ready to be overlapped."""
        frames = np.fft.irfft(spectrum, 2 * self.hop)
        frames *= self.synthesis
        return frames

    def inverse(self, spectrum: Complexes, length: int) -> Floats:
        """(..., frames, bins) to (..., length) by overlap-add. Missing high bins count as zero."""
        frames = self.frames_of(spectrum)
        samples = frames[..., :-1, self.hop :] + frames[..., 1:, : self.hop]
        return samples.reshape(*spectrum.shape[:-2], -1)[..., :length]


def power_of(spectrum: Complexes) -> Floats:
    return np.square(np.abs(spectrum))
