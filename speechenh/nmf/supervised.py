"""`nmf`: supervised NMF, the paper's baseline. Trained bases of speech and of noise compete for the noisy power."""

from dataclasses import dataclass

import numpy as np

from speechenh.arrays import Floats
from speechenh.io.model import Model
from speechenh.nmf import fit_activations, paper
from speechenh.nmf.bandwidths import Banded, build_banded
from speechenh.nmf.decomposition import Parts
from speechenh.runtime.enhancer import Options, SpectralEnhancer


@dataclass(kw_only=True)
class SupervisedNmf(SpectralEnhancer):
    band_hz: float
    speech: Floats  # (bins, rank)
    noise: Floats
    window = paper.WINDOW

    def gain(self, power: Floats) -> Floats:
        bases = np.hstack([self.speech, self.noise])
        activations = fit_activations((power / power.mean()).T, bases, iterations=paper.ITERATIONS, plain=True)
        is_speech = np.arange(bases.shape[1]) < self.speech.shape[1]
        return Parts(bases, activations).gain(is_speech[:, None])


def build(model: Model, options: Options) -> Banded:
    return build_banded(model, lambda band, arrays: SupervisedNmf(band_hz=band, **arrays))
