"""Enhancing with the words: which frames follow them, and every way to give them."""

from dataclasses import replace

import numpy as np
import pytest

from speechenh import InputError, enhance
from speechenh.dsp.bands import band_power
from speechenh.guided.guide import Guide
from speechenh.guided.prior import STFT
from speechenh.hmm.script import GRAPH_WORDS, Script
from speechenh.io.audio import read_mono
from speechenh.io.text import read_table


@pytest.fixture(scope="module")
def texts(repository):
    return list(read_table(repository / "recipes/demo/corpus/speech/text").values())


@pytest.fixture(scope="module")
def turns(repository):
    """The recordings of texts 60 to 62."""
    return [read_mono(repository / f"recipes/demo/corpus/speech/john/john-0{n}.opus", 16000)[0] for n in (61, 62, 63)]


@pytest.fixture(scope="module")
def noisy(turns, in_noise):
    return in_noise(np.concatenate(turns), 0.3 * turns[0].std())


@pytest.fixture(scope="module")
def followed(turns, noisy):
    """The share of each turn's energy that is heard as a text's words."""

    def shares(text):
        guide = Guide.shipped()
        energy = band_power(STFT.forward(np.concatenate(turns))).sum(axis=1)
        script = Script.of(guide.prior.hmm, text), np.sqrt(energy)
        scripted = guide.prior.expect(STFT.forward(noisy), guide.graph, script).scripted
        edges = np.cumsum([0, *map(len, turns[:-1])]) // STFT.hop
        return np.add.reduceat(scripted[:, 0] * energy, edges) / np.add.reduceat(energy, edges)

    return shares


def test_the_right_words_are_followed(followed, texts):
    assert followed(" ".join(texts[60:63])).min() > 0.7


def test_a_reader_may_skip_and_go_back(followed, texts):
    assert followed(" ".join([texts[62], texts[60], texts[10], texts[61]])).min() > 0.7


def test_they_are_found_in_a_long_script(followed, texts):
    script = " ".join(texts[:170])
    assert len(script.split()) > 3 * GRAPH_WORDS
    assert followed(script).min() > 0.7


def test_speech_that_the_text_lacks_is_left_free(followed, texts):
    first, missing, last = followed(f"{texts[60]} Zzyxqua 1984 {texts[62]}")
    assert min(first, last) > 0.7
    assert missing < 0.3


def test_a_wrong_text_changes_nothing(turns, noisy, texts):
    guide = replace(Guide.shipped(), weight=0.4)
    spectrum = STFT.forward(noisy)
    inputs = (
        spectrum,
        band_power(spectrum),
        np.sqrt(np.minimum(band_power(STFT.forward(np.concatenate(turns))) / band_power(spectrum), 1)),
    )
    wrong, right = (replace(guide, script=Script.of(guide.prior.hmm, " ".join(texts[n : n + 3]))) for n in (10, 60))
    np.testing.assert_allclose(wrong.refine(*inputs), guide.refine(*inputs), atol=1e-6)
    assert abs(right.refine(*inputs) - guide.refine(*inputs)).max() > 0.1


def test_the_shipped_model_passes_over_a_wrong_text(noisy, texts):
    for text in (texts[10], "Zzyxqua", ""):
        np.testing.assert_allclose(enhance(noisy, 16000, text=text), enhance(noisy, 16000), atol=1e-3)


def test_a_script_is_read_as_people_write_it():
    script = Script.of(Guide.shipped().prior.hmm, "“Well—the half-lit ROOM,” *she* said;\n\n'isn’t Zzyxqua.'")  # noqa: RUF001
    assert script.words == ["well", "the", "half", "lit", "room", "she", "said", "isn't", "zzyxqua"]
    assert script.unknown_words == ("zzyxqua",)


@pytest.mark.parametrize("length", [2, 300, 2000])
def test_a_text_too_long_for_the_audio_is_harmless(noisy, texts, length):
    for text in (texts[60], " ".join(texts)):
        assert np.isfinite(enhance(noisy[5000:][:length], 16000, text=text)).all()


def test_a_text_past_the_limit_is_refused(noisy):
    with pytest.raises(InputError, match="over the limit of 100000"):
        enhance(noisy, 16000, text="a " * 100_001)


def test_only_guided_follows_a_text(noisy):
    with pytest.raises(InputError, match="logmmse cannot follow a text"):
        enhance(noisy, 16000, "logmmse", text="hello")
