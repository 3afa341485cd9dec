"""What every method implements. `pipeline` does the rest: channels, blocks, level and the attenuation limit."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from speechenh.arrays import Complexes, Floats
from speechenh.dsp.stft import BIN_HZ, Stft, Window, power_of


@dataclass(frozen=True)
class Options:
    """What a user may tell a trained method besides its model."""

    grammar: Path | None = None


@dataclass(frozen=True)
class Filter:
    """A linear filter for one spectrum's (frames, bins), which suits any other of that shape too."""

    gain: Floats
    correct: Callable[[Complexes], Complexes] | None = None  # comes first, and returns a new spectrum

    def __call__(self, spectrum: Complexes) -> Complexes:
        return (self.correct(spectrum) if self.correct else spectrum) * self.gain


class Enhancer(ABC):
    block_seconds: float = 20.0

    @abstractmethod
    def enhance(self, samples: Floats, rate: int) -> Floats:
        """Enhance one mono float32 block, not all zero, of a recording scaled to an RMS of 1. Keeps the length."""


class SpectralEnhancer(Enhancer):
    """A method that weights the noisy spectrum. It works at the input's own rate, so nothing is resampled."""

    window: Window = "hann"
    band_hz: float = 8000

    def gain(self, power: Floats) -> Floats:
        """Gains for (frames, bins) of power, without silent frames, up to `band_hz` or the input's own limit."""
        raise NotImplementedError

    def gain_from_spectrum(self, spectrum: Complexes) -> Floats:
        """Overridden in place of `gain` by a method that reads the phase too."""
        return self.gain(power_of(spectrum))

    def filter_for(self, spectrum: Complexes) -> Filter:
        """Overridden in place of both by a method that changes the phase."""
        return Filter(self.gain_from_spectrum(spectrum))

    def enhance(self, samples: Floats, rate: int) -> Floats:
        stft = Stft.at(rate, self.window)
        spectrum = stft.forward(samples)
        bins = round(min(self.band_hz / BIN_HZ, stft.hop)) + 1
        audible = np.abs(spectrum[:, 1:bins:8]).max(axis=1) > 1e-10
        if not audible.any():
            return samples
        frames = slice(None) if audible.all() else audible
        found = self.filter_for(spectrum[frames, :bins])
        spectrum[frames, :bins] = found(spectrum[frames, :bins])
        if bins < stft.bins:
            # The band above follows the top of the speech band, short of its edge, which training audio lacks.
            spectrum[frames, bins:] *= found.gain[:, bins * 5 // 8 : bins * 7 // 8].mean(axis=1, keepdims=True)
        return stft.inverse(spectrum, len(samples))
