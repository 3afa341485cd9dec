import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import kl_div

from speechenh._kernels.nmf import WIDEST_LANES, Updates
from speechenh.errors import InputError
from speechenh.nmf import factorisation, factorize, fit_activations


def spectrogram(bins, frames, rank=12, seed=0):
    """Sparse parts over a wide dynamic range, with the exponential noise of a periodogram."""
    rng = np.random.default_rng(seed)
    model = rng.gamma(0.3, size=(bins, rank)) @ rng.gamma(0.3, size=(rank, frames))
    return (model * rng.exponential(size=model.shape) + 1e-6).astype(np.float32)


def divergence(power, bases, activations):
    return kl_div(power.astype(float), bases.astype(float) @ activations).sum()


@pytest.mark.parametrize("lanes", [lanes for lanes in (4, 8, 16) if lanes <= WIDEST_LANES])
@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(1, 140), st.sampled_from([1, 3, 32, 37, 161, 1025, 2100]), st.integers(1, 70))
def test_kernel_follows_the_papers_equations_at_every_vector_width(lanes, bins, frames, rank):
    rng = np.random.default_rng(0)
    v, w, h = spectrogram(bins, frames), 0.1 + rng.random((bins, rank)), 0.1 + rng.random((rank, frames))
    updates = Updates(bins, frames, rank, lanes)
    updates.power[:], updates.bases[:], updates.activations[:] = v, w, h
    updates.restart()
    for _ in range(3):
        h = h * (w.T @ (v / (w @ h))) / (w.T @ np.ones_like(v))
        w = w * ((v / (w @ h)) @ h.T) / (np.ones_like(v) @ h.T)
        w, h = w / w.sum(axis=0), h * w.sum(axis=0)[:, None]
        for chunk in range(updates.chunks):
            updates.update_activations(chunk, 0.0, True)
        updates.update_bases(0.0)
    norms = updates.bases.sum(axis=0)
    np.testing.assert_allclose(updates.bases / norms, w, rtol=1e-3, atol=1e-9)
    np.testing.assert_allclose(updates.activations * norms[:, None], h, rtol=1e-3, atol=1e-9)
    measured = sum(map(updates.divergence, range(updates.chunks)))
    assert measured == pytest.approx(divergence(v, w, h), rel=1e-3, abs=1e-5 * v.sum(dtype=float))


@pytest.mark.parametrize("rank", [10, 40])
def test_defaults_reach_the_divergence_of_300_plain_iterations(rank):
    power = spectrogram(129, 300)
    fast = np.mean([divergence(power, *factorize(power, rank, seed)) for seed in range(3)])
    plain = np.mean([divergence(power, *factorize(power, rank, seed, iterations=300, plain=True)) for seed in range(3)])
    assert fast < 1.01 * plain


def test_guard_undoes_momentum_that_overshoots(monkeypatch):
    class Reckless(Updates):
        def update_activations(self, chunk, momentum, gather):
            super().update_activations(chunk, momentum, gather)
            if momentum:
                self.activations[::2] *= 3

    power = spectrogram(40, 60)
    bases = factorize(power, 6)[0]
    plain = fit_activations(power, bases, iterations=20, plain=True)
    monkeypatch.setattr(factorisation, "Updates", Reckless)
    assert divergence(power, bases, fit_activations(power, bases)) < 1.005 * divergence(power, bases, plain)


def test_threads_do_not_change_the_result():
    power = spectrogram(129, 3000)
    for alone, threaded in zip(*(factorize(power, 20, iterations=20, threads=n) for n in (1, 3)), strict=True):
        np.testing.assert_array_equal(alone, threaded)


def test_fixed_bases_recover_known_activations():
    rng = np.random.default_rng(0)
    bases, activations = 7 * rng.gamma(0.3, size=(60, 5)), 0.1 + rng.random((5, 50))
    np.testing.assert_allclose(fit_activations(bases @ activations, bases), activations, rtol=0.02)


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("level", [0, 1e-42, 1e-20, 1e30])
def test_silence_and_extreme_levels_give_finite_factors(level, plain):
    power = spectrogram(33, 50) * np.float32(level)
    power[:, 10:30] = power[5] = 0
    bases, activations = factorize(power, 60, plain=plain)
    assert np.isfinite(activations).all() and activations.min() >= 0
    np.testing.assert_allclose(bases.sum(axis=0), 1, rtol=1e-5)
    assert activations.sum(dtype=float) == pytest.approx(power.sum(dtype=float), rel=0.02, abs=0)


@pytest.mark.parametrize("power", [[[1, -1]], [[np.nan]], [[np.inf]], [1, 2], [[]], [[1j]]])
def test_what_is_not_a_power_matrix_is_refused(power):
    with pytest.raises(InputError, match="power must be"):
        factorize(np.array(power), 2)
