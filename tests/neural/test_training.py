from itertools import islice

import numpy as np
import pytest

from speechenh.data.mixer import Mixer
from speechenh.data.mixing import rms
from speechenh.neural.network import Architecture, FrameClassifier
from speechenh.neural.train import descent
from speechenh.neural.train.descent import Schedule, descend, loss_and_gradients
from speechenh.neural.train.gain_loss import gain_loss
from speechenh.neural.train.optimiser import orthogonalised


@pytest.fixture(scope="module")
def mixer(sentence):
    return Mixer([sentence / rms(sentence)], [], voice_spread=1.2)


def small_classifier():
    return FrameClassifier.untrained(Architecture(blocks=0))


def test_the_gradient_of_the_loss_matches_finite_differences():
    rng = np.random.default_rng(0)
    clean, noise = rng.standard_normal((2, 9, 514)).view(complex) * rng.lognormal(size=(2, 9, 257))
    gain, step = rng.random((9, 128)), rng.normal(0, 1e-6, (9, 128))
    loss, slope = gain_loss(gain, clean, clean + noise)
    assert gain_loss(gain * np.exp(step), clean, clean + noise)[0] - loss == pytest.approx(np.vdot(slope, step), 1e-3)


def test_orthogonalising_approaches_the_polar_factor():
    matrix = np.random.default_rng(0).standard_normal((40, 16))
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    np.testing.assert_allclose(left.T @ orthogonalised(matrix) @ right.T, np.eye(16), atol=0.35)


def test_training_lowers_the_loss_of_unseen_mixtures(mixer):
    rng = np.random.default_rng(99)
    noises = [mixer.noise(rng) for _ in range(8)]
    mixtures, classifier = [mixer.mixture(rng, noises) for _ in range(12)], small_classifier()
    before = np.mean([loss_and_gradients(classifier, *mixture)[0] for mixture in mixtures])
    list(descend(classifier, mixer, Schedule(40, 0.15), threads=1))
    assert np.mean([loss_and_gradients(classifier, *mixture)[0] for mixture in mixtures]) < before - 0.2


def test_neither_threads_nor_an_interruption_change_the_result(mixer, tmp_path, monkeypatch):
    monkeypatch.setattr(descent, "CHECKPOINT_STEPS", 2)
    schedule, checkpoint = Schedule(4, 0.02), tmp_path / "checkpoint.npz"
    straight, resumed = small_classifier(), small_classifier()
    list(descend(straight, mixer, schedule, threads=1))
    list(islice(descend(small_classifier(), mixer, schedule, 2, checkpoint), 3))
    assert [step for step, _ in descend(resumed, mixer, schedule, 2, checkpoint)] == [3, 4]
    for name, weight in straight.weights.items():
        np.testing.assert_array_equal(resumed.weights[name], weight)
    assert next(descend(small_classifier(), mixer, Schedule(5, 0.02), 1, checkpoint))[0] == 1
