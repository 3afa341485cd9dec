"""`speechenh train`."""

import math
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from speechenh.arrays import Floats
from speechenh.cli.parallel import usable_cores
from speechenh.data.corpus import read_corpus
from speechenh.data.datadir import DataDir
from speechenh.guided.train.trainer import GuidedTraining
from speechenh.io.model import check_replaceable, save_bundle
from speechenh.metrics.measures import measure


def pesq_or_nan(clean: Floats, test: Floats, rate: int) -> float:
    return measure(clean, test, rate, ["pesq"]).values.get("pesq", math.nan)


def train(
    clean: Path,
    model: Path,
    /,
    *,
    noise_dir: Path | None = None,
    steps: Annotated[int, Parameter(validator=validators.Number(gt=0))] = 600,
    jobs: Annotated[int, Parameter(validator=validators.Number(gte=0))] = 0,
) -> None:
    """Train a guided model for your own voices, from clean speech without transcripts.

    Args:
        clean: A file, a folder or a Kaldi data directory. A few minutes of speech is a start; more is better.
        model: The folder to write, for `speechenh enhance --model`.
        noise_dir: A file or a folder for each kind of noise to expect. Babble and synthetic noise are always added.
        steps: Gradient steps; the time grows with them.
        jobs: Threads; 0 for one a core.
    """
    check_replaceable(model)
    model.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=model.parent).close()  # fail now, not after the training
    data = DataDir.of(clean, {"wav.scp": {clean.stem: str(clean)}}) if clean.is_file() else read_corpus(clean)
    training = GuidedTraining.of(data, noise_dir, steps, jobs or usable_cores(), partial(print, file=sys.stderr))
    trained = training.with_guidance(training.classifier(), pesq_or_nan)
    described = {
        "data": clean.resolve().name,
        "utterances": len(data.ids),
        "noise": noise_dir and noise_dir.resolve().name,
    }
    save_bundle(model, {"guided": trained}, described)
    print(f"Wrote {model}. Use it with: speechenh enhance IN OUT --model {model}")
