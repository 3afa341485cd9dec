"""`guided`: a classifier finds each band's share of speech, and a speaker's HMMs say what that speech should be."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from speechenh.arrays import Complexes, Floats
from speechenh.classifiers.network import FrameClassifier
from speechenh.dsp.bands import spread
from speechenh.enhancers.base import Enhancer, Options, SpectralEnhancer
from speechenh.errors import InputError
from speechenh.io.model import Model

if TYPE_CHECKING:
    from speechenh.enhancers.guidance import Guide


@dataclass
class Guided(SpectralEnhancer):
    classifier: FrameClassifier
    guide: "Guide | None" = None
    block_seconds = 10.0

    def gain_from_spectrum(self, spectrum: Complexes) -> Floats:
        gain = self.classifier.share_of_speech(spectrum)
        return spread(self.guide.refine(spectrum, gain) if self.guide else gain, spectrum.shape[1])


def build(model: Model, options: Options) -> Enhancer:
    classifier = FrameClassifier.from_model(model)
    if "hmm" in model.settings:
        from speechenh.enhancers.guidance import Guide  # the shipped model starts faster without the HMM code

        return Guided(classifier, Guide.from_model(model, options.grammar))
    if options.grammar:
        raise InputError(
            f"{options.grammar}: this model has no HMMs to use a grammar; give --model one that you trained"
        )
    return Guided(classifier)
