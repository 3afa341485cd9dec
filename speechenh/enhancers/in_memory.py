"""`speechenh.enhance`: an array in, an array out."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from speechenh.arrays import Floats
from speechenh.enhancers.loading import load_enhancer
from speechenh.enhancers.streaming import Pipeline, survey
from speechenh.errors import InputError
from speechenh.io.audio import MAX_CHANNELS, check_finite, check_limits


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
    original = np.asarray(samples)
    floats = _as_floats("samples", original, rate)
    enhancer = load_enhancer(method, None if model is None else Path(model), None if grammar is None else Path(grammar))
    noise_floats = None if noise is None else _as_floats("noise", np.asarray(noise), rate)

    def read(size: int) -> Iterator[Floats]:
        return (floats[start : start + size] for start in range(0, len(floats), size))

    enhanced, done = np.empty(floats.shape, original.dtype), 0
    for chunk in Pipeline(enhancer, max_attenuation_db, noise_floats).run(read, int(rate), survey(read)):
        enhanced[done : done + len(chunk)] = _fitted(chunk, original.dtype)
        done += len(chunk)
    return enhanced.reshape(original.shape)


def _zero_of(dtype: np.dtype[Any]) -> int:
    return 2 ** (8 * dtype.itemsize - 1) if dtype.kind == "u" else 0


def _as_floats(name: str, array: NDArray[Any], rate: int) -> Floats:
    if array.dtype.kind not in "fiu":
        raise InputError(f"{name}: expected floats or integers, not {array.dtype}")
    if array.ndim not in (1, 2):
        raise InputError(f"{name}: expected the shape (frames,) or (frames, channels), not {array.shape}")
    columns = array[:, None] if array.ndim == 1 else array
    frames, channels = columns.shape
    if channels > max(frames, MAX_CHANNELS):
        raise InputError(f"{name}: the shape {array.shape} looks like (channels, frames); pass {name}.T")
    check_limits(name, rate, channels, frames)
    floats = columns.astype(np.result_type(array.dtype, np.float32), copy=False)
    check_finite(name, floats)
    return floats - _zero_of(array.dtype) if array.dtype.kind == "u" else floats


def _fitted(chunk: Floats, dtype: np.dtype[Any]) -> Floats:
    if dtype.kind == "f":
        return chunk
    limits = np.iinfo(dtype)
    highest = np.floor(np.nextafter(limits.max + 1.0, 0))  # the largest 64-bit integers have no exact float
    return np.clip(np.round(chunk) + _zero_of(dtype), limits.min, highest)
