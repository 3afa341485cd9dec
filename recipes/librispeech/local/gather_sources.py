"""Turns checkouts of public corpora into folders of clean speech, noise and rooms that training reads at random."""

import csv
import re
import sys
import tempfile
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import cycle
from pathlib import Path

import numpy as np
import soundfile
import soxr
from cyclopts import App
from numpy.lib.stride_tricks import sliding_window_view

from speechenh.cli.running import run
from speechenh.dsp.pitch import track_pitch
from speechenh.errors import InputError

TABLE = Path(__file__).resolve().parent.parent / "conf/sources.toml"
RATES = (16000, 24000, 32000, 48000)
FULL_RATE = RATES[-1]
FRAMES_PER_SECOND = 100
DIGITAL_SILENCE_DB = -100  # just above the rounding noise of 16 bits
REPORTED_RANGES_DB = (35, 40, 45)
SHORTEST_NOISE_SECONDS = 3
PHRASE_SECONDS = 10
ROOM_SECONDS = 1.5


@dataclass
class Source:
    """One entry of the table, whose header explains the fields."""

    folder: Path
    title: str
    url: str
    version: str
    licence: str
    authors: list[str] = field(default_factory=list)
    notice: str = ""
    root: str = ""
    exclude: list[str] = field(default_factory=list)
    files: dict[str, list[str]] = field(default_factory=dict)
    speaker_per_folder: bool = False
    min_range_db: float = 42
    stray_ends: bool = False
    max_minutes: float = np.inf
    test_languages: list[str] = field(default_factory=list)
    dev_languages: list[str] = field(default_factory=list)

    def select(self) -> Iterator[tuple[str, Path]]:
        """Yield each chosen file once, with its destination. Development data has the first pick."""
        root = self.folder / self.root
        names = sorted(path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file())
        taken = {name for name in names for pattern in self.exclude if fnmatchcase(name, pattern)}
        for destination in sorted(self.files, key=lambda folder: not folder.startswith("dev/")):
            for pattern in self.files[destination]:
                matches = [name for name in names if fnmatchcase(name, pattern)]
                if not matches:
                    raise InputError(f"{root}: nothing matches {pattern}; it should hold {self.url} {self.version}")
                yield from ((destination, root / name) for name in matches if name not in taken)
                taken.update(matches)

    def name(self, path: Path) -> str:
        """A file name that no other file of any source gets."""
        relative = path.relative_to(self.folder / self.root).with_suffix("")
        return re.sub(r"[^\w-]+", "_", f"{self.folder.name}_{relative}".replace("#", "sharp"))


def read(path: Path) -> tuple[np.ndarray, int]:
    """The first channel: a downmix of spaced microphones would comb-filter."""
    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    return np.ascontiguousarray(samples[:, 0]), rate


def normalised(samples: np.ndarray) -> np.ndarray:
    return samples * (0.95 / np.abs(samples).max())


def write(stem: Path, samples: np.ndarray, rate: int, subtype: str = "PCM_16") -> None:
    stem.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(f"{stem}.flac", normalised(samples), rate, subtype, compression_level=0.2)


def resample(samples: np.ndarray, rate: int, new_rate: int) -> np.ndarray:
    return samples if rate == new_rate else soxr.resample(samples, rate, new_rate)


def lowest_rate(bandwidth: float) -> int:
    return next((rate for rate in RATES if rate >= 2 * bandwidth), FULL_RATE)


