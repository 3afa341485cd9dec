"""Trains the two halves of a guided model."""

from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter, validators

from speechenh.cli.parallel import usable_cores
from speechenh.cli.train import pesq_or_nan
from speechenh.data.datadir import read_data_dir
from speechenh.guided.train.trainer import GuidedTraining
from speechenh.io.model import load_model, save_model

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
    save_model(out, _training(data, noise_dir, steps, threads).classifier(from_scratch, checkpoint))
    checkpoint.unlink(missing_ok=True)


@app.command
def guidance(
    data: Path,
    model: Path,
    out: Path,
    *,
    steps: Positive,
    noise_dir: Path | None = None,
    threads: Positive = 1,
    hmm: Path | None = None,
) -> None:
    """Add HMMs to the classifier in MODEL: those in --hmm, or else the shipped ones fitted to DATA."""
    save_model(
        out, _training(data, noise_dir, steps, threads).with_guidance(load_model(model, "guided"), pesq_or_nan, hmm)
    )


def _training(data: Path, noise_dir: Path | None, steps: int, threads: int) -> GuidedTraining:
    return GuidedTraining.of(
        read_data_dir(data), noise_dir, steps, min(threads, usable_cores()), partial(print, flush=True)
    )
