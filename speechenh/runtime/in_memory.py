"""Runs an enhancer in memory: an array in, an array out."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from speechenh.arrays import Floats
from speechenh.dsp.survey import survey
from speechenh.io.audio_file import check_limits
from speechenh.runtime.enhancer import Enhancer
from speechenh.runtime.pipeline import Pipeline
from speechenh.runtime.sample_types import as_floats, fitted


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
        enhanced[done : done + len(chunk)] = fitted(chunk, original.dtype)
        done += len(chunk)
    return enhanced.reshape(original.shape)


def _as_floats(name: str, array: NDArray[Any], rate: int) -> Floats:
    floats = as_floats(name, array)
    check_limits(name, rate, floats.shape[1], len(floats))
    return floats
