import csv
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from scipy.fft import dct

import speechenh
from speechenh.cli.parts import parts as export_parts
from speechenh.dsp.mel import mel_filters
from speechenh.dsp.stft import Stft
from speechenh.errors import InputError
from speechenh.nmf import paper
from speechenh.nmf.decomposition import Parts

METHODS = ["nmf", "parts-paper", "parts"]


def snr(speech, estimate):
    return 10 * np.log10(np.sum(speech**2) / np.sum((estimate - speech) ** 2))


def test_weighted_gain_and_totals_follow_equation_6():
    rng = np.random.default_rng(0)
    bases, activations, weights, values = (rng.random(shape) for shape in [(9, 4), (4, 7), (4, 7), (7, 9)])
    gains = np.array([(np.outer(bases[:, k], activations[k]) / (bases @ activations)).T for k in range(4)])
    parts = Parts(bases, activations)
    np.testing.assert_allclose(list(parts.gains()), gains)
    np.testing.assert_allclose(parts.gain(weights), np.einsum("kt,ktf->tf", weights, gains))
    np.testing.assert_allclose(parts.totals(values), np.einsum("tf,ktf->kt", values, gains))


def test_two_sources_that_take_turns_become_two_parts():
    time = np.arange(16000) / 8000
    sources = [np.sin(2 * np.pi * 440 * time) * (time < 1.2), np.sin(2 * np.pi * 1700 * time) * (time > 0.8)]
    stft = Stft.at(8000, paper.WINDOW)
    spectrum = stft.forward(sum(sources))
    found = [stft.inverse(gain * spectrum, len(time)) for gain in paper.decompose(spectrum, 2).gains()]
    assert all(max(snr(source, part) for part in found) > 20 for source in sources)


def test_mean_mfccs_match_a_frame_by_frame_computation(mixture):
    samples = 10 * mixture(16000)[1]
    rows = []
    for start in range(0, len(samples) - 479, 320):
        power = np.abs(np.fft.rfft(samples[start : start + 480] * np.hamming(480), 512)) ** 2 + paper.FLOOR
        rows.append([np.log(power.mean()), *dct(np.log(mel_filters(26, 257, 16000) @ power), norm="ortho")[1:13]])
    np.testing.assert_allclose(paper.mean_mfccs(samples, 16000), np.mean(rows, axis=0), atol=1e-3)


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 44100])
def test_shipped_parts_model_removes_chirps_at_any_rate(mixture, rate):
    speech, noisy = mixture(rate)
    assert snr(speech, speechenh.enhance(noisy, rate, "parts")) > 4


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rate", [8000, 16000])
def test_shipped_models_survive_odd_signals(method, rate):
    rng = np.random.default_rng(0)
    click = np.zeros(rate // 2)
    click[100] = 1
    for samples in rng.normal(size=2), rng.normal(size=300), click, np.sin(np.arange(rate // 2)):
        enhanced = speechenh.enhance(samples, rate, method)
        assert np.sum(enhanced**2) <= 1.1 * np.sum(samples**2)


def test_enhancing_does_not_import_scikit_learn():
    code = f"import sys, speechenh\nfor m in {METHODS}: speechenh.enhance([0.1, 0.5, -1.0], 8000, m)\n"
    subprocess.run([sys.executable, "-c", code + "assert 'sklearn' not in sys.modules"], check=True)


@pytest.mark.parametrize(("method", "rate"), [("parts", 8000), ("parts", 44100), ("parts-paper", 16000)])
def test_exported_parts_sum_to_the_recording(tmp_path, mixture, method, rate):
    speech, noisy = mixture(rate)
    soundfile.write(tmp_path / "in.wav", noisy, rate, "FLOAT")
    export_parts(tmp_path / "in.wav", tmp_path / "my parts", method=method)
    with (tmp_path / "my parts/weights.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    parts = np.array([soundfile.read(tmp_path / "my parts" / row["file"])[0] for row in rows])
    weights = [float(row["weight"]) for row in rows]
    np.testing.assert_allclose(parts.sum(axis=0), noisy, atol=1e-4)
    assert weights == sorted(weights, reverse=True) and 0 <= weights[-1] < weights[0] <= 1
    if method == "parts":
        assert snr(speech, weights @ parts) > 3


def test_export_refuses_what_it_would_destroy_or_cannot_split(tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.1, 8000)
    for name, samples in {"part01": noise, "long": np.tile(noise, 31), "silent": 0 * noise}.items():
        (tmp_path / name).mkdir()
        soundfile.write(tmp_path / name / f"{name}.wav", samples, 8000)
    for source, folder, message in [
        ("part01", "part01", "is an input"),
        ("long", "out", "the limit is 30"),
        ("silent", "out", "is silent"),
    ]:
        with pytest.raises(InputError, match=message):
            export_parts(tmp_path / source / f"{source}.wav", tmp_path / folder)
    assert len(list(tmp_path.rglob("*.wav"))) == 3
