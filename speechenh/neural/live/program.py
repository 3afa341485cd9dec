"""A traced frame as instructions for `_kernels.interpreter`, which runs them all in one call."""

from collections import defaultdict
from functools import lru_cache

import numpy as np

from speechenh._kernels import interpreter as kernel
from speechenh.arrays import Complexes, Floats, Ints
from speechenh.neural.live.frame import Frame, trace_frame
from speechenh.neural.live.tracing import ZERO, Operation, Traced
from speechenh.neural.network import Network
from speechenh.runtime.chunks import LiveEnhancer

MEMORY, CONSTANTS = 0, 1
Operand = tuple[int, int, int, int]  # where it lies, its offset, and its steps from row to row and column to column
UNUSED = MEMORY, 0, 0, 0


class Program:
    """Holds the weights, and is shared. Each channel of each stream brings its own `new_memory()`."""

    def __init__(self, frame: Frame) -> None:
        assembler = _Assembler(frame)
        self._size, self._input, self._output = assembler.size, assembler.input, assembler.output
        self._tables = (
            np.array(assembler.instructions, np.int32),
            np.concatenate(assembler.runs).astype(np.int32),
            np.frombuffer(b"".join(assembler.constants), np.float32),
        )

    def new_memory(self) -> Floats:
        return np.zeros(self._size, np.float32)

    def run(self, memory: Floats, spectra: Complexes) -> None:
        """Enhances consecutive frames, (frames, bins), in place."""
        kernel.run(*self._tables, memory, self._input, self._output, spectra.view(np.float32))


class LiveNetwork(LiveEnhancer):
    """A causal network, with a program for each rate that is in use."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self._program_at = lru_cache(8)(lambda rate: Program(trace_frame(network, rate)))

    def filter_at(self, rate: int) -> Program:
        return self._program_at(rate)


class _Assembler:
    """A result takes the place of one that is no longer needed, which keeps a frame's work in the cache."""

    def __init__(self, frame: Frame) -> None:
        self.instructions: list[tuple[int, ...]] = []
        self.runs: list[Ints] = []
        self.constants: dict[bytes, int] = {}  # each with its offset
        self.size = ZERO + 1
        self._free: dict[int, list[int]] = defaultdict(list)  # by size
        self._placed = np.full(frame.trace.size, ZERO)  # where each of the trace's addresses lies
        operations, last_uses = frame.trace.operations, _last_uses(frame)
        for index, operation in enumerate(operations):
            out = self._allocate(operation.size, fresh=not operation.operands)
            self._placed[operation.start : operation.start + operation.size] = np.arange(out, out + operation.size)
            if operation.name == "input":
                self.input = out
            elif operation.operands:
                self._compute(operation, out)
            for finished in (operations[each] for each in np.flatnonzero(last_uses == index)):
                self._free[finished.size].append(self._placed[finished.start])
        self.output = int(self._in_one_piece(self._placed[frame.output.addresses]).flat[0])
        states = [operation for operation in operations if operation.name == "state"]
        updates = np.split(self._placed[frame.next_state.addresses.ravel()], np.cumsum([each.size for each in states]))
        for state, addresses in zip(states, updates, strict=False):
            self._gather(addresses, self._placed[state.start])

    def _allocate(self, size: int, fresh: bool) -> int:
        if self._free[size] and not fresh:
            return self._free[size].pop()
        self.size += size
        return self.size - size

    def _compute(self, operation: Operation, out: int) -> None:
        if operation.name == "matmul":
            left, matrix = operation.operands
            assert isinstance(left, Traced)
            first = int(self._in_one_piece(self._placed[left.addresses]).flat[0])
            depth, operands = len(matrix), [(MEMORY, first, 0, 0), self._operand(matrix, matrix.shape)]
        else:
            depth, operands = 0, [self._operand(each, operation.shape) for each in operation.operands]
        columns = operation.shape[-1]
        self._add(operation.name, out, operation.size // columns, columns, depth, *operands)

    def _add(self, name: str, out: int, rows: int, columns: int, depth: int, a: Operand, b: Operand = UNUSED) -> None:
        self.instructions.append((kernel.OPERATIONS.index(name), out, rows, columns, depth, *a, *b))

    def _gather(self, addresses: Ints, out: int) -> None:
        """Copies runs of consecutive addresses."""
        starts = np.flatnonzero(np.diff(addresses, prepend=-2) != 1)
        self._add("gather", out, len(starts), 0, sum(map(len, self.runs)), UNUSED)
        self.runs.append(np.column_stack([addresses[starts], np.diff(starts, append=len(addresses))]))

    def _in_one_piece(self, addresses: Ints) -> Ints:
        if (np.diff(addresses.ravel()) == 1).all():
            return addresses
        out = self._allocate(addresses.size, fresh=True)
        self._gather(addresses.ravel(), out)
        return np.arange(out, out + addresses.size).reshape(addresses.shape)

    def _operand(self, value: Traced | Floats, shape: tuple[int, ...]) -> Operand:
        if isinstance(value, Traced):
            addresses = self._placed[value.addresses]
            found = _strides(addresses, shape) or _strides(self._in_one_piece(np.broadcast_to(addresses, shape)), shape)
            assert found
            return MEMORY, *found
        if (found := _strides(np.arange(value.size).reshape(value.shape), shape)) is None:
            return self._operand(np.broadcast_to(value, shape), shape)
        offset = self.constants.setdefault(value.tobytes(), sum(map(len, self.constants)) // value.itemsize)
        return CONSTANTS, offset, *found[1:]


def _last_uses(frame: Frame) -> Ints:
    """For each operation, the index of the last one that reads it; past the end if its place must never be reused."""
    operations, owners = frame.trace.operations, frame.trace.owners()
    last_uses = np.zeros(len(operations) + 1, int)  # the extra one is for ZERO
    for index, operands in enumerate([*(each.operands for each in operations), (frame.output, frame.next_state)]):
        last_uses[index] = index
        for operand in operands:
            if isinstance(operand, Traced):
                last_uses[owners[operand.addresses]] = index
    return np.where([bool(each.operands) for each in operations], last_uses[:-1], len(operations))


def _strides(addresses: Ints, shape: tuple[int, ...]) -> tuple[int, int, int] | None:
    """The first address and the two steps, if the rows lie evenly spaced and each is in one piece or one value."""
    table = np.broadcast_to(addresses, shape).reshape(-1, shape[-1])
    first = int(table[0, 0])
    down, across = int(table[1 % len(table), 0]) - first, int(table[0, 1 % shape[-1]]) - first
    regular = first + down * np.arange(len(table))[:, None] + across * np.arange(shape[-1])
    return (first, down, across) if across in (0, 1) and np.array_equal(table, regular) else None
