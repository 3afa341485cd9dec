"""Records what NumPy code does to one frame, as a list of operations on a flat memory.

A traced array holds the addresses of its values. Slicing, reshaping and joining only rearrange addresses, which NumPy
itself does here; arithmetic adds an operation.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from speechenh.arrays import Floats, Ints

ZERO = 0  # this address always holds 0
UFUNCS = ("add", "subtract", "multiply", "divide", "maximum", "minimum", "greater", "sqrt", "log", "exp", "matmul")


@dataclass(frozen=True)
class Operation:
    """One of UFUNCS on traced arrays and constants; or `input` or `state`, which have no operands."""

    name: str
    operands: "tuple[Traced | Floats, ...]"
    start: int  # its result fills the addresses from here on
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass
class Trace:
    operations: list[Operation] = field(default_factory=list)
    size: int = ZERO + 1

    def record(self, name: str, operands: "tuple[Traced | Floats, ...]", shape: tuple[int, ...]) -> "Traced":
        self.operations.append(Operation(name, operands, self.size, shape))
        addresses = np.arange(self.size, self.size + math.prod(shape)).reshape(shape)
        self.size += addresses.size
        return Traced(self, addresses)

    def owners(self) -> Ints:
        """For each address, the index of the operation that fills it; -1 for ZERO."""
        return np.repeat(np.arange(-1, len(self.operations)), [1, *(each.size for each in self.operations)])


def _rearranging(method: str) -> Callable[..., "Traced"]:
    return lambda self, *args, **keywords: Traced(self.trace, getattr(self.addresses, method)(*args, **keywords))


class Traced(NDArrayOperatorsMixin):
    def __init__(self, trace: Trace, addresses: Ints) -> None:
        self.trace, self.addresses, self.shape = trace, addresses, addresses.shape

    __getitem__, reshape, swapaxes, take = map(_rearranging, ("__getitem__", "reshape", "swapaxes", "take"))

    def __len__(self) -> int:
        return len(self.addresses)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        if ufunc is np.square:
            return self * self
        if ufunc is np.negative:
            return 0 - self
        if ufunc.__name__ not in UFUNCS or method != "__call__" or keywords:
            return NotImplemented
        operands = tuple(each if isinstance(each, Traced) else np.asarray(each, np.float32) for each in inputs)
        shapes = [each.shape for each in operands]
        shape = (*shapes[0][:-1], shapes[1][1]) if ufunc is np.matmul else np.broadcast_shapes(*shapes)
        return self.trace.record(ufunc.__name__, operands, shape)

    def __array_function__(self, function: Callable[..., Any], types: Any, args: Any, keywords: Any) -> Any:
        """Joins traced arrays, and zeros."""
        if function not in (np.concatenate, np.stack):
            return NotImplemented
        if any(each.any() for each in args[0] if not isinstance(each, Traced)):
            return NotImplemented
        parts = [each.addresses if isinstance(each, Traced) else np.full(each.shape, ZERO) for each in args[0]]
        return Traced(self.trace, function(parts, *args[1:], **keywords))
