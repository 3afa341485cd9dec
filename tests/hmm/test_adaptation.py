"""Noise adaptation, against Monte Carlo."""

from dataclasses import replace

import numpy as np
import pytest

from speechenh.dsp.cepstra import BANDS, decoding_features, phase_factors
from speechenh.dsp.mel import dct_matrix
from speechenh.hmm.adaptation import Environment, adapt, reestimate
from speechenh.hmm.gaussians import Mixtures, Moments
from speechenh.hmm.mismatch import log_add, phase_averaged, phase_table
from speechenh.hmm.pitch_windows import seen_when_voiced
from speechenh.hmm.recognition import initial_environment

DCT = dct_matrix(BANDS)


def corrupted(rng, means, variances, environment):
    """Draws of noisy cepstra, with deltas by finite differences of the exact mismatch function."""
    speech = rng.normal(means, np.sqrt(variances)).reshape(-1, 2, BANDS) @ DCT
    noise = rng.normal(0, np.sqrt(environment.noise_variance), means.shape).reshape(-1, 2, BANDS) @ DCT
    now, later = (
        np.logaddexp(
            speech[:, 0] + environment.channel + time * speech[:, 1],
            noise[:, 0] + environment.noise + time * noise[:, 1],
        )
        for time in (0, 1e-4)
    )
    return np.hstack([now @ DCT.T, (later - now) / 1e-4 @ DCT.T])


def random_scene(rng, gaussians):
    means = np.hstack([rng.normal(0, 3, (gaussians, BANDS)) @ DCT.T, rng.normal(0, 0.3, (gaussians, BANDS))])
    channel = np.linspace(1, 0, BANDS)
    environment = Environment(rng.normal(size=BANDS), rng.uniform(0.02, 0.1, 2 * BANDS), channel, channel)
    return Mixtures.single(means, rng.uniform(0.02, 0.1, means.shape)), environment


def test_vts_matches_monte_carlo():
    rng = np.random.default_rng(0)
    clean, environment = random_scene(rng, 3)
    noisy = adapt(clean, environment)
    for index in range(3):
        draws = corrupted(rng, np.tile(clean.means[index], (20000, 1)), clean.variances[index], environment)
        np.testing.assert_allclose(noisy.means[index], draws.mean(axis=0), atol=0.06)
        np.testing.assert_allclose(noisy.variances[index], draws.var(axis=0), rtol=0.12)


def test_em_recovers_the_noise_and_the_channel():
    rng = np.random.default_rng(1)
    clean, truth = random_scene(rng, 60)
    gaussians = np.repeat(np.arange(60), 200)
    moments = Moments.zeros(*clean.means.shape)
    draws = corrupted(rng, clean.means[gaussians], clean.variances[gaussians], truth)
    moments.add(draws, np.arange(len(draws)), gaussians, np.ones(len(draws)))
    flat = np.zeros(BANDS)
    guess = replace(truth, noise=flat, noise_variance=3 * truth.noise_variance, channel=flat, channel_prior=flat)
    found = reestimate(clean, moments, guess, iterations=12)
    np.testing.assert_allclose(found.noise, truth.noise, atol=0.05)
    np.testing.assert_allclose(found.channel, truth.channel, atol=0.05)
    np.testing.assert_allclose(found.noise_variance, truth.noise_variance, rtol=0.3)


def test_phase_averaging_runs_from_max_to_log_add():
    gaps = np.linspace(-15, 15, 62)[:, None]
    one_bin = phase_table(np.cos(np.linspace(0, np.pi, 4001))[:, None])
    np.testing.assert_allclose(phase_averaged(0 * gaps, gaps, one_bin)[0], np.maximum(gaps, 0), atol=0.01)
    many_bins = phase_table(np.zeros((1, 1)))
    np.testing.assert_allclose(phase_averaged(0 * gaps, gaps, many_bins), log_add(0 * gaps, gaps), atol=1e-6)


@pytest.mark.parametrize("window", ["fixed", "gaussian", "pitch"])
def test_the_phase_table_removes_the_bias_of_log_add_on_real_mixtures(window):
    speech, noise = np.random.default_rng(2).standard_normal((2, 160000))
    f0 = np.resize([0.0, 160.0], 2001) if window != "fixed" else None
    x, n, y = (decoding_features(signal, f0, window)[:, :BANDS] @ DCT for signal in (speech, noise, speech + noise))
    table = phase_table(phase_factors(window))
    noisy, slope = phase_averaged(x, n, table)
    assert abs((noisy - y).mean()) < 0.2 * abs((log_add(x, n)[0] - y).mean())
    numerical = (phase_averaged(x + 0.05, n, table)[0] - phase_averaged(x - 0.05, n, table)[0]) / 0.1
    assert np.abs(slope - numerical).mean() < 0.01


def test_the_noise_is_found_when_speech_starts_the_file():
    rng = np.random.default_rng(3)
    noise = 0.1 * rng.standard_normal(48000)
    bursts = np.resize(np.repeat([1, 0], 6000), 48000) * rng.standard_normal(48000)
    found, alone = initial_environment(decoding_features(noise + bursts)), decoding_features(noise)
    np.testing.assert_allclose(found.noise, alone[:, :BANDS].mean(axis=0) @ DCT, atol=0.35)
    assert np.median(found.noise_variance / alone.var(axis=0)) == pytest.approx(1, abs=0.2)


def test_noise_measured_unvoiced_predicts_what_voiced_frames_see():
    noise = 0.3 * np.random.default_rng(1).standard_normal(3000 * 80)
    short, long = (decoding_features(noise, np.full(3001, hertz), "gaussian") for hertz in (0.0, 110.0))
    measured = Environment(short[:, :BANDS].mean(axis=0) @ DCT, short.var(axis=0), np.zeros(BANDS), np.zeros(BANDS))
    predicted = seen_when_voiced(measured, "gaussian", 110)
    np.testing.assert_allclose(predicted.noise, long[:, :BANDS].mean(axis=0) @ DCT, atol=0.12)
    assert predicted.noise_variance.sum() == pytest.approx(long.var(axis=0).sum(), rel=0.15)
    assert measured.noise_variance.sum() > 1.8 * long.var(axis=0).sum()
