import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from speechenh.cli.tools import data as tools
from speechenh.data.datadir import file_stem, read_data_dir, write_data_dir
from speechenh.data.datadir_validation import fix, validate
from speechenh.errors import InputError
from speechenh.io.audio import read_audio, write_audio
from speechenh.io.text import read_table

ids = st.text("ab12_-.Zé/%", min_size=1, max_size=5)


@pytest.fixture
def data(tmp_path):
    """utt-1 to utt-10 in the order that a person writes them, which is not C order."""
    audio = tmp_path / "my audio.wav"
    write_audio(audio, np.linspace(-0.5, 0.5, 16000), 8000)
    folder = tmp_path / "data"
    folder.mkdir()
    for name, value in {"wav.scp": audio, "utt2spk": "utt", "text": "two words"}.items():
        (folder / name).write_text("".join(f"utt-{n} {value}\n" for n in range(1, 11)))
    return folder


def edit(file, old, new):
    file.write_bytes(file.read_bytes().replace(old.encode(), new.encode()))


def errors(folder):
    return [str(problem) for problem in validate(folder) if problem.is_error]


@pytest.mark.parametrize(
    ("old", "new"),
    [("\n", "\r\n"), ("\n", "\r"), ("utt-1 ", "\ufeffutt-1 "), ("2 ", "2\t"), ("\n", " \n\n"), ("utt-3", "  utt-3")],
)
def test_files_as_people_save_them_read_the_same_and_fix_makes_them_strict(data, old, new):
    expected = read_data_dir(data).tables
    for file in data.iterdir():
        edit(file, old, new)
    assert read_data_dir(data).tables == expected
    assert not errors(data)
    assert fix(data)[0] == []
    assert list(validate(data)) == []
    assert read_data_dir(data).tables == expected


def test_other_encodings_are_named(data):
    (data / "text").write_bytes("utt-1 a\nutt-2 café\n".encode("latin-1"))
    with pytest.raises(InputError, match="text:2: not UTF-8"):
        read_data_dir(data)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("text", "utt-4 ", "utt-3 ", "text:4: .*utt-3"),
        ("text", "utt-4 two words\n", "", "text: .*utt-4 is missing; add its line"),
        ("text", "utt-4 ", "stray a\nutt-4 ", "text:4: .*stray is not in wav.scp"),
        ("utt2spk", "utt-5 utt", "utt-5 Mary Ann", "utt2spk:5: .*needs one speaker"),
    ],
)
def test_reading_and_validation_name_the_file_and_line(data, name, old, new, message):
    edit(data / name, old, new)
    with pytest.raises(InputError, match=message):
        read_data_dir(data)
    with pytest.raises(InputError, match=message):
        raise InputError(errors(data)[0])


def test_validation_finds_missing_audio_and_warns_of_order(data):
    (data.parent / "my audio.wav").unlink()
    report = [str(problem) for problem in validate(data)]
    assert any("wav.scp:3: error: utt-3" in line and "my audio.wav does not exist" in line for line in report)
    assert any("wav.scp:10: warning: utt-10 sorts before utt-9" in line for line in report)


def test_fix_names_what_it_drops_and_keeps_the_old_files(data):
    edit(data / "text", "utt-4 two words\n", "")
    before = (data / "wav.scp").read_bytes()
    dropped, backup = fix(data)
    assert dropped == ["utt-4"]
    assert len(read_data_dir(data).ids) == 9
    assert fix(data)[1] != backup
    assert (backup / "wav.scp").read_bytes() == before


def test_fix_does_not_choose_between_two_values(data):
    edit(data / "text", "utt-4 two", "utt-3 other")
    with pytest.raises(InputError, match="text:4: utt-3 has two different values"):
        fix(data)


