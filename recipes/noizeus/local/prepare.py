"""Turns NOIZEUS into data directories and a folder of test noises."""

import sys
from pathlib import Path

import numpy as np
from cyclopts import App

from speechenh.arrays import Floats
from speechenh.cli.running import run
from speechenh.data.datadir import read_data_dir, write_data_dir
from speechenh.data.noises import find_noises, load_noises
from speechenh.errors import InputError
from speechenh.io.audio import find_audio, read_mono, write_audio

RATE = 8000
SENTENCES_A_SPEAKER = 5
SETS = {"test": range(1, 26), "spare": range(26, 31)}
PAPER_NOISES = ["train", "bird", "restaurant", "keyboard"]

app = App(help_format="plaintext")


@app.default
def prepare(corpus: Path, data: Path, /, *, noise_dir: Path | None = None, noises: str = "") -> None:
    """Write DATA/test (the paper's five speakers), DATA/spare (the sixth) and DATA/noise."""
    files = {path.stem.lower(): path.resolve() for path in find_audio(corpus)}
    for name, numbers in SETS.items():
        tables: dict[str, dict[str, str]] = {"wav.scp": {}, "utt2spk": {}}
        for number in numbers:
            sentence, speaker = f"sp{number:02}", f"spk{(number - 1) // SENTENCES_A_SPEAKER + 1}"
            if sentence not in files:
                raise InputError(f"{corpus}: lacks clean/{sentence}.wav; NOIZEUS has sp01 to sp30")
            tables["wav.scp"][f"{speaker}-{sentence}"] = str(files[sentence])
            tables["utt2spk"][f"{speaker}-{sentence}"] = speaker
        write_data_dir(data / name, tables)
        read_data_dir(data / name)

    kinds = list(filter(None, noises.split(",")))
    if noise_dir is None:
        found = own_noises(corpus, files, kinds)
    else:
        has_papers = set(PAPER_NOISES) <= set(find_noises(noise_dir))
        found = load_noises(noise_dir, RATE, kinds or (PAPER_NOISES if has_papers else None))
    for kind, recordings in found.items():
        for number, samples in enumerate(recordings, 1):
            write_audio(data / "noise" / kind / f"{number:04}.wav", samples, RATE, "FLOAT")
    print(f"Test noises: {', '.join(found)}")


def own_noises(corpus: Path, files: dict[str, Path], kinds: list[str]) -> dict[str, list[Floats]]:
    """NOIZEUS publishes no noise alone, but each spNN_KIND_sn0 minus its clean sentence is an excerpt."""
    excerpts: dict[str, list[Floats]] = {}
    for name, path in files.items():
        sentence, _, kind = name.removesuffix("_sn0").partition("_")
        if name.endswith("_sn0") and sentence in files:
            noisy, clean = read_mono(path, RATE)[0], read_mono(files[sentence], RATE)[0]
            excerpts.setdefault(kind, []).append(noisy[: len(clean)] - clean[: len(noisy)])
    if not excerpts or not set(kinds) <= set(excerpts):
        wanted = ", ".join(kind for kind in kinds if kind not in excerpts) or "any noise"
        raise InputError(f"{corpus}: has no 0 dB files (0dB/sp01_KIND_sn0.wav) for {wanted}; give --noise-dir")
    return {kind: [np.concatenate(excerpts[kind])] for kind in kinds or excerpts}


if __name__ == "__main__":
    run(app, sys.argv[1:])
