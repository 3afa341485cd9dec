"""Adds HMMs of the training voices to a network, at the weight that held-out speech prefers."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from speechenh.arrays import Floats
from speechenh.data.mixer import PLAIN_SPEECH, Mixture
from speechenh.data.mixing import rms
from speechenh.data.recordings import Recording
from speechenh.data.sounds import PAUSE_LEVEL
from speechenh.dsp.bands import RATE
from speechenh.errors import InputError
from speechenh.guided.filter import Guided, share_of_speech, with_share
from speechenh.guided.guide import Guide, blend
from speechenh.guided.prior import STFT
from speechenh.guided.train.speech_prior import adapted_to_voice, learn_spectra
from speechenh.hmm.acoustic_model import Hmm
from speechenh.io.model import SHIPPED_MODELS, Model, load_model
from speechenh.metrics.measures import measure
from speechenh.neural.network import Network
from speechenh.neural.train.training_data import Corpus

PIECE_SECONDS, MOST_PIECES = 5, 800  # about an hour of speech, which bounds the time and memory that the HMMs take
HMM_WEIGHTS = (0.0, 0.2, 0.4, 0.6, 0.8)
TRIAL_MIXER = replace(PLAIN_SPEECH, snr_db=(-5, 15), voice_spread=1, voice_colour_db=0)
TRIAL_FRAMES, FEWEST_TRIALS, MOST_TRIALS = 192, 4, 60


def with_guidance(
    model: Model,
    corpora: tuple[Corpus, Corpus],
    hmm_file: Path | None,
    seed: int,
    threads: int,
    progress: Callable[[str], None],
) -> Model:
    """The HMMs are those of `hmm_file`, or else the shipped ones fitted to the speech."""
    hmm = Hmm.from_model(load_model(hmm_file or SHIPPED_MODELS / "resynth.npz", "resynth"))
    if hmm.window != "fixed":
        raise InputError(f"{hmm_file}: guidance needs HMMs whose features were made with --window fixed")
    training, held_out = corpora
    pieces, mixtures = _pieces(training.speech), held_out.mixtures(TRIAL_MIXER, ("weight", seed), RATE)
    with threadpool_limits(1):
        hmm = hmm if hmm_file else adapted_to_voice(hmm, pieces, threads, progress)
        enhancer = Guided(Network.from_model(model))
        guide = Guide.of(learn_spectra(hmm, pieces, threads), weight=0)
        trials = int(np.clip(sum(each.seconds for each in held_out.speech) / 2, FEWEST_TRIALS, MOST_TRIALS))
        scores = np.array([_pesq_by_weight(enhancer, guide, mixtures.mixture(n, TRIAL_FRAMES)) for n in range(trials)])
    benefits = np.nan_to_num(scores - scores[:, :1]).mean(axis=0)
    weight = HMM_WEIGHTS[benefits.argmax()]
    progress(f"HMMs: weight {weight}, which adds {benefits.max():.2f} PESQ on {trials} held-out mixtures")
    return replace(guide, weight=weight).added_to(model)


def _pesq_by_weight(enhancer: Guided, guide: Guide, mixture: Mixture) -> list[float]:
    noisy, length = mixture.noisy, (TRIAL_FRAMES - 1) * STFT.hop
    found, power = enhancer.network_filter(noisy)
    share = share_of_speech(found, noisy, power)
    (hmm_gain, _), clean = guide.hmm_gain(noisy, power, share), STFT.inverse(mixture.clean, length)
    filters = (with_share(found, share, blend(share, hmm_gain, weight)) if weight else found for weight in HMM_WEIGHTS)
    scores = (measure(clean, STFT.inverse(each(noisy), length), RATE, ["pesq"]) for each in filters)
    return [score.values.get("pesq", math.nan) for score in scores]


def _pieces(speech: Sequence[Recording]) -> list[Floats]:
    """Evenly spread over the corpus, in half precision."""
    spans = []
    for recording in speech:
        size = math.ceil(recording.length / math.ceil(recording.seconds / PIECE_SECONDS))
        spans += [recording.span(start, size) for start in range(0, recording.length, size)]
    pieces = (span.read(RATE) for span in spans[:: math.ceil(len(spans) / MOST_PIECES)])
    return [piece.astype(np.float16) for piece in pieces if len(piece) > STFT.hop and rms(piece) > PAUSE_LEVEL]
