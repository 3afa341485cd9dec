"""A noise folder: one file, or one folder of files, for each kind of noise."""

from collections.abc import Iterable
from pathlib import Path

from speechenh.arrays import Floats
from speechenh.errors import InputError
from speechenh.io.audio import find_audio, read_mono


def find_noises(folder: Path) -> dict[str, list[Path]]:
    kinds: dict[str, list[Path]] = {}
    for path in find_audio(folder):
        top, *below = path.relative_to(folder).parts
        kinds.setdefault(top if below else path.stem, []).append(path)
    if not kinds:
        raise InputError(f"{folder}: no audio; a noise folder holds a file or a folder for each kind of noise")
    return kinds


def load_noises(folder: Path, rate: int, kinds: Iterable[str] | None = None) -> dict[str, list[Floats]]:
    """Each kind's recordings, mono at `rate`."""
    paths = find_noises(folder)
    wanted = list(paths if kinds is None else kinds)
    if missing := [kind for kind in wanted if kind not in paths]:
        raise InputError(f"{folder}: has no noise named {', '.join(missing)}; it has {', '.join(paths)}")
    return {kind: [_read_noise(path, rate) for path in paths[kind]] for kind in wanted}


def _read_noise(path: Path, rate: int) -> Floats:
    samples, _ = read_mono(path, rate)
    if not samples.any():
        raise InputError(f"{path}: is silent, so it cannot serve as noise")
    return samples
