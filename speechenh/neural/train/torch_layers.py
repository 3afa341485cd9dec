"""The network's layers in PyTorch, on (examples, frames, groups, channels)."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from speechenh.arrays import Floats
from speechenh.neural.engine import Weights

Tensors = dict[str, Tensor]


def _transposed(name: str, weight: Floats) -> Floats:
    """PyTorch's Muon takes a matrix as (outputs, inputs)."""
    return (weight.T if name.endswith(".matrix") else weight).copy()


def to_torch(weights: Weights, device: torch.device | str = "cpu") -> Tensors:
    return {name: torch.from_numpy(_transposed(name, weight)).to(device) for name, weight in weights.items()}


def from_torch(tensors: Tensors) -> Weights:
    return {name: _transposed(name, tensor.cpu().numpy()) for name, tensor in tensors.items()}


def _turned(x: Tensor, causal: bool) -> Tensor:
    """Reverses time in the channels that run backwards, so that one loop serves both directions."""
    forwards, backwards = x.chunk(2, dim=-1)
    return x if causal else torch.cat([forwards, backwards.flip(1)], dim=-1)


def _gated(gates: Tensor, values: Tensor, bias: Tensor, causal: bool) -> tuple[Tensor, Tensor]:
    """The share of the state that each frame keeps, and what it adds."""
    z = gates + bias[:, None]
    kept = 0.5 - 0.5 * z * torch.rsqrt(1 + z * z)
    return _turned(kept, causal), _turned((1 - kept) * values, causal)


def _accumulate(values: Sequence[Tensor], shares: Sequence[Tensor]) -> None:
    for (earlier, later), share in zip(pairwise(values), shares, strict=True):
        later.addcmul_(earlier, share)


class _Recurrence(torch.autograd.Function):
    """state[t] = kept[t] * state[t - 1] + added[t]. Its gradient is the same loop, run backwards.

    Autograd would record and replay every frame's step by itself, which makes training a tenth slower.
    """

    @staticmethod
    def forward(context: Any, kept: Tensor, added: Tensor) -> Tensor:
        states = added.clone()
        _accumulate(states.unbind(1), kept.unbind(1)[1:])
        context.save_for_backward(kept, states)
        return states

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        (kept, states), of_added = context.saved_tensors, gradient.clone(memory_format=torch.contiguous_format)
        _accumulate(of_added.unbind(1)[::-1], kept.unbind(1)[:0:-1])
        of_kept = torch.empty_like(of_added)
        of_kept[:, 0] = 0
        torch.mul(of_added[:, 1:], states[:, :-1], out=of_kept[:, 1:])
        return of_kept, of_added


_compiled = cache(torch.compile)


class TorchLayers:
    """Implements `definition.Layers`.

    Each example has its own view of the weights, so one backward pass gives each example's gradient.
    """

    def __init__(self, tensors: Tensors, examples: int, compile: bool = False) -> None:
        self.weights = {name: each.expand(examples, *each.shape).requires_grad_() for name, each in tensors.items()}
        self._gated = _compiled(_gated) if compile else _gated
        self._turned = _compiled(_turned) if compile else _turned

    def dense(self, name: str, x: Tensor, channels: int, scale: float = 1.0, plus: Tensor | None = None) -> Tensor:
        out = torch.bmm(x.flatten(1, 2), self.weights[f"{name}.matrix"].mT)
        return (out if plus is None else out.add_(plus.flatten(1, 2))).unflatten(1, x.shape[1:3])

    def bias(self, name: str, x: Tensor, rectify: bool = False) -> Tensor:
        x = x + self.weights[f"{name}.bias"][:, None]
        return x.relu_() if rectify else x

    def convolve(self, name: str, x: Tensor, causal: bool) -> Tensor:
        outputs = []
        for image, taps, bias in zip(x, self.weights[f"{name}.taps"], self.weights[f"{name}.bias"], strict=True):
            kernels, padding = taps.permute(2, 0, 1)[:, None], (2 if causal else 1, 1)
            out = functional.conv2d(image[None].permute(0, 3, 1, 2), kernels, padding=padding, groups=len(kernels))
            out = out.permute(0, 2, 3, 1).squeeze(0)
            outputs.append(((out[: len(image)] if causal else out) + bias).relu_())
        return torch.stack(outputs)

    def recur(self, name: str, gates: Tensor, values: Tensor, causal: bool) -> Tensor:
        kept, added = self._gated(gates, values, self.weights[f"{name}.bias"].contiguous(), causal)
        return self._turned(_Recurrence.apply(kept, added), causal)

    def regroup(self, x: Tensor, groups: int) -> Tensor:
        return x.reshape(*x.shape[:2], groups, -1)
