"""Trains the frame classifier on random mixtures. The result depends neither on threads nor on interruptions."""

import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from speechenh.arrays import Complexes
from speechenh.data.mixer import Mixer
from speechenh.io.model import Model, load_model, save_model
from speechenh.neural.engine import Pass, Weights
from speechenh.neural.network import FrameClassifier
from speechenh.neural.train.gain_loss import gain_loss
from speechenh.neural.train.optimiser import Optimiser

BATCH = 8
WARM_UP_STEPS = 30
MAX_GRADIENT_NORM = 1.0  # about the median: otherwise the nearly clean mixtures steer every step
CHECKPOINT_STEPS = 200
NOISE_STOCK, FRESH_NOISES = 256, 2  # a noise costs more to make than to use, so each serves several mixtures


@dataclass(frozen=True)
class Schedule:
    """The learning rate rises to `rate`, then falls in a straight line to 0."""

    steps: int
    rate: float

    def rate_at(self, step: int) -> float:
        return self.rate * min((step + 1) / WARM_UP_STEPS, 1 - step / self.steps)


def descend(
    classifier: FrameClassifier, mixer: Mixer, schedule: Schedule, threads: int, checkpoint: Path | None = None
) -> Iterator[tuple[int, float]]:
    """Improve the classifier in place, yielding the steps done and the last one's loss.

    Training resumes from `checkpoint` if that was written by the same run.
    """
    optimiser, first = Optimiser(classifier.weights), 0
    run_id = checkpoint and _identify(classifier, mixer, schedule)
    if checkpoint and checkpoint.exists() and (saved := load_model(checkpoint, "checkpoint")).settings["run"] == run_id:
        first = saved.settings["steps"]
        for name, array in optimiser.state().items():
            array[:] = saved.arrays[name]

    def noise(index: int) -> Complexes:
        return mixer.noise(np.random.default_rng([0, index]))

    def learn(index: int) -> tuple[float, Weights]:
        return loss_and_gradients(classifier, *mixer.mixture(np.random.default_rng([1, index]), noises))

    def update(name: str, step: int, gradients: Sequence[Weights]) -> None:
        optimiser.update(name, reduce(np.add, (one[name] for one in gradients)) / BATCH, schedule.rate_at(step), step)

    stock = min(NOISE_STOCK, schedule.steps * FRESH_NOISES)
    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        noises = list(pool.map(noise, first * FRESH_NOISES + np.arange(stock)))
        for step in range(first, schedule.steps):
            lessons = pool.map(learn, step * BATCH + np.arange(BATCH))
            fresh = pool.map(noise, stock + step * FRESH_NOISES + np.arange(FRESH_NOISES))
            losses, gradients = zip(*lessons, strict=True)
            noises = [*noises[FRESH_NOISES:], *fresh]
            list(pool.map(partial(update, step=step, gradients=gradients), classifier.weights))
            if checkpoint and (step + 1) % CHECKPOINT_STEPS == 0:
                save_model(checkpoint, Model("checkpoint", {"run": run_id, "steps": step + 1}, optimiser.state()))
            yield step + 1, float(np.mean(losses))


def loss_and_gradients(classifier: FrameClassifier, clean: Complexes, noisy: Complexes) -> tuple[float, Weights]:
    run = Pass(classifier.weights, learning=True)
    gain = classifier.share_of_speech(noisy, run)
    loss, slope = gain_loss(gain, clean, noisy)
    gradients = run.backward((slope * (1 - gain))[..., None])
    norm = sum(float(np.vdot(gradient, gradient)) for gradient in gradients.values()) ** 0.5
    if norm > MAX_GRADIENT_NORM:
        for gradient in gradients.values():
            gradient *= MAX_GRADIENT_NORM / norm
    return loss, gradients


def _identify(classifier: FrameClassifier, mixer: Mixer, schedule: Schedule) -> str:
    digest = hashlib.sha256(repr((schedule, mixer.voice_spread, [len(kind) for kind in mixer.noises])).encode())
    for arrays in (classifier.weights.values(), mixer.speech, *mixer.noises):
        for array in arrays:
            digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
