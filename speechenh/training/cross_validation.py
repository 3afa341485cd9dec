"""The paper's two scenarios (section IV): train a model for each fold, and enhance that fold's mixtures with it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from speechenh.enhancers.in_memory import enhance
from speechenh.errors import InputError
from speechenh.io.audio import read_audio, write_audio
from speechenh.io.datadir import DataDir, file_stem, write_data_dir
from speechenh.io.model import save_model
from speechenh.training.folds import Fold, Material
from speechenh.training.nmf_models import train_models

SCENARIOS = ("seen", "unseen")


def cross_validate(
    method: str, material: Material, noisy: DataDir, scenarios: Sequence[str], rank: int, mixtures: int, out: Path
) -> Iterator[str]:
    """Write the data directory OUT/SCENARIO, with its models in models/. Yields a line of progress for each fold."""
    if unknown := set(scenarios) - set(SCENARIOS):
        raise InputError(f"unknown scenario {', '.join(unknown)}; choose from {', '.join(SCENARIOS)}")
    if "unseen" in scenarios and len(material.speech) < 2:
        raise InputError("leaving a speaker out needs clean speech of two speakers or more")
    tested: dict[tuple[str, Fold], list[str]] = defaultdict(list)
    for scenario in scenarios:
        for utterance in noisy.ids:
            left_out = Fold(noisy.table("utt2spk")[utterance], noisy.table("utt2noise")[utterance])
            tested[scenario, left_out if scenario == "unseen" else Fold()].append(utterance)

    yield f"{method} at rank {rank}: training {len(tested)} models"
    models = train_models(method, material, [fold for _, fold in tested], rank, mixtures)
    audio: dict[str, dict[str, str]] = defaultdict(dict)
    for number, ((scenario, fold), model) in enumerate(zip(tested, models, strict=True), 1):
        name = "all" if fold == Fold() else file_stem(f"without_{fold.speaker}+{fold.noise}")
        model_path = out / scenario / "models" / f"{name}.npz"
        save_model(model_path, model)
        for utterance in tested[scenario, fold]:
            samples, rate = read_audio(noisy.audio(utterance))
            path = (out / scenario / "audio" / f"{file_stem(utterance)}.wav").resolve()
            write_audio(path, enhance(samples, rate, method, model_path), rate)
            audio[scenario][utterance] = str(path)
        yield f"{method} at rank {rank}: enhanced fold {number} of {len(tested)}"
    for scenario, table in audio.items():
        write_data_dir(out / scenario, noisy.tables | {"wav.scp": table})
