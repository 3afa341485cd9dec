"""Enhances files, folders and data directories without holding a recording in memory."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import soxr

from speechenh.arrays import Floats
from speechenh.data.datadir import DataDir, file_stem, keyed_by, write_data_dir
from speechenh.dsp.survey import survey
from speechenh.errors import InputError
from speechenh.io.audio import AudioFile, find_audio, open_audio
from speechenh.io.audio_file import FLOAT_SUBTYPES, SAMPLE_BY_SAMPLE
from speechenh.io.audio_output import audio_writer, output_format
from speechenh.io.audio_source import AudioSource
from speechenh.io.temporary import temporary
from speechenh.runtime.chunks import LiveEnhancer, LivePipeline
from speechenh.runtime.enhancer import Enhancer
from speechenh.runtime.pipeline import NOISE_SAMPLE_SECONDS, Pipeline

STANDARD_OUTPUT = Path("-")
MAX_FLOAT_PEAK = 1.01  # lossy decoders overshoot a little; only audio truly past full scale is turned down


@dataclass(frozen=True)
class Task:
    source: AudioSource
    target: Path
    name: str  # an utterance's id, or a file's path within its folder
    removed: Path | None = None  # receives the input minus the output
    picture: Path | None = None
    is_bare: bool = False  # plain samples without tags, as Kaldi reads them
    text: str = ""  # the words to follow

    @property
    def outputs(self) -> list[Path]:
        return [path for path in (self.target, self.removed, self.picture) if path and path != STANDARD_OUTPUT]


def folder_tasks(folder: Path, out: Path, removed: Path | None, pictures: Path | None) -> list[Task]:
    names = [path.relative_to(folder) for path in find_audio(folder)]
    if not names:
        raise InputError(f"{folder}: holds neither audio files nor a wav.scp")
    for place in filter(None, (out, removed)):
        within = place.resolve().is_relative_to(folder.resolve())
        if within and any((folder.resolve() / name).is_relative_to(place.resolve()) for name in names):
            advice = "choose a folder outside the input"
            raise InputError(f"{place}: holds some of the input, which is never overwritten; {advice}")
    return [
        Task(
            AudioSource(folder / name),
            out / name,
            str(name),
            removed and removed / name,
            pictures and pictures / f"{name}.png",
        )
        for name in names
    ]


def data_dir_tasks(data: DataDir, out: Path, removed: Path | None, pictures: Path | None) -> list[Task]:
    """A recording's segments follow each other, so that it is decoded once."""
    if out.resolve() == data.path.resolve():
        raise InputError(f"{out}: is the input, which is never overwritten; choose another folder")
    audio, tasks = out.resolve() / "wav", []
    for utterance in data.ids:
        name = f"{file_stem(utterance)}.wav"
        beside = removed and removed / name, pictures and pictures / f"{name}.png"
        tasks.append(Task(data.audio(utterance), audio / name, utterance, *beside, is_bare=True))
    return sorted(tasks, key=lambda task: str(task.source))


def write_enhanced_data_dir(data: DataDir, done: list[Task], out: Path) -> None:
    """Each utterance is now a recording of its own. Features of the noisy audio no longer apply."""
    references = () if "segments" in data.tables else ("spk1.scp", "noise1.scp")
    tables = {
        name: table
        for name, table in data.subset(task.name for task in done).tables.items()
        if name in references or not (name.endswith(".scp") or name == "segments" or keyed_by(name) == "recording")
    }
    write_data_dir(out, tables | {"wav.scp": {task.name: str(task.target) for task in done}})


def read_noise_sample(path: Path) -> tuple[Floats, int]:
    with open_audio(path) as audio:
        return next(audio.chunks(round(NOISE_SAMPLE_SECONDS * audio.rate))), audio.rate


def enhance_file(
    task: Task,
    enhancer: Enhancer | LiveEnhancer,
    max_attenuation_db: float | None,
    noise: tuple[Floats, int] | None,
    draw: Callable[[Path | AudioSource, Path, Path], None],
    threads: int = 1,
) -> None:
    """`draw(before, after, picture)` is called if the task has a picture."""
    with open_audio(task.source) as audio, _as_file(task.target) as target, _as_file(task.removed) as removed:
        assert target
        settings = max_attenuation_db, soxr.resample(*noise, audio.rate) if noise else None
        pipeline = (
            Pipeline(enhancer, *settings, threads)
            if isinstance(enhancer, Enhancer)
            else LivePipeline(enhancer, *settings)
        )
        _write_enhanced(_bare(audio) if task.is_bare else audio, pipeline, target, removed)
        if task.picture:
            draw(audio.path or task.source, target, task.picture)


def _bare(audio: AudioFile) -> AudioFile:
    """A codec that works in blocks would change the length."""
    subtype = audio.subtype if audio.subtype.startswith(SAMPLE_BY_SAMPLE) else "PCM_16"
    return replace(audio, path=None, format="WAV", subtype=subtype, bit_rate=None, track=None)


def _write_enhanced(audio: AudioFile, pipeline: Pipeline | LivePipeline, target: Path, removed: Path | None) -> None:
    found = survey(audio.chunks)
    waiting = np.zeros((0, audio.channels), np.float32)  # input whose output has yet to come

    def read_and_keep(size: int) -> Iterator[Floats]:
        nonlocal waiting
        for chunk in audio.chunks(size):
            waiting = np.concatenate([waiting, chunk])
            yield chunk

    def writer(path: Path) -> Callable[[Floats], None]:
        _, subtype = output_format(path, audio) or ("", "")
        overflows = subtype not in FLOAT_SUBTYPES and audio.subtype in FLOAT_SUBTYPES and found.peak > MAX_FLOAT_PEAK
        append = stack.enter_context(audio_writer(path, audio))
        return (lambda samples: append(samples / found.peak)) if overflows else append

    with ExitStack() as stack:
        append, append_removed = writer(target), removed and writer(removed)
        for chunk in pipeline.run(read_and_keep if removed else audio.chunks, audio.rate, found):
            append(chunk)
            if append_removed:
                append_removed(waiting[: len(chunk)] - chunk)
                waiting = waiting[len(chunk) :]


@contextmanager
def _as_file(output: Path | None) -> Iterator[Path | None]:
    """Standard output gets a finished WAV file, so its header is true and a failure writes nothing."""
    if output != STANDARD_OUTPUT:
        yield output
        return
    with temporary(mode=None) as folder:
        yield (path := folder / "stdout.wav")
        with path.open("rb") as stream, open(sys.stdout.fileno(), "wb", closefd=False) as out:
            shutil.copyfileobj(stream, out)
