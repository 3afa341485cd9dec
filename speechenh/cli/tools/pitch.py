"""The pitch tracker's voicing model."""

from pathlib import Path

import numpy as np
from cyclopts import App

from speechenh.cli.options import Overwrite
from speechenh.data.noises import load_noises
from speechenh.dsp.pitch.candidates import RATE
from speechenh.errors import InputError
from speechenh.io.atomic import atomic_file
from speechenh.io.audio import find_audio, read_mono
from speechenh.io.overwriting import Purpose

app = App(name="speechenh-tool pitch", help=__doc__, help_format="plaintext")


@app.command
def train(
    speech: Path, noise: Path, out: Path, /, *, files: int = 80, seconds: float = 3.5, overwrite: Overwrite = False
) -> None:
    """Fit the voicing mixtures, as speechenh/dsp/pitch/voicing.npz holds them.

    Args:
        speech: A folder of clean speech by many speakers.
        noise: A folder with a file or folder for each kind of noise.
        out: The .npz file to write.
        files: How many files to use, spread evenly over the folder.
        seconds: How much of each to use. Labelling with Harvest is slow.
    """
    from speechenh.hmm.train.pitch_voicing import train_voicing

    purpose = Purpose("pitch train", [speech, noise], overwrite)
    purpose.check(out.parent, [out.name])
    paths = find_audio(speech)
    chosen = sorted({paths[len(paths) * index // files] for index in range(files)}) if paths else []
    utterances = [read_mono(path, RATE)[0][: round(seconds * RATE)] for path in chosen]
    if not utterances or not all(utterance.any() for utterance in utterances):
        raise InputError(f"{speech}: holds no audio, or a file that starts with {seconds:g} s of digital silence")
    model = train_voicing(utterances, load_noises(noise, RATE))
    with purpose.writing_file(out), atomic_file(out) as partial, partial.open("wb") as file:
        np.savez(file, **model._asdict())
