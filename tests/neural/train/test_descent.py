import shutil
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from speechenh.data.mixer import PLAIN_SPEECH, Mixer
from speechenh.data.recordings import Recording
from speechenh.guided.filter import Guided
from speechenh.io.audio import find_audio
from speechenh.io.model import load_model
from speechenh.neural.architecture import NetworkSettings
from speechenh.neural.definition import run_network
from speechenh.neural.network import Network
from speechenh.neural.train.batches import Batches
from speechenh.neural.train.descent import descend
from speechenh.neural.train.growing import grown
from speechenh.neural.train.objective import clipped_gradient, enhanced, summed_loss
from speechenh.neural.train.settings import Hardware, Schedule, TrainingSettings
from speechenh.neural.train.torch_layers import TorchLayers, to_torch

TINY = NetworkSettings(blocks=0, channels=16, local_channels=32)
FORMAT_1 = NetworkSettings(blocks=1, fullband=False, statistics="block", refined=False)


@pytest.fixture(scope="module")
def mixer(sentence):
    return Mixer([Recording.in_memory(sentence, "a", 48000)], [], [], PLAIN_SPEECH, 0, highest_rate=16000)


def train(mixer, schedule, checkpoint=None, progress=lambda message: None, validation=None):
    settings = TrainingSettings(network=TINY, schedule=schedule)
    return descend(Network.untrained(TINY), mixer, validation or mixer, settings, Hardware(), checkpoint, progress)


@pytest.mark.parametrize("size", [NetworkSettings(blocks=1), NetworkSettings(blocks=1, causal=True), FORMAT_1])
def test_pytorch_and_the_engine_give_the_same_spectrum(size, random_network, sentence):
    mixer = Mixer(
        [Recording.in_memory(sentence, "a", 48000)], [], [], PLAIN_SPEECH, 0, 48000 if size.fullband else 16000
    )
    network, batch, noisy = random_network(size), Batches(mixer, size, 2)[0], mixer.mixture(1, 192).noisy
    outputs = run_network(TorchLayers(to_torch(network.weights), 2), batch.features, size)
    real, imaginary = enhanced(outputs[1], batch.examples[1], size).detach().numpy()
    expected = Guided(network).network_filter(noisy)[0](noisy)
    assert np.linalg.norm(real + 1j * imaginary - expected) < 1e-5 * np.linalg.norm(expected)
    assert np.linalg.norm(expected - noisy / 2) > 0.05 * np.linalg.norm(noisy)


def test_each_examples_gradient_is_clipped_by_itself(random_network, mixer):
    weights, settings = to_torch(random_network(TINY).weights), TrainingSettings(network=TINY)

    def gradient(batch, max_norm):
        layers = TorchLayers(weights, len(batch.examples))
        return clipped_gradient(summed_loss(layers, batch, settings), layers, max_norm)

    alone = [gradient(Batches(mixer, TINY, 2, rank, 2)[0], np.inf) for rank in (0, 1)]
    small, large = sorted(alone, key=torch.norm)
    limit = float(small.norm() + large.norm()) / 2
    expected = small + large * limit / large.norm()
    torch.testing.assert_close(gradient(Batches(mixer, TINY, 2)[0], limit), expected, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("causal", [False, True])
def test_the_recurrences_gradient_matches_finite_differences(causal):
    gates, values = torch.randn(2, 2, 5, 3, 4, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    layers = TorchLayers({"one.bias": torch.ones(3, 4, dtype=torch.float64)}, examples=2)
    inputs = gates.requires_grad_(), values.requires_grad_()
    assert torch.autograd.gradcheck(lambda *given: layers.recur("one", *given, causal), inputs)


def test_growing_changes_no_output(random_network, mixer):
    small, noisy = random_network(NetworkSettings(blocks=1, channels=16)), mixer.mixture(0, 64).noisy
    large = grown(small, NetworkSettings(blocks=2, channels=24, local_channels=96), seed=3)
    np.testing.assert_allclose(large.run(noisy)[1], small.run(noisy)[1], atol=1e-4)


def test_training_lowers_the_validation_loss(mixer):
    _, curves = train(mixer, Schedule(20, rate=0.1, warm_up_steps=2, batch=2, validation_batches=3))
    assert curves[-1].validation < curves[0].validation - 0.3


def test_the_best_checkpoint_is_kept_even_if_it_is_the_start(mixer):
    def halved(number, frames):  # what an untrained network gives
        mixture = mixer.mixture(number, frames)
        return replace(mixture, clean=mixture.noisy / 2)

    schedule = Schedule(3, rate=0.1, warm_up_steps=0, batch=2, validation_batches=1)
    network, curves = train(mixer, schedule, validation=SimpleNamespace(mixture=halved))
    assert curves[-1].validation > curves[0].validation
    assert not network.weights["output.matrix"].any()


def test_an_interruption_does_not_change_the_result(mixer, tmp_path):
    schedule, said = Schedule(6, 0.02, 1, batch=2, validation_steps=2, validation_batches=1), []

    def interrupt(message):
        if "step 4" in message:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(mixer, schedule, (tmp_path / "state", "run"), interrupt)
    (resumed, curves), (straight, _) = (
        train(mixer, schedule, (tmp_path / "state", "run"), said.append),
        train(mixer, schedule),
    )
    assert "resuming after step 2" in said[0]
    assert [point.step for point in curves] == [0, 2, 4, 6]
    assert straight.weights["output.matrix"].any()
    for name, weight in straight.weights.items():
        np.testing.assert_array_equal(resumed.weights[name], weight)
    train(mixer, replace(schedule, steps=1), (tmp_path / "state", "another run"), said.append)
    assert "step 0 of 1" in said[-2]


def test_two_processes_train_as_one_does(repository, tmp_path):
    (tmp_path / "speech").mkdir()
    for path in find_audio(repository / "recipes/demo/corpus/speech")[:8]:
        shutil.copy(path, tmp_path / "speech")
    subprocess.run(["speechenh-tool", "data", "import", tmp_path / "speech", tmp_path / "data"], check=True)
    changes = "network.blocks=0 schedule.batch=4 schedule.validation_batches=1 schedule.warm_up_steps=0 mixer.sung=0"
    step = [repository / "steps/train_classifier.sh", "--from-scratch", "true", "--steps", "4", "--set", changes]
    for count in ("1", "2"):
        subprocess.run([*step, "--processes", count, "--nj", count, tmp_path / "data", tmp_path / count], check=True)
    one, two = (load_model(tmp_path / count / "classifier.npz").arrays for count in "12")
    assert abs(one["network/output.matrix"]).max() > 0.003
    for name, weight in one.items():
        np.testing.assert_allclose(two[name], weight, atol=2e-3, err_msg=name)
    curves = (np.loadtxt(tmp_path / count / "curves.tsv", skiprows=1) for count in "12")
    np.testing.assert_allclose(*curves, atol=1e-3)


def test_no_steps_need_no_pytorch_and_more_say_what_to_install(tmp_path):
    program = """
import sys
sys.modules["torch"] = None
from speechenh.io.model import SHIPPED_MODELS
from speechenh.neural.train.trainer import Plan
print(Plan.of(SHIPPED_MODELS / "guided.npz", None, ["schedule.steps=0"]).run(None, None, None, print)[0].kind)
Plan.of(None, None, [])
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout == "guided\n"
    assert "[train]" in result.stderr.splitlines()[-1]
