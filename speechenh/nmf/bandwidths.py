"""Models of the NMF methods hold one set of arrays for narrowband input and, if trained on it, one for wideband."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from speechenh.arrays import Floats
from speechenh.io.model import Model, named
from speechenh.runtime.enhancer import Enhancer, SpectralEnhancer

BANDS_HZ = (4000, 8000)
BLOCK_SECONDS = 4.0  # a part must describe about as much audio as it did in training
MAX_RANK = 256

Arrays = dict[str, np.ndarray]


@dataclass
class Banded(Enhancer):
    by_band: Mapping[int, SpectralEnhancer]
    block_seconds: float = BLOCK_SECONDS

    def at(self, rate: int) -> SpectralEnhancer:
        """The enhancer for the widest band that the input fills."""
        return self.by_band[max(band for band in self.by_band if band <= rate / 2)]

    def enhance(self, samples: Floats, rate: int) -> Floats:
        return self.at(rate).enhance(samples, rate)

    def enhance_channels(self, channels: Sequence[Floats], rate: int) -> list[Floats]:
        return self.at(rate).enhance_channels(channels, rate)


def nest(groups: Mapping[Any, Mapping[str, np.ndarray]]) -> Arrays:
    """Flatten groups of arrays to the names GROUP/NAME."""
    return {f"{group}/{name}": array for group, arrays in groups.items() for name, array in arrays.items()}


def build_banded(model: Model, build: Callable[[int, Arrays], SpectralEnhancer]) -> Banded:
    if not all(np.isfinite(array).all() for array in model.arrays.values()):
        raise ValueError("it holds NaN or infinite values")
    bands = BANDS_HZ if named(model.arrays, f"{BANDS_HZ[1]}/") else BANDS_HZ[:1]
    banded = Banded({band: build(band, named(model.arrays, f"{band}/")) for band in bands})
    for band, enhancer in banded.by_band.items():  # arrays that do not fit fail here, where the file can be named
        enhancer.enhance(np.linspace(-1, 1, 64, dtype=np.float32), 2 * band)
    return banded


def rank_of(model: Model) -> int:
    rank = int(model.settings["rank"])
    if not 1 <= rank <= MAX_RANK:
        raise ValueError(f"its rank is {rank}")
    return rank
