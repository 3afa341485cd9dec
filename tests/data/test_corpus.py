import numpy as np
import pytest

from speechenh.data.corpus import read_corpus
from speechenh.errors import InputError
from speechenh.io.audio import write_audio


def record(folder, *names):
    for name in names:
        write_audio(folder / name, np.linspace(-0.5, 0.5, 800), 8000)


def test_speakers_and_transcripts_in_each_form(tmp_path):
    record(tmp_path, "Ann Lee/take 1.wav", "Ann Lee/take 2.wav", "dev/19/7/19-7-0.flac", "bo/x.wav", "loose.wav")
    (tmp_path / "Ann Lee/transcripts.tsv").write_bytes(b"\xef\xbb\xbffile\ttext\r\ntake 1.wav\tGood day\r\n")
    (tmp_path / "dev/19/7/19-7.trans.txt").write_text("19-7-0 CHAPTER ONE\n19-7-1 NOT HERE\n")
    (tmp_path / "bo/x.txt").write_text("two\nlines\n")
    data = read_corpus(tmp_path)
    assert list(data.speakers) == ["19", "Ann_Lee", "bo", "loose"]
    assert data.tables["text"] == {
        "19-7-0": "CHAPTER ONE",
        "Ann_Lee-take_1": "Good day",
        "Ann_Lee-take_2": "",
        "bo-x": "two lines",
        "loose": "",
    }


def test_equal_names_stay_apart_or_are_refused(tmp_path):
    record(tmp_path, "a/1.wav", "b/day1/1.wav", "b/day2/1.wav")
    assert read_corpus(tmp_path).ids == ["a-1", "b-day1-1", "b-day2-1"]
    assert "text" not in read_corpus(tmp_path).tables
    (tmp_path / "text").write_text("1 hello\n")
    with pytest.raises(InputError, match=r"text:1: 1 fits .* give its path"):
        read_corpus(tmp_path)
    record(tmp_path, "a/1.flac")
    with pytest.raises(InputError, match="would share the id a-1"):
        read_corpus(tmp_path)


def test_every_unusable_file_is_named(tmp_path):
    record(tmp_path, "good.wav")
    (tmp_path / "empty.wav").touch()
    (tmp_path / "phone.m4a").write_bytes(b"not for libsndfile")
    with pytest.raises(InputError, match=r"(?s)empty\.wav.*phone\.m4a"):
        read_corpus(tmp_path)


def test_a_kaldi_recipes_relative_paths_become_absolute(tmp_path):
    record(tmp_path, "audio/a.wav")
    (tmp_path / "data/train").mkdir(parents=True)
    (tmp_path / "data/train/wav.scp").write_text("a audio/a.wav\n")
    assert read_corpus(tmp_path / "data/train").tables["wav.scp"] == {"a": str(tmp_path.resolve() / "audio/a.wav")}


def test_a_work_folder_inside_the_corpus_is_not_speech(tmp_path):
    record(tmp_path, "data/a.wav", "work/data/noisy/a.wav", "work/exp/enhanced/a.wav")
    (tmp_path / "work/.stages").mkdir()
    assert read_corpus(tmp_path).ids == ["data-a"]