def frames(samples: np.ndarray, size: int) -> np.ndarray:
    return samples[: len(samples) // size * size].reshape(-1, size)


def frame_levels(samples: np.ndarray, rate: int) -> np.ndarray:
    return 10 * np.log10(frames(samples, rate // FRAMES_PER_SECOND).var(axis=1) + 1e-20)


def dynamic_range(levels: np.ndarray) -> float:
    """The loud frames over the quietest tenth of a second that is not digital silence, in dB."""
    tenth = FRAMES_PER_SECOND // 10
    sounding = levels[levels > DIGITAL_SILENCE_DB][tenth:-tenth]  # a fade at either end would pass for quiet
    if len(sounding) < tenth:
        return 0.0
    floor = sliding_window_view(10 ** (sounding / 10), tenth).mean(axis=1).min()
    return float(np.percentile(sounding, 95) - 10 * np.log10(floor))


def is_clipped(samples: np.ndarray) -> bool:
    """Whether samples pile up at the peak, or at full scale, which a lossy codec overshoots."""
    magnitudes = np.abs(samples)
    return int(np.count_nonzero(magnitudes >= 0.99 * min(magnitudes.max(), 1))) > max(10, len(samples) / 2000)


def bandwidth(samples: np.ndarray, rate: int) -> float:
    """The highest frequency whose mean power is within 65 dB of the spectral peak."""
    size = 512
    spectra = np.fft.rfft(frames(samples, size) * np.blackman(size).astype(np.float32))
    power = np.mean(np.abs(spectra) ** 2, axis=0)
    return np.flatnonzero(power > power.max() * 10**-6.5)[-1] * rate / size


def trim(samples: np.ndarray, levels: np.ndarray, rate: int) -> np.ndarray:
    """Leave a quarter of a second before and after the voice."""
    voiced = np.flatnonzero(levels > np.percentile(levels, 95) - 30) * (rate // FRAMES_PER_SECOND)
    return samples[max(0, voiced[0] - rate // 4) : voiced[-1] + rate // 4]


def without_stray_ends(samples: np.ndarray, rate: int) -> np.ndarray:
    """Cut the clicks and thumps of starting and stopping a recorder: all that is not near a vowel."""
    levels = frame_levels(samples, rate)
    pitched = track_pitch(samples, rate, 1 / FRAMES_PER_SECOND)[: len(levels)] > 0
    loud = levels > np.percentile(levels, 95) - 22
    vowels = np.flatnonzero(np.convolve(pitched & loud, np.ones(7), "same") == 7) * (rate // FRAMES_PER_SECOND)
    return samples[max(0, vowels[0] - rate // 4) : vowels[-1] + rate * 3 // 8] if len(vowels) else samples


def without_long_silences(samples: np.ndarray, rate: int) -> np.ndarray:
    """Keep what lies within 0.15 s of a sound."""
    levels = frame_levels(samples, rate)
    sounding = levels > max(levels.max() - 50, DIGITAL_SILENCE_DB)
    near_sound = sliding_window_view(np.pad(sounding, 15), 31).any(axis=1)
    return frames(samples, rate // FRAMES_PER_SECOND)[near_sound].ravel()


def join(sounds: list[np.ndarray], rate: int, seconds: float) -> Iterator[np.ndarray]:
    """String sounds together with short gaps, `seconds` or more at a time. The last string reuses the first sounds."""
    rng = np.random.default_rng(0)
    parts: list[np.ndarray] = []
    for count, sound in enumerate(cycle(sounds), 1):
        parts.append(np.pad(normalised(sound), (0, int(rate * rng.uniform(0.03, 0.25)))))
        if sum(map(len, parts)) >= seconds * rate:
            yield np.concatenate(parts)
            parts = []
            if count >= len(sounds):
                return


def common_voice_folders(source: Source, corpus: str) -> dict[str, str]:
    """Where each clip may go. A speaker of a reserved language is reserved in every language."""
    rows = []
    for table in sorted(source.folder.glob("*/validated.tsv")):
        with table.open(encoding="utf-8", newline="") as lines:
            clips = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
            rows += [(table.parent.name, clip["client_id"], clip["path"]) for clip in clips]
    if missing := {*source.test_languages, *source.dev_languages} - {language for language, _, _ in rows}:
        raise InputError(f"{source.folder / min(missing)}: no validated.tsv to tell the reserved speakers by")
    test_speakers = {speaker for language, speaker, _ in rows if language in source.test_languages}
    dev_speakers = {speaker for language, speaker, _ in rows if language in source.dev_languages}
    return {
        clip: f"dev/speech/{language}" if speaker in dev_speakers else f"{corpus}/{speaker[:12]}"
        for language, speaker, clip in rows
        if speaker not in test_speakers and (language in source.dev_languages or speaker not in dev_speakers)
    }


def speaker_folders(source: Source, corpus: str, paths: list[Path]) -> dict[Path, str]:
    if source.test_languages:
        folders = common_voice_folders(source, corpus)
        return {path: folders[path.name] for path in paths if path.name in folders}
    speakers = {path: path.parent.name if source.speaker_per_folder else Path(corpus).name for path in paths}
    return {path: f"{corpus}/{speaker.replace(' ', '_')}" for path, speaker in speakers.items()}


def gather_speech(source: Source, corpus: str, paths: list[Path], out: Path) -> None:
    """Keep only clean clips: a reference with noise of its own teaches a model to keep noise."""
    measured = []  # the dynamic range and hours of each training clip
    kept: dict[int, float] = defaultdict(float)  # hours by sample rate
    for path, folder in speaker_folders(source, corpus, paths).items():
        try:
            samples, rate = read(path)
        except soundfile.LibsndfileError as error:
            print(f"{path}: left out: {error.error_string}", file=sys.stderr)
            continue
        levels = frame_levels(samples, rate)
        range_db = dynamic_range(levels)
        usable = range_db > 0 and not is_clipped(samples)
        for_training = folder.startswith(corpus)
        if for_training:
            measured.append((range_db if usable else 0, len(samples) / rate / 3600))
        if not usable or range_db < source.min_range_db or 60 * sum(kept.values()) >= source.max_minutes:
            continue
        samples = trim(samples, levels, rate)
        if source.stray_ends:
            samples = without_stray_ends(samples, rate)
        new_rate = lowest_rate(bandwidth(samples, rate)) if for_training else FULL_RATE
        name = path.stem.replace("#", "sharp")
        write(out / folder / name, resample(samples - samples.mean(), rate, new_rate), new_rate)
        if for_training:
            kept[new_rate] += len(samples) / rate / 3600
    ranges, hours = np.reshape(measured, (-1, 2)).T
    surviving = ", ".join(f"{hours[ranges >= limit].sum():.2f} h at {limit} dB" for limit in REPORTED_RANGES_DB)
    by_rate = ", ".join(f"{kept[rate]:.2f} h at {rate // 1000} kHz" for rate in sorted(kept))
    print(f"{corpus}: {hours.sum():.2f} h; unclipped {surviving}; kept {by_rate or 'nothing'}", flush=True)


def gather_noise(paths: dict[str, Path], folder: Path) -> None:
    short = defaultdict(list)  # by sample rate
    seconds = 0.0
    for name, path in paths.items():
        samples, own_rate = read(path)
        samples = without_long_silences(samples, own_rate)
        if not samples.size:
            print(f"{path}: left out: silent", file=sys.stderr)
            continue
        rate = lowest_rate(own_rate / 2)
        samples = resample(samples, own_rate, rate)
        seconds += len(samples) / rate
        if len(samples) < SHORTEST_NOISE_SECONDS * rate:
            short[rate].append(samples)
        else:
            write(folder / name, samples, rate)
    for rate, sounds in short.items():
        for number, samples in enumerate(join(sounds, rate, SHORTEST_NOISE_SECONDS)):
            write(folder / f"joined_{rate}_{number:02d}", samples, rate)
    print(f"{folder.parent.name}/{folder.name}: {seconds / 60:.1f} min", flush=True)


def gather_rooms(paths: dict[str, Path], folder: Path) -> None:
    for name, path in paths.items():
        response = resample(*read(path), FULL_RATE)
        direct = np.argmax(np.abs(response) >= np.abs(response).max() / 4)  # a reflection can be the loudest
        response = response[direct:][: int(ROOM_SECONDS * FULL_RATE)]
        fade = np.minimum(1, np.linspace(20, 0, len(response)))
        write(folder / name, response * fade, FULL_RATE, "PCM_24")


def gather_singing(paths: dict[str, Path], folder: Path) -> None:
    notes = [resample(*read(path), FULL_RATE) for path in paths.values()]
    for number, phrase in enumerate(join(notes, FULL_RATE, PHRASE_SECONDS)):
        write(folder / f"phrase_{number}", phrase, FULL_RATE)


def attribution(sources: Iterable[Source]) -> str:
    entries, notices = [], []
    for source in sources:
        authors = f" By {', '.join(source.authors)}." if source.authors else ""
        entries.append(f"- [{source.title}]({source.url}), {source.version}. {source.licence}.{authors}")
        if source.notice:
            text = (source.folder / source.notice).read_text(encoding="utf-8")
            text = text.partition("\nFiles: debian/")[0].strip()  # the rest covers only Debian's packaging
            notices.append(f"## Notice of {source.title}\n\n```text\n{text}\n```\n")
    preface = (
        "Training used these recordings, cut, resampled and mixed. Each source links the originals of its sounds.\n"
        "The Creative Commons licences are at <https://creativecommons.org/licenses/>."
    )
    return "\n".join(["# Credits\n", preface, "", *entries, "", *notices])


def gather_sources(checkouts: Path, out: Path, *, table: Path = TABLE) -> None:
    """Write OUT/{speech,noise,rooms,dev} and OUT/CREDITS.md from CHECKOUTS, which has a folder per source in TABLE."""
    if out.exists():
        raise InputError(f"{out}: exists already")
    entries = tomllib.loads(table.read_text(encoding="utf-8"))
    sources = [Source(checkouts / name, **entry) for name, entry in entries.items()]
    chosen: dict[str, list[tuple[Source, Path]]] = defaultdict(list)
    for source in sources:
        for destination, path in source.select():
            chosen[destination].append((source, path))
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent) as scratch:
        draft = Path(scratch, out.name)
        draft.mkdir()
        (draft / "CREDITS.md").write_text(attribution(sources), encoding="utf-8")
        gatherers = {"noise": gather_noise, "rooms": gather_rooms, "singing": gather_singing}
        for destination, files in sorted(chosen.items()):
            material = destination.removeprefix("dev/").partition("/")[0]
            if material == "speech":
                gather_speech(files[0][0], destination, [path for _, path in files], draft)
            else:
                gatherers[material]({source.name(path): path for source, path in files}, draft / destination)
        draft.rename(out)


if __name__ == "__main__":
    run(App(default_command=gather_sources), sys.argv[1:])
