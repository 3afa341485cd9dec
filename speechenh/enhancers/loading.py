"""From a method's name and a model's path to an enhancer."""

from functools import lru_cache
from importlib import import_module
from pathlib import Path

from speechenh.enhancers.base import Enhancer, Options
from speechenh.enhancers.baselines import BASELINES
from speechenh.errors import InputError
from speechenh.io.model import load_bundle, load_model, reading_model

TRAINED_METHODS = ("guided", "parts", "resynth", "nmf", "parts-paper")  # best first
METHODS = (*TRAINED_METHODS, *BASELINES)
DECODING_METHODS = ("guided", "resynth")
SHIPPED_MODELS = Path(__file__).parent.parent / "models"


def load_enhancer(method: str | None = None, model: Path | None = None, grammar: Path | None = None) -> Enhancer:
    """Without a model, a method uses the shipped one. Without a method, the model's best is used."""
    if method is not None and method not in METHODS:
        raise InputError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")
    if model is None:
        method = method or TRAINED_METHODS[0]
        path = SHIPPED_MODELS / f"{method}.npz"
    else:
        bundle = load_bundle(model)
        method = method or next((name for name in TRAINED_METHODS if name in bundle.files), TRAINED_METHODS[0])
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
    module = import_module(f"speechenh.enhancers.{method.replace('-', '_')}")
    with reading_model(path):
        return module.build(load_model(path, method), options)
