import numpy as np
import pytest
import scipy.ndimage
from hypothesis import given
from hypothesis import strategies as st

from speechenh.neural.engine import Pass
from speechenh.neural.network import Architecture, FrameClassifier, logits


def random_input(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


@given(st.integers(1, 9), st.integers(1, 5))
def test_convolve_matches_scipy(frames, places):
    x, weights = random_input(frames, places, 64), {}
    out = Pass(weights, rng=np.random.default_rng(0)).convolve(x)
    taps = weights["000-taps"].transpose(0, 2, 1).reshape(64, 3, 3)
    expected = [scipy.ndimage.correlate(x[..., channel], taps[channel], mode="constant") for channel in range(64)]
    np.testing.assert_allclose(out, np.maximum(np.stack(expected, axis=2), 0), atol=1e-5)


@given(st.integers(1, 20), st.integers(1, 3))
def test_recur_matches_a_plain_loop(frames, places):
    x, weights = random_input(frames, places, 8), {}
    out = Pass(weights, rng=np.random.default_rng(0)).recur(x, 32).reshape(frames, -1, 16)
    gates, values = np.split((x @ weights["000-matrix"]).reshape(frames, -1, 32), 2, axis=2)
    gates = gates + weights["001-gate"]
    gates = (1 + gates / np.sqrt(1 + gates**2)) / 2
    for group in range(2 * places):
        state = 0
        for frame in range(frames)[:: -1 if group % 2 else 1]:
            state = state + gates[frame, group] * (values[frame, group] - state)
            np.testing.assert_allclose(out[frame, group], state, atol=1e-5)


def test_every_gradient_matches_finite_differences():
    size, weights = Architecture(blocks=1, places=4, wide=32), {}
    features, slope = random_input(16, 8, 5), random_input(16, 8, 1)
    run = Pass(weights, learning=True, rng=np.random.default_rng(0))
    logits(run, features, size)
    gradients = run.backward(slope.copy())
    assert gradients.keys() == weights.keys()
    for name, gradient in gradients.items():
        step = gradient * (2e-3 / np.linalg.norm(gradient))
        up, down = (logits(Pass(weights | {name: weights[name] + sign * step}), features, size) for sign in (1, -1))
        assert np.vdot(up - down, slope) / 2 == pytest.approx(np.vdot(gradient, step), rel=0.1), name


def test_a_model_whose_weights_do_not_fit_is_refused():
    model = FrameClassifier.untrained(Architecture(blocks=1)).to_model()
    name = next(name for name in model.arrays if name.endswith("taps"))
    model.arrays[name] = model.arrays[name][:, :4]
    with pytest.raises(ValueError, match="shape"):
        FrameClassifier.from_model(model)
