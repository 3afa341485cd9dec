"""The network's layers in NumPy and Cython, on (frames, groups, channels)."""

import math
from collections.abc import Callable

import numpy as np

from speechenh._kernels import layers as kernels
from speechenh.arrays import Floats

TILE_FRAMES = 8
Weights = dict[str, Floats]
Shape = tuple[int, ...]
Initialiser = Callable[[np.random.Generator, Shape], Floats]


def _zeros(_: np.random.Generator, shape: Shape) -> Floats:
    return np.zeros(shape)


def _gate_biases(_: np.random.Generator, shape: Shape) -> Floats:
    """Memories from one frame to about two seconds, in each direction."""
    return np.resize(np.linspace(-5, 1, 16), shape)


class Engine:
    """Implements `definition.Layers`. With `rng`, it draws the weights as they are needed, and stores them."""

    def __init__(self, weights: Weights, rng: np.random.Generator | None = None) -> None:
        self._weights, self._rng = weights, rng

    def weight(self, name: str, shape: Shape, initial: Initialiser) -> Floats:
        if self._rng is not None:
            self._weights[name] = initial(self._rng, shape).astype(np.float32)
        if self._weights[name].shape != shape:  # the kernels do not check
            raise ValueError(f"the weight {name} has the shape {self._weights[name].shape}, not {shape}")
        return self._weights[name]

    def dense(self, name: str, x: Floats, channels: int, scale: float = 1.0, plus: Floats | None = None) -> Floats:
        frames, groups, inputs = x.shape
        spread = scale / inputs**0.5
        matrix = self.weight(f"{name}.matrix", (inputs, channels), lambda rng, shape: rng.normal(0, spread, shape))
        # BLAS multiplies thin matrices fastest in tiles that stay in the cache.
        tiles = x.reshape(frames // math.gcd(frames, TILE_FRAMES) if groups > 1 else 1, -1, inputs)
        out = (tiles @ matrix).reshape(frames, groups, channels)
        return out if plus is None else np.add(out, plus, out=out)

    def bias(self, name: str, x: Floats, rectify: bool = False) -> Floats:
        x += self.weight(f"{name}.bias", x.shape[1:], _zeros)
        return np.maximum(x, 0, out=x) if rectify else x

    def convolve(self, name: str, x: Floats, causal: bool) -> Floats:
        taps = self.weight(f"{name}.taps", (3, 3, x.shape[2]), lambda rng, shape: rng.normal(0, 1 / 3, shape))
        out = np.empty_like(x)
        kernels.stencil(x, taps, self.weight(f"{name}.bias", x.shape[1:], _zeros), 0 if causal else 1, out)
        return out

    def recur(self, name: str, gates: Floats, values: Floats, causal: bool) -> Floats:
        state, channels = np.empty_like(values), values.shape[2]
        bias = self.weight(f"{name}.bias", gates.shape[1:], _gate_biases)
        kernels.scan(gates, values, bias, channels if causal else channels // 2, state)
        return state

    def regroup(self, x: Floats, groups: int) -> Floats:
        return x.reshape(len(x), groups, -1)
