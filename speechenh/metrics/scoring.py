"""Scores audio on disk: pairs files with their references, and streams each pair through the metrics."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr

from speechenh.arrays import Floats
from speechenh.data.datadir import is_data_dir, read_data_dir
from speechenh.errors import InputError
from speechenh.io.audio import AudioFile, find_audio, open_audio
from speechenh.io.audio_source import AudioSource
from speechenh.metrics.measures import Scores, measure_stretches
from speechenh.metrics.stretch import WIDEBAND, Stretch

STRETCH_SECONDS = 30
SHORTEST_TAIL_SECONDS = 10  # a shorter end joins the stretch before it
LENGTH_SLACK_SECONDS = 0.5


class Pair(NamedTuple):
    name: str
    clean: AudioSource
    test: AudioSource
    noise: AudioSource | None = None


class Pairing(NamedTuple):
    pairs: list[Pair]
    without_reference: list[str]
    without_test: list[str]


def pair_up(clean: Path, test: Path) -> Pairing:
    """Match two files, or two folders or data directories by name, whatever the files' extensions.

    A data directory of mixtures serves as `clean` through its spk1.scp, and gives the noise through noise1.scp.
    """
    if not clean.is_dir() and not test.is_dir():
        return Pairing([Pair(str(test), AudioSource(clean), AudioSource(test))], [], [])
    for path in (clean, test):
        if not path.is_dir():
            cause = "is a file, but the other is a folder" if path.exists() else "no such file or folder"
            raise InputError(f"{path}: {cause}")
    references = _listing(clean, "spk1.scp" if is_data_dir(clean) and (clean / "spk1.scp").exists() else "wav.scp")
    noises = _listing(clean, "noise1.scp") if is_data_dir(clean) and (clean / "noise1.scp").exists() else {}
    tests = _listing(test, "wav.scp")
    origins = read_data_dir(test).tables.get("utt2clean", {}) if is_data_dir(test) else {}
    keys = {name: name if name in references else origins.get(name, name) for name in tests}
    pairs = [
        Pair(name, references[key], tests[name], noises.get(key)) for name, key in keys.items() if key in references
    ]
    if not pairs:
        raise InputError(f"{test}: none of its {len(tests)} recordings has the name of one in {clean}")
    unmatched = [name for name, key in keys.items() if key not in references]
    return Pairing(pairs, unmatched, sorted(references.keys() - keys.values()))


def _listing(folder: Path, table: str) -> dict[str, AudioSource]:
    if is_data_dir(folder):
        data = read_data_dir(folder)
        return {utterance: data.audio(utterance, table) for utterance in data.ids}
    sources: dict[str, AudioSource] = {}
    for path in find_audio(folder):
        name = str(path.relative_to(folder).with_suffix(""))
        if name in sources:
            raise InputError(f"{path}: differs from {sources[name]} only in its extension; rename one of them")
        sources[name] = AudioSource(path)
    return sources


def score_pair(pair: Pair, metrics: Sequence[str], skip_narrowband: bool = False) -> Scores:
    """Score at the lower of the two rates. A mono reference serves every channel of the test audio.

    With `skip_narrowband`, pesq_wb is left out under 16 kHz instead of being listed as a failure.
    """
    sources = [pair.clean, pair.test, *([pair.noise] if pair.noise and "sir" in metrics else [])]
    with ExitStack() as stack:
        files = [stack.enter_context(open_audio(source)) for source in sources]
        test = files[1]
        for file in files:
            if file.channels not in (1, test.channels):
                raise InputError(f"{test.name}: has {test.channels} channel(s), but {file.name} has {file.channels}")
            if abs(file.frames / file.rate - test.frames / test.rate) > LENGTH_SLACK_SECONDS:
                lengths = f"{test.frames / test.rate:.2f} s, but {file.name} lasts {file.frames / file.rate:.2f} s"
                raise InputError(f"{test.name}: lasts {lengths}")
        rate = min(file.rate for file in files)
        if skip_narrowband and rate < WIDEBAND:
            metrics = [name for name in metrics if name != "pesq_wb"]
        return measure_stretches(_stretches(files, rate), metrics)


def _stretches(files: list[AudioFile], rate: int) -> Iterator[list[Stretch]]:
    test = files[1]
    count = max(1, int((test.frames / test.rate - SHORTEST_TAIL_SECONDS) // STRETCH_SECONDS) + 1)
    for blocks in zip_longest(*(_blocks(file, count, rate) for file in files)):
        if any(block is None for block in blocks):  # an MP3's length is an estimate
            return
        columns = [np.broadcast_to(block.T, (test.channels, len(block))) for block in blocks]
        yield [Stretch(clean, heard, rate, *noise) for clean, heard, *noise in zip(*columns, strict=True)]


def _blocks(file: AudioFile, count: int, rate: int) -> Iterator[Floats]:
    """`count` blocks of (frames, channels) at `rate`; the last takes all that remains."""
    chunks = file.chunks(STRETCH_SECONDS * file.rate)
    for index, chunk in enumerate(chunks, 1):
        block = np.concatenate([chunk, *chunks]) if index == count else chunk
        yield block if file.rate == rate else soxr.resample(block, file.rate, rate)
