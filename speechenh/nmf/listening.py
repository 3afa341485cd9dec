"""A recording's parts as waveforms, with the weights that `parts` or `parts-paper` gives them."""

from dataclasses import dataclass

import numpy as np

from speechenh.arrays import Floats
from speechenh.dsp.stft import Stft
from speechenh.errors import InputError
from speechenh.nmf.paper_parts import PaperParts
from speechenh.nmf.soft_parts import SoftParts
from speechenh.runtime.enhancer import Filter, Region


@dataclass(frozen=True)
class WeighedPart:
    samples: Floats
    weight: float  # its mean while the part sounds


def weighed_parts(method: SoftParts | PaperParts, samples: Floats, rate: int) -> list[WeighedPart]:
    """Parts that sum to the mono `samples`, which must not be silent. The most speech-like come first."""
    stft, peak = Stft.at(rate, method.window), np.abs(samples).max()
    spectrum = stft.forward(samples / peak)
    if not (region := Region.within(spectrum, method.band_hz)):
        raise InputError(f"the recording is silent below {method.band_hz:g} Hz, so it has no parts")
    parts, weights = method.weigh(region.of(spectrum))
    spectra = (region.apply(Filter(gain), spectrum.copy()) for gain in parts.gains())
    waveforms = (peak * stft.inverse(part, len(samples)) for part in spectra)
    means = (weights * parts.activations).sum(axis=1) / parts.activations.sum(axis=1)
    return sorted(map(WeighedPart, waveforms, means.tolist()), key=lambda part: -part.weight)
