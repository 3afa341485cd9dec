"""`speechenh enhance --text`, `--text-file` and `--transcripts`."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

import speechenh
from speechenh.io.text import read_table


@pytest.fixture
def words(repository, sentence, in_noise, tmp_path):
    """What in.wav says."""
    soundfile.write(tmp_path / "in.wav", in_noise(0.5 * sentence), 16000)
    return read_table(repository / "recipes/demo/corpus/speech/text")["john-001"]


def test_every_way_to_give_the_words_has_one_result(enhance, words, capsys):
    samples = soundfile.read("in.wav")[0]
    guided, plain = speechenh.enhance(samples, 16000, text=words), speechenh.enhance(samples, 16000)
    assert abs(guided - plain).max() > 2e-3
    Path("in.txt").write_bytes(b"\xef\xbb\xbf" + words.upper().replace(" ", "\r\n\r\n", 2).encode())
    for folder in map(Path, ("folder", "data")):
        folder.mkdir()
    for name in ("a", "b"):
        shutil.copy("in.wav", f"folder/{name}.wav")
    shutil.copy("in.txt", "folder/a.txt")
    for table, text in {"wav.scp": "a in.wav\nb in.wav\n", "utt2spk": "a a\nb b\n", "text": f"a {words}\nb\n"}.items():
        Path("data", table).write_text(text)

    assert enhance("in.wav", "1.wav", "--text", words) is None
    assert enhance("in.wav", "2.wav", "--text-file", "in.txt") is None
    assert enhance("in.wav", "3.wav", "--transcripts") is None
    assert enhance("folder", "4", "--transcripts", "--jobs", 1) is None
    assert enhance("data", "5", "--transcripts", "--jobs", 1) is None
    for name in ("1.wav", "2.wav", "3.wav", "4/a.wav", "5/wav/a.wav", "4/b.wav", "5/wav/b.wav"):
        np.testing.assert_allclose(soundfile.read(name)[0], plain if "b" in name else guided, atol=1e-4)
    assert capsys.readouterr().err.count("No transcript for 1 of 2") == 2


def test_words_that_cannot_be_pronounced_are_named(enhance, words, capsys):
    assert enhance("in.wav", "out.wav", "--text", f"{words} Zzyxqua") is None
    assert "1 word(s) that the model cannot pronounce: zzyxqua" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["in.wav", "--text", "blank.txt"], "give --text-file"),
        (["in.wav", "--text", " "], "holds no words"),
        (["in.wav", "--text-file", "blank.txt"], "blank.txt: holds no words"),
        (["in.wav", "--text-file", "none.txt"], "none.txt: No such file"),
        (["in.wav", "--transcripts"], "has no transcripts"),
        (["in.wav", "--text", "a", "--transcripts"], "only one of"),
        (["in.wav", "--text", "a", "--live"], "cannot be used with --live"),
        (["in.wav", "--text", "a", "--method", "parts"], "cannot follow a text"),
        (["in.wav", "--text", "a", "--grammar", "blank.txt"], "not both"),
        ([".", "--text", "a"], "is for one file"),
    ],
)
def test_words_that_cannot_be_used_are_refused(enhance, words, arguments, cause):
    Path("blank.txt").write_text("\n")
    assert cause in enhance(arguments[0], "out" if arguments[0] == "." else "out.wav", *arguments[1:])
    assert not list(Path().glob("out*"))
