"""`guided`: a network finds each band's share of speech, and a speaker's HMMs say what that speech should be."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from speechenh.arrays import Complexes, Floats
from speechenh.dsp.bands import BANDS, BINS, FULL_RATE, RATE, band_power, spread
from speechenh.errors import InputError
from speechenh.io.model import Model
from speechenh.neural import filtering
from speechenh.neural.network import Network
from speechenh.runtime.enhancer import Enhancer, Filter, Options, SpectralEnhancer

if TYPE_CHECKING:
    from speechenh.guided.guide import Guide

CLEAN_SNR_DB = (30, 50)  # from full effect to none


@dataclass
class Guided(SpectralEnhancer):
    network: Network
    guide: "Guide | None" = None
    unknown_words: tuple[str, ...] = ()
    block_seconds = 10.0

    def __post_init__(self) -> None:
        self.band_hz = (FULL_RATE if self.network.settings.fullband else RATE) / 2
        self.equal_blocks = self.network.settings.statistics == "block" or self.guide is not None

    def following(self, text: str) -> "Guided":
        """This filter, for a recording in which `text` is spoken."""
        from speechenh.guided.guide import Guide
        from speechenh.hmm.script import Script

        guide = self.guide or Guide.shipped()
        script = Script.of(guide.prior.hmm, text)
        followed = replace(guide, script=script) if script.sayable.any() else self.guide
        return replace(self, guide=followed, unknown_words=script.unknown_words)

    def filter_for(self, spectrum: Complexes) -> Filter:
        found, power = self.network_filter(spectrum)
        if self.guide and (self.guide.weight or self.guide.script):
            share = share_of_speech(found, spectrum, power)
            found = with_share(found, share, self.guide.refine(spectrum[:, :BINS], power, share))
        if self.network.settings.statistics == "block":
            share = share_of_speech(found, spectrum, power)
            found = with_share(found, share, sparing_clean_speech(share, power))
        return found

    def network_filter(self, spectrum: Complexes) -> tuple[Filter, Floats]:
        """The network's filter alone, and the power of the bands up to 8 kHz."""
        features, outputs = self.network.run(spectrum)
        size = self.network.settings
        gain = filtering.sigmoid(filtering.bin_logits(outputs, features.details, spectrum.shape[1], spread))
        correct = partial(filtering.corrected, outputs, gain, size.causal) if size.refined else None
        return Filter(gain, correct), features.power[:, :BANDS]


def share_of_speech(found: Filter, spectrum: Complexes, power: Floats) -> Floats:
    """The filter's effect on each band up to 8 kHz, as a gain of at most 1."""
    return np.sqrt(np.minimum((band_power(found(spectrum)) + 1e-36) / (power + 1e-24), 1))


def with_share(found: Filter, share: Floats, wanted: Floats) -> Filter:
    """The filter with each band's gain moved from `share` to `wanted`."""
    gain = found.gain.copy()
    gain[:, :BINS] *= spread(wanted / share, min(gain.shape[1], BINS))
    return replace(found, gain=gain)


def sparing_clean_speech(gain: Floats, power: Floats) -> Floats:
    """Let a background that is already far under the block's speech pass. Networks of format 1 were made for this."""
    kept, removed = (float(np.vdot(share**2, power)) + 1e-30 for share in (gain, 1 - gain))
    return gain + float(np.interp(10 * np.log10(kept / removed), CLEAN_SNR_DB, (0, 1))) * (1 - gain)


def build(model: Model, options: Options) -> Enhancer:
    network = Network.from_model(model)
    if "hmm" in model.settings:
        from speechenh.guided.guide import Guide  # the shipped model starts faster without the HMM code

        return Guided(network, Guide.from_model(model, options.grammar))
    if options.grammar:
        raise InputError(
            f"{options.grammar}: this model has no HMMs to use a grammar; give --model one that you trained"
        )
    return Guided(network)
