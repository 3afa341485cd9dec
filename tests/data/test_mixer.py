from dataclasses import replace

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from speechenh.data.mixer import PLAIN_SPEECH, Mixer, MixerSettings
from speechenh.data.mixing import energy, rng_for
from speechenh.data.recordings import Recording
from speechenh.data.synthetic_noise import FAMILIES
from speechenh.data.synthetic_voices import Voice
from speechenh.dsp.vocoder import world
from speechenh.io.audio_source import AudioSource


@pytest.fixture(scope="module")
def speech(sentence):
    return [Recording.in_memory(sentence, name, rate) for name, rate in zip("abc", (16000, 22050, 48000), strict=True)]


def decibels(a, b):
    return 20 * np.log10(np.linalg.norm(a) / np.linalg.norm(b))


def test_a_mixture_depends_on_its_number_and_seed_alone(speech):
    first, second, other = (Mixer(speech, speech[:1], speech[:1], MixerSettings(), seed) for seed in (0, 0, 1))
    for number in (9000, 3, 4):
        assert np.isfinite(first.mixture(number, 96).noisy).all()
    np.testing.assert_array_equal(first.mixture(5, 96).noisy, second.mixture(5, 96).noisy)
    assert not np.array_equal(first.mixture(5, 96).noisy, other.mixture(5, 96).noisy)


def test_mixtures_have_their_snr_and_their_speakers_bandwidth(speech):
    mixer = Mixer(speech, [], [], replace(PLAIN_SPEECH, snr_db=(6, 6), babble=0), 0)
    mixtures = [mixer.mixture(number, 96) for number in range(15)]
    assert np.median([decibels(each.clean, each.noisy - each.clean) for each in mixtures]) == pytest.approx(6, abs=0.1)
    assert {(*each.speakers, each.noisy.shape[1]) for each in mixtures} == {("a", 257), ("b", 385), ("c", 769)}


def test_the_weight_evens_out_a_louder_turn(speech):
    mixer = Mixer(speech[:1], [], [], replace(PLAIN_SPEECH, turns=1, babble=0), 0)
    steps = []
    for mixture in (mixer.mixture(number, 192) for number in range(15)):
        turn = mixture.weight[:, 0] < 1
        for clean in (mixture.clean, mixture.clean * mixture.weight):
            steps.append(decibels(clean[turn] / turn.sum() ** 0.5, clean[~turn] / (~turn).sum() ** 0.5))
    assert max(steps[::2]) > 20
    assert np.median(np.abs(steps[1::2])) < 3


@given(st.sampled_from(list(FAMILIES)), st.sampled_from([16000, 48000]), st.integers(0, 1000))
def test_synthetic_noise_is_finite_and_audible(family, rate, seed):
    noise = family(rng_for(seed), 20000, rate)
    assert noise.shape == (20000,)
    assert 0 < energy(noise) < np.inf


def test_songs_hold_notes_and_whispers_have_no_pitch(sentence):
    voice = Voice.of(sentence, 16000)
    song, whisper = (
        world().dio(make(rng_for(0), 3).astype(float), 16000, f0_ceil=1100)[0] for make in (voice.sing, voice.whisper)
    )
    assert np.mean(song > 0) > 0.6 > 0.25 > np.mean(whisper > 0)
    assert Voice.of(rng_for(0).standard_normal(8000), 16000) is None


@given(start=st.integers(0, 30000), length=st.integers(1, 30000))
def test_a_span_of_a_segment_is_read_exactly(tmp_path_factory, start, length):
    path, samples = tmp_path_factory.getbasetemp() / "spans.wav", rng_for(0).normal(0.2, 0.1, 66150)
    soundfile.write(path, samples, 44100, "FLOAT")
    segment = samples[4410:48510]
    recording = Recording.on_disk(AudioSource(path, 0.1, 1.1), "a", "it")
    expected = ((segment - segment.mean()) / segment.std())[start : start + length]
    np.testing.assert_allclose(recording.span(start, length).read(), expected, atol=1e-4)
