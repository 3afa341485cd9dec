"""The frame classifier: a small convolutional and recurrent network that gives each band's share of speech."""

from dataclasses import asdict, dataclass

import numpy as np

from speechenh.arrays import Complexes, Floats
from speechenh.dsp.bands import BANDS, BINS
from speechenh.dsp.stft import HOP_SECONDS
from speechenh.io.model import Model, named
from speechenh.neural.engine import Pass, Weights
from speechenh.neural.features import FEATURES, band_features

PREFIX = "classifier-"
FRONT_END = {"hop_seconds": HOP_SECONDS, "bands": BANDS}
BRANCH_SCALE = 0.3  # small at first, which lets a deep stack train without normalisation


@dataclass(frozen=True)
class Architecture:
    """Neighbouring bands share a place. `local`, `memory` and `wide` are multiples of 32."""

    blocks: int = 4
    places: int = 32
    channels: int = 32
    local: int = 64
    memory: int = 32
    summary: int = 8
    wide: int = 160


def logits(run: Pass, features: Floats, size: Architecture) -> Floats:
    """(frames, bands, features) to (frames, bands, 1)."""

    def nearby(x: Floats) -> Floats:
        """Harmonics, onsets and clicks: the same small patterns at every frequency."""
        return run.dense(run.convolve(run.dense(x, size.local)), size.channels, BRANCH_SCALE)

    def over_time(x: Floats) -> Floats:
        """What each frequency held earlier and holds later."""
        return run.dense(run.recur(x, size.memory), size.channels, BRANCH_SCALE)

    def whole_spectrum(x: Floats) -> Floats:
        """Pitch, phone and the kind of noise."""
        x = run.rectify(run.dense(run.reshape(run.dense(x, size.summary), 1), size.wide))
        x = run.residual(x, lambda frame: run.dense(run.recur(frame, size.wide), size.wide))
        x = run.rectify(run.dense(x, size.places * size.summary))
        return run.dense(run.reshape(x, size.places), size.channels, BRANCH_SCALE)

    bands = features.shape[1]
    x = run.bias(run.dense(features.reshape(len(features), size.places, -1), size.channels))
    for _ in range(size.blocks):
        for branch in (nearby, over_time, whole_spectrum):
            x = run.residual(x, branch)
    x = run.residual(x, nearby)
    return run.reshape(run.bias(run.dense(x, bands // size.places, 0.1)), bands)


def sigmoid(logit: Floats) -> Floats:
    return 1 / (1 + np.exp(-np.maximum(logit, -30)))


@dataclass(frozen=True)
class FrameClassifier:
    architecture: Architecture
    weights: Weights

    @classmethod
    def untrained(cls, architecture: Architecture) -> "FrameClassifier":
        weights: Weights = {}
        logits(Pass(weights, rng=np.random.default_rng(0)), np.zeros((1, BANDS, FEATURES), np.float32), architecture)
        return cls(architecture, weights)

    @classmethod
    def from_model(cls, model: Model) -> "FrameClassifier":
        if model.settings["front_end"] != FRONT_END:
            raise ValueError(f"its front end is not {FRONT_END}")
        weights = {name: array.astype(np.float32) for name, array in named(model.arrays, PREFIX).items()}
        classifier = cls(Architecture(**model.settings["classifier"]), weights)
        if not np.isfinite(classifier.share_of_speech(np.ones((1, BINS), np.complex64))).all():  # checks the shapes too
            raise ValueError("its weights are not finite")
        return classifier

    def to_model(self) -> Model:
        """A guided model that has no HMMs."""
        settings = {"classifier": asdict(self.architecture), "front_end": FRONT_END}
        return Model(
            "guided", settings, {PREFIX + name: array.astype(np.float16) for name, array in self.weights.items()}
        )

    def share_of_speech(self, spectrum: Complexes, run: Pass | None = None) -> Floats:
        """(frames, bins) to a gain from 0 to 1, (frames, BANDS). Training passes its own `run`."""
        return sigmoid(logits(run or Pass(self.weights), band_features(spectrum), self.architecture)[..., 0])
