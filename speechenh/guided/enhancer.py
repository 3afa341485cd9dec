"""`guided`: a classifier finds each band's share of speech, and a speaker's HMMs say what that speech should be."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from speechenh.arrays import Complexes, Floats
from speechenh.dsp.bands import pool, spread
from speechenh.dsp.stft import power_of
from speechenh.errors import InputError
from speechenh.io.model import Model
from speechenh.neural.network import FrameClassifier
from speechenh.runtime.enhancer import Enhancer, Options, SpectralEnhancer

if TYPE_CHECKING:
    from speechenh.guided.guide import Guide

CLEAN_SNR_DB = (30, 50)  # from full effect to none


@dataclass
class Guided(SpectralEnhancer):
    classifier: FrameClassifier
    guide: "Guide | None" = None
    block_seconds = 10.0

    def gain_from_spectrum(self, spectrum: Complexes) -> Floats:
        gain = self.classifier.share_of_speech(spectrum)
        if self.guide:
            gain = self.guide.refine(spectrum, gain)
        return spread(sparing_clean_speech(gain, pool(power_of(spectrum))), spectrum.shape[1])


def sparing_clean_speech(gain: Floats, power: Floats) -> Floats:
    """Let a background that is already far under the speech pass: it is the room and the breath of a good recording."""
    kept, removed = (float(np.vdot(share**2, power)) + 1e-30 for share in (gain, 1 - gain))
    return gain + float(np.interp(10 * np.log10(kept / removed), CLEAN_SNR_DB, (0, 1))) * (1 - gain)


def build(model: Model, options: Options) -> Enhancer:
    classifier = FrameClassifier.from_model(model)
    if "hmm" in model.settings:
        from speechenh.guided.guide import Guide  # the shipped model starts faster without the HMM code

        return Guided(classifier, Guide.from_model(model, options.grammar))
    if options.grammar:
        raise InputError(
            f"{options.grammar}: this model has no HMMs to use a grammar; give --model one that you trained"
        )
    return Guided(classifier)
