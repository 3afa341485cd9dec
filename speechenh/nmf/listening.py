"""A recording's parts as waveforms, with the weights that `parts` or `parts-paper` gives them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from speechenh.arrays import Complexes, Floats
from speechenh.nmf.paper_parts import PaperParts
from speechenh.nmf.soft_parts import SoftParts
from speechenh.runtime.enhancer import SpectralEnhancer


@dataclass(frozen=True)
class WeighedPart:
    samples: Floats
    weight: float  # its mean while the part sounds


class _PartByPart(SpectralEnhancer):
    """Each call of `enhance` gives the next part, so that parts are cut out exactly as the method's output is."""

    def __init__(self, method: SoftParts | PaperParts) -> None:
        self.method, self.window, self.band_hz = method, method.window, method.band_hz
        self.gains: Iterator[Floats] | None = None
        self.weights = np.zeros(method.rank)

    def gain_from_spectrum(self, spectrum: Complexes) -> Floats:
        if self.gains is None:
            parts, weights = self.method.weigh(spectrum)
            self.gains = parts.gains()
            self.weights = (weights * parts.activations).sum(axis=1) / parts.activations.sum(axis=1)
        return next(self.gains)


def weighed_parts(method: SoftParts | PaperParts, samples: Floats, rate: int) -> list[WeighedPart]:
    """Parts that sum to the mono `samples`, which must not be silent. The most speech-like come first."""
    splitter, peak = _PartByPart(method), np.abs(samples).max()
    waveforms = [splitter.enhance(samples / peak, rate) * peak for _ in range(method.rank)]
    return sorted(map(WeighedPart, waveforms, splitter.weights.tolist()), key=lambda part: -part.weight)
