"""Data directories for one GRID speaker. A file's name spells its sentence."""

import string
import sys
from pathlib import Path

from cyclopts import App

from speechenh.cli.running import run
from speechenh.data.datadir import DataDir, Tables, write_data_dir
from speechenh.errors import InputError
from speechenh.io.audio import open_audio
from speechenh.io.text import read_lines

DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
SLOTS = [
    {word[0]: word for word in ("bin", "lay", "place", "set")},
    {word[0]: word for word in ("blue", "green", "red", "white")},
    {word[0]: word for word in ("at", "by", "in", "with")},
    {letter: letter for letter in string.ascii_lowercase if letter != "w"},
    dict(zip("z123456789", DIGITS, strict=True)),
    {word[0]: word for word in ("again", "now", "please", "soon")},
]
DEFAULT_SPEAKERS = ["s1", "s2", "s4", "s7"]  # two men, two women
TEST_EVERY = 5
MARGIN_SECONDS = 0.01  # the silence that the official files keep at each end
ALIGNMENT_RATE = 25000

app = App(help=__doc__)


@app.default
def prepare(corpus: Path, out: Path, /, *, speakers: str = "", test_size: int = 0) -> None:
    """Write OUT/SPEAKER/{train,test}, OUT/talkers (all training sentences, for babble), and lists of what is there.

    If the first speaker's audio is untrimmed and has alignments, also write OUT/SPEAKER-trimmed/{train,test}.
    """
    recordings = find_recordings(corpus)
    chosen = choose_speakers(corpus, recordings, speakers)
    sets, summary = list(chosen), []
    talkers: dict[str, Path] = {}
    for speaker in chosen:
        own = {f"{speaker}-{name}": path for name, path in recordings[speaker].items()}
        if len(own) < TEST_EVERY:
            raise InputError(f"{corpus}: {speaker} has {len(own)} sentences; at least {TEST_EVERY} are needed")
        train, test = divide(tables_of(own), out / speaker, test_size)
        talkers |= {key: own[key] for key in train}
        summary.append(f"{speaker} ({len(train)} training and {len(test)} test sentences)")
        if speaker == chosen[0] and (segments := speech_spans(corpus, speaker, own)):
            sets.append(f"{speaker}-trimmed")
            divide(tables_of(own) | {"segments": segments}, out / sets[-1], test_size)
    write_data_dir(out / "talkers", tables_of(talkers))
    (out / "speakers.txt").write_text(" ".join(chosen) + "\n")
    (out / "sets.txt").write_text(" ".join(sets) + "\n")
    (out / "summary.txt").write_text(f"This run has {', '.join(summary)}; the paper averages four speakers.\n")
    print(f"  {', '.join(summary)}")


def find_recordings(corpus: Path) -> dict[str, dict[str, Path]]:
    """Each speaker's sentences, wherever in the corpus a folder such as s1 holds them."""
    found: dict[str, dict[str, Path]] = {}
    for path in sorted(corpus.glob("**/s[0-9]*/[!.]*")):
        if path.suffix.lower() in (".wav", ".flac") and path.parent.name[1:].isdigit():
            found.setdefault(path.parent.name, {}).setdefault(path.stem.lower(), path.absolute())
    if not found:
        raise InputError(f"{corpus}: no GRID audio; expected files such as audio_25k/s1/bbaf2n.wav")
    return found


def choose_speakers(corpus: Path, recordings: dict[str, dict[str, Path]], asked: str) -> list[str]:
    if not asked:
        held = sorted(recordings, key=lambda speaker: int(speaker[1:]))
        return DEFAULT_SPEAKERS if recordings.keys() >= set(DEFAULT_SPEAKERS) else held
    chosen = list(dict.fromkeys(asked.replace(",", " ").split()))
    if missing := [speaker for speaker in chosen if speaker not in recordings]:
        raise InputError(f"{corpus}: no speaker {missing[0]}; it has {', '.join(recordings)}")
    return chosen


def tables_of(recordings: dict[str, Path]) -> Tables:
    return {
        "wav.scp": {key: str(path) for key, path in recordings.items()},
        "utt2spk": {key: key.partition("-")[0] for key in recordings},
        "text": {key: sentence_of(path) for key, path in recordings.items()},
    }


def sentence_of(path: Path) -> str:
    try:
        return " ".join(slot[code] for slot, code in zip(SLOTS, path.stem.lower(), strict=True))
    except (KeyError, ValueError):
        raise InputError(f"{path}: the name does not spell a GRID sentence, as bbaf2n does") from None


def divide(tables: Tables, out: Path, test_size: int) -> tuple[list[str], list[str]]:
    data = DataDir(out, tables)
    held = data.subset(data.ids[TEST_EVERY - 1 :: TEST_EVERY])
    train, test = data.subset(set(data.ids) - set(held.ids)), held.spread(test_size)
    write_data_dir(out / "train", train.tables)
    write_data_dir(out / "test", test.tables)
    return train.ids, test.ids


def word_times(alignment: Path) -> list[float]:
    """The start and end of each word, in seconds."""
    times = []
    for number, line in read_lines(alignment):
        *span, word = line.split()
        if len(span) != 2 or not all(time.isdigit() for time in span):
            raise InputError(f"{alignment}:{number}: expected START END WORD, with whole numbers")
        times += [] if word in ("sil", "sp") else [int(time) / ALIGNMENT_RATE for time in span]
    return times


def speech_spans(corpus: Path, speaker: str, recordings: dict[str, Path]) -> dict[str, str]:
    """Segments that trim as the official files are trimmed; none unless every file is untrimmed and aligned."""
    alignments = {path.stem: path for path in corpus.glob(f"**/{speaker}/*.align")}
    segments = {}
    for key, path in recordings.items():
        if path.stem not in alignments:
            return {}
        times = word_times(alignments[path.stem])
        with open_audio(path) as audio:
            duration = audio.frames / audio.rate
        if not times or max(times) > duration:
            return {}
        segments[key] = (
            f"{key} {max(min(times) - MARGIN_SECONDS, 0):.3f} {min(max(times) + MARGIN_SECONDS, duration):.3f}"
        )
    return segments


if __name__ == "__main__":
    run(app, sys.argv[1:])
