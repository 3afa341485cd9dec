"""Trains the two halves of a guided model."""

from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter, validators

from speechenh.cli.parallel import usable_cores
from speechenh.io.datadir import read_data_dir
from speechenh.io.model import save_model
from speechenh.training.guided import read_speech, train_classifier

app = App(name="speechenh-tool guided", help=__doc__)
Positive = Annotated[int, Parameter(validator=validators.Number(gt=0))]


@app.command
def classifier(
    data: Path,
    out: Path,
    *,
    steps: Positive,
    noise_dir: Path | None = None,
    threads: Positive = 1,
    from_scratch: bool = False,
) -> None:
    """Train the frame classifier on DATA mixed with noise. OUT is a guided model without an HMM."""
    checkpoint = out.with_suffix(".checkpoint.npz")
    speech, threads = read_speech(read_data_dir(data)), min(threads, usable_cores())
    trained = train_classifier(speech, noise_dir, steps, threads, partial(print, flush=True), from_scratch, checkpoint)
    save_model(out, trained.to_model())
    checkpoint.unlink(missing_ok=True)
