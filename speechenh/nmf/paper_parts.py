"""`parts-paper`: the method as published. An SVM picks the parts that are speech, and they are summed."""

from dataclasses import dataclass

import numpy as np

from speechenh.arrays import Complexes, Floats
from speechenh.io.model import Model
from speechenh.nmf import paper
from speechenh.nmf.bandwidths import Banded, build_banded, rank_of
from speechenh.nmf.decomposition import Parts
from speechenh.nmf.svm import Svm
from speechenh.runtime.enhancer import Options, SpectralEnhancer


@dataclass(kw_only=True)
class PaperParts(SpectralEnhancer):
    band_hz: float
    rank: int
    svm: Svm
    window = paper.WINDOW

    def weigh(self, spectrum: Complexes) -> tuple[Parts, Floats]:
        """The parts and their (rank, 1) weights, 0 or 1. The likeliest part is always kept."""
        parts = paper.decompose(spectrum, self.rank)
        margins = self.svm.decide(paper.part_cepstra(spectrum, parts))
        return parts, (margins >= min(0, margins.max())).astype(np.float32)[:, None]

    def gain_from_spectrum(self, spectrum: Complexes) -> Floats:
        parts, weights = self.weigh(spectrum)
        return parts.gain(weights)  # the inverse STFT is linear, so this sums the chosen waveforms


def build(model: Model, options: Options) -> Banded:
    return build_banded(model, lambda band, arrays: PaperParts(band_hz=band, rank=rank_of(model), svm=Svm(**arrays)))
