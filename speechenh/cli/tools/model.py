"""Assembles a recipe's exp/final."""

from pathlib import Path

from cyclopts import App

from speechenh.io.model import load_bundle, load_model, save_bundle, save_speaker_bundles

app = App(name="speechenh-tool model", help=__doc__)


@app.command
def bundle(*models: Path, out: Path, trained_on: str) -> None:
    """Gather methods' model files in the bundle OUT, with a description of the training data."""
    save_bundle(out, {model.kind: model for model in map(load_model, models)}, {"data": trained_on})


@app.command
def speakers(*bundles: Path, out: Path) -> None:
    """Gather bundles, each in a folder named after its speaker, as OUT/SPEAKER. The first is the default."""
    save_speaker_bundles(out, {path.name: load_bundle(path) for path in bundles})
