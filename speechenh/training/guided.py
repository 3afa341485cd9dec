"""Clean speech in, a model for `guided` out."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from speechenh.arrays import Floats
from speechenh.classifiers.network import Architecture, FrameClassifier
from speechenh.dsp.bands import RATE
from speechenh.dsp.mixing import rms
from speechenh.enhancers.loading import SHIPPED_MODELS
from speechenh.errors import InputError
from speechenh.io.audio import read_mono
from speechenh.io.datadir import DataDir
from speechenh.io.model import load_model
from speechenh.io.noises import load_noises
from speechenh.training.frame_classifier import Schedule, train_steps
from speechenh.training.random_mixtures import Mixer

Progress = Callable[[str], None]


def read_speech(data: DataDir) -> list[Floats]:
    """Each utterance at 16 kHz with an RMS of 1, in half precision: 115 MB an hour."""
    speech = []
    for utterance in data.ids:
        samples, _ = read_mono(data.audio(utterance), RATE)
        if len(samples) < 2 or samples.min() == samples.max():
            raise InputError(f"{data.audio(utterance)}: {utterance} is silent; remove it from the training speech")
        samples -= samples.mean()
        speech.append((samples / rms(samples)).astype(np.float16))
    return speech


def train_classifier(
    speech: list[Floats],
    noise_dir: Path | None,
    steps: int,
    threads: int,
    progress: Progress,
    from_scratch: bool = False,
    checkpoint: Path | None = None,
) -> FrameClassifier:
    """Adapt the shipped classifier to these voices, or train one for all voices from scratch."""
    noises = list(load_noises(noise_dir, RATE).values()) if noise_dir else []
    if from_scratch:
        classifier = FrameClassifier.untrained(Architecture(), np.random.default_rng(0))
        mixer, schedule = Mixer(speech, noises, voice_spread=1.2), Schedule(steps, rate=0.016)
    else:
        classifier = FrameClassifier.from_model(load_model(SHIPPED_MODELS / "guided.npz", "guided"))
        mixer, schedule = Mixer(speech, noises, voice_spread=1.03), Schedule(steps, rate=0.003)
    losses = []
    for done, loss in train_steps(classifier, mixer, schedule, threads, checkpoint):
        losses.append(loss)
        if done % 50 == 0 or done == steps:
            progress(f"step {done} of {steps}, loss {np.mean(losses):.3f}")
            losses.clear()
    return classifier