def test_ids_that_sort_unlike_their_speakers_work_with_a_warning(data):
    write_data_dir(data, {"wav.scp": {"1_2": "true |", "13_1": "true |"}, "utt2spk": {"1_2": "1", "13_1": "13"}})
    assert [part.speakers for part in read_data_dir(data).split(2)] == [{"13": ["13_1"]}, {"1": ["1_2"]}]
    assert [(problem.is_error, "speaker and a dash" in problem.message) for problem in validate(data)] == [
        (False, True)
    ]


def test_segments_and_pipes(data):
    audio = data.parent / "my audio.wav"
    recordings = {"a": f"cat '{audio}' |", "b": str(audio)}
    write_data_dir(data, {"wav.scp": recordings, "segments": {"u1": "a 0.5 1", "u2": "b 1.5 -1"}})
    first, second = read_data_dir(data).split(2)
    assert first.tables["wav.scp"] == {"a": recordings["a"]}
    np.testing.assert_array_equal(read_audio(first.audio("u1"))[0], read_audio(audio)[0][4000:8000])
    np.testing.assert_array_equal(read_audio(second.audio("u2"))[0], read_audio(audio)[0][12000:])
    edit(data / "segments", "0.5 1", "1 0.5")
    assert "segments:1: error: u1 has `a 1 0.5`" in errors(data)[0]
    assert fix(data)[0] == ["u1"]


def test_speakers_may_come_from_spk2utt_alone(data):
    fix(data)
    (data / "utt2spk").unlink()
    assert list(read_data_dir(data).speakers) == ["utt"]


def test_one_speaker_splits_for_twenty_jobs_and_combines_again(data, repository, tmp_path):
    subprocess.run([repository / "utils/split_data.sh", data, "20"], check=True)
    parts = sorted((data / "split20").iterdir())
    assert len(parts) == 10
    subprocess.run([repository / "utils/combine_data.sh", tmp_path / "all", *parts], check=True)
    assert read_data_dir(tmp_path / "all").tables == read_data_dir(data).tables


def test_combine_refuses_to_lose_anything(data, tmp_path):
    other = tmp_path / "other"
    tools.subset(data, other, count=2)
    with pytest.raises(InputError, match="given twice"):
        tools.combine(other, data, other)
    edit(other / "text", "two", "three")
    with pytest.raises(InputError, match="utt-1 has another value"):
        tools.combine(data, other, tmp_path / "all")
    (other / "text").unlink()
    with pytest.raises(InputError, match="has no `text`"):
        tools.combine(data, other, tmp_path / "all")


def test_subset_and_hold_out(data, tmp_path):
    edit(data / "utt2spk", "utt-2 utt", "utt-2 ann")
    out, rest = tmp_path / "out", tmp_path / "rest"
    tools.subset(data, out, speakers="ann")
    assert read_data_dir(out).ids == ["utt-2"]
    tools.subset(data, out, without_speakers="ann", count=3)
    assert read_data_dir(out).ids == ["utt-1", "utt-4", "utt-7"]
    with pytest.raises(InputError, match="no line has the value bob"):
        tools.subset(data, out, speakers="bob")
    tools.hold_out(data, rest, out, every=5, overwrite=True)
    assert read_data_dir(out).ids == ["utt-4", "utt-9"]
    assert len(read_data_dir(rest).ids) == 8


@given(st.sets(ids, min_size=1, max_size=20), st.integers(1, 25))
def test_tables_are_in_c_order_and_splits_partition_them(keys, jobs):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_data_dir(folder, {"wav.scp": dict.fromkeys(keys, "x.wav")})
        assert list(read_table(folder / "wav.scp")) == sorted(keys, key=str.encode)
        parts = [part.ids for part in read_data_dir(folder).split(jobs)]
    assert [key for part in parts for key in part] == sorted(keys)
    assert max(map(len, parts)) - min(map(len, parts)) <= 1 <= min(map(len, parts))


@given(st.sets(ids, max_size=30))
def test_file_stems_differ_and_stay_inside_their_folder(keys):
    stems = {file_stem(key) for key in keys}
    assert len(stems) == len(keys)
    assert not any("/" in stem or stem.startswith(".") for stem in stems)
