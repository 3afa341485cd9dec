"""Enhances files, folders and data directories without holding a recording in memory."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import soxr

from speechenh.arrays import Floats
from speechenh.data.datadir import DataDir, file_stem, is_data_dir, keyed_by, write_data_dir
from speechenh.errors import InputError
from speechenh.io.audio import FLOAT_SUBTYPES, audio_writer, find_audio, open_audio, output_format
from speechenh.io.audio_source import AudioSource
from speechenh.io.text import read_table
from speechenh.runtime.enhancer import Enhancer
from speechenh.runtime.pipeline import NOISE_SAMPLE_SECONDS, Pipeline, survey

MAX_FLOAT_PEAK = 1.01  # lossy decoders overshoot a little; only audio truly past full scale is turned down


@dataclass(frozen=True)
class Task:
    source: AudioSource
    target: Path
    name: str  # an utterance's id, or a file's path within its folder


def folder_tasks(folder: Path, out: Path) -> list[Task]:
    names = [path.relative_to(folder) for path in find_audio(folder)]
    if not names:
        raise InputError(f"{folder}: holds neither audio files nor a wav.scp")
    within = out.resolve().is_relative_to(folder.resolve())
    if within and any((folder.resolve() / name).is_relative_to(out.resolve()) for name in names):
        raise InputError(f"{out}: holds some of the input, which is never overwritten; empty it, or choose another")
    return [Task(AudioSource(folder / name), out / name, str(name)) for name in names]


def data_dir_tasks(data: DataDir, out: Path) -> list[Task]:
    audio = out.resolve() / "wav"
    if out.resolve() == data.path.resolve():
        raise InputError(f"{out}: is the input, which is never overwritten; choose another folder")
    if is_data_dir(out) and any(Path(path).parent != audio for path in read_table(out / "wav.scp").values()):
        raise InputError(f"{out}: is another data directory, which would be lost; choose another folder")
    return [Task(data.audio(utterance), audio / f"{file_stem(utterance)}.wav", utterance) for utterance in data.ids]


def write_enhanced_data_dir(data: DataDir, done: list[Task], out: Path) -> None:
    """Each utterance is now a recording of its own. Features of the noisy audio no longer apply."""
    references = () if "segments" in data.tables else ("spk1.scp", "noise1.scp")
    tables = {
        name: table
        for name, table in data.subset(task.name for task in done).tables.items()
        if name in references or not (name.endswith(".scp") or name == "segments" or keyed_by(name) == "recording")
    }
    write_data_dir(out, tables | {"wav.scp": {task.name: str(task.target) for task in done}})


def check_inputs_survive(inputs: Iterable[AudioSource], outputs: Iterable[Path]) -> None:
    """Compared by inode, which sees through links and file systems that ignore case."""

    def inodes(paths: Iterable[Path]) -> dict[tuple[int, int], Path]:
        statuses = ((path, path.stat()) for path in paths if os.path.exists(path))  # noqa: PTH110 (never raises)
        return {(status.st_dev, status.st_ino): path for path, status in statuses}

    read = inodes(path for source in inputs for path in source.files_read())
    for inode, path in inodes(outputs).items():
        if inode in read:
            raise InputError(f"{path}: is an input, which is never overwritten; choose another place for the output")


def read_noise_sample(path: Path) -> tuple[Floats, int]:
    with open_audio(path) as audio:
        return next(audio.chunks(round(NOISE_SAMPLE_SECONDS * audio.rate))), audio.rate


def enhance_file(
    task: Task, enhancer: Enhancer, max_attenuation_db: float | None, noise: tuple[Floats, int] | None
) -> None:
    with open_audio(task.source) as audio:
        container, subtype = output_format(task.target, audio)
        pipeline = Pipeline(enhancer, max_attenuation_db, soxr.resample(*noise, audio.rate) if noise else None)
        found = survey(audio.chunks)
        overflows = subtype not in FLOAT_SUBTYPES and audio.subtype in FLOAT_SUBTYPES and found.peak > MAX_FLOAT_PEAK
        with audio_writer(task.target, audio.rate, audio.channels, container, subtype) as append:
            for chunk in pipeline.run(audio.chunks, audio.rate, found):
                append(chunk / found.peak if overflows else chunk)
