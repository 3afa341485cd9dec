"""Clean speech in, a model for `guided` out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from speechenh.arrays import Floats
from speechenh.data.datadir import DataDir
from speechenh.data.mixer import NOISE_SAMPLES, PAUSE_LEVEL, STFT, Mixer
from speechenh.data.mixing import pick, rms, rng_for, scale_to_snr
from speechenh.data.noises import load_noises
from speechenh.dsp.bands import BINS, RATE, spread
from speechenh.errors import InputError
from speechenh.guided.guide import Guide, blend
from speechenh.guided.train.speech_prior import adapted_to_voice, learn_spectra
from speechenh.hmm.acoustic_model import Hmm
from speechenh.io.audio import read_mono
from speechenh.io.model import SHIPPED_MODELS, Model, load_model
from speechenh.neural.network import Architecture, FrameClassifier
from speechenh.neural.train.descent import Schedule, descend

MIN_SECONDS = 10
MOST_PIECES = 800  # about an hour of speech, which bounds the time that the HMMs take
HMM_WEIGHTS = (0.0, 0.2, 0.4, 0.6, 0.8)
STEPS_PER_TRIAL = 10
Quality = Callable[[Floats, Floats, int], float]  # clean, enhanced, rate; NaN if it cannot tell


def read_speech(data: DataDir) -> list[Floats]:
    """Each utterance at 16 kHz with an RMS of 1, in half precision: 115 MB an hour."""
    speech = []
    for utterance in data.ids:
        samples, _ = read_mono(data.audio(utterance), RATE)
        if len(samples) < 2 or samples.min() == samples.max():
            raise InputError(f"{data.audio(utterance)}: {utterance} is silent; remove it from the training speech")
        samples -= samples.mean()
        speech.append((samples / rms(samples)).astype(np.float16))
    if (seconds := sum(map(len, speech)) / RATE) < MIN_SECONDS:
        raise InputError(
            f"{data.path}: holds {seconds:.1f} s of speech; training needs {MIN_SECONDS} s, and gains from minutes"
        )
    return speech


@dataclass(frozen=True)
class GuidedTraining:
    speech: list[Floats]
    noises: list[list[Floats]]
    steps: int
    threads: int
    progress: Callable[[str], None]

    @classmethod
    def of(
        cls, data: DataDir, noise_dir: Path | None, steps: int, threads: int, progress: Callable[[str], None]
    ) -> "GuidedTraining":
        noises = list(load_noises(noise_dir, RATE).values()) if noise_dir else []
        return cls(read_speech(data), noises, steps, threads, progress)

    def classifier(self, from_scratch: bool = False, checkpoint: Path | None = None) -> Model:
        """A model without HMMs: the shipped classifier adapted to these voices, or a new one for all voices."""
        if from_scratch:
            classifier = FrameClassifier.untrained(Architecture())
            mixer, schedule = Mixer(self.speech, self.noises, voice_spread=1.2), Schedule(self.steps, rate=0.016)
        else:
            classifier = FrameClassifier.from_model(load_model(SHIPPED_MODELS / "guided.npz", "guided"))
            mixer, schedule = Mixer(self.speech, self.noises, voice_spread=1.03), Schedule(self.steps, rate=0.003)
        losses = []
        for done, loss in descend(classifier, mixer, schedule, self.threads, checkpoint):
            losses.append(loss)
            if done % 50 == 0 or done == self.steps:
                self.progress(f"Classifier: step {done} of {self.steps}, loss {np.mean(losses):.3f}")
                losses.clear()
        return classifier.to_model()

    def with_guidance(self, model: Model, quality: Quality, hmm_file: Path | None = None) -> Model:
        """Add HMMs of these voices, or else the shipped ones fitted to them, at the weight that `quality` prefers."""
        hmm = Hmm.from_model(load_model(hmm_file or SHIPPED_MODELS / "resynth.npz", "resynth"))
        if hmm.window != "fixed":
            raise InputError(f"{hmm_file}: guidance needs HMMs whose features were made with --window fixed")
        # How far to trust the spectra must be judged on speech that they have not memorised.
        pieces = _pieces(self.speech)
        held_out, known = pieces[::8], [piece for index, piece in enumerate(pieces) if index % 8] or pieces
        known = known[:: -(-len(known) // MOST_PIECES)]
        with threadpool_limits(1):
            hmm = hmm if hmm_file else adapted_to_voice(hmm, known, self.threads, self.progress)
            guide = Guide.of(learn_spectra(hmm, known, self.threads), weight=0)
            weight = self._best_weight(FrameClassifier.from_model(model), guide, held_out, quality)
        return replace(guide, weight=weight).added_to(model)

    def _best_weight(self, classifier: FrameClassifier, guide: Guide, speech: list[Floats], quality: Quality) -> float:
        mixer, scores = Mixer(self.speech, self.noises, voice_spread=1), []
        for trial in range(1 + min(self.steps // STEPS_PER_TRIAL, 60)):
            rng = rng_for("weight", trial)
            clean = pick(speech, rng).astype(np.float32)
            noise = STFT.inverse(mixer.noise(rng), len(clean)) + 1e-9
            noisy = STFT.forward(clean + scale_to_snr(clean, noise, rng.uniform(-5, 15)))
            share = classifier.share_of_speech(noisy)
            hmm_gain = guide.hmm_gain(noisy, share)
            gains = (spread(blend(share, hmm_gain, weight), BINS) for weight in HMM_WEIGHTS)
            scores.append([quality(clean, STFT.inverse(noisy * gain, len(clean)), RATE) for gain in gains])
        benefits = np.nan_to_num(np.array(scores) - np.array(scores)[:, :1]).mean(axis=0)
        weight = HMM_WEIGHTS[benefits.argmax()]
        self.progress(f"HMMs: weight {weight}, which adds {benefits.max():.2f} PESQ on {len(scores)} held-out mixtures")
        return weight


def _pieces(speech: list[Floats]) -> list[Floats]:
    pieces = (piece for whole in speech for piece in np.array_split(whole, -(-len(whole) // NOISE_SAMPLES)))
    return [piece for piece in pieces if rms(piece) > PAUSE_LEVEL]
