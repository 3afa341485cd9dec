"""Assembles a recipe's exp/final."""

import re
from pathlib import Path

from cyclopts import App

from speechenh.cli.options import Overwrite
from speechenh.errors import InputError
from speechenh.io.model import load_bundle, load_model, save_bundle, save_speaker_bundles
from speechenh.io.overwriting import Purpose

app = App(name="speechenh-tool model", help=__doc__)


@app.command
def bundle(*models: Path, out: Path, trained_on: str, overwrite: Overwrite = False) -> None:
    """Gather methods' model files in the bundle OUT, with a description of the training data."""
    by_method = {model.kind: model for model in map(load_model, models)}
    if not models or len(by_method) < len(models):
        raise InputError(f"{out}: a bundle takes one model file for each of its methods")
    with Purpose("model bundle", models, overwrite).writing_folder(out) as folder:
        save_bundle(folder, by_method, {"data": _without_folders(trained_on)})


@app.command
def speakers(*bundles: Path, out: Path, overwrite: Overwrite = False) -> None:
    """Gather bundles, each in a folder named after its speaker, as OUT/SPEAKER. The first is the default."""
    by_speaker = {path.absolute().name: load_bundle(path) for path in bundles}
    if not bundles or len(by_speaker) < len(bundles):
        raise InputError(f"{out}: give one bundle for each speaker, in folders of different names")
    with Purpose("model speakers", bundles, overwrite).writing_folder(out) as folder:
        save_speaker_bundles(folder, by_speaker)


def _without_folders(description: str) -> str:
    """Models are shared, so of an absolute path only the last name is kept."""
    if Path(description).is_absolute():
        return Path(description).name
    return re.sub(r"""(?<![^\s("'=])/\S*/(?=\S)""", "", description)
