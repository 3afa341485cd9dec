"""Fits HMMs to untranscribed voices, and learns each Gaussian's clean spectrum."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from speechenh.arrays import Floats
from speechenh.dsp import bands
from speechenh.dsp.cepstra import decoding_features, normalised
from speechenh.guided.prior import BEAM, SHARPNESS, STFT, SpeechPrior, nearest_stft_frames
from speechenh.hmm.acoustic_model import Hmm
from speechenh.hmm.enhancement_graph import enhancement_graph
from speechenh.hmm.gaussians import Moments, Shares
from speechenh.hmm.networks import phone_bigram
from speechenh.hmm.recognition import Adaptation, recognise

PRIOR_FRAMES = 15.0  # the weight of what was believed of a Gaussian, against the frames that it is seen in
POWER_FLOOR = 1e-5
BATCH = 32  # pieces decoded at a time


class Decoded(NamedTuple):
    signal: Floats
    features: Floats
    shares: Shares


def adapted_to_voice(hmm: Hmm, speech: Sequence[Floats], threads: int, progress: Callable[[str], None]) -> Hmm:
    """Move the means towards the speech, as the HMMs themselves decode it: first through a channel, then directly."""
    general = hmm.mixtures.means
    rounds: tuple[Adaptation, ...] = ("vts", "none")
    for adaptation in rounds:
        progress(f"Fitting the HMMs to {len(speech)} pieces of speech")
        moments = Moments.zeros(*general.shape)
        for piece in _decoded(hmm, speech, adaptation, threads):
            moments.add(piece.features, *piece.shares)
        hmm = replace(hmm, mixtures=replace(hmm.mixtures, means=_shrunk(moments, general)))
    return hmm


def learn_spectra(hmm: Hmm, speech: Sequence[Floats], threads: int) -> SpeechPrior:
    """A rarely seen Gaussian keeps the envelope that its cepstra give."""
    moments = Moments.zeros(len(hmm.mixtures.weights), bands.BANDS)
    for signal, _, (frames, gaussians, weights) in _decoded(hmm, speech, "none", threads):
        log_power = np.log(bands.band_power(STFT.forward(signal)) + POWER_FLOOR)
        moments.add(log_power, nearest_stft_frames(frames), gaussians, weights)
    return SpeechPrior(hmm, _shrunk(moments, SpeechPrior.from_cepstra(hmm).spectra))


def _decoded(hmm: Hmm, speech: Sequence[Floats], adaptation: Adaptation, threads: int) -> Iterator[Decoded]:
    graph = enhancement_graph(hmm, None, phone_bigram)

    def decode(samples: Floats) -> Decoded:
        signal, _ = normalised(samples.astype(np.float32))
        features = decoding_features(signal)
        return Decoded(signal, features, recognise(hmm, graph, features, BEAM, adaptation).shares("best", SHARPNESS))

    with ThreadPoolExecutor(threads) as pool:
        for start in range(0, len(speech), BATCH):
            yield from pool.map(decode, speech[start : start + BATCH])


def _shrunk(moments: Moments, believed: Floats) -> Floats:
    """MAP means. The prior is `believed`, moved by the offset that all the Gaussians share."""
    counts = moments.counts[:, None]
    believed = believed + (moments.sums - counts * believed).sum(axis=0) / counts.sum()
    return ((moments.sums + PRIOR_FRAMES * believed) / (counts + PRIOR_FRAMES)).astype(np.float32)
