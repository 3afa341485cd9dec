import re
import runpy
import tomllib
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

from speechenh.errors import InputError

script = runpy.run_path(str(Path(__file__).parents[2] / "recipes/librispeech/local/gather_sources.py"))
SHIPPED = tomllib.loads(script["TABLE"].read_text(encoding="utf-8"))


def hiss(seconds, rate=48000):
    return 0.1 * np.random.default_rng(0).standard_normal(int(seconds * rate))


def clip(range_db=60, rate=48000):
    """A second of sound between two pauses of a second, which are `range_db` quieter."""
    return hiss(3, rate) * np.repeat([10 ** (-range_db / 20), 1, 10 ** (-range_db / 20)], rate)


def save(path, samples, rate=48000):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, "PCM_24", format="WAV")


def gather(tmp_path, fields):
    table = tmp_path / "sources.toml"
    table.write_text(f'[source]\ntitle = "Sounds"\nurl = "u"\nversion = "1"\nlicence = "CC BY"\n{fields}')
    script["gather_sources"](tmp_path, tmp_path / "out", table=table)
    files = (tmp_path / "out").rglob("*.flac")
    return {str(path.relative_to(tmp_path / "out").with_suffix("")): soundfile.info(path) for path in files}


def test_only_clean_speech_is_kept_trimmed_and_at_the_rate_of_its_content(tmp_path, capsys):
    save(tmp_path / "source/clean.wav", clip(44, 44100), 44100)
    save(tmp_path / "source/upsampled.wav", soxr.resample(clip(rate=22050), 22050, 48000))
    save(tmp_path / "source/noisy.wav", clip(40))
    save(tmp_path / "source/padded.wav", np.pad(clip(30), 24000))
    save(tmp_path / "source/clipped.wav", np.clip(clip(), -0.2, 0.2))
    save(tmp_path / "source/silent.wav", np.zeros(48000))
    (tmp_path / "source/broken.wav").write_text("not audio")
    found = gather(tmp_path, 'files."speech/a" = ["*.wav"]')
    rates = {name: info.samplerate for name, info in found.items()}
    assert rates == {"speech/a/a/clean": 48000, "speech/a/a/upsampled": 24000}
    assert all(1.4 < info.duration < 1.6 for info in found.values())
    assert "broken.wav: left out" in capsys.readouterr().err


def test_a_corpus_is_capped(tmp_path):
    for number in range(4):
        save(tmp_path / f"source/{number}.wav", clip())
    assert len(gather(tmp_path, 'max_minutes = 0.04\nfiles."speech/a" = ["*"]')) == 2


def test_speakers_of_reserved_languages_are_reserved_in_every_language(tmp_path):
    speakers = {"de": ["tested"], "it": ["tuned", "tested"], "en": ["tested", "tuned", "free"]}
    for language, names in speakers.items():
        for name in [*names, "unlisted"]:
            save(tmp_path / f"source/{language}/clips/{language}_{name}.wav", clip())
        rows = "".join(f'{name}\t{language}_{name}.wav\t"An open quote\n' for name in names)
        (tmp_path / f"source/{language}/validated.tsv").write_text("client_id\tpath\tsentence\n" + rows)
    fields = 'test_languages = ["de"]\ndev_languages = ["it"]\nfiles."speech/cv" = ["*.wav"]'
    assert gather(tmp_path, fields).keys() == {"speech/cv/free/en_free", "dev/speech/it/it_tuned"}

    (tmp_path / "out").rename(tmp_path / "first")
    (tmp_path / "source/de/validated.tsv").unlink()
    with pytest.raises(InputError, match=r"de: no validated\.tsv"):
        gather(tmp_path, fields)
    assert not (tmp_path / "out").exists()


def test_noise_is_excluded_set_aside_closed_up_and_joined(tmp_path):
    for name in ("voice", "aside"):
        save(tmp_path / f"source/{name}.wav", hiss(4))
    save(tmp_path / "source/gappy.wav", np.concatenate([hiss(2), np.zeros(5 * 48000), hiss(2)]))
    save(tmp_path / "source/click.wav", hiss(0.2))
    save(tmp_path / "source/silent.wav", np.zeros(4 * 48000))
    found = gather(tmp_path, 'exclude = ["voice*"]\nfiles."noise/a" = ["*"]\nfiles."dev/noise" = ["aside*"]')
    assert found.keys() == {"dev/noise/source_aside", "noise/a/source_gappy", "noise/a/joined_48000_00"}
    assert found["noise/a/source_gappy"].duration == pytest.approx(4.3, abs=0.02)
    assert found["noise/a/joined_48000_00"].duration >= 3


def test_rooms_start_at_the_direct_sound_and_are_credited(tmp_path):
    response = np.zeros(3 * 48000)
    response[[1000, 1500]] = 0.4, 0.8
    save(tmp_path / "source/hall.wav", response)
    (tmp_path / "source/LICENSE").write_text("Keep this notice.")
    found = gather(tmp_path, 'authors = ["The recordist"]\nnotice = "LICENSE"\nfiles.rooms = ["*.wav"]')
    written, rate = soundfile.read(found["rooms/source_hall"].name)
    assert (list(np.flatnonzero(written)), len(written) / rate) == ([0, 500], 1.5)
    text = (tmp_path / "out/CREDITS.md").read_text()
    assert "CC BY. By The recordist." in text
    assert "Keep this notice." in text


def test_an_incomplete_checkout_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"nothing matches rain\.ogg"):
        gather(tmp_path, 'files."noise/rain" = ["rain.ogg"]')


@pytest.mark.parametrize(
    ("checkout", "allowed", "barred"),
    [
        ("blanket", "rain.ogg", ["birds.ogg", "coffee-shop.ogg", "pink-noise.ogg"]),
        ("gui-project", "owls.ogg", ["birds.ogg", "coffeeshop.ogg", "train.ogg"]),
        ("ESC-10", "009 - Rooster/1.ogg", ["009 - Rooster/1-40730-A.ogg", "004 - Baby cry/1.ogg"]),
        ("CDDA-Soundpacks", "plmove/1.ogg", ["plmove/fatigue/1.ogg", "close_door/door_metal/close_door_metal.ogg"]),
        ("mod-sounds", "sounds_duck_quack_02.ogg", ["sounds_duck_quack_01.ogg", "sounds_laugh_evil_01.ogg"]),
        ("naev-data", "ambient1.ogg", ["ambient4.ogg", "machina.ogg"]),
        ("IR-Library", "Rooms/Public/1.wav", ["Rooms/Residential/1.wav", "Rooms/Commercial/Hotels/1.wav"]),
    ],
)
def test_the_shipped_table_bars_test_data_voices_and_other_licences(tmp_path, checkout, allowed, barred):
    source = script["Source"](tmp_path, **SHIPPED[checkout])
    patterns = [pattern for group in source.files.values() for pattern in group]
    fillers = [re.sub(r"\[(\w)\w*\]", r"\1", pattern).replace("*", "x") for pattern in patterns]  # each needs a match
    for name in [allowed, *barred, *fillers]:
        (tmp_path / source.root / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / source.root / name).touch()
    chosen = {str(path.relative_to(tmp_path / source.root)) for _, path in source.select()}
    assert chosen & {allowed, *barred} == {allowed}
