"""The Python interface, and the table of methods."""

from functools import lru_cache
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike, NDArray

from speechenh.classical.baselines import BASELINES
from speechenh.errors import InputError
from speechenh.io.model import SHIPPED_MODELS, load_bundle, load_model, reading_model
from speechenh.runtime.enhancer import Enhancer, Options
from speechenh.runtime.in_memory import enhance_array

# Best first, each with the module that has its `build(model, options)`.
TRAINED_METHODS = {
    "guided": "speechenh.guided.enhancer",
    "parts": "speechenh.nmf.soft_parts",
    "resynth": "speechenh.hmm.resynth",
    "nmf": "speechenh.nmf.supervised",
    "parts-paper": "speechenh.nmf.paper_parts",
}
DEFAULT_METHOD = "guided"
METHODS = (*TRAINED_METHODS, *BASELINES)
DECODING_METHODS = ("guided", "resynth")


def enhance(
    samples: ArrayLike,
    rate: int,
    method: str | None = None,
    model: str | PathLike[str] | None = None,
    *,
    grammar: str | PathLike[str] | None = None,
    max_attenuation_db: float | None = None,
    noise: ArrayLike | None = None,
) -> NDArray[Any]:
    """Remove the noise from speech.

    Args:
        samples: (frames,) or (frames, channels); floats at any scale, or integers.
        rate: The sample rate, 8000 to 192000 Hz.
        method: guided, parts, resynth, nmf, parts-paper, logmmse or specsub. Default: the model's best.
        model: A recipe's exp/final or the output of `speechenh train`. Default: the shipped models.
        grammar: A word grammar, for a model that was trained with transcripts.
        max_attenuation_db: Turn nothing down by more than this. Default: no limit.
        noise: Noise alone, at the rate and scale of `samples`; its first three seconds are used.

    Returns:
        A new array with the shape and type of `samples`, aligned with it.

    Raises:
        InputError: The audio, the model or a setting cannot be used.
    """
    enhancer = load_enhancer(method, None if model is None else Path(model), None if grammar is None else Path(grammar))
    return enhance_array(enhancer, samples, rate, max_attenuation_db, noise)


def load_enhancer(method: str | None = None, model: Path | None = None, grammar: Path | None = None) -> Enhancer:
    """Without a model, a method uses the shipped one. Without a method, the model's best is used."""
    if method is not None and method not in METHODS:
        raise InputError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")
    if model is None:
        method = method or DEFAULT_METHOD
        path = SHIPPED_MODELS / f"{method}.npz"
    else:
        bundle = load_bundle(model)
        method = method or next((name for name in TRAINED_METHODS if name in bundle.files), DEFAULT_METHOD)
        if method in BASELINES:
            raise InputError(f"{model}: {method} uses no model; leave one of them out")
        path = bundle.file_of(method)
    if grammar is not None and method not in DECODING_METHODS:
        raise InputError(f"{grammar}: {method} decodes no words, so it cannot use a grammar")
    if method in BASELINES:
        return BASELINES[method]
    return _build(method, path, Options(grammar), (_identity(path), grammar and _identity(grammar)))


def _identity(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    return status.st_ino, status.st_mtime_ns, status.st_size


@lru_cache(maxsize=8)
def _build(method: str, path: Path, options: Options, _files: object) -> Enhancer:
    """Cached for callers that enhance one array after another; a changed file has another key."""
    module = import_module(TRAINED_METHODS[method])
    with reading_model(path):
        return module.build(load_model(path, method), options)
