"""Runs an enhancer in memory: an array in, an array out."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from speechenh.arrays import Floats
from speechenh.errors import InputError
from speechenh.io.audio_file import MAX_CHANNELS, check_finite, check_limits
from speechenh.runtime.enhancer import Enhancer
from speechenh.runtime.pipeline import Pipeline, survey


def enhance_array(
    enhancer: Enhancer,
    samples: ArrayLike,
    rate: int,
    max_attenuation_db: float | None = None,
    noise: ArrayLike | None = None,
) -> NDArray[Any]:
    """The arguments and the result are those of `speechenh.enhance`."""
    original = np.asarray(samples)
    floats = _as_floats("samples", original, rate)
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
