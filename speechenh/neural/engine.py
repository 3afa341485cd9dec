"""Network layers on (frames, places, channels) arrays, with backpropagation."""

import math
from collections.abc import Callable

import numpy as np

from speechenh._kernels import layers as kernels
from speechenh.arrays import Floats

TILE_FRAMES = 8
Weights = dict[str, Floats]
Initialiser = Callable[[np.random.Generator, tuple[int, ...]], Floats]


class Pass:
    """One run of a network. Layers find their weights by the order in which they are called.

    With `rng`, missing weights are drawn at random. With `learning`, `backward` gives their gradients.
    """

    def __init__(self, weights: Weights, learning: bool = False, rng: np.random.Generator | None = None) -> None:
        self._weights, self._learning, self._rng = weights, learning, rng
        self._count = 0
        self._tape: list[Callable[[Floats], Floats]] = []
        self._gradients: Weights = {}

    def backward(self, slope: Floats) -> Weights:
        """The gradient of a loss in each weight, from its gradient in the output."""
        while self._tape:
            slope = self._tape.pop()(slope)
        return self._gradients

    def _record(self, step: Callable[[Floats], Floats]) -> None:
        if self._learning:
            self._tape.append(step)

    def _weight(self, role: str, shape: tuple[int, ...], initial: Initialiser) -> tuple[str, Floats]:
        name = f"{self._count:03}-{role}"
        self._count += 1
        if self._rng is not None and name not in self._weights:
            self._weights[name] = initial(self._rng, shape).astype(np.float32)
        if self._weights[name].shape != shape:  # the kernels do not check
            raise ValueError(f"weight {name} has the shape {self._weights[name].shape}, not {shape}")
        return name, self._weights[name]

    def _zero_gradient(self, name: str) -> Floats:
        return self._gradients.setdefault(name, np.zeros_like(self._weights[name]))

    def reshape(self, x: Floats, places: int) -> Floats:
        """Regroup each frame's values into another number of places."""
        self._record(lambda slope: slope.reshape(x.shape))
        return x.reshape(len(x), places, -1)

    def dense(self, x: Floats, channels: int, scale: float = 1.0) -> Floats:
        """Mix the channels, alike at every frame and place."""
        shape = (x.shape[2], channels)
        name, matrix = self._weight("matrix", shape, lambda rng, size: rng.normal(0, scale / size[0] ** 0.5, size))
        # BLAS multiplies thin matrices fastest in tiles that stay in the cache.
        frames, places, _ = x.shape
        tiles = x.reshape(frames // math.gcd(frames, TILE_FRAMES) if places > 1 else 1, -1, x.shape[2])

        def backward(slope: Floats) -> Floats:
            slope = slope.reshape(len(tiles), -1, channels)
            self._gradients[name] = (tiles.mT @ slope).sum(axis=0)
            return (slope @ np.ascontiguousarray(matrix.T)).reshape(x.shape)

        self._record(backward)
        return (tiles @ matrix).reshape(frames, places, channels)

    def bias(self, x: Floats) -> Floats:
        """Add a learnt value for each place and channel, in place."""
        name, bias = self._weight("bias", x.shape[1:], lambda _, size: np.zeros(size))

        def backward(slope: Floats) -> Floats:
            self._gradients[name] = slope.sum(axis=0)
            return slope

        self._record(backward)
        x += bias
        return x

    def rectify(self, x: Floats) -> Floats:
        """A bias and a rectifier, in place."""
        np.maximum(self.bias(x), 0, out=x)
        self._record(lambda slope: slope * (x > 0))
        return x

    def convolve(self, x: Floats) -> Floats:
        """Filter each channel over 3 frames and 3 places, add a bias and rectify."""
        shape = (x.shape[2] // kernels.STENCIL_LANES, 9, kernels.STENCIL_LANES)
        taps_name, taps = self._weight("taps", shape, lambda rng, size: rng.normal(0, 1 / 3, size))
        bias_name, bias = self._weight("bias", x.shape[1:], lambda _, size: np.zeros(size))
        out = np.empty_like(x)
        kernels.stencil(x, taps, bias, 0, out)

        def backward(slope: Floats) -> Floats:
            kernels.stencil_gradient(x, out, slope, self._zero_gradient(taps_name), self._zero_gradient(bias_name))
            kernels.stencil(slope, taps[:, ::-1].copy(), np.zeros_like(bias), -np.inf, x)
            return x  # no longer needed, and still in the cache

        self._record(backward)
        return out

    def recur(self, x: Floats, channels: int) -> Floats:
        """Gated running averages over the frames, half of them forwards in time and half backwards."""
        frames, places, _ = x.shape
        inputs = self.dense(x, 2 * channels).reshape(frames, -1, 2 * kernels.SCAN_LANES)
        shape = (inputs.shape[1], kernels.SCAN_LANES)
        # The averages start with memories from one frame to about two seconds.
        name, bias = self._weight("gate", shape, lambda _, size: np.tile(np.linspace(-5, 1, size[1]), (size[0], 1)))
        state = np.empty((frames, *shape), np.float32)
        kernels.scan(inputs, bias, state)

        def backward(slope: Floats) -> Floats:
            slope = slope.reshape(state.shape)
            kernels.scan_gradient(inputs, bias, state, slope, np.zeros_like(bias), self._zero_gradient(name))
            return inputs

        self._record(backward)
        return state.reshape(frames, places, channels)

    def residual(self, x: Floats, branch: Callable[[Floats], Floats]) -> Floats:
        """x + branch(x), for a branch that starts and ends with `dense`."""
        skipped: list[Floats] = []

        def fork(slope: Floats) -> Floats:
            skipped.append(slope)
            return slope

        self._record(lambda slope: np.add(slope, skipped.pop(), out=slope))
        out = branch(x)
        self._record(fork)
        out += x
        return out
